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
    tb_primitive *stage_root; /* The first step of its stage, after tb_find_stage_roots. */
    size_t walked_in;         /* The number of the last walk that reached it. */
    tb_primitive *next_to_walk;
};

typedef struct tb_dataflow {
    tb_draft draft;
    const Beam__Components *components;
    tb_table edges;
    tb_table windowings;
    tb_primitive **steps; /* Each comes before those that feed it. */
    size_t step_count;
    size_t walk_count;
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

/* For these two, `input` is a place among the transform's inputs. The producer may be NULL. */
tb_primitive *tb_producer_of(const tb_dataflow *graph, const tb_primitive *step, size_t input);
bool tb_is_side_input(const tb_primitive *step, size_t input);

/* Whether `step`, which may be NULL, is `source` or takes anything that is made from its output. */
bool tb_depends_on(tb_dataflow *graph, tb_primitive *step, const tb_primitive *source);
/* Whether the producer of any of its side inputs does. */
bool tb_side_inputs_depend_on(tb_dataflow *graph, const tb_primitive *step,
                              const tb_primitive *source);

/* False unless it is one of the window functions that Tiebeam runs. */
bool tb_edge_window_fn(const tb_dataflow *graph, const tb_dataflow_edge *edge, tb_window_fn *out);

/* Gives a leaf a side input that its DoFn does not know of. */
void tb_add_side_input(tb_dataflow *graph, tb_primitive *step, const char *tag, const char *id,
                       const Beam__SideInput *side);

/* The passes, in their order. A failure shows in the draft. */
void tb_prune_fields(tb_dataflow *graph);
void tb_hoist_side_inputs(tb_dataflow *graph);
void tb_keep_partitions(tb_dataflow *graph);
void tb_break_stage_cycles(tb_dataflow *graph);

#endif
