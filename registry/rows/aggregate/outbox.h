/* The partial rows of an aggregate, on their way to the exchange. A message holds any number of
 * blocks, each after the number of its table and its size, as varints. */
#ifndef TB_ROWS_OUTBOX_H
#define TB_ROWS_OUTBOX_H

#include "exchange/exchange.h"
#include "rows/aggregate/plan.h"

/* The tags of messages. */
enum {
    TB_ONLY_STATES,
    TB_WITH_VALUES
};

/* Starts zeroed, and must not move after init. */
typedef struct tb_outbox {
    const tb_aggregate_plan *plan;
    uint32_t partition_count;
    size_t table_limit_bytes;
    struct tb_outbox_table *tables;
    tb_sender sender;
    tb_buffer blocks;
    tb_buffer block;
} tb_outbox;

TB_MUST_CHECK tb_status tb_outbox_init(tb_outbox *outbox, tb_context *ctx,
                                       const tb_aggregate_plan *plan, size_t memory_limit_bytes,
                                       tb_error *err);
void tb_outbox_deinit(tb_outbox *outbox);

/* Adds a row of a table for the task that the high half of its hash picks. Rows may wait until the
 * flush. */
TB_MUST_CHECK tb_status tb_outbox_add(tb_outbox *outbox, uint32_t table, tb_window window,
                                      uint64_t hash, const tb_value *row, tb_error *err);
TB_MUST_CHECK tb_status tb_outbox_flush(tb_outbox *outbox, tb_error *err);

/* Or else: gathers the rows of one group, at most TB_BLOCK_MAX_ROWS of each table, and sends them
 * as one message under a key, so that no trigger can fire on a part of them. */
TB_MUST_CHECK tb_status tb_outbox_gather(tb_outbox *outbox, uint32_t table, const tb_value *row,
                                         tb_error *err);
TB_MUST_CHECK tb_status tb_outbox_send_gathered(tb_outbox *outbox, tb_window window,
                                                int64_t timestamp_ms, tb_bytes key, tb_error *err);

/* Takes the next block off what is left of an opened message. */
TB_MUST_CHECK tb_status tb_next_partial_block(const tb_aggregate_plan *plan, tb_bytes *rest,
                                              uint32_t *table, tb_bytes *block, tb_error *err);

#endif
