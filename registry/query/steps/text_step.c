#include "common/params.h"
#include "common/planned.h"
#include "query/steps/steps.h"

static tb_status process(void *self, tb_context *ctx, tb_value impulse, tb_error *err)
{
    (void)self, (void)impulse;
    static const tb_field field = {"text", {.kind = TB_STRING}};
    tb_type row = tb_nested_type(TB_ROW, &field, 1);
    TB_TRY(tb_check_planned(&ctx->output_types[0], &row, err));
    tb_params in = tb_params_open(ctx->params, TB_TEXT_STEP_VERSION, TB_TEXT_STEP_VERSION);
    tb_value text = tb_text(tb_params_text(&in));
    TB_TRY(tb_params_check(&in, err));
    return tb_emit(ctx, tb_nested(&text, 1), err);
}

const tb_dofn tb_query_text_step = {
    .struct_size = sizeof(tb_dofn),
    .name = "give_text",
    .process = process,
};
