/* The user's SQL: any number of CREATE VIEW and CREATE MACRO statements, then one query. */
#ifndef TB_QUERY_SCRIPT_H
#define TB_QUERY_SCRIPT_H

#include "query/plan/planner.h"

/* Whether the SQL has any of these words, which are separated by spaces. */
bool tb_script_mentions(const tb_planner *p, const char *words);

/* Gives the query's optimised, decorrelated plan, as the syntax tree of a SELECT. A mistake is
 * reported with its place in the user's text. If DuckDB cannot print the plan, this sets
 * `*why_unplanned` and gives the query's own tree. */
const json_t *tb_script_plan(tb_planner *p, const char **why_unplanned);

/* The plan of a query that the planner wrote. */
const json_t *tb_script_plan_part(tb_planner *p, const char *query);

#endif
