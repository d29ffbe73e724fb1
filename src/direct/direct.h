/* Runs one transform in this process, with the harness's own operators and no runner: for `tiebeam
 * preview` and the plugin test kit. Whatever is grouped, or read as a side input, is held until
 * its last reader ends: blocks in a stash on disk, and the rest in memory. All else streams. A run
 * belongs to one thread. */
#ifndef TB_DIRECT_DIRECT_H
#define TB_DIRECT_DIRECT_H

#include "data/windowed.h"
#include "expansion/local.h"

typedef struct tb_direct tb_direct;

typedef struct tb_direct_observer {
    void *self;
    /* The value's iterables are arrays, and all is valid until it returns. TB_CANCELLED ends the
     * run early, and is not a failure. */
    tb_status (*element)(void *self, const char *tag, tb_value value, const tb_envelope *envelope,
                         tb_error *err);
    /* Optional. After each bundle, for each counter that it changed. */
    tb_status (*counter)(void *self, const char *name, int64_t amount, tb_error *err);
    /* Optional. After each bundle, and so before any wait. */
    void (*bundle_done)(void *self);
} tb_direct_observer;

/* Expands the call. Borrows both arguments until tb_direct_free. */
TB_MUST_CHECK tb_status tb_direct_new(const tb_registry *registry, const tb_local_call *call,
                                      tb_direct **out, tb_error *err);
void tb_direct_free(tb_direct *run);

/* NULL once `index` is past the last. */
const char *tb_direct_output_tag(const tb_direct *run, size_t index);
/* NULL when there is no such output. */
const tb_type *tb_direct_output_type(const tb_direct *run, const char *tag);

/* Adds an element to the call's input number `input`, in the windows of its timestamp. */
TB_MUST_CHECK tb_status tb_direct_add(tb_direct *run, size_t input, tb_value value,
                                      int64_t timestamp_ms, tb_error *err);

/* Runs, once. A step's timers fire when all of its input is in: those in processing time first, and
 * without waiting. */
TB_MUST_CHECK tb_status tb_direct_run(tb_direct *run, const tb_direct_observer *observer,
                                      tb_error *err);

#endif
