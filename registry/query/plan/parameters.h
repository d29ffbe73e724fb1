/* `$name` reads DuckDB's variable of that name, so a value never becomes SQL. */
#ifndef TB_QUERY_PARAMETERS_H
#define TB_QUERY_PARAMETERS_H

#include "query/plan/planner.h"

void tb_parameters_set(tb_planner *p);

/* DuckDB would round the text '1.5' where `query` uses it beside an integer. So a value like that,
 * with no type of its own, becomes a number where a number is expected. */
void tb_parameters_settle(tb_planner *p, const char *query);

#endif
