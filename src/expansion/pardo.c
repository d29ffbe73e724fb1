/* ParDo steps: their side inputs, state, timers and leaf payloads. */
#include "columns/array.h"
#include "data/type.h"
#include "expansion/builder.h"
#include "expansion/urns.h"

/* A ParDo under construction. */
typedef struct pardo {
    tb_place place;
    const tb_node *input;
    tb_node **sides;
    const tb_par_do_spec *spec;
    const tb_dofn *dofn;
    tb_leaf leaf;
    Beam__ParDoPayload payload;
} pardo;

tb_status tb_leaf_spec(tb_draft *draft, const char *urn, const tb_leaf *leaf,
                       Beam__FunctionSpec **out, tb_error *err)
{
    tb_buffer encoded = {0};
    tb_status status = tb_leaf_encode(leaf, &encoded, err);
    *out = tb_draft_spec(draft, urn, tb_draft_take(draft, &encoded));
    return status;
}

static tb_status finish(const tb_place *step, const char *urn, tb_leaf *leaf,
                        Beam__ParDoPayload *payload, tb_error *err)
{
    tb_draft *draft = tb_place_draft(step);
    leaf->label = step->label;
    TB_TRY(tb_draft_check(draft, err));
    TB_TRY(tb_leaf_spec(draft, urn, leaf, &payload->do_fn, err));
    step->composite->spec = tb_draft_spec(draft, TB_URN_PARDO, tb_draft_pack(draft, payload));
    step->composite->environment_id = tb_place_subgraph(step)->environment_id;
    return TB_OK;
}

tb_status tb_step_function(const tb_place *place, const char *name, const tb_node *input,
                           const char *urn, tb_leaf *leaf, tb_node *output, tb_error *err)
{
    tb_place step;
    TB_TRY(tb_place_add(place, name, input, &step, err));
    tb_node_attach(place->frame->build, output, step.composite,
                   tb_draft_text(tb_place_draft(place), TB_OUTPUT_TAG, 0));
    Beam__ParDoPayload payload = BEAM__PAR_DO_PAYLOAD__INIT;
    return finish(&step, urn, leaf, &payload, err);
}

tb_status tb_step_builtin(const tb_place *place, const char *name, const char *function,
                          const tb_node *input, tb_node *output, tb_error *err)
{
    tb_leaf leaf = {.transform_urn = "",
                    .function = function,
                    .input_type = input->collection.type,
                    .output_types = &output->collection.type,
                    .output_count = 1};
    return tb_step_function(place, name, input, TB_DOFN_URN, &leaf, output, err);
}

tb_status tb_step_identity(const tb_place *place, const char *name, const tb_node *input,
                           const tb_coder *coder, tb_node **out, tb_error *err)
{
    TB_TRY(tb_node_new(place->frame->build, &input->collection.type, &input->windowing,
                       input->collection.unbounded, out, err));
    if (coder)
        (*out)->coder = coder;
    tb_node_sum_estimates(*out, &input, 1);
    return tb_step_builtin(place, name, TB_IDENTITY, input, *out, err);
}

tb_status tb_combiner_name(const tb_entry *entry, const tb_combiner *combiner, const char **out,
                           tb_error *err)
{
    if (!combiner || !combiner->name)
        return tb_error_set(err, TB_INVALID, "no combiner is given, or it has no name");
    if (!tb_entry_combiner(entry, combiner->name))
        return tb_error_set(err, TB_INVALID,
                            "add the combiner '%s' to the transform's `combiners`, so that workers "
                            "can find it",
                            combiner->name);
    *out = combiner->name;
    return TB_OK;
}

static tb_status find_dofn(const tb_entry *entry, const tb_par_do_spec *spec, const tb_dofn **out,
                           tb_error *err)
{
    if (!spec->dofn || !spec->dofn->name)
        return tb_error_set(err, TB_INVALID, "no DoFn is given, or it has no name");
    *out = tb_entry_dofn(entry, spec->dofn->name);
    if (!*out)
        return tb_error_set(err, TB_INVALID,
                            "add the DoFn '%s' to the transform's `dofns`, so that workers can "
                            "find it",
                            spec->dofn->name);
    return TB_OK;
}

