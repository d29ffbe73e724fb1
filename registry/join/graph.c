#include "join/graph.h"

#include "join/path.h"
#include "join/steps.h"

/* The uses of a last step that gets `looked_up_side` as rows, and any other side in messages. */
static tb_status list_uses(tb_host *host, const tb_join_layout *layout, int looked_up_side,
                           tb_par_do_spec *step, tb_error *err)
{
    const tb_exchange_spec *exchange = &layout->exchange;
    tb_field_use *uses =
        tb_alloc(host, 2 * (size_t)layout->source_count + exchange->key_count, sizeof *uses);
    if (!uses)
        return tb_error_nomem(err);
    step->uses = uses;
    bool is_lookup = looked_up_side != TB_NO_SIDE;
    for (size_t i = 0; is_lookup && i < exchange->key_count; i++)
        uses[step->use_count++] =
            (tb_field_use){0, exchange->sides[looked_up_side].keys[i], TB_ALWAYS};
    for (uint32_t column = 0; column < layout->source_count; column++) {
        for (int side = 0; side < 2; side++) {
            if (layout->sources[column].field[side] < 0)
                continue;
            uint32_t field = (uint32_t)layout->sources[column].field[side];
            uses[step->use_count++] =
                side == looked_up_side
                    ? (tb_field_use){0, field, column, .is_copy = true}
                    : (tb_field_use){is_lookup, tb_exchange_field(exchange, side, field), column};
        }
    }
    return TB_OK;
}

static tb_status add_lookup(tb_graph *graph, const tb_join_layout *layout, int table,
                            const tb_collection *const inputs[2], const tb_collection **out,
                            tb_error *err)
{
    tb_side_spec broadcast = {0};
    tb_par_do_spec step = {tb_join_is_table(inputs[!table]) ? &tb_join_table_lookup_step
                                                            : &tb_join_timed_lookup_step,
                           layout->output, .side_inputs = &broadcast, .side_input_count = 1};
    TB_TRY(tb_exchange_broadcast(graph, &layout->exchange, table, inputs[table],
                                 &broadcast.collection, err));
    TB_TRY(tb_exchange_spec_write(graph->host, &layout->exchange, !table, &step.params, err));
    TB_TRY(list_uses(graph->host, layout, !table, &step, err));
    *out =
        tb_par_do(graph, table == TB_RIGHT ? "LookUpLeft" : "LookUpRight", inputs[!table], &step);
    return TB_OK;
}

/* A plain shuffle keeps each key in one task, but spreads the rows whose key is NULL. */
static tb_status list_partitioning(tb_host *host, const tb_join_layout *layout, tb_field_list *out,
                                   tb_error *err)
{
    const tb_exchange_spec *exchange = &layout->exchange;
    uint32_t count = 0, *columns = tb_alloc(host, exchange->key_count, sizeof *columns);
    if (!columns)
        return tb_error_nomem(err);
    for (size_t key = 0; key < exchange->key_count; key++) {
        for (uint32_t column = 0; column < layout->output.field_count && count == key; column++) {
            const int32_t *field = layout->sources[column].field;
            bool is_key = field[TB_LEFT] == (int32_t)exchange->sides[TB_LEFT].keys[key] ||
                          field[TB_RIGHT] == (int32_t)exchange->sides[TB_RIGHT].keys[key];
            bool drops_nulls = !exchange->sides[TB_LEFT].keeps_unmatched &&
                               !exchange->sides[TB_RIGHT].keeps_unmatched;
            if (is_key && (drops_nulls || !layout->output.fields[column].type.nullable))
                columns[count++] = column;
        }
    }
    *out = (tb_field_list){columns, count == exchange->key_count ? count : 0};
    return TB_OK;
}

static tb_status add_match(tb_graph *graph, const tb_join_layout *layout, tb_exchange_kind kind,
                           const tb_collection *const inputs[2], const tb_collection **out,
                           tb_error *err)
{
    const tb_collection *tasks;
    tb_par_do_spec step = {&tb_join_match_step, layout->output};
    TB_TRY(tb_exchange_pair(graph, &layout->exchange, kind, inputs, &tasks, err));
    TB_TRY(tb_exchange_spec_write(graph->host, &layout->exchange, TB_LEFT, &step.params, err));
    TB_TRY(list_uses(graph->host, layout, TB_NO_SIDE, &step, err));
    if (kind == TB_EXCHANGE_FIXED && layout->exchange.settings.strategy == TB_STRATEGY_SHUFFLE)
        TB_TRY(list_partitioning(graph->host, layout, &step.partitioned_by, err));
    *out = tb_par_do(graph, "Match", tasks, &step);
    return TB_OK;
}

static int64_t row_bytes(tb_estimate estimate)
{
    return estimate.rows ? estimate.bytes / estimate.rows : 0;
}

/* Any guess at how rows multiply could be far too low with skewed keys, and the next join would
 * then broadcast the result. So only the worst case is given, and only if it is small. */
static void estimate_output(tb_graph *graph, const tb_join_layout *layout,
                            const tb_collection *output)
{
    const double useful_bytes = 1 << 28;
    const tb_collection *left = graph->inputs[TB_LEFT], *right = graph->inputs[TB_RIGHT];
    bool keeps_left_alone = layout->exchange.sides[TB_RIGHT].keys_only;
    if (left->has_estimate && keeps_left_alone)
        tb_set_estimate(graph, output, left->estimate);
    if (!left->has_estimate || !right->has_estimate || keeps_left_alone)
        return;
    double rows = ((double)left->estimate.rows + 1) * ((double)right->estimate.rows + 1);
    double bytes = rows * (double)(row_bytes(left->estimate) + row_bytes(right->estimate));
    if (rows <= useful_bytes && bytes <= useful_bytes)
        tb_set_estimate(graph, output, (tb_estimate){(int64_t)rows, (int64_t)bytes});
}

tb_status tb_join_expand(tb_graph *graph, tb_error *err)
{
    const tb_join_options *options = graph->options;
    tb_join_layout layout;
    tb_join_path path;
    tb_type rows[] = {graph->inputs[TB_LEFT]->type, graph->inputs[TB_RIGHT]->type};
    TB_TRY(tb_exchange_settings_check(&options->exchange, err));
    TB_TRY(tb_join_layout_init(&layout, graph->host, options, rows, err));
    TB_TRY(tb_join_path_choose(&layout, graph->inputs, &path, err));

    const tb_collection *inputs[2], *output;
    for (int side = 0; side < 2; side++) {
        const tb_collection *input = inputs[side] = graph->inputs[side];
        /* A table is whole whatever its trigger says, and its rows must travel as one pane. */
        if (tb_join_is_table(input) && !input->fires_once)
            inputs[side] = tb_window_into(graph, "ClearTrigger", input, input->window_fn);
    }
    TB_TRY(path.table == TB_NO_SIDE ? add_match(graph, &layout, path.exchange, inputs, &output, err)
                                    : add_lookup(graph, &layout, path.table, inputs, &output, err));
    estimate_output(graph, &layout, output);
    tb_set_output(graph, "output", output);
    return TB_OK;
}
