#include "direct.h"

#include <unistd.h>

#include "data/window_fn.h"
#include "data/wire.h"
#include "memory.h"
#include "plugin/access.h"
#include "shuffle.h"
#include "stage/iterable.h"
#include "util/clock.h"

/* With no clock to wait for, a timer that always sets itself again would never let a run end. */
enum {
    MAX_TIMER_BUNDLES = 100000
};

struct tb_direct {
    const tb_registry *registry;
    const tb_local_call *call;
    const tb_direct_observer *observer;
    tb_arena arena;
    const Beam__PTransform *root;
    tb_plan plan;
    tb_memory memory;
    tb_arena transient; /* For one element, or one response. */
    tb_buffer response;
    tb_due_timers due;
    int64_t resume_delay_ms; /* The shortest that the last bundle asked for, or -1 for none. */
    bool has_enough;
    tb_stash_file stash;
};

tb_status tb_direct_new(const tb_registry *registry, const tb_local_call *call, tb_direct **out,
                        tb_error *err)
{
    *out = NULL;
    tb_direct *run = calloc(1, sizeof *run);
    if (!run)
        return tb_error_nomem(err);
    run->registry = registry;
    run->call = call;
    run->memory.plan = &run->plan;

    tb_expander expander = {.registry = registry};
    Beam__ExpansionResponse *expansion;
    tb_status status = tb_expand_local(&expander, call, &run->arena, &expansion, err);
    if (status == TB_OK)
        status = tb_proto_blame_memory(tb_plan_init(&run->plan, expansion, &run->arena, err), err);
    if (status != TB_OK) {
        tb_direct_free(run);
        return status;
    }
    run->root = expansion->transform;
    *out = run;
    return TB_OK;
}

void tb_direct_free(tb_direct *run)
{
    if (!run)
        return;
    tb_buffer_deinit(&run->due.encoded);
    tb_buffer_deinit(&run->response);
    tb_arena_deinit(&run->transient);
    tb_memory_deinit(&run->memory);
    tb_plan_deinit(&run->plan);
    tb_arena_deinit(&run->arena);
    free(run);
}

const char *tb_direct_output_tag(const tb_direct *run, size_t index)
{
    return index < run->root->n_outputs ? run->root->outputs[index]->key : NULL;
}

const tb_type *tb_direct_output_type(const tb_direct *run, const char *tag)
{
    const char *id = tb_map_get(TB_MAP(run->root, outputs), tag);
    const tb_flow *flow = id ? tb_table_get(&run->plan.flows, tb_key(id)) : NULL;
    return flow ? &flow->coder->type : NULL;
}

tb_status tb_direct_add(tb_direct *run, size_t input, tb_value value, int64_t timestamp_ms,
                        tb_error *err)
{
    const tb_local_input *spec = &run->call->inputs[input];
    const char *id = tb_map_get(TB_MAP(run->root, inputs), spec->tag);
    tb_flow *flow = tb_table_get(&run->plan.flows, tb_key(id));
    tb_window window;
    for (size_t i = 0; tb_window_fn_assign(spec->window_fn, timestamp_ms, i, &window); i++) {
        tb_envelope envelope = {timestamp_ms, &window, 1, tb_no_pane()};
        tb_envelope_encode(flow->coder, &envelope, &flow->stored);
        TB_TRY(tb_coder_encode(flow->coder->components[0], value, &flow->stored, err));
    }
    return tb_buffer_check(&flow->stored, err);
}

static tb_status show_outputs(tb_direct *run, const tb_port *port, tb_bytes data, tb_error *err)
{
    const tb_coder *coder = port->flow->coder;
    while (data.size > 0) {
        tb_envelope envelope;
        tb_value value;
        tb_arena_reset(&run->transient);
        TB_TRY(tb_envelope_decode(coder, &data, &run->transient, &envelope, err));
        TB_TRY(tb_coder_decode(coder->components[0], &data, &run->transient, &value, err));
        if (tb_type_has_iterable(&coder->type))
            TB_TRY(tb_value_copy_whole(NULL, &coder->type, &value, &run->transient, err));
        tb_status status =
            run->observer->element(run->observer->self, port->name, value, &envelope, err);
        run->has_enough = status == TB_CANCELLED;
        TB_TRY(status);
    }
    return TB_OK;
}

