/* The payload of a leaf: all that a worker needs to run one DoFn or combiner. Expansion writes it
 * into a FunctionSpec and the harness reads it, perhaps in a later release. */
#ifndef TB_PLUGIN_LEAF_H
#define TB_PLUGIN_LEAF_H

#include "plugin/options.h"

#define TB_DOFN_URN "beam:dofn:tiebeam:v1"
#define TB_COMBINER_URN "beam:combinefn:tiebeam:v1"
/* Its payload is the FunctionSpec of the side input's WindowFn. */
#define TB_WINDOW_MAPPING_URN "beam:window_mapping_fn:tiebeam:v1"

/* Local names in a leaf's PTransform and ParDoPayload. The formats take an index. State and timer
 * ids are the specs' names. Runners may rename a main input, and a lone output. */
#define TB_MAIN_INPUT_TAG "main"
#define TB_SIDE_INPUT_TAG "side%u"
#define TB_OUTPUT_TAG "out%u"
/* Begins the tag of a side input that a step holds for a later one of its stage. */
#define TB_HOISTED_PREFIX "hoisted"

enum {
    TB_MAX_USED_FIELD = 1 << 18
};

/* Steps of a Reshuffle that the harness itself provides; their leaves have no transform. Pack
 * turns an element into KV<BYTES random key, BYTES element with its window, time and pane>, in the
 * global window. Unpack restores the elements of KV<BYTES, ITERABLE<BYTES>>. */
#define TB_RESHUFFLE_PACK "reshuffle_pack"
#define TB_RESHUFFLE_UNPACK "reshuffle_unpack"

/* Another such step, which passes its elements on unchanged, to a collection with another coder. */
#define TB_IDENTITY "identity"

/* Another, which groups KV<BYTES, BYTES> within each bundle. Its params give, in decimal, how many
 * steps before it must be in its stage. */
#define TB_GROUP_IN_BUNDLE "group_in_bundle"

/* A restriction's coder is BYTES, and so is an accumulator's. */

typedef struct tb_leaf_side {
    tb_type type;
    tb_window_fn window_fn;
    bool multimap;
    const char *hoisted_tag; /* Empty or NULL while the step has it as its own. */
} tb_leaf_side;

typedef struct tb_leaf_state {
    const char *name;
    uint32_t kind; /* Every kind is a Beam bag: of `type`, or of BYTES accumulators. */
    tb_type type;
    const char *combiner; /* "" unless combining. */
    tb_type result_type;
} tb_leaf_state;

typedef struct tb_leaf {
    const char *transform_urn; /* "" for the harness's own steps. */
    const char *function;      /* The DoFn's or combiner's name. */
    const char *label;         /* "read_csv/Read": names the step in errors. */
    tb_config config;          /* Left zero without a transform. */
    tb_bytes params;
    tb_type input_type;          /* For a combiner: of one value. */
    const tb_type *output_types; /* For a combiner: the result. */
    uint32_t output_count;
    const tb_leaf_side *sides;
    uint32_t side_count;
    const tb_leaf_state *states;
    uint32_t state_count;
    const tb_timer_spec *timers;
    uint32_t timer_count;
    bool unbounded;
    bool finalizes;

    const tb_field_use *uses; /* NULL unless declared. */
    uint32_t use_count;
    tb_field_list partitioned_by;
    tb_field_list grouped_by;
    /* If pruned, a byte for each field of output 0, which is 0 if no later stage reads it. Nor does
     * any read the fields past those. */
    bool is_pruned;
    tb_bytes read_fields;
} tb_leaf;

static inline bool tb_leaf_drops_field(const tb_leaf *leaf, uint32_t output, uint32_t field)
{
    return leaf->is_pruned && output == 0 &&
           (field >= leaf->read_fields.size || !leaf->read_fields.data[field]);
}

/* Whether a payload has the version that tb_leaf_encode writes. */
bool tb_leaf_is_current(tb_bytes payload);

TB_MUST_CHECK tb_status tb_leaf_encode(const tb_leaf *leaf, tb_buffer *out, tb_error *err);

/* The result lives wholly in `arena`. A payload from a newer release is TB_UNSUPPORTED. */
TB_MUST_CHECK tb_status tb_leaf_decode(tb_bytes payload, tb_arena *arena, tb_leaf *out,
                                       tb_error *err);

#endif
