/* Prepared statements. Rows are fetched one at a time from the socket, never stored. */
#include "database/mysql/session.h"
#include "database/values.h"
#include "util/clock.h"

#include <errmsg.h>
#include <mysqld_error.h>

static tb_status failure(const tb_mysql_session *session, unsigned code, const char *message,
                         tb_error *err)
{
    /* The library reports a timeout as it does a dropped connection. */
    int64_t waited_seconds = (tb_clock_steady_ms() - session->waiting_since_ms) / 1000;
    bool is_clients = code >= CR_MIN_ERROR && code <= CR_MAX_ERROR;
    if (is_clients && session->read_timeout_seconds &&
        waited_seconds >= session->read_timeout_seconds)
        return tb_sql_timed_out(session->read_timeout_seconds, err);
    tb_error_format(err, "%s", message);
    switch (code) {
    case ER_NO_SUCH_TABLE:
        return TB_NOT_FOUND;
    case ER_SUBQUERY_NO_1_ROW: /* How an upsert reports a clash with another row. */
        return TB_EXISTS;
    case ER_CON_COUNT_ERROR:
    case ER_CONNECTION_KILLED:
    case ER_LOCK_DEADLOCK:
    case ER_LOCK_WAIT_TIMEOUT:
    case ER_QUERY_INTERRUPTED:
    case ER_SERVER_SHUTDOWN:
        return TB_IO;
    default:
        return is_clients ? TB_IO : TB_INVALID;
    }
}

tb_status tb_mysql_connection_failure(const tb_mysql_session *session, tb_error *err)
{
    return failure(session, mysql_errno(session->mysql), mysql_error(session->mysql), err);
}

/* A failure in the midst of the rows is noted only on the connection. */
tb_status tb_mysql_statement_failure(const tb_mysql_session *session, tb_error *err)
{
    unsigned code = mysql_stmt_errno(session->statement);
    return code ? failure(session, code, mysql_stmt_error(session->statement), err)
                : tb_mysql_connection_failure(session, err);
}

static void close_statement(tb_mysql_session *session)
{
    if (session->statement)
        mysql_stmt_close(session->statement);
    free(session->statement_text);
    session->statement = NULL;
    session->statement_text = NULL;
}

tb_status tb_mysql_prepare(tb_mysql_session *session, const char *text, tb_error *err)
{
    session->waiting_since_ms = tb_clock_steady_ms();
    if (session->statement_text && strcmp(session->statement_text, text) == 0)
        return TB_OK;
    close_statement(session);
    session->statement = mysql_stmt_init(session->mysql);
    if (!session->statement)
        return tb_error_nomem(err);
    if (mysql_stmt_prepare(session->statement, text, strlen(text)))
        return tb_mysql_statement_failure(session, err);
    /* Only a statement with no result is kept: a query's columns may change. */
    if (!mysql_stmt_field_count(session->statement) && !(session->statement_text = strdup(text)))
        return tb_error_nomem(err);
    return TB_OK;
}

/* Numbers go as decimals: as strings, the server would compare them as doubles. */
static enum enum_field_types param_type(tb_sql_param param)
{
    bool exact =
        param.kind == TB_BOOLEAN || param.kind == TB_DECIMAL || tb_kind_is_integer(param.kind);
    return !param.bytes.data        ? MYSQL_TYPE_NULL
           : exact                  ? MYSQL_TYPE_NEWDECIMAL
           : param.kind == TB_BYTES ? MYSQL_TYPE_BLOB
                                    : MYSQL_TYPE_STRING;
}

static tb_status execute(tb_mysql_session *session, tb_sql_statement statement, tb_error *err)
{
    TB_TRY(tb_mysql_prepare(session, statement.text, err));
    if (mysql_stmt_param_count(session->statement) != statement.param_count)
        return tb_error_set(err, TB_INVALID, "the query must not hold ? parameters");
    MYSQL_BIND *binds = calloc(statement.param_count + 1, sizeof *binds);
    if (!binds)
        return tb_error_nomem(err);
    for (size_t i = 0; i < statement.param_count; i++) {
        tb_sql_param param = statement.params[i];
        binds[i].buffer_type = param_type(param);
        binds[i].buffer = (void *)param.bytes.data;
        binds[i].buffer_length = param.bytes.size;
        binds[i].length = &binds[i].buffer_length;
    }
    bool failed = (statement.param_count && mysql_stmt_bind_param(session->statement, binds)) ||
                  mysql_stmt_execute(session->statement);
    free(binds);
    return failed ? tb_mysql_statement_failure(session, err) : TB_OK;
}

