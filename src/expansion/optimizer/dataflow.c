#include "expansion/optimizer/dataflow.h"

#include "data/window_fn.h"
#include "expansion/urns.h"

tb_dataflow_edge *tb_dataflow_edge_of(const tb_dataflow *graph, const char *id)
{
    return id ? tb_table_get(&graph->edges, tb_key(id)) : NULL;
}

static tb_dataflow_edge *add_edge(tb_dataflow *graph, const char *id)
{
    tb_table_entry *entry = tb_table_insert(&graph->edges, tb_key(id));
    if (entry && !entry->value)
        entry->value = tb_draft_array(&graph->draft, 1, sizeof(tb_dataflow_edge));
    return entry ? entry->value : NULL;
}

/* A leaf of an earlier release stays as it is, like any foreign step: its workers may be as old. */
static tb_status load_leaf(tb_primitive *step, tb_arena *arena, tb_error *err)
{
    const Beam__FunctionSpec *spec = step->transform->spec;
    if (strcmp(tb_spec_urn(spec), TB_URN_PARDO) != 0)
        return TB_OK;
    step->payload =
        tb_proto_unpack(&beam__par_do_payload__descriptor, tb_proto_bytes(spec->payload), arena);
    if (!step->payload || strcmp(tb_spec_urn(step->payload->do_fn), TB_DOFN_URN) != 0)
        return TB_OK;
    tb_bytes payload = tb_proto_bytes(step->payload->do_fn->payload);
    if (!tb_leaf_is_current(payload))
        return TB_OK;
    step->leaf = tb_arena_alloc(arena, sizeof *step->leaf);
    return step->leaf ? tb_leaf_decode(payload, arena, step->leaf, err) : tb_error_nomem(err);
}

static bool is_input(const Beam__PTransform *transform, const char *id)
{
    for (size_t i = 0; i < transform->n_inputs; i++)
        if (strcmp(transform->inputs[i]->value, id) == 0)
            return true;
    return false;
}

static tb_status add_step(tb_dataflow *graph, tb_primitive *step, tb_error *err)
{
    const Beam__PTransform *transform = step->transform;
    for (size_t i = 0; i < transform->n_inputs; i++) {
        tb_dataflow_edge *edge = add_edge(graph, transform->inputs[i]->value);
        if (!edge)
            return tb_error_nomem(err);
        edge->consumer_count++;
    }
    for (size_t i = 0; i < transform->n_outputs; i++) {
        const char *id = transform->outputs[i]->value;
        tb_dataflow_edge *edge = add_edge(graph, id);
        if (!edge)
            return tb_error_nomem(err);
        /* A composite that returns its input has no parts, and so looks like a step. */
        if (is_input(transform, id))
            continue;
        if (edge->producer)
            return tb_error_set(err, TB_INVALID, "two steps give the PCollection '%s'", id);
        edge->producer = step;
    }
    return load_leaf(step, graph->draft.arena, err);
}

static tb_status sort_steps(tb_dataflow *graph, tb_primitive *steps, size_t count, tb_error *err)
{
    for (size_t i = 0; i < graph->edges.count; i++) {
        const tb_dataflow_edge *edge = graph->edges.entries[i].value;
        if (edge->producer)
            edge->producer->unsorted_consumers += edge->consumer_count;
    }
    for (size_t i = 0; i < count; i++)
        if (!steps[i].unsorted_consumers)
            graph->steps[graph->step_count++] = &steps[i];
    for (size_t done = 0; done < graph->step_count; done++) {
        graph->steps[done]->position = done;
        const Beam__PTransform *transform = graph->steps[done]->transform;
        for (size_t i = 0; i < transform->n_inputs; i++) {
            tb_primitive *producer =
                tb_dataflow_edge_of(graph, transform->inputs[i]->value)->producer;
            if (producer && --producer->unsorted_consumers == 0)
                graph->steps[graph->step_count++] = producer;
        }
    }
    return graph->step_count == count
               ? TB_OK
               : tb_error_set(err, TB_INVALID, "the pipeline's transforms form a cycle");
}

static tb_status index_collections(tb_dataflow *graph, tb_error *err)
{
    const Beam__Components *components = graph->components;
    for (size_t i = 0; i < components->n_pcollections; i++) {
        tb_dataflow_edge *edge = tb_dataflow_edge_of(graph, components->pcollections[i]->key);
        if (edge && (edge->collection = components->pcollections[i]->value))
            graph->has_stream |= edge->collection->is_bounded == BEAM__IS_BOUNDED__ENUM__UNBOUNDED;
    }
    for (size_t i = 0; i < components->n_windowing_strategies; i++) {
        tb_table_entry *entry =
            tb_table_insert(&graph->windowings, tb_key(components->windowing_strategies[i]->key));
        if (!entry)
            return tb_error_nomem(err);
        entry->value = components->windowing_strategies[i]->value;
    }
    return TB_OK;
}

