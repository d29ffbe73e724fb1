#include "outputs.h"

#include <inttypes.h>

#include "columns.h"
#include "descriptor.h"
#include "edge_types.h"
#include "iterable.h"
#include "placeholders.h"
#include "shape.h"
#include "tracker.h"

enum {
    MAX_COPIED_BYTES = 512 << 10
};

/* A string or bytes field of an output. */
typedef struct blob_field {
    uint32_t index;
    bool is_in_input; /* The input has one at this index too. */
} blob_field;

struct tb_output {
    tb_edge *edge;
    const tb_type *type;
    bool is_like_input;
    bool has_iterables;
    blob_field *blob_fields; /* NULL unless it is a row or KV of scalars. */
    uint32_t blob_count;
    bool *is_read;          /* Of each field. This and the next are found when columns need them. */
    bool is_pruned_further; /* Than the next step knows, which may look at any of its arrays. */
    tb_placeholders *placeholders; /* NULL unless a pruned field must have a value. */
    size_t count;
    tb_arena copies;
    tb_value values[TB_BATCH_ROWS];
    int64_t timestamps_ms[TB_BATCH_ROWS];
};

static bool is_flat(const tb_type *type)
{
    for (uint32_t i = 0; i < type->field_count; i++)
        if (tb_kind_is_nested(type->fields[i].type.kind) || type->fields[i].type.kind == TB_DECIMAL)
            return false;
    return type->kind == TB_ROW || type->kind == TB_KV;
}

static bool has_blob_at(const tb_type *type, uint32_t index)
{
    if ((type->kind != TB_ROW && type->kind != TB_KV) || index >= type->field_count)
        return false;
    return type->fields[index].type.kind == TB_STRING || type->fields[index].type.kind == TB_BYTES;
}

static tb_status find_blob_fields(tb_output *output, const tb_type *input, tb_arena *arena,
                                  tb_error *err)
{
    const tb_type *type = output->type;
    if (!is_flat(type))
        return TB_OK;
    output->blob_fields = tb_arena_array(arena, type->field_count, sizeof(blob_field));
    if (!output->blob_fields)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < type->field_count; i++)
        if (has_blob_at(type, i))
            output->blob_fields[output->blob_count++] = (blob_field){i, has_blob_at(input, i)};
    return TB_OK;
}

tb_status tb_outputs_init(tb_step *step, tb_error *err)
{
    const tb_leaf *leaf = step->leaf;
    step->outputs = tb_arena_array(&step->scope.arena, leaf->output_count, sizeof(tb_output));
    if (!step->outputs)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < leaf->output_count; i++) {
        char tag[32];
        snprintf(tag, sizeof tag, TB_OUTPUT_TAG, i);
        tb_output *output = &step->outputs[i];
        output->edge = tb_operator_output(step->op, leaf->output_count == 1 ? NULL : tag);
        output->type = &leaf->output_types[i];
        output->is_like_input = tb_layout_equal(output->type, &leaf->input_type);
        output->has_iterables = tb_type_has_iterable(output->type);
        TB_TRY(find_blob_fields(output, &leaf->input_type, &step->scope.arena, err));
    }
    return TB_OK;
}

tb_status tb_outputs_offer(tb_step *step, tb_error *err)
{
    for (uint32_t i = 0; i < step->leaf->output_count; i++)
        TB_TRY(tb_edge_offer(step->outputs[i].edge, step->outputs[i].type, err));
    return step->leaf->output_count
               ? tb_placeholders_new(step->leaf, step->outputs[0].edge, &step->scope.arena,
                                     &step->outputs[0].placeholders, err)
               : TB_OK;
}

void tb_outputs_deinit(tb_step *step)
{
    for (uint32_t i = 0; step->outputs && i < step->leaf->output_count; i++)
        tb_arena_deinit(&step->outputs[i].copies);
}

static tb_status deliver(tb_step *step, tb_output *output, const tb_batch *batch, tb_error *err)
{
    if (step->stage->failure != TB_OK)
        return tb_step_fail(step, step->stage->failure, err);
    tb_status status = tb_stage_is_cancelled(step->stage) ? tb_error_cancelled(err)
                       : output->placeholders
                           ? tb_placeholders_deliver(output->placeholders, output->edge, batch, err)
                           : tb_edge_deliver(output->edge, batch, err);
    if (status != TB_OK)
        return tb_step_fail(step, status, err);
    if (step->tracker)
        tb_tracker_observe(step->tracker, batch);
    return TB_OK;
}

static tb_status flush(tb_step *step, tb_output *output, tb_error *err)
{
    if (output->count == 0)
        return TB_OK;
    tb_batch batch = tb_batch_here(&step->context, output->values, output->count);
    batch.timestamps_ms = output->timestamps_ms;
    batch.timestamp_ms = output->timestamps_ms[0];
    output->count = 0;
    tb_status status = deliver(step, output, &batch, err);
    tb_arena_reset(&output->copies);
    return status;
}

