/* What an aggregate computes, worked out from its options in the same way at expansion and in each
 * worker.
 *
 * Before the shuffle, `combine` folds input rows into groups. A group crosses as a partial row: its
 * keys, then the state of each accumulator that is not DISTINCT, then a field for each DISTINCT
 * argument. A group with several different values of such an argument takes a row for each, and
 * only its first has the state. After the shuffle, `merge` folds partial rows into groups again,
 * and evaluates the output over each group's keys and aggregates. */
#ifndef TB_ROWS_PLAN_H
#define TB_ROWS_PLAN_H

#include "rows/aggregate/accumulator.h"
#include "rows/transforms.h"

typedef struct tb_aggregate_options {
    tb_strings group_by;
    tb_strings fields;
    int64_t num_partitions;
    int64_t memory_limit_bytes;
} tb_aggregate_options;

/* The params of `combine`: a byte of these flags. Those of `merge` are the input's type as text. */
enum {
    TB_COMBINE_WINDOWED = 1,
    TB_COMBINE_BY_KEY = 2, /* Shuffle each group under its own key, not in blocks. */
    /* With BY_KEY: send each group at that timestamp of its rows, for the runner to combine. */
    TB_COMBINE_EARLIEST = 4,
    TB_COMBINE_LATEST = 8,
};

typedef struct tb_plan_argument {
    tb_expr *expr;
    bool distinct; /* Some accumulator takes its distinct values, which cross in `partial_field`. */
    uint32_t partial_field;
} tb_plan_argument;

typedef struct tb_plan_result {
    const tb_expr *aggregate;
    const tb_accumulator *accumulator;
    const tb_accumulator *count; /* For an average. */
} tb_plan_result;

/* Starts zeroed. */
typedef struct tb_aggregate_plan {
    tb_expr_scope scope;
    tb_expr **keys; /* Followed by the expression of each argument. */
    uint32_t key_count;
    tb_plan_argument *arguments;
    uint32_t argument_count;
    tb_accumulator *accumulators; /* The cells of those that are DISTINCT come last. */
    uint32_t accumulator_count;
    tb_plan_result *results;
    uint32_t result_count;

    uint32_t partial_cells;
    uint32_t all_cells;
    tb_type partial_row;
    tb_projection output; /* Over a row of the keys and then the results. */
} tb_aggregate_plan;

TB_MUST_CHECK tb_status tb_aggregate_plan_init(tb_aggregate_plan *plan, tb_host *host,
                                               const tb_type *input,
                                               const tb_aggregate_options *options, tb_error *err);
void tb_aggregate_plan_deinit(tb_aggregate_plan *plan);

extern const tb_dofn tb_combine_dofn;
extern const tb_dofn tb_merge_dofn;

/* The shuffle key of an aggregate that has no keys: partition 0, as tb_block_emit writes it. */
static inline tb_value tb_keyless_shuffle_key(void)
{
    return tb_blob("\0\0\0\0", 4);
}

#endif
