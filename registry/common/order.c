/* Python keeps a pane's indices in 32 bits. `index` holds the count of ranges and, rounded up, the
 * rows. `on_time_index` holds the range's number, and a mark of the bundle that is never 0. */
#include "common/order.h"

enum {
    COUNT_BITS = 15,
    NUMBER_BITS = 14,
    MAX_MARK = (1 << 17) - 1,
    /* Rows are kept as a mantissa and a shift. */
    MANTISSA_BITS = 11,
    MAX_SHIFT = 31
};

static uint64_t low_bits(int64_t number, int bits)
{
    return (uint64_t)number & ((UINT64_C(1) << bits) - 1);
}

static int64_t mark_of(const tb_context *ctx)
{
    uint32_t hash = 0;
    for (int i = 0; i < 8; i++)
        hash = hash * 59 + (uint8_t)ctx->bundle_id[i];
    return 1 + hash % MAX_MARK;
}

static int64_t round_rows(uint64_t rows)
{
    int64_t shift = 0;
    for (; rows >> MANTISSA_BITS; shift++)
        rows = rows / 2 + rows % 2;
    return (shift < MAX_SHIFT ? shift : MAX_SHIFT) << MANTISSA_BITS | (int64_t)rows;
}

static bool is_sorted(tb_pane pane)
{
    return pane.is_first && pane.is_last && pane.timing == TB_PANE_ON_TIME && pane.index > 0 &&
           pane.index <= INT32_MAX && pane.on_time_index >= 0;
}

tb_pane tb_order_pane(const tb_context *ctx, tb_sorted_range range)
{
    return (tb_pane){true, true, TB_PANE_ON_TIME,
                     round_rows(range.rows) << COUNT_BITS | range.count,
                     mark_of(ctx) << NUMBER_BITS | range.number};
}

tb_order tb_order_of(const tb_context *ctx, tb_sorted_range *range)
{
    *range = (tb_sorted_range){0};
    tb_pane pane = ctx->pane;
    if (!is_sorted(pane))
        return TB_ORDER_NONE;
    int64_t rows = pane.index >> COUNT_BITS;
    tb_sorted_range found = {(uint32_t)low_bits(pane.on_time_index, NUMBER_BITS),
                             (uint32_t)low_bits(pane.index, COUNT_BITS),
                             low_bits(rows, MANTISSA_BITS) << (rows >> MANTISSA_BITS)};
    if (found.number >= found.count)
        return TB_ORDER_NONE;
    *range = found;
    return pane.on_time_index >> NUMBER_BITS == mark_of(ctx) ? TB_ORDER_KEPT : TB_ORDER_UNSURE;
}

tb_pane tb_order_disturb(tb_pane pane)
{
    if (is_sorted(pane))
        pane.on_time_index = (int64_t)low_bits(pane.on_time_index, NUMBER_BITS);
    return pane;
}
