/* GROUP BY and aggregates.
 *
 * Grouping sets become one plain grouping: each row is repeated for each set, with the set's number
 * as a key, and with the keys that the set lacks made null. An empty set gives a row even if there
 * is no input, so a seed row is added for it, which every aggregate filters out. */
#include "query/plan/label.h"
#include "query/tree/read.h"

typedef struct grouping {
    const json_t *groups;
    const json_t *sets;
    tb_attributes keys; /* For each of `groups`. */
    tb_operator aggregate;
    tb_operator after; /* Computes GROUPING(). */
} grouping;

static bool set_has(const grouping *self, size_t set, size_t group)
{
    const json_t *members = json_array_get(self->sets, set);
    for (size_t i = 0; i < json_array_size(members); i++)
        if (json_integer_value(json_array_get(members, i)) == (json_int_t)group)
            return true;
    return false;
}

static size_t find_group(const grouping *self, const json_t *expression)
{
    size_t at = 0;
    while (at < self->keys.count && !json_equal(json_array_get(self->groups, at), expression))
        at++;
    return at;
}

static void repeat_for_sets(tb_planner *p, tb_operator **root, grouping *self)
{
    size_t set_count = json_array_size(self->sets);
    tb_attribute *number = tb_attribute_new(p, "the grouping set", "BIGINT", NULL);
    tb_term numbers = {tb_format(p, "unnest(range(%zu))", set_count)};
    tb_size size = (*root)->size;
    *root = tb_operator_new(p,
                            (tb_operator){TB_OP_UNNEST, .made = tb_attributes_of(p, number),
                                          .terms = tb_terms_of(p, numbers)},
                            *root);
    (*root)->size = (tb_size){size.rows * (double)set_count, size.is_guess};

    tb_operator masks = {TB_OP_PROJECT};
    for (size_t group = 0; group < self->keys.count; group++) {
        tb_attribute *key = self->keys.items[group];
        tb_texts sets = {0};
        for (size_t set = 0; set < set_count; set++)
            TB_PUSH(p, &sets, set_has(self, set, group) ? "true" : "false");
        tb_term mask = {tb_format(p, "CASE WHEN [%s][%s + 1] THEN %s END", tb_joined(p, sets, ", "),
                                  number->name, key->name),
                        tb_attributes_of(p, key)};
        TB_PUSH(p, &mask.uses, number);
        TB_PUSH(p, &masks.terms, mask);
        TB_PUSH(p, &masks.made, self->keys.items[group] = tb_attribute_like(p, key));
    }
    self->aggregate.grouping.set_number = number;
    for (size_t set = 0; set < set_count; set++)
        if (!json_array_size(json_array_get(self->sets, set)))
            TB_PUSH(p, &self->aggregate.grouping.empty_sets, set);
    if (self->aggregate.grouping.empty_sets.count) {
        self->aggregate.grouping.is_real = tb_attribute_new(p, "true", "BOOLEAN", NULL);
        TB_PUSH(p, &masks.made, self->aggregate.grouping.is_real);
        TB_PUSH(p, &masks.terms, (tb_term){"true"});
    }
    *root = tb_operator_new(p, masks, *root);
}

static json_t *take_aggregate(tb_planner *p, grouping *self, const json_t *call)
{
    const tb_attribute *is_real = self->aggregate.grouping.is_real;
    const json_t *filter = tb_part(call, "filter");
    if (is_real && filter)
        filter =
            tb_syntax_new(p, "{ss ss s[OO]}", "class", "CONJUNCTION", "type", "CONJUNCTION_AND",
                          "children", tb_syntax_reference(p, is_real), filter);
    else if (is_real)
        filter = tb_syntax_reference(p, is_real);
    tb_term term = tb_term_of(p, tb_syntax_with(p, call, "filter", filter));
    tb_attribute *made = tb_terms_define(p, tb_terms_of(p, term)).items[0];
    TB_PUSH(p, &self->aggregate.terms, term);
    TB_PUSH(p, &self->aggregate.made, made);
    return tb_syntax_reference(p, made);
}

static json_t *take_grouping_function(tb_planner *p, grouping *self, const json_t *call)
{
    const json_t *arguments = tb_part(call, "children");
    tb_attribute *number = self->aggregate.grouping.set_number;
    tb_term term = {"CAST(0 AS BIGINT)"};
    if (number) {
        tb_texts values = {0};
        for (size_t set = 0; set < json_array_size(self->sets); set++) {
            unsigned long long bits = 0;
            for (size_t i = 0; i < json_array_size(arguments); i++)
                bits =
                    bits << 1 | !set_has(self, set, find_group(self, json_array_get(arguments, i)));
            TB_PUSH(p, &values, tb_format(p, "%llu", bits));
        }
        term = (tb_term){
            tb_format(p, "CAST([%s][%s + 1] AS BIGINT)", tb_joined(p, values, ", "), number->name),
            tb_attributes_of(p, number)};
    }
    tb_attribute *made = tb_attribute_new(p, tb_label(p, call), "BIGINT", NULL);
    TB_PUSH(p, &self->after.terms, term);
    TB_PUSH(p, &self->after.made, made);
    return tb_syntax_reference(p, made);
}

static json_t *take_grouped(tb_planner *p, const json_t *node, void *self)
{
    if (tb_is_aggregate_call(p, node))
        return take_aggregate(p, self, node);
    if (tb_syntax_is(node, "GROUPING_FUNCTION"))
        return take_grouping_function(p, self, node);
    const tb_attributes *keys = &((grouping *)self)->keys;
    size_t group = find_group(self, node);
    return group < keys->count ? tb_syntax_reference(p, keys->items[group]) : NULL;
}

json_t *tb_read_grouping(tb_planner *p, tb_operator **root, const json_t *groups,
                         const json_t *sets, const json_t *upper)
{
    grouping self = {groups, sets, .aggregate = {TB_OP_AGGREGATE}, .after = {TB_OP_PROJECT}};
    bool is_plain = json_array_size(sets) <= 1;
    for (size_t i = 0; i < json_array_size(groups); i++) {
        TB_PUSH(p, &self.keys,
                tb_operator_compute(p, root, tb_term_of(p, json_array_get(groups, i))));
        is_plain &= set_has(&self, 0, i);
    }
    self.aggregate.grouping = (__typeof__(self.aggregate.grouping)){0};
    if (!is_plain)
        repeat_for_sets(p, root, &self);
    json_t *rest = tb_syntax_rewrite(p, upper, take_grouped, &self);
    if (!json_array_size(sets) && !self.aggregate.terms.count)
        return rest;

    self.aggregate.keys = tb_attributes_union(p, self.keys, (tb_attributes){0});
    if (!is_plain)
        TB_PUSH(p, &self.aggregate.keys, self.aggregate.grouping.set_number);
    *root = tb_operator_new(p, self.aggregate, *root);
    if (self.after.terms.count)
        *root = tb_operator_new(p, self.after, *root);
    return rest;
}
