/* Before the shuffle: folds rows into groups, and sends them when memory or the bundle ends. */
#include "common/key.h"
#include "exchange/writer.h"
#include "rows/aggregate/plan.h"
#include "rows/aggregate/value_set.h"

/* With windows, a group's first two keys are the bounds of its window. */
enum {
    WINDOW_START,
    WINDOW_END,
    WINDOW_KEY_COUNT
};

typedef struct combiner {
    const tb_aggregate_options *options;
    tb_aggregate_plan plan;
    tb_evaluation evaluation;
    uint32_t window_keys;
    int timing; /* TB_COMBINE_EARLIEST or _LATEST if a group's last cell is that timestamp. */
    tb_groups groups;
    tb_value_set *sets; /* For each argument. */
    tb_vector *keys;
    tb_vector *arguments;
    uint64_t hashes[TB_BATCH_ROWS];
    uint32_t found[TB_BATCH_ROWS];

    tb_value *partial;
    tb_block_writer *writer; /* When groups cross in blocks; otherwise the next three. */
    tb_block_packer *packer;
    tb_block_rows packed;
    tb_buffer element;
} combiner;

static tb_status set_up_tables(combiner *self, tb_host *host, tb_error *err)
{
    const tb_aggregate_plan *plan = &self->plan;
    uint32_t key_count = self->window_keys + plan->key_count;
    tb_field *keys = tb_alloc(host, key_count + 1, sizeof *keys);
    self->keys = tb_alloc(host, key_count + 1, sizeof *self->keys);
    self->arguments = tb_alloc(host, plan->argument_count + 1, sizeof *self->arguments);
    self->sets = tb_alloc(host, plan->argument_count + 1, sizeof *self->sets);
    self->partial = tb_alloc(host, plan->partial_row.field_count + 1, sizeof *self->partial);
    if (!keys || !self->keys || !self->arguments || !self->sets || !self->partial)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < key_count; i++)
        keys[i].type = i < self->window_keys ? tb_scalar_type(TB_BIGINT)
                                             : plan->keys[i - self->window_keys]->type;
    self->groups = (tb_groups){keys, key_count, key_count + plan->partial_cells + !!self->timing};
    for (uint32_t i = 0; i < plan->argument_count; i++)
        tb_value_set_init(&self->sets[i], &plan->arguments[i].expr->type);
    return TB_OK;
}

static tb_status setup(void *instance, tb_context *ctx, tb_error *err)
{
    combiner *self = instance;
    self->options = ctx->options;
    if (ctx->params.size != 1)
        return tb_error_set(err, TB_INVALID, "the step's parameters are damaged");
    self->window_keys = ctx->params.data[0] & TB_COMBINE_WINDOWED ? WINDOW_KEY_COUNT : 0;
    self->timing = ctx->params.data[0] & (TB_COMBINE_EARLIEST | TB_COMBINE_LATEST);
    TB_TRY(tb_aggregate_plan_init(&self->plan, ctx->host, ctx->input_type, self->options, err));
    TB_TRY(set_up_tables(self, ctx->host, err));

    tb_block_writer_spec spec = {.row = &self->plan.partial_row,
                                 .memory_limit_bytes =
                                     (size_t)self->options->memory_limit_bytes / 4 + 1,
                                 .sink = tb_block_emit,
                                 .sink_self = ctx};
    if (ctx->params.data[0] & TB_COMBINE_BY_KEY)
        self->packer = tb_block_packer_new(spec.row, NULL);
    else
        self->writer = tb_block_writer_new(&spec);
    if (!self->packer && !self->writer)
        return tb_error_nomem(err);
    return tb_skip_unread_fields(ctx, self->plan.keys,
                                 self->plan.key_count + self->plan.argument_count, false, err);
}

static tb_value *timestamp_cell(const combiner *self, uint32_t group)
{
    return tb_group_cells(&self->groups, group) + self->groups.width - 1;
}

