/* MapWindows, by which a runner learns which of a side input's windows a main window reads.
 * Dataflow's streaming engine asks, to know when the side input is ready. */
#include "data/window_fn.h"
#include "descriptor.h"
#include "edge_types.h"
#include "plugin/leaf.h"

typedef struct mapper {
    tb_operator op;
    tb_edge *output;
    tb_window_fn window_fn;
} mapper;

/* The elements are KV<nonce, window>, both ways. */
static tb_status check_input(tb_operator *op, const tb_type *type, tb_error *err)
{
    tb_field fields[2];
    tb_type expected = tb_pair_type(tb_key_type(type), tb_window_type(), fields);
    TB_TRY(tb_expect_type(type, &expected, err));
    return tb_edge_offer(((mapper *)op)->output, &expected, err);
}

static tb_status consume(tb_operator *op, const tb_batch *batch, tb_error *err)
{
    const mapper *self = (mapper *)op;
    for (size_t i = 0; i < batch->count; i++) {
        const tb_value *given = batch->values[i].items;
        tb_window window = tb_window_fn_map(self->window_fn, tb_window_from_value(given[1]));
        tb_value bounds[2], mapped[] = {given[0], tb_window_to_value(window, bounds)};
        TB_TRY(tb_edge_deliver_one(self->output, tb_nested(mapped, 2), batch->timestamps_ms[i],
                                   batch, err));
    }
    return TB_OK;
}

static tb_status init(tb_operator *op, tb_error *err)
{
    static const tb_operator_ops ops = {.check_input = check_input, .consume = consume};
    mapper *self = (mapper *)op;
    op->ops = &ops;
    self->output = tb_operator_output(op, NULL);
    const Beam__FunctionSpec *mapping, *windows;
    TB_TRY(tb_operator_payload(op, &beam__function_spec__descriptor, &mapping, err));
    if (strcmp(mapping->urn, TB_WINDOW_MAPPING_URN) != 0)
        return tb_error_set(err, TB_UNSUPPORTED, "its function is '%s', which is not Tiebeam's",
                            mapping->urn);
    windows = tb_proto_unpack(&beam__function_spec__descriptor, tb_proto_bytes(mapping->payload),
                              &op->stage->arena);
    if (!windows || !*windows->urn)
        return tb_error_set(err, TB_INVALID,
                            "the side input does not say what its windows are; if it was "
                            "precompiled by release 1.0.0, expand it again with `tiebeam upgrade`");
    TB_TRY(tb_window_fn_from_beam(windows->urn, tb_proto_bytes(windows->payload), &self->window_fn,
                                  err));
    if (self->window_fn.kind == TB_WINDOWS_SESSIONS)
        return tb_error_set(err, TB_INVALID, "a side input cannot be in session windows");
    return TB_OK;
}

const tb_operator_kind tb_window_mapping_kinds[] = {
    {"beam:transform:map_windows:v1", sizeof(mapper), init},
    {0},
};
