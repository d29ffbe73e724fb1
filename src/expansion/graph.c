/* The host side of <tiebeam/graph.h>: checks what a plugin passes, and keeps its first mistake. */
#include "expansion/builder.h"
#include "plugin/access.h"
#include "plugin/entry.h"

enum {
    MAX_CALL_DEPTH = 32
};

/* What a call returns after a mistake. A builder may go on to look inside the type of what it took
 * for a KV, so the fields lead somewhere at any depth. */
static const tb_field endless_fields[2] = {
    {"", {.kind = TB_ROW, .fields = endless_fields}},
    {"", {.kind = TB_ROW, .fields = endless_fields}},
};
static const tb_collection placeholder = {.type = {.kind = TB_ROW, .fields = endless_fields}};

static tb_frame *frame_of(tb_graph *graph)
{
    return (tb_frame *)graph;
}

static bool succeeded(tb_frame *frame, const char *step, tb_status status)
{
    if (status == TB_OK)
        status = tb_draft_check(&frame->build->subgraph.draft, &frame->error);
    if (status != TB_OK)
        frame->status = tb_error_wrap(&frame->error, status, "%s", step);
    return status == TB_OK;
}

/* Whether a step may be added: nothing has gone wrong so far, and it has a name. */
static bool may_add(tb_frame *frame, const char *name)
{
    if (frame->status == TB_OK && (!name || !*name))
        frame->status = tb_error_set(&frame->error, TB_INVALID, "a step has no name");
    return frame->status == TB_OK;
}

/* The node behind a step's input, or NULL after a mistake. */
static tb_node *input_of(tb_frame *frame, const char *name, const tb_collection *collection)
{
    tb_node *node = NULL;
    bool found =
        may_add(frame, name) &&
        succeeded(frame, name, tb_node_find(frame->build, collection, &node, &frame->error));
    return found ? node : NULL;
}

static const tb_collection *result(tb_frame *frame, const char *name, tb_status status,
                                   tb_node *const *node)
{
    return succeeded(frame, name, status) ? &(*node)->collection : &placeholder;
}

static const tb_collection *impulse(tb_graph *graph, const char *name)
{
    tb_frame *frame = frame_of(graph);
    tb_node *out;
    if (!may_add(frame, name))
        return &placeholder;
    return result(frame, name, tb_step_impulse(&frame->place, name, &out, &frame->error), &out);
}

static const tb_collection *par_do(tb_graph *graph, const char *name, const tb_collection *input,
                                   const tb_par_do_spec *given, size_t given_size)
{
    tb_frame *frame = frame_of(graph);
    tb_node *out, *in = input_of(frame, name, input);
    if (!in)
        return &placeholder;
    tb_par_do_spec spec, none = {0};
    tb_struct_widen(&spec, sizeof spec, given ? given : &none, given ? given_size : 0);
    return result(frame, name, tb_step_pardo(&frame->place, name, in, &spec, &out, &frame->error),
                  &out);
}

static const tb_collection *tagged_output(tb_graph *graph, const tb_collection *main,
                                          const char *tag)
{
    tb_frame *frame = frame_of(graph);
    tb_node *node = input_of(frame, "asking for another output", main);
    if (!node)
        return &placeholder;
    tb_node *sibling = tag ? tb_outputs_find(node->siblings, tag) : NULL;
    if (sibling)
        return &sibling->collection;
    frame->status =
        tb_error_set(&frame->error, TB_INVALID,
                     "asked for the output '%s' of a step that has no such output", tag ? tag : "");
    return &placeholder;
}

static const tb_collection *extra_output(tb_graph *graph, const tb_collection *main, uint32_t index)
{
    char tag[sizeof TB_OUTPUT_TAG + 10];
    snprintf(tag, sizeof tag, TB_OUTPUT_TAG, index);
    return tagged_output(graph, main, tag);
}

static const tb_collection *group_by_key(tb_graph *graph, const char *name,
                                         const tb_collection *input)
{
    tb_frame *frame = frame_of(graph);
    tb_node *out, *in = input_of(frame, name, input);
    if (!in)
        return &placeholder;
    return result(frame, name, tb_step_group(&frame->place, name, in, &out, &frame->error), &out);
}

