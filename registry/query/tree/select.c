/* One SELECT, as operators in the order in which SQL applies its clauses. */
#include "query/plan/lexer.h"
#include "query/tree/read.h"

static tb_operator *add_limit(tb_planner *p, tb_operator *input, int64_t count, int64_t offset)
{
    return tb_operator_new(p, (tb_operator){TB_OP_LIMIT, .limit = {count, offset}}, input);
}

/* A share of the rows is a filter, and a number of them is a top-N. */
static tb_operator *add_sample(tb_planner *p, tb_operator *root, const json_t *sample)
{
    const json_t *size = tb_part(tb_part(sample, "sample_size"), "value");
    tb_attribute *draw =
        tb_operator_compute(p, &root, tb_term_of(p, tb_syntax_call(p, "random", NULL)));
    if (json_is_true(tb_part(sample, "is_percentage"))) {
        tb_term is_drawn = {
            tb_format(p, "%s * 1e11 < %.0f", draw->name, json_number_value(size) * 1e9),
            tb_attributes_of(p, draw), .label = "a sample"};
        return tb_filter_new(p, root, tb_terms_of(p, is_drawn));
    }
    tb_operator order = {TB_OP_ORDER};
    TB_PUSH(p, &order.order, (tb_sort_key){draw, "ASC NULLS LAST"});
    return add_limit(p, tb_operator_new(p, order, root), json_integer_value(size), 0);
}

static tb_attribute *compute(tb_planner *p, tb_operator **root, const json_t *expression)
{
    return tb_operator_compute(p, root, tb_term_of(p, expression));
}

static tb_attributes compute_keys(tb_planner *p, tb_operator **root, const json_t *expressions)
{
    tb_attributes keys = {0};
    for (size_t i = 0; i < json_array_size(expressions); i++)
        TB_PUSH(p, &keys, compute(p, root, json_array_get(expressions, i)));
    return keys;
}

static json_t *add_term(tb_planner *p, tb_operator *spec, const json_t *expression)
{
    tb_terms term = tb_terms_of(p, tb_term_of(p, expression));
    tb_attribute *made = tb_terms_define(p, term).items[0];
    TB_PUSH(p, &spec->terms, term.items[0]);
    TB_PUSH(p, &spec->made, made);
    return tb_syntax_reference(p, made);
}

typedef struct windows {
    tb_operator *root;
    TB_LIST(tb_operator) specs; /* One for each way of partitioning. */
} windows;

static json_t *take_window(tb_planner *p, const json_t *node, void *self)
{
    windows *found = self;
    if (!tb_syntax_has(node, "class", "WINDOW"))
        return NULL;
    tb_attributes keys = compute_keys(p, &found->root, tb_part(node, "partitions"));
    json_t *partitions = tb_syntax_new(p, "[]");
    for (size_t i = 0; i < keys.count; i++)
        if (json_array_append(partitions, tb_syntax_reference(p, keys.items[i])) != 0)
            tb_planner_fail(p, TB_NOMEM, "out of memory");
    size_t at = 0;
    while (at < found->specs.count && !(tb_attributes_within(keys, found->specs.items[at].keys) &&
                                        tb_attributes_within(found->specs.items[at].keys, keys)))
        at++;
    if (at == found->specs.count)
        TB_PUSH(p, &found->specs, (tb_operator){TB_OP_WINDOW, .keys = keys});
    return add_term(p, &found->specs.items[at], tb_syntax_with(p, node, "partitions", partitions));
}

static json_t *add_windows(tb_planner *p, tb_operator **root, const json_t *upper)
{
    windows found = {*root};
    json_t *rest = tb_syntax_rewrite(p, upper, take_window, &found);
    /* Coarser partitions come first: a shuffle for them may serve the finer ones too. */
    for (size_t added = 0, key_count = 0; added < found.specs.count; key_count++)
        for (size_t i = 0; i < found.specs.count; i++)
            if (found.specs.items[i].keys.count == key_count)
                found.root = tb_operator_new(p, found.specs.items[i], found.root), added++;
    *root = found.root;
    return rest;
}

static json_t *take_unnest(tb_planner *p, const json_t *node, void *spec)
{
    return tb_syntax_has(node, "function_name", "unnest") ? add_term(p, spec, node) : NULL;
}

static json_t *add_unnests(tb_planner *p, tb_operator **root, const json_t *upper)
{
    tb_operator spec = {TB_OP_UNNEST};
    json_t *rest = tb_syntax_rewrite(p, upper, take_unnest, &spec);
    if (spec.terms.count)
        *root = tb_operator_new(p, spec, *root);
    return rest;
}

static tb_attributes add_select_list(tb_planner *p, tb_operator **root, const json_t *items)
{
    tb_operator spec = {TB_OP_PROJECT};
    for (size_t i = 0; i < json_array_size(items); i++)
        if (!tb_syntax_attribute(p, json_array_get(items, i)))
            TB_PUSH(p, &spec.terms, tb_term_of(p, json_array_get(items, i)));
    spec.made = tb_terms_define(p, spec.terms);
    tb_attributes columns = {0};
    for (size_t i = 0, made = 0; i < json_array_size(items); i++) {
        tb_attribute *plain = tb_syntax_attribute(p, json_array_get(items, i));
        TB_PUSH(p, &columns, plain ? plain : spec.made.items[made++]);
    }
    if (spec.terms.count)
        *root = tb_operator_new(p, spec, *root);
    return columns;
}

