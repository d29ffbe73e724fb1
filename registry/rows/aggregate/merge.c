/* After the shuffle: folds the partial rows under one shuffle key into groups, and emits them.
 *
 * The runner lets those rows be read again and again. So a table that outgrows its memory is
 * dropped, and filled anew for each of several shares of the hashes, with nothing spilled. */
#include "common/planned.h"
#include "common/print.h"
#include "exchange/block.h"
#include "rows/aggregate/plan.h"
#include "rows/aggregate/value_set.h"

enum {
    SPLIT_BITS = 2,
    /* Shares use the bits between a table's index, the lowest, and the partition, the highest. */
    FIRST_SHARE_BIT = 32,
    LAST_SHARE_BIT = 47,
    /* So few groups are over the limit because they are large, and splitting would not help. */
    MIN_GROUPS_TO_SPLIT = 64,
};

typedef struct merger {
    tb_aggregate_plan plan;
    tb_type input_type;
    size_t table_limit_bytes;
    tb_block_reader *reader;
    tb_evaluation scan;
    tb_evaluation output;
    tb_groups groups;
    tb_value_set set;
    tb_vector *keys;
    uint16_t rows_in_share[TB_BATCH_ROWS];
    uint64_t hashes[TB_BATCH_ROWS];
    uint32_t found[TB_BATCH_ROWS];
} merger;

/* One reading of the blocks. It merges a share of the groups, or else, with an `argument`, gathers
 * a share of that argument's values in those groups. */
typedef struct pass {
    tb_value blocks;
    tb_hash_share groups;
    const tb_plan_argument *argument;
    tb_hash_share values;
    bool overflowed;
} pass;

static tb_status setup(void *instance, tb_context *ctx, tb_error *err)
{
    merger *self = instance;
    const tb_aggregate_options *options = ctx->options;
    tb_aggregate_plan *plan = &self->plan;
    char *type_text = tb_alloc(ctx->host, ctx->params.size + 1, 1);
    if (!type_text)
        return tb_error_nomem(err);
    memcpy(type_text, ctx->params.data, ctx->params.size);
    TB_TRY(tb_parse_type(ctx->host, type_text, &self->input_type, err));
    TB_TRY(tb_aggregate_plan_init(plan, ctx->host, &self->input_type, options, err));
    tb_type planned = tb_nested_type(TB_ROW, plan->output.fields, plan->output.count);
    TB_TRY(tb_check_planned(&ctx->output_types[0], &planned, err));

    bool has_sets = plan->all_cells > plan->partial_cells;
    self->table_limit_bytes = (size_t)options->memory_limit_bytes / (has_sets ? 2 : 1);
    self->groups =
        (tb_groups){plan->partial_row.fields, plan->key_count, plan->key_count + plan->all_cells};
    self->keys = tb_alloc(ctx->host, plan->key_count + 1, sizeof *self->keys);
    self->reader = tb_block_reader_new(&plan->partial_row, NULL);
    return self->keys && self->reader ? TB_OK : tb_error_nomem(err);
}

static tb_vector column(merger *self, uint32_t field, tb_selection rows)
{
    return tb_expr_evaluate(&(tb_expr){.kind = TB_EXPR_FIELD, .field = field}, &self->scan, rows);
}

/* Narrows `rows` to those in the share, and finds their groups. */
static tb_status find_groups(merger *self, tb_hash_share share, tb_selection *rows, tb_error *err)
{
    for (uint32_t i = 0; i < self->plan.key_count; i++)
        self->keys[i] = column(self, i, *rows);
    TB_TRY(tb_evaluation_check(&self->scan, err));
    tb_groups_hash(&self->groups, self->keys, *rows, self->hashes);
    *rows = tb_hash_share_select(share, *rows, self->hashes, self->rows_in_share);
    return tb_groups_find(&self->groups, self->keys, *rows, self->hashes, self->found, err);
}

static bool should_split(const merger *self, const tb_groups *table, tb_hash_share share)
{
    return table->count >= MIN_GROUPS_TO_SPLIT && !(share.mask >> LAST_SHARE_BIT) &&
           tb_groups_bytes(table) > self->table_limit_bytes;
}

