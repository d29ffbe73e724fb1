#include "common/params.h"
#include "exchange/range_steps.h"

enum {
    PARAMS_VERSION = 1,
    /* Every bundle sends its samples to each route task, and most sorts are small. */
    MIN_ROUTE_TASKS = 16,
    MIN_WAITING_BYTES = 1 << 20,
    MAX_WAITING_BYTES = 32 << 20
};

static const tb_field sample_fields[TB_SAMPLE_FIELDS] = {{"key", {.kind = TB_BYTES}},
                                                         {"weight", {.kind = TB_BIGINT}}};
const tb_type tb_sample_row = {
    .kind = TB_ROW, .field_count = TB_SAMPLE_FIELDS, .fields = sample_fields};

static int64_t clamp(int64_t number, int64_t least, int64_t most)
{
    return number < least ? least : number > most ? most : number;
}

uint32_t tb_range_count(const tb_range_spec *spec, uint64_t bytes)
{
    if (spec->ranges)
        return spec->ranges;
    uint64_t count = bytes / spec->target_bytes + (bytes % spec->target_bytes != 0);
    return (uint32_t)clamp((int64_t)count, 1, TB_MAX_PARTITIONS);
}

static bool has_sort_key(const tb_type *row)
{
    return row->kind == TB_ROW && row->field_count && row->fields[0].type.kind == TB_BYTES;
}

static int64_t take_number(tb_params *in, int64_t least, int64_t most)
{
    int64_t number = tb_params_integer(in);
    in->failed |= number < least || number > most;
    return number;
}

tb_status tb_range_spec_read(tb_context *ctx, tb_range_spec *spec, tb_error *err)
{
    tb_params in = tb_params_open(ctx->params, PARAMS_VERSION, PARAMS_VERSION);
    const char *type = tb_params_text(&in);
    spec->ranges = (uint32_t)take_number(&in, 0, TB_MAX_PARTITIONS);
    spec->target_bytes = (uint64_t)take_number(&in, 1, INT64_MAX);
    spec->route_tasks = (uint32_t)take_number(&in, 1, TB_MAX_ROUTE_TASKS);
    spec->waiting_bytes = (size_t)take_number(&in, MIN_WAITING_BYTES, MAX_WAITING_BYTES);
    TB_TRY(tb_params_check(&in, err));
    TB_TRY(tb_parse_type(ctx->host, type, &spec->row, err));
    if (!has_sort_key(&spec->row))
        return tb_error_set(err, TB_INVALID, "the step's parameters name no sort key");
    return TB_OK;
}

/* A runner may hand a worker all of a task's blocks at once, so large inputs need more tasks. */
static int64_t count_route_tasks(const tb_exchange_settings *settings,
                                 const tb_collection *const *inputs, size_t count)
{
    if (settings->num_partitions.present)
        return clamp(settings->num_partitions.value, 1, TB_MAX_ROUTE_TASKS);
    int64_t tasks = 0, least = MIN_ROUTE_TASKS;
    for (size_t i = 0; i < count; i++) {
        if (inputs[i]->has_estimate)
            tasks += clamp(inputs[i]->estimate.bytes / settings->target_task_bytes, 0,
                           TB_MAX_ROUTE_TASKS);
        else
            least = TB_DEFAULT_PARTITIONS;
    }
    return clamp(tasks, least, TB_MAX_ROUTE_TASKS);
}

static tb_status check(const tb_exchange_settings *settings, const tb_collection *const *inputs,
                       size_t count, tb_error *err)
{
    tb_maybe_int ranges = settings->num_partitions;
    if (ranges.present && (ranges.value < 1 || ranges.value > TB_MAX_PARTITIONS))
        return tb_error_set(err, TB_INVALID, "num_partitions must be from 1 to %d",
                            TB_MAX_PARTITIONS);
    if (settings->target_task_bytes < 1)
        return tb_error_set(err, TB_INVALID, "target_task_bytes must be at least 1");
    if (!count)
        return tb_error_set(err, TB_INVALID, "a sort needs an input");
    for (size_t i = 0; i < count; i++) {
        if (!has_sort_key(&inputs[i]->type))
            return tb_error_set(err, TB_INVALID, "a sort needs rows that begin with a BYTES key");
        if (inputs[i]->unbounded || inputs[i]->window_fn.kind != TB_WINDOWS_GLOBAL)
            return tb_error_set(err, TB_INVALID, "a sort needs bounded rows in the global window");
    }
    return TB_OK;
}

static void add_steps(tb_graph *graph, tb_bytes params, const tb_collection *const *inputs,
                      const tb_collection **senders, size_t count, const tb_collection **tasks)
{
    tb_par_do_spec step = {&tb_range_sample_step, tb_keyed_block_type(), params};
    for (size_t i = 0; i < count; i++)
        senders[i] = tb_par_do(graph, "Sample", inputs[i], &step);
    step.dofn = &tb_range_route_step;
    const tb_collection *routed =
        tb_par_do(graph, "RouteRanges", tb_exchange(graph, "StageRanges", senders, count), &step);
    *tasks = tb_exchange(graph, "ShuffleRanges", &routed, 1);
}

tb_status tb_exchange_ranges(tb_graph *graph, const tb_exchange_settings *settings,
                             const tb_collection *const *inputs, size_t count,
                             const tb_collection **tasks, tb_error *err)
{
    TB_TRY(check(settings, inputs, count, err));
    const tb_collection **senders = tb_alloc(graph->host, count, sizeof(const tb_collection *));
    if (!senders)
        return tb_error_nomem(err);
    tb_buffer params = {0};
    tb_params_begin(&params, PARAMS_VERSION);
    tb_params_put_text(&params, tb_type_text(graph->host, &inputs[0]->type));
    tb_params_put_integer(&params,
                          settings->num_partitions.present ? settings->num_partitions.value : 0);
    tb_params_put_integer(&params, settings->target_task_bytes);
    tb_params_put_integer(&params, count_route_tasks(settings, inputs, count));
    tb_params_put_integer(
        &params, clamp(settings->memory_limit_bytes / 4, MIN_WAITING_BYTES, MAX_WAITING_BYTES));
    tb_status status = tb_buffer_check(&params, err);
    if (status == TB_OK)
        add_steps(graph, tb_buffer_bytes(&params), inputs, senders, count, tasks);
    tb_buffer_deinit(&params);
    return status;
}
