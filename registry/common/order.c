/* `index` holds the rows and the count of ranges. `on_time_index` holds the range's number, and a
 * mark of the bundle, which is never 0. */
#include "common/order.h"

enum {
    RANGE_BITS = 15,
    RANGE_MASK = (1 << RANGE_BITS) - 1,
    MARK_DIGITS = 6
};

#define MAX_ROWS (UINT64_C(1) << 40)

static int64_t mark_of(const tb_context *ctx)
{
    int64_t mark = 1;
    for (int i = 0; i < MARK_DIGITS; i++) {
        char digit = ctx->bundle_id[i];
        mark = mark << 4 | ((digit <= '9' ? digit - '0' : digit - 'a' + 10) & 15);
    }
    return mark;
}

static bool is_sorted(tb_pane pane)
{
    return pane.is_first && pane.is_last && pane.timing == TB_PANE_ON_TIME && pane.index > 0 &&
           pane.on_time_index >= 0;
}

tb_pane tb_order_pane(const tb_context *ctx, tb_sorted_range range)
{
    int64_t rows = (int64_t)(range.rows < MAX_ROWS ? range.rows : MAX_ROWS);
    return (tb_pane){true, true, TB_PANE_ON_TIME, rows << RANGE_BITS | range.count,
                     mark_of(ctx) << RANGE_BITS | range.number};
}

tb_order tb_order_of(const tb_context *ctx, tb_sorted_range *range)
{
    *range = (tb_sorted_range){0};
    tb_pane pane = ctx->pane;
    tb_sorted_range found = {pane.on_time_index & RANGE_MASK, pane.index & RANGE_MASK,
                             (uint64_t)pane.index >> RANGE_BITS};
    if (!is_sorted(pane) || found.number >= found.count || found.count > TB_MAX_SORTED_RANGES)
        return TB_ORDER_NONE;
    *range = found;
    return pane.on_time_index >> RANGE_BITS == mark_of(ctx) ? TB_ORDER_KEPT : TB_ORDER_UNSURE;
}

tb_pane tb_order_disturb(tb_pane pane)
{
    if (is_sorted(pane))
        pane.on_time_index &= RANGE_MASK;
    return pane;
}
