/* After a shuffle: folds the partial rows of one task into groups. `merge` emits their results, and
 * `deduplicate` sends them on to the next shuffle. */
#include "common/planned.h"
#include "rows/aggregate/outbox.h"
#include "rows/aggregate/results.h"
#include "rows/aggregate/spilling_table.h"

enum {
    /* Of the memory limit, for each of: the parts that stay in memory, and each kind of writer. */
    SMALL_SHARE = 8,
    /* With less, spilled blocks would have a row or two each. */
    MIN_WRITER_BYTES = 64 << 10
};

typedef struct merger {
    tb_context *ctx;
    tb_aggregate_plan plan;
    tb_type input_type;
    tb_table_space space;
    tb_spilling_table *tables;
    const tb_plan_table *draining;
    tb_buffer message;
    tb_evaluation output;
    tb_outbox outbox;
} merger;

static tb_status set_up_tables(merger *self, size_t limit_bytes, tb_error *err)
{
    const tb_aggregate_plan *plan = &self->plan;
    if (!(self->tables = tb_alloc(self->ctx->host, plan->table_count, sizeof *self->tables)))
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < plan->table_count; i++) {
        self->tables[i] =
            (tb_spilling_table){.space = &self->space,
                                .row = &plan->tables[i].row,
                                .key_count = plan->tables[i].key_count,
                                .accumulators = plan->accumulators,
                                .accumulator_count = i == TB_STATES ? plan->accumulator_count : 0,
                                .limit_bytes = limit_bytes / plan->table_count};
        TB_TRY(tb_spilling_table_init(&self->tables[i], err));
    }
    return TB_OK;
}

static tb_status set_up(merger *self, tb_context *ctx, bool sends_on, tb_error *err)
{
    const tb_aggregate_options *options = ctx->options;
    self->ctx = self->space.ctx = ctx;
    char *type_text = tb_alloc(ctx->host, ctx->params.size + 1, 1);
    if (!type_text)
        return tb_error_nomem(err);
    memcpy(type_text, ctx->params.data, ctx->params.size);
    TB_TRY(tb_parse_type(ctx->host, type_text, &self->input_type, err));
    TB_TRY(tb_aggregate_plan_init(&self->plan, ctx->host, &self->input_type, options, err));

    size_t share = (size_t)options->memory_limit_bytes / SMALL_SHARE;
    tb_spill_file_init(&self->space.spill, options->spill_directory, share);
    self->space.writer_limit_bytes = share > MIN_WRITER_BYTES ? share : MIN_WRITER_BYTES;
    if (sends_on)
        TB_TRY(tb_outbox_init(&self->outbox, ctx, &self->plan, share, err));
    return set_up_tables(self, share * (SMALL_SHARE - 2 - sends_on), err);
}

static tb_status set_up_merge(void *instance, tb_context *ctx, tb_error *err)
{
    merger *self = instance;
    TB_TRY(set_up(self, ctx, false, err));
    tb_type planned = tb_nested_type(TB_ROW, self->plan.output.fields, self->plan.output.count);
    return tb_check_planned(&ctx->output_types[0], &planned, err);
}

static tb_status set_up_deduplicate(void *instance, tb_context *ctx, tb_error *err)
{
    return set_up(instance, ctx, true, err);
}

static tb_status merge_message(void *instance, tb_message message, tb_error *err)
{
    merger *self = instance;
    tb_bytes rest;
    TB_TRY(tb_message_open(self->ctx, message, &self->message, &rest, err));
    while (rest.size) {
        uint32_t table;
        tb_bytes block;
        TB_TRY(tb_next_partial_block(&self->plan, &rest, &table, &block, err));
        TB_TRY(tb_spilling_table_merge(&self->tables[table], block, err));
    }
    return TB_OK;
}

/* Gives values that are now known to be different to the accumulators that take them. */
static tb_status accumulate_values(void *instance, const tb_groups *values, tb_error *err)
{
    merger *self = instance;
    const tb_aggregate_plan *plan = &self->plan;
    tb_spilling_table *states = &self->tables[TB_STATES];
    tb_value rows[TB_BATCH_ROWS];
    for (uint32_t done = 0; done < values->count; done += TB_BATCH_ROWS) {
        uint32_t count = 0;
        for (; count < TB_BATCH_ROWS && done + count < values->count; count++)
            rows[count] = tb_nested(tb_group_cells(values, done + count), values->width);
        tb_selection all;
        TB_TRY(tb_spilling_table_find(states, rows, count, &all, err));
        tb_vector column = tb_expr_evaluate(
            &(tb_expr){.kind = TB_EXPR_FIELD, .field = plan->key_count}, &self->space.scan, all);
        TB_TRY(tb_evaluation_check(&self->space.scan, err));
        for (uint32_t i = 0; i < plan->accumulator_count; i++) {
            const tb_accumulator *accumulator = &plan->accumulators[i];
            if (accumulator->distinct && accumulator->argument == self->draining->argument)
                TB_TRY(tb_accumulator_add(accumulator, &states->groups, self->space.found, column,
                                          all, err));
        }
        TB_TRY(tb_spilling_table_make_room(states, err));
    }
    return TB_OK;
}

