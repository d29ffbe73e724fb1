/* read_kafka: Impulse, Plan, Deal, Reshuffle, Read. Plan resolves the offsets, once, into one task
 * that holds every partition. Deal cuts that into a task for each reader; for a stream it stays
 * alive, to deal out the partitions that appear later. */
#ifndef TB_KAFKA_READ_H
#define TB_KAFKA_READ_H

#include "common/bad_rows.h"
#include "files/values/spelling.h"
#include "kafka/options.h"

enum {
    TB_KAFKA_KEY_AUTO,
    TB_KAFKA_KEY_RAW,
    TB_KAFKA_KEY_STRING
};

/* How long a running stream waits for an answer before it hands its work back to the runner. */
enum {
    TB_KAFKA_STREAM_PATIENCE_MS = 4000
};

typedef struct tb_kafka_read_options {
    tb_kafka_options kafka;
    tb_strings topics;
    const char *topic_pattern;
    const char *starting_offsets;
    const char *ending_offsets;
    tb_strings metadata;
    const char *metadata_prefix;
    uint32_t key_format;
    bool skip_tombstones;
    int64_t num_readers;
    bool allow_data_loss;
    bool commit_offsets;
    int64_t max_delay_seconds;
    int64_t idle_seconds;
    int64_t discovery_seconds;
    tb_time_options times;
    const char *error_output;
    const char *positions_output;
    tb_bad_limits bad_limits;
} tb_kafka_read_options;

extern const tb_dofn tb_kafka_plan_dofn, tb_kafka_deal_dofn, tb_kafka_watch_dofn;
extern const tb_dofn tb_kafka_range_dofn, tb_kafka_stream_dofn;
extern const tb_transform tb_read_kafka_transform;

/* The `initial_range` of a stream's steps, which keep their place in a bookmark. */
tb_status tb_kafka_endless_range(void *self, tb_context *ctx, tb_value task, tb_range *range,
                                 int64_t *piece_size, tb_error *err);

#endif
