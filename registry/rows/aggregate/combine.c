/* Before the shuffle: folds rows into tables, and sends each when it is full or the bundle ends.
 *
 * A table that outgrows the cache is slow, and gains nothing unless its groups come again. So it is
 * full at CACHED_GROUPS until they are seen to, and only then at the memory limit. */
#include "columns/array.h"
#include "common/key.h"
#include "rows/aggregate/outbox.h"
#include "rows/aggregate/recurrence.h"

/* With windows, a table's first two keys are the bounds of the window. */
enum {
    WINDOW_START,
    WINDOW_END,
    WINDOW_KEY_COUNT
};

enum {
    /* With one more batch, a power of two. */
    CACHED_GROUPS = 8192 - TB_BATCH_ROWS
};

/* When groups cross under their own keys, a table of values has one more cell: the number of the
 * group's previous value. The table of states has a cell for each of those tables, with the number
 * of the group's last value, and then one for its timestamp. */
typedef struct table {
    tb_groups groups;
    tb_recurrence recurrence;
    bool may_grow;
} table;

typedef struct combiner {
    tb_aggregate_plan plan;
    size_t limit_bytes; /* Of all tables. */
    uint32_t window_keys;
    bool by_key;
    int timing; /* TB_COMBINE_EARLIEST, TB_COMBINE_LATEST or 0. */
    table *tables;
    tb_outbox outbox;
    tb_buffer key;

    tb_evaluation evaluation;
    tb_vector *keys; /* With room for a value after them. */
    tb_vector *arguments;
    uint64_t hashes[TB_BATCH_ROWS];
    uint32_t found[TB_BATCH_ROWS];
} combiner;

static tb_status set_up_table(combiner *self, tb_host *host, uint32_t number, tb_error *err)
{
    const tb_plan_table *planned = &self->plan.tables[number];
    uint32_t key_count = self->window_keys + planned->key_count;
    tb_field *keys = tb_alloc(host, key_count + 1, sizeof *keys);
    if (!keys)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < key_count; i++)
        keys[i].type = i < self->window_keys ? tb_scalar_type(TB_BIGINT)
                                             : planned->row.fields[i - self->window_keys].type;
    uint32_t width = self->window_keys + planned->row.field_count;
    if (self->by_key)
        width += number == TB_STATES ? self->plan.table_count - 1 + !!self->timing : 1;
    self->tables[number].groups = (tb_groups){keys, key_count, width};
    return TB_OK;
}

/* A reader gives text and decimals sooner as rows, where it need not spell out a dictionary. */
static bool reads_only_numbers(const tb_expr *expr)
{
    for (uint32_t i = 0; i < expr->arg_count; i++)
        if (!reads_only_numbers(expr->args[i]))
            return false;
    tb_kind kind = expr->type.kind;
    return expr->kind != TB_EXPR_FIELD || (tb_array_width(kind) && kind != TB_DECIMAL);
}

static tb_status setup(void *instance, tb_context *ctx, tb_error *err)
{
    combiner *self = instance;
    const tb_aggregate_options *options = ctx->options;
    tb_aggregate_plan *plan = &self->plan;
    if (ctx->params.size != 1)
        return tb_error_set(err, TB_INVALID, "the step's parameters are damaged");
    self->window_keys = ctx->params.data[0] & TB_COMBINE_WINDOWED ? WINDOW_KEY_COUNT : 0;
    self->by_key = ctx->params.data[0] & TB_COMBINE_BY_KEY;
    self->timing = ctx->params.data[0] & (TB_COMBINE_EARLIEST | TB_COMBINE_LATEST);
    size_t quarter = (size_t)options->memory_limit_bytes / 4;
    self->limit_bytes = 3 * quarter;
    TB_TRY(tb_aggregate_plan_init(plan, ctx->host, ctx->input_type, options, err));
    TB_TRY(tb_outbox_init(&self->outbox, ctx, plan, quarter, err));

    self->tables = tb_alloc(ctx->host, plan->table_count, sizeof *self->tables);
    self->keys = tb_alloc(ctx->host, self->window_keys + plan->key_count + 1, sizeof *self->keys);
    self->arguments = tb_alloc(ctx->host, plan->argument_count + 1, sizeof *self->arguments);
    if (!self->tables || !self->keys || !self->arguments)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < plan->table_count; i++)
        TB_TRY(set_up_table(self, ctx->host, i, err));
    uint32_t expr_count = plan->key_count + plan->argument_count;
    for (uint32_t i = 0; i < expr_count; i++)
        if (!reads_only_numbers(plan->exprs[i]))
            tb_decline_columns(ctx);
    if (self->timing)
        tb_decline_columns(ctx);
    return tb_skip_unread_fields(ctx, plan->exprs, expr_count, false, err);
}

