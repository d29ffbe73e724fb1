/* Queries: their common table expressions, and set operations. */
#include "query/tree/read.h"

#include <strings.h>

static const tb_binding *find_binding(const json_t *names, tb_bindings bindings)
{
    const char *first = json_string_value(json_array_get(names, 0));
    const char *second = json_string_value(json_array_get(names, 1));
    for (size_t i = bindings.count; first && i-- > 0;) {
        const tb_binding *binding = &bindings.items[i];
        if (binding->table
                ? second && !strcmp(binding->table, first) && !strcmp(binding->column, second)
                : !second && !strcmp(binding->column, first))
            return binding;
    }
    return NULL;
}

/* A name with no binding is a lambda's parameter, which must not pass for an attribute. */
static json_t *resolve_parameter(tb_planner *p, const json_t *node)
{
    const char *name = json_string_value(json_array_get(tb_part(node, "column_names"), 0));
    if (!name || (*name != '#' && *name != '@'))
        return NULL;
    return tb_syntax_with(p, node, "column_names",
                          tb_syntax_new(p, "[s]", tb_format(p, "@%s", name)));
}

static json_t *resolve_column(tb_planner *p, const json_t *node, void *bindings)
{
    const tb_binding *binding =
        find_binding(tb_part(node, "column_names"), *(tb_bindings *)bindings);
    if (!binding)
        return resolve_parameter(p, node);
    json_t *reference = tb_syntax_reference(p, binding->attribute);
    return tb_syntax_with(p, reference, "alias", tb_part(node, "alias"));
}

json_t *tb_resolve(tb_planner *p, const json_t *syntax, tb_bindings bindings)
{
    return tb_syntax_rewrite(p, syntax, resolve_column, &bindings);
}

static tb_cte *add_ctes(tb_planner *p, const json_t *query, tb_cte *ctes)
{
    const json_t *entries = tb_part(tb_part(query, "cte_map"), "map");
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        const char *name = tb_json_text(entry, "key");
        tb_cte *cte = tb_planner_alloc(p, 1, sizeof *cte);
        *cte = (tb_cte){entry,
                        tb_syntax_count(query, "table_name", name) -
                            tb_syntax_count(entry, "table_name", name),
                        .outer = ctes};
        ctes = cte;
    }
    return ctes;
}

static tb_relation read_definition(tb_planner *p, const tb_cte *cte)
{
    const json_t *query = tb_part(tb_part(cte->entry, "value"), "query_node");
    if (!tb_syntax_is(query, "RECURSIVE_CTE_NODE"))
        return tb_read_query(p, query, cte->outer);
    json_t *all = tb_syntax_select_all(p, tb_syntax_table(p, tb_json_text(cte->entry, "key")));
    return tb_read_opaque(
        p, tb_syntax_with(p, all, "cte_map", tb_syntax_new(p, "{s[O]}", "map", cte->entry)),
        cte->outer, "each round of a recursive query needs all of the round before", false);
}

tb_relation tb_read_cte(tb_planner *p, const char *name, tb_cte *ctes, const json_t **names)
{
    tb_cte *cte = ctes;
    while (cte && strcasecmp(tb_json_text(cte->entry, "key"), name) != 0)
        cte = cte->outer;
    if (!cte)
        tb_planner_fail(p, TB_UNSUPPORTED, "sql: a pipeline cannot read the table %s", name);
    *names = tb_part(tb_part(cte->entry, "value"), "aliases");
    if (cte->use_count == 1)
        return read_definition(p, cte);
    if (!cte->shared) {
        cte->relation = read_definition(p, cte);
        cte->shared = tb_shared_new(p, cte->relation.root);
    }
    tb_attributes made = tb_attributes_like(p, cte->relation.columns);
    return (tb_relation){tb_shared_read(p, cte->shared, cte->relation.columns, made), made};
}

static tb_relation read_set_operation(tb_planner *p, const json_t *query, tb_cte *ctes)
{
    bool is_union = tb_syntax_has(query, "setop_type", "UNION");
    bool keeps_duplicates = !json_is_false(tb_part(query, "setop_all"));
    tb_operator spec = {is_union ? TB_OP_UNION : TB_OP_SET};
    spec.sql =
        tb_format(p, "%s%s", tb_json_text(query, "setop_type"), keeps_duplicates ? " ALL" : "");
    const json_t *children = tb_part(query, "children");
    for (size_t i = 0; i < json_array_size(children); i++) {
        tb_relation child = tb_read_query(p, json_array_get(children, i), ctes);
        TB_PUSH(p, &spec.inputs, child.root);
        TB_PUSH(p, &spec.operands, child.columns);
        if (i == 0)
            spec.made = tb_attributes_like(p, child.columns);
        if (child.columns.count != spec.made.count)
            tb_planner_fail(p, TB_INTERNAL, "the sides of a %s differ in width", spec.sql);
        for (size_t j = 0; j < child.columns.count; j++) {
            if (child.columns.items[j]->collation) {
                spec.made.items[j]->collation = child.columns.items[j]->collation;
                spec.made.items[j]->prototype = child.columns.items[j]->prototype;
            }
        }
    }
    tb_operator *root = tb_operator_new(p, spec, NULL);
    if (is_union && !keeps_duplicates)
        root = tb_operator_new(p, (tb_operator){TB_OP_DISTINCT, .keys = spec.made}, root);
    return (tb_relation){root, spec.made};
}

tb_relation tb_read_query(tb_planner *p, const json_t *query, tb_cte *ctes)
{
    ctes = add_ctes(p, query, ctes);
    query = tb_syntax_with(p, query, "cte_map", tb_syntax_new(p, "{}"));
    const char *reason = tb_opaque_reason(query);
    if (reason)
        return tb_read_opaque(p, query, ctes, reason, false);
    return tb_syntax_is(query, "SELECT_NODE") ? tb_read_select(p, query, ctes)
                                              : read_set_operation(p, query, ctes);
}

tb_relation tb_read_plan(tb_planner *p, const json_t *query, tb_texts *names)
{
    tb_relation result = tb_read_query(p, query, NULL);
    const json_t *first = query;
    while (tb_part(first, "children"))
        first = json_array_get(tb_part(first, "children"), 0);
    for (size_t i = 0; i < result.columns.count; i++) {
        const char *alias = tb_json_text(json_array_get(tb_part(first, "select_list"), i), "alias");
        TB_PUSH(p, names, alias ? alias : result.columns.items[i]->label);
    }
    return result;
}
