#include "common/order.h"
#include "query/steps/statement.h"
#include "query/steps/steps.h"

static tb_status setup(void *self, tb_context *ctx, tb_error *err)
{
    tb_statement *statement = self;
    TB_TRY(tb_statement_init(statement, ctx, err));
    for (size_t i = 0; i < statement->fragment.feed_count; i++)
        if (statement->fragment.feeds[i].origin != TB_FEED_MESSAGES)
            return tb_error_set(err, TB_INVALID, "the step's inputs are not as planned");
    return statement->fragment.feed_count ? tb_check_task_type(ctx->input_type, err) : TB_OK;
}

/* Other tags are of messages that only wake a task, or of bare keys, which no statement needs. */
static tb_status add_block(void *self, tb_message message, tb_error *err)
{
    tb_statement *statement = self;
    return message.tag < statement->fragment.feed_count
               ? tb_statement_add_block(statement, message.tag, message, err)
               : TB_OK;
}

/* A sorted result tells a file writer where each task's rows belong. */
static tb_pane pane_of(const tb_statement *statement, tb_value task, uint64_t rows)
{
    if (!statement->fragment.is_ordered)
        return tb_no_pane();
    tb_sorted_range range = {0, 1, rows};
    if (statement->fragment.feed_count)
        range = (tb_sorted_range){tb_task_number(task), tb_task_range_count(task), rows};
    return tb_order_pane(statement->ctx, range);
}

static tb_status process(void *self, tb_context *ctx, tb_value task, tb_error *err)
{
    tb_statement *statement = self;
    const tb_fragment *fragment = &statement->fragment;
    TB_TRY(tb_statement_prepare(statement, err));
    if (fragment->feed_count)
        TB_TRY(tb_receive(ctx, task.items[1], add_block, statement, err));
    uint64_t rows = 0;
    for (size_t i = 0; i < fragment->feed_count; i++)
        rows += statement->tables[i].blocks.size.rows;
    TB_TRY(tb_statement_start(statement, pane_of(statement, task, rows), false, err));
    TB_TRY(tb_statement_advance(statement, err));

    for (size_t i = 0; i < fragment->feed_count; i++)
        tb_feed_table_clear(&statement->tables[i]);
    if (fragment->feed_count)
        tb_distribution_add(ctx, fragment->is_gather ? "query_gathered_rows" : "query_task_rows",
                            (int64_t)rows);
    return tb_spill_file_truncate(&statement->spill, 0, err);
}

const tb_dofn tb_query_task_step = {
    .struct_size = sizeof(tb_dofn),
    .name = "compute_task",
    .self_size = sizeof(tb_statement),
    .setup = setup,
    .process = process,
    .teardown = tb_statement_deinit,
};
