/* Building a transform's subgraph. A graph belongs to one call of `expand`, and to its thread;
 * several may be built at once. The host copies what it is given, types included.
 *
 * These calls never return NULL. After a mistake they return a placeholder, and the host reports
 * the first mistake when `expand` returns, so a builder needs no checks between steps. A step's
 * `name` appears in the runner's display and in errors; a repeated one gains a number. */
#ifndef TIEBEAM_GRAPH_H
#define TIEBEAM_GRAPH_H

#include <tiebeam/dofn.h>
#include <tiebeam/option.h>

/* Beam's timestamp combiners: the timestamp that grouping gives to each group. */
enum {
    TB_GROUP_AT_END_OF_WINDOW = 0,
    TB_GROUP_AT_EARLIEST = 1, /* Of its elements. */
    TB_GROUP_AT_LATEST = 2
};

/* About how much a bounded collection will hold. The data may have changed by the time that the
 * job runs, so an estimate may choose between graphs only if they give the same result. */
typedef struct tb_estimate {
    int64_t rows;
    int64_t bytes; /* 8 a field, and what strings, decimals and nested values hold. */
} tb_estimate;

/* The host fills this in; later versions add members at the end.
 *
 * Elements are a ROW, BYTES, STRING, BIGINT, DOUBLE or BOOLEAN, or a KV or ITERABLE of those. Other
 * kinds travel inside a row. */
typedef struct tb_collection {
    tb_type type;
    bool unbounded;
    tb_window_fn window_fn;
    bool fires_once; /* Its trigger gives one pane a window, when the watermark passes the end. */
    int64_t allowed_lateness_ms;
    uint32_t timestamp_combiner; /* Since 1.1, as are the next two. */
    bool has_estimate;
    tb_estimate estimate;
} tb_collection;

typedef struct tb_side_spec {
    const tb_collection *collection;
    bool multimap; /* Needs KV elements; read with tb_side_lookup. */
} tb_side_spec;

enum {
    TB_STATE_BAG = 0,
    TB_STATE_VALUE = 1,
    TB_STATE_COMBINING = 2
};

typedef struct tb_state_spec {
    const char *name;
    uint32_t kind;
    tb_type type;                /* Of what is added. */
    const tb_combiner *combiner; /* Combining state only, with the type that it extracts. */
    tb_type result_type;
} tb_state_spec;

enum {
    TB_EVENT_TIME = 0,
    TB_PROCESSING_TIME = 1
};

typedef struct tb_timer_spec {
    const char *name;
    uint32_t clock;
} tb_timer_spec;

#define TB_ALWAYS UINT32_MAX

/* Why a step needs a field of one of its inputs. Elements that are not rows, such as packed blocks,
 * have whatever field numbers their producer and consumer agree on. */
typedef struct tb_field_use {
    uint32_t input; /* 0 for the main input, and from 1 for the side inputs. */
    uint32_t field;
    uint32_t output_field; /* It is needed if this field of output 0 is read; or TB_ALWAYS. */
    bool is_copy;          /* That output field has its value, unchanged. */
} tb_field_use;

typedef struct tb_field_list {
    const uint32_t *items;
    uint32_t count;
} tb_field_list;

/* One use of a DoFn. Leave zero what you do not need. Grows only at the end. */
typedef struct tb_par_do_spec {
    const tb_dofn *dofn; /* One of the transform's `dofns`. */
    tb_type output_type; /* Of output 0. Left zero, it is the input's. */
    tb_bytes params;     /* Anything else that the DoFn must know; it comes back in the context. */

    const tb_type *extra_output_types; /* Of outputs 1 and up: see tb_extra_output. */
    uint32_t extra_output_count;
    const tb_side_spec *side_inputs;
    uint32_t side_input_count;
    const tb_state_spec *states;
    uint32_t state_count;
    const tb_timer_spec *timers;
    uint32_t timer_count;
    bool unbounded; /* A splittable DoFn that may never finish an element. */
    bool finalizes; /* May call tb_request_finalize, which not every runner supports. */

    /* Since 1.1. Unless NULL, the step reads its inputs' fields for these reasons alone. That lets
     * a shim have earlier stages leave the others out, as tb_skip_field does within a stage. */
    const tb_field_use *uses;
    uint32_t use_count;
    /* Since 1.1. Rows of output 0 that agree in these fields and their window all leave in one
     * bundle. */
    tb_field_list partitioned_by;
    /* Since 1.1. The step feeds a GroupByKey, with the default trigger, which is there only to
     * bring together input rows that agree in these fields and maybe others. If they are in one
     * bundle already, a shim may have each bundle grouped by itself. */
    tb_field_list grouped_by;
} tb_par_do_spec;

typedef struct tb_graph tb_graph;
typedef struct tb_scan_spec tb_scan_spec;
struct tb_transform;

/* Another registered transform, as a step. Grows only at the end. */
typedef struct tb_call {
    const char *transform; /* "filter" for the latest version, "filter:v1", or a full URN. */
    const tb_setting *settings;
    uint32_t setting_count;
    const tb_collection *const *inputs; /* In the order of its `inputs`. */
    uint32_t input_count;
    /* Since 1.1, for a transform whose inputs the caller names. NULL gives "0", "1"... */
    const char *const *input_tags;
} tb_call;