/* What keeps the DoFn from being used in this way, or NULL. */
static const char *misuse(const tb_par_do_spec *spec, const tb_dofn *dofn, const tb_node *input)
{
    if ((spec->extra_output_count && !spec->extra_output_types) ||
        (spec->side_input_count && !spec->side_inputs) || (spec->state_count && !spec->states) ||
        (spec->timer_count && !spec->timers) || (spec->use_count && !spec->uses) ||
        (spec->partitioned_by.count && !spec->partitioned_by.items) ||
        (spec->grouped_by.count && !spec->grouped_by.items) ||
        (spec->params.size && !spec->params.data))
        return "a member of tb_par_do_spec has a count but no array";
    for (uint32_t i = 0; i < spec->use_count; i++)
        if (spec->uses[i].input > spec->side_input_count || spec->uses[i].field > TB_MAX_USED_FIELD)
            return "`uses` names an input that it lacks, or a field past any row's";
    if (spec->unbounded && !dofn->initial_range)
        return "`unbounded` needs a splittable DoFn, one with `initial_range`";
    if (spec->finalizes && !dofn->finalize)
        return "`finalizes` needs a DoFn with `finalize`";
    if (spec->timer_count && !dofn->on_timer)
        return "timers need a DoFn with `on_timer`";
    if (!dofn->process && !dofn->process_batch && !tb_type_has_columns(&input->collection.type))
        return "it takes only columns, so its input must be rows, and each DECIMAL in them needs a "
               "precision; cast one to DECIMAL(p,s)";
    if (!spec->state_count && !spec->timer_count)
        return NULL;
    if (!tb_always_has_key(&input->collection.type))
        return "state and timers need an input of KV elements that are never null";
    if (!dofn->process)
        return "state and timers need a DoFn with `process`, not `process_batch`";
    if (dofn->initial_range)
        return "a splittable DoFn cannot have state or timers";
    if (input->windowing.strategy.merge_status == BEAM__MERGE_STATUS__ENUM__NEEDS_MERGE)
        return "state and timers do not work in session windows; use fixed, sliding or global ones";
    return NULL;
}

static tb_status add_outputs(pardo *step, tb_node **main, tb_error *err)
{
    const tb_par_do_spec *spec = step->spec;
    tb_build *build = step->place.frame->build;
    tb_draft *draft = &build->subgraph.draft;
    size_t count = (size_t)spec->extra_output_count + 1;
    tb_type *types = tb_draft_array(draft, count, sizeof *types);
    if (!types)
        return tb_error_nomem(err);

    tb_output *outputs = NULL;
    for (uint32_t i = 0; i < count; i++) {
        const tb_type *type = i                        ? &spec->extra_output_types[i - 1]
                              : spec->output_type.kind ? &spec->output_type
                                                       : &step->input->collection.type;
        tb_node *node;
        tb_status status =
            tb_node_new(build, type, &step->input->windowing,
                        step->input->collection.unbounded || spec->unbounded, &node, err);
        if (status != TB_OK)
            return tb_error_wrap(err, status, "output %u", i);
        const char *tag = tb_draft_text(draft, TB_OUTPUT_TAG, i);
        tb_node_attach(build, node, step->place.composite, tag);
        tb_outputs_add(draft, &outputs, tag, node);
        types[i] = node->collection.type;
    }
    if (!outputs)
        return tb_error_nomem(err);
    *main = outputs->node;
    (*main)->siblings = outputs;
    step->leaf.output_types = types;
    step->leaf.output_count = count;
    return TB_OK;
}

/* Any steps that it adds must come before the one that reads them. */
static tb_status find_side_inputs(const tb_place *place, pardo *step, tb_error *err)
{
    const tb_par_do_spec *spec = step->spec;
    step->sides =
        tb_draft_array(tb_place_draft(place), spec->side_input_count, sizeof *step->sides);
    if (!step->sides)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < spec->side_input_count; i++) {
        tb_node **side = &step->sides[i];
        tb_status status =
            tb_node_find(place->frame->build, spec->side_inputs[i].collection, side, err);
        if (status != TB_OK)
            return tb_error_wrap(err, status, "side input %u", i);
        /* The caller's own stage may run many times: see settle_outputs. */
        if ((*side)->is_callers && !(*side)->collection.unbounded && tb_caller_is_python(place))
            TB_TRY(tb_step_identity(place, "Side", *side, NULL, side, err));
        TB_TRY(tb_caller_keep_out(place, side, err));
    }
    return TB_OK;
}

