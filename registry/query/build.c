#include "query/build.h"

#include <inttypes.h>
#include <math.h>

#include "exchange/graphs.h"
#include "exchange/numbered.h"
#include "exchange/ranges.h"
#include "query/cut/step.h"
#include "query/steps/steps.h"

typedef TB_LIST(tb_setting) settings;

/* The number leads from a runner's display to the plan's text. */
static const char *name_step(tb_planner *p, const tb_plan_step *step, const char *verb)
{
    return tb_format(p, "%s%zu", verb, step->number);
}

static const tb_collection **list_inputs(tb_planner *p, const tb_plan_step *step)
{
    const tb_collection **inputs = tb_planner_alloc(p, step->inputs.count, sizeof *inputs);
    for (size_t i = 0; i < step->inputs.count; i++) {
        const tb_step_input *input = &step->inputs.items[i];
        inputs[i] = input->step->built;
        if (input->bytes > 0 && isfinite(input->bytes))
            tb_set_estimate(p->graph, inputs[i], tb_estimate_of(input->rows, input->bytes));
    }
    return inputs;
}

static const tb_collection *build_compute(tb_planner *p, const tb_plan_step *step,
                                          const tb_collection **inputs)
{
    const tb_fragment *fragment = &step->fragment;
    bool takes_rows = fragment->feed_count && fragment->feeds[0].origin == TB_FEED_ROWS;
    const char *name = name_step(p, step, "Compute");
    const tb_collection *input =
        step->inputs.count ? inputs[0] : tb_impulse(p->graph, name_step(p, step, "Start"));
    tb_side_spec side = {step->inputs.count == 2 ? inputs[1] : NULL};
    tb_buffer params = {0};
    tb_fragment_write(p->graph->host, fragment, &params);
    tb_par_do_spec spec = {takes_rows ? &tb_query_rows_step : &tb_query_task_step, step->row,
                           tb_buffer_bytes(&params), .side_inputs = &side,
                           .side_input_count = side.collection != NULL};
    const tb_collection *rows = tb_par_do(p->graph, name, input, &spec);
    tb_status status = tb_buffer_check(&params, p->err);
    tb_buffer_deinit(&params);
    tb_planner_check(p, status);
    return rows;
}

/* An input that failed to build is a placeholder, which has no fields. The host reports why. */
static const char *field_name(const tb_collection *rows, uint32_t field)
{
    return field < rows->type.field_count ? rows->type.fields[field].name : "";
}

static const tb_collection *build_pick(tb_planner *p, const tb_plan_step *step,
                                       const tb_collection **inputs)
{
    settings given = {0};
    tb_field_numbers fields = step->inputs.items[0].keys;
    for (size_t i = 0; i < fields.count; i++)
        TB_PUSH(p, &given,
                (tb_setting){"fields", tb_quoted(p, '"', field_name(inputs[0], fields.items[i]))});
    tb_call call = {"select:v1", given.items, (uint32_t)given.count, inputs, 1};
    return tb_apply(p->graph, name_step(p, step, "Pick"), &call);
}

static const tb_collection *build_join(tb_planner *p, const tb_plan_step *step,
                                       const tb_collection **inputs)
{
    const tb_query_options *options = p->options;
    settings given = {0};
    for (int side = 0; side < 2; side++) {
        tb_field_numbers keys = step->inputs.items[side].keys;
        for (size_t i = 0; i < keys.count; i++)
            TB_PUSH(p, &given,
                    (tb_setting){side == TB_LEFT ? "left_on" : "right_on",
                                 field_name(inputs[side], keys.items[i])});
    }
    TB_PUSH(p, &given, (tb_setting){"type", tb_join_kind_name(step->join)});
    TB_PUSH(p, &given, (tb_setting){"right_suffix", tb_format(p, "_%zu", step->number)});
    TB_PUSH(p, &given,
            (tb_setting){"broadcast_threshold_bytes",
                         tb_format(p, "%" PRId64, options->broadcast_threshold_bytes)});
    TB_PUSH(
        p, &given,
        (tb_setting){"memory_limit_bytes", tb_format(p, "%" PRId64, options->memory_limit_bytes)});
    TB_PUSH(p, &given, (tb_setting){"spill_directory", options->spill_directory});
    if (options->num_partitions.present)
        TB_PUSH(p, &given,
                (tb_setting){"num_partitions",
                             tb_format(p, "%" PRId64, options->num_partitions.value)});
    tb_call call = {"join:v1", given.items, (uint32_t)given.count, inputs, 2};
    return tb_apply(p->graph, name_step(p, step, "Join"), &call);
}