static tb_status send_under_key(combiner *self, tb_context *ctx, uint32_t group, tb_window window,
                                tb_error *err)
{
    const tb_aggregate_plan *plan = &self->plan;
    tb_buffer *element = &self->element;
    element->size = 0;
    for (uint32_t i = 0; i < plan->key_count; i++)
        tb_key_append(&plan->keys[i]->type, self->partial[i], element);
    size_t key_size = element->size;
    TB_TRY(tb_block_pack(self->packer, &self->packed, element, err));
    TB_TRY(tb_buffer_check(element, err));

    tb_value pair[] = {plan->key_count ? tb_blob(element->data, key_size)
                                       : tb_keyless_shuffle_key(),
                       tb_blob(element->data + key_size, element->size - key_size)};
    tb_value keyed = tb_nested(pair, 2);
    int64_t timestamp_ms = self->timing ? timestamp_cell(self, group)->i64 : window.end_ms - 1;
    return tb_emit_batch(ctx, 0, &(tb_batch){&keyed, NULL, 1, timestamp_ms, window, tb_no_pane()},
                         err);
}

static tb_status add_partial(combiner *self, uint32_t group, tb_window window, tb_error *err)
{
    if (!self->writer) {
        tb_block_add(self->packer, &self->packed, self->partial);
        return TB_OK;
    }
    uint64_t partitions = self->plan.key_count ? (uint64_t)self->options->num_partitions : 1;
    uint32_t partition = (uint32_t)((self->groups.hashes[group] >> 32) * partitions >> 32);
    return tb_block_writer_add(self->writer, window, partition, self->partial, err);
}

/* Puts the group's next value of each DISTINCT argument in the partial row; false if none has one.
 */
static bool take_values(combiner *self, uint32_t group)
{
    bool found = false;
    for (uint32_t i = 0; i < self->plan.argument_count; i++) {
        const tb_plan_argument *argument = &self->plan.arguments[i];
        if (argument->distinct) {
            self->partial[argument->partial_field] = tb_value_set_take(&self->sets[i], group);
            found |= !self->partial[argument->partial_field].is_null;
        }
    }
    return found;
}

/* Under its own key a group is one element, so that no trigger can fire on a part of it. */
static tb_status send_group(combiner *self, tb_context *ctx, uint32_t group, tb_error *err)
{
    const tb_aggregate_plan *plan = &self->plan;
    const tb_value *cells = tb_group_cells(&self->groups, group);
    tb_window window = tb_global_window();
    if (self->window_keys)
        window = (tb_window){cells[WINDOW_START].i64, cells[WINDOW_END].i64};
    memcpy(self->partial, cells + self->window_keys,
           (plan->key_count + plan->partial_cells) * sizeof *cells);
    take_values(self, group);
    TB_TRY(add_partial(self, group, window, err));
    while (take_values(self, group)) {
        for (uint32_t i = 0; i < plan->partial_cells; i++)
            self->partial[plan->key_count + i] = tb_null();
        TB_TRY(add_partial(self, group, window, err));
    }
    return self->writer ? TB_OK : send_under_key(self, ctx, group, window, err);
}

static void for_each_table(combiner *self, void (*visit)(tb_groups *))
{
    visit(&self->groups);
    for (uint32_t i = 0; self->sets && i < self->plan.argument_count; i++)
        visit(&self->sets[i].table);
}

static tb_status send_groups(combiner *self, tb_context *ctx, tb_error *err)
{
    for (uint32_t i = 0; i < self->plan.argument_count; i++)
        if (self->plan.arguments[i].distinct)
            TB_TRY(tb_value_set_chain(&self->sets[i], self->groups.count, err));
    for (uint32_t group = 0; group < self->groups.count; group++)
        TB_TRY(send_group(self, ctx, group, err));
    return TB_OK;
}

static bool is_full(const combiner *self)
{
    size_t bytes = tb_groups_bytes(&self->groups);
    for (uint32_t i = 0; i < self->plan.argument_count; i++) {
        const tb_groups *set = &self->sets[i].table;
        /* After one more batch, a group's values might not fit in its one block. */
        if (!self->writer && set->count > TB_BLOCK_MAX_ROWS - TB_BATCH_ROWS)
            return true;
        bytes += tb_groups_bytes(set);
    }
    return bytes > (size_t)self->options->memory_limit_bytes / 4 * 3;
}

