/* What no other operator stands for runs whole, in one task. The tables under it are still computed
 * apart, and in parallel. */
#include "query/tree/read.h"

static bool has_positional_join(const json_t *table)
{
    return tb_syntax_is(table, "JOIN") && (tb_syntax_has(table, "ref_type", "POSITIONAL") ||
                                           has_positional_join(tb_part(table, "left")) ||
                                           has_positional_join(tb_part(table, "right")));
}

static bool is_constant_limit(const json_t *limit)
{
    const json_t *count = tb_part(limit, "limit"), *offset = tb_part(limit, "offset");
    return !tb_syntax_has(limit, "limit_type", "PERCENTAGE") &&
           (!count || tb_syntax_literal(count)) && (!offset || tb_syntax_literal(offset));
}

const char *tb_opaque_reason(const json_t *query)
{
    const json_t *modifiers = tb_part(query, "modifiers"), *sample = tb_part(query, "sample");
    for (size_t i = 0; i < json_array_size(modifiers); i++)
        if (!is_constant_limit(json_array_get(modifiers, i)))
            return "the LIMIT depends on the rows";
    if (has_positional_join(tb_part(query, "from_table")))
        return "a positional join pairs rows by their places";
    if (sample && tb_json_integer(sample, "seed") >= 0)
        return "a sample with a seed draws from one sequence";
    if (json_is_true(tb_part(sample, "is_percentage")) &&
        tb_syntax_has(sample, "method", "Reservoir"))
        return "a reservoir of a share of the rows must count them all";
    bool is_regular =
        tb_syntax_is(query, "SELECT_NODE")
            ? !tb_part(query, "having") && !tb_part(query, "qualify") &&
                  !tb_syntax_count(tb_part(query, "select_list"), "class", "STAR") &&
                  !tb_syntax_count(tb_part(query, "select_list"), "class", "SUBQUERY") &&
                  !tb_syntax_count(tb_part(query, "where_clause"), "class", "SUBQUERY")
            : tb_syntax_is(query, "SET_OPERATION_NODE") && !modifiers;
    return is_regular ? NULL : "this part of the plan cannot be split";
}

typedef struct opaque {
    tb_operator spec;
    tb_cte *ctes;
    bool is_users;
    tb_texts own_names; /* Of the common table expressions within it. */
    tb_texts prototypes;
} opaque;

static json_t *take_table(tb_planner *p, const json_t *node, void *self)
{
    opaque *whole = self;
    const json_t *entries = tb_part(tb_part(node, "cte_map"), "map");
    for (size_t i = 0; i < json_array_size(entries); i++)
        TB_PUSH(p, &whole->own_names, tb_json_text(json_array_get(entries, i), "key"));
    bool is_table = tb_syntax_is(node, "BASE_TABLE") ||
                    (tb_syntax_is(node, "SUBQUERY") && !tb_part(node, "class")) ||
                    (tb_syntax_is(node, "TABLE_FUNCTION") && tb_find_source(p, node));
    for (size_t i = 0; is_table && i < whole->own_names.count; i++)
        is_table = !tb_syntax_count(node, "table_name", whole->own_names.items[i]);
    if (whole->is_users ? !tb_part(node, TB_IS_PLAN) : !is_table)
        return NULL;

    tb_bindings bindings = {0};
    TB_PUSH(p, &whole->spec.inputs, tb_read_table(p, node, whole->ctes, &bindings));
    tb_attributes columns = {0};
    json_t *names = tb_syntax_new(p, "[]");
    for (size_t i = 0; i < bindings.count; i++) {
        TB_PUSH(p, &columns, bindings.items[i].attribute);
        json_t *name = json_string(bindings.items[i].column);
        tb_planner_check(p, tb_json_append_take(names, name, p->err));
    }
    const char *name = tb_fresh_name(p);
    TB_PUSH(p, &whole->spec.operands, columns);
    TB_PUSH(p, &whole->spec.opaque.table_names, name);
    TB_PUSH(p, &whole->prototypes,
            tb_format(p, "%s AS (%s)", name, tb_attributes_prototype(p, columns)));
    json_t *table = tb_syntax_with(p, tb_syntax_table(p, name), "column_name_alias", names);
    table = tb_syntax_with(p, table, "sample", tb_part(node, "sample"));
    return tb_syntax_with(p, table, "alias",
                          tb_part(node, tb_part(node, "alias") ? "alias" : "table_name"));
}

tb_relation tb_read_opaque(tb_planner *p, const json_t *query, tb_cte *ctes, const char *reason,
                           bool is_users)
{
    opaque whole = {{TB_OP_OPAQUE, .opaque = {.reason = reason}}, ctes, is_users};
    tb_operator *spec = &whole.spec;
    const char *sql = tb_print_query(p, tb_syntax_rewrite(p, query, take_table, &whole));
    const char *typed = tb_format(p, "%s%s FROM (%s)", spec->inputs.count ? "WITH " : "",
                                  tb_joined(p, whole.prototypes, ", "), sql);
    tb_texts types = tb_describe(p, typed),
             names = tb_ask(p, tb_format(p, "DESCRIBE %s", typed), NULL, 0);
    for (size_t i = 0; i < types.count; i++)
        TB_PUSH(p, &spec->made, tb_attribute_new(p, names.items[i], types.items[i], NULL));
    spec->sql = tb_format(p, "(%s) AS whole(%s)", sql, tb_attributes_names(p, spec->made));
    spec->opaque.has_order = tb_syntax_count(tb_part(query, "modifiers"), "type", "ORDER_MODIFIER");
    spec->is_volatile = tb_part(query, "sample") || tb_syntax_is_volatile(p, query);
    return (tb_relation){tb_operator_new(p, *spec, NULL), spec->made};
}