static tb_status add_side_input(pardo *step, uint32_t index, tb_leaf_side *out, tb_error *err)
{
    const tb_side_spec *spec = &step->spec->side_inputs[index];
    const tb_node *side = step->sides[index];
    *out = (tb_leaf_side){side->collection.type, side->windowing.fn, spec->multimap};
    if (spec->multimap && !tb_always_has_key(&out->type))
        return tb_error_set(err, TB_INVALID, "a multimap needs KV elements that are never null");
    if (out->window_fn.kind == TB_WINDOWS_SESSIONS)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "session windows cannot be looked up; put it in fixed, sliding or "
                            "global windows");
    if (out->window_fn.kind != TB_WINDOWS_GLOBAL &&
        step->input->windowing.fn.kind == TB_WINDOWS_GLOBAL)
        return tb_error_set(err, TB_INVALID,
                            "it is windowed, but the main input is in the global window; window "
                            "both, or only the main input");

    /* Only the harness reads the last two. */
    tb_draft *draft = tb_place_draft(&step->place);
    Beam__SideInput message = BEAM__SIDE_INPUT__INIT;
    message.access_pattern = tb_draft_spec(
        draft, spec->multimap ? "beam:side_input:multimap:v1" : TB_URN_ITERABLE_SIDE_INPUT,
        TB_NO_PAYLOAD);
    message.view_fn = tb_draft_spec(draft, "beam:view_fn:tiebeam:v1", TB_NO_PAYLOAD);
    message.window_mapping_fn = tb_draft_spec(
        draft, TB_WINDOW_MAPPING_URN, tb_draft_pack(draft, side->windowing.strategy.window_fn));

    const char *tag = tb_draft_text(draft, TB_SIDE_INPUT_TAG, index);
    tb_draft_put(draft, &step->payload, "side_inputs", tag, tb_draft_keep(draft, &message));
    tb_draft_put(draft, step->place.composite, "inputs", tag, side->id);
    return TB_OK;
}

/* State and timers share one set of names. */
static tb_status check_name(const pardo *step, const char *name, tb_error *err)
{
    if (!name || !*name)
        return tb_error_set(err, TB_INVALID, "it needs a name");
    if (tb_map_get(TB_MAP(&step->payload, state_specs), name) ||
        tb_map_get(TB_MAP(&step->payload, timer_family_specs), name))
        return tb_error_set(err, TB_INVALID, "the name '%s' is already taken", name);
    return TB_OK;
}

static tb_status add_state(pardo *step, uint32_t index, tb_leaf_state *out, tb_error *err)
{
    const tb_state_spec *spec = &step->spec->states[index];
    TB_TRY(check_name(step, spec->name, err));
    if (spec->kind > TB_STATE_COMBINING)
        return tb_error_set(err, TB_INVALID, "its kind, %u, is unknown", spec->kind);
    TB_TRY(tb_type_check(&spec->type, err));
    *out = (tb_leaf_state){spec->name, spec->kind, spec->type, "", spec->type};

    tb_type stored = spec->type;
    if (spec->kind == TB_STATE_COMBINING) {
        TB_TRY(tb_combiner_name(step->place.frame->entry, spec->combiner, &out->combiner, err));
        TB_TRY(tb_type_check(&spec->result_type, err));
        out->result_type = spec->result_type;
        stored = tb_scalar_type(TB_BYTES);
    }

    tb_subgraph *subgraph = tb_place_subgraph(&step->place);
    tb_draft *draft = &subgraph->draft;
    Beam__BagStateSpec bag = BEAM__BAG_STATE_SPEC__INIT;
    TB_TRY(tb_coder_id(subgraph, &stored, &bag.element_coder_id, err));
    Beam__StateSpec message = BEAM__STATE_SPEC__INIT;
    message.spec_case = BEAM__STATE_SPEC__SPEC_BAG_SPEC;
    message.bag_spec = tb_draft_keep(draft, &bag);
    message.protocol = tb_draft_spec(draft, "beam:user_state:bag:v1", TB_NO_PAYLOAD);
    tb_draft_put(draft, &step->payload, "state_specs", spec->name, tb_draft_keep(draft, &message));
    return TB_OK;
}

static tb_status add_timer(pardo *step, uint32_t index, tb_error *err)
{
    const tb_timer_spec *spec = &step->spec->timers[index];
    TB_TRY(check_name(step, spec->name, err));
    if (spec->clock > TB_PROCESSING_TIME)
        return tb_error_set(err, TB_INVALID, "its clock, %u, is unknown", spec->clock);

    tb_subgraph *subgraph = tb_place_subgraph(&step->place);
    tb_coder coder = {.kind = TB_CODER_TIMER,
                      .urn = "beam:coder:timer:v1",
                      .components = {step->input->coder->components[0],
                                     tb_window_coder(step->input->windowing.fn)}};
    Beam__TimerFamilySpec message = BEAM__TIMER_FAMILY_SPEC__INIT;
    message.time_domain = spec->clock == TB_EVENT_TIME ? BEAM__TIME_DOMAIN__ENUM__EVENT_TIME
                                                       : BEAM__TIME_DOMAIN__ENUM__PROCESSING_TIME;
    message.timer_family_coder_id = tb_subgraph_coder(subgraph, &coder);
    tb_draft_put(&subgraph->draft, &step->payload, "timer_family_specs", spec->name,
                 tb_draft_keep(&subgraph->draft, &message));
    return TB_OK;
}

