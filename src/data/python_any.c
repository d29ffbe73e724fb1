#include "data/python_any.h"

#include "data/origin.h"
#include "data/wire.h"

/* The tags of Beam's FastPrimitivesCoder. */
enum {
    TAG_INT = 1,
    TAG_FLOAT = 2,
    TAG_STR = 4,
    TAG_LIST = 5,
    TAG_TUPLE = 6,
    TAG_SET = 8,
    TAG_BOOL = 9
};

enum {
    AS_BOOLEAN,
    AS_INTEGER,
    AS_REAL,
    AS_STRING,
    AS_STRINGS,
    FORM_COUNT
};

static const tb_field item = {"", {TB_STRING}};
static const tb_field forms[] = {
    [AS_BOOLEAN] = {"boolean", {TB_BOOLEAN, .nullable = true}},
    [AS_INTEGER] = {"integer", {TB_BIGINT, .nullable = true}},
    [AS_REAL] = {"real", {TB_DOUBLE, .nullable = true}},
    [AS_STRING] = {"string", {TB_STRING, .nullable = true}},
    [AS_STRINGS] = {"strings", {TB_ARRAY, .nullable = true, .field_count = 1, .fields = &item}},
};
static const tb_type_origin origin = {TB_ROW, TB_SPELT_PYTHON_ANY};
const tb_type tb_python_any_type = {TB_ROW, .field_count = FORM_COUNT, .fields = forms,
                                    .origin = &origin};

static tb_status malformed(tb_error *err)
{
    return tb_error_set(err, TB_INVALID, "the value is cut short or malformed");
}

static tb_status read_string(tb_bytes *in, tb_value *out, tb_error *err)
{
    tb_bytes text;
    if (!tb_wire_read_sized(in, &text))
        return malformed(err);
    *out = tb_blob(text.data, text.size);
    return TB_OK;
}

static tb_status read_strings(tb_bytes *in, tb_arena *arena, tb_value *out, tb_error *err)
{
    uint64_t count, tag;
    if (!tb_varint_take(in, &count) || count > in->size)
        return malformed(err);
    tb_value *items = tb_arena_array(arena, count, sizeof *items);
    if (!items)
        return tb_error_nomem(err);
    for (size_t i = 0; i < count; i++) {
        if (!tb_wire_read_big_endian(in, 1, &tag))
            return malformed(err);
        if (tag != TAG_STR)
            return tb_error_set(err, TB_INVALID, "item %zu is not a string; put it in quotes",
                                i + 1);
        TB_TRY(read_string(in, &items[i], err));
    }
    *out = tb_nested(items, count);
    return TB_OK;
}

tb_status tb_python_any_decode(tb_bytes *in, tb_arena *arena, tb_value *out, tb_error *err)
{
    tb_value *items = tb_arena_array(arena, FORM_COUNT, sizeof *items);
    if (!items)
        return tb_error_nomem(err);
    for (size_t i = 0; i < FORM_COUNT; i++)
        items[i] = tb_null();
    *out = tb_nested(items, FORM_COUNT);

    uint64_t tag, bits = 0;
    if (!tb_wire_read_big_endian(in, 1, &tag))
        return malformed(err);
    bool whole;
    switch (tag) {
    case TAG_STR:
        return read_string(in, &items[AS_STRING], err);
    case TAG_LIST:
    case TAG_TUPLE:
    case TAG_SET:
        return read_strings(in, arena, &items[AS_STRINGS], err);
    case TAG_BOOL:
        whole = tb_wire_read_big_endian(in, 1, &bits);
        items[AS_BOOLEAN] = tb_integer(bits != 0);
        break;
    case TAG_INT:
        whole = tb_varint_take(in, &bits);
        items[AS_INTEGER] = tb_integer((int64_t)bits);
        break;
    case TAG_FLOAT:
        whole = tb_wire_read_big_endian(in, 8, &bits);
        items[AS_REAL] = tb_integer((int64_t)bits);
        break;
    default:
        return tb_error_set(err, TB_INVALID,
                            "it is not a plain bool, 64-bit int, float, str or list of str");
    }
    return whole ? TB_OK : malformed(err);
}

void tb_python_any_unwrap(const tb_type **type, tb_value *value)
{
    if ((*type)->kind != TB_ROW || (*type)->field_count != 1 || value->is_null ||
        tb_type_spelling(&(*type)->fields[0].type) != TB_SPELT_PYTHON_ANY)
        return;
    tb_value any = value->items[0];
    *value = tb_null();
    for (size_t i = 0; !any.is_null && i < FORM_COUNT; i++) {
        if (!any.items[i].is_null) {
            *type = &forms[i].type;
            *value = any.items[i];
        }
    }
}
