/* A step: one instance of a DoFn or combiner, and the tb_context through which it reaches the host.
 */
#ifndef TB_STAGE_STEP_H
#define TB_STAGE_STEP_H

#include "operator.h"
#include "plugin/host.h"
#include "plugin/leaf.h"

typedef struct tb_output tb_output;
typedef struct tb_side_inputs tb_side_inputs;
typedef struct tb_user_state tb_user_state;
typedef struct tb_timers tb_timers;
typedef struct tb_tracker tb_tracker;

typedef struct tb_step {
    tb_context context; /* First, so that a tb_context is its step. */
    tb_operator *op;
    tb_stage *stage;
    const tb_leaf *leaf;
    const tb_entry *entry; /* NULL in the harness's own steps. */
    void *self;
    tb_scope scope;

    tb_value element;     /* The one in hand, or tb_no_element. */
    const tb_value *key;  /* Of the element or timer in hand, if it has one. */
    const char *activity; /* Where an error happened, or NULL for an element. */
    int64_t position;     /* Of the last element in hand, from 1, in this bundle. */
    size_t span;          /* How many are in hand. */
    bool holds_resources; /* Whether there is work for tb_step_release. */
    bool declines_columns;
    tb_arena scratch;
    tb_cursor *cursors;

    /* Each is NULL in a step that cannot use it. */
    bool *skipped_fields;
    tb_output *outputs;
    uint32_t open_output_count; /* 0 while it may not emit. */
    tb_side_inputs *side_inputs;
    tb_user_state *state;
    tb_timers *timers;
    tb_tracker *tracker;
} tb_step;

/* No value that a DoFn emits is the same as this. */
static const tb_value tb_no_element = {.size = UINT32_MAX, .is_null = true};

extern const tb_context_calls tb_step_calls;

static inline tb_step *tb_step_of(tb_context *ctx)
{
    return (tb_step *)ctx;
}

/* Reads the leaf in a FunctionSpec, which must have the given URN. */
TB_MUST_CHECK tb_status tb_leaf_from_spec(tb_operator *op, const Beam__FunctionSpec *spec,
                                          const char *urn, const tb_leaf **out, tb_error *err);

/* Finds the leaf's transform, and binds its options. `step` is zeroed, and must not move. */
TB_MUST_CHECK tb_status tb_step_init(tb_step *step, tb_operator *op, const tb_leaf *leaf,
                                     tb_error *err);
/* Accepts a zeroed step. */
void tb_step_deinit(tb_step *step);

/* Makes `label` this thread's current step, and returns the one before. */
const char *tb_step_switch(const char *label);

/* Leaves the last element behind, for a callback that has none. */
void tb_step_begin(tb_step *step, const char *activity);

/* Fails the bundle, and gives its first failure, which names the step where it happened. */
tb_status tb_step_fail(tb_step *step, tb_status status, tb_error *err);

/* Frees what a callback borrowed: scratch memory, cursors and side inputs. */
void tb_step_release(tb_step *step);

/* Follows each callback, with its result. */
TB_MUST_CHECK static inline tb_status tb_step_settle(tb_step *step, tb_status status, tb_error *err)
{
    if (step->holds_resources)
        tb_step_release(step);
    return status == TB_OK && step->stage->failure == TB_OK ? TB_OK
                                                            : tb_step_fail(step, status, err);
}

/* The step's scratch arena, which is reset when the callback returns. */
static inline tb_arena *tb_step_scratch(tb_step *step)
{
    step->holds_resources = true;
    return &step->scratch;
}

/* Checks that a side input's, state's, timer's or output's number is below `count`. */
TB_MUST_CHECK tb_status tb_step_check_index(const char *what, uint32_t index, uint32_t count,
                                            tb_error *err);
/* Checks that a key is in hand, which state and timers need. */
TB_MUST_CHECK tb_status tb_step_check_key(const tb_step *step, tb_error *err);

#endif
