/* What lies behind <tiebeam/graph.h>. The steps here return a status as the rest of the host does;
 * graph.c turns that into the plugin API's first-error rule. A build belongs to one thread. */
#ifndef TB_EXPANSION_BUILDER_H
#define TB_EXPANSION_BUILDER_H

#include "expansion/windowing.h"
#include "plugin/host.h"
#include "plugin/leaf.h"

typedef struct tb_node tb_node;
typedef struct tb_frame tb_frame;

typedef struct tb_output {
    const char *tag;
    tb_node *node;
    struct tb_output *next;
} tb_output;

/* A PCollection. Plugins hold a pointer to its first member. */
struct tb_node {
    tb_collection collection;
    char *id;
    const tb_coder *coder;
    tb_windowing windowing;
    size_t serial;             /* Counts the build's nodes, in order of creation. */
    bool is_callers;           /* Its coder is the caller's, not `coder`. */
    bool meets_runner_step;    /* A GroupByKey, Flatten or Reshuffle reads or writes it. */
    const tb_output *siblings; /* All outputs of the step, on its main one. */
};

/* One expansion. It must not move. */
typedef struct tb_build {
    tb_subgraph subgraph;
    tb_scope scope;
    bool references_only; /* Refuses a secret that would be stored as it is. */
    bool holds_secrets;   /* Stores a handle in its place. */
    tb_table nodes;       /* By address, to tell them from pointers that a plugin made up. */
} tb_build;

/* A composite under construction, and how its steps are named. */
typedef struct tb_place {
    tb_frame *frame;
    Beam__PTransform *composite;
    const char *prefix; /* Of unique names. */
    const char *label;  /* Of names in errors, such as "read_csv". */
} tb_place;

/* One call of a transform's `expand`. Plugins hold a pointer to its first member. */
struct tb_frame {
    tb_graph graph;
    tb_build *build;
    const tb_entry *entry;
    tb_config config;
    tb_place place;
    unsigned depth;
    size_t first_serial;
    tb_output *outputs;
    tb_status status; /* Of the first mistake. */
    tb_error error;
};

static inline tb_subgraph *tb_place_subgraph(const tb_place *place)
{
    return &place->frame->build->subgraph;
}

static inline tb_draft *tb_place_draft(const tb_place *place)
{
    return &tb_place_subgraph(place)->draft;
}

/* graph.c */

/* Runs `expand` and leaves its outputs in the frame, whose build, entry, config, place and depth
 * are set. `inputs` follow the entry's, with NULL for one that is absent. */
TB_MUST_CHECK tb_status tb_frame_run(tb_frame *frame, tb_node *const *inputs, tb_error *err);

/* Applies another transform, as tb_apply does. */
TB_MUST_CHECK tb_status tb_frame_call(tb_frame *caller, const char *name, const tb_call *call,
                                      tb_node **out, tb_error *err);

/* scan.c */

/* Adds the reader, and steps for what cannot be pushed into it. */
TB_MUST_CHECK tb_status tb_scan_apply(tb_frame *frame, const char *name, const tb_scan_spec *spec,
                                      tb_node **out, tb_error *err);
/* Does the same in a build that it throws away. */
TB_MUST_CHECK tb_status tb_scan_describe(const tb_frame *frame, const tb_scan_spec *spec,
                                         const tb_collection **out, tb_error *err);
const tb_transform *tb_scan_reader_at(const tb_registry *registry, size_t index);

/* nodes.c */

/* A node that is not yet in the subgraph. Copies `type`. */
TB_MUST_CHECK tb_status tb_node_new(tb_build *build, const tb_type *type,
                                    const tb_windowing *windowing, bool unbounded, tb_node **out,
                                    tb_error *err);

/* Adds the node to the subgraph, as an output of `producer`. */
void tb_node_attach(tb_build *build, tb_node *node, Beam__PTransform *producer, const char *tag);

/* Ignores an estimate that is negative, or for an unbounded collection. */
void tb_node_set_estimate(tb_node *node, tb_estimate estimate);

/* Gives `node` the sum of the inputs' estimates, if each has one. */
void tb_node_sum_estimates(tb_node *node, const tb_node *const *inputs, size_t count);

/* The node behind a plugin's pointer. */
TB_MUST_CHECK tb_status tb_node_find(const tb_build *build, const tb_collection *collection,
                                     tb_node **out, tb_error *err);

/* Adds a transform, with `input` as its main input unless that is NULL. `out` describes the new
 * transform as a place, for steps inside it. */
TB_MUST_CHECK tb_status tb_place_add(const tb_place *place, const char *name, const tb_node *input,
                                     tb_place *out, tb_error *err);

/* Appends to a list of outputs. */
void tb_outputs_add(tb_draft *draft, tb_output **list, const char *tag, tb_node *node);
tb_node *tb_outputs_find(const tb_output *list, const char *tag);

/* pardo.c */

