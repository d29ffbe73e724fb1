#ifndef TB_QUERY_PRUNE_H
#define TB_QUERY_PRUNE_H

#include "query/tree/operator.h"

/* Sets `needed` throughout the plan, and drops the terms and operands that nothing needs. */
void tb_prune(tb_planner *p, tb_relation result);

#endif
