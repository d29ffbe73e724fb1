#include "query/plan/planner.h"

#include "query/engine/from_vectors.h"
#include "query/engine/gate.h"

void tb_planner_fail(tb_planner *p, tb_status status, const char *format, ...)
{
    tb_error error;
    va_list args;
    va_start(args, format);
    vsnprintf(error.message, sizeof error.message, format, args);
    va_end(args);
    *p->err = error;
    p->status = status;
    longjmp(p->escape, 1);
}

void tb_planner_check(tb_planner *p, tb_status status)
{
    if (status != TB_OK)
        tb_planner_fail(p, status, "%s", p->err->message);
}

void *tb_planner_alloc(tb_planner *p, size_t count, size_t item_size)
{
    void *room = tb_arena_array(&p->arena, count, item_size);
    if (!room)
        tb_planner_fail(p, TB_NOMEM, "out of memory");
    return memset(room, 0, count * item_size);
}

/* A list has room for the next power of two. */
void *tb_planner_grow(tb_planner *p, void *items, size_t count, size_t item_size)
{
    if (count & (count - 1))
        return items;
    void *room = tb_planner_alloc(p, count ? 2 * count : 1, item_size);
    return count ? memcpy(room, items, count * item_size) : room;
}

json_t *tb_planner_keep(tb_planner *p, json_t *value)
{
    tb_planner_check(p, tb_json_append_take(p->kept, value, p->err));
    return value;
}

char *tb_format(tb_planner *p, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = tb_planner_alloc(p, size, 1);
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

const char *tb_joined(tb_planner *p, tb_texts texts, const char *separator)
{
    size_t size = 1;
    for (size_t i = 0; i < texts.count; i++)
        size += strlen(texts.items[i]) + strlen(separator);
    char *text = tb_planner_alloc(p, size, 1), *end = text;
    for (size_t i = 0; i < texts.count; i++)
        end = stpcpy(stpcpy(end, i ? separator : ""), texts.items[i]);
    return text;
}

/* Moves a buffer's bytes, and a terminator, to the arena. */
static const char *keep_text(tb_planner *p, tb_buffer *text)
{
    char *kept = text->failed ? NULL : tb_arena_copy(&p->arena, text->data, text->size);
    tb_buffer_deinit(text);
    if (!kept)
        tb_planner_fail(p, TB_NOMEM, "out of memory");
    return kept;
}

const char *tb_quoted(tb_planner *p, char quote, const char *text)
{
    tb_buffer quoted = {0};
    tb_append_quoted(&quoted, quote, text);
    return keep_text(p, &quoted);
}

const char *tb_fresh_name(tb_planner *p)
{
    return tb_format(p, "tb$%u", ++p->name_count);
}

/* Appends each value of a column, with a terminator. */
static void read_texts(duckdb_result result, idx_t column, tb_buffer *out)
{
    static const tb_layout text = {{.kind = TB_STRING}};
    for (duckdb_data_chunk chunk; (chunk = tb_duck.fetch_chunk(result));) {
        duckdb_vector vector = tb_duck.data_chunk_get_vector(chunk, column);
        for (idx_t row = 0; row < tb_duck.data_chunk_get_size(chunk); row++) {
            tb_value value = tb_null();
            out->failed |= !tb_vector_to_values(&text, vector, row, 1, &value, 1, NULL);
            for (uint32_t i = 0; !value.is_null && i < value.size; i++)
                if (value.data[i])
                    tb_buffer_append_byte(out, (uint8_t)value.data[i]);
                else
                    tb_buffer_printf(out, "' || chr(0) || '");
            tb_buffer_append_byte(out, 0);
        }
        tb_duck.destroy_data_chunk(&chunk);
    }
}

void tb_planner_let_go(void)
{
    tb_gate_leave();
}

void tb_planner_take_back(tb_planner *p)
{
    if (!tb_gate_enter())
        tb_planner_fail(p, TB_CANCELLED, "out of time");
}

size_t tb_count_statements(tb_planner *p, const char *sql)
{
    duckdb_extracted_statements all;
    tb_planner_let_go();
    size_t count = tb_duck.extract_statements(p->connection, sql, &all);
    tb_duck.destroy_extracted(&all);
    tb_planner_take_back(p);
    return count;
}

bool tb_try_asking(tb_planner *p, const char *sql, const char *argument, idx_t column,
                   tb_texts *out, tb_failure *failure)
{
    tb_duck.destroy_result(&p->result);
    tb_planner_let_go();
    tb_status status = tb_database_run(p->connection, sql, argument, &p->result, failure);
    tb_planner_take_back(p);
    if (status != TB_OK || !out)
        return status == TB_OK;

    tb_buffer all = {0};
    read_texts(p->result, column, &all);
    size_t size = all.size;
    const char *kept = keep_text(p, &all);
    *out = (tb_texts){0};
    for (const char *text = kept; text < kept + size; text += strlen(text) + 1)
        TB_PUSH(p, out, text);
    return true;
}

tb_texts tb_ask(tb_planner *p, const char *sql, const char *argument, idx_t column)
{
    tb_texts answer;
    tb_failure failure;
    if (!tb_try_asking(p, sql, argument, column, &answer, &failure))
        tb_planner_fail(p, TB_UNSUPPORTED, "this query cannot be cut into steps: %s",
                        failure.error.message);
    if (!answer.count)
        tb_planner_fail(p, TB_INTERNAL, "DuckDB gave no answer");
    return answer;
}
