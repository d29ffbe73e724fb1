#include "exchange/graphs.h"

enum {
    /* Every bundle sends its statistics to each route task, for each window. */
    ROUTE_TASKS_PER_WINDOW = 16
};

/* Adds the step, named as in "MeasureLeft", that turns one side's rows into messages. */
static tb_status send_side(tb_graph *graph, const tb_exchange_spec *spec, const char *verb,
                           const tb_dofn *dofn, int side, const tb_collection *input,
                           const tb_collection **out, tb_error *err)
{
    const tb_exchange_side *own = &spec->sides[side];
    tb_field_use *uses = tb_alloc(graph->host, own->row.field_count, sizeof *uses);
    if (!uses)
        return tb_error_nomem(err);
    tb_par_do_spec step = {dofn, tb_keyed_block_type(), .uses = uses};
    for (uint32_t i = 0; i < own->row.field_count; i++)
        if (own->is_key[i] || !own->keys_only)
            uses[step.use_count++] =
                (tb_field_use){0, i, own->is_key[i] ? TB_ALWAYS : tb_exchange_field(spec, side, i)};
    TB_TRY(tb_exchange_spec_write(graph->host, spec, side, &step.params, err));
    char name[32];
    snprintf(name, sizeof name, "%s%s", verb, side == TB_LEFT ? "Left" : "Right");
    *out = tb_par_do(graph, name, input, &step);
    return TB_OK;
}

/* A runner may hand a worker all of a task's blocks at once, so large inputs need more tasks. */
static uint32_t count_route_tasks(const tb_exchange_settings *settings,
                                  const tb_collection *const inputs[2])
{
    int64_t count = settings->num_partitions.value;
    if (!settings->num_partitions.present) {
        bool is_windowed = inputs[TB_LEFT]->window_fn.kind != TB_WINDOWS_GLOBAL;
        int64_t least = is_windowed ? ROUTE_TASKS_PER_WINDOW : TB_DEFAULT_PARTITIONS;
        int64_t bytes = 0;
        for (int side = 0; side < 2; side++)
            bytes += inputs[side]->has_estimate ? inputs[side]->estimate.bytes : 0;
        count = bytes / settings->target_task_bytes;
        count = count > least ? count : least;
    }
    return (uint32_t)(count < TB_MAX_ROUTE_TASKS ? count : TB_MAX_ROUTE_TASKS);
}

static tb_status route(tb_graph *graph, const tb_exchange_spec *spec, const tb_collection **tasks,
                       tb_error *err)
{
    uint32_t count = tb_exchange_field(spec, TB_RIGHT, spec->sides[TB_RIGHT].row.field_count);
    tb_field_use *uses = tb_alloc(graph->host, count, sizeof *uses);
    if (!uses)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < count; i++)
        uses[i] = (tb_field_use){0, i, i};
    tb_par_do_spec step = {&tb_exchange_route_step, tb_keyed_block_type(), .uses = uses,
                           .use_count = count};
    TB_TRY(tb_exchange_spec_write(graph->host, spec, TB_LEFT, &step.params, err));
    const tb_collection *routed = tb_par_do(graph, "Route", *tasks, &step);
    *tasks = tb_exchange(graph, "Shuffle", &routed, 1);
    return TB_OK;
}

tb_status tb_exchange_pair(tb_graph *graph, const tb_exchange_spec *given, tb_exchange_kind kind,
                           const tb_collection *const inputs[2], const tb_collection **tasks,
                           tb_error *err)
{
    bool is_adaptive = kind == TB_EXCHANGE_ADAPTIVE;
    const tb_dofn *dofn = is_adaptive                 ? &tb_exchange_measure_step
                          : kind == TB_EXCHANGE_FIXED ? &tb_exchange_hash_step
                                                      : &tb_exchange_key_step;
    tb_exchange_spec spec = *given;
    spec.route_tasks = is_adaptive ? count_route_tasks(&spec.settings, inputs) : 0;
    const tb_collection *senders[2];
    for (int side = 0; side < 2; side++)
        TB_TRY(send_side(graph, &spec, is_adaptive ? "Measure" : "Partition", dofn, side,
                         inputs[side], &senders[side], err));
    *tasks = tb_exchange(graph, is_adaptive ? "Stage" : "Shuffle", senders, 2);
    return is_adaptive ? route(graph, &spec, tasks, err) : TB_OK;
}

tb_status tb_exchange_broadcast(tb_graph *graph, const tb_exchange_spec *spec, int side,
                                const tb_collection *input, const tb_collection **broadcast,
                                tb_error *err)
{
    const tb_collection *senders[2];
    TB_TRY(send_side(graph, spec, "Pack", &tb_exchange_pack_step, side, input, &senders[0], err));
    tb_par_do_spec marking = {&tb_exchange_mark_step, tb_keyed_block_type()};
    TB_TRY(tb_exchange_spec_write(graph->host, spec, side, &marking.params, err));
    senders[1] = tb_par_do(graph, "Mark", tb_impulse(graph, "Impulse"), &marking);
    *broadcast = tb_exchange(graph, "Broadcast", senders, 2);
    return TB_OK;
}