static const tb_collection *combine_per_key(tb_graph *graph, const char *name,
                                            const tb_collection *input, const tb_combiner *combiner,
                                            const tb_type *result_type, tb_bytes params)
{
    tb_frame *frame = frame_of(graph);
    tb_node *out, *in = input_of(frame, name, input);
    if (!in)
        return &placeholder;
    tb_status status = tb_step_combine(&frame->place, name, in, combiner, result_type, params, &out,
                                       &frame->error);
    return result(frame, name, status, &out);
}

static const tb_collection *flatten(tb_graph *graph, const char *name,
                                    const tb_collection *const *inputs, size_t count)
{
    tb_frame *frame = frame_of(graph);
    tb_node *out, **nodes = tb_draft_array(tb_place_draft(&frame->place), count, sizeof *nodes);
    if (!may_add(frame, name) || !succeeded(frame, name, TB_OK))
        return &placeholder;
    for (size_t i = 0; i < count; i++) {
        nodes[i] = input_of(frame, name, inputs ? inputs[i] : NULL);
        if (!nodes[i])
            return &placeholder;
    }
    tb_status status = tb_step_flatten(&frame->place, name, nodes, count, &out, &frame->error);
    return result(frame, name, status, &out);
}

static const tb_collection *reshuffle(tb_graph *graph, const char *name, const tb_collection *input)
{
    tb_frame *frame = frame_of(graph);
    tb_node *out, *in = input_of(frame, name, input);
    if (!in)
        return &placeholder;
    return result(frame, name, tb_step_reshuffle(&frame->place, name, in, &out, &frame->error),
                  &out);
}

static const tb_collection *window_into(tb_graph *graph, const char *name,
                                        const tb_collection *input, tb_window_fn fn)
{
    tb_frame *frame = frame_of(graph);
    tb_node *out, *in = input_of(frame, name, input);
    if (!in)
        return &placeholder;
    return result(frame, name, tb_step_window(&frame->place, name, in, fn, &out, &frame->error),
                  &out);
}

static tb_status name_inputs(tb_frame *callee, const tb_call *call, tb_error *err)
{
    tb_draft *draft = tb_place_draft(&callee->place);
    const char **tags = tb_draft_array(draft, call->input_count, sizeof *tags);
    if (!tags)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < call->input_count; i++) {
        if (!call->input_tags)
            tags[i] = tb_draft_text(draft, "%u", i);
        else if (call->input_tags[i])
            tags[i] = tb_draft_text(draft, "%s", call->input_tags[i]);
    }
    TB_TRY(tb_draft_check(draft, err));
    return tb_entry_with_inputs(callee->entry, tags, call->input_count, draft->arena,
                                &callee->entry, err);
}

static tb_status connect_inputs(tb_frame *callee, const tb_call *call, tb_node ***out,
                                tb_error *err)
{
    if (callee->entry->caller_names_inputs)
        TB_TRY(name_inputs(callee, call, err));
    else if (call->input_tags)
        return tb_error_set(err, TB_INVALID, "%s names its own inputs; leave input_tags NULL",
                            callee->entry->transform.name);
    const tb_entry *entry = callee->entry;
    tb_draft *draft = tb_place_draft(&callee->place);
    if (call->input_count > entry->input_count)
        return tb_error_set(err, TB_INVALID, "%s takes %zu inputs, not %u", entry->transform.name,
                            entry->input_count, call->input_count);
    tb_node **nodes = *out = tb_draft_array(draft, entry->input_count, sizeof *nodes);
    if (!nodes)
        return tb_error_nomem(err);

    for (size_t i = 0; i < entry->input_count; i++) {
        const tb_collection *given = call->inputs && i < call->input_count ? call->inputs[i] : NULL;
        if (!given && !entry->input_is_optional[i])
            return tb_error_set(err, TB_INVALID, "%s needs the input '%s'", entry->transform.name,
                                entry->input_tags[i]);
        if (!given)
            continue;
        TB_TRY(tb_node_find(callee->build, given, &nodes[i], err));
        tb_draft_put(draft, callee->place.composite, "inputs", entry->input_tags[i], nodes[i]->id);
    }
    return TB_OK;
}

