/* The operators that line up their inputs' columns: UNION, EXCEPT, INTERSECT, and opaque ones. */
#include <math.h>

#include "query/cut/cut.h"

/* One that reads no table, and has room for more clauses. */
static tb_branch *find_local_branch(const tb_flow *flow)
{
    for (size_t i = 0; i < flow->branches.count; i++) {
        tb_branch *branch = flow->branches.items[i];
        if (!branch->source.step && branch->clauses.count < TB_MAX_CLAUSES / 3)
            return branch;
    }
    return NULL;
}

void tb_flow_unite(tb_planner *p, tb_flow *flow, const tb_flow *other)
{
    for (size_t i = 0; i < other->branches.count; i++) {
        tb_branch *next = other->branches.items[i], *local = find_local_branch(flow);
        if (!local || next->source.step) {
            TB_PUSH(p, &flow->branches, next);
            continue;
        }
        const char *names =
            flow->attributes.count ? tb_attributes_names(p, flow->attributes) : "true";
        tb_branch_absorb(p, local, next);
        local->table =
            tb_branch_define(p, local, NULL,
                             tb_format(p, "SELECT %s FROM %s UNION ALL SELECT %s FROM %s", names,
                                       local->table, names, next->table));
    }
    flow->is_single = flow->is_single && other->is_single && tb_flow_is_local(flow);
    flow->is_sorted = false;
    flow->partitioning = (tb_attributes){0};
    flow->shares_stage |= other->shares_stage;
    flow->follows_shared |= other->follows_shared;
}

tb_flow tb_cut_union(tb_planner *p, const tb_operator *op)
{
    tb_flow all = {0};
    for (size_t i = 0; i < op->inputs.count; i++) {
        tb_flow next = tb_cut(p, op->inputs.items[i], false);
        tb_flow_rename(p, &next, op->operands.items[i], op->made);
        if (i == 0)
            all = next;
        else
            tb_flow_unite(p, &all, &next);
    }
    return all;
}

tb_flow tb_cut_set(tb_planner *p, const tb_operator *op)
{
    size_t count = op->inputs.count;
    tb_flow *flows = tb_planner_alloc(p, count, sizeof *flows);
    tb_sending *sendings = tb_planner_alloc(p, count, sizeof *sendings);
    tb_attributes *keys = tb_planner_alloc(p, count, sizeof *keys);
    for (size_t i = 0; i < count; i++) {
        tb_operator *input = op->inputs.items[i];
        flows[i] = tb_cut(p, input, false);
        tb_flow_rename(p, &flows[i], op->operands.items[i], op->made);
        if (!strstr(op->sql, "ALL"))
            tb_flow_select(p, &flows[i],
                           (tb_selection){"DISTINCT", op->made, .note = "partial distinct",
                                          .may_skip_merging = true, .is_partial = true});
        sendings[i] = (tb_sending){&flows[i], .bytes = tb_operator_bytes(input, op->made)};
        keys[i] = op->made;
    }
    tb_flow tasks = tb_flows_shuffle(p, sendings, keys, count);
    tb_texts sides = {0};
    for (size_t i = 0; i < count; i++)
        TB_PUSH(p, &sides, tb_format(p, "FROM %s", sendings[i].table));
    tb_branch *branch = tasks.branches.items[0];
    branch->table =
        tb_branch_define(p, branch, NULL, tb_joined(p, sides, tb_format(p, " %s ", op->sql)));
    TB_PUSH(p, &branch->notes, op->sql);
    return tasks;
}

tb_flow tb_cut_opaque(tb_planner *p, const tb_operator *op)
{
    size_t count = op->inputs.count, sent_count = 0;
    bool is_sorted = op->opaque.has_order;
    tb_flow *flows = tb_planner_alloc(p, count, sizeof *flows);
    tb_sending *sendings = tb_planner_alloc(p, count, sizeof *sendings);
    for (size_t i = 0; i < count; i++) {
        tb_flow *flow = &flows[i];
        *flow = tb_cut(p, op->inputs.items[i], true);
        is_sorted |= flow->is_sorted || flow->order.count;
        if (tb_flow_is_local(flow) && !op->inputs.items[i]->is_volatile)
            continue;
        tb_flow_number_rows(p, flow);
        sendings[sent_count++] = (tb_sending){flow, .bytes = INFINITY};
    }

    tb_flow whole =
        sent_count ? tb_flows_exchange(p, TB_STEP_GATHER, op->opaque.reason, sendings, sent_count)
                   : tb_flow_from(p, (tb_port){0}, (tb_attributes){0});
    tb_branch *branch = whole.branches.items[0];
    for (size_t i = 0, sent = 0; i < count; i++) {
        bool is_sent = sent < sent_count && sendings[sent].flow == &flows[i];
        const char *table = is_sent ? sendings[sent++].table : flows[i].branches.items[0]->table;
        if (!is_sent)
            tb_branch_absorb(p, branch, flows[i].branches.items[0]);
        tb_branch_define(p, branch, op->opaque.table_names.items[i],
                         tb_format(p, "SELECT %s FROM %s %s",
                                   tb_attributes_names(p, op->operands.items[i]), table,
                                   tb_order_sql(p, flows[i].order)));
    }
    branch->table = tb_branch_define(p, branch, NULL, tb_format(p, "FROM %s", op->sql));
    /* Or the first expression that reads these rows would get the blame for a failure. */
    TB_PUSH(p, &branch->probes,
            (tb_probe){tb_format(p, "SELECT max(hash(whole)) FROM %s AS whole", branch->table),
                       tb_format(p, "the part that runs whole (%s)", op->opaque.reason)});
    TB_PUSH(p, &branch->notes, tb_format(p, "in one task: %s", op->opaque.reason));
    whole.is_single = true;
    whole.is_sorted = is_sorted;
    return whole;
}
