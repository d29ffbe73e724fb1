#include "columns.h"

#include "columns/to_rows.h"

enum {
    /* Far below what 32-bit offsets reach. */
    MAX_FED_BYTES = 16 << 20
};

static bool takes_columns(const tb_operator *op)
{
    return op->ops->takes_columns && op->ops->takes_columns(op);
}

bool tb_edge_takes_columns(const tb_edge *edge)
{
    for (size_t i = 0; edge && i < edge->consumer_count; i++)
        if (!takes_columns(edge->consumers[i]))
            return false;
    return true;
}

typedef struct conversion {
    tb_batch_taker *take;
    void *taker;
    tb_batch batch;
    const int64_t *own_timestamps_ms; /* Of the next row, if each has its own. */
} conversion;

static tb_status take_rows(void *opaque, const tb_value *rows, size_t count, tb_error *err)
{
    conversion *self = opaque;
    self->batch.values = rows;
    self->batch.count = count;
    if (self->own_timestamps_ms) {
        self->batch.timestamps_ms = self->own_timestamps_ms;
        self->batch.timestamp_ms = *self->own_timestamps_ms;
        self->own_timestamps_ms += count;
    }
    return self->take(self->taker, &self->batch, err);
}

tb_status tb_columns_to_batches(const tb_type *type, const bool *is_read, const tb_columns *columns,
                                tb_batch_taker *take, void *self, tb_error *err)
{
    int64_t times_ms[TB_BATCH_ROWS];
    for (int64_t i = 0; i < columns->array->length && i < TB_BATCH_ROWS; i++)
        times_ms[i] = columns->timestamp_ms;
    tb_batch batch = {NULL, times_ms, 0, columns->timestamp_ms, columns->window, columns->pane};
    return tb_batch_visit_rows(type, is_read, columns->array, take_rows,
                               &(conversion){take, self, batch, columns->timestamps_ms}, err);
}

static tb_status deliver_batch(void *edge, const tb_batch *batch, tb_error *err)
{
    return tb_edge_deliver(edge, batch, err);
}

/* To consumers [first, end), which make an edge of their own so that no row is counted again. */
static tb_status deliver_as_rows(const tb_edge *edge, size_t first, size_t end, const tb_type *type,
                                 const tb_columns *columns, tb_error *err)
{
    tb_edge part = {edge->id, edge->consumers + first, end - first};
    bool *is_read = malloc(type->field_count + 1);
    if (!is_read)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < type->field_count; i++)
        is_read[i] = tb_edge_reads_field(&part, i);
    tb_status status = tb_columns_to_batches(type, is_read, columns, deliver_batch, &part, err);
    free(is_read);
    return status;
}

tb_status tb_edge_deliver_columns(tb_edge *edge, const tb_type *type, const tb_columns *columns,
                                  tb_error *err)
{
    if (!edge)
        return TB_OK;
    tb_tally_add(&edge->element_count, columns->array->length);
    for (size_t first = 0, end; first < edge->consumer_count; first = end) {
        tb_operator *op = edge->consumers[first];
        end = first + 1;
        if (!takes_columns(op)) {
            while (end < edge->consumer_count && !takes_columns(edge->consumers[end]))
                end++;
            TB_TRY(deliver_as_rows(edge, first, end, type, columns, err));
            continue;
        }
        tb_stopwatch *watch = &op->stage->stopwatch;
        tb_time_spent *before = tb_stopwatch_switch(watch, &op->times[TB_PHASE_PROCESS]);
        tb_status status = op->ops->consume_columns(op, type, columns, err);
        tb_stopwatch_switch(watch, before);
        TB_TRY(status);
    }
    return TB_OK;
}

static tb_status start_feed(tb_column_feed *feed, tb_step *step, tb_error *err)
{
    feed->row = (tb_field){"row", step->leaf->input_type};
    const tb_type *row = &feed->row.type;
    if (row->kind != TB_ROW)
        return tb_error_set(err, TB_INVALID, "only rows can be columns");
    TB_TRY(tb_builder_init(&feed->builder, &feed->row, TB_COLUMNS_HOLDER, &step->scope.arena, err));
    for (uint32_t i = 0; i < row->field_count; i++) {
        tb_kind kind = row->fields[i].type.kind;
        feed->builder.children[i].is_skipped = step->skipped_fields[i];
        feed->has_long_values |=
            !step->skipped_fields[i] && kind != TB_BOOLEAN && tb_array_width(kind) == 0;
    }
    return TB_OK;
}

tb_status tb_column_feed_take(tb_column_feed *feed, tb_step *step, const tb_batch *batch,
                              tb_columns *out, tb_error *err)
{
    if (!feed->builder.type)
        TB_TRY(start_feed(feed, step, err));
    size_t count = feed->has_long_values ? 0 : batch->count;
    for (int64_t bytes = 0; count < batch->count && bytes < MAX_FED_BYTES; count++)
        bytes += tb_plain_bytes(&feed->row.type, batch->values[count]);
    tb_builder_clear(&feed->builder);
    TB_TRY(tb_builder_add_rows(&feed->builder, batch->values, count, err));
    *out = (tb_columns){&feed->builder.array, batch->timestamps_ms, batch->timestamp_ms,
                        batch->window, batch->pane};
    return tb_builder_seal(&feed->builder, err);
}

void tb_column_feed_deinit(tb_column_feed *feed)
{
    tb_builder_deinit(&feed->builder);
}