/* The caller sees only a secret's value, which must not take the place of its reference. */
static void pass_on_secrets(const tb_frame *caller, const tb_call *call, tb_frame *callee)
{
    tb_value *values = (tb_value *)callee->config.row.items;
    for (uint32_t i = 0; i < call->setting_count; i++) {
        int32_t from = tb_field_index(&caller->config.type, call->settings[i].name);
        int32_t to = tb_field_index(&callee->config.type, call->settings[i].name);
        if (call->settings[i].value || from < 0 || !values[to].is_null)
            continue;
        const tb_option *own = &caller->entry->transform.options[from];
        const tb_option *other = &callee->entry->transform.options[to];
        if (own->flags & other->flags & TB_OPT_SECRET && own->type == other->type)
            values[to] = caller->config.row.items[from];
    }
}

/* The composite has no URN: it is expanded again only as a part of the outermost one. */
tb_status tb_frame_call(tb_frame *caller, const char *name, const tb_call *call, tb_node **out,
                        tb_error *err)
{
    if (!call->transform || (call->setting_count && !call->settings))
        return tb_error_set(err, TB_INVALID, "the tb_call names no transform, or lacks settings");
    if (caller->depth == MAX_CALL_DEPTH)
        return tb_error_set(err, TB_INVALID, "transforms call each other more than %d deep",
                            MAX_CALL_DEPTH);

    tb_draft *draft = tb_place_draft(&caller->place);
    tb_frame callee = {.build = caller->build, .depth = caller->depth + 1};
    tb_node **inputs;
    TB_TRY(tb_registry_find(caller->build->scope.registry, call->transform, &callee.entry, err));
    TB_TRY(tb_options_parse(callee.entry, call->settings, call->setting_count, draft->arena,
                            &callee.config, err));
    pass_on_secrets(caller, call, &callee);
    TB_TRY(tb_place_add(&caller->place, name, NULL, &callee.place, err));
    callee.place.frame = &callee;
    TB_TRY(connect_inputs(&callee, call, &inputs, err));
    TB_TRY(tb_frame_run(&callee, inputs, err));

    for (const tb_output *output = callee.outputs; output; output = output->next)
        tb_draft_put(draft, callee.place.composite, "outputs", output->tag, output->node->id);
    *out = tb_outputs_find(callee.outputs, "output");
    (*out)->siblings = callee.outputs;
    return TB_OK;
}

static const tb_collection *apply(tb_graph *graph, const char *name, const tb_call *given,
                                  size_t given_size)
{
    tb_frame *frame = frame_of(graph);
    if (!may_add(frame, name))
        return &placeholder;
    tb_call call, none = {0};
    tb_node *out;
    tb_struct_widen(&call, sizeof call, given ? given : &none, given ? given_size : 0);
    return result(frame, name, tb_frame_call(frame, name, &call, &out, &frame->error), &out);
}

static void set_output(tb_graph *graph, const char *tag, const tb_collection *collection)
{
    tb_frame *frame = frame_of(graph);
    tb_node *node = input_of(frame, "setting an output", collection);
    if (!node)
        return;
    if (!tag || !*tag)
        frame->status = tb_error_set(&frame->error, TB_INVALID, "an output's tag is empty");
    else if (tb_outputs_find(frame->outputs, tag))
        frame->status = tb_error_set(&frame->error, TB_INVALID,
                                     "two outputs are tagged '%s'; choose another tag", tag);
    else
        tb_outputs_add(tb_place_draft(&frame->place), &frame->outputs, tag, node);
}

static void set_estimate(tb_graph *graph, const tb_collection *collection, tb_estimate estimate)
{
    tb_node *node = input_of(frame_of(graph), "setting an estimate", collection);
    if (node)
        tb_node_set_estimate(node, estimate);
}

