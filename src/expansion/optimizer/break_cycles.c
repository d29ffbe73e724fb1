/* FnApiRunner and Prism fuse a step with its producer unless one of its side inputs is made from
 * that stage's own rows. So when two tables are looked up in each other, each lookup joins the
 * stage that makes the other's table, and neither stage can start. Such a step gets one more side
 * input, which it never reads: one that the stage makes. The runner then begins a stage there. */
#include "expansion/optimizer/fusion.h"
#include "expansion/urns.h"

/* A step to search from, and the last side input on the way to it. */
typedef struct lead {
    const tb_primitive *step;
    const char *side_input;
} lead;

typedef struct member {
    tb_primitive *next; /* In its stage, or NULL. */
    size_t searched_in; /* The number of the last search that reached the stage that it begins. */
} member;

typedef struct stages {
    tb_dataflow *graph;
    member *members; /* By position in the graph. */
    lead *leads;
    size_t search_count;
} stages;

static void fuse(stages *all)
{
    tb_find_stage_roots(all->graph);
    for (size_t position = all->graph->step_count; position-- > 0;) {
        tb_primitive *step = all->graph->steps[position];
        member *own = &all->members[position], *root = &all->members[step->stage_root->position];
        own->next = own == root ? NULL : root->next;
        if (own != root)
            root->next = step;
    }
}

/* Any runner can give it to any step. */
static bool is_table(const tb_dataflow *graph, const char *id)
{
    const tb_dataflow_edge *edge = tb_dataflow_edge_of(graph, id);
    tb_window_fn fn;
    return tb_edge_window_fn(graph, edge, &fn) && fn.kind == TB_WINDOWS_GLOBAL &&
           edge->collection->is_bounded == BEAM__IS_BOUNDED__ENUM__BOUNDED;
}

/* Adds a lead for each stage that `from` waits for, and that the search has not reached. */
static void follow_inputs(stages *all, lead from, bool follows_main, size_t *count)
{
    const Beam__PTransform *transform = from.step->transform;
    for (size_t i = 0; i < transform->n_inputs; i++) {
        const tb_primitive *producer = tb_producer_of(all->graph, from.step, i);
        bool is_side = tb_is_side_input(from.step, i);
        if (!producer || !(is_side || follows_main))
            continue;
        member *root = &all->members[producer->stage_root->position];
        if (root->searched_in == all->search_count)
            continue;
        root->searched_in = all->search_count;
        all->leads[(*count)++] =
            (lead){producer->stage_root, is_side ? transform->inputs[i]->value : from.side_input};
    }
}

/* A side input that the step's stage makes, and for which the step's own side inputs wait; or NULL.
 * A cycle through a step that depends on this one is left to that step. */
static const char *find_cycle(stages *all, const tb_primitive *step)
{
    size_t count = 0;
    all->search_count++;
    follow_inputs(all, (lead){step}, false, &count);
    while (count) {
        lead stage = all->leads[--count];
        if (stage.step == step->stage_root)
            return stage.side_input;
        follow_inputs(all, stage, true, &count);
        for (tb_primitive *next = all->members[stage.step->position].next; next;
             next = all->members[next->position].next)
            if (next->transform->n_inputs > 1 && !tb_depends_on(all->graph, next, step))
                follow_inputs(all, (lead){next}, false, &count);
    }
    return NULL;
}

static void add_unread_side_input(tb_dataflow *graph, tb_primitive *step, const char *id)
{
    tb_draft *draft = &graph->draft;
    Beam__SideInput *side = tb_draft_keep(draft, step->payload->side_inputs[0]->value);
    if (!side)
        return;
    side->access_pattern = tb_draft_spec(draft, TB_URN_ITERABLE_SIDE_INPUT, TB_NO_PAYLOAD);
    tb_add_side_input(graph, step, TB_HOISTED_PREFIX "_unread", id, side);
}

void tb_break_stage_cycles(tb_dataflow *graph)
{
    tb_draft *draft = &graph->draft;
    size_t count = graph->step_count;
    stages all = {graph, tb_draft_array(draft, count + 1, sizeof *all.members),
                  tb_draft_array(draft, count + 1, sizeof *all.leads)};
    if (draft->failed)
        return;
    fuse(&all);
    for (size_t position = count; position-- > 0 && !draft->failed;) {
        tb_primitive *step = graph->steps[position];
        if (!step->leaf || !step->payload->n_side_inputs || !step->payload->side_inputs[0]->value ||
            step->stage_root == step)
            continue;
        const char *side_input = find_cycle(&all, step);
        if (side_input && is_table(graph, side_input)) {
            add_unread_side_input(graph, step, side_input);
            fuse(&all);
        }
    }
}
