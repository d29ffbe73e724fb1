/* An operator that runs a DoFn. The steps of a splittable DoFn build on it. */
#ifndef TB_STAGE_PARDO_H
#define TB_STAGE_PARDO_H

#include "columns.h"

typedef struct tb_pardo_operator {
    tb_operator op;
    tb_step step;
    const Beam__ParDoPayload *payload;
    const tb_dofn *dofn;
    bool needs_teardown;
    tb_column_feed feed;
} tb_pardo_operator;

/* Reads the payload and finds the DoFn, which then has side inputs, but no outputs yet. */
TB_MUST_CHECK tb_status tb_pardo_bind(tb_pardo_operator *self, tb_error *err);

/* Members of tb_operator_ops. */
tb_status tb_pardo_setup(tb_operator *op, tb_error *err);
tb_status tb_pardo_start(tb_operator *op, tb_error *err);
tb_status tb_pardo_finish(tb_operator *op, tb_error *err);
void tb_pardo_deinit(tb_operator *op);

/* Readies the context for the elements of `batch`, taken one at a time. */
static inline void tb_pardo_enter_batch(tb_step *step, const tb_batch *batch)
{
    step->activity = NULL;
    step->span = 1;
    step->context.window = batch->window;
    step->context.pane = batch->pane;
}

static inline void tb_pardo_enter_element(tb_step *step, tb_value element, int64_t timestamp_ms)
{
    step->position++;
    step->element = element;
    step->context.timestamp_ms = timestamp_ms;
}

#endif
