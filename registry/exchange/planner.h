/* Turns statistics into a plan.
 *
 * The planner breaks every tie by bucket number, so a plan depends on the sums alone. Every task
 * that is given the same statistics, in any order, gets the same plan. */
#ifndef TB_EXCHANGE_PLANNER_H
#define TB_EXCHANGE_PLANNER_H

#include "exchange/block.h"
#include "exchange/plan.h"

/* What each side has in one bucket. */
typedef struct tb_bucket_sizes {
    tb_block_size sides[2];
} tb_bucket_sizes;

/* `sizes` has one for each of the plan's grids. Appends a line for the log to `summary`, which
 * holds no key's value. */
TB_MUST_CHECK tb_status tb_exchange_plan_choose(tb_exchange_plan *plan,
                                                const tb_exchange_spec *spec,
                                                const tb_bucket_sizes *sizes, uint32_t *hot_keys,
                                                tb_buffer *summary, tb_error *err);

/* Whether a side of this size is under the threshold, and fits in a task's memory. */
bool tb_may_broadcast(const tb_exchange_spec *spec, uint32_t field_count, tb_block_size size);

#endif