static tb_status take_rows(merger *self, pass *p, const tb_value *partials, size_t count,
                           tb_error *err)
{
    tb_selection rows = tb_evaluation_start(&self->scan, partials, count);
    TB_TRY(find_groups(self, p->groups, &rows, err));
    if (p->argument) {
        tb_vector values = column(self, p->argument->partial_field, rows);
        TB_TRY(tb_evaluation_check(&self->scan, err));
        TB_TRY(tb_value_set_add(&self->set, self->found, values, rows, p->values, err));
        p->overflowed = should_split(self, &self->set.table, p->values);
        return TB_OK;
    }
    for (uint32_t i = 0; i < self->plan.accumulator_count; i++)
        if (!self->plan.accumulators[i].distinct)
            TB_TRY(tb_accumulator_merge(&self->plan.accumulators[i], &self->groups, self->found,
                                        partials, rows, err));
    p->overflowed = should_split(self, &self->groups, p->groups);
    return TB_OK;
}

static tb_status take_block(merger *self, pass *p, tb_bytes block, tb_error *err)
{
    /* The seed of an aggregate without keys: a group that has seen nothing. */
    if (block.size == 0 && self->plan.key_count == 0) {
        tb_selection one = tb_evaluation_start(&self->scan, NULL, 1);
        return find_groups(self, p->groups, &one, err);
    }
    TB_TRY(tb_block_open(self->reader, block, err));
    while (!p->overflowed) {
        const tb_value *partials;
        size_t count;
        TB_TRY(tb_block_next(self->reader, &partials, &count, err));
        if (count == 0)
            break;
        TB_TRY(take_rows(self, p, partials, count, err));
    }
    return TB_OK;
}

static tb_status read_blocks(merger *self, tb_context *ctx, pass *p, tb_error *err)
{
    tb_cursor *cursor = NULL;
    tb_status status = tb_cursor_open(ctx, p->blocks, &cursor, err);
    for (size_t count = 1; status == TB_OK && count > 0 && !p->overflowed;) {
        const tb_value *blocks;
        status = tb_cursor_next(ctx, cursor, &blocks, &count, err);
        for (size_t i = 0; status == TB_OK && i < count && !p->overflowed; i++)
            status = take_block(self, p, tb_value_bytes(blocks[i]), err);
    }
    tb_cursor_close(ctx, cursor);
    return status;
}

/* Gives the values in the set to the accumulators that take them. */
static tb_status accumulate_set(merger *self, const tb_plan_argument *argument, tb_error *err)
{
    const tb_aggregate_plan *plan = &self->plan;
    const tb_groups *set = &self->set.table;
    for (uint32_t done = 0; done < set->count; done += TB_BATCH_ROWS) {
        tb_selection rows = tb_evaluation_start(&self->scan, NULL, set->count - done);
        tb_value *values = tb_evaluation_alloc(&self->scan, rows.count * sizeof *values);
        if (!values)
            return tb_error_nomem(err);
        for (uint32_t i = 0; i < rows.count; i++) {
            const tb_value *cells = tb_group_cells(set, done + i);
            self->found[i] = (uint32_t)cells[TB_SET_GROUP].i64;
            values[i] = cells[TB_SET_VALUE];
        }
        for (uint32_t i = 0; i < plan->accumulator_count; i++) {
            const tb_accumulator *accumulator = &plan->accumulators[i];
            if (accumulator->distinct && &plan->arguments[accumulator->argument] == argument)
                TB_TRY(tb_accumulator_add(accumulator, &self->groups, self->found,
                                          tb_vector_of(values), rows, err));
        }
    }
    return TB_OK;
}

static const char *sum_type_text(tb_kind summand)
{
    if (summand == TB_FLOAT || summand == TB_DOUBLE)
        return "DOUBLE";
    return summand == TB_DECIMAL ? "DECIMAL"
                                 : "BIGINT (cast its argument to DECIMAL(38,0) or DOUBLE)";
}

static tb_status overflow(const merger *self, const tb_expr *aggregate, const tb_value *keys,
                          tb_error *err)
{
    tb_type key_row = tb_nested_type(TB_ROW, self->groups.keys, self->groups.key_count);
    tb_buffer group = {0};
    if (key_row.field_count) {
        tb_buffer_printf(&group, ", in the group ");
        tb_print_json(&key_row, tb_nested(keys, key_row.field_count), &group);
    }
    tb_error_format(err, "overflow: `%.*s` does not fit in a %s%s", (int)aggregate->source.size,
                    aggregate->source.data, sum_type_text(aggregate->args[0]->type.kind),
                    tb_buffer_text(&group));
    tb_buffer_deinit(&group);
    return TB_INVALID;
}

