/* An exchange of two inputs, which brings their rows of equal keys together. A transform fills in
 * the spec at expansion, and each step gets it back from its parameters. */
#ifndef TB_EXCHANGE_SPEC_H
#define TB_EXCHANGE_SPEC_H

#include <tiebeam/graph.h>

/* Sides index arrays, and `!side` is the other one. */
enum {
    TB_LEFT = 0,
    TB_RIGHT = 1,
    TB_NO_SIDE = -1
};

enum {
    TB_STRATEGY_AUTO,
    TB_STRATEGY_BROADCAST,
    TB_STRATEGY_SHUFFLE,
    TB_STRATEGY_SALTED
};

enum {
    TB_DEFAULT_PARTITIONS = 64,
    TB_MAX_PARTITIONS = 16384,
    TB_MAX_SALT_FACTOR = 64,
    TB_MAX_ROUTE_TASKS = 1024
};

/* The join's options of the same names say what these mean. */
typedef struct tb_exchange_settings {
    uint32_t strategy;
    tb_maybe_int num_partitions;
    int64_t broadcast_threshold_bytes;
    int64_t memory_limit_bytes;
    double skew_factor;
    int64_t min_task_rows;
    int64_t target_task_bytes;
    int64_t salt_factor;
} tb_exchange_settings;

TB_MUST_CHECK tb_status tb_exchange_settings_check(const tb_exchange_settings *settings,
                                                   tb_error *err);

typedef struct tb_exchange_side {
    tb_type row;
    uint32_t *keys;       /* Field numbers. */
    bool *is_key;         /* For each field. */
    bool keeps_unmatched; /* A row with no partner is output. */
    bool keeps_matched;   /* A row with any partner is output alone, once. */
    bool keys_only;       /* The output has none of its fields. */

    /* In a worker: the fields that blocks hold, which are the keys and what later steps read. */
    bool *is_carried;
    uint32_t carried_count;
} tb_exchange_side;

typedef struct tb_exchange_spec {
    const char *name; /* Begins its metrics and log lines. */
    tb_exchange_settings settings;
    tb_exchange_side sides[2];
    size_t key_count;
    bool integer_key; /* One column held in i64, so that equal hashes mean equal keys. */
    /* Equal keys do not make rows partners. Bare keys then prove nothing, so a row that may be kept
     * alone must meet all of the other side's rows of its key in one task. */
    bool has_other_conditions;
    uint32_t route_tasks;
} tb_exchange_spec;

/* A step's parameters: the spec, and the side that the step works on. Both live in the host. */
TB_MUST_CHECK tb_status tb_exchange_spec_write(tb_host *host, const tb_exchange_spec *spec,
                                               int side, tb_bytes *params, tb_error *err);
TB_MUST_CHECK tb_status tb_exchange_spec_read(tb_context *ctx, tb_exchange_spec *spec, int *side,
                                              tb_error *err);

/* In the setup of a step that sends blocks: reads the spec, and chooses the fields to carry. */
TB_MUST_CHECK tb_status tb_exchange_start_sending(tb_context *ctx, tb_exchange_spec *spec,
                                                  int *side, tb_error *err);
/* After that, in a step that takes one side's rows: checks them, and skips the other fields. */
TB_MUST_CHECK tb_status tb_exchange_accept_rows(tb_context *ctx, const tb_exchange_side *side,
                                                tb_error *err);

/* Adds to the counter NAME_`metric`. */
void tb_exchange_count(tb_context *ctx, const tb_exchange_spec *spec, const char *metric,
                       uint64_t amount);

/* The number by which a tb_field_use names a side's field in a collection of messages. */
static inline uint32_t tb_exchange_field(const tb_exchange_spec *spec, int side, uint32_t field)
{
    return side == TB_LEFT ? field : spec->sides[TB_LEFT].row.field_count + field;
}

/* Whether it matters, for each row of this side, if it has any partner at all. */
static inline bool tb_side_tracks_matches(const tb_exchange_side *side)
{
    return side->keeps_unmatched || side->keeps_matched;
}

static inline const char *tb_side_name(int side)
{
    return side == TB_LEFT ? "left" : "right";
}

#endif
