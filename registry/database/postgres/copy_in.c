/* Fills a table with COPY in its text format: see "COPY" in PostgreSQL's manual. */
#include "database/postgres/session.h"

static void write_hex(tb_bytes bytes, tb_buffer *out)
{
    static const char digits[] = "0123456789abcdef";
    tb_buffer_append(out, "\\\\x", 3);
    for (size_t i = 0; i < bytes.size; i++) {
        uint8_t byte = (uint8_t)bytes.data[i];
        tb_buffer_append(out, (char[]){digits[byte >> 4], digits[byte & 15]}, 2);
    }
}

static void write_escaped(const char *text, tb_buffer *out)
{
    static const char special[] = "\\\t\n\r", escapes[] = "\\tnr";
    for (;; text++) {
        size_t plain = strcspn(text, special);
        tb_buffer_append(out, text, plain);
        text += plain;
        if (!*text)
            return;
        tb_buffer_append(out, (char[]){'\\', escapes[strchr(special, *text) - special]}, 2);
    }
}

static void write_rows(tb_sql_statement rows, size_t width, tb_buffer *out)
{
    for (size_t i = 0; i < rows.param_count; i++) {
        const tb_sql_param *param = &rows.params[i];
        if (!param->bytes.data)
            tb_buffer_append(out, "\\N", 2);
        else if (param->kind == TB_BYTES)
            write_hex(param->bytes, out);
        else
            write_escaped(param->bytes.data, out);
        tb_buffer_append_byte(out, (i + 1) % width ? '\t' : '\n');
    }
}

static tb_status copy(tb_postgres_session *session, tb_sql_statement rows, size_t width,
                      tb_buffer *text, tb_error *err)
{
    tb_buffer_printf(text, "COPY %s FROM STDIN", rows.text);
    TB_TRY(tb_buffer_check(text, err));
    TB_TRY(tb_postgres_execute(session, text->data, err));

    text->size = 0;
    write_rows(rows, width, text);
    TB_TRY(tb_buffer_check(text, err));
    if (text->size > INT32_MAX)
        return tb_error_set(err, TB_INVALID, "a row is too long for PostgreSQL");
    bool sent = PQputCopyData(session->pg, text->data, (int)text->size) > 0 &&
                PQputCopyEnd(session->pg, NULL) > 0;
    PGresult *result;
    TB_TRY(tb_postgres_answer(session, sent, &result, err));
    PQclear(result);
    return TB_OK;
}

tb_status tb_postgres_copy_in(void *connection, tb_sql_statement rows, size_t width, tb_error *err)
{
    tb_buffer text = {0};
    tb_status status = copy(connection, rows, width, &text, err);
    tb_buffer_deinit(&text);
    return status;
}
