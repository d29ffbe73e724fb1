#include "database/values.h"

#include <inttypes.h>

#include "common/decimal.h"
#include "common/parse.h"
#include "common/print.h"
#include "database/exact.h"
#include "util/utf8.h"

static tb_bytes excerpt(tb_bytes text)
{
    text.size = tb_utf8_valid_prefix(tb_bytes_of(text.data, text.size < 60 ? text.size : 60));
    return text;
}

tb_status tb_sql_would_change(tb_bytes text, const char *how, tb_error *err)
{
    text = excerpt(text);
    return tb_error_set(err, TB_INVALID, "'%.*s' would %s", (int)text.size, text.data, how);
}

tb_status tb_sql_timed_out(int64_t seconds, tb_error *err)
{
    return tb_error_set(err, TB_IO,
                        "the server sent nothing for %" PRId64
                        " seconds; if the statement needs longer, raise 'read_timeout_seconds'",
                        seconds);
}

tb_status tb_sql_misfit(const tb_sql_column *column, tb_bytes shown, tb_error *err)
{
    shown = excerpt(shown);
    return tb_error_set(
        err, TB_INVALID,
        "column '%s' (%s) holds '%.*s', which its Beam type cannot; cast the column "
        "to text in a query",
        column->name, column->type_name, (int)shown.size, shown.size ? shown.data : "");
}

/* A wide type, such as DECIMAL(65,30), pads even a small number to over 38 digits. */
static bool parse_padded_decimal(tb_bytes text, tb_decimal *out)
{
    while (!tb_parse_decimal(text, out)) {
        if (!text.size || text.data[text.size - 1] != '0' || !memchr(text.data, '.', text.size) ||
            memchr(text.data, 'e', text.size) || memchr(text.data, 'E', text.size))
            return false;
        text.size--;
    }
    return true;
}

static bool read_exact_decimal(const tb_type *type, tb_bytes text, tb_decimal *out)
{
    tb_decimal written;
    return parse_padded_decimal(text, &written) && tb_decimal_fit(&written, type, out) &&
           tb_decimal_compare(&written, out) == 0;
}

tb_status tb_sql_read_value(const tb_sql_column *column, tb_bytes text, tb_arena *arena,
                            tb_value *out, tb_error *err)
{
    tb_kind kind = column->type.kind;
    bool fits = true, truth = false;
    *out = tb_integer(0);
    if (kind == TB_STRING || kind == TB_BYTES) {
        *out = tb_blob(tb_arena_copy(arena, text.data, text.size), text.size);
        if (!out->data)
            return tb_error_nomem(err);
        fits = kind == TB_BYTES || tb_utf8_valid_prefix(text) == text.size;
    } else if (kind == TB_DECIMAL) {
        tb_decimal *decimal = tb_arena_alloc(arena, sizeof *decimal);
        if (!decimal)
            return tb_error_nomem(err);
        *out = tb_decimal_value(decimal);
        fits = read_exact_decimal(&column->type, text, decimal);
    } else if (kind == TB_BOOLEAN) {
        fits = tb_parse_boolean(text, &truth);
        out->i64 = truth;
    } else if (kind == TB_DATE) {
        fits = tb_parse_date(text, &out->i64);
    } else if (kind == TB_TIMESTAMP) {
        fits = tb_parse_timestamp(text, &out->i64) && tb_sql_fraction_digits(text) <= 6;
    } else if (tb_kind_is_integer(kind)) {
        fits = tb_parse_int64(text, &out->i64) && tb_integer_fits(out->i64, kind);
    } else {
        fits = tb_parse_double(text, &out->f64);
    }
    return fits ? TB_OK : tb_sql_misfit(column, text, err);
}

void tb_sql_write_value(const tb_type *type, tb_value value, tb_buffer *out)
{
    if (type->kind == TB_BYTES)
        tb_buffer_append(out, value.data, value.size);
    else if (type->kind == TB_BOOLEAN)
        tb_buffer_append_byte(out, value.i64 ? '1' : '0');
    else
        tb_print_value(type, value, out);
}

tb_type tb_sql_decimal_type(long precision, long scale)
{
    bool exists =
        precision >= 1 && precision <= TB_MAX_DECIMAL_DIGITS && scale >= 0 && scale <= precision;
    return (tb_type){TB_DECIMAL, true, exists ? (uint8_t)precision : 0,
                     exists ? (uint8_t)scale : 0};
}
