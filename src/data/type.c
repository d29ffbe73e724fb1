#include "data/type.h"

#include <strings.h>

#include "base/names.h"
#include "base/table.h"
#include "data/origin.h"
#include "data/wire.h"

static bool origins_equal(const tb_type_origin *a, const tb_type_origin *b)
{
    if (!a || !b)
        return a == b;
    return a->spelling == b->spelling && tb_bytes_equal(a->logical_type, b->logical_type);
}

bool tb_type_equal(const tb_type *a, const tb_type *b)
{
    if (a->kind != b->kind || a->nullable != b->nullable || a->field_count != b->field_count ||
        (a->kind == TB_DECIMAL && (a->precision != b->precision || a->scale != b->scale)) ||
        !origins_equal(tb_lasting_origin(a), tb_lasting_origin(b)))
        return false;
    for (uint32_t i = 0; i < a->field_count; i++) {
        if (a->kind == TB_ROW && strcmp(a->fields[i].name, b->fields[i].name) != 0)
            return false;
        if (!tb_type_equal(&a->fields[i].type, &b->fields[i].type))
            return false;
    }
    return true;
}

static tb_status check_names(const tb_type *row, tb_error *err)
{
    tb_table seen = {0};
    tb_status status = TB_OK;
    for (uint32_t i = 0; i < row->field_count && status == TB_OK; i++) {
        const char *name = row->fields[i].name;
        if (!name || !*name)
            status = tb_error_set(err, TB_INVALID, "field %u has no name", i + 1);
        else if (!tb_table_insert(&seen, tb_key(name)))
            status = tb_error_nomem(err);
        else if (seen.count == i)
            status = tb_error_set(err, TB_INVALID, "two fields are named '%s'", name);
    }
    tb_table_deinit(&seen);
    return status;
}

static tb_status check_shape(const tb_type *type, tb_error *err)
{
    if (type->kind < TB_BOOLEAN || type->kind > TB_ITERABLE)
        return tb_error_set(err, TB_INVALID, "a type has the unknown kind %u", type->kind);
    bool pair = type->kind == TB_MAP || type->kind == TB_KV;
    uint32_t items = pair ? 2 : tb_kind_is_nested(type->kind);
    uint32_t wanted = type->kind == TB_ROW ? type->field_count : items;
    if (type->field_count != wanted || (wanted && !type->fields))
        return tb_error_set(err, TB_INVALID, "a type of kind %u needs %u fields", type->kind,
                            wanted);
    if (type->kind == TB_DECIMAL &&
        (type->precision > TB_MAX_DECIMAL_DIGITS || type->scale > type->precision))
        return tb_error_set(
            err, TB_INVALID,
            "DECIMAL(%u,%u) needs a precision up to %d, and no more scale than that",
            type->precision, type->scale, TB_MAX_DECIMAL_DIGITS);
    return type->kind == TB_ROW ? check_names(type, err) : TB_OK;
}

static tb_status too_deep(tb_error *err)
{
    return tb_error_set(err, TB_UNSUPPORTED, "types nest more than %d deep", TB_MAX_TYPE_DEPTH);
}

tb_status tb_type_count_fields(size_t *count, size_t more, tb_error *err)
{
    *count += more;
    if (*count > TB_MAX_TYPE_FIELDS)
        return tb_error_set(err, TB_UNSUPPORTED, "a schema has more than %d fields",
                            TB_MAX_TYPE_FIELDS);
    return TB_OK;
}

static tb_status check(const tb_type *type, int depth, bool in_row, size_t *field_count,
                       tb_error *err)
{
    if (depth > TB_MAX_TYPE_DEPTH)
        return too_deep(err);
    TB_TRY(tb_type_count_fields(field_count, type->field_count, err));
    TB_TRY(check_shape(type, err));
    if (in_row && type->kind >= TB_KV)
        return tb_error_set(err, TB_INVALID, "a row cannot hold a KV or an ITERABLE");
    for (uint32_t i = 0; i < type->field_count; i++)
        TB_TRY(check(&type->fields[i].type, depth + 1, type->kind < TB_KV, field_count, err));
    return TB_OK;
}

tb_status tb_type_check(const tb_type *type, tb_error *err)
{
    return check(type, 0, false, &(size_t){0}, err);
}

void tb_type_encode(const tb_type *type, tb_buffer *out)
{
    const tb_type_origin *origin = tb_lasting_origin(type);
    bool decimal = type->kind == TB_DECIMAL;
    const uint8_t head[] = {(uint8_t)type->kind,           type->nullable,
                            decimal ? type->precision : 0, decimal ? type->scale : 0,
                            origin ? origin->spelling : 0, origin ? origin->digits : 0};
    tb_buffer_append(out, head, sizeof head);
    tb_wire_write_sized(out, origin ? origin->logical_type : (tb_bytes){0});
    tb_varint_put(out, type->field_count);
    for (uint32_t i = 0; i < type->field_count; i++) {
        const char *name = type->kind == TB_ROW ? type->fields[i].name : NULL;
        tb_wire_write_sized(out, tb_key(name ? name : ""));
        tb_type_encode(&type->fields[i].type, out);
    }
}

