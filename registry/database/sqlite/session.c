/* The SQLite driver. */
#include "common/parse.h"
#include "database/sqlite/guard.h"
#include "database/sqlite/types.h"

/* Writers take turns, a whole commit at a time. */
enum {
    LOCK_WAIT_MS = 10 * 60 * 1000
};

typedef struct session {
    sqlite3 *file;
    tb_sqlite_guard guard;
    sqlite3_stmt *statement; /* The latest one, which is kept in case it runs again. */
    tb_sql_columns columns;
} session;

static tb_status failure(const session *s, tb_error *err)
{
    if (*s->guard.refusal.message)
        return tb_error_set(err, TB_INVALID, "%s", s->guard.refusal.message);
    const char *message = sqlite3_errmsg(s->file);
    int code = sqlite3_errcode(s->file);
    tb_error_format(err, "%s", message);
    if (code == SQLITE_BUSY || code == SQLITE_LOCKED || code == SQLITE_IOERR)
        return TB_IO;
    return strstr(message, "no such table") == message ? TB_NOT_FOUND : TB_INVALID;
}

static tb_status connect_to(tb_host *host, const tb_sql_url *url, tb_sql_access access, void **out,
                            tb_error *err)
{
    session *s = *out = calloc(1, sizeof *s);
    if (!s)
        return tb_error_nomem(err);
    int flags = access.writes ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
    if (tb_sqlite_open(&s->guard, host, url->database, flags | SQLITE_OPEN_NOMUTEX, &s->file) !=
        SQLITE_OK)
        return failure(s, err);
    sqlite3_busy_timeout(s->file, LOCK_WAIT_MS);
    /* Otherwise a quoted name that is no column silently becomes a string. */
    sqlite3_db_config(s->file, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    return TB_OK;
}

static tb_status end_statement(session *s, tb_status status)
{
    sqlite3_finalize(s->statement);
    s->statement = NULL;
    return status;
}

static void close_session(void *connection)
{
    session *s = connection;
    end_statement(s, TB_OK);
    tb_sqlite_close(&s->guard, s->file);
    free(s);
}

static int bind(sqlite3_stmt *statement, int number, tb_sql_param param)
{
    int64_t integer;
    double real;
    tb_bytes bytes = param.bytes;
    if (!bytes.data)
        return sqlite3_bind_null(statement, number);
    if ((param.kind == TB_BOOLEAN || tb_kind_is_integer(param.kind)) &&
        tb_parse_int64(bytes, &integer))
        return sqlite3_bind_int64(statement, number, integer);
    if ((param.kind == TB_FLOAT || param.kind == TB_DOUBLE) && tb_parse_double(bytes, &real))
        return sqlite3_bind_double(statement, number, real);
    if (param.kind == TB_BYTES)
        return sqlite3_bind_blob64(statement, number, bytes.data, bytes.size, SQLITE_STATIC);
    return sqlite3_bind_text64(statement, number, bytes.data, bytes.size, SQLITE_STATIC,
                               SQLITE_UTF8);
}

static tb_status prepare(session *s, tb_sql_statement statement, tb_error *err)
{
    const char *rest = "";
    if (s->statement && strcmp(sqlite3_sql(s->statement), statement.text) == 0) {
        sqlite3_reset(s->statement);
    } else {
        end_statement(s, TB_OK);
        if (sqlite3_prepare_v2(s->file, statement.text, -1, &s->statement, &rest) != SQLITE_OK)
            return failure(s, err);
    }
    if (*rest || (size_t)sqlite3_bind_parameter_count(s->statement) != statement.param_count)
        return tb_error_set(err, TB_INVALID, "the query must be one statement, with no parameters");
    for (size_t i = 0; i < statement.param_count; i++)
        if (bind(s->statement, (int)i + 1, statement.params[i]) != SQLITE_OK)
            return failure(s, err);
    return TB_OK;
}

static tb_status step(session *s, bool *found, tb_error *err)
{
    int outcome = sqlite3_step(s->statement);
    *found = outcome == SQLITE_ROW;
    return *found || outcome == SQLITE_DONE ? TB_OK : end_statement(s, failure(s, err));
}

static tb_status run(void *connection, tb_sql_statement statement, tb_arena *arena,
                     const char **first, tb_error *err)
{
    session *s = connection;
    bool found;
    TB_TRY(prepare(s, statement, err));
    TB_TRY(step(s, &found, err));
    const char *text = found && first ? (const char *)sqlite3_column_text(s->statement, 0) : NULL;
    if (first)
        *first = text ? tb_arena_strdup(arena, text) : NULL;
    sqlite3_reset(s->statement);
    return text && !*first ? tb_error_nomem(err) : TB_OK;
}

static tb_status describe(void *connection, const char *query, tb_arena *arena, tb_sql_columns *out,
                          tb_error *err)
{
    session *s = connection;
    TB_TRY(prepare(s, (tb_sql_statement){query}, err));
    return end_statement(s, tb_sqlite_map_columns(s->statement, arena, out, err));
}

static tb_status primary_key(void *connection, const tb_sql_table *table, tb_arena *arena,
                             const char **out, tb_error *err)
{
    const tb_sql_param name = tb_sql_text(table->name, TB_STRING);
    return run(connection,
               (tb_sql_statement){"SELECT name FROM pragma_table_info(?) WHERE pk = 1", &name, 1},
               arena, out, err);
}

/* OR ABORT is not for every table, since it also overrules OR IGNORE and OR REPLACE in triggers. */
static tb_status has_conflict_rules(void *connection, const tb_sql_table *table, bool *out,
                                    tb_error *err)
{
    const tb_sql_param name = tb_sql_text(table->name, TB_STRING);
    const tb_sql_statement query = {
        "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ? COLLATE NOCASE AND "
        "(sql LIKE '%ON%CONFLICT%IGNORE%' OR sql LIKE '%ON%CONFLICT%REPLACE%')",
        &name, 1};
    session *s = connection;
    TB_TRY(prepare(s, query, err));
    return end_statement(s, step(s, out, err));
}

static tb_status scan(void *connection, tb_sql_statement query, tb_sql_columns columns,
                      tb_error *err)
{
    session *s = connection;
    s->columns = columns;
    return prepare(s, query, err);
}

static tb_status next_row(void *connection, tb_arena *arena, tb_value *row, bool *found,
                          tb_error *err)
{
    session *s = connection;
    TB_TRY(step(s, found, err));
    for (size_t i = 0; *found && i < s->columns.count; i++)
        TB_TRY(
            tb_sqlite_read_value(s->statement, (int)i, &s->columns.items[i], arena, &row[i], err));
    return TB_OK;
}

const tb_sql_driver tb_sqlite_driver = {
    .product = "SQLite",
    .quote = '"',
    .placeholder = '?',
    .begin = "BEGIN IMMEDIATE",
    .row_number = "_rowid_",
    .no_rows = "LIMIT 0",
    .temporary_options = "",
    .connect = connect_to,
    .close = close_session,
    .run = run,
    .describe = describe,
    .primary_key = primary_key,
    .scan = scan,
    .next_row = next_row,
    .write_type = tb_sqlite_write_type,
    .write_value = tb_sqlite_write_value,
    .adapt_value = tb_sqlite_adapt_value,
    .has_conflict_rules = has_conflict_rules,
};
