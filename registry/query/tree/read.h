/* Reads the SELECT that stands for DuckDB's plan. It is far more regular than a user's: subqueries
 * are decorrelated, every table has an alias and a list of columns, and every column is qualified.
 *
 * The first two functions are the way in. The rest is what the files here share. */
#ifndef TB_QUERY_READ_H
#define TB_QUERY_READ_H

#include "query/tree/operator.h"

/* `names` gets those of the result's columns. */
tb_relation tb_read_plan(tb_planner *p, const json_t *query, tb_texts *names);
tb_relation tb_read_unplanned(tb_planner *p, const json_t *query, const char *reason,
                              tb_texts *names);

/* The common table expressions in scope, innermost first. */
typedef struct tb_cte {
    const json_t *entry;
    size_t use_count;
    tb_relation relation; /* Once it is read. */
    tb_shared *shared;
    struct tb_cte *outer;
} tb_cte;

/* The columns that a SELECT can name. */
typedef struct tb_binding {
    const char *table; /* NULL for a mark. */
    const char *column;
    tb_attribute *attribute;
} tb_binding;

typedef TB_LIST(tb_binding) tb_bindings;

/* read.c */
tb_relation tb_read_query(tb_planner *p, const json_t *query, tb_cte *ctes);
tb_relation tb_read_cte(tb_planner *p, const char *name, tb_cte *ctes, const json_t **names);

/* A copy of an expression, or a list of them, that names attributes in place of columns. */
json_t *tb_resolve(tb_planner *p, const json_t *syntax, tb_bindings bindings);

/* from.c: adds the table's columns to `bindings`. */
tb_operator *tb_read_table(tb_planner *p, const json_t *table, tb_cte *ctes, tb_bindings *bindings);

/* The source that a table function stands for, or NULL for a function of DuckDB's that may run. */
tb_source *tb_find_source(tb_planner *p, const json_t *table);

/* select.c */
tb_relation tb_read_select(tb_planner *p, const json_t *select, tb_cte *ctes);

/* grouping.c: puts any aggregation on `*root`, and gives `upper` in terms of what that makes. */
json_t *tb_read_grouping(tb_planner *p, tb_operator **root, const json_t *groups,
                         const json_t *sets, const json_t *upper);

/* opaque.c: why a query cannot be read as operators, or NULL; and the operator that runs it. In
 * one that `is_users`, only the subqueries that have this member are plans. */
#define TB_IS_PLAN "is_plan"
const char *tb_opaque_reason(const json_t *query);
tb_relation tb_read_opaque(tb_planner *p, const json_t *query, tb_cte *ctes, const char *reason,
                           bool is_users);

/* join.c: a mark join sets `*mark`. */
tb_operator *tb_join_new(tb_planner *p, tb_join_kind kind, bool is_asof, tb_operator *left,
                         tb_operator *right, tb_terms conditions, tb_attribute **mark);

/* pushdown.c: has a reader apply what conditions it can. */
tb_operator *tb_filter_new(tb_planner *p, tb_operator *input, tb_terms conditions);

#endif
