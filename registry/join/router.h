/* Sends one side's rows to the tasks that a plan names.
 *
 * A task that judges a piece must know every key of the other side, but has the rows of only one of
 * its pieces. So each key of a split bucket is also sent to the judges as a witness, about once a
 * bundle. Verdicts are then exact whichever piece a row joins, with no second shuffle. */
#ifndef TB_JOIN_ROUTER_H
#define TB_JOIN_ROUTER_H

#include "exchange/writer.h"
#include "join/plan.h"

typedef struct tb_router_output {
    /* Takes a block for a task, with the bits of the sides that the task judges. */
    tb_status (*send)(void *self, tb_window window, uint32_t task, unsigned judged_sides,
                      bool are_witnesses, tb_bytes block, tb_error *err);
    /* Optional. Told of a row whose key seems to be a hot one, about once a bundle. */
    void (*found_hot_key)(void *self, const tb_value *fields);
    void *self;
} tb_router_output;

typedef struct tb_router tb_router;

/* Borrows `layout`. NULL when memory runs out. */
tb_router *tb_router_new(const tb_join_layout *layout, int side, tb_router_output output);
void tb_router_free(tb_router *router);

/* Takes up to TB_BATCH_ROWS rows. Under a plan that broadcasts, it sends only what the verdicts of
 * the broadcast side need. */
TB_MUST_CHECK tb_status tb_router_add(tb_router *router, const tb_join_plan *plan, tb_window window,
                                      const tb_value *rows, size_t count, tb_error *err);

/* Sends all that waits, and forgets the bundle. */
TB_MUST_CHECK tb_status tb_router_flush(tb_router *router, tb_error *err);

#endif
