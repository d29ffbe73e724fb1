/* The partitions that one consumer is fetching. They outlive a bundle, so that a stream that
 * resumes where it stopped finds its records waiting. They belong to their client's thread. */
#ifndef TB_KAFKA_FEEDS_H
#define TB_KAFKA_FEEDS_H

#include "kafka/read/task.h"

typedef struct tb_kafka_feed {
    struct tb_kafka_feed *later;
    rd_kafka_topic_t *topic;
    int32_t partition;
    int64_t next; /* The offset that the records to come follow on from; -1 when that is unknown. */
    int64_t used_ms;

    int64_t end;        /* The partition's, as the broker gave it... */
    int64_t checked_ms; /* ...at this time on the wall clock; 0 if it has not. */
} tb_kafka_feed;

/* Starts zeroed. */
typedef struct tb_kafka_feeds {
    tb_kafka_client client;
    tb_kafka_feed *first;
} tb_kafka_feeds;

/* The cursor's feed, started or moved so that it is at the cursor. */
TB_MUST_CHECK tb_status tb_kafka_feed_open(tb_kafka_feeds *feeds, const tb_kafka_cursor *cursor,
                                           tb_kafka_feed **out, tb_error *err);

/* Takes the records and events that have come, waiting up to `wait_ms` for the first. */
size_t tb_kafka_feed_take(tb_kafka_feeds *feeds, tb_kafka_feed *feed, int wait_ms,
                          rd_kafka_message_t **records, size_t capacity);

/* The end as far as is known, counting the records of open transactions. */
int64_t tb_kafka_feed_end(const tb_kafka_feeds *feeds, const tb_kafka_feed *feed);

/* Asks the brokers for the end of every feed. */
TB_MUST_CHECK tb_status tb_kafka_feeds_check(tb_kafka_feeds *feeds, int patience_ms, tb_error *err);

/* Closes those that were last opened before a time on the steady clock. */
void tb_kafka_feeds_close_before(tb_kafka_feeds *feeds, int64_t steady_ms);
void tb_kafka_feeds_deinit(tb_kafka_feeds *feeds);

#endif