static tb_status receive(void *self, const char *id, const char *timer_family, tb_bytes data,
                         tb_error *err)
{
    tb_direct *run = self;
    if (timer_family)
        return tb_memory_set_timers(&run->memory, id, timer_family, data, err);
    const tb_port *port = tb_table_get(&run->plan.ports, tb_key(id));
    if (port->kind == TB_PORT_OUTPUT)
        return show_outputs(run, port, data, err);
    tb_buffer_append(&port->flow->stored, data.data, data.size);
    return tb_buffer_check(&port->flow->stored, err);
}

static tb_status state_get(void *self, tb_bytes key, tb_buffer *token, tb_buffer *page,
                           tb_error *err)
{
    token->size = 0;
    return tb_memory_get(&((tb_direct *)self)->memory, key, page, err);
}

static tb_status state_append(void *self, tb_bytes key, tb_bytes data, tb_error *err)
{
    return tb_memory_append(&((tb_direct *)self)->memory, key, data, err);
}

static tb_status state_clear(void *self, tb_bytes key, tb_error *err)
{
    (void)err;
    tb_memory_clear(&((tb_direct *)self)->memory, key);
    return TB_OK;
}

static tb_status keep_residual(tb_direct *run, const Beam__DelayedBundleApplication *residual,
                               tb_error *err)
{
    const Beam__Duration *delay = residual->requested_time_delay;
    int64_t delay_ms = delay ? delay->seconds * 1000 + delay->nanos / 1000000 : 0;
    if (run->resume_delay_ms < 0 || delay_ms < run->resume_delay_ms)
        run->resume_delay_ms = delay_ms;

    const Beam__BundleApplication *root = residual->application;
    for (size_t i = 0; i < run->plan.ports.count; i++) {
        tb_port *port = run->plan.ports.entries[i].value;
        if (port->kind == TB_PORT_RESUME && strcmp(port->name, root->transform_id) == 0) {
            tb_buffer_append(&port->residuals, root->element.data, root->element.len);
            TB_TRY(tb_buffer_check(&port->residuals, err));
        }
    }
    return TB_OK;
}

static tb_status show_counter(tb_direct *run, const Beam__MonitoringInfo *info, tb_error *err)
{
    tb_bytes payload = tb_proto_bytes(info->payload);
    uint64_t amount;
    if (!run->observer->counter || strcmp(info->urn, "beam:metric:user:sum_int64:v1") != 0 ||
        !tb_varint_take(&payload, &amount))
        return TB_OK;
    return run->observer->counter(run->observer->self, tb_map_get(TB_MAP(info, labels), "NAME"),
                                  (int64_t)amount, err);
}

static tb_status finish_bundle(tb_direct *run, tb_stage *stage, tb_error *err)
{
    tb_finalizer *finalizer;
    run->response.size = 0;
    TB_TRY(tb_stage_finish(stage, &run->response, &finalizer, err));
    /* Finalizing tells a source's server that the rows are safe, and a preview keeps none. */
    tb_status status =
        finalizer && !tb_access_is_preview() ? tb_finalizer_run(finalizer, err) : TB_OK;
    tb_finalizer_free(finalizer);
    TB_TRY(status);

    tb_arena_reset(&run->transient);
    const Beam__ProcessBundleResponse *response =
        tb_proto_unpack(&beam__process_bundle_response__descriptor, tb_buffer_bytes(&run->response),
                        &run->transient);
    if (!response)
        return tb_error_nomem(err);
    run->resume_delay_ms = -1;
    for (size_t i = 0; i < response->n_residual_roots; i++)
        TB_TRY(keep_residual(run, response->residual_roots[i], err));
    for (size_t i = 0; i < response->n_monitoring_infos; i++)
        TB_TRY(show_counter(run, response->monitoring_infos[i], err));
    if (run->observer->bundle_done)
        run->observer->bundle_done(run->observer->self);
    return TB_OK;
}

