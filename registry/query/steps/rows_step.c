/* DoFns are pushed their rows, and DuckDB pulls. So the statement runs on a fiber, which pauses
 * whenever it has read the batch in hand. One run usually takes a whole bundle. */
#include "exchange/graphs.h"
#include "query/steps/statement.h"
#include "query/steps/steps.h"

enum {
    /* Few enough rows to stay in the cache. */
    BATCH_BYTES = 256 << 10,
    /* The most rows, in hundredths, that may come out of a run for merging to be worth its cost. */
    SHORT_RUN_WORTH = 97,
    LONG_RUN_WORTH = 50,
    SHORT_RUNS_BETWEEN_TRIES = 256
};

/* A partial statement gives fewer rows from a longer run, whose table no longer fits the cache. If
 * most rows come out all the same, runs are short for a while, which still merges hot keys. If a
 * short run merges next to none, there are no such keys, and for a while nothing is merged. */
typedef enum run_kind {
    SHORT_RUN,
    LONG_RUN,
    UNMERGED_RUN
} run_kind;

static const uint64_t input_bytes[] = {
    [SHORT_RUN] = 4 << 20, [LONG_RUN] = 256 << 20, [UNMERGED_RUN] = 128 << 20};

typedef struct rows_step {
    tb_statement statement;
    run_kind kind;
    uint64_t run_bytes; /* So far, as is the next. */
    uint64_t run_rows;
    uint64_t short_runs_left;
    bool
        is_sated; /* The statement ended early, as a LIMIT does, and needs no more of the bundle. */
} rows_step;

static tb_status setup(void *self, tb_context *ctx, tb_error *err)
{
    rows_step *step = self;
    TB_TRY(tb_statement_init(&step->statement, ctx, err));
    tb_fragment *fragment = &step->statement.fragment;
    if (fragment->feed_count != 1 + ctx->side_input_count || ctx->side_input_count > 1 ||
        fragment->feeds[0].origin != TB_FEED_ROWS)
        return tb_error_set(err, TB_INVALID, "the step's inputs are not as planned");

    tb_feed *feed = &fragment->feeds[0];
    feed->row = *ctx->input_type;
    for (uint32_t field = 0; field < feed->row.field_count; field++) {
        bool is_read = false;
        for (size_t i = 0; i < feed->field_count; i++)
            is_read |= feed->fields[i] == field;
        if (!is_read)
            tb_skip_field(ctx, field);
    }
    return TB_OK;
}

static tb_status add_side_block(void *statement, tb_message message, tb_error *err)
{
    return tb_statement_add_block(statement, 1, message, err);
}

static tb_status prepare(tb_statement *statement, tb_context *ctx, tb_error *err)
{
    if (statement->tables)
        return TB_OK;
    TB_TRY(tb_statement_prepare(statement, err));
    return ctx->side_input_count ? tb_broadcast_receive(ctx, 0, add_side_block, statement, err)
                                 : TB_OK;
}

static bool is_run_full(const rows_step *step)
{
    const tb_query_options *options = step->statement.ctx->options;
    return step->statement.fragment.is_partial &&
           (step->run_bytes >= input_bytes[step->kind] ||
            (step->kind == LONG_RUN &&
             step->run_bytes >= (uint64_t)options->memory_limit_bytes / 2));
}

static run_kind choose_next_run(rows_step *step)
{
    uint64_t hundredths = step->statement.run.emitted_rows * 100 / (step->run_rows + 1);
    if (step->kind == LONG_RUN && hundredths > LONG_RUN_WORTH)
        step->short_runs_left = SHORT_RUNS_BETWEEN_TRIES;
    else if (step->short_runs_left)
        step->short_runs_left--;
    if (step->kind == SHORT_RUN && hundredths > SHORT_RUN_WORTH &&
        *step->statement.fragment.unmerged_clauses)
        return UNMERGED_RUN;
    return step->short_runs_left || step->kind == UNMERGED_RUN ? SHORT_RUN : LONG_RUN;
}

static tb_status pass_batch(rows_step *step, bool ends_bundle, tb_error *err)
{
    tb_statement *statement = &step->statement;
    tb_feed_table *table = statement->tables;
    if (!statement->run.fiber) {
        TB_TRY(tb_statement_start(statement, tb_no_pane(), step->kind == UNMERGED_RUN, err));
        tb_feed_table_stream(table, statement->run.fiber);
        step->run_bytes = step->run_rows = 0;
    }
    step->run_bytes += table->writer.written_bytes;
    for (size_t i = 0; i < table->chunk_count; i++)
        step->run_rows += tb_duck.data_chunk_get_size(table->chunks[i]);
    bool is_full = is_run_full(step);
    if (is_full || ends_bundle)
        tb_feed_table_end_stream(table);
    TB_TRY(tb_statement_advance(statement, err));
    tb_feed_table_clear(table);
    if (is_full)
        step->kind = choose_next_run(step);
    else
        step->is_sated = !statement->run.fiber;
    return TB_OK;
}

static tb_status pass_if_full(rows_step *step, tb_error *err)
{
    bool is_full = step->statement.tables->writer.written_bytes >= BATCH_BYTES;
    return is_full ? pass_batch(step, false, err) : TB_OK;
}

static tb_status process_batch(void *self, tb_context *ctx, const tb_batch *batch, tb_error *err)
{
    rows_step *step = self;
    if (step->is_sated)
        return TB_OK;
    TB_TRY(prepare(&step->statement, ctx, err));
    TB_TRY(tb_feed_table_add_rows(step->statement.tables, batch->values, batch->count, err));
    return pass_if_full(step, err);
}

static tb_status process_columns(void *self, tb_context *ctx, const tb_columns *columns,
                                 tb_error *err)
{
    rows_step *step = self;
    if (step->is_sated)
        return TB_OK;
    TB_TRY(prepare(&step->statement, ctx, err));
    TB_TRY(tb_feed_table_add_columns(step->statement.tables, columns->array, err));
    return pass_if_full(step, err);
}

static tb_status finish_bundle(void *self, tb_context *ctx, tb_error *err)
{
    (void)ctx;
    rows_step *step = self;
    const tb_feed_table *table = step->statement.tables;
    if (step->statement.run.fiber || (table && table->chunk_count))
        TB_TRY(pass_batch(step, true, err));
    step->is_sated = false;
    return TB_OK;
}

const tb_dofn tb_query_rows_step = {
    .struct_size = sizeof(tb_dofn),
    .name = "compute_rows",
    .self_size = sizeof(rows_step),
    .setup = setup,
    .process_batch = process_batch,
    .process_columns = process_columns,
    .finish_bundle = finish_bundle,
    .teardown = tb_statement_deinit,
};
