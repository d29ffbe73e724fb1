/* How far a stream's offsets may be committed, worked out from its reader's cursors. It lies in the
 * runner's state, and is driven by one event-time timer, downstream of everything that the job
 * writes. So when the timer reaches the end of a window, that window has been written.
 *
 * A late record is not covered by the watermark that it is behind. So offsets are chosen when a
 * window ends, and committed when the watermark has passed that of every record read by then. */
#ifndef TB_KAFKA_COMMIT_LEDGER_H
#define TB_KAFKA_COMMIT_LEDGER_H

#include "kafka/read/task.h"

#define TB_KAFKA_NEVER INT64_MAX

/* Starts zeroed, but for `windows`. Of each cursor, only what is described here has a meaning. */
typedef struct tb_kafka_ledger {
    tb_window_fn windows;
    /* One a partition: `next` is safe to commit, or -1, and `done_offset` is how far it is read. */
    tb_kafka_cursors partitions;
    /* `next` will be safe at the time `done_ms`. */
    tb_kafka_cursors waiting;
    /* To be committed at `wake_ms`. */
    tb_kafka_cursors chosen;
    int64_t watermark_ms; /* The latest under which a record was read. */
    int64_t closed_ms;    /* The windows that end by then were written, in this run or before. */
    int64_t wake_ms;      /* When the timer is due, or TB_KAFKA_NEVER. */
} tb_kafka_ledger;

/* Empty bytes are a new ledger. */
TB_MUST_CHECK tb_status tb_kafka_ledger_load(tb_kafka_ledger *ledger, tb_bytes saved,
                                             tb_error *err);
void tb_kafka_ledger_save(const tb_kafka_ledger *ledger, tb_buffer *out);
void tb_kafka_ledger_deinit(tb_kafka_ledger *ledger);

/* Takes a reader's cursor. They may come in any order. */
TB_MUST_CHECK tb_status tb_kafka_ledger_add(tb_kafka_ledger *ledger, const tb_kafka_cursor *cursor,
                                            tb_error *err);

/* For when the timer has fired, and whatever was `chosen` has been committed. */
TB_MUST_CHECK tb_status tb_kafka_ledger_advance(tb_kafka_ledger *ledger, int64_t now_ms,
                                                tb_error *err);

#endif
