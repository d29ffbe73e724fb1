#include "streams/notes.h"

#include "exchange/writer.h"

tb_type tb_note_type(void)
{
    return tb_keyed_block_type();
}

static int append_text(const char *text, size_t size, void *out)
{
    tb_buffer_append(out, text, size);
    return 0;
}

tb_status tb_note_emit_take(tb_context *ctx, tb_window window, json_t *note, tb_error *err)
{
    tb_buffer text = {0};
    text.failed |= !note || json_dump_callback(note, append_text, &text, JSON_COMPACT) != 0;
    json_decref(note);
    tb_status status = tb_buffer_check(&text, err);
    const tb_value pair[] = {tb_text(""), tb_blob(text.data, text.size)};
    if (status == TB_OK)
        status = tb_emit_in_window(ctx, ctx->output_count - 1, window, tb_nested(pair, 2), err);
    tb_buffer_deinit(&text);
    return status;
}

tb_status tb_notes_read(tb_context *ctx, tb_value grouped, json_t *notes, tb_error *err)
{
    tb_cursor *cursor;
    TB_TRY(tb_cursor_open(ctx, grouped.items[1], &cursor, err));
    for (size_t count = 1; count > 0;) {
        const tb_value *values;
        TB_TRY(tb_cursor_next(ctx, cursor, &values, &count, err));
        /* Our own steps wrote them, so only memory can be lacking. */
        for (size_t i = 0; i < count; i++)
            if (json_array_append_new(
                    notes, json_loadb(values[i].data, values[i].size, JSON_ALLOW_NUL, NULL)) != 0)
                return tb_error_nomem(err);
    }
    return TB_OK;
}