static const tb_collection *apply_scan(tb_graph *graph, const char *name, const tb_scan_spec *given,
                                       size_t given_size)
{
    tb_frame *frame = frame_of(graph);
    if (!may_add(frame, name))
        return &placeholder;
    tb_scan_spec spec, none = {0};
    tb_node *out;
    tb_struct_widen(&spec, sizeof spec, given ? given : &none, given ? given_size : 0);
    return result(frame, name, tb_scan_apply(frame, name, &spec, &out, &frame->error), &out);
}

static tb_status describe_scan(tb_graph *graph, const tb_scan_spec *given, size_t given_size,
                               const tb_collection **out, tb_error *err)
{
    tb_scan_spec spec, none = {0};
    *out = &placeholder;
    tb_struct_widen(&spec, sizeof spec, given ? given : &none, given ? given_size : 0);
    return tb_scan_describe(frame_of(graph), &spec, out, err);
}

static const tb_transform *reader_at(tb_graph *graph, size_t index)
{
    return tb_scan_reader_at(frame_of(graph)->build->scope.registry, index);
}

static const tb_graph_calls calls = {
    .struct_size = sizeof calls,
    .impulse = impulse,
    .par_do = par_do,
    .extra_output = extra_output,
    .group_by_key = group_by_key,
    .combine_per_key = combine_per_key,
    .flatten = flatten,
    .reshuffle = reshuffle,
    .window_into = window_into,
    .apply = apply,
    .tagged_output = tagged_output,
    .set_output = set_output,
    .set_estimate = set_estimate,
    .apply_scan = apply_scan,
    .describe_scan = describe_scan,
    .reader_at = reader_at,
};

/* SDKs expect each output of a composite to be a collection of its own, made inside it. */
static tb_status separate_outputs(tb_frame *frame, tb_error *err)
{
    for (tb_output *output = frame->outputs; output; output = output->next) {
        bool is_shared = output->node->serial < frame->first_serial;
        for (const tb_output *earlier = frame->outputs; earlier != output; earlier = earlier->next)
            is_shared |= earlier->node == output->node;
        if (is_shared)
            TB_TRY(
                tb_step_identity(&frame->place, "Output", output->node, NULL, &output->node, err));
    }
    return TB_OK;
}

tb_status tb_frame_run(tb_frame *frame, tb_node *const *inputs, tb_error *err)
{
    tb_build *build = frame->build;
    tb_draft *draft = &build->subgraph.draft;
    const tb_entry *entry = frame->entry;
    const tb_collection **collections =
        tb_draft_array(draft, entry->input_count, sizeof *collections);
    if (!collections)
        return tb_error_nomem(err);
    for (size_t i = 0; i < entry->input_count; i++)
        collections[i] = inputs[i] ? &inputs[i]->collection : NULL;

    frame->graph = (tb_graph){.calls = &calls,
                              .host = &build->scope.host,
                              .inputs = collections,
                              .input_tags = entry->input_tags,
                              .input_count = (uint32_t)entry->input_count};
    frame->first_serial = build->nodes.count;
    if (build->references_only)
        TB_TRY(tb_options_require_references(entry, &frame->config, err));
    TB_TRY(tb_options_bind(entry, &frame->config, draft->arena, &frame->graph.options, err));
    if (build->holds_secrets)
        TB_TRY(tb_options_hold_secrets(entry, &frame->config, draft->arena, err));
    tb_display_options(frame, frame->place.composite);

    tb_error_format(err, "its `expand` failed and gave no message");
    if (tb_access_is_preview() && strncmp(entry->transform.name, "write_", 6) == 0)
        return tb_error_set(err, TB_INVALID,
                            "a preview changes nothing, so it cannot apply %s; use `tiebeam run`",
                            entry->transform.name);
    tb_status status = entry->transform.expand(&frame->graph, err);
    if (build->scope.has_run_out)
        return tb_error_nomem(err);
    /* What the builder says after it was handed a placeholder is only a consequence. */
    if (frame->status != TB_OK) {
        *err = frame->error;
        return frame->status;
    }
    TB_TRY(status);
    TB_TRY(tb_draft_check(draft, err));
    if (!tb_outputs_find(frame->outputs, "output"))
        return tb_error_set(err, TB_INVALID, "its `expand` never set the output tagged 'output'");
    return separate_outputs(frame, err);
}
