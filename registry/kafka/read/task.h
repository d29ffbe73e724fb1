/* A reader's partitions and its place in each. It travels as bytes, and a stream's lies in the
 * runner's checkpoints. A task belongs to one thread. */
#ifndef TB_KAFKA_TASK_H
#define TB_KAFKA_TASK_H

#include "kafka/client.h"

typedef struct tb_kafka_cursor {
    char topic[TB_KAFKA_TOPIC_BYTES];
    int64_t partition;
    int64_t next; /* The first offset not read. */
    int64_t end;  /* The first not to read, or TB_RANGE_ENDLESS. */
    int64_t watermark_ms;
    int64_t idle_since_ms; /* Since when it has had nothing to read; otherwise 0. */
    int64_t latest_ms;     /* The latest timestamp that it has given; TB_TIME_MIN_MS for none. */
    /* An earlier run has dealt with each record that is before both of these. */
    int64_t done_offset;
    int64_t done_ms;
} tb_kafka_cursor;

typedef struct tb_kafka_cursors {
    tb_kafka_cursor *items;
    size_t count;
    size_t capacity;
} tb_kafka_cursors;

/* Starts zeroed. Times are the wall clock's, and 0 for never. */
typedef struct tb_kafka_task {
    tb_kafka_cursors cursors;

    /* For a task that looks for new partitions. */
    tb_kafka_cursors known; /* The last partition of each topic that any reader has. */
    int64_t searched_ms;
    int64_t reader;       /* Its number... */
    int64_t reader_count; /* ...among this many that share the new partitions; otherwise 0. */

    int64_t paused_ms; /* When it asked for a pause that will test the runner. */

    tb_buffer encoded;
} tb_kafka_task;

/* Appends a copy. */
TB_MUST_CHECK tb_status tb_kafka_cursors_add(tb_kafka_cursors *cursors,
                                             const tb_kafka_cursor *cursor, tb_error *err);

bool tb_kafka_same_partition(const tb_kafka_cursor *a, const tb_kafka_cursor *b);

/* The first cursor of the same partition, or NULL. */
tb_kafka_cursor *tb_kafka_cursors_find(tb_kafka_cursors cursors, const tb_kafka_cursor *like);

/* With no version of their own. Decoding replaces the contents. */
void tb_kafka_cursors_encode(tb_kafka_cursors cursors, tb_buffer *out);
TB_MUST_CHECK tb_status tb_kafka_cursors_decode(tb_bytes *in, tb_kafka_cursors *cursors,
                                                tb_error *err);

/* The cursors' partitions, each at `offset`. The caller destroys the list. */
rd_kafka_topic_partition_list_t *tb_kafka_cursors_list(tb_kafka_cursors cursors, int64_t offset);

/* `*out` is valid until the task is encoded again. */
TB_MUST_CHECK tb_status tb_kafka_task_encode(tb_kafka_task *task, tb_value *out, tb_error *err);
/* Replaces the contents of `task`. */
TB_MUST_CHECK tb_status tb_kafka_task_decode(tb_value bytes, tb_kafka_task *task, tb_error *err);
void tb_kafka_task_deinit(tb_kafka_task *task);

/* A stream's element is its task as it began, and its bookmark the task as it last paused. */
TB_MUST_CHECK tb_status tb_kafka_task_resume(tb_context *ctx, tb_value element, tb_kafka_task *task,
                                             tb_error *err);
TB_MUST_CHECK tb_status tb_kafka_task_pause(tb_context *ctx, tb_kafka_task *task, int64_t delay_ms,
                                            tb_error *err);

#endif
