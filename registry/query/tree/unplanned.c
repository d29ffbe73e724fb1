/* A query whose plan DuckDB cannot print, which is rare, runs as the user wrote it, in one task.
 * Its tables and parameters are put in as plans, since a worker knows nothing of their names. */
#include <strings.h>

#include "query/plan/script.h"
#include "query/tree/read.h"

static json_t *plan_table(tb_planner *p, const json_t *table)
{
    json_t *bare = tb_syntax_with(p, tb_syntax_with(p, table, "alias", NULL), "sample", NULL);
    const json_t *plan = tb_script_plan_part(
        p, tb_print_query(
               p, tb_syntax_select_all(p, tb_syntax_with(p, bare, "column_name_alias", NULL))));
    const json_t *items = tb_part(plan, "select_list"),
                 *given = tb_part(table, "column_name_alias");
    json_t *names = tb_syntax_new(p, "[]");
    for (size_t i = 0; i < json_array_size(items); i++) {
        json_t *name = json_array_get(given, i);
        name = json_incref(name ? name : tb_part(json_array_get(items, i), "alias"));
        tb_planner_check(p, tb_json_append_take(names, name, p->err));
    }
    const char *alias = tb_json_text(table, tb_part(table, "alias") ? "alias" : "table_name");
    return tb_syntax_new(p, "{ss sb ss s{sO} sO sO*}", "type", "SUBQUERY", TB_IS_PLAN, 1, "alias",
                         alias ? alias : tb_fresh_name(p), "subquery", "node", plan,
                         "column_name_alias", names, "sample", tb_part(table, "sample"));
}

static json_t *plan_name(tb_planner *p, const json_t *node, void *self);

/* A CTE hides a table of its name only from what follows it, and from itself if it is recursive. */
static json_t *plan_with_ctes(tb_planner *p, const json_t *query, tb_texts *ctes)
{
    const json_t *entries = tb_part(tb_part(query, "cte_map"), "map");
    size_t outer_count = ctes->count;
    json_t *planned = tb_syntax_new(p, "[]");
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        bool is_recursive =
            tb_syntax_is(tb_part(tb_part(entry, "value"), "query_node"), "RECURSIVE_CTE_NODE");
        if (is_recursive)
            TB_PUSH(p, ctes, tb_json_text(entry, "key"));
        if (json_array_append(planned, tb_syntax_rewrite(p, entry, plan_name, ctes)) != 0)
            tb_planner_fail(p, TB_NOMEM, "out of memory");
        if (!is_recursive)
            TB_PUSH(p, ctes, tb_json_text(entry, "key"));
    }
    json_t *rest = tb_syntax_rewrite(p, tb_syntax_with(p, query, "cte_map", NULL), plan_name, ctes);
    ctes->count = outer_count;
    return tb_syntax_with(p, rest, "cte_map", tb_syntax_new(p, "{sO}", "map", planned));
}

static json_t *plan_name(tb_planner *p, const json_t *node, void *self)
{
    tb_texts *ctes = self;
    if (json_array_size(tb_part(tb_part(node, "cte_map"), "map")))
        return plan_with_ctes(p, node, ctes);
    if (tb_syntax_has(node, "class", "PARAMETER")) {
        const char *query = tb_format(p, "SELECT %s", tb_print_expression(p, node));
        const json_t *value =
            json_array_get(tb_part(tb_script_plan_part(p, query), "select_list"), 0);
        return tb_syntax_with(p, value, "alias", tb_part(node, "alias"));
    }
    bool is_table = tb_syntax_is(node, "BASE_TABLE");
    for (size_t i = 0; is_table && i < ctes->count; i++)
        is_table = strcasecmp(ctes->items[i], tb_json_text(node, "table_name")) != 0;
    return is_table || (tb_syntax_is(node, "TABLE_FUNCTION") && tb_find_source(p, node))
               ? plan_table(p, node)
               : NULL;
}

tb_relation tb_read_unplanned(tb_planner *p, const json_t *query, const char *reason,
                              tb_texts *names)
{
    if (tb_script_mentions(p, "macro function " TB_CLOCK_FUNCTIONS))
        tb_planner_fail(p, TB_UNSUPPORTED,
                        "sql: %s. It could run in one task if it had no macros and did not ask for "
                        "the current time",
                        reason);
    tb_texts ctes = {0};
    tb_relation result =
        tb_read_opaque(p, tb_syntax_rewrite(p, query, plan_name, &ctes), NULL, reason, true);
    for (size_t i = 0; i < result.columns.count; i++)
        TB_PUSH(p, names, result.columns.items[i]->label);
    return result;
}
