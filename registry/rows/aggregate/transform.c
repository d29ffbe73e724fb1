/* aggregate: its options and its graph. plan.h tells how it works. */
#include "rows/aggregate/outbox.h"

enum {
    MAX_PARTITIONS = 1 << 16
};

static const tb_option option_table[] = {
    {.name = "group_by",
     .type = TB_OPT_STRINGS,
     .offset = offsetof(tb_aggregate_options, group_by),
     .doc = "The keys: fields, or expressions such as \"year(ts) AS y\". Without any, each window "
            "is one group."},
    {.name = "fields",
     .type = TB_OPT_STRINGS,
     .offset = offsetof(tb_aggregate_options, fields),
     .doc = "What to compute for each group, such as [\"count(*) AS n\", \"sum(cost) / 100 AS "
            "total\"]. The output has the keys, then these."},
    TB_GROUPING_OPTIONS,
    {0},
};

/* A message with no blocks, so that an empty input still reaches `merge`. It comes at a time that
 * is neither the earliest nor the latest of its group, whichever `combine`'s params ask for. */
static tb_status seed(void *self, tb_context *ctx, tb_value impulse, tb_error *err)
{
    (void)self, (void)impulse;
    bool comes_last = ctx->params.size && ctx->params.data[0] & TB_COMBINE_EARLIEST;
    tb_sender sender = {.ctx = ctx, .tag = TB_ONLY_STATES};
    tb_bytes message;
    tb_status status = tb_sender_wrap(&sender, tb_bytes_of("", 0), &message, err);
    if (status == TB_OK)
        status = tb_send_keyed(&sender, ctx->window,
                               comes_last ? ctx->window.end_ms - 1 : ctx->timestamp_ms,
                               tb_keyless_shuffle_key(), message, err);
    tb_sender_deinit(&sender);
    return status;
}

static const tb_dofn seed_dofn = {
    .struct_size = sizeof(tb_dofn), .name = "send_seed", .process = seed};

/* Runners merge windows and fire triggers for each shuffle key, so groups may share a key only if
 * they all fire together, once. */
static bool needs_own_keys(const tb_collection *input)
{
    return input->window_fn.kind == TB_WINDOWS_SESSIONS || !input->fires_once ||
           input->allowed_lateness_ms > 0;
}

static char combine_flags(const tb_collection *input)
{
    int timing = input->timestamp_combiner == TB_GROUP_AT_EARLIEST ? TB_COMBINE_EARLIEST
                 : input->timestamp_combiner == TB_GROUP_AT_LATEST ? TB_COMBINE_LATEST
                                                                   : 0;
    return (char)(timing | (timing || needs_own_keys(input) ? TB_COMBINE_BY_KEY : 0) |
                  (input->window_fn.kind == TB_WINDOWS_GLOBAL ? 0 : TB_COMBINE_WINDOWED));
}

/* The input fields that are keys as they stand, and the output fields of all the keys. */
static tb_status list_keys(tb_host *host, const tb_aggregate_plan *plan, tb_field_list *inputs,
                           tb_field_list *outputs, tb_error *err)
{
    uint32_t count = 0, *fields = tb_alloc(host, 2 * (size_t)plan->key_count + 1, sizeof *fields);
    if (!fields)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < plan->key_count; i++) {
        fields[plan->key_count + i] = i;
        if (plan->exprs[i]->kind == TB_EXPR_FIELD)
            fields[count++] = plan->exprs[i]->field;
    }
    *inputs = (tb_field_list){fields, count};
    *outputs = (tb_field_list){fields + plan->key_count, plan->key_count};
    return TB_OK;
}

static tb_status build(tb_graph *graph, const tb_aggregate_plan *plan, tb_error *err)
{
    const tb_collection *input = graph->inputs[0];
    bool is_global = input->window_fn.kind == TB_WINDOWS_GLOBAL;
    if (input->unbounded && is_global && input->fires_once)
        return tb_error_set(err, TB_INVALID,
                            "the input is unbounded and in the global window, so no group would "
                            "ever be complete; apply WindowInto or a trigger first");

    char flags = combine_flags(input);
    tb_par_do_spec combining = {&tb_combine_dofn, tb_keyed_block_type(), {&flags, 1}};
    TB_TRY(tb_declare_uses(graph, &combining, plan->exprs, plan->key_count + plan->argument_count,
                           0, err));
    tb_field_list output_keys = {0};
    if (!(flags & TB_COMBINE_BY_KEY))
        TB_TRY(list_keys(graph->host, plan, &combining.grouped_by, &output_keys, err));
    const tb_collection *senders[2] = {tb_par_do(graph, "Combine", input, &combining)};
    size_t sender_count = 1;
    if (plan->key_count == 0 && is_global && !input->unbounded && !needs_own_keys(input)) {
        tb_par_do_spec seeding = {&seed_dofn, tb_keyed_block_type(), combining.params};
        senders[sender_count++] = tb_par_do(graph, "Seed", tb_impulse(graph, "Impulse"), &seeding);
    }

    const tb_aggregate_options *options = graph->options;
    tb_bytes input_type = tb_value_bytes(tb_text(tb_type_text(graph->host, &input->type)));
    if (plan->table_count > 1 && options->num_partitions > 1 && !(flags & TB_COMBINE_BY_KEY)) {
        tb_par_do_spec deduplicating = {&tb_deduplicate_dofn, tb_keyed_block_type(), input_type};
        const tb_collection *values = tb_exchange(graph, "ShuffleValues", senders, sender_count);
        senders[0] = tb_par_do(graph, "Deduplicate", values, &deduplicating);
        sender_count = 1;
    }
    tb_par_do_spec merging = {&tb_merge_dofn,
                              tb_nested_type(TB_ROW, plan->output.fields, plan->output.count),
                              input_type, .partitioned_by = output_keys};
    const tb_collection *tasks = tb_exchange(graph, "Shuffle", senders, sender_count);
    const tb_collection *output = tb_par_do(graph, "Merge", tasks, &merging);
    if (plan->key_count == 0 && is_global)
        tb_set_estimate(graph, output, tb_estimate_of_rows(&output->type, 1));
    else
        tb_estimate_from_input(graph, input, output);
    tb_set_output(graph, "output", output);
    return TB_OK;
}

static tb_status expand(tb_graph *graph, tb_error *err)
{
    TB_TRY(tb_require_rows(graph, err));
    const tb_aggregate_options *options = graph->options;
    if (options->num_partitions > MAX_PARTITIONS)
        return tb_error_set(err, TB_INVALID, "num_partitions must be at most %d", MAX_PARTITIONS);
    tb_aggregate_plan plan = {0};
    tb_status status =
        tb_aggregate_plan_init(&plan, graph->host, &graph->inputs[0]->type, options, err);
    if (status == TB_OK)
        status = build(graph, &plan, err);
    tb_aggregate_plan_deinit(&plan);
    return status;
}

const tb_transform tb_aggregate_transform = {
    .struct_size = sizeof(tb_transform),
    .name = "aggregate",
    .doc = "Groups rows by keys in each window, and computes SQL aggregates of each group.",
    .inputs = tb_single_input,
    TB_OPTIONS(option_table, tb_aggregate_options),
    .expand = expand,
    .dofns = (const tb_dofn *const[]){&tb_combine_dofn, &seed_dofn, &tb_deduplicate_dofn,
                                      &tb_merge_dofn, NULL},
};
