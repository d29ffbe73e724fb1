/* The steps that a plan is cut into. Each becomes a transform or two of the graph. */
#ifndef TB_QUERY_STEP_H
#define TB_QUERY_STEP_H

#include "exchange/spec.h"
#include "query/steps/fragment.h"
#include "query/tree/operator.h"

typedef enum tb_step_kind {
    /* These give rows. */
    TB_STEP_READ,
    TB_STEP_INPUT,
    TB_STEP_COMPUTE, /* A fragment. Its inputs are any rows or tasks, and then any broadcast. */
    TB_STEP_PICK,    /* Keeps some fields. */
    TB_STEP_JOIN,    /* The transform `join`. */
    TB_STEP_UNION,
    /* These give tasks. Field 0 of their inputs is as the exchange needs it. */
    TB_STEP_SHUFFLE, /* Rows go to the task that it names. */
    TB_STEP_PAIR,    /* Rows of two inputs meet if it is equal, with hot values spread out. */
    TB_STEP_SORT,    /* Tasks get ranges of it. */
    /* These do too, with no such field. */
    TB_STEP_SPREAD,
    TB_STEP_GATHER,
    /* This gives a side input. */
    TB_STEP_BROADCAST
} tb_step_kind;

typedef TB_LIST(uint32_t) tb_field_numbers;

typedef struct tb_step_input {
    struct tb_plan_step *step;
    uint8_t tag;           /* Of its messages. */
    tb_field_numbers keys; /* Of a join; or the fields that are picked. */
    double rows;           /* With the next, an estimate to give it, unless that is 0. */
    double bytes;
} tb_step_input;

typedef struct tb_plan_step {
    tb_step_kind kind;
    TB_LIST(tb_step_input) inputs;
    const char *summary; /* For the plan's text, as are the next. */
    tb_texts notes;

    const tb_source *source;
    tb_scan_spec scan;
    tb_fragment fragment;
    tb_type row; /* That a fragment gives. */
    tb_join_kind join;
    uint32_t task_count;

    size_t number; /* From 1. */
    const tb_collection *built;
} tb_plan_step;

tb_plan_step *tb_step_add(tb_planner *p, tb_plan_step spec);

/* As the transform `join` spells it. */
const char *tb_join_kind_name(tb_join_kind kind);

/* The query's options, and the join's defaults for the rest. */
tb_exchange_settings tb_step_settings(const tb_planner *p);

#endif
