/* The exchange that a distributed sort needs: Sample -> group -> Route -> group. It is a straight
 * chain, as those of graphs.h are, so the samples travel with the rows to every route task. */
#ifndef TB_EXCHANGE_RANGES_H
#define TB_EXCHANGE_RANGES_H

#include "exchange/exchange.h"
#include "exchange/spec.h"

/* For the `dofns` of a transform that uses tb_exchange_ranges. */
#define TB_RANGE_DOFNS &tb_range_sample_step, &tb_range_route_step

extern const tb_dofn tb_range_sample_step, tb_range_route_step;

/* Cuts rows into ranges of about equal bytes. The inputs are bounded rows of one type, in the
 * global window. Field 0 is their sort key: BYTES that are never null, and compare as memcmp does.
 *
 * It gives tasks, as tb_exchange does. Their messages have tag 0 and hold blocks of all the
 * columns, in no order. Task numbers count from 0 and rise with the keys, but equal keys may be
 * spread over neighbouring tasks, and a range with no rows has no task.
 *
 * There are `num_partitions` ranges, or else one for each `target_task_bytes`. Of the other
 * settings, only `memory_limit_bytes` is read. */
TB_MUST_CHECK tb_status tb_exchange_ranges(tb_graph *graph, const tb_exchange_settings *settings,
                                           const tb_collection *const *inputs, size_t count,
                                           const tb_collection **tasks, tb_error *err);

#endif
