/* Turns statistics into a plan.
 *
 * The statistics are exact sums, and the planner breaks every tie by bucket number. So a plan
 * depends only on which rows there are, never on their order or bundles, and a runner that computes
 * it twice gets the same one. A sketch that evicts keys, or a sample, could not promise that. */
#ifndef TB_JOIN_PLANNER_H
#define TB_JOIN_PLANNER_H

#include "exchange/block.h"
#include "join/plan.h"

/* What each side has in one bucket. */
typedef struct tb_join_tally {
    tb_block_size sides[2];
} tb_join_tally;

/* `tallies` has one for each of the plan's grids. Appends a line for the log to `summary`, which
 * holds no key's value. */
TB_MUST_CHECK tb_status tb_join_plan_choose(tb_join_plan *plan, const tb_join_layout *layout,
                                            const tb_join_tally *tallies, uint32_t *hot_keys,
                                            tb_buffer *summary, tb_error *err);

#endif
