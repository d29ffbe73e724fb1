#include "delta/stats_bounds.h"

#include <math.h>

#include "common/parse.h"

/* The number has been through a double, here and perhaps in its writer. */
static bool read_decimal(const tb_type *type, double number, bool is_most, tb_arena *arena,
                         tb_value *out)
{
    double unscaled = number * pow(10, type->scale);
    unscaled += (is_most ? 1 : -1) * (fabs(unscaled) * 1e-14 + 1);
    tb_decimal *decimal = tb_arena_alloc(arena, sizeof *decimal);
    if (!decimal || !(fabs(unscaled) < 9e37))
        return false;
    *decimal = tb_decimal_of((tb_int128)unscaled, type->scale);
    *out = tb_decimal_value(decimal);
    return true;
}

/* A greatest value may be only a prefix, so it gains a byte that is above any in UTF-8. */
static bool read_text(tb_bytes text, bool is_most, tb_arena *arena, tb_value *out)
{
    char *copy = tb_arena_copy(arena, text.data, text.size);
    if (copy)
        copy[text.size] = '\xff';
    *out = tb_blob(copy, text.size + is_most);
    return copy != NULL;
}

static bool read_extreme(const tb_type *type, const json_t *json, bool is_most, tb_arena *arena,
                         tb_value *out)
{
    *out = tb_integer(json_integer_value(json));
    switch (type->kind) {
    case TB_FLOAT:
        out->f64 = (float)json_number_value(json);
        return json_is_number(json);
    case TB_DOUBLE:
        out->f64 = json_number_value(json);
        return json_is_number(json);
    case TB_BOOLEAN:
        out->i64 = json_is_true(json);
        return json_is_boolean(json);
    case TB_DECIMAL:
        return json_is_number(json) &&
               read_decimal(type, json_number_value(json), is_most, arena, out);
    case TB_STRING:
        return json_is_string(json) && read_text(tb_json_bytes(json), is_most, arena, out);
    case TB_DATE:
        return json_is_string(json) && tb_parse_date(tb_json_bytes(json), &out->i64);
    case TB_TIMESTAMP: /* Cut to milliseconds. */
        return json_is_string(json) && tb_parse_timestamp(tb_json_bytes(json), &out->i64) &&
               !__builtin_add_overflow(out->i64, is_most ? 999 : 0, &out->i64);
    default:
        return tb_kind_is_integer(type->kind) && json_is_integer(json);
    }
}

static const json_t *entry(const json_t *stats, const char *section_name, const tb_field *field)
{
    return json_object_get(json_object_get(stats, section_name), field->name);
}

tb_bounds tb_delta_stats_bounds(const json_t *stats, const tb_field *field, tb_arena *arena)
{
    tb_bounds bounds = {0};
    const tb_type *type = &field->type;
    if (tb_kind_is_nested(type->kind))
        return bounds;
    bounds.has_least =
        read_extreme(type, entry(stats, "minValues", field), false, arena, &bounds.least);
    bounds.has_most =
        read_extreme(type, entry(stats, "maxValues", field), true, arena, &bounds.most);
    const json_t *nulls = entry(stats, "nullCount", field);
    if (json_is_integer(nulls)) {
        bounds.has_no_nulls = json_integer_value(nulls) == 0;
        bounds.has_only_nulls = !bounds.has_no_nulls &&
                                json_integer_value(nulls) == tb_json_integer(stats, "numRecords");
    }
    return bounds;
}

tb_status tb_delta_stats_parse(const json_t *add, json_t **out, tb_error *err)
{
    const json_t *text = json_object_get(add, "stats");
    *out = NULL;
    bool lacks_memory =
        json_is_string(text) && tb_json_parse(tb_json_bytes(text), out, err) == TB_NOMEM;
    return lacks_memory ? TB_NOMEM : TB_OK;
}