/* Grows only at the end. Call it through the functions below. */
typedef struct tb_graph_calls {
    uint32_t struct_size;
    const tb_collection *(*impulse)(tb_graph *, const char *);
    const tb_collection *(*par_do)(tb_graph *, const char *, const tb_collection *,
                                   const tb_par_do_spec *, size_t spec_size);
    const tb_collection *(*extra_output)(tb_graph *, const tb_collection *, uint32_t);
    const tb_collection *(*group_by_key)(tb_graph *, const char *, const tb_collection *);
    const tb_collection *(*combine_per_key)(tb_graph *, const char *, const tb_collection *,
                                            const tb_combiner *, const tb_type *, tb_bytes);
    const tb_collection *(*flatten)(tb_graph *, const char *, const tb_collection *const *, size_t);
    const tb_collection *(*reshuffle)(tb_graph *, const char *, const tb_collection *);
    const tb_collection *(*window_into)(tb_graph *, const char *, const tb_collection *,
                                        tb_window_fn);
    const tb_collection *(*apply)(tb_graph *, const char *, const tb_call *, size_t call_size);
    const tb_collection *(*tagged_output)(tb_graph *, const tb_collection *, const char *);
    void (*set_output)(tb_graph *, const char *, const tb_collection *);
    void (*set_estimate)(tb_graph *, const tb_collection *, tb_estimate);
    const tb_collection *(*apply_scan)(tb_graph *, const char *, const tb_scan_spec *,
                                       size_t spec_size);
    tb_status (*describe_scan)(tb_graph *, const tb_scan_spec *, size_t spec_size,
                               const tb_collection **, tb_error *);
    const struct tb_transform *(*reader_at)(tb_graph *, size_t index);
} tb_graph_calls;

/* The host fills this in; later versions add members at the end. */
struct tb_graph {
    const tb_graph_calls *calls;
    tb_host *host;
    const void *options; /* The transform's options struct. */
    /* In the order of the transform's `inputs`. An optional one that was not given is NULL. */
    const tb_collection *const *inputs;
    /* Since 1.1. Inputs that the caller names come in its order, or else in that of their tags. An
     * SDK makes up tags where its user gave none. */
    const char *const *input_tags;
    uint32_t input_count;
};

/* One empty BYTES element in the global window: where a source starts. */
static inline const tb_collection *tb_impulse(tb_graph *graph, const char *name)
{
    return graph->calls->impulse(graph, name);
}

/* Returns output 0. */
static inline const tb_collection *tb_par_do(tb_graph *graph, const char *name,
                                             const tb_collection *input, const tb_par_do_spec *spec)
{
    return graph->calls->par_do(graph, name, input, spec, sizeof *spec);
}

/* Output number `output` of the ParDo that gave `main`. */
static inline const tb_collection *tb_extra_output(tb_graph *graph, const tb_collection *main,
                                                   uint32_t output)
{
    return graph->calls->extra_output(graph, main, output);
}

/* KV<K, V> to KV<K, ITERABLE<V>>. Keys are equal when their encodings are. */
static inline const tb_collection *tb_group_by_key(tb_graph *graph, const char *name,
                                                   const tb_collection *input)
{
    return graph->calls->group_by_key(graph, name, input);
}

/* KV<K, V> to KV<K, result_type>, by one of the transform's `combiners`. */
static inline const tb_collection *tb_combine_per_key(tb_graph *graph, const char *name,
                                                      const tb_collection *input,
                                                      const tb_combiner *combiner,
                                                      tb_type result_type, tb_bytes params)
{
    return graph->calls->combine_per_key(graph, name, input, combiner, &result_type, params);
}

/* The inputs must agree in type and window function. */
static inline const tb_collection *tb_flatten(tb_graph *graph, const char *name,
                                              const tb_collection *const *inputs, size_t count)
{
    return graph->calls->flatten(graph, name, inputs, count);
}

/* The same elements, spread over the workers. Steps before and after it do not fuse. */
static inline const tb_collection *tb_reshuffle(tb_graph *graph, const char *name,
                                                const tb_collection *input)
{
    return graph->calls->reshuffle(graph, name, input);
}

/* Assigns windows by timestamp, with the default trigger and no allowed lateness. */
static inline const tb_collection *tb_window_into(tb_graph *graph, const char *name,
                                                  const tb_collection *input, tb_window_fn fn)
{
    return graph->calls->window_into(graph, name, input, fn);
}

/* Returns the called transform's main output. */
static inline const tb_collection *tb_apply(tb_graph *graph, const char *name, const tb_call *call)
{
    return graph->calls->apply(graph, name, call, sizeof *call);
}

/* Another output of the tb_apply that gave `main`. */
static inline const tb_collection *tb_tagged_output(tb_graph *graph, const tb_collection *main,
                                                    const char *tag)
{
    return graph->calls->tagged_output(graph, main, tag);
}

/* Every transform sets the tag "output", and may set others. */
static inline void tb_set_output(tb_graph *graph, const char *tag, const tb_collection *collection)
{
    graph->calls->set_output(graph, tag, collection);
}

/* Sets a collection's estimate, which shims pass on to the transforms that read it. The outputs of
 * Flatten, Reshuffle and WindowInto take theirs from their inputs. Since 1.1. */
static inline void tb_set_estimate(tb_graph *graph, const tb_collection *collection,
                                   tb_estimate estimate)
{
    graph->calls->set_estimate(graph, collection, estimate);
}

#endif
