#include "database/postgres/session.h"

#include <errno.h>
#include <poll.h>

#include "database/values.h"

/* See "PostgreSQL Error Codes" in its manual. */
static tb_status status_of(const char *state)
{
    static const char *const passing[] = {"08", "40", "53200", "53300", "55P03", "57", "58"};
    for (size_t i = 0; i < TB_COUNT(passing); i++)
        if (strncmp(state, passing[i], strlen(passing[i])) == 0)
            return TB_IO;
    return strcmp(state, "42P01") == 0 ? TB_NOT_FOUND : TB_INVALID;
}

/* libpq gives a line for each host that it tried, and indents its advice. */
static void describe_connection_failure(const char *lines, tb_error *err)
{
    size_t used = 0;
    *err->message = '\0';
    while (*lines && used < sizeof err->message) {
        int size = (int)strcspn(lines, "\n");
        if (*lines != '\t')
            used += (size_t)snprintf(err->message + used, sizeof err->message - used, "%s%.*s",
                                     used ? "; " : "", size, lines);
        lines += size + (lines[size] == '\n');
    }
}

tb_status tb_postgres_failure(const tb_postgres_session *session, PGresult *result, tb_error *err)
{
    const char *primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (primary)
        tb_error_format(err, "%.*s%s%s", (int)strcspn(primary, "\n"), primary, detail ? ": " : "",
                        detail ? detail : "");
    else
        describe_connection_failure(PQerrorMessage(session->pg), err);
    tb_status status = state && PQstatus(session->pg) == CONNECTION_OK ? status_of(state) : TB_IO;
    PQclear(result);
    return status;
}

tb_status tb_postgres_receive(tb_postgres_session *session, tb_error *err)
{
    int64_t seconds = session->read_timeout_seconds;
    struct pollfd socket = {PQsocket(session->pg), POLLIN};
    int ready = 1;
    while (socket.fd >= 0 &&
           (ready = ppoll(&socket, 1, seconds ? &(struct timespec){seconds} : NULL, NULL)) < 0 &&
           errno == EINTR)
        continue;
    if (!ready)
        return tb_sql_timed_out(seconds, err);
    return PQconsumeInput(session->pg) ? TB_OK : tb_postgres_failure(session, NULL, err);
}

static tb_status next_result(tb_postgres_session *session, PGresult **out, tb_error *err)
{
    *out = NULL;
    while (PQisBusy(session->pg))
        TB_TRY(tb_postgres_receive(session, err));
    *out = PQgetResult(session->pg);
    return TB_OK;
}

tb_status tb_postgres_answer(tb_postgres_session *session, bool sent, PGresult **out, tb_error *err)
{
    PGresult *result = NULL, *last;
    *out = NULL;
    if (sent)
        TB_TRY(next_result(session, &result, err));
    ExecStatusType outcome = PQresultStatus(result);
    if (outcome == PGRES_COPY_OUT || outcome == PGRES_COPY_IN) {
        *out = result;
        return TB_OK;
    }
    /* A statement's own commit can fail after its result, such as on a deferred constraint. */
    tb_status status = next_result(session, &last, err);
    if (outcome != PGRES_COMMAND_OK && outcome != PGRES_TUPLES_OK) {
        PQclear(last);
        return tb_postgres_failure(session, result, err);
    }
    if (last)
        status = tb_postgres_failure(session, last, err);
    if (status == TB_OK)
        *out = result;
    else
        PQclear(result);
    return status;
}

tb_status tb_postgres_query(tb_postgres_session *session, tb_sql_statement statement,
                            PGresult **out, tb_error *err)
{
    size_t count = statement.param_count;
    const char **values = calloc(count + 1, sizeof *values + 2 * sizeof(int));
    if (!values)
        return tb_error_nomem(err);
    int *sizes = (int *)(values + count), *is_binary = sizes + count;
    for (size_t i = 0; i < count; i++) {
        values[i] = statement.params[i].bytes.data;
        sizes[i] = (int)statement.params[i].bytes.size;
        is_binary[i] = statement.params[i].kind == TB_BYTES;
    }
    /* Unlike PQsendQuery, this refuses a second statement. */
    bool sent = PQsendQueryParams(session->pg, statement.text, (int)count, NULL, values, sizes,
                                  is_binary, 0);
    free(values);
    return tb_postgres_answer(session, sent, out, err);
}

static tb_status run(void *connection, tb_sql_statement statement, tb_arena *arena,
                     const char **first, tb_error *err)
{
    PGresult *result;
    TB_TRY(tb_postgres_query(connection, statement, &result, err));
    bool wanted = first && PQntuples(result) && !PQgetisnull(result, 0, 0);
    if (first)
        *first = wanted ? tb_arena_strdup(arena, PQgetvalue(result, 0, 0)) : NULL;
    PQclear(result);
    return wanted && !*first ? tb_error_nomem(err) : TB_OK;
}

