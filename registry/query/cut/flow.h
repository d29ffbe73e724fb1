/* A flow is an operator's rows, while the steps that compute them are still being written. SQL is
 * added to its branches until an exchange or another transform needs the rows. Only then does each
 * branch become a step, so a step computes all that lies between two exchanges. */
#ifndef TB_QUERY_FLOW_H
#define TB_QUERY_FLOW_H

#include "query/cut/step.h"

enum {
    /* DuckDB counts each clause as a level, and allows 1,000. */
    TB_MAX_CLAUSES = 900
};

/* A step's rows. */
typedef struct tb_port {
    tb_plan_step *step;
    tb_attributes fields;
} tb_port;

/* A fragment in the making. A union has several, so that each does its own partial work. */
typedef struct tb_branch {
    tb_port source;     /* It has no step if the fragment needs no input. */
    tb_plan_step *side; /* Any broadcast. */
    const char *table;  /* The clause that has its rows. NULL while they are just the source's. */
    tb_texts clauses;
    struct {
        size_t at;
        const char *clause;
    } unmerged; /* What may stand in for a partial one of those. */
    tb_texts notes;
    TB_LIST(tb_feed) feeds;
    TB_LIST(tb_probe) probes;
    bool is_partial;
} tb_branch;

typedef struct tb_flow {
    TB_LIST(tb_branch *) branches;
    tb_attributes attributes;

    /* What one run of the fragment sees: all the rows, in an order that it keeps; or else all that
     * agree in `partitioning`, if that has any attributes; or else any of them. */
    bool is_single;
    tb_attributes partitioning;

    tb_sort_keys order; /* That the rows are meant to have. They are sorted when it is needed. */
    bool is_sorted;     /* It is single, and that has been done. */

    bool shares_stage;   /* A runner may fuse it with another reader of the same rows. */
    bool follows_shared; /* Such rows are somewhere before it. */
} tb_flow;

tb_flow tb_flow_from(tb_planner *p, tb_port port, tb_attributes attributes);

/* From a query that reads no table. */
tb_flow tb_flow_local(tb_planner *p, const char *query, tb_attributes attributes);

/* Whether it is only such a query. */
bool tb_flow_is_local(const tb_flow *flow);

/* SELECT `head` `kept`, `terms` AS `made` FROM the flow `tail`. */
typedef struct tb_selection {
    const char *head;
    tb_attributes kept; /* Those that the flow lacks, and the tail does not bring, are ignored. */
    tb_attributes brought;
    tb_terms terms;
    tb_attributes made;
    const char *tail;
    tb_terms tested; /* What else in the tail may fail, and reads only the flow's attributes. */
    const char *note;
    bool is_partial;
    /* If it is: whether rows may go on unmerged, and with what for `terms`. */
    bool may_skip_merging;
    tb_terms unmerged;
} tb_selection;

/* The attributes of the flow's order are kept too. */
void tb_flow_select(tb_planner *p, tb_flow *flow, tb_selection selection);

/* Keeps the rows that meet all the `conditions`. */
void tb_flow_filter(tb_planner *p, tb_flow *flow, tb_terms conditions, tb_attributes kept);

/* Adds an attribute that the planner computes, after those that the flow has. */
tb_attribute *tb_flow_add(tb_planner *p, tb_flow *flow, const char *type, const char *sql);

/* If the flow is single, makes the order that its rows have its `order`, which an exchange keeps.
 */
void tb_flow_number_rows(tb_planner *p, tb_flow *flow);

/* Gives `operands` as `made`, and nothing else. */
void tb_flow_rename(tb_planner *p, tb_flow *flow, tb_attributes operands, tb_attributes made);

/* Adds a clause, and gives its name. */
const char *tb_branch_define(tb_planner *p, tb_branch *branch, const char *name, const char *query);

/* Adds a feed of rows that have `fields`, and gives a table of the `attributes` among them. */
const char *tb_branch_feed(tb_planner *p, tb_branch *branch, tb_feed_origin origin,
                           tb_attributes fields, tb_attributes attributes);

/* Makes sure that a branch has a `table`. */
void tb_branch_open(tb_planner *p, tb_branch *branch, tb_attributes attributes);

/* Takes over the clauses of a flow that is local. */
void tb_branch_absorb(tb_planner *p, tb_branch *branch, const tb_branch *local);

/* The flow's attributes, with one added if it had none: a row needs a field. */
tb_attributes tb_flow_fields(tb_planner *p, tb_flow *flow);

/* Makes a step, whose rows have `fields`. */
tb_plan_step *tb_branch_close(tb_planner *p, tb_branch *branch, tb_attributes fields);

/* Makes a step of each branch, and a union of them if there are several. */
tb_port tb_flow_close(tb_planner *p, tb_flow *flow, tb_attributes fields);

/* The same, but a flow that has computed nothing gives its source, with whatever fields that has.
 */
tb_port tb_flow_port(tb_planner *p, tb_flow *flow);

/* An ORDER BY clause, which is empty if the order is; and the order as the user would put it. */
const char *tb_order_sql(tb_planner *p, tb_sort_keys order);
const char *tb_order_labels(tb_planner *p, tb_sort_keys order);

#endif
