#include "query/engine/database.h"

#include <inttypes.h>

#include "common/json.h"

tb_status tb_failure_read(const char *message, tb_failure *out)
{
    message = message ? message : "DuckDB gave no reason";
    const char *object = strchr(message, '{');
    json_t *details = object ? json_loads(object, JSON_ALLOW_NUL, NULL) : NULL;
    const char *text = tb_json_text(details, "exception_message");
    const char *kind = tb_json_text(details, "exception_type");
    const char *position = tb_json_text(details, "position");
    tb_error_format(&out->error, "%s", text ? text : message);
    out->position = position ? strtoll(position, NULL, 10) : -1;

    static const struct {
        const char *kind;
        tb_status status;
    } statuses[] = {
        {"Out of Memory", TB_NOMEM}, {"IO", TB_IO},          {"Not implemented", TB_UNSUPPORTED},
        {"INTERNAL", TB_INTERNAL},   {"FATAL", TB_INTERNAL}, {"Catalog", TB_NOT_FOUND}};
    tb_status status = TB_INVALID;
    for (size_t i = 0; kind && i < TB_COUNT(statuses); i++)
        if (strcmp(kind, statuses[i].kind) == 0)
            status = statuses[i].status;
    json_decref(details);
    return status;
}

tb_status tb_database_open(const tb_query_options *options, const char *spill_folder,
                           duckdb_database *out, tb_error *err)
{
    *out = NULL;
    TB_TRY(tb_duckdb_load(err));
    char memory[32];
    snprintf(memory, sizeof memory, "%" PRId64 "B", options->memory_limit_bytes);
    const char *const settings[][2] = {
        {"threads", "1"},
        {"async_threads", "0"},
        {"memory_limit", memory},
        {"temp_directory", spill_folder ? spill_folder : ""},
        {"autoinstall_known_extensions", "false"},
        {"autoload_known_extensions", "false"},
        {"allow_persistent_secrets", "false"},
    };
    duckdb_config config;
    if (tb_duck.create_config(&config) != DuckDBSuccess)
        return tb_error_nomem(err);
    tb_status status = TB_OK;
    for (size_t i = 0; i < TB_COUNT(settings) && status == TB_OK; i++)
        if (tb_duck.set_config(config, settings[i][0], settings[i][1]) != DuckDBSuccess)
            status = tb_error_set(err, TB_INTERNAL, "DuckDB refuses its %s", settings[i][0]);
    char *message = NULL;
    if (status == TB_OK && tb_duck.open_ext(NULL, out, config, &message) != DuckDBSuccess)
        status = tb_error_set(err, TB_INTERNAL, "opening DuckDB: %s", message ? message : "");
    tb_duck.free(message);
    tb_duck.destroy_config(&config);
    return status;
}

tb_status tb_database_set(duckdb_connection connection, const char *sql, const char *value,
                          tb_error *err)
{
    tb_failure failure;
    tb_status status = tb_database_run(connection, sql, value, NULL, &failure);
    if (status != TB_OK)
        *err = failure.error;
    return status;
}

tb_status tb_database_connect(duckdb_database database, duckdb_connection *out, tb_error *err)
{
    if (tb_duck.connect(database, out) != DuckDBSuccess)
        return tb_error_set(err, TB_INTERNAL, "DuckDB refuses a connection");
    TB_TRY(tb_database_set(*out, "SET errors_as_json = true", NULL, err));
    return tb_database_set(*out, "SET max_streaming_buffer_size = '1MB'", NULL, err);
}

tb_status tb_database_seal(duckdb_connection connection, const tb_query_options *options,
                           tb_error *err)
{
    if (tb_database_set(connection, "SET GLOBAL TimeZone = ?", options->time_zone, err) != TB_OK)
        return tb_error_wrap(err, TB_INVALID, "time_zone");
    /* Set this late, it leaves the spill folder open. */
    TB_TRY(tb_database_set(connection, "SET enable_external_access = false", NULL, err));
    /* The default follows the machine's locale. */
    TB_TRY(tb_database_set(connection, "SET GLOBAL Calendar = 'gregorian'", NULL, err));
    TB_TRY(tb_database_set(connection,
                           "SET allowed_configs = ['errors_as_json', 'max_streaming_buffer_size']",
                           NULL, err));
    return tb_database_set(connection, "SET lock_configuration = true", NULL, err);
}

tb_status tb_database_prepare(duckdb_connection connection, const char *sql,
                              duckdb_prepared_statement *out, tb_failure *failure)
{
    if (tb_duck.prepare(connection, sql, out) == DuckDBSuccess)
        return TB_OK;
    return tb_failure_read(tb_duck.prepare_error(*out), failure);
}

tb_status tb_database_run(duckdb_connection connection, const char *sql, const char *argument,
                          duckdb_result *result, tb_failure *failure)
{
    duckdb_result unwanted;
    duckdb_result *into = result ? result : &unwanted;
    *into = (duckdb_result){0};
    duckdb_prepared_statement statement = NULL;
    tb_status status = argument ? tb_database_prepare(connection, sql, &statement, failure) : TB_OK;
    if (status == TB_OK && argument &&
        tb_duck.bind_varchar(statement, 1, argument) != DuckDBSuccess)
        status = tb_failure_read("a text is not UTF-8", failure);
    if (status == TB_OK && (argument ? tb_duck.execute_prepared(statement, into)
                                     : tb_duck.query(connection, sql, into)) != DuckDBSuccess)
        status = tb_failure_read(tb_duck.result_error(into), failure);
    tb_duck.destroy_prepare(&statement);
    if (!result)
        tb_duck.destroy_result(&unwanted);
    return status;
}

/* Listing duckdb_functions() takes longer than planning most queries does. The binder refuses an
 * aggregate in WHERE before it looks at the arguments. */
tb_function_kind tb_database_function_kind(duckdb_connection connection, const char *name)
{
    tb_buffer sql = {0};
    tb_buffer_printf(&sql, "SELECT 1 WHERE system.main.");
    tb_append_quoted(&sql, '"', name);
    tb_buffer_printf(&sql, "()");
    duckdb_prepared_statement statement;
    tb_failure failure;
    tb_status status = tb_database_prepare(connection, tb_buffer_text(&sql), &statement, &failure);
    tb_duck.destroy_prepare(&statement);
    tb_buffer_deinit(&sql);
    if (status == TB_NOT_FOUND)
        return TB_NO_FUNCTION;
    return status != TB_OK && strstr(failure.error.message, "cannot contain aggregates")
               ? TB_AGGREGATE_FUNCTION
               : TB_SCALAR_FUNCTION;
}

void tb_append_quoted(tb_buffer *out, char quote, const char *text)
{
    tb_buffer_append_byte(out, (uint8_t)quote);
    for (; *text; text++)
        for (int copies = *text == quote ? 2 : 1; copies > 0; copies--)
            tb_buffer_append_byte(out, (uint8_t)*text);
    tb_buffer_append_byte(out, (uint8_t)quote);
}
