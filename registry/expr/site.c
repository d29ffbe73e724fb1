/* The results and errors of a function at one row. */
#include "common/print.h"
#include "expr/builtin.h"
#include "util/utf8.h"

enum {
    MAX_QUOTED_BYTES = 120,
    MAX_RESULT_BYTES = 1 << 28,
};

static int quoted_size(tb_bytes text)
{
    size_t size = text.size < MAX_QUOTED_BYTES ? text.size : MAX_QUOTED_BYTES;
    return (int)tb_utf8_valid_prefix(tb_bytes_of(text.data, size));
}

static const char *keep_text(tb_evaluation *evaluation, const char *text, size_t size)
{
    const char *copy = tb_arena_copy(&evaluation->arena, text, size);
    if (!copy || evaluation->text.failed)
        evaluation->failure = tb_error_nomem(&evaluation->error);
    return copy ? copy : "";
}

tb_value tb_site_fail(tb_site *site, const char *format, ...)
{
    tb_evaluation *evaluation = site->evaluation;
    if (!evaluation->row_errors) {
        size_t size = evaluation->count * sizeof *evaluation->row_errors;
        const char **errors = tb_evaluation_alloc(evaluation, size);
        evaluation->row_errors = errors ? memset(errors, 0, size) : NULL;
    }
    if (!evaluation->row_errors || evaluation->row_errors[site->row])
        return tb_null();

    char cause[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);

    tb_bytes source = site->expr->source;
    tb_buffer *message = tb_site_buffer(site);
    tb_buffer_append(message, cause, tb_utf8_valid_prefix(tb_bytes_of(cause, strlen(cause))));
    tb_buffer_printf(message, ", in `%.*s`", quoted_size(source), source.data);
    evaluation->errors_kept++;
    evaluation->row_errors[site->row] = keep_text(evaluation, message->data, message->size);
    return tb_null();
}

const char *tb_site_quote(tb_site *site, const tb_type *type, tb_value value)
{
    tb_buffer *text = tb_site_buffer(site);
    if (type->kind == TB_STRING)
        tb_print_json(type, value, text);
    else
        tb_print_value(type, value, text);
    if (text->size > MAX_QUOTED_BYTES) {
        text->size = (size_t)quoted_size(tb_buffer_bytes(text));
        tb_buffer_printf(text, "...");
    }
    return keep_text(site->evaluation, text->data, text->size);
}

tb_buffer *tb_site_buffer(tb_site *site)
{
    site->evaluation->text.size = 0;
    return &site->evaluation->text;
}

bool tb_site_allows_size(tb_site *site, tb_int128 size)
{
    if (size > MAX_RESULT_BYTES)
        tb_site_fail(site, "the result is longer than %d bytes", MAX_RESULT_BYTES);
    return size <= MAX_RESULT_BYTES;
}

tb_value tb_site_take_buffer(tb_site *site)
{
    tb_buffer *text = &site->evaluation->text;
    if (!tb_site_allows_size(site, text->size))
        return tb_null();
    const char *copy = keep_text(site->evaluation, text->data, text->size);
    return site->evaluation->failure == TB_OK ? tb_blob(copy, text->size) : tb_null();
}

tb_value tb_site_decimal(tb_site *site, tb_decimal decimal)
{
    tb_decimal *kept = tb_evaluation_alloc(site->evaluation, sizeof *kept);
    if (!kept)
        return tb_null();
    *kept = decimal;
    return tb_decimal_value(kept);
}
