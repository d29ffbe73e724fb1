/* The graphs that bring two inputs' rows of equal keys together. Each is a straight chain, since
 * Flink takes exponential time to plan branches that split and meet again.
 *
 * They give tasks, as tb_exchange does. A message's tag is its side, plus TB_TAG_BARE_KEYS for a
 * block of keys whose rows are in other tasks: see router.h. */
#ifndef TB_EXCHANGE_GRAPHS_H
#define TB_EXCHANGE_GRAPHS_H

#include "exchange/exchange.h"
#include "exchange/spec.h"

enum {
    TB_TAG_SIDE = 1,
    TB_TAG_BARE_KEYS = 2,
    TB_BOTH_SIDES = 3
};

/* A bit for each side of which the task outputs the rows that are kept alone. */
static inline unsigned tb_task_owned_sides(tb_value task)
{
    return task.items[0].size ? task.items[0].data[0] & TB_BOTH_SIDES : 0;
}

/* For the `dofns` of a transform that uses these graphs. */
#define TB_EXCHANGE_DOFNS                                                       \
    &tb_exchange_measure_step, &tb_exchange_route_step, &tb_exchange_hash_step, \
        &tb_exchange_key_step, &tb_exchange_pack_step, &tb_exchange_mark_step

extern const tb_dofn tb_exchange_measure_step, tb_exchange_route_step, tb_exchange_hash_step,
    tb_exchange_key_step, tb_exchange_pack_step, tb_exchange_mark_step;

typedef enum tb_exchange_kind {
    /* Measure -> group -> Route -> group: even tasks, planned from the rows of each window. */
    TB_EXCHANGE_ADAPTIVE,
    /* Hash -> group: a fixed plan, which is salted if that is the strategy. */
    TB_EXCHANGE_FIXED,
    /* Key -> group: a task for each key, as merging windows need. */
    TB_EXCHANGE_BY_KEY
} tb_exchange_kind;

TB_MUST_CHECK tb_status tb_exchange_pair(tb_graph *graph, const tb_exchange_spec *spec,
                                         tb_exchange_kind kind,
                                         const tb_collection *const inputs[2],
                                         const tb_collection **tasks, tb_error *err);

/* One side, bounded and in the global window, as a side input for tb_broadcast_receive. */
TB_MUST_CHECK tb_status tb_exchange_broadcast(tb_graph *graph, const tb_exchange_spec *spec,
                                              int side, const tb_collection *input,
                                              const tb_collection **broadcast, tb_error *err);

TB_MUST_CHECK tb_status tb_broadcast_receive(tb_context *ctx, uint32_t side_input,
                                             tb_message_visitor visit, void *self, tb_error *err);

#endif
