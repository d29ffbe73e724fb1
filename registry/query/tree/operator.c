#include "query/tree/operator.h"

#include <math.h>

enum {
    /* A join of hot keys can give far more rows than either input has. */
    GUESS_MARGIN = 8,
    USUAL_LIST_SIZE = 10
};

static bool gives_right_side(const tb_operator *join)
{
    tb_join_kind kind = join->join.kind;
    return kind != TB_JOIN_SEMI && kind != TB_JOIN_ANTI && kind != TB_JOIN_MARK;
}

static tb_attributes list_outputs(tb_planner *p, const tb_operator *op)
{
    tb_attributes passed = {0};
    if (op->kind == TB_OP_AGGREGATE)
        passed = op->keys;
    else if (op->inputs.count && !op->operands.count)
        passed = op->inputs.items[0]->gives;
    if (op->kind == TB_OP_JOIN && gives_right_side(op))
        passed = tb_attributes_union(p, passed, op->inputs.items[1]->gives);
    return op->made.count ? tb_attributes_union(p, passed, op->made) : passed;
}

static tb_size estimate_join(const tb_operator *op)
{
    tb_size left = op->inputs.items[0]->size, right = op->inputs.items[1]->size;
    if (!gives_right_side(op) || op->join.kind == TB_JOIN_SINGLE ||
        (op->join.is_asof && op->join.kind <= TB_JOIN_LEFT))
        return left;
    double larger = fmax(left.rows, right.rows), pairs = fmax(left.rows, 1) * fmax(right.rows, 1);
    if (op->join.keys.count && pairs > larger * GUESS_MARGIN)
        return (tb_size){larger, true};
    return (tb_size){pairs + (op->join.kind == TB_JOIN_FULL), left.is_guess || right.is_guess};
}

static tb_size estimate(const tb_operator *op)
{
    tb_size sum = {0};
    for (size_t i = 0; i < op->inputs.count; i++) {
        sum.rows += op->inputs.items[i]->size.rows;
        sum.is_guess |= op->inputs.items[i]->size.is_guess;
    }
    switch (op->kind) {
    case TB_OP_SCAN:
    case TB_OP_LOCAL:
    case TB_OP_SHARED:
        return op->size;
    case TB_OP_JOIN:
        return estimate_join(op);
    case TB_OP_AGGREGATE:
        return op->keys.count ? sum : (tb_size){1};
    case TB_OP_LIMIT:
        return op->limit.count >= 0 && (double)op->limit.count < sum.rows
                   ? (tb_size){(double)op->limit.count}
                   : sum;
    case TB_OP_UNNEST:
    case TB_OP_LATERAL:
        return (tb_size){sum.rows * USUAL_LIST_SIZE, true};
    case TB_OP_OPAQUE:
        return (tb_size){INFINITY};
    default:
        return sum;
    }
}

tb_operator *tb_operator_new(tb_planner *p, tb_operator spec, tb_operator *input)
{
    tb_operator *op = tb_planner_alloc(p, 1, sizeof *op);
    *op = spec;
    if (input)
        TB_PUSH(p, &op->inputs, input);
    op->gives = list_outputs(p, op);
    op->size = estimate(op);
    for (size_t i = 0; i < op->inputs.count; i++)
        op->is_volatile |= op->inputs.items[i]->is_volatile;
    for (size_t i = 0; i < op->terms.count; i++)
        op->is_volatile |= op->terms.items[i].is_volatile;
    return op;
}

tb_attribute *tb_operator_compute(tb_planner *p, tb_operator **root, tb_term term)
{
    tb_attribute *plain = tb_syntax_attribute(p, term.syntax);
    if (plain)
        return plain;
    tb_terms terms = tb_terms_of(p, term);
    tb_attributes made = tb_terms_define(p, terms);
    *root = tb_operator_new(p, (tb_operator){TB_OP_PROJECT, .made = made, .terms = terms}, *root);
    return made.items[0];
}

tb_shared *tb_shared_new(tb_planner *p, tb_operator *root)
{
    tb_shared *shared = tb_planner_alloc(p, 1, sizeof *shared);
    shared->root = root;
    TB_PUSH(p, &p->shared, shared);
    return shared;
}

tb_operator *tb_shared_read(tb_planner *p, tb_shared *shared, tb_attributes columns,
                            tb_attributes made)
{
    tb_operator spec = {TB_OP_SHARED, .made = made, .shared = shared, .size = shared->root->size};
    TB_PUSH(p, &spec.operands, columns);
    return tb_operator_new(p, spec, NULL);
}

tb_attributes tb_sort_attributes(tb_planner *p, tb_sort_keys order)
{
    tb_attributes attributes = {0};
    for (size_t i = 0; i < order.count; i++)
        TB_PUSH(p, &attributes, order.items[i].attribute);
    return attributes;
}

double tb_operator_bytes(const tb_operator *op, tb_attributes attributes)
{
    double width = attributes.count ? 0 : TB_FIELD_BYTES;
    for (size_t i = 0; i < attributes.count; i++)
        width += attributes.items[i]->width_bytes;
    return op->size.rows * width * (op->size.is_guess ? GUESS_MARGIN : 1);
}
