/* Sends one side's rows to the tasks that a plan names.
 *
 * A row of a hot key is copied to several tasks, none of which sees all of its possible partners.
 * So one task owns each piece, and outputs its unmatched rows. The owner must know every key of
 * the other side, and each is sent to it bare, without its row, about once a bundle. Unmatched rows
 * are then exact whichever piece a row joins, with no further shuffle. */
#ifndef TB_EXCHANGE_ROUTER_H
#define TB_EXCHANGE_ROUTER_H

#include "exchange/plan.h"

/* The number under which a task is sent: see tb_task_owned_sides. */
static inline uint32_t tb_task_key(uint32_t task, unsigned owned_sides)
{
    return owned_sides << 24 | task;
}

typedef struct tb_router tb_router;

/* It emits to the context's output 0, and borrows `spec`. NULL when memory runs out. */
tb_router *tb_router_new(tb_context *ctx, const tb_exchange_spec *spec, int side);
void tb_router_free(tb_router *router);

/* Takes up to TB_BATCH_ROWS rows, and a plan that does not broadcast. */
TB_MUST_CHECK tb_status tb_router_add(tb_router *router, const tb_exchange_plan *plan,
                                      tb_window window, const tb_value *rows, size_t count,
                                      tb_error *err);

/* Sends all that waits, counts the bytes, and forgets the bundle. */
TB_MUST_CHECK tb_status tb_router_flush(tb_router *router, tb_error *err);

#endif
