/* A field that no later stage reads may be emitted as null, whatever its type. Where the rows go to
 * the runner all the same, a field that cannot be null is given some value first. */
#ifndef TB_STAGE_PLACEHOLDERS_H
#define TB_STAGE_PLACEHOLDERS_H

#include "operator.h"
#include "plugin/leaf.h"

typedef struct tb_placeholders tb_placeholders;

/* For the leaf's output 0, once the edge's consumers are set up. NULL if no field needs one. */
TB_MUST_CHECK tb_status tb_placeholders_new(const tb_leaf *leaf, const tb_edge *edge,
                                            tb_arena *arena, tb_placeholders **out, tb_error *err);

/* tb_edge_deliver, for copies of the rows that have the placeholders. */
TB_MUST_CHECK tb_status tb_placeholders_deliver(tb_placeholders *self, tb_edge *edge,
                                                const tb_batch *batch, tb_error *err);

#endif
