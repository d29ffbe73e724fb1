/* Which steps the runners put in one stage. */
#ifndef TB_EXPANSION_FUSION_H
#define TB_EXPANSION_FUSION_H

#include "expansion/optimizer/dataflow.h"

/* Whether every runner would fuse `step` with its main input's producer, if it had no side inputs.
 * Only plain leaves of a bounded job count as fused. A foreign consumer of that input leaves it
 * open. */
typedef enum tb_fusion {
    TB_UNFUSED,
    TB_MAYBE_FUSED,
    TB_FUSED
} tb_fusion;
tb_fusion tb_fusion_of(const tb_dataflow *graph, const tb_primitive *step);

/* That producer if they are TB_FUSED, or NULL. */
tb_primitive *tb_fused_producer(const tb_dataflow *graph, const tb_primitive *step);

/* Sets each step's `stage_root` as FnApiRunner and Prism will choose it, side inputs included. */
void tb_find_stage_roots(tb_dataflow *graph);

#endif