static tb_status add_parts(pardo *step, tb_error *err)
{
    const tb_par_do_spec *spec = step->spec;
    tb_draft *draft = tb_place_draft(&step->place);
    tb_leaf_side *sides = tb_draft_array(draft, spec->side_input_count, sizeof *sides);
    tb_leaf_state *states = tb_draft_array(draft, spec->state_count, sizeof *states);
    if (!sides || !states)
        return tb_error_nomem(err);
    step->leaf.sides = sides;
    step->leaf.states = states;

    for (uint32_t i = 0; i < spec->side_input_count; i++) {
        tb_status status = add_side_input(step, i, &sides[i], err);
        if (status != TB_OK)
            return tb_error_wrap(err, status, "side input %u", i);
    }
    for (uint32_t i = 0; i < spec->state_count; i++) {
        tb_status status = add_state(step, i, &states[i], err);
        if (status != TB_OK)
            return tb_error_wrap(err, status, "state %u", i);
    }
    for (uint32_t i = 0; i < spec->timer_count; i++) {
        tb_status status = add_timer(step, i, err);
        if (status != TB_OK)
            return tb_error_wrap(err, status, "timer %u", i);
    }
    return TB_OK;
}

static tb_status add_requirements(pardo *step, tb_error *err)
{
    tb_subgraph *subgraph = tb_place_subgraph(&step->place);
    if (step->spec->state_count || step->spec->timer_count)
        tb_subgraph_require(subgraph, TB_URN_NEEDS_STATE);
    step->payload.requests_finalization = step->spec->finalizes;
    if (step->spec->finalizes)
        tb_subgraph_require(subgraph, TB_URN_NEEDS_FINALIZATION);
    if (!step->dofn->initial_range)
        return TB_OK;

    tb_subgraph_require(subgraph, TB_URN_NEEDS_SPLITTING);
    tb_type restriction = tb_scalar_type(TB_BYTES);
    return tb_coder_id(subgraph, &restriction, &step->payload.restriction_coder_id, err);
}

/* FnApiRunner runs a stage again for its timers, and each time stores all of its output so far in
 * any side input that it feeds. What follows a shuffle runs once. */
static tb_status settle_outputs(const tb_place *place, tb_node **main, tb_error *err)
{
    tb_output *settled = NULL;
    for (const tb_output *output = (*main)->siblings; output; output = output->next) {
        tb_node *node;
        TB_TRY(tb_step_reshuffle(place, "Settle", output->node, &node, err));
        tb_outputs_add(tb_place_draft(place), &settled, output->tag, node);
    }
    if (!settled)
        return tb_error_nomem(err);
    *main = settled->node;
    (*main)->siblings = settled;
    return TB_OK;
}

tb_status tb_step_pardo(const tb_place *place, const char *name, tb_node *input,
                        const tb_par_do_spec *spec, tb_node **out, tb_error *err)
{
    const tb_frame *frame = place->frame;
    pardo step = {.input = input, .spec = spec, .payload = BEAM__PAR_DO_PAYLOAD__INIT};
    TB_TRY(find_dofn(frame->entry, spec, &step.dofn, err));
    const char *problem = misuse(spec, step.dofn, input);
    if (problem)
        return tb_error_set(err, TB_INVALID, "%s", problem);

    /* The runner routes by the key's encoding, which must be the one in the timers' coder. */
    if (input->is_callers && (spec->state_count || spec->timer_count))
        TB_TRY(tb_step_identity(place, "Recode", input, NULL, &input, err));

    step.input = input;
    step.leaf = (tb_leaf){.transform_urn = frame->entry->urn,
                          .function = step.dofn->name,
                          .config = frame->config,
                          .params = spec->params,
                          .input_type = input->collection.type,
                          .side_count = spec->side_input_count,
                          .state_count = spec->state_count,
                          .timers = spec->timers,
                          .timer_count = spec->timer_count,
                          .unbounded = spec->unbounded,
                          .finalizes = spec->finalizes,
                          .uses = spec->uses,
                          .use_count = spec->use_count,
                          .partitioned_by = spec->partitioned_by,
                          .grouped_by = spec->grouped_by};
    TB_TRY(find_side_inputs(place, &step, err));
    TB_TRY(tb_place_add(place, name, input, &step.place, err));
    TB_TRY(add_outputs(&step, out, err));
    TB_TRY(add_parts(&step, err));
    TB_TRY(add_requirements(&step, err));
    tb_display_options(frame, step.place.composite);
    TB_TRY(finish(&step.place, TB_DOFN_URN, &step.leaf, &step.payload, err));
    bool may_rerun =
        spec->timer_count && !input->collection.unbounded && tb_caller_is_python(place);
    return may_rerun ? settle_outputs(place, out, err) : TB_OK;
}
