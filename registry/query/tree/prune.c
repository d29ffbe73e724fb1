#include "query/tree/prune.h"

static bool has_optional_columns(const tb_operator *op)
{
    return op->kind == TB_OP_PROJECT || op->kind == TB_OP_WINDOW || op->kind == TB_OP_AGGREGATE ||
           op->kind == TB_OP_UNION || op->kind == TB_OP_SHARED;
}

/* The lists may be another operator's too, so these are new ones. */
static void drop_unneeded(tb_planner *p, tb_operator *op)
{
    tb_attributes made = {0};
    tb_terms terms = {0};
    tb_attributes *operands = tb_planner_alloc(p, op->operands.count, sizeof *operands);
    for (size_t i = 0; i < op->made.count; i++) {
        if (tb_attributes_find(op->needed, op->made.items[i]) < 0)
            continue;
        TB_PUSH(p, &made, op->made.items[i]);
        if (op->terms.count)
            TB_PUSH(p, &terms, op->terms.items[i]);
        for (size_t j = 0; j < op->operands.count; j++)
            TB_PUSH(p, &operands[j], op->operands.items[j].items[i]);
    }
    op->made = made;
    op->terms = terms;
    op->operands.items = operands;
}

static void prune(tb_planner *p, tb_operator *op, tb_attributes wanted)
{
    op->needed = tb_attributes_common(p, op->gives, wanted);
    if (has_optional_columns(op))
        drop_unneeded(p, op);
    if (op->kind == TB_OP_SHARED)
        op->shared->needed = tb_attributes_union(p, op->shared->needed, op->operands.items[0]);

    tb_attributes read = tb_attributes_union(p, op->needed, tb_terms_uses(p, op->terms));
    bool is_idle = op->kind == TB_OP_WINDOW && !op->terms.count;
    if (!is_idle)
        read = tb_attributes_union(p, read, op->keys);
    read = tb_attributes_union(p, read, tb_sort_attributes(p, op->order));
    for (size_t i = 0; i < op->inputs.count; i++)
        prune(p, op->inputs.items[i], op->operands.count ? op->operands.items[i] : read);
}

void tb_prune(tb_planner *p, tb_relation result)
{
    prune(p, result.root, result.columns);
    for (size_t i = p->shared.count; i-- > 0;)
        prune(p, p->shared.items[i]->root, p->shared.items[i]->needed);
}