static tb_value *last_cell(const tb_groups *groups, uint32_t group)
{
    return tb_group_cells(groups, group) + groups->width - 1;
}

static tb_value *last_value_cell(const combiner *self, uint32_t group, uint32_t number)
{
    return tb_group_cells(&self->tables[TB_STATES].groups, group) + self->window_keys +
           self->plan.tables[TB_STATES].row.field_count + number - 1;
}

static tb_window window_of(const combiner *self, const tb_value *cells)
{
    return self->window_keys ? (tb_window){cells[WINDOW_START].i64, cells[WINDOW_END].i64}
                             : tb_global_window();
}

static tb_status send_under_key(combiner *self, uint32_t group, tb_error *err)
{
    const tb_aggregate_plan *plan = &self->plan;
    const tb_groups *states = &self->tables[TB_STATES].groups;
    const tb_value *row = tb_group_cells(states, group) + self->window_keys;
    TB_TRY(tb_outbox_gather(&self->outbox, TB_STATES, row, err));
    for (uint32_t i = TB_STATES + 1; i < plan->table_count; i++) {
        const tb_groups *values = &self->tables[i].groups;
        for (const tb_value *link = last_value_cell(self, group, i); !link->is_null;
             link = last_cell(values, (uint32_t)link->i64))
            TB_TRY(tb_outbox_gather(&self->outbox, i,
                                    tb_group_cells(values, (uint32_t)link->i64) + self->window_keys,
                                    err));
    }

    self->key.size = 0;
    for (uint32_t i = 0; i < plan->key_count; i++)
        tb_key_append(&plan->exprs[i]->type, row[i], &self->key);
    TB_TRY(tb_buffer_check(&self->key, err));
    tb_window window = window_of(self, tb_group_cells(states, group));
    return tb_outbox_send_gathered(
        &self->outbox, window, self->timing ? last_cell(states, group)->i64 : window.end_ms - 1,
        plan->key_count ? tb_buffer_bytes(&self->key) : tb_keyless_shuffle_key(), err);
}

static tb_status send_in_blocks(combiner *self, uint32_t number, tb_error *err)
{
    const tb_groups *groups = &self->tables[number].groups;
    for (uint32_t group = 0; group < groups->count; group++) {
        const tb_value *cells = tb_group_cells(groups, group);
        TB_TRY(tb_outbox_add(&self->outbox, number, window_of(self, cells), groups->hashes[group],
                             cells + self->window_keys, err));
    }
    return TB_OK;
}

static void clear_tables(combiner *self)
{
    for (uint32_t i = 0; self->tables && i < self->plan.table_count; i++) {
        tb_groups_clear(&self->tables[i].groups);
        tb_recurrence_clear(&self->tables[i].recurrence);
        self->tables[i].may_grow = false;
    }
}

static tb_status send_all(combiner *self, tb_error *err)
{
    for (uint32_t i = 0; self->by_key && i < self->tables[TB_STATES].groups.count; i++)
        TB_TRY(send_under_key(self, i, err));
    for (uint32_t i = 0; !self->by_key && i < self->plan.table_count; i++)
        TB_TRY(send_in_blocks(self, i, err));
    clear_tables(self);
    return TB_OK;
}

static tb_status keep_in_cache(combiner *self, tb_context *ctx, uint32_t number, tb_error *err)
{
    table *small = &self->tables[number];
    tb_groups *groups = &small->groups;
    if (small->may_grow || groups->count <= CACHED_GROUPS)
        return TB_OK;
    size_t capacity = self->limit_bytes / (tb_groups_bytes(groups) / groups->count);
    small->may_grow = tb_groups_recur(&small->recurrence, groups->hashes, groups->count, capacity);
    if (small->may_grow)
        return TB_OK;
    tb_counter_add(ctx, "aggregate_early_flushes", 1);
    TB_TRY(send_in_blocks(self, number, err));
    tb_groups_reset(groups);
    return TB_OK;
}

static tb_status make_room(combiner *self, tb_context *ctx, tb_error *err)
{
    size_t bytes = 0;
    bool fills_a_block = false;
    for (uint32_t i = 0; i < self->plan.table_count; i++) {
        const tb_groups *groups = &self->tables[i].groups;
        if (!self->by_key)
            TB_TRY(keep_in_cache(self, ctx, i, err));
        else if (i != TB_STATES)
            fills_a_block |= groups->count > TB_BLOCK_MAX_ROWS - TB_BATCH_ROWS;
        bytes += tb_groups_bytes(groups);
    }
    if (bytes <= self->limit_bytes && !fills_a_block)
        return TB_OK;
    tb_counter_add(ctx, "aggregate_early_flushes", 1);
    return send_all(self, err);
}

