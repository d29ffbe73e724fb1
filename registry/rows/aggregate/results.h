/* From complete groups to an aggregate's output. */
#ifndef TB_ROWS_RESULTS_H
#define TB_ROWS_RESULTS_H

#include "rows/aggregate/plan.h"

/* Emits a row for each group. It starts both evaluations anew. */
TB_MUST_CHECK tb_status tb_emit_results(tb_context *ctx, const tb_aggregate_plan *plan,
                                        const tb_groups *groups, tb_evaluation *scratch,
                                        tb_evaluation *output, tb_error *err);

#endif
