/* Cuts a bundle's input into portions of whole elements, so that several executors can share it.
 * One thread uses a dispatcher at a time.
 *
 * Work is measured in bytes of input, plus the stashed bytes that they refer to, and the size of
 * each restriction that a read is given. */
#ifndef TB_WORKER_DISPATCHER_H
#define TB_WORKER_DISPATCHER_H

#include "data/coder.h"
#include "stage/stash.h"
#include "worker/descriptors.h"
#include "worker/inbox.h"
#include "worker/timed_flush.h"

/* Set the first three members, and zero the rest. It then passes each part on as it comes. */
typedef struct tb_dispatcher {
    tb_inbox *inbox;
    const char *instruction_id;
    const tb_stash_file *stash; /* May be NULL. */

    const tb_coder *coder; /* NULL unless it cuts portions. */
    bool has_restrictions;
    tb_elements_part rest; /* What is left of the part in hand. */
    tb_buffer lookahead;   /* A copy of the start of `rest`, since decoding needs one piece. */
    size_t lookahead_start;
    double dispatched_work;
    tb_arena arena;
    tb_arena scratch;

    tb_flush_check flush_check;
    tb_status refusal; /* Of that check. Every lane gets it, since no more input will come. */
    tb_error reason;
} tb_dispatcher;

/* Has the dispatcher cut portions, if the stage's elements can run apart: it has one input, and no
 * state, timers or finalization. */
void tb_dispatcher_cut_portions(tb_dispatcher *dispatcher, const tb_descriptor *descriptor);

/* Waits for the next portion, which is valid until the next call. Once a dispatcher of portions has
 * given the last, it gives an empty last one to whoever asks. */
TB_MUST_CHECK tb_status tb_dispatcher_next(tb_dispatcher *dispatcher, tb_elements_part *out,
                                           tb_error *err);

/* Whether elements have arrived that are yet to be dispatched. */
static inline bool tb_dispatcher_has_more(const tb_dispatcher *dispatcher)
{
    return dispatcher->rest.payload.size > 0;
}

void tb_dispatcher_deinit(tb_dispatcher *dispatcher);

#endif
