/* The steps that runners implement, or may replace with their own. */
#include "data/type.h"
#include "data/window_fn.h"
#include "expansion/builder.h"
#include "expansion/trigger.h"
#include "expansion/urns.h"

#define OUTPUT_TAG "out"

static const tb_window_fn global_windows = {TB_WINDOWS_GLOBAL};

static void set_spec(const tb_place *step, const char *urn, const void *payload)
{
    tb_draft *draft = tb_place_draft(step);
    step->composite->spec =
        tb_draft_spec(draft, urn, payload ? tb_draft_pack(draft, payload) : TB_NO_PAYLOAD);
}

/* A runner moves elements as they are encoded, so both sides of its steps need the same coders. The
 * caller's coder is not ours to choose: such an input passes through the harness first. */
static tb_status own_coder(const tb_place *place, tb_node **input, tb_error *err)
{
    if ((*input)->is_callers)
        TB_TRY(tb_step_identity(place, "Recode", *input, NULL, input, err));
    TB_TRY(tb_caller_keep_out(place, input, err));
    (*input)->meets_runner_step = true;
    return TB_OK;
}

static void attach_runner_output(const tb_place *step, tb_node *output)
{
    output->meets_runner_step = true;
    tb_node_attach(step->frame->build, output, step->composite, OUTPUT_TAG);
}

static void close_composite(const tb_place *step, tb_node *output)
{
    output->meets_runner_step = true;
    tb_draft_put(tb_place_draft(step), step->composite, "outputs", OUTPUT_TAG, output->id);
}

tb_status tb_step_impulse(const tb_place *place, const char *name, tb_node **out, tb_error *err)
{
    tb_type bytes = tb_scalar_type(TB_BYTES);
    tb_windowing windowing = tb_windowing_new(tb_place_subgraph(place), global_windows);
    tb_place step;
    TB_TRY(tb_node_new(place->frame->build, &bytes, &windowing, false, out, err));
    TB_TRY(tb_place_add(place, name, NULL, &step, err));
    set_spec(&step, TB_URN_IMPULSE, NULL);
    attach_runner_output(&step, *out);
    return TB_OK;
}

static tb_status check_groupable(const tb_place *place, const tb_node *input, tb_error *err)
{
    const tb_collection *collection = &input->collection;
    if (!tb_always_has_key(&collection->type))
        return tb_error_set(err, TB_INVALID,
                            "grouping needs KV elements that are never null, not %s",
                            tb_type_text(place->frame->graph.host, &collection->type));
    if (collection->unbounded && collection->window_fn.kind == TB_WINDOWS_GLOBAL &&
        collection->fires_once)
        return tb_error_set(err, TB_INVALID,
                            "the input is unbounded and in the global window, so no group would "
                            "ever be complete; apply WindowInto, with windows or a trigger, first");
    return TB_OK;
}

tb_status tb_step_group(const tb_place *place, const char *name, tb_node *input, tb_node **out,
                        tb_error *err)
{
    TB_TRY(check_groupable(place, input, err));
    TB_TRY(own_coder(place, &input, err));

    const tb_field *pair = input->collection.type.fields;
    tb_field fields[] = {pair[0], {pair[1].name, tb_nested_type(TB_ITERABLE, &pair[1], 1)}};
    tb_type type = tb_nested_type(TB_KV, fields, 2);
    tb_windowing windowing = input->windowing;
    TB_TRY(tb_windowing_continue(tb_place_subgraph(place), &windowing, err));
    TB_TRY(
        tb_node_new(place->frame->build, &type, &windowing, input->collection.unbounded, out, err));

    tb_place step;
    TB_TRY(tb_place_add(place, name, input, &step, err));
    set_spec(&step, TB_URN_GROUP_BY_KEY, NULL);
    attach_runner_output(&step, *out);
    return TB_OK;
}

/* Runners that lift the composite read its payload. The others run its parts, and Java's take only
 * a ParDo as the second. */
tb_status tb_step_combine(const tb_place *place, const char *name, tb_node *input,
                          const tb_combiner *combiner, const tb_type *result_type, tb_bytes params,
                          tb_node **out, tb_error *err)
{
    const tb_frame *frame = place->frame;
    tb_subgraph *subgraph = tb_place_subgraph(place);
    tb_leaf leaf = {.transform_urn = frame->entry->urn,
                    .config = frame->config,
                    .params = params,
                    .output_types = result_type,
                    .output_count = 1};
    TB_TRY(tb_combiner_name(frame->entry, combiner, &leaf.function, err));
    TB_TRY(check_groupable(place, input, err));
    TB_TRY(own_coder(place, &input, err));
    const tb_field *pair = input->collection.type.fields;
    leaf.input_type = pair[1].type;

    tb_place step;
    tb_node *groups;
    TB_TRY(tb_place_add(place, name, input, &step, err));
    TB_TRY(tb_step_group(&step, "GroupByKey", input, &groups, err));
    tb_field fields[] = {pair[0], {pair[1].name, *result_type}};
    tb_type type = tb_nested_type(TB_KV, fields, 2);
    TB_TRY(tb_node_new(frame->build, &type, &groups->windowing, groups->collection.unbounded, out,
                       err));
    TB_TRY(tb_step_function(&step, "Combine", groups, TB_COMBINER_URN, &leaf, *out, err));

    Beam__CombinePayload payload = BEAM__COMBINE_PAYLOAD__INIT;
    tb_type accumulator = tb_scalar_type(TB_BYTES);
    leaf.label = step.label;
    TB_TRY(tb_leaf_spec(&subgraph->draft, TB_COMBINER_URN, &leaf, &payload.combine_fn, err));
    TB_TRY(tb_coder_id(subgraph, &accumulator, &payload.accumulator_coder_id, err));
    set_spec(&step, TB_URN_COMBINE_PER_KEY, &payload);
    step.composite->environment_id = subgraph->environment_id;
    close_composite(&step, *out);
    return TB_OK;
}

