#include "query/steps/statement.h"

#include <inttypes.h>

#include "query/engine/functions.h"
#include "query/steps/output.h"

tb_status tb_statement_init(tb_statement *statement, tb_context *ctx, tb_error *err)
{
    const tb_query_options *options = ctx->options;
    statement->ctx = ctx;
    tb_spill_file_init(&statement->spill, options->spill_directory,
                       (uint64_t)options->memory_limit_bytes / 8);
    return tb_fragment_read(ctx->host, ctx->params, &statement->fragment, err);
}

/* DuckDB binds a statement again whenever it runs it. */
static void make_current(tb_statement *statement)
{
    tb_tables_use(statement->tables, statement->fragment.feed_count);
    tb_functions_use_host(statement->ctx->host);
}

static tb_status prepare_select(tb_statement *statement, const char *clauses, const char *select,
                                duckdb_prepared_statement *out, tb_failure *failure)
{
    tb_buffer sql = {0};
    tb_buffer_printf(&sql, "%s\n%s", clauses, select);
    make_current(statement);
    tb_status status =
        tb_database_prepare(statement->session.connection, tb_buffer_text(&sql), out, failure);
    tb_buffer_deinit(&sql);
    return status;
}

/* Cuts what DuckDB says of generated names and of its own settings. */
static void trim_message(tb_error *err)
{
    static const char *const tails[] = {" when casting from source column", "\n\n"};
    for (size_t i = 0; i < TB_COUNT(tails); i++) {
        char *tail = strstr(err->message, tails[i]);
        if (tail)
            *tail = '\0';
    }
}

static bool probe_fails_alike(tb_statement *statement, const tb_probe *probe, const tb_error *err)
{
    duckdb_prepared_statement prepared;
    duckdb_result result = {0};
    tb_failure failure;
    tb_status status =
        prepare_select(statement, statement->fragment.clauses, probe->query, &prepared, &failure);
    if (status == TB_OK && tb_duck.execute_prepared(prepared, &result) != DuckDBSuccess)
        status = tb_failure_read(tb_duck.result_error(&result), &failure);
    tb_duck.destroy_result(&result);
    tb_duck.destroy_prepare(&prepared);
    if (status == TB_OK)
        return false;
    trim_message(&failure.error);
    return strcmp(failure.error.message, err->message) == 0;
}

/* DuckDB does not say which expression failed, so each is tried alone on the same rows. */
static tb_status explain_failure(tb_statement *statement, const char *message, tb_error *err)
{
    const tb_query_options *options = statement->ctx->options;
    const tb_fragment *fragment = &statement->fragment;
    tb_failure failure;
    tb_status status = tb_failure_read(message, &failure);
    *err = failure.error;
    trim_message(err);
    if (status == TB_NOMEM)
        return tb_error_wrap(err, status,
                             "a task needs more than memory_limit_bytes, %" PRId64
                             ", for what cannot spill. Raise it, or num_partitions",
                             options->memory_limit_bytes);
    for (size_t i = 0; status == TB_INVALID && i < fragment->probe_count; i++)
        if (probe_fails_alike(statement, &fragment->probes[i], err))
            return tb_error_wrap(err, status, "%s", fragment->probes[i].label);
    /* The row came in an earlier batch, which is gone. */
    tb_buffer labels = {0};
    for (size_t i = 0; status == TB_INVALID && i < fragment->probe_count; i++)
        tb_buffer_printf(&labels, "%s%s", i ? "; " : "one of these: ", fragment->probes[i].label);
    if (labels.size)
        tb_error_prefix(err, "%s", tb_buffer_text(&labels));
    tb_buffer_deinit(&labels);
    return status;
}

static tb_status prepare_whole(tb_statement *statement, const char *clauses,
                               duckdb_prepared_statement *out, tb_error *err)
{
    tb_context *ctx = statement->ctx;
    tb_failure failure;
    if (prepare_select(statement, clauses, statement->fragment.select, out, &failure) != TB_OK)
        return tb_error_set(err, TB_INVALID, "%s", failure.error.message);
    TB_TRY(tb_layout_of_result(ctx->host, *out, &statement->result, err));
    if (!tb_layout_holds(&statement->result, &ctx->output_types[0]))
        return tb_error_set(err, TB_INVALID, "the step's output is not as planned");
    return TB_OK;
}

