/* Makes joins: finds their keys, and restates those that could not otherwise be spread over tasks.
 */
#include "query/tree/read.h"

static bool is_key(tb_planner *p, tb_operator *const sides[2], tb_term condition, tb_join_key *out)
{
    out->is_null_safe = tb_syntax_is(condition.syntax, "COMPARE_NOT_DISTINCT_FROM");
    if (condition.is_volatile ||
        !(out->is_null_safe || tb_syntax_is(condition.syntax, "COMPARE_EQUAL")))
        return false;
    const json_t *operands[] = {tb_part(condition.syntax, "left"),
                                tb_part(condition.syntax, "right")};
    tb_attributes uses[] = {tb_syntax_uses(p, operands[0]), tb_syntax_uses(p, operands[1])};
    for (int first = 0; first < 2 && uses[0].count && uses[1].count; first++) {
        if (tb_attributes_within(uses[first], sides[0]->gives) &&
            tb_attributes_within(uses[!first], sides[1]->gives)) {
            out->sides[0] = tb_term_of(p, operands[first]);
            out->sides[1] = tb_term_of(p, operands[!first]);
            return true;
        }
    }
    return false;
}

static tb_operator *add_join(tb_planner *p, tb_operator spec, tb_operator *left, tb_operator *right)
{
    TB_PUSH(p, &spec.inputs, left);
    return tb_operator_new(p, spec, right);
}

static tb_operator *read_again(tb_planner *p, tb_shared *shared)
{
    return tb_shared_read(p, shared, shared->root->gives, shared->root->gives);
}

/* With no key, one side must be broadcast, and a broadcast side cannot tell which of its rows never
 * matched. So a full join is a left join, and then the right rows that have no partner. */
static tb_operator *split_full_join(tb_planner *p, tb_operator *left, tb_operator *right,
                                    tb_terms conditions)
{
    tb_shared *lefts = tb_shared_new(p, left), *rights = tb_shared_new(p, right);
    tb_operator *matched = tb_join_new(p, TB_JOIN_LEFT, false, read_again(p, lefts),
                                       read_again(p, rights), conditions, NULL);
    tb_operator *alone = tb_join_new(p, TB_JOIN_ANTI, false, read_again(p, rights),
                                     read_again(p, lefts), conditions, NULL);
    tb_operator nulls = {TB_OP_PROJECT, .made = tb_attributes_like(p, left->gives)};
    for (size_t i = 0; i < nulls.made.count; i++)
        TB_PUSH(p, &nulls.terms, (tb_term){nulls.made.items[i]->prototype});

    tb_operator both = {TB_OP_UNION, .made = matched->gives};
    TB_PUSH(p, &both.inputs, matched);
    TB_PUSH(p, &both.operands, matched->gives);
    TB_PUSH(p, &both.operands, tb_attributes_union(p, nulls.made, right->gives));
    return tb_operator_new(p, both, tb_operator_new(p, nulls, alone));
}

/* `x IN (large table)` is NULL if any task's share of that table holds a NULL. So the matches come
 * from a left join, and the rest from two counts that are broadcast. */
static tb_operator *split_mark_join(tb_planner *p, tb_operator *left, tb_operator *right,
                                    tb_join_key key, tb_attribute *mark)
{
    tb_attribute *sought = tb_operator_compute(p, &left, key.sides[0]);
    tb_attribute *value = tb_operator_compute(p, &right, key.sides[1]);
    tb_attributes only = tb_attributes_of(p, value);
    tb_shared *values = tb_shared_new(p, right);

    tb_operator *distinct = tb_operator_new(p, (tb_operator){TB_OP_DISTINCT, .keys = only},
                                            tb_shared_read(p, values, only, only));
    json_t *are_equal =
        tb_syntax_new(p, "{ss ss sO sO}", "class", "COMPARISON", "type", "COMPARE_EQUAL", "left",
                      tb_syntax_reference(p, sought), "right", tb_syntax_reference(p, value));
    tb_operator *root = tb_join_new(p, TB_JOIN_LEFT, false, left, distinct,
                                    tb_terms_of(p, tb_term_of(p, are_equal)), NULL);
    root->size = left->size;

    tb_operator counts = {TB_OP_AGGREGATE, .grouping = {{0}}};
    TB_PUSH(p, &counts.terms, tb_term_of(p, tb_syntax_call(p, "count_star", NULL)));
    TB_PUSH(p, &counts.terms,
            tb_term_of(p, tb_syntax_call(p, "count", tb_syntax_reference(p, value))));
    counts.made = tb_terms_define(p, counts.terms);
    root = tb_join_new(p, TB_JOIN_INNER, false, root,
                       tb_operator_new(p, counts, tb_shared_read(p, values, only, only)),
                       (tb_terms){0}, NULL);

    const char *all = counts.made.items[0]->name, *not_null = counts.made.items[1]->name;
    tb_term is_in = {tb_format(p,
                               "CASE WHEN %s IS NOT NULL THEN true WHEN %s = 0 THEN false "
                               "WHEN %s IS NULL OR %s < %s THEN NULL ELSE false END",
                               value->name, all, sought->name, not_null, all),
                     tb_attributes_union(p, counts.made, only)};
    TB_PUSH(p, &is_in.uses, sought);
    tb_operator spec = {TB_OP_PROJECT, .made = tb_attributes_of(p, mark),
                        .terms = tb_terms_of(p, is_in)};
    return tb_operator_new(p, spec, root);
}

static bool is_large_list(tb_planner *p, const tb_operator *right, tb_join_key key)
{
    tb_attributes value = tb_terms_define(p, tb_terms_of(p, key.sides[1]));
    return tb_operator_bytes(right, value) > (double)p->options->broadcast_threshold_bytes &&
           !tb_kind_is_nested(tb_attribute_carrier(p, value.items[0]).kind);
}

tb_operator *tb_join_new(tb_planner *p, tb_join_kind kind, bool is_asof, tb_operator *left,
                         tb_operator *right, tb_terms conditions, tb_attribute **mark)
{
    if (kind == TB_JOIN_RIGHT && !is_asof)
        return tb_join_new(p, TB_JOIN_LEFT, false, right, left, conditions, NULL);
    tb_operator spec = {TB_OP_JOIN, .terms = conditions, .join = {kind, is_asof}};
    tb_join_key key;
    for (size_t i = 0; i < conditions.count; i++) {
        /* To a mark join, a comparison with NULL is not the same as a false one. */
        if (is_key(p, (tb_operator *[]){left, right}, conditions.items[i], &key) &&
            (kind != TB_JOIN_MARK || key.is_null_safe))
            TB_PUSH(p, &spec.join.keys, key);
        else
            TB_PUSH(p, &spec.join.others, conditions.items[i]);
    }
    if (kind == TB_JOIN_FULL && !is_asof && !spec.join.keys.count)
        return split_full_join(p, left, right, conditions);
    if (kind != TB_JOIN_MARK || !mark)
        return add_join(p, spec, left, right);

    const char *label = tb_format(p, "any(%s)", tb_terms_labels(p, conditions, " AND "));
    *mark = tb_attribute_new(p, label, "BOOLEAN", NULL);
    if (conditions.count == 1 && !spec.join.keys.count &&
        is_key(p, (tb_operator *[]){left, right}, conditions.items[0], &key) &&
        is_large_list(p, right, key))
        return split_mark_join(p, left, right, key, *mark);
    spec.made = tb_attributes_of(p, *mark);
    return add_join(p, spec, left, right);
}
