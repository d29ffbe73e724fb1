#include "delta/partition.h"

#include <math.h>

#include "common/calendar.h"
#include "common/decimal.h"
#include "common/parse.h"
#include "common/print.h"
#include "files/storage/hive.h"
#include "util/utf8.h"

enum {
    /* Readers take the value from the log, so a folder's name may be cut to fit a file system. */
    MAX_FOLDER_BYTES = 200
};

static bool parse_decimal(const tb_type *type, tb_bytes text, tb_arena *arena, tb_value *out)
{
    tb_decimal written, *fitted = tb_arena_alloc(arena, sizeof *fitted);
    *out = tb_decimal_value(fitted);
    return fitted && tb_parse_decimal(text, &written) && tb_decimal_fit(&written, type, fitted);
}

static bool parse(const tb_type *type, tb_bytes text, tb_arena *arena, tb_value *out)
{
    *out = tb_integer(0);
    switch (type->kind) {
    case TB_STRING:
    case TB_BYTES:
        *out = tb_blob(text.data, text.size);
        return true;
    case TB_BOOLEAN:
    case TB_FLOAT:
    case TB_DOUBLE:
    case TB_TIMESTAMP:
        return tb_parse_value(type->kind, text, out);
    case TB_DECIMAL:
        return parse_decimal(type, text, arena, out);
    case TB_DATE:
        return tb_parse_date(text, &out->i64);
    default:
        return tb_parse_int64(text, &out->i64) && tb_integer_fits(out->i64, type->kind);
    }
}

tb_status tb_delta_partition_value(const tb_field *field, const json_t *add, tb_arena *arena,
                                   tb_value *out, tb_error *err)
{
    const json_t *json = json_object_get(json_object_get(add, "partitionValues"), field->name);
    tb_bytes text = tb_json_bytes(json);
    *out = tb_null();
    if (text.size ? parse(&field->type, text, arena, out)
                  : field->type.nullable && (!json || json_is_null(json) || json_is_string(json)))
        return TB_OK;
    return tb_error_set(err, TB_INVALID, "the log gives %s the invalid value '%s' for '%s'",
                        tb_json_text(add, "path"), text.size ? text.data : "", field->name);
}

void tb_delta_print_timestamp(const tb_type *type, int64_t micros, char separator, int digits,
                              tb_buffer *out)
{
    int64_t of_day = (micros % TB_MICROS_PER_DAY + TB_MICROS_PER_DAY) % TB_MICROS_PER_DAY;
    int seconds = (int)(of_day / TB_MICROS_PER_SECOND);
    int fraction = (int)(of_day % TB_MICROS_PER_SECOND);
    tb_print_value(&(tb_type){TB_DATE}, tb_integer(tb_floor_div(micros, TB_MICROS_PER_DAY)), out);
    tb_buffer_printf(out, "%c%02d:%02d:%02d.%0*d%s", separator, seconds / 3600, seconds / 60 % 60,
                     seconds % 60, digits, digits == 3 ? fraction / 1000 : fraction,
                     tb_delta_is_zoneless(type) ? "" : "Z");
}

static void print(const tb_type *type, tb_value value, tb_buffer *out)
{
    if (type->kind == TB_TIMESTAMP)
        tb_delta_print_timestamp(type, value.i64, tb_delta_is_zoneless(type) ? ' ' : 'T', 6, out);
    else if ((type->kind == TB_FLOAT || type->kind == TB_DOUBLE) && !isfinite(value.f64))
        tb_buffer_printf(out, isnan(value.f64) ? "NaN" : value.f64 < 0 ? "-Infinity" : "Infinity");
    else
        tb_print_value(type, value, out);
}

tb_status tb_delta_partition_set(const tb_field *field, tb_value value, json_t *values,
                                 tb_error *err)
{
    if (value.is_null)
        return tb_json_set_take(values, field->name, json_null(), err);
    if (field->type.kind == TB_STRING && value.size == 0)
        return tb_error_set(err, TB_INVALID,
                            "the partition column '%s' holds an empty string, which Delta would "
                            "read back as NULL; use NULLIF(%s, '') if that is what you want",
                            field->name, field->name);
    tb_buffer text = {0};
    print(&field->type, value, &text);
    json_t *string = text.failed ? NULL : json_stringn(text.data, text.size);
    tb_buffer_deinit(&text);
    return tb_json_set_take(values, field->name, string, err);
}

void tb_delta_partition_folders(json_t *values, tb_buffer *out)
{
    for (void *at = json_object_iter(values); at; at = json_object_iter_next(values, at)) {
        tb_bytes text = tb_json_bytes(json_object_iter_value(at));
        size_t start = out->size;
        tb_hive_append(&(tb_field){json_object_iter_key(at), {TB_STRING}},
                       text.size ? tb_blob(text.data, text.size) : tb_null(), out);
        if (out->size - start > MAX_FOLDER_BYTES) {
            out->size =
                start + tb_utf8_valid_prefix(tb_bytes_of(out->data + start, MAX_FOLDER_BYTES));
            tb_buffer_append_byte(out, '/');
        }
    }
}
