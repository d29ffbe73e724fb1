/* Notices input that stock FnApiRunner has dropped, or may have. Safe from any thread.
 *
 * That runner joins the chunks that earlier stages wrote into one message. If this takes a second,
 * another thread sends what is there and clears it, with any chunks that were added meanwhile. So
 * the input comes in several messages, or in one that stops at the end of a chunk. */
#ifndef TB_WORKER_TIMED_FLUSH_H
#define TB_WORKER_TIMED_FLUSH_H

#include "base/table.h"
#include "worker/descriptors.h"
#include "worker/elements.h"

/* One for each worker. Zeroed, it checks nothing. */
typedef struct tb_flush_watch {
    struct tb_flush_watch *next;
    const char *runner; /* Its control endpoint. */
    int64_t idle_since_ms;
    tb_table written; /* The bytes sent to each of the runner's buffers. */
    tb_table runs;    /* The bundles that each source has had. */
    tb_arena arena;
} tb_flush_watch;

/* Borrows `runner` until the deinit. */
void tb_flush_watch_init(tb_flush_watch *watch, const char *runner);
void tb_flush_watch_deinit(tb_flush_watch *watch);

TB_MUST_CHECK tb_status tb_flush_watch_output(tb_flush_watch *watch, const tb_elements_part *part,
                                              tb_error *err);

/* One for each bundle, used by one thread at a time. Zeroed, it checks nothing. */
typedef struct tb_flush_check {
    tb_flush_watch *watch;
    const tb_descriptor *descriptor;
    bool had_time_to_flush;
    tb_table inputs;
    tb_arena arena;
} tb_flush_check;

/* Call it as soon as the runner has asked for the bundle, which it does after the copy. */
void tb_flush_check_init(tb_flush_check *check, tb_flush_watch *watch);
/* Call it before the runner has the bundle's answer. */
void tb_flush_check_deinit(tb_flush_check *check);

/* Takes each part of the input in turn, once `descriptor` is set. Fails at the last of an input
 * that may not be whole. */
TB_MUST_CHECK tb_status tb_flush_check_input(tb_flush_check *check, const tb_elements_part *part,
                                             tb_error *err);

#endif
