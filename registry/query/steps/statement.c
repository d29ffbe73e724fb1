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

void tb_statement_deinit(void *self)
{
    tb_statement *statement = self;
    if (!statement->ctx)
        return;
    if (statement->prepared)
        tb_duck.destroy_prepare(&statement->prepared);
    for (size_t i = 0; statement->tables && i < statement->fragment.feed_count; i++)
        tb_feed_table_deinit(&statement->tables[i]);
    tb_session_close(&statement->session);
    tb_spill_file_deinit(&statement->spill);
    tb_buffer_deinit(&statement->block);
    tb_arena_deinit(&statement->arena);
}

/* DuckDB may bind a statement again whenever it runs it. */
static void make_current(tb_statement *statement)
{
    tb_tables_use(statement->tables, statement->fragment.feed_count);
    tb_functions_use_host(statement->ctx->host);
}

static tb_status prepare_select(tb_statement *statement, const char *select,
                                duckdb_prepared_statement *out, tb_failure *failure)
{
    tb_buffer sql = {0};
    tb_buffer_printf(&sql, "%s\n%s", statement->fragment.clauses, select);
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
    tb_status status = prepare_select(statement, probe->query, &prepared, &failure);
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
    return status;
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
    tb_failure failure;
    if (prepare_select(statement, fragment->select, &statement->prepared, &failure) != TB_OK)
        return tb_error_set(err, TB_INVALID, "%s", failure.error.message);
    TB_TRY(tb_layout_of_result(ctx->host, statement->prepared, &statement->result, err));
    if (!tb_layout_holds(&statement->result, &ctx->output_types[0]))
        return tb_error_set(err, TB_INVALID, "the step's output is not as planned");
    return TB_OK;
}

tb_status tb_statement_add_block(tb_statement *statement, size_t feed, tb_message message,
                                 tb_error *err)
{
    tb_bytes block;
    TB_TRY(tb_message_open(statement->ctx, message, &statement->block, &block, err));
    return tb_block_store_add(&statement->tables[feed].blocks, &statement->spill, block, err);
}

static tb_status emit_result(tb_statement *statement, duckdb_result *result, tb_pane pane,
                             tb_error *err)
{
    tb_output output = {statement->ctx, &statement->result, statement->fragment.is_result, pane,
                        &statement->arena};
    for (duckdb_data_chunk chunk; (chunk = tb_duck.fetch_chunk(*result));) {
        tb_status status = tb_output_emit(&output, chunk, err);
        statement->emitted_rows += tb_duck.data_chunk_get_size(chunk);
        tb_duck.destroy_data_chunk(&chunk);
        TB_TRY(status);
    }
    return TB_OK;
}

tb_status tb_statement_run(tb_statement *statement, tb_pane pane, tb_error *err)
{
    TB_TRY(tb_session_begin(&statement->session, err));
    make_current(statement);
    statement->emitted_rows = 0;
    duckdb_result result = {0};
    bool has_started =
        tb_duck.execute_prepared_streaming(statement->prepared, &result) == DuckDBSuccess;
    tb_status status = has_started ? emit_result(statement, &result, pane, err) : TB_OK;
    if (status == TB_OK && (!has_started || tb_duck.result_error(&result)))
        status = explain_failure(statement, tb_duck.result_error(&result), err);
    tb_duck.destroy_result(&result);
    if (status != TB_OK)
        tb_session_recover(&statement->session);
    tb_session_end(&statement->session);
    return status;
}
