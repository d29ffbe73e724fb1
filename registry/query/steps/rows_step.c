/* DoFns are pushed their rows, and DuckDB pulls. So rows wait in a table until there are enough to
 * be worth a run of the statement. */
#include "exchange/graphs.h"
#include "query/steps/statement.h"
#include "query/steps/steps.h"

enum {
    /* Enough that starting the statement costs little, and few enough to stay in the cache. */
    SHORT_RUN_BYTES = 1 << 20,
    MAX_RUN_BYTES = 64 << 20,
    GROWTH_FACTOR = 8,
    FEW_ROWS_RATIO = 32,
    PAUSE_IN_LONG_RUNS = 16
};

typedef struct rows_step {
    tb_statement statement;
    uint64_t run_bytes;
    uint64_t longest_bytes;
    uint64_t short_runs_left;
} rows_step;

static tb_status setup(void *self, tb_context *ctx, tb_error *err)
{
    rows_step *step = self;
    const tb_query_options *options = ctx->options;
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
    uint64_t share = (uint64_t)options->memory_limit_bytes / 8;
    step->longest_bytes = !fragment->prefers_long_runs ? SHORT_RUN_BYTES
                          : share < MAX_RUN_BYTES      ? share
                                                       : MAX_RUN_BYTES;
    step->run_bytes = ctx->side_input_count ? step->longest_bytes : SHORT_RUN_BYTES;
    return TB_OK;
}

/* A partial aggregate gives fewer rows from longer runs, but these no longer fit the cache. So runs
 * grow only while many rows come out. If most still do from the longest, they are short again for a
 * while, which is enough to merge hot keys. */
static void adapt_run(rows_step *step, uint64_t rows_in, uint64_t rows_out)
{
    if (step->short_runs_left) {
        step->short_runs_left--;
    } else if (step->run_bytes < step->longest_bytes && rows_out > rows_in / FEW_ROWS_RATIO) {
        step->run_bytes *= GROWTH_FACTOR;
        step->run_bytes =
            step->run_bytes < step->longest_bytes ? step->run_bytes : step->longest_bytes;
    } else if (rows_out > rows_in / 2) {
        step->short_runs_left = step->longest_bytes / SHORT_RUN_BYTES * PAUSE_IN_LONG_RUNS;
        step->run_bytes = SHORT_RUN_BYTES;
    }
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

static tb_status run_from(rows_step *step, uint64_t least_bytes, tb_error *err)
{
    tb_feed_table *table = step->statement.tables;
    if (!table || !table->chunk_count || table->writer.written_bytes < least_bytes)
        return TB_OK;
    TB_TRY(tb_statement_run(&step->statement, tb_no_pane(), err));
    if (least_bytes && !step->statement.ctx->side_input_count)
        adapt_run(step, table->chunk_count * tb_duck.vector_size(), step->statement.emitted_rows);
    tb_feed_table_clear(table);
    return TB_OK;
}

static tb_status process_batch(void *self, tb_context *ctx, const tb_batch *batch, tb_error *err)
{
    rows_step *step = self;
    TB_TRY(prepare(&step->statement, ctx, err));
    TB_TRY(tb_feed_table_add_rows(step->statement.tables, batch->values, batch->count, err));
    return run_from(step, step->run_bytes, err);
}

static tb_status process_columns(void *self, tb_context *ctx, const tb_columns *columns,
                                 tb_error *err)
{
    rows_step *step = self;
    TB_TRY(prepare(&step->statement, ctx, err));
    TB_TRY(tb_feed_table_add_columns(step->statement.tables, columns->array, err));
    return run_from(step, step->run_bytes, err);
}

static tb_status finish_bundle(void *self, tb_context *ctx, tb_error *err)
{
    (void)ctx;
    TB_TRY(run_from(self, 0, err));
    /* A runner keeps the steps of finished stages for a long time. */
    tb_feed_table *table = ((rows_step *)self)->statement.tables;
    if (table)
        tb_feed_table_release(table);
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
