#ifndef TB_QUERY_EXPLAIN_H
#define TB_QUERY_EXPLAIN_H

#include "query/plan/planner.h"

/* Adds to the graph, in place of the planner's steps, one row that describes them. */
const tb_collection *tb_explain_steps(tb_planner *p);

#endif
