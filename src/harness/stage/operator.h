/* The inside of a stage: operators, and the edges that join them. An operator hands a batch to the
 * next by a plain call, and the batch is valid until that call returns.
 *
 * Everything belongs to the driving thread, but for what `lock` guards and what is atomic. */
#ifndef TB_STAGE_OPERATOR_H
#define TB_STAGE_OPERATOR_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/table.h"
#include "data/proto.h"
#include "data/windowed.h"
#include "metrics.h"
#include "proto/bundle.pb-c.h"
#include "stage.h"
#include "stopwatch.h"
#include "urns.h"

typedef struct tb_operator tb_operator;

/* A PCollection. */
typedef struct tb_edge {
    const char *id;
    tb_operator **consumers;
    size_t consumer_count;
    const tb_coder *wire_coder; /* The windowed coder in which the runner sends it, if it does. */
    _Atomic int64_t element_count;
    tb_summary sizes; /* Sampled where it enters or leaves the stage: only there is it bytes. */
} tb_edge;

/* Every member is optional. */
typedef struct tb_operator_ops {
    /* Runs after the setup of all later operators. So does `start`; `finish` runs before theirs. */
    tb_status (*setup)(tb_operator *, tb_error *);
    tb_status (*start)(tb_operator *, tb_error *);
    /* Required with `consume`. Runs after `setup`, for each type that may come: see edge_types.h.
     */
    tb_status (*check_input)(tb_operator *, const tb_type *, tb_error *);
    /* The batch is never empty, and always has its `timestamps_ms`. */
    tb_status (*consume)(tb_operator *, const tb_batch *, tb_error *);
    /* Both or neither: see columns.h. `takes_columns` never turns from false to true. */
    bool (*takes_columns)(const tb_operator *);
    tb_status (*consume_columns)(tb_operator *, const tb_type *, const tb_columns *, tb_error *);
    tb_status (*finish)(tb_operator *, tb_error *);
    void (*deinit)(tb_operator *);
    /* Without it, every field counts as read. */
    bool (*reads_field)(const tb_operator *, uint32_t field);

    /* Bytes from the runner: elements when `timer_family` is NULL. */
    tb_status (*receive)(tb_operator *, const char *timer_family, tb_bytes, bool is_last,
                         tb_error *);

    /* Called from any thread, with the stage's lock held. */
    void (*report)(tb_operator *, tb_report *);
} tb_operator_ops;

/* The first member of each kind of operator. */
struct tb_operator {
    const tb_operator_ops *ops;
    tb_stage *stage;
    const char *id;
    const Beam__PTransform *transform;
    tb_metrics metrics;
    tb_time_spent times[TB_PHASE_COUNT];
    size_t open_inputs; /* Streams from the runner that have yet to end in this bundle. */
    bool is_placed;     /* In the order of the stage's operators, while that is worked out. */
};

struct tb_stage {
    const tb_registry *registry;
    const tb_runner *runner;
    tb_arena arena;
    const Beam__ProcessBundleDescriptor *descriptor;
    tb_table edges;
    tb_operator **operators; /* Each comes before those that feed it. */
    size_t operator_count;
    bool is_stateful; /* A step has state or timers. */

    pthread_mutex_t lock; /* Guards what a split or a progress report looks at. */
    atomic_bool cancelled;
    tb_stopwatch stopwatch;

    /* The first failure. It outlasts a plugin that ignores it, and no later step adds its name. */
    tb_status failure;
    tb_error failure_error;

    char bundle_id[33];
    bool has_run;
    tb_arena bundle_arena;
    tb_buffer residuals; /* Of Beam__DelayedBundleApplication *, in `bundle_arena`. */
    tb_finalizer *finalizer;
};

/* Fills in the zeroed operator of its kind, whose tb_operator is set but for `ops`. */
typedef struct tb_operator_kind {
    const char *urn;
    size_t size;
    tb_status (*init)(tb_operator *, tb_error *);
} tb_operator_kind;

/* Each list ends with a zeroed row. */
extern const tb_operator_kind tb_source_kinds[], tb_sink_kinds[], tb_routing_kinds[],
    tb_pardo_kinds[], tb_restriction_kinds[], tb_splittable_kinds[], tb_combine_kinds[],
    tb_window_mapping_kinds[];

/* Makes the descriptor's operators and edges, and sets them up. */
TB_MUST_CHECK tb_status tb_stage_build(tb_stage *stage, tb_error *err);

/* Calls `setup`, `start` or `finish`, unless it is NULL, and counts its time towards `phase`. */
TB_MUST_CHECK tb_status tb_operator_call(tb_operator *op,
                                         tb_status (*callback)(tb_operator *, tb_error *),
                                         tb_phase phase, tb_error *err);

/* These two accept a NULL edge: an output that the runner has no use for. */
TB_MUST_CHECK tb_status tb_edge_deliver(tb_edge *edge, const tb_batch *batch, tb_error *err);
bool tb_edge_reads_field(const tb_edge *edge, uint32_t field);

/* Delivers one element in `origin`'s window and pane. */
TB_MUST_CHECK tb_status tb_edge_deliver_one(tb_edge *edge, tb_value value, int64_t timestamp_ms,
                                            const tb_batch *origin, tb_error *err);

/* Elements [first, end) of a batch. */
static inline tb_batch tb_batch_slice(const tb_batch *batch, size_t first, size_t end)
{
    tb_batch slice = *batch;
    slice.values += first;
    slice.timestamps_ms += first;
    slice.timestamp_ms = slice.timestamps_ms[0];
    slice.count = end - first;
    return slice;
}

static inline bool tb_stage_is_cancelled(const tb_stage *stage)
{
    return atomic_load_explicit(&stage->cancelled, memory_order_relaxed);
}

#define tb_error_cancelled(err) tb_error_set((err), TB_CANCELLED, "the bundle was cancelled")

/* Sends all that `buffer` holds, if anything, and empties it. */
TB_MUST_CHECK tb_status tb_operator_send(tb_operator *op, const char *timer_family,
                                         tb_buffer *buffer, tb_error *err);
/* The same, and then ends the stream. */
TB_MUST_CHECK tb_status tb_operator_send_last(tb_operator *op, const char *timer_family,
                                              tb_buffer *buffer, tb_error *err);

#endif
