/* A stage: the fused operators of one ProcessBundleDescriptor, which run one bundle at a time and
 * may be reused. It knows nothing of gRPC; it reaches the runner through a tb_runner.
 *
 * One thread drives a stage. tb_stage_progress, tb_stage_split and tb_stage_cancel may be called
 * from another at any time between tb_stage_new and tb_stage_free. */
#ifndef TB_STAGE_STAGE_H
#define TB_STAGE_STAGE_H

#include "plugin/registry.h"
#include "stash.h"

/* Called on the driving thread. Each call may block. */
typedef struct tb_runner {
    void *self;
    /* Sends elements for a data sink, or timers when `timer_family` is not NULL. Empty `data` ends
     * that stream; the stage ends each of its streams in tb_stage_finish. */
    tb_status (*send)(void *self, const char *transform_id, const char *timer_family, tb_bytes data,
                      tb_error *err);
    /* `key` is a serialised StateKey. Replaces `page` with the page at `token` (empty for the
     * first), and `token` with the next one's (empty after the last). */
    tb_status (*state_get)(void *self, tb_bytes key, tb_buffer *token, tb_buffer *page,
                           tb_error *err);
    tb_status (*state_append)(void *self, tb_bytes key, tb_bytes data, tb_error *err);
    tb_status (*state_clear)(void *self, tb_bytes key, tb_error *err);
    void (*log)(void *self, tb_log_level level, const char *transform_id, const char *message);
    size_t flush_bytes; /* How much a sink gathers before it sends; 0 means about 1 MiB. */
    /* See worker/quirks.c. */
    bool repeats_side_inputs;
    bool shares_one_watermark;
    const tb_stash_file *stash; /* NULL if the job has none. */
} tb_runner;

typedef struct tb_stage tb_stage;
typedef struct tb_finalizer tb_finalizer;

/* Builds the operators of a serialised ProcessBundleDescriptor and sets up their DoFns. Copies the
 * descriptor; borrows `registry` and `runner` until tb_stage_free. */
TB_MUST_CHECK tb_status tb_stage_new(const tb_registry *registry, tb_bytes descriptor,
                                     const tb_runner *runner, tb_stage **out, tb_error *err);

/* After any failure of start, push or finish, this is the only call left to make. */
void tb_stage_free(tb_stage *stage);

TB_MUST_CHECK tb_status tb_stage_start(tb_stage *stage, tb_error *err);

/* Runs one Elements.Data, or Elements.Timers when `timer_family` is not NULL, through the stage.
 * `data` holds whole elements. */
TB_MUST_CHECK tb_status tb_stage_push(tb_stage *stage, const char *transform_id,
                                      const char *timer_family, tb_bytes data, bool is_last,
                                      tb_error *err);

/* Whether some data or timer input has yet to see `is_last`. */
bool tb_stage_wants_input(const tb_stage *stage);

/* Ends the bundle, and appends a serialised ProcessBundleResponse with its residuals and full
 * monitoring_infos. `*finalizer` is the caller's, and NULL unless the response asks for it. */
TB_MUST_CHECK tb_status tb_stage_finish(tb_stage *stage, tb_buffer *response,
                                        tb_finalizer **finalizer, tb_error *err);

/* Appends a serialised ProcessBundleProgressResponse with full monitoring_infos. */
void tb_stage_progress(tb_stage *stage, tb_buffer *response);

/* Answers a serialised ProcessBundleSplitRequest. Appends nothing when it cannot split. */
void tb_stage_split(tb_stage *stage, tb_bytes request, tb_buffer *response);

/* Makes the running bundle fail with TB_CANCELLED at its next emit or claim. */
void tb_stage_cancel(tb_stage *stage);

/* The label of the step that this thread is running, or NULL. Safe in a signal handler. */
const char *tb_stage_current_step(void);

/* Calls the bundle's finalize callbacks, from any thread. It needs the registry, not the stage. */
TB_MUST_CHECK tb_status tb_finalizer_run(tb_finalizer *finalizer, tb_error *err);
void tb_finalizer_free(tb_finalizer *finalizer);

#endif
