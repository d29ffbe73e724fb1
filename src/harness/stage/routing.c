/* Operators that pass elements on without looking at them: Flatten and WindowInto. */
#include "columns.h"
#include "data/window_fn.h"
#include "descriptor.h"
#include "edge_types.h"

typedef struct router {
    tb_operator op;
    tb_edge *output;
    tb_window_fn window_fn;
} router;

static bool reads_field(const tb_operator *op, uint32_t field)
{
    return tb_edge_reads_field(((const router *)op)->output, field);
}

static tb_status check_input(tb_operator *op, const tb_type *type, tb_error *err)
{
    return tb_edge_offer(((router *)op)->output, type, err);
}

static tb_status forward(tb_operator *op, const tb_batch *batch, tb_error *err)
{
    return tb_edge_deliver(((router *)op)->output, batch, err);
}

static bool takes_columns(const tb_operator *op)
{
    return tb_edge_takes_columns(((const router *)op)->output);
}

static tb_status forward_columns(tb_operator *op, const tb_type *type, const tb_columns *columns,
                                 tb_error *err)
{
    return tb_edge_deliver_columns(((router *)op)->output, type, columns, err);
}

static tb_status init_flatten(tb_operator *op, tb_error *err)
{
    (void)err;
    static const tb_operator_ops ops = {.check_input = check_input,
                                        .consume = forward,
                                        .takes_columns = takes_columns,
                                        .consume_columns = forward_columns,
                                        .reads_field = reads_field};
    op->ops = &ops;
    ((router *)op)->output = tb_operator_output(op, NULL);
    return TB_OK;
}

static bool falls_in(const router *self, int64_t timestamp_ms, size_t index, tb_window window)
{
    tb_window assigned;
    return tb_window_fn_assign(self->window_fn, timestamp_ms, index, &assigned) &&
           tb_window_equal(assigned, window);
}

/* Delivers every element in its first window, then in its second, and so on. */
static tb_status assign_windows(tb_operator *op, const tb_batch *batch, tb_error *err)
{
    router *self = (router *)op;
    bool found = true;
    for (size_t index = 0; found; index++) {
        found = false;
        for (size_t first = 0, end; first < batch->count; first = end) {
            tb_window window;
            end = first + 1;
            if (!tb_window_fn_assign(self->window_fn, batch->timestamps_ms[first], index, &window))
                continue;
            while (end < batch->count && falls_in(self, batch->timestamps_ms[end], index, window))
                end++;
            tb_batch slice = tb_batch_slice(batch, first, end);
            slice.window = window;
            TB_TRY(tb_edge_deliver(self->output, &slice, err));
            found = true;
        }
    }
    return TB_OK;
}

static tb_status init_window_into(tb_operator *op, tb_error *err)
{
    static const tb_operator_ops ops = {
        .check_input = check_input, .consume = assign_windows, .reads_field = reads_field};
    router *self = (router *)op;
    op->ops = &ops;
    self->output = tb_operator_output(op, NULL);
    const Beam__WindowIntoPayload *payload;
    TB_TRY(tb_operator_payload(op, &beam__window_into_payload__descriptor, &payload, err));
    if (!payload->window_fn)
        return tb_error_set(err, TB_INVALID, "it has no window function");
    return tb_window_fn_from_beam(payload->window_fn->urn,
                                  tb_proto_bytes(payload->window_fn->payload), &self->window_fn,
                                  err);
}

const tb_operator_kind tb_routing_kinds[] = {
    {"beam:transform:flatten:v1", sizeof(router), init_flatten},
    {"beam:dofn:identity:0.1", sizeof(router), init_flatten},
    {"beam:transform:window_into:v1", sizeof(router), init_window_into},
    {0},
};
