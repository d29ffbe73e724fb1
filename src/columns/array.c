#include "columns/array.h"

#include <inttypes.h>

size_t tb_array_count_nulls(const tb_arrow_array *array, int64_t start, size_t count)
{
    if (array->n_buffers == 0)
        return count;
    const uint8_t *bits = array->buffers[0];
    if (array->null_count == 0 || !bits)
        return 0;
    size_t set = 0;
    for (int64_t at = array->offset + start, end = at + (int64_t)count; at < end;) {
        uint64_t word;
        if (at % 8 != 0 || end - at < 64) {
            set += tb_bit_at(bits, at++);
            continue;
        }
        memcpy(&word, bits + at / 8, sizeof word);
        set += (size_t)__builtin_popcountll(word);
        at += 64;
    }
    return count - set;
}

bool tb_array_is_constant(tb_kind kind, const tb_arrow_array *array, int64_t start, size_t count)
{
    size_t nulls = tb_array_count_nulls(array, start, count), width = tb_array_width(kind);
    if (nulls > 0 || count == 0)
        return nulls == count;
    int64_t at = array->offset + start;
    const char *data = array->buffers[1];
    if (width > 0)
        return memcmp(data + (size_t)at * width, data + (size_t)(at + 1) * width,
                      (count - 1) * width) == 0;
    tb_value first = tb_array_value(kind, array->buffers, at);
    for (size_t i = 1; i < count; i++) {
        tb_value next = tb_array_value(kind, array->buffers, at + (int64_t)i);
        if (kind == TB_BOOLEAN ? next.i64 != first.i64
                               : !tb_bytes_equal(tb_value_bytes(next), tb_value_bytes(first)))
            return false;
    }
    return true;
}

static bool has_arrow_type(const tb_type *type)
{
    for (uint32_t i = 0; i < type->field_count; i++)
        if (!has_arrow_type(&type->fields[i].type))
            return false;
    return type->kind <= TB_ROW && (type->kind != TB_DECIMAL || type->precision > 0);
}

bool tb_type_has_columns(const tb_type *type)
{
    return type->kind == TB_ROW && has_arrow_type(type);
}

bool tb_types_share_columns(const tb_type *a, const tb_type *b)
{
    bool is_same =
        a->kind == b->kind && a->field_count == b->field_count &&
        (a->kind != TB_DECIMAL || (a->precision == b->precision && a->scale == b->scale));
    for (uint32_t i = 0; is_same && i < a->field_count; i++)
        is_same = tb_types_share_columns(&a->fields[i].type, &b->fields[i].type);
    return is_same;
}

static tb_status check_outline(tb_kind kind, int64_t children, const tb_arrow_array *array,
                               int64_t least_length, tb_error *err)
{
    if (!array || array->offset < 0)
        return tb_error_set(err, TB_INVALID, "an array is missing, or has a negative offset");
    if (array->length < least_length)
        return tb_error_set(err, TB_INVALID, "an array has %" PRId64 " values, but needs %" PRId64,
                            array->length, least_length);
    if (array->dictionary)
        return tb_error_set(err, TB_INVALID, "an array has a dictionary");
    int64_t buffers = 1 + tb_array_has_offsets(kind) + !tb_kind_is_nested(kind);
    if (array->n_buffers != buffers || array->n_children != children)
        return tb_error_set(err, TB_INVALID,
                            "an array has %" PRId64 " buffers and %" PRId64
                            " children, but its type has %" PRId64 " and %" PRId64,
                            array->n_buffers, array->n_children, buffers, children);
    if (!array->buffers || (children > 0 && !array->children) ||
        (buffers > 1 && array->length > 0 && !array->buffers[1]))
        return tb_error_set(err, TB_INVALID, "an array lacks a buffer or its children");
    return TB_OK;
}

static tb_status check_array(const tb_type *type, const tb_arrow_array *array, int64_t least_length,
                             tb_error *err)
{
    bool is_list = type->kind == TB_ARRAY || type->kind == TB_MAP;
    TB_TRY(check_outline(type->kind, is_list ? 1 : type->field_count, array, least_length, err));
    int64_t end = array->length > 0 ? array->offset + array->length : 0;
    if (is_list && end > 0)
        end = ((const int32_t *)array->buffers[1])[end];
    if (type->kind == TB_MAP) {
        tb_type entry = tb_nested_type(TB_ROW, type->fields, 2);
        return check_array(&entry, array->children[0], end, err);
    }
    for (uint32_t i = 0; i < type->field_count; i++)
        TB_TRY(check_array(&type->fields[i].type, array->children[i], end, err));
    return TB_OK;
}

static tb_status check_field(const tb_type *type, const tb_arrow_array *array,
                             const tb_arrow_array *batch, tb_error *err)
{
    TB_TRY(check_array(type, array, batch->offset + batch->length, err));
    if (!type->nullable && tb_array_count_nulls(array, batch->offset, (size_t)batch->length) > 0)
        return tb_error_set(err, TB_INVALID, "it holds a null, but is declared NOT NULL");
    return TB_OK;
}

tb_status tb_batch_check_columns(const tb_type *row, const bool *is_read,
                                 const tb_arrow_array *batch, tb_error *err)
{
    if (!tb_type_has_columns(row))
        return tb_error_set(err, TB_INVALID,
                            "only rows can be columns, and each DECIMAL needs a precision");
    TB_TRY(check_outline(TB_ROW, row->field_count, batch, 0, err));
    if (tb_array_count_nulls(batch, 0, (size_t)batch->length) > 0)
        return tb_error_set(err, TB_INVALID, "a row is null");
    for (uint32_t i = 0; i < row->field_count; i++) {
        const tb_arrow_array *array = batch->children[i];
        bool is_needed = !is_read || is_read[i];
        if (!is_needed && array && array->n_buffers == 0)
            continue;
        /* What nothing reads may be null, whatever its type. */
        tb_type type = is_needed ? row->fields[i].type : tb_nullable(row->fields[i].type);
        if (check_field(&type, array, batch, err) != TB_OK)
            return tb_error_wrap(err, TB_INVALID, "column '%s'", row->fields[i].name);
    }
    return TB_OK;
}