tb_status tb_postgres_execute(tb_postgres_session *session, const char *text, tb_error *err)
{
    return run(session, (tb_sql_statement){text}, NULL, NULL, err);
}

tb_status tb_postgres_set(tb_postgres_session *session, const char *name, const char *value,
                          tb_error *err)
{
    const tb_sql_param params[] = {tb_sql_text(name, TB_STRING), tb_sql_text(value, TB_STRING)};
    return run(session, (tb_sql_statement){"SELECT set_config($1, $2, true)", params, 2}, NULL,
               NULL, err);
}

static void ignore_notice(void *unused, const char *message)
{
    (void)unused;
    (void)message;
}

static tb_status connect_to(tb_host *host, const tb_sql_url *url, tb_sql_access access, void **out,
                            tb_error *err)
{
    (void)host;
    enum {
        OWN_SETTINGS = 9
    };
    char timeout[16];
    snprintf(timeout, sizeof timeout, "%d", TB_SQL_CONNECT_TIMEOUT_SECONDS);
    /* Of two settings with one name the last wins, so the URL's go after these. */
    const char *names[OWN_SETTINGS + TB_SQL_MOST_URL_SETTINGS + 1] = {"host",
                                                                      "port",
                                                                      "dbname",
                                                                      "user",
                                                                      "password",
                                                                      "connect_timeout",
                                                                      "keepalives_idle",
                                                                      "fallback_application_name",
                                                                      "client_encoding"};
    const char *values[TB_COUNT(names)] = {url->host, url->port,     url->database,
                                           url->user, url->password, timeout,
                                           "60",      "tiebeam",     "UTF8"};
    memcpy(names + OWN_SETTINGS, url->setting_names, url->setting_count * sizeof *names);
    memcpy(values + OWN_SETTINGS, url->setting_values, url->setting_count * sizeof *values);

    tb_postgres_session *session = *out = calloc(1, sizeof *session);
    if (!session)
        return tb_error_nomem(err);
    session->read_timeout_seconds = access.read_timeout_seconds;
    session->pg = PQconnectdbParams(names, values, 0);
    if (PQstatus(session->pg) != CONNECTION_OK)
        return tb_postgres_failure(session, NULL, err);
    PQsetNoticeProcessor(session->pg, ignore_notice, NULL);

    /* Bounds travel between connections as text, which must mean the same on each. */
    TB_TRY(tb_postgres_execute(session,
                               "SELECT set_config('TimeZone', 'UTC', false), "
                               "set_config('DateStyle', 'ISO', false), "
                               "set_config('IntervalStyle', 'postgres', false), "
                               "set_config('extra_float_digits', '3', false), "
                               "set_config('client_encoding', 'UTF8', false)",
                               err));
    /* Between transactions a pooler may swap the session, and a scan's bounds with it. */
    return access.writes ? TB_OK
                         : tb_postgres_execute(
                               session, "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY", err);
}

static void close_session(void *connection)
{
    tb_postgres_session *session = connection;
    PQfinish(session->pg);
    free(session);
}

static tb_status primary_key(void *connection, const tb_sql_table *table, tb_arena *arena,
                             const char **out, tb_error *err)
{
    const tb_sql_param name = tb_sql_text(table->quoted, TB_STRING);
    const tb_sql_statement query = {
        "SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND "
        "attnum = indkey[0] WHERE indisprimary AND indrelid = $1::regclass",
        &name, 1};
    return run(connection, query, arena, out, err);
}

static tb_status find_schema(void *connection, const tb_sql_table *table, tb_arena *arena,
                             const char **out, tb_error *err)
{
    const tb_sql_param name = tb_sql_text(table->quoted, TB_STRING);
    const tb_sql_statement query = {
        "SELECT coalesce((SELECT nspname FROM pg_class c JOIN pg_namespace n ON "
        "n.oid = relnamespace WHERE c.oid = to_regclass($1)), current_schema())",
        &name, 1};
    return run(connection, query, arena, out, err);
}

const tb_sql_driver tb_postgres_driver = {
    .product = "PostgreSQL",
    .default_port = "5432",
    .quote = '"',
    .placeholder = '$',
    .begin = "BEGIN",
    .current_schema = "current_schema()",
    .create_staging = "CREATE UNLOGGED TABLE",
    .row_number = "ctid",
    .no_rows = "WITH NO DATA",
    .temporary_options = "ON COMMIT DROP",
    .connect = connect_to,
    .close = close_session,
    .run = run,
    .describe = tb_postgres_describe,
    .primary_key = primary_key,
    .write_scan_param = tb_postgres_write_scan_param,
    .scan = tb_postgres_scan,
    .next_row = tb_postgres_next_row,
    .write_type = tb_postgres_write_type,
    .write_value = tb_postgres_write_value,
    .adapt_value = tb_postgres_adapt_value,
    .copy_in = tb_postgres_copy_in,
    .find_schema = find_schema,
};