static tb_status fold(combiner *self, tb_window window, tb_selection rows, tb_error *err)
{
    const tb_aggregate_plan *plan = &self->plan;
    tb_value bounds[] = {
        [WINDOW_START] = tb_integer(window.start_ms), [WINDOW_END] = tb_integer(window.end_ms)};
    for (uint32_t i = 0; i < self->window_keys; i++)
        self->keys[i] = tb_constant_vector(&bounds[i]);
    for (uint32_t i = 0; i < plan->key_count; i++)
        self->keys[self->window_keys + i] =
            tb_expr_evaluate(plan->keys[i], &self->evaluation, rows);
    for (uint32_t i = 0; i < plan->argument_count; i++)
        self->arguments[i] = tb_expr_evaluate(plan->arguments[i].expr, &self->evaluation, rows);
    TB_TRY(tb_evaluation_check(&self->evaluation, err));

    tb_groups_hash(&self->groups, self->keys, rows, self->hashes);
    TB_TRY(tb_groups_find(&self->groups, self->keys, rows, self->hashes, self->found, err));
    for (uint32_t i = 0; i < plan->accumulator_count; i++) {
        const tb_accumulator *accumulator = &plan->accumulators[i];
        if (!accumulator->distinct)
            TB_TRY(tb_accumulator_add(accumulator, &self->groups, self->found,
                                      self->arguments[accumulator->argument], rows, err));
    }
    for (uint32_t i = 0; i < plan->argument_count; i++)
        if (plan->arguments[i].distinct)
            TB_TRY(tb_value_set_add(&self->sets[i], self->found, self->arguments[i], rows,
                                    (tb_hash_share){0}, err));
    return TB_OK;
}

/* For the rows that `fold` has just taken. */
static void combine_timestamps(combiner *self, const int64_t *timestamps_ms, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        tb_value *kept = timestamp_cell(self, self->found[i]);
        if (kept->is_null ||
            (timestamps_ms[i] < kept->i64) == (self->timing == TB_COMBINE_EARLIEST))
            *kept = tb_integer(timestamps_ms[i]);
    }
}

static tb_status process_batch(void *instance, tb_context *ctx, const tb_batch *batch,
                               tb_error *err)
{
    combiner *self = instance;
    for (size_t done = 0; done < batch->count; done += TB_BATCH_ROWS) {
        tb_selection rows =
            tb_evaluation_start(&self->evaluation, batch->values + done, batch->count - done);
        TB_TRY(fold(self, batch->window, rows, err));
        if (self->timing)
            combine_timestamps(self, batch->timestamps_ms + done, rows.count);
        if (is_full(self)) {
            tb_counter_add(ctx, "aggregate_early_flushes", 1);
            TB_TRY(send_groups(self, ctx, err));
            for_each_table(self, tb_groups_reset);
        }
    }
    return TB_OK;
}

static tb_status finish_bundle(void *instance, tb_context *ctx, tb_error *err)
{
    combiner *self = instance;
    TB_TRY(send_groups(self, ctx, err));
    for_each_table(self, tb_groups_clear);
    return self->writer ? tb_block_writer_flush(self->writer, err) : TB_OK;
}

static void teardown(void *instance)
{
    combiner *self = instance;
    for_each_table(self, tb_groups_clear);
    tb_block_writer_free(self->writer);
    tb_block_packer_free(self->packer);
    tb_block_rows_deinit(&self->packed);
    tb_buffer_deinit(&self->element);
    tb_evaluation_deinit(&self->evaluation);
    tb_aggregate_plan_deinit(&self->plan);
}

const tb_dofn tb_combine_dofn = {
    .struct_size = sizeof(tb_dofn),
    .name = "combine",
    .self_size = sizeof(combiner),
    .setup = setup,
    .process_batch = process_batch,
    .finish_bundle = finish_bundle,
    .teardown = teardown,
};
