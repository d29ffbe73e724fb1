/* The code that runs in a worker: DoFns and combiners. The host makes one instance for each
 * concurrent bundle and calls it from one thread at a time. `self` is `self_size` zeroed bytes that
 * the host owns. Values passed to a callback are valid until it returns.
 *
 * Both tables grow only at the end. A callback is optional unless its comment says otherwise. */
#ifndef TIEBEAM_DOFN_H
#define TIEBEAM_DOFN_H

#include <tiebeam/context.h>

enum {
    TB_WATERMARK_NONE = 0,      /* Held at the input element's timestamp. */
    TB_WATERMARK_MANUAL = 1,    /* Moved by tb_set_watermark. */
    TB_WATERMARK_MONOTONIC = 2, /* The latest timestamp emitted. */
    TB_WATERMARK_WALL_TIME = 3,
};

typedef struct tb_dofn {
    uint32_t struct_size;
    const char *name; /* Unique among its transform's DoFns; stored in expansions. */
    size_t self_size;

    tb_status (*setup)(void *self, tb_context *ctx, tb_error *err);
    tb_status (*start_bundle)(void *self, tb_context *ctx, tb_error *err);
    /* At most one of these two. Without either, `process_columns` is required. */
    tb_status (*process)(void *self, tb_context *ctx, tb_value element, tb_error *err);
    tb_status (*process_batch)(void *self, tb_context *ctx, const tb_batch *batch, tb_error *err);
    tb_status (*finish_bundle)(void *self, tb_context *ctx, tb_error *err);
    /* Always called, also after a failed setup. An instance whose bundle fails is torn down at
     * once, without finish_bundle, and never used again. */
    void (*teardown)(void *self);

    /* Required with timers. ctx->timestamp_ms is the timer's output time. */
    tb_status (*on_timer)(void *self, tb_context *ctx, uint32_t timer, tb_value key,
                          int64_t fire_ms, tb_error *err);
    /* See tb_request_finalize. The instance may be busy or gone by now, so there is no `self`. */
    tb_status (*finalize)(tb_host *host, const void *options, tb_bytes token, tb_error *err);

    /* Makes the DoFn splittable (see splittable.h), which needs `process`. Gives an element's whole
     * range, and may set `*piece_size` to have it cut into pieces of that many offsets at the
     * start. It may run on another instance than `process`, and cannot emit. */
    tb_status (*initial_range)(void *self, tb_context *ctx, tb_value element, tb_range *range,
                               int64_t *piece_size, tb_error *err);
    uint32_t watermark;
    bool indivisible; /* The runner may not split a range while `process` is at work on it. */

    /* Takes rows as columns: see columns.h. With one of the two above, the DoFn is given whichever
     * form the step before it emits. Not with state, timers or `initial_range`. Since 1.1. */
    tb_status (*process_columns)(void *self, tb_context *ctx, const tb_columns *columns,
                                 tb_error *err);
} tb_dofn;

/* Folds the values of a key, in any order and grouping, so that runners can combine before the
 * shuffle. An accumulator starts as `accumulator_size` zeroed bytes, aligned to 8. The context
 * gives options, params, scratch memory and metrics; input_type and output_types[0] are those of
 * one value and of the result. */
typedef struct tb_combiner {
    uint32_t struct_size;
    const char *name;
    size_t self_size;
    size_t accumulator_size;

    tb_status (*setup)(void *self, tb_context *ctx, tb_error *err);
    /* These three are required. `saved` is another accumulator's bytes, at any alignment. */
    tb_status (*add)(void *self, tb_context *ctx, void *accumulator, tb_value value, tb_error *err);
    tb_status (*merge)(void *self, tb_context *ctx, void *accumulator, tb_bytes saved,
                       tb_error *err);
    tb_status (*extract)(void *self, tb_context *ctx, void *accumulator, tb_value *out,
                         tb_error *err);
    /* For an accumulator that holds pointers. Without `save`, it is sent as it lies in memory. */
    tb_status (*save)(void *self, tb_context *ctx, void *accumulator, tb_bytes *out, tb_error *err);
    void (*release)(void *self, void *accumulator);
    void (*teardown)(void *self);
} tb_combiner;

#endif