static tb_status check_alike(const tb_place *place, const tb_node *first, const tb_node *other,
                             tb_error *err)
{
    tb_host *host = place->frame->graph.host;
    if (!tb_type_equal(&first->collection.type, &other->collection.type))
        return tb_error_set(err, TB_INVALID, "the inputs differ in type or nullability: %s and %s",
                            tb_type_text(host, &first->collection.type),
                            tb_type_text(host, &other->collection.type));
    if (!tb_window_fn_equal(first->windowing.fn, other->windowing.fn))
        return tb_error_set(err, TB_INVALID,
                            "the inputs are windowed differently; apply the same WindowInto to "
                            "each");
    return TB_OK;
}

tb_status tb_step_flatten(const tb_place *place, const char *name, tb_node **inputs, size_t count,
                          tb_node **out, tb_error *err)
{
    if (count == 0)
        return tb_error_set(err, TB_INVALID, "Flatten needs at least one input");

    /* The output takes the strategy of an input that fires repeatedly, if there is one. */
    const tb_node *model = inputs[0];
    bool unbounded = false;
    for (size_t i = 0; i < count; i++) {
        TB_TRY(check_alike(place, inputs[0], inputs[i], err));
        /* Flink and Spark reject a Flatten that fuses with only some of its inputs. With a step
         * that nothing else reads, each input fuses. */
        TB_TRY(tb_step_identity(place, "Feed", inputs[i], NULL, &inputs[i], err));
        inputs[i]->meets_runner_step = true;
        unbounded |= inputs[i]->collection.unbounded;
        if (model->collection.fires_once && !inputs[i]->collection.fires_once)
            model = inputs[i];
    }
    TB_TRY(tb_node_new(place->frame->build, &model->collection.type, &model->windowing, unbounded,
                       out, err));
    tb_node_sum_estimates(*out, (const tb_node *const *)inputs, count);

    tb_place step;
    tb_draft *draft = tb_place_draft(place);
    TB_TRY(tb_place_add(place, name, NULL, &step, err));
    for (size_t i = 0; i < count; i++)
        tb_draft_put(draft, step.composite, "inputs", tb_draft_text(draft, "in%zu", i),
                     inputs[i]->id);
    set_spec(&step, TB_URN_FLATTEN, NULL);
    attach_runner_output(&step, *out);
    return TB_OK;
}

/* The parts are for runners with no Reshuffle of their own. Packed elements carry their windows
 * inside, so one grouping in the global window serves any windowing. */
tb_status tb_step_reshuffle(const tb_place *place, const char *name, tb_node *input, tb_node **out,
                            tb_error *err)
{
    tb_build *build = place->frame->build;
    TB_TRY(own_coder(place, &input, err));
    bool unbounded = input->collection.unbounded;
    tb_windowing windowing = tb_windowing_new(&build->subgraph, global_windows);
    if (unbounded) {
        windowing.strategy.trigger = tb_proto_data(tb_trigger_always());
        windowing.strategy.output_time = BEAM__OUTPUT_TIME__ENUM__EARLIEST_IN_PANE;
    }
    tb_field pair[] = {{"key", tb_scalar_type(TB_BYTES)}, {"value", tb_scalar_type(TB_BYTES)}};
    tb_type packed_type = tb_nested_type(TB_KV, pair, 2);

    tb_place step;
    tb_node *packed, *groups;
    TB_TRY(tb_place_add(place, name, input, &step, err));
    TB_TRY(tb_node_new(build, &packed_type, &windowing, unbounded, &packed, err));
    TB_TRY(tb_step_builtin(&step, "Pack", TB_RESHUFFLE_PACK, input, packed, err));
    TB_TRY(tb_step_group(&step, "GroupByKey", packed, &groups, err));
    TB_TRY(tb_node_new(build, &input->collection.type, &input->windowing, unbounded, out, err));
    tb_node_sum_estimates(*out, (const tb_node *const *)&input, 1);
    TB_TRY(tb_step_builtin(&step, "Unpack", TB_RESHUFFLE_UNPACK, groups, *out, err));
    set_spec(&step, TB_URN_RESHUFFLE, NULL);
    close_composite(&step, *out);
    return TB_OK;
}

tb_status tb_step_window(const tb_place *place, const char *name, tb_node *input, tb_window_fn fn,
                         tb_node **out, tb_error *err)
{
    TB_TRY(tb_window_fn_check(fn, err));
    tb_subgraph *subgraph = tb_place_subgraph(place);
    tb_windowing windowing = tb_windowing_new(subgraph, fn);
    TB_TRY(tb_node_new(place->frame->build, &input->collection.type, &windowing,
                       input->collection.unbounded, out, err));
    if (fn.kind != TB_WINDOWS_SLIDING)
        tb_node_sum_estimates(*out, (const tb_node *const *)&input, 1);

    tb_place step;
    TB_TRY(tb_place_add(place, name, input, &step, err));
    Beam__WindowIntoPayload payload = BEAM__WINDOW_INTO_PAYLOAD__INIT;
    payload.window_fn = windowing.strategy.window_fn;
    set_spec(&step, TB_URN_WINDOW_INTO, &payload);
    step.composite->environment_id = subgraph->environment_id;
    tb_node_attach(place->frame->build, *out, step.composite, OUTPUT_TAG);
    return TB_OK;
}