static tb_status corrupt(tb_error *err)
{
    return tb_error_set(err, TB_INVALID, "a stored type is corrupt");
}

static tb_status decode(tb_bytes *in, int depth, tb_arena *arena, tb_type *out, tb_error *err)
{
    tb_bytes head_bytes, logical_type;
    uint64_t count;
    if (depth > TB_MAX_TYPE_DEPTH)
        return too_deep(err);
    if (!tb_wire_take(in, 6, &head_bytes) || !tb_wire_read_sized(in, &logical_type) ||
        !tb_varint_take(in, &count) || count > in->size / head_bytes.size)
        return corrupt(err);
    const uint8_t *head = (const uint8_t *)head_bytes.data;
    if (head[4] > TB_SPELT_SUBSECONDS || head[5] > 6)
        return corrupt(err);

    tb_field *fields = count ? tb_arena_array(arena, count, sizeof *fields) : NULL;
    if (count && !fields)
        return tb_error_nomem(err);
    *out = (tb_type){head[0], head[1], head[2], head[3], (uint32_t)count, fields};
    if (head[4] || logical_type.size) {
        tb_type_origin *origin = tb_arena_alloc(arena, sizeof *origin);
        logical_type.data = tb_arena_copy(arena, logical_type.data, logical_type.size);
        if (!origin || !logical_type.data)
            return tb_error_nomem(err);
        *origin = (tb_type_origin){out->kind, head[4], head[5], logical_type};
        out->origin = origin;
    }
    for (size_t i = 0; i < count; i++) {
        tb_bytes name;
        if (!tb_wire_read_sized(in, &name))
            return corrupt(err);
        fields[i].name = tb_arena_copy(arena, name.data, name.size);
        if (!fields[i].name)
            return tb_error_nomem(err);
        TB_TRY(decode(in, depth + 1, arena, &fields[i].type, err));
    }
    return TB_OK;
}

tb_status tb_type_decode(tb_bytes bytes, tb_arena *arena, tb_type *out, tb_error *err)
{
    TB_TRY(decode(&bytes, 0, arena, out, err));
    return bytes.size ? corrupt(err) : tb_type_check(out, err);
}

tb_status tb_type_copy(const tb_type *type, tb_arena *arena, tb_type *out, tb_error *err)
{
    TB_TRY(tb_type_check(type, err));
    tb_buffer encoded = {0};
    tb_type_encode(type, &encoded);
    tb_status status = tb_buffer_check(&encoded, err);
    tb_bytes bytes = tb_buffer_bytes(&encoded);
    if (status == TB_OK)
        status = decode(&bytes, 0, arena, out, err);
    tb_buffer_deinit(&encoded);
    return status;
}

tb_status tb_type_find_field(const tb_type *row, const char *name, uint32_t *index, tb_error *err)
{
    if (row->kind != TB_ROW)
        return tb_error_set(err, TB_INVALID, "cannot find column '%s': these are not rows", name);
    uint32_t matches = 0;
    for (uint32_t i = 0; i < row->field_count; i++) {
        if (strcasecmp(row->fields[i].name, name) != 0)
            continue;
        *index = i;
        matches++;
        if (strcmp(row->fields[i].name, name) == 0)
            return TB_OK;
    }
    if (matches == 1)
        return TB_OK;

    const char **names = calloc(row->field_count + 1, sizeof *names);
    if (!names)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < row->field_count; i++)
        names[i] = row->fields[i].name;
    tb_status status = tb_names_unknown("column", name, names, row->field_count, err);
    free(names);
    return status;
}

bool tb_type_placeholder(const tb_type *type, tb_decimal *room, tb_value *out)
{
    *room = (tb_decimal){.scale = type->scale};
    *out = type->nullable                                      ? tb_null()
           : type->kind == TB_DECIMAL                          ? tb_decimal_value(room)
           : type->kind == TB_STRING || type->kind == TB_BYTES ? tb_text("")
                                                               : tb_integer(0);
    /* Other logical types may have a fixed length, or a list of values. */
    bool is_plain = !tb_lasting_origin(type) || type->kind == TB_DECIMAL ||
                    type->kind == TB_TIMESTAMP || type->kind == TB_DATE;
    return type->nullable || (is_plain && type->kind != TB_ROW && type->kind != TB_KV);
}