/* An exchange whose key is field 0. For a broadcast, which needs none, both sides are the same. */
static tb_exchange_spec describe_sides(tb_planner *p, const tb_plan_step *step)
{
    tb_exchange_spec spec = {"join", tb_step_settings(p), .key_count = 1,
                             .integer_key = step->kind == TB_STEP_PAIR,
                             .has_other_conditions = true};
    for (size_t side = 0; side < 2; side++) {
        const tb_plan_step *input = step->inputs.items[side % step->inputs.count].step;
        tb_exchange_side *own = &spec.sides[side];
        own->row = input->built->type;
        own->keys = tb_planner_alloc(p, 1, sizeof *own->keys);
        own->is_key = tb_planner_alloc(p, own->row.field_count + 1, sizeof *own->is_key);
        own->is_key[0] = true;
        own->keeps_unmatched =
            side == TB_LEFT ? step->join != TB_JOIN_INNER : step->join == TB_JOIN_FULL;
    }
    return spec;
}

static const tb_collection *build_exchange(tb_planner *p, const tb_plan_step *step,
                                           const tb_collection **inputs)
{
    tb_graph *graph = p->graph;
    size_t count = step->inputs.count;
    const tb_collection *out;
    if (step->kind == TB_STEP_SORT) {
        tb_exchange_settings sorting = tb_step_settings(p);
        tb_planner_check(p, tb_exchange_ranges(graph, &sorting, inputs, count, &out, p->err));
    } else if (step->kind == TB_STEP_PAIR || step->kind == TB_STEP_BROADCAST) {
        tb_exchange_spec spec = describe_sides(p, step);
        tb_planner_check(
            p, step->kind == TB_STEP_PAIR
                   ? tb_exchange_pair(graph, &spec, TB_EXCHANGE_ADAPTIVE, inputs, &out, p->err)
                   : tb_exchange_broadcast(graph, &spec, TB_RIGHT, inputs[0], &out, p->err));
    } else {
        tb_tagged_rows *tagged = tb_planner_alloc(p, count, sizeof *tagged);
        for (size_t i = 0; i < count; i++)
            tagged[i] = (tb_tagged_rows){inputs[i], step->inputs.items[i].tag};
        tb_numbering numbering = step->kind == TB_STEP_SHUFFLE  ? TB_TASK_BY_FIELD
                                 : step->kind == TB_STEP_SPREAD ? TB_TASK_ANY
                                                                : TB_TASK_ONLY;
        const char *name = name_step(p, step, numbering == TB_TASK_ONLY ? "Gather" : "Shuffle");
        tb_planner_check(p, tb_exchange_numbered(graph, name, numbering, step->task_count, tagged,
                                                 count, &out, p->err));
    }
    return out;
}

static const tb_collection *build_step(tb_planner *p, const tb_plan_step *step)
{
    const tb_collection **inputs = list_inputs(p, step);
    switch (step->kind) {
    case TB_STEP_READ:
        return tb_apply_scan(p->graph, name_step(p, step, "Read"), &step->scan);
    case TB_STEP_INPUT: {
        /* A table is whole whatever its trigger says, and its rows must travel as one pane. */
        const tb_collection *rows = step->source->rows;
        return rows->fires_once ? rows
                                : tb_window_into(p->graph, name_step(p, step, "ClearTrigger"), rows,
                                                 rows->window_fn);
    }
    case TB_STEP_COMPUTE:
        return build_compute(p, step, inputs);
    case TB_STEP_PICK:
        return build_pick(p, step, inputs);
    case TB_STEP_JOIN:
        return build_join(p, step, inputs);
    case TB_STEP_UNION:
        return tb_flatten(p->graph, name_step(p, step, "Union"), inputs, step->inputs.count);
    default:
        return build_exchange(p, step, inputs);
    }
}

const tb_collection *tb_build_steps(tb_planner *p)
{
    const tb_collection *rows = NULL;
    for (size_t i = 0; i < p->steps.count; i++)
        rows = p->steps.items[i]->built = build_step(p, p->steps.items[i]);
    return rows;
}
