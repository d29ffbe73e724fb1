/* What the steps of the Delta transforms share. */
#ifndef TB_DELTA_STEPS_H
#define TB_DELTA_STEPS_H

#include <tiebeam/plugin.h>

#include "delta/snapshot.h"
#include "streams/notes.h"

/* The state of a step, or the first member of it. */
typedef struct tb_delta_step {
    tb_delta_table table;
    tb_delta_snapshot snapshot;
} tb_delta_step;

tb_status tb_delta_step_setup(void *step, tb_context *ctx, tb_error *err);
void tb_delta_step_teardown(void *opaque);

/* Ends the work on an element: frees what it took, and names the table in a failure. */
tb_status tb_delta_step_done(tb_delta_step *step, tb_status status, tb_error *err);

/* Defines `NAME_dofn`, whose state is a tb_delta_step, around
 * `tb_status NAME(tb_delta_step *, tb_context *, tb_value element, tb_error *)`. */
#define TB_DELTA_STEP(function)                                                        \
    static tb_status function##_process(void *step, tb_context *ctx, tb_value element, \
                                        tb_error *err)                                 \
    {                                                                                  \
        return tb_delta_step_done(step, function(step, ctx, element, err), err);       \
    }                                                                                  \
    static const tb_dofn function##_dofn = {sizeof(tb_dofn),                           \
                                            #function,                                 \
                                            sizeof(tb_delta_step),                     \
                                            tb_delta_step_setup,                       \
                                            .process = function##_process,             \
                                            .teardown = tb_delta_step_teardown}

/* The whole graph of a transform that is one step, which outputs rows of `schema`. */
TB_MUST_CHECK tb_status tb_delta_expand_step(tb_graph *graph, const char *name, const tb_dofn *dofn,
                                             const char *schema, tb_error *err);

/* Emits a JSON object as a row of the output's type. */
TB_MUST_CHECK tb_status tb_delta_emit_row_take(tb_context *ctx, json_t *row, tb_error *err);

#endif