tb_status tb_statement_prepare(tb_statement *statement, tb_error *err)
{
    if (statement->tables)
        return TB_OK;
    tb_context *ctx = statement->ctx;
    const tb_fragment *fragment = &statement->fragment;
    TB_TRY(tb_session_open(&statement->session, ctx, err));
    if (!(statement->tables = tb_alloc(ctx->host, fragment->feed_count, sizeof(tb_feed_table))))
        return tb_error_nomem(err);
    for (size_t i = 0; i < fragment->feed_count; i++)
        TB_TRY(tb_feed_table_init(&statement->tables[i], ctx->host, statement->session.connection,
                                  &fragment->feeds[i], &statement->spill, err));
    return prepare_whole(statement, fragment->clauses, &statement->prepared, err);
}

tb_status tb_statement_add_block(tb_statement *statement, size_t feed, tb_message message,
                                 tb_error *err)
{
    tb_bytes block;
    TB_TRY(tb_message_open(statement->ctx, message, &statement->block, &block, err));
    return tb_block_store_add(&statement->tables[feed].blocks, &statement->spill, block, err);
}

/* The fiber's body. It pauses with each chunk, so that later steps run on the thread's own stack.
 */
static void produce(void *self)
{
    tb_run *run = &((tb_statement *)self)->run;
    run->has_result =
        tb_duck.execute_prepared_streaming(run->prepared, &run->result) == DuckDBSuccess;
    while (run->has_result && !run->is_abandoned && (run->chunk = tb_duck.fetch_chunk(run->result)))
        tb_fiber_pause(run->fiber);
}

tb_status tb_statement_start(tb_statement *statement, tb_pane pane, bool is_unmerged, tb_error *err)
{
    if (is_unmerged && !statement->unmerged)
        TB_TRY(prepare_whole(statement, statement->fragment.unmerged_clauses, &statement->unmerged,
                             err));
    statement->run =
        (tb_run){.prepared = is_unmerged ? statement->unmerged : statement->prepared, .pane = pane};
    TB_TRY(tb_session_begin(&statement->session, err));
    tb_status status = tb_fiber_new(produce, statement, &statement->run.fiber, err);
    if (status != TB_OK)
        tb_session_end(&statement->session);
    return status;
}

static void end_run(tb_statement *statement, bool has_failed)
{
    tb_duck.destroy_result(&statement->run.result);
    tb_fiber_free(statement->run.fiber);
    statement->run.fiber = NULL;
    if (has_failed)
        tb_session_recover(&statement->session);
    tb_session_end(&statement->session);
}

/* DuckDB's frames on the fiber's stack must unwind, to free what they hold. */
static void abandon_run(tb_statement *statement)
{
    tb_run *run = &statement->run;
    run->is_abandoned = true;
    for (size_t i = 0; i < statement->fragment.feed_count; i++)
        tb_feed_table_end_stream(&statement->tables[i]);
    tb_duck.interrupt(statement->session.connection);
    do
        tb_duck.destroy_data_chunk(&run->chunk);
    while (tb_fiber_resume(run->fiber));
    end_run(statement, true);
}

tb_status tb_statement_advance(tb_statement *statement, tb_error *err)
{
    tb_run *run = &statement->run;
    tb_output output = {statement->ctx, &statement->result, statement->fragment.is_result,
                        run->pane, &statement->arena};
    for (make_current(statement); tb_fiber_resume(run->fiber); make_current(statement)) {
        if (!run->chunk)
            return TB_OK;
        run->emitted_rows += tb_duck.data_chunk_get_size(run->chunk);
        tb_status status = tb_output_emit(&output, run->chunk, err);
        tb_duck.destroy_data_chunk(&run->chunk);
        if (status != TB_OK) {
            abandon_run(statement);
            return status;
        }
    }
    for (size_t i = 0; i < statement->fragment.feed_count; i++)
        tb_feed_table_end_stream(&statement->tables[i]);
    const char *message = tb_duck.result_error(&run->result);
    tb_status status =
        message || !run->has_result ? explain_failure(statement, message, err) : TB_OK;
    end_run(statement, status != TB_OK);
    return status;
}

void tb_statement_deinit(void *self)
{
    tb_statement *statement = self;
    if (!statement->ctx)
        return;
    if (statement->run.fiber)
        abandon_run(statement);
    if (statement->unmerged)
        tb_duck.destroy_prepare(&statement->unmerged);
    if (statement->prepared)
        tb_duck.destroy_prepare(&statement->prepared);
    for (size_t i = 0; statement->tables && i < statement->fragment.feed_count; i++)
        tb_feed_table_deinit(&statement->tables[i]);
    tb_session_close(&statement->session);
    tb_spill_file_deinit(&statement->spill);
    tb_buffer_deinit(&statement->block);
    tb_arena_deinit(&statement->arena);
}
