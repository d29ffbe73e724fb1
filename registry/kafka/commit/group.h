/* A consumer group's offsets. Windows close by time, not by offset, so some records after a safe
 * offset may already have had their effect. The offset's metadata says which, as the text
 * "tiebeam 1 OFFSET MILLISECONDS": those that are before both. */
#ifndef TB_KAFKA_COMMIT_GROUP_H
#define TB_KAFKA_COMMIT_GROUP_H

#include "kafka/read/task.h"

/* Commits each cursor's `next`, `done_offset` and `done_ms`. After TB_IO, `*may_pass` says whether
 * a later try may succeed. */
TB_MUST_CHECK tb_status tb_kafka_group_commit(tb_kafka_client *client, tb_kafka_cursors cursors,
                                              bool *may_pass, tb_error *err);

/* Sets the cursor's `done_offset` and `done_ms` from a committed offset's metadata, if it is ours.
 */
TB_MUST_CHECK tb_status tb_kafka_group_resume(const rd_kafka_topic_partition_t *committed,
                                              tb_kafka_cursor *cursor, tb_error *err);

#endif
