/* Which graph a join needs, given its inputs' windows and sizes; and the joins that none gets
 * right.
 */
#ifndef TB_JOIN_PATH_H
#define TB_JOIN_PATH_H

#include "exchange/graphs.h"
#include "join/layout.h"

typedef struct tb_join_path {
    int table; /* The side in which the other's rows are looked up, or TB_NO_SIDE. */
    tb_exchange_kind exchange; /* Otherwise. */
} tb_join_path;

static inline bool tb_join_is_table(const tb_collection *input)
{
    return !input->unbounded && input->window_fn.kind == TB_WINDOWS_GLOBAL;
}

TB_MUST_CHECK tb_status tb_join_path_choose(const tb_join_layout *layout,
                                            const tb_collection *const inputs[2], tb_join_path *out,
                                            tb_error *err);

#endif
