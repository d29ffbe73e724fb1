/* The DoFns of `query`. The params of the first two are a fragment. */
#ifndef TB_QUERY_STEPS_H
#define TB_QUERY_STEPS_H

#include <tiebeam/dofn.h>

/* Runs its fragment over any share of its input rows at a time. */
extern const tb_dofn tb_query_rows_step;

/* Runs its fragment over each of an exchange's tasks. With no feeds, it takes an impulse. */
extern const tb_dofn tb_query_task_step;

/* Takes an impulse, and gives one row whose one field is the text in its params. */
extern const tb_dofn tb_query_text_step;

enum {
    TB_TEXT_STEP_VERSION = 1
};

#endif
