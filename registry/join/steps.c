#include "join/steps.h"

#include <inttypes.h>

#include "common/planned.h"

tb_status tb_join_step_init(tb_join_step *step, tb_context *ctx, tb_error *err)
{
    tb_exchange_spec spec;
    step->ctx = ctx;
    TB_TRY(tb_exchange_spec_read(ctx, &spec, &step->side, err));
    tb_type rows[] = {spec.sides[TB_LEFT].row, spec.sides[TB_RIGHT].row};
    TB_TRY(tb_join_layout_init(&step->layout, ctx->host, ctx->options, rows, err));
    return tb_check_planned(&ctx->output_types[0], &step->layout.output, err);
}

tb_status tb_join_step_make_task(tb_join_step *step, tb_join_sink sink, tb_error *err)
{
    const tb_join_layout *layout = &step->layout;
    bool *is_read = tb_alloc(step->ctx->host, layout->source_count, sizeof *is_read);
    if (!is_read)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < layout->source_count; i++)
        is_read[i] = i >= layout->output.field_count || tb_field_is_read(step->ctx, 0, i);
    return tb_join_task_new(layout, is_read, sink, &step->task, err);
}

void tb_join_step_deinit(void *self)
{
    tb_join_step *step = self;
    tb_join_task_free(step->task);
    tb_buffer_deinit(&step->block);
}

tb_status tb_join_step_reset(tb_join_step *step, tb_error *err)
{
    return tb_join_task_reset(step->task,
                              (uint64_t)step->layout.exchange.settings.memory_limit_bytes, err);
}

tb_status tb_join_step_add(void *self, tb_message message, tb_error *err)
{
    tb_join_step *step = self;
    tb_bytes block;
    TB_TRY(tb_message_open(step->ctx, message, &step->block, &block, err));
    return tb_join_task_add(step->task, message.tag & TB_TAG_SIDE, message.tag & TB_TAG_BARE_KEYS,
                            block, err);
}

void tb_join_step_report(tb_join_step *step)
{
    tb_join_usage usage = tb_join_task_take_usage(step->task);
    if (!usage.input_rows)
        return;
    tb_log(step->ctx->host, TB_LOG_DEBUG,
           "join task: %" PRIu64 " rows in, %" PRIu64 " bytes spilled", usage.input_rows,
           usage.spilled_bytes);
    tb_distribution_add(step->ctx, "join_task_rows", (int64_t)usage.input_rows);
    tb_counter_add(step->ctx, "join_spilled_bytes", (int64_t)usage.spilled_bytes);
}
