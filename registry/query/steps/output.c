#include "query/steps/output.h"

#include "columns/builder.h"
#include "exchange/keys.h"
#include "query/engine/from_vectors.h"

static bool has_times(const tb_type *type)
{
    bool found = type->kind == TB_DATE || type->kind == TB_TIMESTAMP;
    for (uint32_t i = 0; i < type->field_count; i++)
        found |= has_times(&type->fields[i].type);
    return found;
}

static bool is_finite(const tb_type *type, tb_value value)
{
    if (value.is_null)
        return true;
    if (type->kind == TB_DATE || type->kind == TB_TIMESTAMP) {
        int64_t infinity = type->kind == TB_DATE ? INT32_MAX : INT64_MAX;
        return value.i64 != infinity && value.i64 != -infinity;
    }
    for (uint32_t i = 0; tb_kind_is_nested(type->kind) && i < value.size; i++)
        if (!is_finite(tb_item_type(type, i), value.items[i]))
            return false;
    return true;
}

static tb_status check_times(const tb_output *output, duckdb_data_chunk chunk, size_t count,
                             tb_error *err)
{
    const tb_type *row = &output->ctx->output_types[0];
    for (uint32_t i = 0; i < row->field_count; i++) {
        if (!has_times(&row->fields[i].type))
            continue;
        tb_value *values = tb_arena_array(output->arena, count, sizeof *values);
        if (!values || !tb_vector_to_values(&output->layout->children[i],
                                            tb_duck.data_chunk_get_vector(chunk, i), 0, count,
                                            values, 1, output->arena))
            return tb_error_nomem(err);
        for (size_t j = 0; j < count; j++)
            if (!is_finite(&row->fields[i].type, values[j]))
                return tb_error_set(
                    err, TB_INVALID,
                    "the result's column '%s' holds an infinite date or time, "
                    "which Beam lacks. Test it with isfinite, or CAST it to VARCHAR",
                    row->fields[i].name);
    }
    return TB_OK;
}

static tb_status emit_rows(const tb_output *output, duckdb_data_chunk chunk, idx_t start,
                           size_t count, tb_error *err)
{
    uint32_t width = output->layout->carrier.field_count;
    tb_arena_reset(output->arena);
    tb_value *rows = tb_arena_array(output->arena, count * (width + 1), sizeof *rows);
    if (!rows)
        return tb_error_nomem(err);
    tb_value *fields = rows + count;
    for (size_t i = 0; i < count; i++)
        rows[i] = tb_nested(fields + i * width, width);
    for (uint32_t i = 0; i < width; i++)
        if (!tb_vector_to_values(&output->layout->children[i],
                                 tb_duck.data_chunk_get_vector(chunk, i), start, count, fields + i,
                                 width, output->arena))
            return tb_error_nomem(err);
    tb_window window = tb_global_window();
    tb_batch batch = {rows, NULL, count, window.end_ms - 1, window, output->pane};
    return tb_emit_batch(output->ctx, 0, &batch, err);
}

static tb_status emit_columns(const tb_output *output, duckdb_data_chunk chunk, size_t count,
                              tb_error *err)
{
    uint32_t width = output->layout->carrier.field_count;
    tb_arrow_array *arrays = tb_arena_array(output->arena, width, sizeof *arrays);
    tb_arrow_array **children = tb_arena_array(output->arena, width, sizeof *children);
    if (!arrays || !children)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < width; i++) {
        children[i] = &arrays[i];
        if (!tb_vector_to_array(&output->layout->children[i],
                                tb_duck.data_chunk_get_vector(chunk, i), count, &arrays[i],
                                output->arena))
            return tb_error_nomem(err);
    }
    const void *no_validity = NULL;
    tb_arrow_array batch = {.length = (int64_t)count,
                            .n_buffers = 1,
                            .n_children = width,
                            .buffers = &no_validity,
                            .children = children,
                            .release = tb_array_forget};
    tb_window window = tb_global_window();
    tb_columns columns = {&batch, NULL, window.end_ms - 1, window, output->pane};
    return tb_emit_columns(output->ctx, 0, &columns, err);
}

static bool is_flat(const tb_type *row)
{
    for (uint32_t i = 0; i < row->field_count; i++)
        if (tb_kind_is_nested(row->fields[i].type.kind))
            return false;
    return true;
}

tb_status tb_output_emit(const tb_output *output, duckdb_data_chunk chunk, tb_error *err)
{
    size_t count = tb_duck.data_chunk_get_size(chunk);
    tb_arena_reset(output->arena);
    if (output->is_result)
        TB_TRY(check_times(output, chunk, count, err));
    if (count && is_flat(&output->layout->carrier) && tb_wants_columns(output->ctx, 0))
        return emit_columns(output, chunk, count, err);
    for (size_t done = 0; done < count; done += TB_BATCH_ROWS)
        TB_TRY(emit_rows(output, chunk, done, tb_next_batch_size(done, count), err));
    return TB_OK;
}