/* The window changes only a hash's low half, so that `deduplicate`, whose keys have no window,
 * picks the same task for a group. */
static tb_status find(combiner *self, tb_groups *groups, tb_window window, tb_selection rows,
                      uint32_t *found, tb_error *err)
{
    tb_groups_hash(groups, self->keys, self->window_keys, rows, self->hashes);
    if (self->window_keys) {
        uint32_t salt = (uint32_t)tb_hash_mix(tb_hash_mix(0, (uint64_t)window.start_ms),
                                              (uint64_t)window.end_ms);
        TB_FOR_SELECTED (row, rows)
            self->hashes[row] ^= salt;
    }
    return tb_groups_find(groups, self->keys, rows, self->hashes, found, err);
}

static tb_status add_values(combiner *self, uint32_t number, tb_window window, tb_selection rows,
                            tb_error *err)
{
    tb_groups *values = &self->tables[number].groups;
    tb_vector argument = self->arguments[self->plan.tables[number].argument];
    self->keys[values->key_count - 1] = argument;
    uint16_t not_null[TB_BATCH_ROWS];
    tb_selection present = {not_null, 0};
    TB_FOR_SELECTED (row, rows) {
        not_null[present.count] = (uint16_t)row;
        present.count += !tb_vector_at(argument, row)->is_null;
    }

    uint32_t found[TB_BATCH_ROWS];
    uint32_t next_new = values->count;
    TB_TRY(find(self, values, window, present, found, err));
    if (!self->by_key)
        return TB_OK;
    TB_FOR_SELECTED (row, present) {
        if (found[row] != next_new)
            continue;
        tb_value *last = last_value_cell(self, self->found[row], number);
        *last_cell(values, next_new) = *last;
        *last = tb_integer(next_new++);
    }
    return TB_OK;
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
            tb_expr_evaluate(plan->exprs[i], &self->evaluation, rows);
    for (uint32_t i = 0; i < plan->argument_count; i++)
        self->arguments[i] =
            tb_expr_evaluate(plan->exprs[plan->key_count + i], &self->evaluation, rows);
    TB_TRY(tb_evaluation_check(&self->evaluation, err));

    tb_groups *states = &self->tables[TB_STATES].groups;
    TB_TRY(find(self, states, window, rows, self->found, err));
    for (uint32_t i = 0; i < plan->accumulator_count; i++) {
        const tb_accumulator *accumulator = &plan->accumulators[i];
        if (!accumulator->distinct)
            TB_TRY(tb_accumulator_add(accumulator, states, self->found,
                                      self->arguments[accumulator->argument], rows, err));
    }
    for (uint32_t i = TB_STATES + 1; i < plan->table_count; i++)
        TB_TRY(add_values(self, i, window, rows, err));
    return TB_OK;
}

/* For the rows that `fold` has just taken. */
static void combine_timestamps(combiner *self, const int64_t *timestamps_ms, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        tb_value *kept = last_cell(&self->tables[TB_STATES].groups, self->found[i]);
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
        TB_TRY(make_room(self, ctx, err));
    }
    return TB_OK;
}

static tb_status process_columns(void *instance, tb_context *ctx, const tb_columns *columns,
                                 tb_error *err)
{
    combiner *self = instance;
    for (size_t done = 0; done < (size_t)columns->array->length; done += TB_BATCH_ROWS) {
        tb_selection rows = tb_evaluation_start_columns(&self->evaluation, columns->array, done);
        TB_TRY(fold(self, columns->window, rows, err));
        TB_TRY(make_room(self, ctx, err));
    }
    return TB_OK;
}

static tb_status finish_bundle(void *instance, tb_context *ctx, tb_error *err)
{
    (void)ctx;
    combiner *self = instance;
    TB_TRY(send_all(self, err));
    return tb_outbox_flush(&self->outbox, err);
}

static void teardown(void *instance)
{
    combiner *self = instance;
    clear_tables(self);
    tb_outbox_deinit(&self->outbox);
    tb_buffer_deinit(&self->key);
    tb_evaluation_deinit(&self->evaluation);
    tb_aggregate_plan_deinit(&self->plan);
}

const tb_dofn tb_combine_dofn = {
    .struct_size = sizeof(tb_dofn),
    .name = "combine_rows",
    .self_size = sizeof(combiner),
    .setup = setup,
    .process_batch = process_batch,
    .process_columns = process_columns,
    .finish_bundle = finish_bundle,
    .teardown = teardown,
};
