/* A DoFn's outputs, which gather the elements that it emits one at a time into batches. */
#ifndef TB_STAGE_OUTPUTS_H
#define TB_STAGE_OUTPUTS_H

#include "step.h"

TB_MUST_CHECK tb_status tb_outputs_init(tb_step *step, tb_error *err);
/* Offers each output's type to its edge. */
TB_MUST_CHECK tb_status tb_outputs_offer(tb_step *step, tb_error *err);
void tb_outputs_deinit(tb_step *step);

/* Delivers what was gathered, in the context's window and pane. Call it before those change, and
 * while the input batch is still valid: gathered elements may be that batch's own. */
TB_MUST_CHECK tb_status tb_outputs_flush(tb_step *step, tb_error *err);

/* Members of tb_context_calls. */
tb_status tb_outputs_emit(tb_context *ctx, uint32_t index, tb_value value, int64_t timestamp_ms,
                          tb_error *err);
tb_status tb_outputs_emit_batch(tb_context *ctx, uint32_t index, const tb_batch *batch,
                                tb_error *err);
tb_status tb_outputs_emit_columns(tb_context *ctx, uint32_t index, const tb_columns *columns,
                                  tb_error *err);
bool tb_outputs_wants_columns(tb_context *ctx, uint32_t index);
bool tb_outputs_field_is_read(tb_context *ctx, uint32_t index, uint32_t field);

#endif
