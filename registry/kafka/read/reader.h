/* What bounded and unbounded reading share: one consumer, whose records become rows. */
#ifndef TB_KAFKA_READER_H
#define TB_KAFKA_READER_H

#include "kafka/read/decoder.h"
#include "kafka/read/feeds.h"
#include "streams/positions.h"

/* The start of a DoFn's `self`. */
typedef struct tb_kafka_reader {
    tb_kafka_feeds feeds;
    tb_kafka_decoder decoder;
    tb_kafka_task task;
    bool claims_offsets; /* The restriction is the cursor's own range. */
    int64_t latest_ms;   /* The latest timestamp in the last batch; TB_TIME_MIN_MS for none. */

    tb_bad_tally bad;
    tb_arena arena;
    rd_kafka_message_t *records[TB_BATCH_ROWS];
    tb_value rows[TB_BATCH_ROWS];
    int64_t timestamps_ms[TB_BATCH_ROWS];
    tb_value span[TB_POSITION_FIELDS]; /* Still growing, unless its first offset is null. */
    char span_source[TB_POSITION_SOURCE_BYTES];
} tb_kafka_reader;

tb_status tb_kafka_reader_setup(void *opaque, tb_context *ctx, tb_error *err);
tb_status tb_kafka_reader_start_bundle(void *opaque, tb_context *ctx, tb_error *err);
void tb_kafka_reader_teardown(void *opaque);

/* Emits one batch of a partition, waiting up to `wait_ms` for it, and moves the cursor past it.
 * `*out` is the cursor's feed. */
TB_MUST_CHECK tb_status tb_kafka_read_batch(tb_kafka_reader *reader, tb_context *ctx,
                                            tb_kafka_cursor *cursor, int wait_ms,
                                            tb_kafka_feed **out, tb_error *err);

/* Says how far the cursor has read, if there is a `positions_output`. */
TB_MUST_CHECK tb_status tb_kafka_emit_cursor(tb_context *ctx, const tb_kafka_cursor *cursor,
                                             tb_error *err);

#endif