tb_status tb_outputs_flush(tb_step *step, tb_error *err)
{
    for (uint32_t i = 0; i < step->open_output_count; i++)
        TB_TRY(flush(step, &step->outputs[i], err));
    return TB_OK;
}

static inline tb_status gather(tb_step *step, tb_output *output, tb_value value,
                               int64_t timestamp_ms, tb_error *err)
{
    size_t count = output->count++;
    output->values[count] = value;
    output->timestamps_ms[count] = timestamp_ms;
    return count + 1 == TB_BATCH_ROWS ? flush(step, output, err) : TB_OK;
}

/* Fails the bundle even if the DoFn ignores the status, because an element would be lost. */
static tb_status refuse(tb_step *step, uint32_t index, tb_status status, tb_error *err)
{
    tb_error_prefix(err, "emitting to output %" PRIu32, index);
    return tb_step_fail(step, status, err);
}

static tb_status check_output(const tb_step *step, uint32_t index, tb_error *err)
{
    if (step->open_output_count == 0)
        return tb_error_set(err, TB_INVALID, "setup, initial_range and combiners cannot emit");
    return tb_step_check_index("output", index, step->open_output_count, err);
}

static tb_status check_element(const tb_step *step, uint32_t index, tb_value value, tb_error *err)
{
    TB_TRY(check_output(step, index, err));
    return tb_element_check_shape(step->outputs[index].type, value, err);
}

/* A reset keeps one chunk however large, so its capacity says nothing about what is in use. */
static size_t bytes_in_use(const tb_arena *arena)
{
    return arena->chunk ? arena->reserved_bytes - arena->chunk->capacity + arena->used : 0;
}

static inline tb_status gather_copy(tb_step *step, tb_output *output, tb_value copy,
                                    int64_t timestamp_ms, tb_error *err)
{
    TB_TRY(gather(step, output, copy, timestamp_ms, err));
    return bytes_in_use(&output->copies) > MAX_COPIED_BYTES ? flush(step, output, err) : TB_OK;
}

__attribute__((noinline)) static tb_status emit_any(tb_step *step, uint32_t index, tb_value value,
                                                    int64_t timestamp_ms, tb_error *err)
{
    if (tb_stage_is_cancelled(step->stage))
        return tb_step_fail(step, tb_error_cancelled(err), err);
    tb_status status = check_element(step, index, value, err);
    if (status != TB_OK)
        return refuse(step, index, status, err);

    tb_output *output = &step->outputs[index];
    if (output->has_iterables) {
        /* A stream may be huge, and may not outlive the callback: send it on at once. */
        TB_TRY(gather(step, output, value, timestamp_ms, err));
        return flush(step, output, err);
    }
    if (!tb_value_keep(output->type, &value, &output->copies))
        return refuse(step, index, tb_error_nomem(err), err);
    return gather_copy(step, output, value, timestamp_ms, err);
}

/* A field that was passed on in its place lives as long as the input batch, and needs no copy. */
static inline bool is_passed_on(const tb_step *step, blob_field field, const tb_value *blob)
{
    if (!field.is_in_input || step->element.is_null)
        return false;
    const tb_value *given = &step->element.items[field.index];
    return !given->is_null && given->data == blob->data && given->size == blob->size;
}

/* tb_value_keep, with the type walked beforehand. */
__attribute__((noinline)) static tb_status emit_flat(tb_step *step, uint32_t index, tb_value row,
                                                     int64_t timestamp_ms, tb_error *err)
{
    tb_output *output = &step->outputs[index];
    tb_value *items = tb_arena_alloc(&output->copies, row.size * sizeof *items);
    if (!items)
        return refuse(step, index, tb_error_nomem(err), err);
    /* Member by member: a wide load of what was just stored in parts would stall. */
    for (uint32_t i = 0; i < row.size; i++)
        items[i] = (tb_value){{row.items[i].i64}, row.items[i].size, row.items[i].is_null};
    for (uint32_t i = 0; i < output->blob_count; i++) {
        blob_field field = output->blob_fields[i];
        const tb_value *blob = &row.items[field.index];
        if (!blob->is_null && !is_passed_on(step, field, blob) &&
            !(items[field.index].data = tb_arena_copy(&output->copies, blob->data, blob->size)))
            return refuse(step, index, tb_error_nomem(err), err);
    }
    row.items = items;
    return gather_copy(step, output, row, timestamp_ms, err);
}

tb_status tb_outputs_emit(tb_context *ctx, uint32_t index, tb_value value, int64_t timestamp_ms,
                          tb_error *err)
{
    tb_step *step = tb_step_of(ctx);
    if (index >= step->open_output_count || value.is_null)
        return emit_any(step, index, value, timestamp_ms, err);
    tb_output *output = &step->outputs[index];
    /* The input batch outlives the flush, so its element needs neither a check nor a copy.
     * That flush also notices a cancellation soon enough. */
    if (output->is_like_input && value.i64 == step->element.i64 && value.size == step->element.size)
        return gather(step, output, value, timestamp_ms, err);
    if (output->blob_fields && value.size == output->type->field_count && !value.is_stream &&
        !tb_stage_is_cancelled(step->stage))
        return emit_flat(step, index, value, timestamp_ms, err);
    return emit_any(step, index, value, timestamp_ms, err);
}

