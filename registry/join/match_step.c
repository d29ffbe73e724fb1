/* The step that joins each of an exchange's tasks. Whatever follows the join fuses with it. */
#include "join/steps.h"

static tb_status emit_rows(void *self, const tb_value *rows, size_t count, tb_error *err)
{
    tb_context *ctx = self;
    tb_batch batch = {rows, NULL, count, ctx->window.end_ms - 1, ctx->window, ctx->pane};
    return tb_emit_batch(ctx, 0, &batch, err);
}

static tb_status setup(void *self, tb_context *ctx, tb_error *err)
{
    TB_TRY(tb_check_task_type(ctx->input_type, err));
    TB_TRY(tb_join_step_init(self, ctx, err));
    return tb_join_step_make_task(self, (tb_join_sink){emit_rows, ctx}, err);
}

static tb_status process(void *self, tb_context *ctx, tb_value task, tb_error *err)
{
    tb_join_step *step = self;
    TB_TRY(tb_join_step_reset(step, err));
    TB_TRY(tb_receive(ctx, task.items[1], tb_join_step_add, step, err));
    TB_TRY(tb_join_task_run(step->task, tb_task_owned_sides(task), err));
    tb_join_step_report(step);
    return tb_join_step_reset(step, err);
}

const tb_dofn tb_join_match_step = {
    .struct_size = sizeof(tb_dofn),
    .name = "match_task",
    .self_size = sizeof(tb_join_step),
    .setup = setup,
    .process = process,
    .teardown = tb_join_step_deinit,
};