static const json_t *find_modifier(const json_t *modifiers, const char *type)
{
    for (size_t i = 0; i < json_array_size(modifiers); i++)
        if (tb_syntax_is(json_array_get(modifiers, i), type))
            return json_array_get(modifiers, i);
    return NULL;
}

static tb_sort_keys compute_order(tb_planner *p, tb_operator **root, const json_t *orders)
{
    tb_sort_keys keys = {0};
    for (size_t i = 0; i < json_array_size(orders); i++) {
        const json_t *order = json_array_get(orders, i), *key = tb_part(order, "expression");
        const char *direction =
            tb_format(p, "%s NULLS %s", tb_syntax_is(order, "DESCENDING") ? "DESC" : "ASC",
                      tb_syntax_has(order, "null_order", "NULLS FIRST") ? "FIRST" : "LAST");
        /* The plan says so of every string, which is how one with no collation sorts anyway. */
        const tb_attribute *text = tb_syntax_attribute(p, tb_part(key, "child"));
        if (text && !text->collation && tb_is_one_of(tb_json_text(key, "collation"), "C"))
            key = tb_part(key, "child");
        TB_PUSH(p, &keys, (tb_sort_key){compute(p, root, key), direction});
    }
    return keys;
}

static void add_modifiers(tb_planner *p, tb_relation *rows, const json_t *modifiers)
{
    const json_t *distinct = find_modifier(modifiers, "DISTINCT_MODIFIER");
    const json_t *limit = find_modifier(modifiers, "LIMIT_MODIFIER");
    tb_sort_keys order = compute_order(
        p, &rows->root, tb_part(find_modifier(modifiers, "ORDER_MODIFIER"), "orders"));
    if (distinct) {
        tb_attributes keys = compute_keys(p, &rows->root, tb_part(distinct, "distinct_on_targets"));
        tb_operator spec = {TB_OP_DISTINCT, .keys = keys.count ? keys : rows->columns,
                            .order = order};
        rows->root = tb_operator_new(p, spec, rows->root);
    }
    if (order.count)
        rows->root = tb_operator_new(p, (tb_operator){TB_OP_ORDER, .order = order}, rows->root);
    int64_t count, offset;
    if (limit)
        rows->root = add_limit(p, rows->root,
                               tb_syntax_integer(tb_part(limit, "limit"), &count) ? count : -1,
                               tb_syntax_integer(tb_part(limit, "offset"), &offset) ? offset : 0);
}

/* A grouping set may have one of two equal columns, so they cannot stay one attribute. */
static tb_operator *separate_columns(tb_planner *p, tb_operator *root, tb_bindings bindings)
{
    tb_operator copies = {TB_OP_PROJECT};
    tb_attributes seen = {0};
    for (size_t i = 0; i < bindings.count; i++) {
        tb_attribute **column = &bindings.items[i].attribute;
        if (tb_attributes_find(seen, *column) < 0) {
            TB_PUSH(p, &seen, *column);
        } else {
            TB_PUSH(p, &copies.terms, (tb_term){(*column)->name, tb_attributes_of(p, *column)});
            TB_PUSH(p, &copies.made, *column = tb_attribute_like(p, *column));
        }
    }
    return copies.made.count ? tb_operator_new(p, copies, root) : root;
}

tb_relation tb_read_select(tb_planner *p, const json_t *select, tb_cte *ctes)
{
    tb_bindings bindings = {0};
    tb_operator *root = tb_read_table(p, tb_part(select, "from_table"), ctes, &bindings);
    if (tb_part(select, "sample"))
        root = add_sample(p, root, tb_part(select, "sample"));
    tb_terms conditions = {0};
    tb_terms_add_conjuncts(p, &conditions,
                           tb_resolve(p, tb_part(select, "where_clause"), bindings));
    root = tb_filter_new(p, root, conditions);
    if (json_array_size(tb_part(select, "group_sets")) > 1)
        root = separate_columns(p, root, bindings);

    /* Each operator takes its calls out of the clauses that are computed after it. */
    const json_t *aliased = tb_part(select, "select_list");
    json_t *items = tb_syntax_new(p, "[]");
    for (size_t i = 0; i < json_array_size(aliased); i++)
        if (json_array_append(items, tb_syntax_with(p, json_array_get(aliased, i), "alias", NULL)))
            tb_planner_fail(p, TB_NOMEM, "out of memory");
    json_t *upper =
        tb_resolve(p, tb_syntax_new(p, "[OO*]", items, tb_part(select, "modifiers")), bindings);
    upper =
        tb_read_grouping(p, &root, tb_resolve(p, tb_part(select, "group_expressions"), bindings),
                         tb_part(select, "group_sets"), upper);
    upper = add_unnests(p, &root, add_windows(p, &root, upper));
    tb_attributes columns = add_select_list(p, &root, json_array_get(upper, 0));
    tb_relation rows = {root, columns};
    add_modifiers(p, &rows, json_array_get(upper, 1));
    return rows;
}
