#include "columns/to_rows.h"

enum {
    RUN_VALUES = 2048,
    MIN_RUN_ROWS = 8
};

/* Inlined for each `kind`, so that the loop does not choose for every value. */
__attribute__((always_inline)) static inline void copy_scalars(tb_kind kind,
                                                               const tb_arrow_array *array,
                                                               int64_t at, size_t count,
                                                               tb_value *out, size_t stride)
{
    const void *const buffers[] = {NULL, array->buffers[1],
                                   kind == TB_BYTES ? array->buffers[2] : NULL};
    for (size_t i = 0; i < count; i++)
        out[i * stride] = tb_array_value(kind, buffers, at + (int64_t)i);
}

static bool copy_decimals(const tb_type *type, const tb_arrow_array *array, int64_t at,
                          size_t count, tb_value *out, size_t stride, tb_arena *arena)
{
    tb_decimal *decimals = tb_arena_alloc(arena, count * sizeof *decimals);
    for (size_t i = 0; decimals && i < count; i++) {
        decimals[i] = tb_decimal_of(tb_array_unscaled(array, at + (int64_t)i), type->scale);
        out[i * stride] = tb_decimal_value(&decimals[i]);
    }
    return decimals != NULL;
}

/* The items of all the values lie together, and are converted a child at a time. */
static bool copy_nested(const tb_type *type, const tb_arrow_array *array, int64_t at, size_t count,
                        tb_value *out, size_t stride, tb_arena *arena)
{
    const int32_t *offsets = type->kind == TB_ROW ? NULL : (const int32_t *)array->buffers[1] + at;
    const tb_arrow_array *parent = type->kind == TB_MAP ? array->children[0] : array;
    int64_t start = !offsets ? at : offsets[0] + (type->kind == TB_MAP ? parent->offset : 0);
    size_t total = offsets ? (size_t)(offsets[count] - offsets[0]) : count;
    size_t width = type->field_count;
    tb_value *items = tb_arena_alloc(arena, total * width * sizeof *items);
    for (size_t i = 0; items && i < width; i++)
        if (!tb_array_to_values(&type->fields[i].type, parent->children[i], start, total, items + i,
                                width, arena))
            return false;
    for (size_t i = 0; items && i < count; i++) {
        size_t size = offsets ? (size_t)(offsets[i + 1] - offsets[i]) * width : width;
        out[i * stride] = tb_nested(items, size);
        items += size;
    }
    return items != NULL;
}

static bool copy_values(const tb_type *type, const tb_arrow_array *array, int64_t at, size_t count,
                        tb_value *out, size_t stride, tb_arena *arena)
{
    if (tb_kind_is_nested(type->kind))
        return copy_nested(type, array, at, count, out, stride, arena);
    if (type->kind == TB_DECIMAL)
        return copy_decimals(type, array, at, count, out, stride, arena);
    if (type->kind == TB_STRING || type->kind == TB_BYTES)
        copy_scalars(TB_BYTES, array, at, count, out, stride);
    else if (tb_array_width(type->kind) == sizeof(int64_t))
        copy_scalars(TB_BIGINT, array, at, count, out, stride);
    else if (type->kind == TB_INT || type->kind == TB_DATE)
        copy_scalars(TB_INT, array, at, count, out, stride);
    else
        copy_scalars(type->kind, array, at, count, out, stride);
    return true;
}

bool tb_array_to_values(const tb_type *type, const tb_arrow_array *array, int64_t start,
                        size_t count, tb_value *out, size_t stride, tb_arena *arena)
{
    int64_t at = array->offset + start;
    size_t nulls = tb_array_count_nulls(array, start, count);
    if (nulls < count && !copy_values(type, array, at, count, out, stride, arena))
        return false;
    for (size_t i = 0; nulls > 0 && i < count; i++)
        if (tb_array_is_null(array, at + (int64_t)i))
            out[i * stride] = tb_null();
    return true;
}

tb_status tb_batch_visit_rows(const tb_type *row, const bool *is_read, const tb_arrow_array *batch,
                              tb_row_visitor *visit, void *self, tb_error *err)
{
    size_t width = row->field_count, length = (size_t)batch->length;
    size_t capacity = RUN_VALUES / (width + 1) + MIN_RUN_ROWS;
    capacity = capacity < TB_BATCH_ROWS ? capacity : TB_BATCH_ROWS;
    capacity = capacity < length ? capacity : length;
    tb_value *rows = malloc((capacity * (width + 1) + 1) * sizeof *rows);
    if (!rows)
        return tb_error_nomem(err);
    tb_value *cells = rows + capacity;
    for (size_t i = 0; i < capacity; i++) {
        rows[i] = tb_nested(cells + i * width, width);
        for (size_t field = 0; is_read && field < width; field++)
            cells[i * width + field] = tb_null();
    }

    tb_arena arena = {0};
    tb_status status = TB_OK;
    for (size_t start = 0; start < length && status == TB_OK; start += capacity) {
        size_t count = length - start < capacity ? length - start : capacity;
        bool is_done = true;
        tb_arena_reset(&arena);
        for (size_t i = 0; is_done && i < width; i++)
            is_done =
                (is_read && !is_read[i]) ||
                tb_array_to_values(&row->fields[i].type, batch->children[i],
                                   batch->offset + (int64_t)start, count, cells + i, width, &arena);
        status = is_done ? visit(self, rows, count, err) : tb_error_nomem(err);
    }
    tb_arena_deinit(&arena);
    free(rows);
    return status;
}
