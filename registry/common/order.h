/* How the order of a sort reaches a file writer. A sort's result is a list of ranges, and each is
 * emitted in order, in one bundle. Its rows say which range they are in by their pane, which every
 * step passes on and every grouping replaces.
 *
 * The pane is the first, last and on-time one, as any bounded grouping gives. Only its indices are
 * not 0, which no trigger can cause. */
#ifndef TB_COMMON_ORDER_H
#define TB_COMMON_ORDER_H

#include <tiebeam/context.h>

enum {
    TB_MAX_SORTED_RANGES = 1 << 14
};

typedef struct tb_sorted_range {
    uint32_t number; /* From 0. */
    uint32_t count;  /* Of ranges. */
    uint64_t rows;   /* About how many this one has, so that shards can be even. */
} tb_sorted_range;

/* The pane for all the rows of a range that is emitted in this bundle. */
tb_pane tb_order_pane(const tb_context *ctx, tb_sorted_range range);

typedef enum tb_order {
    TB_ORDER_NONE,
    TB_ORDER_KEPT,
    /* The runner has carried the rows, so it may have changed their order within the range. */
    TB_ORDER_UNSURE
} tb_order;

/* Of the elements in hand. Zeroes `range` if they are not from a sort. */
tb_order tb_order_of(const tb_context *ctx, tb_sorted_range *range);

/* For a step that passes a pane on, and may reorder its rows. */
tb_pane tb_order_disturb(tb_pane pane);

#endif
