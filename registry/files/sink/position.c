#include "files/sink/position.h"

enum {
    ROW_BITS = 48
};

void tb_position_start_bundle(tb_position *position)
{
    *position = (tb_position){.has_warned = position->has_warned};
}

static void warn(tb_position *position, tb_context *ctx, size_t rows)
{
    tb_counter_add(ctx, "unordered_rows", (int64_t)rows);
    if (!position->has_warned)
        tb_log(ctx->host, TB_LOG_WARNING,
               "the files may not be in the order of ORDER BY, because the runner carried the rows "
               "from the query to the writer. To keep it, put only Tiebeam's row-wise transforms "
               "between the two, and give the query's output no other reader");
    position->has_warned = true;
}

bool tb_position_enter(tb_position *position, tb_context *ctx, size_t rows)
{
    tb_sorted_range range;
    tb_order order = tb_order_of(ctx, &range);
    if (order == TB_ORDER_UNSURE)
        warn(position, ctx, rows);
    bool is_same = order == position->order && range.number == position->range.number;
    if (is_same || position->is_mixed)
        return false;
    if (order != TB_ORDER_NONE) {
        uint8_t *byte = &position->seen[range.number / 8], bit = (uint8_t)(1 << range.number % 8);
        position->is_mixed = *byte & bit;
        *byte |= bit;
    }
    if (position->is_mixed) {
        warn(position, ctx, 0);
        order = TB_ORDER_NONE;
    }
    position->order = order;
    position->range = range;
    position->row = 0;
    return true;
}

int64_t tb_position_take(tb_position *position, size_t rows)
{
    if (position->order == TB_ORDER_NONE)
        return TB_NO_POSITION;
    position->row += rows;
    return (int64_t)((uint64_t)position->range.number << ROW_BITS | (position->row - rows));
}

/* Ranges are of about one size, so each takes an equal part of the shards. */
size_t tb_position_shard(const tb_position *position, size_t shards, size_t *rows)
{
    tb_int128 size = position->range.rows ? position->range.rows : 1;
    tb_int128 before = size * position->range.number, total = size * position->range.count;
    tb_int128 row = position->row < size ? position->row : size - 1;
    size_t shard = (size_t)((before + row) * shards / total);
    tb_int128 next = (total * (shard + 1) + shards - 1) / shards - before;
    if (next < size && next - row < *rows)
        *rows = (size_t)(next - row);
    return shard;
}
