#include "finalizer.h"
#include "operator.h"
#include "source.h"
#include "util/random.h"

tb_status tb_stage_new(const tb_registry *registry, tb_bytes descriptor, const tb_runner *runner,
                       tb_stage **out, tb_error *err)
{
    *out = NULL;
    tb_stage *stage = calloc(1, sizeof *stage);
    if (!stage)
        return tb_error_nomem(err);
    stage->registry = registry;
    stage->runner = runner;
    pthread_mutex_init(&stage->lock, NULL);
    stage->stopwatch.lock = &stage->lock;

    err->message[0] = '\0';
    stage->descriptor =
        tb_proto_unpack(&beam__process_bundle_descriptor__descriptor, descriptor, &stage->arena);
    tb_status status = stage->descriptor
                           ? tb_stage_build(stage, err)
                           : tb_error_set(err, TB_INVALID, "the bundle descriptor is malformed");
    status = tb_proto_blame_memory(status, err);
    if (status == TB_OK)
        *out = stage;
    else
        tb_stage_free(stage);
    return status;
}

void tb_stage_free(tb_stage *stage)
{
    if (!stage)
        return;
    for (size_t i = stage->operator_count; i-- > 0;) {
        tb_operator *op = stage->operators[i];
        if (op->ops->deinit)
            op->ops->deinit(op);
        tb_metrics_deinit(&op->metrics);
    }
    tb_finalizer_free(stage->finalizer);
    tb_buffer_deinit(&stage->residuals);
    tb_arena_deinit(&stage->bundle_arena);
    tb_table_deinit(&stage->edges);
    tb_arena_deinit(&stage->arena);
    pthread_mutex_destroy(&stage->lock);
    free(stage);
}

static void reset_measurements(tb_stage *stage)
{
    pthread_mutex_lock(&stage->lock);
    for (size_t i = 0; i < stage->edges.count; i++) {
        tb_edge *edge = stage->edges.entries[i].value;
        edge->element_count = 0;
        tb_summary_reset(&edge->sizes);
    }
    for (size_t i = 0; i < stage->operator_count; i++) {
        tb_operator *op = stage->operators[i];
        tb_metrics_reset(&op->metrics);
        memset(op->times, 0, sizeof op->times);
    }
    pthread_mutex_unlock(&stage->lock);
}

tb_status tb_stage_start(tb_stage *stage, tb_error *err)
{
    /* What setup measured counts towards the first bundle. */
    if (stage->has_run)
        reset_measurements(stage);
    stage->has_run = true;
    TB_TRY(tb_random_hex(stage->bundle_id, sizeof stage->bundle_id - 1, err));

    err->message[0] = '\0';
    for (size_t i = 0; i < stage->operator_count; i++) {
        tb_operator *op = stage->operators[i];
        TB_TRY(tb_operator_call(op, op->ops->start, TB_PHASE_START, err));
    }
    return TB_OK;
}

static tb_operator *find_operator(const tb_stage *stage, const char *id)
{
    for (size_t i = 0; i < stage->operator_count; i++)
        if (strcmp(stage->operators[i]->id, id) == 0)
            return stage->operators[i];
    return NULL;
}

tb_status tb_stage_push(tb_stage *stage, const char *transform_id, const char *timer_family,
                        tb_bytes data, bool is_last, tb_error *err)
{
    tb_operator *op = find_operator(stage, transform_id);
    if (!op || !op->ops->receive)
        return tb_error_set(err, TB_INVALID, "the runner sent data for '%s', which takes none",
                            transform_id);
    err->message[0] = '\0';
    tb_stopwatch_switch(&stage->stopwatch, &op->times[TB_PHASE_PROCESS]);
    tb_status status = op->ops->receive(op, timer_family, data, is_last, err);
    tb_stopwatch_switch(&stage->stopwatch, NULL);
    return status;
}

bool tb_stage_wants_input(const tb_stage *stage)
{
    for (size_t i = 0; i < stage->operator_count; i++)
        if (stage->operators[i]->open_inputs > 0)
            return true;
    return false;
}

