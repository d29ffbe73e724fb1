/* The parts of the PostgreSQL driver. */
#ifndef TB_DATABASE_POSTGRES_SESSION_H
#define TB_DATABASE_POSTGRES_SESSION_H

#include <libpq-fe.h>

#include "database/driver.h"

typedef struct tb_postgres_session {
    PGconn *pg;
    int64_t read_timeout_seconds;
    tb_sql_columns columns; /* Of the scan in progress. */
    bool awaits_header;
} tb_postgres_session;

/* Reports the error of `result`, or else of the connection, and clears `result`. */
TB_MUST_CHECK tb_status tb_postgres_failure(const tb_postgres_session *session, PGresult *result,
                                            tb_error *err);

/* Waits for more from the server, up to the read timeout. */
TB_MUST_CHECK tb_status tb_postgres_receive(tb_postgres_session *session, tb_error *err);

/* Awaits the answer to a request, and gives it, if it is a success, for the caller to clear. `sent`
 * is what libpq's call returned. */
TB_MUST_CHECK tb_status tb_postgres_answer(tb_postgres_session *session, bool sent, PGresult **out,
                                           tb_error *err);

/* Gives a successful result, for the caller to clear. */
TB_MUST_CHECK tb_status tb_postgres_query(tb_postgres_session *session, tb_sql_statement statement,
                                          PGresult **out, tb_error *err);

/* Runs a statement that has no parameters and no result. */
TB_MUST_CHECK tb_status tb_postgres_execute(tb_postgres_session *session, const char *text,
                                            tb_error *err);

/* Sets a parameter for the rest of the transaction, which a reader is always in. */
TB_MUST_CHECK tb_status tb_postgres_set(tb_postgres_session *session, const char *name,
                                        const char *value, tb_error *err);

/* types.c. A column's `code` is one of these: how a value, or an array's element, arrives. */
enum {
    TB_POSTGRES_BLOB,
    TB_POSTGRES_CLIPPED_TEXT, /* The same, but a longer value is cut to `limit` bytes. */
    TB_POSTGRES_JSON,
    TB_POSTGRES_INTEGER,
    TB_POSTGRES_REAL,
    TB_POSTGRES_NUMERIC,
    TB_POSTGRES_DATE,
    TB_POSTGRES_TIMESTAMP
};
tb_status tb_postgres_describe(void *connection, const char *query, tb_arena *arena,
                               tb_sql_columns *out, tb_error *err);
void tb_postgres_write_type(const tb_type *type, bool is_key, tb_buffer *out);
tb_status tb_postgres_write_value(const tb_type *type, tb_value value, tb_buffer *out,
                                  tb_error *err);
tb_status tb_postgres_adapt_value(const tb_sql_column *column, tb_sql_param *param, tb_arena *arena,
                                  tb_error *err);

/* copy_in.c */
tb_status tb_postgres_copy_in(void *connection, tb_sql_statement rows, size_t width, tb_error *err);

/* copy.c */
void tb_postgres_write_scan_param(size_t index, const tb_sql_column *column, tb_buffer *out);
tb_status tb_postgres_scan(void *connection, tb_sql_statement query, tb_sql_columns columns,
                           tb_error *err);
tb_status tb_postgres_next_row(void *connection, tb_arena *arena, tb_value *row, bool *found,
                               tb_error *err);

#endif
