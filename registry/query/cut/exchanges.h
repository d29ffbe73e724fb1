/* Moving a flow's rows between tasks. */
#ifndef TB_QUERY_EXCHANGES_H
#define TB_QUERY_EXCHANGES_H

#include "query/cut/flow.h"

/* One input of an exchange. */
typedef struct tb_sending {
    tb_flow *flow;
    const char *route; /* The SQL of field 0, if the exchange needs one: see step.h. */
    double rows;       /* Estimates, or INFINITY. */
    double bytes;
    const char *table; /* Set to the table that has its rows in a task. */
} tb_sending;

/* Closes the flows, and gives one that runs for each task. Its table is that of the first. */
tb_flow tb_flows_exchange(tb_planner *p, tb_step_kind kind, const char *summary,
                          tb_sending *sendings, size_t count);

/* Shuffles flows so that rows meet if they agree in `keys`, of which each flow has its own. */
tb_flow tb_flows_shuffle(tb_planner *p, tb_sending *sendings, const tb_attributes *keys,
                         size_t count);

/* Whether one run of the flow's fragment sees all the rows that agree in `keys`. */
bool tb_flow_is_grouped(const tb_flow *flow, tb_attributes keys);

/* Makes that so, for the rows of `op`, and sorts them if the flow has an order. With no keys, they
 * go to one task, for this reason. */
void tb_flow_group(tb_planner *p, tb_flow *flow, const tb_operator *op, tb_attributes keys,
                   const char *reason);

/* Passes the rows through the runner, which keeps them: what follows is another stage, and sees the
 * same rows however often it runs. */
void tb_flow_spread(tb_planner *p, tb_flow *flow, const tb_operator *op, const char *reason);

/* Sorts a flow that has an order, into tasks whose numbers rise with it. */
void tb_flow_sort(tb_planner *p, tb_flow *flow);

#endif
