/* FnApiRunner and Prism fuse a step with its producer unless one of its side inputs is made from
 * that stage's own rows. So when two tables are looked up in each other, each lookup joins the
 * stage that makes the other's table, and neither stage can start. Such a step gets one more side
 * input, which it never reads: one that the stage makes. The runner then begins a stage there. */
#include "expansion/optimizer/dataflow.h"
#include "expansion/urns.h"

/* A step to search from, and the last side input on the way to it. */
typedef struct lead {
    size_t step;
    const char *side_input;
} lead;

typedef struct member {
    size_t root;        /* The first step of its stage. */
    size_t next;        /* In that stage, or NONE. */
    size_t walked_in;   /* The number of the last walk that reached it. */
    size_t searched_in; /* And of the last search that reached the stage that it begins. */
} member;

typedef struct stages {
    tb_dataflow *graph;
    member *members; /* By position in the graph, as are all steps here. */
    size_t *walk;
    lead *leads;
    size_t walk_count;
    size_t search_count;
} stages;

static const size_t NONE = SIZE_MAX;

static const Beam__PTransform *transform_at(const stages *all, size_t step)
{
    return all->graph->steps[step]->transform;
}

static size_t producer_of(const stages *all, size_t step, size_t input)
{
    const tb_primitive *producer =
        tb_dataflow_edge_of(all->graph, transform_at(all, step)->inputs[input]->value)->producer;
    return producer ? producer->position : NONE;
}

static bool is_side_input(const stages *all, size_t step, size_t input)
{
    const tb_primitive *own = all->graph->steps[step];
    return own->payload &&
           tb_map_get(TB_MAP(own->payload, side_inputs), own->transform->inputs[input]->key);
}

/* Whether `step` is `source`, or takes anything that is made from its output. */
static bool depends_on(stages *all, size_t step, size_t source)
{
    size_t count = 0, number = ++all->walk_count;
    for (all->walk[count++] = step; count && step != NONE;) {
        step = all->walk[--count];
        if (step == source)
            return true;
        for (size_t i = 0; i < transform_at(all, step)->n_inputs; i++) {
            size_t producer = producer_of(all, step, i);
            if (producer != NONE && all->members[producer].walked_in != number) {
                all->members[producer].walked_in = number;
                all->walk[count++] = producer;
            }
        }
    }
    return false;
}

static bool is_runners(const stages *all, size_t step)
{
    if (all->graph->steps[step]->leaf)
        return false;
    const Beam__PTransform *transform = transform_at(all, step);
    const char *urn = tb_spec_urn(transform->spec);
    return strcmp(urn, TB_URN_IMPULSE) == 0 || strcmp(urn, TB_URN_GROUP_BY_KEY) == 0 ||
           (strcmp(urn, TB_URN_FLATTEN) == 0 && transform->n_inputs > 1);
}

/* As the runner will choose it, once the roots of the steps that feed this one are known. */
static size_t find_root(stages *all, size_t step)
{
    const Beam__PTransform *own = transform_at(all, step);
    const tb_leaf *leaf = all->graph->steps[step]->leaf;
    size_t main = NONE, main_count = 0;
    for (size_t i = 0; i < own->n_inputs; i++) {
        if (!is_side_input(all, step, i)) {
            main = producer_of(all, step, i);
            main_count++;
        }
    }
    if (main_count != 1 || main == NONE || main <= step ||
        (leaf && (leaf->state_count || leaf->timer_count)))
        return step;
    const Beam__PTransform *before = transform_at(all, main);
    if (is_runners(all, step) || is_runners(all, main) ||
        (*own->environment_id && *before->environment_id &&
         strcmp(own->environment_id, before->environment_id) != 0))
        return step;
    size_t root = all->members[main].root;
    for (size_t i = 0; i < own->n_inputs; i++)
        if (is_side_input(all, step, i) && depends_on(all, producer_of(all, step, i), root))
            return step;
    return root;
}

/* Hoisting has moved only side inputs, so a step still comes before its main input's producer. */
static void fuse(stages *all)
{
    for (size_t step = all->graph->step_count; step-- > 0;) {
        member *own = &all->members[step];
        own->root = find_root(all, step);
        own->next = own->root == step ? NONE : all->members[own->root].next;
        if (own->root != step)
            all->members[own->root].next = step;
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
    const Beam__PTransform *transform = transform_at(all, from.step);
    for (size_t i = 0; i < transform->n_inputs; i++) {
        size_t producer = producer_of(all, from.step, i);
        bool is_side = is_side_input(all, from.step, i);
        if (producer == NONE || !(is_side || follows_main))
            continue;
        size_t root = all->members[producer].root;
        if (all->members[root].searched_in == all->search_count)
            continue;
        all->members[root].searched_in = all->search_count;
        all->leads[(*count)++] =
            (lead){root, is_side ? transform->inputs[i]->value : from.side_input};
    }
}

/* A side input that the step's stage makes, and for which the step's own side inputs wait; or NULL.
 * A cycle through a step that depends on this one is left to that step. */
static const char *find_cycle(stages *all, size_t step)
{
    size_t count = 0;
    all->search_count++;
    follow_inputs(all, (lead){step}, false, &count);
    while (count) {
        lead stage = all->leads[--count];
        if (stage.step == all->members[step].root)
            return stage.side_input;
        follow_inputs(all, stage, true, &count);
        for (size_t next = stage.step; (next = all->members[next].next) != NONE;)
            if (transform_at(all, next)->n_inputs > 1 && !depends_on(all, next, step))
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
                  tb_draft_array(draft, count + 1, sizeof *all.walk),
                  tb_draft_array(draft, count + 1, sizeof *all.leads)};
    if (draft->failed)
        return;
    fuse(&all);
    for (size_t position = count; position-- > 0 && !draft->failed;) {
        tb_primitive *step = graph->steps[position];
        if (!step->leaf || !step->payload->n_side_inputs || !step->payload->side_inputs[0]->value ||
            all.members[position].root == position)
            continue;
        const char *side_input = find_cycle(&all, position);
        if (side_input && is_table(graph, side_input)) {
            add_unread_side_input(graph, step, side_input);
            fuse(&all);
        }
    }
}
