#include "expansion/optimizer/fusion.h"

#include "expansion/urns.h"

/* Runners put a Reshuffle of their own in place of its parts. */
static bool is_plain_leaf(const tb_primitive *step)
{
    const tb_leaf *leaf = step->leaf;
    return leaf && !leaf->state_count && !leaf->timer_count && !leaf->finalizes &&
           (*leaf->transform_urn || strcmp(leaf->function, TB_IDENTITY) == 0);
}

static bool share_environment(const tb_primitive *a, const tb_primitive *b)
{
    return strcmp(a->transform->environment_id, b->transform->environment_id) == 0;
}

static bool follows_any_producer(const tb_primitive *step)
{
    return is_plain_leaf(step) && !*step->payload->restriction_coder_id;
}

tb_fusion tb_fusion_of(const tb_dataflow *graph, const tb_primitive *step)
{
    const tb_dataflow_edge *edge =
        follows_any_producer(step) ? tb_leaf_input(graph, step, 0) : NULL;
    if (!edge || !edge->producer || !edge->collection ||
        edge->collection->is_bounded != BEAM__IS_BOUNDED__ENUM__BOUNDED ||
        !is_plain_leaf(edge->producer) || !share_environment(edge->producer, step))
        return TB_UNFUSED;

    /* Flink and Spark fuse all of a collection's consumers with its producer, or none. */
    size_t possible = 1, certain = 1;
    for (size_t i = 0; i < graph->step_count && possible < edge->consumer_count; i++) {
        const tb_primitive *other = graph->steps[i];
        if (other == step || other->transform->n_inputs != 1 || !share_environment(other, step) ||
            tb_dataflow_edge_of(graph, other->transform->inputs[0]->value) != edge)
            continue;
        possible++;
        certain += follows_any_producer(other);
    }
    if (possible < edge->consumer_count)
        return TB_UNFUSED;
    return certain == possible ? TB_FUSED : TB_MAYBE_FUSED;
}

tb_primitive *tb_fused_producer(const tb_dataflow *graph, const tb_primitive *step)
{
    return tb_fusion_of(graph, step) == TB_FUSED ? tb_leaf_input(graph, step, 0)->producer : NULL;
}

static bool is_runners(const tb_primitive *step)
{
    const char *urn = tb_spec_urn(step->transform->spec);
    return !step->leaf &&
           (strcmp(urn, TB_URN_IMPULSE) == 0 || strcmp(urn, TB_URN_GROUP_BY_KEY) == 0 ||
            (strcmp(urn, TB_URN_FLATTEN) == 0 && step->transform->n_inputs > 1));
}

/* The roots of the steps that feed this one must be known. */
static tb_primitive *find_root(tb_dataflow *graph, tb_primitive *step)
{
    const Beam__PTransform *own = step->transform;
    const tb_primitive *before = NULL;
    size_t main_count = 0;
    for (size_t i = 0; i < own->n_inputs; i++) {
        if (!tb_is_side_input(step, i)) {
            before = tb_producer_of(graph, step, i);
            main_count++;
        }
    }
    if (main_count != 1 || !before || before->position <= step->position ||
        (step->leaf && (step->leaf->state_count || step->leaf->timer_count)))
        return step;
    if (is_runners(step) || is_runners(before) ||
        (*own->environment_id && *before->transform->environment_id &&
         !share_environment(step, before)))
        return step;
    return tb_side_inputs_depend_on(graph, step, before->stage_root) ? step : before->stage_root;
}

/* Hoisting moves only side inputs, so a step still comes before its main input's producer. */
void tb_find_stage_roots(tb_dataflow *graph)
{
    for (size_t position = graph->step_count; position-- > 0;)
        graph->steps[position]->stage_root = find_root(graph, graph->steps[position]);
}
