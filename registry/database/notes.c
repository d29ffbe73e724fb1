#include "database/notes.h"

#include <endian.h>
#include <inttypes.h>

#include "common/parse.h"
#include "common/print.h"

static const uint32_t null_size = UINT32_MAX;

size_t tb_sql_cell_start(tb_buffer *out)
{
    tb_sql_cell_write_null(out);
    return out->size;
}

void tb_sql_cell_end(tb_buffer *out, size_t start)
{
    out->failed |= out->size - start >= null_size;
    if (!out->failed)
        memcpy(out->data + start - sizeof null_size,
               &(uint32_t){htole32((uint32_t)(out->size - start))}, sizeof null_size);
    tb_buffer_append_byte(out, 0);
}

void tb_sql_cell_write_null(tb_buffer *out)
{
    tb_buffer_append(out, &null_size, sizeof null_size);
}

void tb_sql_cell_write_text(tb_buffer *out, const char *text)
{
    size_t start = tb_sql_cell_start(out);
    tb_buffer_append(out, text, strlen(text));
    tb_sql_cell_end(out, start);
}

void tb_sql_cell_write_integer(tb_buffer *out, int64_t number)
{
    size_t start = tb_sql_cell_start(out);
    tb_print_value(&(tb_type){TB_BIGINT}, tb_integer(number), out);
    tb_sql_cell_end(out, start);
}

tb_status tb_sql_note_damaged(tb_error *err)
{
    return tb_error_set(err, TB_INVALID, "the step's parameters or input are damaged");
}

tb_status tb_sql_cell_take(tb_bytes *cells, tb_bytes *out, tb_error *err)
{
    uint32_t size;
    if (cells->size < sizeof size)
        return tb_sql_note_damaged(err);
    memcpy(&size, cells->data, sizeof size);
    size = le32toh(size);
    size_t whole = sizeof size + (size == null_size ? 0 : (size_t)size + 1);
    if (whole > cells->size || (size != null_size && cells->data[whole - 1]))
        return tb_sql_note_damaged(err);
    *out = size == null_size ? (tb_bytes){0} : tb_bytes_of(cells->data + sizeof size, size);
    *cells = tb_bytes_of(cells->data + whole, cells->size - whole);
    return TB_OK;
}

tb_status tb_sql_cell_take_integer(tb_bytes *cells, int64_t *out, tb_error *err)
{
    tb_bytes text;
    TB_TRY(tb_sql_cell_take(cells, &text, err));
    return text.data && tb_parse_int64(text, out) ? TB_OK : tb_sql_note_damaged(err);
}

tb_status tb_sql_note_emit(tb_context *ctx, const tb_buffer *note, tb_window window,
                           int64_t timestamp_ms, tb_error *err)
{
    TB_TRY(tb_buffer_check(note, err));
    const tb_value pair[] = {tb_text(""), tb_blob(note->data, note->size)};
    const tb_value element = tb_nested(pair, 2);
    return tb_emit_batch(ctx, 0, &(tb_batch){&element, NULL, 1, timestamp_ms, window, tb_no_pane()},
                         err);
}
