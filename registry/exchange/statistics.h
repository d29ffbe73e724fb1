/* How many rows each side has in each bucket, as rows of a block that Measure sends to Route. */
#ifndef TB_EXCHANGE_STATISTICS_H
#define TB_EXCHANGE_STATISTICS_H

#include "exchange/planner.h"

enum {
    TB_TAG_STATISTICS = 4,
    TB_TAG_DEALT = 8 /* Beside the side: the rows may not be in their bucket's tb_home_task. */
};

enum {
    TB_STAT_SIDE,
    TB_STAT_BUCKET,
    TB_STAT_ROWS,
    TB_STAT_HEAP_BYTES,
    TB_STAT_FIELDS
};

enum {
    TB_EVERY_BUCKET = -1 /* The rows are to be shared evenly among the buckets of keys. */
};

extern const tb_type tb_statistics_row;

/* One window's sums. */
typedef struct tb_statistics {
    uint32_t key_buckets;
    tb_bucket_sizes *buckets; /* One for each of a plan's grids. */
    tb_bucket_sizes shared;
    tb_block_size total;
} tb_statistics;

/* The buckets live in the host's memory. */
TB_MUST_CHECK tb_status tb_statistics_init(tb_statistics *sums, tb_host *host, uint32_t key_buckets,
                                           tb_error *err);
void tb_statistics_clear(tb_statistics *sums);

/* A tb_block_visitor. */
tb_status tb_statistics_add(void *self, const tb_value *rows, size_t count, tb_error *err);

/* Shares out the rows of TB_EVERY_BUCKET, once all have been added. */
void tb_statistics_finish(tb_statistics *sums);

#endif
