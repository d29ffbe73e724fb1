/* The DoFns that output the join's rows, and what they share. Their parameters are the exchange's
 * spec. */
#ifndef TB_JOIN_STEPS_H
#define TB_JOIN_STEPS_H

#include "exchange/graphs.h"
#include "join/task.h"

/* An exchange's tasks to output rows. */
extern const tb_dofn tb_join_match_step;

/* One side's rows, with the other side broadcast, to output rows. Those of the first come at the
 * end of the global window; those of the second keep their timestamps, windows and panes. */
extern const tb_dofn tb_join_table_lookup_step;
extern const tb_dofn tb_join_timed_lookup_step;

/* Starts zeroed. */
typedef struct tb_join_step {
    tb_context *ctx;
    tb_join_layout layout;
    int side;
    tb_join_task *task;
    tb_buffer block;
} tb_join_step;

/* In setup: reads the parameters, and then, after any change to the layout, makes the task. */
TB_MUST_CHECK tb_status tb_join_step_init(tb_join_step *step, tb_context *ctx, tb_error *err);
TB_MUST_CHECK tb_status tb_join_step_make_task(tb_join_step *step, tb_join_sink sink,
                                               tb_error *err);
/* The teardown of a DoFn that begins with a tb_join_step. */
void tb_join_step_deinit(void *self);

/* Empties the task, for tb_join_step_add. */
TB_MUST_CHECK tb_status tb_join_step_reset(tb_join_step *step, tb_error *err);
/* A tb_message_visitor that adds a block to the task. */
tb_status tb_join_step_add(void *self, tb_message message, tb_error *err);

/* Reports the task's usage as metrics. */
void tb_join_step_report(tb_join_step *step);

#endif
