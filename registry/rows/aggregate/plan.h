/* What an aggregate computes, worked out from its options in the same way at expansion and in each
 * worker.
 *
 * `combine` folds input rows into tables, whose rows cross the shuffle. The first table has a row
 * for each group: its keys, then the state of each accumulator. Each DISTINCT argument has another,
 * with a row for each different value in each group: the keys, then the value. `merge` folds those
 * rows into tables again, gives each value to its group's DISTINCT accumulators, and evaluates the
 * output over each group's keys and aggregates.
 *
 * So that one group's values can spread over tasks, `deduplicate` may stand between the two, after
 * a shuffle by group and value. It is a merge that sends its groups on. */
#ifndef TB_ROWS_PLAN_H
#define TB_ROWS_PLAN_H

#include "rows/aggregate/accumulator.h"
#include "rows/transforms.h"

typedef struct tb_aggregate_options {
    tb_strings group_by;
    tb_strings fields;
    int64_t num_partitions;
    int64_t memory_limit_bytes;
    const char *spill_directory;
} tb_aggregate_options;

/* The rows of the options that `distinct` has too. */
// clang-format off
#define TB_GROUPING_OPTIONS                                                                        \
    {"num_partitions", TB_OPT_INT, TB_OPT_POSITIVE,                                                \
     offsetof(tb_aggregate_options, num_partitions),                                               \
     "How many tasks can finish groups at once.", .fallback = "64"},                               \
    {"memory_limit_bytes", TB_OPT_INT, TB_OPT_POSITIVE,                                            \
     offsetof(tb_aggregate_options, memory_limit_bytes),                                           \
     "Memory for groups in each bundle, on either side of the shuffle.", .fallback = "134217728"}, \
    {"spill_directory", TB_OPT_STRING, TB_OPT_PATH,                                                \
     offsetof(tb_aggregate_options, spill_directory),                                              \
     "Where workers spill. By default their TMPDIR, or /tmp."}
// clang-format on

/* The params of `combine`: a byte of these flags. Those of the later steps are the input's type as
 * text. */
enum {
    TB_COMBINE_WINDOWED = 1,
    TB_COMBINE_BY_KEY = 2, /* Shuffle each group under its own key, not in blocks. */
    /* With BY_KEY: send each group at that timestamp of its rows, for the runner to combine. */
    TB_COMBINE_EARLIEST = 4,
    TB_COMBINE_LATEST = 8,
};

enum {
    TB_STATES = 0 /* The number of the first table. */
};

typedef struct tb_plan_table {
    tb_type row;
    uint32_t key_count; /* Of a table of values, all of its fields. */
    uint32_t argument;  /* Whose values those are. */
} tb_plan_table;

typedef struct tb_plan_result {
    const tb_expr *aggregate;
    const tb_accumulator *accumulator;
    const tb_accumulator *count; /* For an average. */
} tb_plan_result;

/* Starts zeroed. */
typedef struct tb_aggregate_plan {
    tb_expr_scope scope;
    tb_expr **exprs; /* Over the input: the keys, and then the aggregates' arguments. */
    uint32_t key_count;
    uint32_t argument_count;
    tb_accumulator *accumulators;
    uint32_t accumulator_count;
    tb_plan_result *results;
    uint32_t result_count;

    tb_plan_table *tables;
    uint32_t table_count;
    tb_projection output; /* Over a row of the keys and then the results. */
} tb_aggregate_plan;

TB_MUST_CHECK tb_status tb_aggregate_plan_init(tb_aggregate_plan *plan, tb_host *host,
                                               const tb_type *input,
                                               const tb_aggregate_options *options, tb_error *err);
void tb_aggregate_plan_deinit(tb_aggregate_plan *plan);

extern const tb_dofn tb_combine_dofn;
extern const tb_dofn tb_deduplicate_dofn;
extern const tb_dofn tb_merge_dofn;

/* The shuffle key of an aggregate that has no keys: that of task 0. */
static inline tb_bytes tb_keyless_shuffle_key(void)
{
    return tb_bytes_of("\0\0\0\0", 4);
}

#endif
