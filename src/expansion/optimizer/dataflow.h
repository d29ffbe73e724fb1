/* A pipeline as the optimizer sees it: its primitive steps, and the collections between them. */
#ifndef TB_EXPANSION_DATAFLOW_H
#define TB_EXPANSION_DATAFLOW_H

#include "base/table.h"
#include "expansion/messages.h"
#include "plugin/leaf.h"

typedef struct tb_primitive tb_primitive;

/* The fields of a collection that its consumers read. */
typedef struct tb_field_set {
    bool is_all;
    bool *is_read;
    uint32_t size; /* Fields from here on are not read. */
} tb_field_set;

typedef struct tb_dataflow_edge {
    const Beam__PCollection *collection; /* NULL if the request lacks it. */
    tb_primitive *producer;              /* May be NULL. */
    size_t consumer_count;
    tb_field_set reads;
} tb_dataflow_edge;

struct tb_primitive {
    char *id;
    Beam__PTransform *transform;
    /* NULL unless it is a ParDo of ours that this release may rewrite. */
    tb_leaf *leaf;
    Beam__ParDoPayload *payload;
    bool is_changed;
    size_t position; /* In the graph's `steps`. */
    size_t unsorted_consumers;
    const void *mark; /* For a pass's own use. */
};

typedef struct tb_dataflow {
    tb_draft draft;
    const Beam__Components *components;
    tb_table edges;
    tb_table windowings;
    tb_primitive **steps; /* Each comes before those that feed it. */
    size_t step_count;
    bool has_stream;
} tb_dataflow;

/* Starts zeroed but for its draft's arena. Deinit it even after a failure. */
TB_MUST_CHECK tb_status tb_dataflow_load(tb_dataflow *graph, const Beam__Components *components,
                                         tb_error *err);
void tb_dataflow_deinit(tb_dataflow *graph);

/* Any input or output of a step has one. NULL for a NULL id. */
tb_dataflow_edge *tb_dataflow_edge_of(const tb_dataflow *graph, const char *id);

/* A leaf's main input for 0, and its side inputs from 1; and its main output. May be NULL. */
tb_dataflow_edge *tb_leaf_input(const tb_dataflow *graph, const tb_primitive *step, uint32_t input);
tb_dataflow_edge *tb_leaf_output(const tb_dataflow *graph, const tb_primitive *step);

/* False unless it is one of the window functions that Tiebeam runs. */
bool tb_edge_window_fn(const tb_dataflow *graph, const tb_dataflow_edge *edge, tb_window_fn *out);

/* Whether runners would fuse `step` with its main input's producer, if it had no side inputs.
 * Only plain leaves of a bounded job count as fused. A foreign consumer of that input leaves it
 * open. */
typedef enum tb_fusion {
    TB_UNFUSED,
    TB_MAYBE_FUSED,
    TB_FUSED
} tb_fusion;
tb_fusion tb_fusion_of(const tb_dataflow *graph, const tb_primitive *step);

/* That producer if they are TB_FUSED, or NULL. */
tb_primitive *tb_fused_producer(const tb_dataflow *graph, const tb_primitive *step);

/* Gives a leaf a side input that its DoFn does not know of. */
void tb_add_side_input(tb_dataflow *graph, tb_primitive *step, const char *tag, const char *id,
                       const Beam__SideInput *side);

/* The passes, in their order. A failure shows in the draft. */
void tb_prune_fields(tb_dataflow *graph);
void tb_hoist_side_inputs(tb_dataflow *graph);
void tb_keep_partitions(tb_dataflow *graph);
void tb_break_stage_cycles(tb_dataflow *graph);

#endif
