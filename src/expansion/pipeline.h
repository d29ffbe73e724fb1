/* Expanding the Tiebeam composites of a whole pipeline again, from their URNs and options. */
#ifndef TB_EXPANSION_PIPELINE_H
#define TB_EXPANSION_PIPELINE_H

#include "expansion/expansion.h"
#include "proto/expansion.pb-c.h"

/* Appends `pipeline`, a serialised Pipeline, with the parts of those composites replaced and all of
 * them in the expander's environment. Fails if an output would change in schema, windowing or
 * boundedness. `*count` is the number of composites. */
TB_MUST_CHECK tb_status tb_expand_pipeline(const tb_expander *expander, tb_bytes pipeline,
                                           tb_buffer *out, size_t *count, tb_error *err);

/* Fails if two PCollections differ in schema, windowing or boundedness. */
TB_MUST_CHECK tb_status tb_check_same_output(const Beam__Components *old, const char *old_id,
                                             const Beam__Components *fresh, const char *fresh_id,
                                             tb_arena *arena, tb_error *err);

#endif
