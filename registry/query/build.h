#ifndef TB_QUERY_BUILD_H
#define TB_QUERY_BUILD_H

#include "query/plan/planner.h"

/* Adds the planner's steps to its graph, and gives the rows of the last. */
const tb_collection *tb_build_steps(tb_planner *p);

#endif
