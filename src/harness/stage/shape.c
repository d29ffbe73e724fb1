#include "shape.h"

#include <inttypes.h>

/* Kinds that share a member of tb_value, and its meaning, are one. */
static tb_kind layout_of(tb_kind kind)
{
    if (tb_kind_is_integer(kind) || kind == TB_BOOLEAN || kind == TB_DATE || kind == TB_TIMESTAMP)
        return TB_BIGINT;
    return kind == TB_FLOAT ? TB_DOUBLE : kind == TB_STRING ? TB_BYTES : kind;
}

bool tb_layout_equal(const tb_type *a, const tb_type *b)
{
    if (layout_of(a->kind) != layout_of(b->kind) || a->field_count != b->field_count)
        return false;
    for (uint32_t i = 0; i < a->field_count; i++)
        if (!tb_layout_equal(&a->fields[i].type, &b->fields[i].type))
            return false;
    return true;
}

/* Looks at the value itself, and not at its items. */
static inline tb_status check_outline(const tb_type *type, tb_value value, tb_error *err)
{
    if (value.is_null)
        return TB_OK;
    if (value.is_stream)
        return type->kind == TB_ITERABLE
                   ? TB_OK
                   : tb_error_set(err, TB_INVALID, "an iterable is where its type has none");
    if ((type->kind == TB_ROW || type->kind == TB_KV) && value.size != type->field_count)
        return tb_error_set(err, TB_INVALID,
                            "a %s has %" PRIu32 " fields, but its type has %" PRIu32,
                            type->kind == TB_KV ? "KV" : "row", value.size, type->field_count);
    if (type->kind == TB_MAP && value.size % 2 != 0)
        return tb_error_set(err, TB_INVALID, "a map has a key without a value");
    return TB_OK;
}

tb_status tb_value_check_shape(const tb_type *type, tb_value value, tb_error *err)
{
    TB_TRY(check_outline(type, value, err));
    if (value.is_null || value.is_stream || !tb_kind_is_nested(type->kind))
        return TB_OK;
    for (uint32_t i = 0; i < value.size; i++) {
        const tb_type *item_type = tb_item_type(type, i);
        if (tb_kind_is_nested(item_type->kind))
            TB_TRY(tb_value_check_shape(item_type, value.items[i], err));
    }
    return TB_OK;
}

static inline tb_status check_not_null(const tb_type *type, tb_value value, tb_error *err)
{
    if (value.is_null && !type->nullable)
        return tb_error_set(err, TB_INVALID, "an element is null");
    return TB_OK;
}

/* The usual case, with no branch for each row. */
static bool has_only_whole_rows(const tb_type *type, const tb_batch *batch)
{
    uint32_t odd = type->kind != TB_ROW, width = type->field_count;
    for (const tb_value *row = batch->values, *end = row + batch->count; row < end; row++)
        odd |= (row->size ^ width) | row->is_null | row->is_stream;
    return !odd;
}

tb_status tb_batch_check_shape(const tb_type *type, const tb_batch *batch, tb_error *err)
{
    if (has_only_whole_rows(type, batch))
        return TB_OK;
    for (size_t i = 0; i < batch->count; i++) {
        tb_value value = batch->values[i];
        TB_TRY(check_not_null(type, value, err));
        TB_TRY(check_outline(type, value, err));
        for (uint32_t j = 0; type->kind == TB_KV && !value.is_null && j < 2; j++)
            TB_TRY(check_outline(&type->fields[j].type, value.items[j], err));
    }
    return TB_OK;
}

tb_status tb_element_check_shape(const tb_type *type, tb_value value, tb_error *err)
{
    TB_TRY(check_not_null(type, value, err));
    return tb_value_check_shape(type, value, err);
}
