/* Cuts a pruned tree into steps. An operator states how it needs its rows to be grouped, and an
 * exchange is added only if they are not so already.
 *
 * tb_cut_plan is the way in. The rest is what the files here share. */
#ifndef TB_QUERY_CUT_H
#define TB_QUERY_CUT_H

#include "query/cut/exchanges.h"

/* The last of the planner's steps then gives the result, with these names. */
void tb_cut_plan(tb_planner *p, tb_relation result, tb_texts names);

/* The flow has at least the operator's `needed`. An ORDER BY within it is dropped unless
 * `keeps_order`. */
tb_flow tb_cut(tb_planner *p, tb_operator *op, bool keeps_order);

/* Whether the rows are few enough that to move them would cost more than it gains. */
bool tb_is_tiny(const tb_planner *p, const tb_operator *op);

tb_flow tb_cut_scan(tb_planner *p, const tb_operator *op);
tb_flow tb_cut_shared(tb_planner *p, const tb_operator *op, bool keeps_order);
tb_flow tb_cut_aggregate(tb_planner *p, tb_operator *op);
tb_flow tb_cut_join(tb_planner *p, tb_operator *op, bool keeps_order);
tb_flow tb_cut_union(tb_planner *p, const tb_operator *op);
tb_flow tb_cut_set(tb_planner *p, const tb_operator *op);
tb_flow tb_cut_opaque(tb_planner *p, const tb_operator *op);

/* Makes the flows one, whose branches are theirs. They must have the same attributes. */
void tb_flow_unite(tb_planner *p, tb_flow *flow, const tb_flow *other);

#endif