/* Floating point stays binary, because the library's text for it is rounded. The rest is text. */
static tb_status bind_cells(tb_mysql_session *session, const tb_sql_column *columns, size_t count,
                            tb_error *err)
{
    free(session->cells);
    session->cells = calloc(count + 1, sizeof *session->cells);
    MYSQL_BIND *binds = calloc(count + 1, sizeof *binds);
    for (size_t i = 0; binds && session->cells && i < count; i++) {
        tb_kind kind = columns[i].type.kind;
        tb_mysql_cell *cell = &session->cells[i];
        binds[i].buffer_type = kind == TB_FLOAT    ? MYSQL_TYPE_FLOAT
                               : kind == TB_DOUBLE ? MYSQL_TYPE_DOUBLE
                                                   : MYSQL_TYPE_STRING;
        binds[i].buffer = cell->text;
        binds[i].buffer_length = sizeof cell->text;
        binds[i].length = &cell->size;
        binds[i].is_null = &cell->is_null;
    }
    tb_status status = !binds || !session->cells ? tb_error_nomem(err)
                       : mysql_stmt_bind_result(session->statement, binds)
                           ? tb_mysql_statement_failure(session, err)
                           : TB_OK;
    free(binds);
    return status;
}

static tb_status read_cell(tb_mysql_session *session, unsigned index, tb_arena *arena,
                           tb_value *out, tb_error *err)
{
    const tb_sql_column *column = &session->columns.items[index];
    const tb_mysql_cell *cell = &session->cells[index];
    tb_kind kind = column->type.kind;
    if (cell->is_null || kind == TB_FLOAT || kind == TB_DOUBLE) {
        *out = cell->is_null ? tb_null() : tb_real(kind == TB_FLOAT ? cell->single : cell->real);
        return TB_OK;
    }
    if (column->code == MYSQL_TYPE_BIT && kind == TB_BOOLEAN) {
        *out = tb_integer(cell->text[0] & 1);
        return TB_OK;
    }
    tb_bytes text = tb_bytes_of(cell->text, cell->size);
    if (text.size >= sizeof cell->text) {
        MYSQL_BIND whole = {.buffer_type = MYSQL_TYPE_STRING, .buffer_length = text.size + 1};
        text.data = whole.buffer = tb_buffer_reserve(&session->long_value, whole.buffer_length);
        if (!text.data)
            return tb_error_nomem(err);
        if (mysql_stmt_fetch_column(session->statement, &whole, index, 0))
            return tb_mysql_statement_failure(session, err);
    }
    return tb_sql_read_value(column, text, arena, out, err);
}

tb_status tb_mysql_scan(void *connection, tb_sql_statement query, tb_sql_columns columns,
                        tb_error *err)
{
    tb_mysql_session *session = connection;
    TB_TRY(execute(session, query, err));
    session->columns = columns;
    return bind_cells(session, columns.items, columns.count, err);
}

tb_status tb_mysql_next_row(void *connection, tb_arena *arena, tb_value *row, bool *found,
                            tb_error *err)
{
    tb_mysql_session *session = connection;
    session->waiting_since_ms = tb_clock_steady_ms();
    int outcome = mysql_stmt_fetch(session->statement);
    *found = outcome == 0 || outcome == MYSQL_DATA_TRUNCATED;
    if (!*found)
        return outcome == MYSQL_NO_DATA ? TB_OK : tb_mysql_statement_failure(session, err);
    for (unsigned i = 0; i < session->columns.count; i++)
        TB_TRY(read_cell(session, i, arena, &row[i], err));
    return TB_OK;
}

tb_status tb_mysql_run(void *connection, tb_sql_statement statement, tb_arena *arena,
                       const char **first, tb_error *err)
{
    tb_mysql_session *session = connection;
    /* MySQL cannot prepare BEGIN. */
    session->waiting_since_ms = tb_clock_steady_ms();
    if (!first && !statement.param_count)
        return mysql_query(session->mysql, statement.text)
                   ? tb_mysql_connection_failure(session, err)
                   : TB_OK;
    if (!first)
        return execute(session, statement, err);

    static tb_sql_column any = {"result", {TB_BYTES}, "any"};
    tb_value value = tb_null();
    bool found;
    TB_TRY(tb_mysql_scan(session, statement, (tb_sql_columns){&any, 1}, err));
    TB_TRY(tb_mysql_next_row(session, arena, &value, &found, err));
    *first = value.is_null ? NULL : value.data;
    close_statement(session);
    return TB_OK;
}