static void measure(tb_stage *stage, tb_report *report)
{
    pthread_mutex_lock(&stage->lock);
    for (size_t i = 0; i < stage->edges.count; i++) {
        const tb_edge *edge = stage->edges.entries[i].value;
        /* A side input's elements do not pass through here; only its producer counts them. */
        int64_t count = atomic_load(&edge->element_count);
        if (count > 0 || edge->consumer_count > 0)
            tb_report_element_count(report, edge->id, count);
        tb_report_sizes(report, edge->id, &edge->sizes);
    }
    for (size_t i = 0; i < stage->operator_count; i++) {
        tb_operator *op = stage->operators[i];
        tb_report_metrics(report, op->id, &op->metrics);
        int64_t times_ms[TB_PHASE_COUNT];
        for (size_t phase = 0; phase < TB_PHASE_COUNT; phase++)
            times_ms[phase] = tb_stopwatch_read(&stage->stopwatch, &op->times[phase]);
        tb_report_times(report, op->id, times_ms);
        if (op->ops->report)
            op->ops->report(op, report);
    }
    pthread_mutex_unlock(&stage->lock);
}

tb_status tb_stage_finish(tb_stage *stage, tb_buffer *response, tb_finalizer **finalizer,
                          tb_error *err)
{
    *finalizer = NULL;
    err->message[0] = '\0';
    for (size_t i = stage->operator_count; i-- > 0;) {
        tb_operator *op = stage->operators[i];
        TB_TRY(tb_operator_call(op, op->ops->finish, TB_PHASE_FINISH, err));
    }
    TB_TRY(tb_buffer_check(&stage->residuals, err));

    tb_report report = {0};
    measure(stage, &report);
    Beam__ProcessBundleResponse message = BEAM__PROCESS_BUNDLE_RESPONSE__INIT;
    message.monitoring_infos = tb_report_infos(&report, &message.n_monitoring_infos);
    message.residual_roots = (Beam__DelayedBundleApplication **)stage->residuals.data;
    message.n_residual_roots = stage->residuals.size / sizeof *message.residual_roots;
    message.requires_finalization = stage->finalizer != NULL;
    tb_proto_append(&message, response);
    bool complete = !report.infos.failed && !response->failed;
    tb_report_deinit(&report);
    if (!complete)
        return tb_error_nomem(err);

    stage->residuals.size = 0;
    tb_arena_reset(&stage->bundle_arena);
    *finalizer = stage->finalizer;
    stage->finalizer = NULL;
    return TB_OK;
}

void tb_stage_progress(tb_stage *stage, tb_buffer *response)
{
    tb_report report = {0};
    measure(stage, &report);
    Beam__ProcessBundleProgressResponse message = BEAM__PROCESS_BUNDLE_PROGRESS_RESPONSE__INIT;
    message.monitoring_infos = tb_report_infos(&report, &message.n_monitoring_infos);
    tb_proto_append(&message, response);
    tb_report_deinit(&report);
}

/* One source is enough: a runner takes whichever splits it is given. */
static void split_a_source(tb_stage *stage, const Beam__ProcessBundleSplitRequest *request,
                           tb_arena *arena, tb_buffer *response)
{
    for (size_t i = 0; i < request->n_desired_splits; i++) {
        tb_operator *op = find_operator(stage, request->desired_splits[i]->key);
        const tb_desired_split *desired = request->desired_splits[i]->value;
        Beam__ProcessBundleSplitResponse message = BEAM__PROCESS_BUNDLE_SPLIT_RESPONSE__INIT;
        if (!op || !desired || !tb_source_split(op, desired, arena, &message))
            continue;
        tb_proto_append(&message, response);
        /* Work that was given up, and that the runner never hears of, would be lost. */
        if (response->failed)
            tb_stage_cancel(stage);
        return;
    }
}

void tb_stage_split(tb_stage *stage, tb_bytes request, tb_buffer *response)
{
    tb_arena arena = {0};
    const Beam__ProcessBundleSplitRequest *message =
        tb_proto_unpack(&beam__process_bundle_split_request__descriptor, request, &arena);
    pthread_mutex_lock(&stage->lock);
    /* Prism starts on the rest at once, even with a key that is still in use here. Each half would
     * then overwrite the other's state. */
    if (message && !stage->is_stateful)
        split_a_source(stage, message, &arena, response);
    pthread_mutex_unlock(&stage->lock);
    tb_arena_deinit(&arena);
}

void tb_stage_cancel(tb_stage *stage)
{
    atomic_store(&stage->cancelled, true);
}
