/* The data sink: where batches become bytes for the runner. */
#include <inttypes.h>

#include "descriptor.h"
#include "edge_types.h"
#include "iterable.h"
#include "sdk_boundary.h"

enum {
    DEFAULT_FLUSH_BYTES = 1 << 20
};

typedef struct sink {
    tb_operator op;
    const tb_coder *coder;
    tb_edge *input;
    tb_sdk_boundary boundary;
    bool has_iterables;
    bool has_intervals;
    size_t flush_bytes;
    tb_buffer envelope;
    tb_buffer pending;
} sink;

static tb_status encode_envelope(sink *self, const tb_batch *batch, int64_t timestamp_ms,
                                 tb_error *err)
{
    if (timestamp_ms < TB_TIME_MIN_MS || timestamp_ms > TB_TIME_MAX_MS)
        return tb_error_set(err, TB_INVALID, "the timestamp %" PRId64 " ms is outside Beam's range",
                            timestamp_ms);
    if (self->has_intervals && tb_window_equal(batch->window, tb_global_window()))
        return tb_error_set(err, TB_INVALID,
                            "an element is in the global window, but its collection is windowed; "
                            "outside an element, name the window with tb_emit_batch");
    tb_envelope envelope = {timestamp_ms, &batch->window, 1, batch->pane};
    self->envelope.size = 0;
    tb_envelope_encode(self->coder, &envelope, &self->envelope);
    return tb_buffer_check(&self->envelope, err);
}

static tb_status check_pending(const sink *self, tb_error *err)
{
    TB_TRY(tb_buffer_check(&self->pending, err));
    return tb_sdk_boundary_check(&self->boundary, tb_buffer_bytes(&self->pending), err);
}

static tb_status consume(tb_operator *op, const tb_batch *batch, tb_error *err)
{
    sink *self = (sink *)op;
    const tb_coder *coder = self->coder->components[0];
    for (size_t i = 0; i < batch->count; i++) {
        if (i == 0 || batch->timestamps_ms[i] != batch->timestamps_ms[i - 1])
            TB_TRY(encode_envelope(self, batch, batch->timestamps_ms[i], err));
        tb_buffer_append(&self->pending, self->envelope.data, self->envelope.size);
        size_t size_before = self->pending.size;
        tb_status status =
            self->has_iterables
                ? tb_encode_whole(op->stage->runner, coder, batch->values[i], &self->pending, err)
                : tb_coder_encode(coder, batch->values[i], &self->pending, err);
        if (status != TB_OK)
            return tb_error_wrap(err, status, "encoding an output");
        if (i == 0 && self->input)
            tb_summary_add(&self->input->sizes, (int64_t)(self->pending.size - size_before));
        if (self->pending.size >= self->flush_bytes) {
            TB_TRY(check_pending(self, err));
            TB_TRY(tb_operator_send(op, NULL, &self->pending, err));
        }
    }
    return TB_OK;
}

static tb_status check_input(tb_operator *op, const tb_type *type, tb_error *err)
{
    return tb_expect_layout(&((sink *)op)->coder->type, type, err);
}

static tb_status finish(tb_operator *op, tb_error *err)
{
    TB_TRY(check_pending((sink *)op, err));
    return tb_operator_send_last(op, NULL, &((sink *)op)->pending, err);
}

static void deinit(tb_operator *op)
{
    tb_buffer_deinit(&((sink *)op)->envelope);
    tb_buffer_deinit(&((sink *)op)->pending);
}

static tb_status init(tb_operator *op, tb_error *err)
{
    static const tb_operator_ops ops = {
        .check_input = check_input, .consume = consume, .finish = finish, .deinit = deinit};
    sink *self = (sink *)op;
    op->ops = &ops;
    TB_TRY(tb_operator_port_coder(op, &self->coder, err));
    self->input = tb_operator_input(op, tb_operator_main_tag(op));
    self->has_iterables = tb_type_has_iterable(&self->coder->type);
    self->has_intervals =
        tb_coder_unwrap(self->coder->components[1])->kind == TB_CODER_INTERVAL_WINDOW;
    size_t flush_bytes = op->stage->runner->flush_bytes;
    self->flush_bytes = flush_bytes ? flush_bytes : DEFAULT_FLUSH_BYTES;
    return tb_sdk_boundary_init(&self->boundary, op, err);
}

const tb_operator_kind tb_sink_kinds[] = {{TB_SINK_URN, sizeof(sink), init}, {0}};