/* Runs a bundle of what waits at the round's ports of one kind. */
static tb_status run_ports(tb_direct *run, tb_stage *stage, size_t round, tb_port_kind kind,
                           tb_error *err)
{
    TB_TRY(tb_stage_start(stage, err));
    for (size_t i = 0; i < run->plan.ports.count; i++) {
        tb_port *port = run->plan.ports.entries[i].value;
        if (port->round != round || port->kind != kind)
            continue;
        tb_bytes data =
            tb_buffer_bytes(kind == TB_PORT_LOAD ? &port->flow->stored : &port->residuals);
        TB_TRY(tb_stage_push(stage, run->plan.ports.entries[i].key.data, NULL, data, true, err));
        port->residuals.size = 0;
    }
    return finish_bundle(run, stage, err);
}

static tb_status run_residuals(tb_direct *run, tb_stage *stage, size_t round, tb_error *err)
{
    while (run->resume_delay_ms >= 0) {
        tb_clock_sleep_ms(run->resume_delay_ms);
        TB_TRY(run_ports(run, stage, round, TB_PORT_RESUME, err));
    }
    return TB_OK;
}

static tb_status run_bundles(tb_direct *run, tb_stage *stage, size_t round, tb_error *err)
{
    TB_TRY(run_ports(run, stage, round, TB_PORT_LOAD, err));
    for (size_t count = 0; count < MAX_TIMER_BUNDLES; count++) {
        TB_TRY(run_residuals(run, stage, round, err));
        TB_TRY(tb_memory_take_timers(&run->memory, &run->due, err));
        if (run->due.encoded.size == 0)
            return TB_OK;
        TB_TRY(tb_stage_start(stage, err));
        TB_TRY(tb_stage_push(stage, run->due.step_id, run->due.family,
                             tb_buffer_bytes(&run->due.encoded), true, err));
        TB_TRY(finish_bundle(run, stage, err));
    }
    return tb_error_set(err, TB_INVALID, "timer '%s' is still being set after %d firings",
                        run->due.family, MAX_TIMER_BUNDLES);
}

static tb_status run_round(tb_direct *run, size_t round, tb_error *err)
{
    for (size_t i = 0; i < run->plan.flows.count; i++) {
        tb_flow *flow = run->plan.flows.entries[i].value;
        if (flow->grouped && flow->round == round)
            TB_TRY(tb_shuffle_group(flow, err));
    }
    /* Each output is sent at once, so that an observer can stop before more is read. */
    tb_runner runner = {run,
                        receive,
                        state_get,
                        state_append,
                        state_clear,
                        .flush_bytes = 1,
                        .stash = run->stash.fd < 0 ? NULL : &run->stash};
    tb_bytes descriptor;
    tb_stage *stage;
    tb_arena_reset(&run->transient);
    TB_TRY(tb_plan_descriptor(&run->plan, round, &run->transient, &descriptor, err));
    TB_TRY(tb_stage_new(run->registry, descriptor, &runner, &stage, err));
    tb_status status = run_bundles(run, stage, round, err);
    tb_stage_free(stage);
    return status;
}

static void forget_flows(tb_direct *run, size_t round)
{
    for (size_t i = 0; i < run->plan.flows.count; i++) {
        tb_flow *flow = run->plan.flows.entries[i].value;
        if (flow->round <= round && flow->last_round <= round)
            tb_buffer_deinit(&flow->stored);
    }
}

tb_status tb_direct_run(tb_direct *run, const tb_direct_observer *observer, tb_error *err)
{
    run->observer = observer;
    tb_status status = TB_OK;
    if (run->plan.round_count < 2 || !tb_stash_file_create(&run->stash))
        run->stash.fd = -1;
    for (size_t round = 0; round < run->plan.round_count && status == TB_OK; round++) {
        status = run_round(run, round, err);
        forget_flows(run, round);
    }
    if (run->stash.fd >= 0)
        close(run->stash.fd);
    return tb_proto_blame_memory(run->has_enough ? TB_OK : status, err);
}