tb_status tb_dataflow_load(tb_dataflow *graph, const Beam__Components *components, tb_error *err)
{
    graph->components = components;
    tb_primitive *steps = tb_draft_array(&graph->draft, components->n_transforms, sizeof *steps);
    graph->steps = tb_draft_array(&graph->draft, components->n_transforms, sizeof *graph->steps);
    TB_TRY(tb_draft_check(&graph->draft, err));
    size_t count = 0;
    for (size_t i = 0; i < components->n_transforms; i++) {
        const Beam__Components__TransformsEntry *entry = components->transforms[i];
        if (!entry->value || entry->value->n_subtransforms)
            continue;
        steps[count] = (tb_primitive){entry->key, entry->value};
        TB_TRY(add_step(graph, &steps[count++], err));
    }
    TB_TRY(index_collections(graph, err));
    return sort_steps(graph, steps, count, err);
}

void tb_dataflow_deinit(tb_dataflow *graph)
{
    tb_table_deinit(&graph->edges);
    tb_table_deinit(&graph->windowings);
}

tb_dataflow_edge *tb_leaf_input(const tb_dataflow *graph, const tb_primitive *step, uint32_t input)
{
    char tag[32] = TB_MAIN_INPUT_TAG;
    if (input)
        snprintf(tag, sizeof tag, TB_SIDE_INPUT_TAG, input - 1);
    return tb_dataflow_edge_of(graph, tb_map_get(TB_MAP(step->transform, inputs), tag));
}

tb_dataflow_edge *tb_leaf_output(const tb_dataflow *graph, const tb_primitive *step)
{
    char tag[32];
    snprintf(tag, sizeof tag, TB_OUTPUT_TAG, 0);
    return tb_dataflow_edge_of(graph, tb_map_get(TB_MAP(step->transform, outputs), tag));
}

bool tb_edge_window_fn(const tb_dataflow *graph, const tb_dataflow_edge *edge, tb_window_fn *out)
{
    const Beam__WindowingStrategy *strategy =
        edge->collection
            ? tb_table_get(&graph->windowings, tb_key(edge->collection->windowing_strategy_id))
            : NULL;
    tb_error ignored;
    return strategy && strategy->window_fn &&
           tb_window_fn_from_beam(strategy->window_fn->urn,
                                  tb_proto_bytes(strategy->window_fn->payload), out,
                                  &ignored) == TB_OK;
}

void tb_add_side_input(tb_dataflow *graph, tb_primitive *step, const char *tag, const char *id,
                       const Beam__SideInput *side)
{
    tb_draft *draft = &graph->draft;
    Beam__PTransform *transform = tb_draft_keep(draft, step->transform);
    Beam__ParDoPayload *payload = tb_draft_keep(draft, step->payload);
    if (!transform || !payload)
        return;
    /* Only a field that is empty, or was filled by tb_draft_put, can grow. */
    transform->n_inputs = payload->n_side_inputs = 0;
    for (size_t i = 0; i < step->transform->n_inputs; i++)
        tb_draft_append(draft, transform, "inputs", step->transform->inputs[i]);
    for (size_t i = 0; i < step->payload->n_side_inputs; i++)
        tb_draft_append(draft, payload, "side_inputs", step->payload->side_inputs[i]);
    tb_draft_put(draft, transform, "inputs", tag, id);
    tb_draft_put(draft, payload, "side_inputs", tag, side);
    step->transform = transform;
    step->payload = payload;
    step->is_changed = true;
}

tb_primitive *tb_producer_of(const tb_dataflow *graph, const tb_primitive *step, size_t input)
{
    return tb_dataflow_edge_of(graph, step->transform->inputs[input]->value)->producer;
}

bool tb_is_side_input(const tb_primitive *step, size_t input)
{
    return step->payload &&
           tb_map_get(TB_MAP(step->payload, side_inputs), step->transform->inputs[input]->key);
}

/* Hoisted side inputs are out of the steps' order, so this cannot be one pass over them. */
bool tb_depends_on(tb_dataflow *graph, tb_primitive *step, const tb_primitive *source)
{
    size_t number = ++graph->walk_count;
    if (step)
        step->next_to_walk = NULL;
    while (step && step != source) {
        tb_primitive *next = step->next_to_walk;
        for (size_t i = 0; i < step->transform->n_inputs; i++) {
            tb_primitive *producer = tb_producer_of(graph, step, i);
            if (producer && producer->walked_in != number) {
                producer->walked_in = number;
                producer->next_to_walk = next;
                next = producer;
            }
        }
        step = next;
    }
    return step != NULL;
}

bool tb_side_inputs_depend_on(tb_dataflow *graph, const tb_primitive *step,
                              const tb_primitive *source)
{
    for (size_t i = 0; i < step->transform->n_inputs; i++)
        if (tb_is_side_input(step, i) &&
            tb_depends_on(graph, tb_producer_of(graph, step, i), source))
            return true;
    return false;
}