static tb_status finish_task(merger *self, tb_table_visitor take_groups, tb_error *err)
{
    for (uint32_t i = TB_STATES + 1; i < self->plan.table_count; i++) {
        self->draining = &self->plan.tables[i];
        TB_TRY(tb_spilling_table_drain(&self->tables[i], accumulate_values, self, err));
    }
    TB_TRY(tb_spilling_table_drain(&self->tables[TB_STATES], take_groups, self, err));

    tb_spill_file *spill = &self->space.spill;
    if (spill->written_bytes)
        tb_counter_add(self->ctx, "aggregate_spilled_bytes", (int64_t)spill->written_bytes);
    spill->written_bytes = 0;
    return tb_spill_file_truncate(spill, 0, err);
}

static tb_status emit_results(void *instance, const tb_groups *groups, tb_error *err)
{
    merger *self = instance;
    return tb_emit_results(self->ctx, &self->plan, groups, &self->space.scan, &self->output, err);
}

static tb_status merge(void *instance, tb_context *ctx, tb_value task, tb_error *err)
{
    merger *self = instance;
    /* The one group exists even if only the seed came. */
    if (self->plan.key_count == 0)
        TB_TRY(tb_spilling_table_find(&self->tables[TB_STATES], NULL, 1, &(tb_selection){0}, err));
    TB_TRY(tb_receive(ctx, task.items[1], merge_message, self, err));
    return finish_task(self, emit_results, err);
}

static tb_status send_groups(void *instance, const tb_groups *groups, tb_error *err)
{
    merger *self = instance;
    for (uint32_t group = 0; group < groups->count; group++)
        TB_TRY(tb_outbox_add(&self->outbox, TB_STATES, self->ctx->window, groups->hashes[group],
                             tb_group_cells(groups, group), err));
    return TB_OK;
}

typedef struct task_in_hand {
    merger *self;
    uint32_t number;
} task_in_hand;

/* States are partitioned by group already, so they go on unopened. */
static tb_status merge_or_forward(void *in_hand, tb_message message, tb_error *err)
{
    const task_in_hand *task = in_hand;
    merger *self = task->self;
    if (message.tag != TB_ONLY_STATES)
        return merge_message(self, message, err);
    return tb_send_message(&self->outbox.sender, self->ctx->window, task->number, message.whole,
                           err);
}

static tb_status deduplicate(void *instance, tb_context *ctx, tb_value task, tb_error *err)
{
    task_in_hand in_hand = {instance, tb_task_number(task)};
    TB_TRY(tb_receive(ctx, task.items[1], merge_or_forward, &in_hand, err));
    return finish_task(instance, send_groups, err);
}

static tb_status finish_bundle(void *instance, tb_context *ctx, tb_error *err)
{
    (void)ctx;
    merger *self = instance;
    for (uint32_t i = 0; i < self->plan.table_count; i++)
        tb_groups_clear(&self->tables[i].groups);
    return self->outbox.tables ? tb_outbox_flush(&self->outbox, err) : TB_OK;
}

static void teardown(void *instance)
{
    merger *self = instance;
    for (uint32_t i = 0; self->tables && i < self->plan.table_count; i++)
        tb_spilling_table_deinit(&self->tables[i]);
    tb_outbox_deinit(&self->outbox);
    tb_spill_file_deinit(&self->space.spill);
    tb_buffer_deinit(&self->message);
    tb_evaluation_deinit(&self->space.scan);
    tb_evaluation_deinit(&self->output);
    tb_aggregate_plan_deinit(&self->plan);
}

const tb_dofn tb_deduplicate_dofn = {
    .struct_size = sizeof(tb_dofn),
    .name = "deduplicate_values",
    .self_size = sizeof(merger),
    .setup = set_up_deduplicate,
    .process = deduplicate,
    .finish_bundle = finish_bundle,
    .teardown = teardown,
};

const tb_dofn tb_merge_dofn = {
    .struct_size = sizeof(tb_dofn),
    .name = "merge_groups",
    .self_size = sizeof(merger),
    .setup = set_up_merge,
    .process = merge,
    .finish_bundle = finish_bundle,
    .teardown = teardown,
};
