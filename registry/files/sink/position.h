/* Where a writer's rows stand in the result of a sort (see common/order.h). Files are numbered, and
 * a shard's blocks are written, in the order of their positions. It belongs to one thread. */
#ifndef TB_FILES_SINK_POSITION_H
#define TB_FILES_SINK_POSITION_H

#include "common/order.h"

/* Of rows that are not sorted. It comes after every other. */
#define TB_NO_POSITION INT64_MAX

/* Starts zeroed. */
typedef struct tb_position {
    tb_order order;
    tb_sorted_range range;
    uint64_t row; /* How many of the range's rows have passed. */

    /* A range has come back after another, so the bundle is in no order that is worth keeping. */
    bool is_mixed;
    bool has_warned;
    uint8_t seen[TB_MAX_SORTED_RANGES / 8];
} tb_position;

void tb_position_start_bundle(tb_position *position);

/* Moves to the batch in hand, and warns if its order may have been lost. True if it needs other
 * files than the batch before. */
bool tb_position_enter(tb_position *position, tb_context *ctx, size_t rows);

/* Gives the position of the next row, and moves past `rows` rows. */
int64_t tb_position_take(tb_position *position, size_t rows);

/* The shard, of `shards`, that holds the next row. Lowers `*rows` to as many as follow it there. */
size_t tb_position_shard(const tb_position *position, size_t shards, size_t *rows);

#endif