/* Lends the batch the output's own timestamps, which a flush has just left free. */
static tb_status deliver_at_one_time(tb_step *step, tb_output *output, tb_batch batch,
                                     tb_error *err)
{
    size_t left = batch.count;
    batch.timestamps_ms = output->timestamps_ms;
    for (size_t i = 0; i < left && i < TB_BATCH_ROWS; i++)
        output->timestamps_ms[i] = batch.timestamp_ms;
    for (; left > 0; left -= batch.count, batch.values += batch.count) {
        batch.count = left < TB_BATCH_ROWS ? left : TB_BATCH_ROWS;
        TB_TRY(deliver(step, output, &batch, err));
    }
    return TB_OK;
}

tb_status tb_outputs_emit_batch(tb_context *ctx, uint32_t index, const tb_batch *batch,
                                tb_error *err)
{
    tb_step *step = tb_step_of(ctx);
    tb_status status = check_output(step, index, err);
    if (status == TB_OK)
        status = tb_batch_check_shape(step->outputs[index].type, batch, err);
    if (status != TB_OK)
        return refuse(step, index, status, err);
    if (batch->count == 0)
        return TB_OK;

    tb_output *output = &step->outputs[index];
    TB_TRY(flush(step, output, err));
    if (!batch->timestamps_ms)
        return deliver_at_one_time(step, output, *batch, err);
    tb_batch whole = tb_batch_slice(batch, 0, batch->count);
    return deliver(step, output, &whole, err);
}

/* False when memory runs out. */
static bool find_read_fields(tb_step *step, uint32_t index)
{
    tb_output *output = &step->outputs[index];
    if (output->is_read)
        return true;
    output->is_read = tb_arena_array(&step->scope.arena, output->type->field_count, sizeof(bool));
    for (uint32_t i = 0; output->is_read && i < output->type->field_count; i++) {
        output->is_read[i] = tb_outputs_field_is_read(&step->context, index, i);
        output->is_pruned_further |= !output->is_read[i] && tb_edge_reads_field(output->edge, i);
    }
    return output->is_read != NULL;
}

static tb_status check_columns(tb_step *step, uint32_t index, const tb_columns *columns,
                               tb_error *err)
{
    TB_TRY(check_output(step, index, err));
    if (!find_read_fields(step, index))
        return tb_error_nomem(err);
    const tb_output *output = &step->outputs[index];
    return tb_batch_check_columns(output->type, output->is_read, columns->array, err);
}

typedef struct destination {
    tb_step *step;
    tb_output *output;
} destination;

static tb_status deliver_converted(void *self, const tb_batch *batch, tb_error *err)
{
    const destination *to = self;
    return deliver(to->step, to->output, batch, err);
}

static tb_status deliver_columns(tb_step *step, tb_output *output, const tb_columns *columns,
                                 tb_error *err)
{
    TB_TRY(step->stage->failure);
    if (tb_stage_is_cancelled(step->stage))
        return tb_error_cancelled(err);
    if (!output->is_pruned_further)
        return tb_edge_deliver_columns(output->edge, output->type, columns, err);
    return tb_columns_to_batches(output->type, output->is_read, columns, deliver_converted,
                                 &(destination){step, output}, err);
}

tb_status tb_outputs_emit_columns(tb_context *ctx, uint32_t index, const tb_columns *columns,
                                  tb_error *err)
{
    tb_step *step = tb_step_of(ctx);
    tb_status status = check_columns(step, index, columns, err);
    if (status != TB_OK)
        return refuse(step, index, status, err);
    if (columns->array->length == 0)
        return TB_OK;

    tb_output *output = &step->outputs[index];
    TB_TRY(flush(step, output, err));
    if ((status = deliver_columns(step, output, columns, err)) != TB_OK)
        return tb_step_fail(step, status, err);
    tb_batch times = {NULL, &columns->timestamp_ms, 1};
    if (columns->timestamps_ms)
        times = (tb_batch){NULL, columns->timestamps_ms, (size_t)columns->array->length};
    if (step->tracker)
        tb_tracker_observe(step->tracker, &times);
    return TB_OK;
}

bool tb_outputs_wants_columns(tb_context *ctx, uint32_t index)
{
    tb_step *step = tb_step_of(ctx);
    if (!step->outputs || index >= ctx->output_count || !find_read_fields(step, index))
        return false;
    const tb_output *output = &step->outputs[index];
    return !output->is_pruned_further && tb_edge_takes_columns(output->edge) &&
           tb_type_has_columns(output->type);
}

bool tb_outputs_field_is_read(tb_context *ctx, uint32_t index, uint32_t field)
{
    const tb_step *step = tb_step_of(ctx);
    return !step->outputs || index >= ctx->output_count ||
           (!tb_leaf_drops_field(step->leaf, index, field) &&
            tb_edge_reads_field(step->outputs[index].edge, field));
}
