/* Flink and Spark start a new stage at each step that has a side input, and would pass every row
 * through the JVM between two lookups. So side inputs move to the first step of the chain, and the
 * step that reads one finds it there, by its tag. */
#include "expansion/optimizer/fusion.h"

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

static tb_primitive *find_holder(tb_dataflow *graph, tb_primitive *step)
{
    tb_primitive *holder = step;
    tb_fusion fusion;
    while ((fusion = tb_fusion_of(graph, holder)) == TB_FUSED) {
        holder = tb_leaf_input(graph, holder, 0)->producer;
        if (tb_side_inputs_depend_on(graph, step, holder))
            return NULL;
        if (holder->payload->n_side_inputs)
            return holder;
    }
    /* To cut a stage there would gain nothing, and could part an earlier step from its holder. */
    return holder != step && fusion == TB_UNFUSED ? holder : NULL;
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
        tb_primitive *holder = find_holder(graph, graph->steps[position]);
        if (holder)
            move_side_inputs(graph, position, holder);
    }
}