/* Fills `row` with a group's keys and results. `decimals` has room for each result. */
static tb_status finish_group(const merger *self, uint32_t group, tb_value *row,
                              tb_decimal *decimals, tb_error *err)
{
    const tb_aggregate_plan *plan = &self->plan;
    const tb_value *cells = tb_group_cells(&self->groups, group);
    const tb_value *states = cells + plan->key_count;
    memcpy(row, cells, plan->key_count * sizeof *row);
    for (uint32_t i = 0; i < plan->result_count; i++) {
        const tb_plan_result *result = &plan->results[i];
        tb_value *out = &row[plan->key_count + i];
        if (result->count ? !tb_accumulator_average(result->accumulator, result->count, states, out)
                          : !tb_accumulator_result(result->accumulator, states, &decimals[i], out))
            return overflow(self, result->aggregate, cells, err);
    }
    return TB_OK;
}

static tb_status emit_groups(merger *self, tb_context *ctx, tb_error *err)
{
    const tb_aggregate_plan *plan = &self->plan;
    size_t width = plan->key_count + plan->result_count;
    for (uint32_t done = 0; done < self->groups.count; done += TB_BATCH_ROWS) {
        size_t count = tb_evaluation_start(&self->scan, NULL, self->groups.count - done).count;
        tb_value *rows = tb_evaluation_alloc(&self->scan, count * (width + 1) * sizeof *rows);
        tb_decimal *decimals =
            tb_evaluation_alloc(&self->scan, count * plan->result_count * sizeof *decimals);
        if (!rows || !decimals)
            return tb_error_nomem(err);
        for (size_t i = 0; i < count; i++) {
            tb_value *cells = rows + count + i * width;
            rows[i] = tb_nested(cells, width);
            TB_TRY(finish_group(self, done + (uint32_t)i, cells, decimals + i * plan->result_count,
                                err));
        }
        tb_selection all = tb_evaluation_start(&self->output, rows, count);
        tb_batch batch =
            tb_batch_here(ctx, tb_projection_evaluate(&plan->output, &self->output, all), count);
        TB_TRY(tb_evaluation_check(&self->output, err));
        TB_TRY(tb_emit_batch(ctx, 0, &batch, err));
    }
    return TB_OK;
}

static tb_status run_pass(merger *self, tb_context *ctx, pass p, tb_error *err);

static tb_status split_pass(merger *self, tb_context *ctx, pass p, tb_error *err)
{
    tb_counter_add(ctx, "aggregate_splits", 1);
    p.overflowed = false;
    tb_hash_share *share = p.argument ? &p.values : &p.groups;
    tb_hash_share whole = *share;
    int shift = FIRST_SHARE_BIT + __builtin_popcountll(whole.mask);
    for (uint64_t part = 0; part < 1 << SPLIT_BITS; part++) {
        *share = (tb_hash_share){whole.mask | ((UINT64_C(1) << SPLIT_BITS) - 1) << shift,
                                 whole.bits | part << shift};
        TB_TRY(run_pass(self, ctx, p, err));
    }
    return TB_OK;
}

static tb_status run_pass(merger *self, tb_context *ctx, pass p, tb_error *err)
{
    tb_groups_clear(&self->set.table);
    if (p.argument)
        tb_value_set_init(&self->set, &p.argument->expr->type);
    else
        tb_groups_clear(&self->groups);
    TB_TRY(read_blocks(self, ctx, &p, err));
    if (p.overflowed)
        return split_pass(self, ctx, p, err);
    if (p.argument)
        return accumulate_set(self, p.argument, err);

    for (uint32_t i = 0; i < self->plan.argument_count; i++) {
        p.argument = &self->plan.arguments[i];
        if (p.argument->distinct)
            TB_TRY(run_pass(self, ctx, p, err));
    }
    return emit_groups(self, ctx, err);
}

static tb_status process(void *instance, tb_context *ctx, tb_value element, tb_error *err)
{
    return run_pass(instance, ctx, (pass){.blocks = element.items[1]}, err);
}

static tb_status finish_bundle(void *instance, tb_context *ctx, tb_error *err)
{
    (void)ctx, (void)err;
    merger *self = instance;
    tb_groups_clear(&self->groups);
    tb_groups_clear(&self->set.table);
    return TB_OK;
}

static void teardown(void *instance)
{
    merger *self = instance;
    tb_groups_clear(&self->groups);
    tb_groups_clear(&self->set.table);
    tb_block_reader_free(self->reader);
    tb_evaluation_deinit(&self->scan);
    tb_evaluation_deinit(&self->output);
    tb_aggregate_plan_deinit(&self->plan);
}

const tb_dofn tb_merge_dofn = {
    .struct_size = sizeof(tb_dofn),
    .name = "merge",
    .self_size = sizeof(merger),
    .setup = setup,
    .process = process,
    .finish_bundle = finish_bundle,
    .teardown = teardown,
};
