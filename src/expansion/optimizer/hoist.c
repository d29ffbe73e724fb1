/* Flink and Spark start a new stage at each step that has a side input, and would pass every row
 * through the JVM between two lookups. So side inputs move to the first step of the chain, and the
 * step that reads one finds it there, by its tag. */
#include "expansion/optimizer/dataflow.h"

/* Marks the steps that `step` waits for, none of which can take its side inputs. */
static void mark_side_input_sources(tb_dataflow *graph, size_t position)
{
    const tb_primitive *step = graph->steps[position];
    for (uint32_t i = 1; i <= step->leaf->side_count; i++) {
        tb_primitive *producer = tb_leaf_input(graph, step, i)->producer;
        if (producer)
            producer->mark = step;
    }
    /* What was hoisted before is not in the steps' order, so go on until nothing changes. */
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t i = 0; i < graph->step_count; i++) {
            const Beam__PTransform *transform = graph->steps[i]->transform;
            for (size_t j = 0; graph->steps[i]->mark == step && j < transform->n_inputs; j++) {
                tb_primitive *producer =
                    tb_dataflow_edge_of(graph, transform->inputs[j]->value)->producer;
                if (producer && producer->mark != step) {
                    producer->mark = step;
                    has_grown = true;
                }
            }
        }
    }
}

/* Only tables: a windowed side input would hold the whole stage back for each window. */
static bool has_movable_side_inputs(const tb_dataflow *graph, const tb_primitive *step)
{
    if (!step->leaf || !step->leaf->side_count ||
        step->transform->n_inputs != step->leaf->side_count + 1 ||
        step->payload->n_side_inputs != step->leaf->side_count)
        return false;
    for (uint32_t i = 0; i < step->leaf->side_count; i++) {
        const tb_dataflow_edge *side = tb_leaf_input(graph, step, i + 1);
        if (!side || !side->collection ||
            step->leaf->sides[i].window_fn.kind != TB_WINDOWS_GLOBAL ||
            side->collection->is_bounded != BEAM__IS_BOUNDED__ENUM__BOUNDED)
            return false;
    }
    /* Others, such as a writer's, may be there to make the step wait. */
    return step->leaf->uses != NULL;
}

static tb_primitive *find_holder(tb_dataflow *graph, size_t position)
{
    tb_primitive *step = graph->steps[position], *holder = NULL;
    mark_side_input_sources(graph, position);
    for (tb_primitive *before = step;
         (before = tb_fused_producer(graph, before)) && before->mark != step;) {
        holder = before;
        if (holder->payload->n_side_inputs)
            return holder;
    }
    /* To cut a stage there would gain nothing, and could part an earlier step from its holder. */
    return holder && tb_fusion_of(graph, holder) == TB_UNFUSED ? holder : NULL;
}

static void move_side_inputs(tb_dataflow *graph, size_t position, tb_primitive *holder)
{
    tb_draft *draft = &graph->draft;
    tb_primitive *step = graph->steps[position];
    tb_leaf_side *sides = tb_draft_array(draft, step->leaf->side_count, sizeof *sides);
    if (!sides)
        return;
    for (uint32_t i = 0; i < step->leaf->side_count; i++) {
        const char *tag = tb_draft_text(draft, TB_SIDE_INPUT_TAG, i);
        sides[i] = step->leaf->sides[i];
        sides[i].hoisted_tag = tb_draft_text(draft, TB_HOISTED_PREFIX "%zu_%u", position, i);
        tb_add_side_input(graph, holder, sides[i].hoisted_tag,
                          tb_map_get(TB_MAP(step->transform, inputs), tag),
                          tb_map_get(TB_MAP(step->payload, side_inputs), tag));
    }

    const char *main = tb_map_get(TB_MAP(step->transform, inputs), TB_MAIN_INPUT_TAG);
    step->transform->n_inputs = step->payload->n_side_inputs = 0;
    tb_draft_put(draft, step->transform, "inputs", TB_MAIN_INPUT_TAG, main);
    step->leaf->sides = sides;
    step->is_changed = true;
}

void tb_hoist_side_inputs(tb_dataflow *graph)
{
    for (size_t position = graph->step_count; position-- > 0 && !graph->draft.failed;) {
        if (!has_movable_side_inputs(graph, graph->steps[position]))
            continue;
        tb_primitive *holder = find_holder(graph, position);
        if (holder)
            move_side_inputs(graph, position, holder);
    }
}