TB_MUST_CHECK tb_status tb_step_pardo(const tb_place *place, const char *name, tb_node *input,
                                      const tb_par_do_spec *spec, tb_node **out, tb_error *err);

/* A ParDo that runs a combiner or one of the harness's own functions, into the unattached node
 * `output`. Fills in the leaf's label. */
TB_MUST_CHECK tb_status tb_step_function(const tb_place *place, const char *name,
                                         const tb_node *input, const char *urn, tb_leaf *leaf,
                                         tb_node *output, tb_error *err);

/* The same for one of the harness's own functions. */
TB_MUST_CHECK tb_status tb_step_builtin(const tb_place *place, const char *name,
                                        const char *function, const tb_node *input, tb_node *output,
                                        tb_error *err);

/* The same elements in a new collection, whose coder is `coder` unless that is NULL. */
TB_MUST_CHECK tb_status tb_step_identity(const tb_place *place, const char *name,
                                         const tb_node *input, const tb_coder *coder, tb_node **out,
                                         tb_error *err);

TB_MUST_CHECK tb_status tb_leaf_spec(tb_draft *draft, const char *urn, const tb_leaf *leaf,
                                     Beam__FunctionSpec **out, tb_error *err);

/* The name of one of the transform's combiners. */
TB_MUST_CHECK tb_status tb_combiner_name(const tb_entry *entry, const tb_combiner *combiner,
                                         const char **out, tb_error *err);

/* steps.c */

TB_MUST_CHECK tb_status tb_step_impulse(const tb_place *place, const char *name, tb_node **out,
                                        tb_error *err);
TB_MUST_CHECK tb_status tb_step_group(const tb_place *place, const char *name, tb_node *input,
                                      tb_node **out, tb_error *err);
TB_MUST_CHECK tb_status tb_step_combine(const tb_place *place, const char *name, tb_node *input,
                                        const tb_combiner *combiner, const tb_type *result_type,
                                        tb_bytes params, tb_node **out, tb_error *err);
TB_MUST_CHECK tb_status tb_step_flatten(const tb_place *place, const char *name, tb_node **inputs,
                                        size_t count, tb_node **out, tb_error *err);
TB_MUST_CHECK tb_status tb_step_reshuffle(const tb_place *place, const char *name, tb_node *input,
                                          tb_node **out, tb_error *err);
TB_MUST_CHECK tb_status tb_step_window(const tb_place *place, const char *name, tb_node *input,
                                       tb_window_fn fn, tb_node **out, tb_error *err);

/* The id of the plain coder for elements of `type`. */
TB_MUST_CHECK tb_status tb_coder_id(tb_subgraph *subgraph, const tb_type *type, char **out,
                                    tb_error *err);

/* callers.c */

bool tb_caller_is_python(const tb_place *place);

/* Replace an input from the caller, or an output for it, if its SDK could change the values. */
TB_MUST_CHECK tb_status tb_caller_take(const tb_place *place, const Beam__ExpansionRequest *request,
                                       tb_node **input, tb_error *err);
TB_MUST_CHECK tb_status tb_caller_give(const tb_place *place, const Beam__ExpansionRequest *request,
                                       tb_node **output, tb_error *err);

/* Replaces a collection that is about to go to the runner, if it has just come from there and the
 * caller's SDK could change it on the way. */
TB_MUST_CHECK tb_status tb_caller_keep_out(const tb_place *place, tb_node **node, tb_error *err);

/* inputs.c */

/* Gives a node for each of the entry's inputs, from the caller's transform and components. */
TB_MUST_CHECK tb_status tb_inputs_connect(tb_frame *root, const Beam__ExpansionRequest *request,
                                          tb_node ***out, tb_error *err);

/* named_inputs.c */

/* Replaces the frame's entry with one that has the caller's tags, in the caller's order. */
TB_MUST_CHECK tb_status tb_inputs_name(tb_frame *root, const Beam__PTransform *given,
                                       tb_error *err);
void tb_input_position_annotate(tb_draft *draft, Beam__PTransform *transform, const char *tag,
                                size_t position);

/* outputs.c */

/* Makes the outputs of the outermost frame fit for the caller, and lists them on its composite. */
TB_MUST_CHECK tb_status tb_outputs_publish(tb_frame *root, const Beam__ExpansionRequest *request,
                                           tb_error *err);

/* estimates.c */

/* Gives an input the estimate, if any, that the caller sent for its tag. */
void tb_estimate_receive(tb_draft *draft, const Beam__PTransform *given, const char *tag,
                         tb_node *input);
void tb_estimate_publish(tb_draft *draft, Beam__PTransform *composite, const tb_output *output);

/* display.c */

/* Shows the frame's options on `transform`, all but the secret ones. */
void tb_display_options(const tb_frame *frame, Beam__PTransform *transform);

static inline bool tb_always_has_key(const tb_type *type)
{
    return type->kind == TB_KV && !type->nullable;
}

#endif
