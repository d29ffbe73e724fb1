/* The parts of the driver for MySQL and MariaDB. */
#ifndef TB_DATABASE_MYSQL_SESSION_H
#define TB_DATABASE_MYSQL_SESSION_H

#include <mysql.h>

#include "database/driver.h"

/* Where one column of the current row lands. A longer value is fetched by itself. */
typedef struct tb_mysql_cell {
    union {
        char text[128];
        float single;
        double real;
    };
    unsigned long size;
    my_bool is_null;
} tb_mysql_cell;

typedef struct tb_mysql_session {
    MYSQL *mysql;
    int64_t read_timeout_seconds;
    int64_t waiting_since_ms; /* When the latest request was made. */
    MYSQL_STMT *statement;    /* The latest one. */
    char *statement_text;
    tb_mysql_cell *cells;
    tb_buffer long_value;
    tb_sql_columns columns; /* Of the scan in progress. */
} tb_mysql_session;

/* Replaces the session's statement, unless it is already this one. */
TB_MUST_CHECK tb_status tb_mysql_prepare(tb_mysql_session *session, const char *text,
                                         tb_error *err);
TB_MUST_CHECK tb_status tb_mysql_statement_failure(const tb_mysql_session *session, tb_error *err);
TB_MUST_CHECK tb_status tb_mysql_connection_failure(const tb_mysql_session *session, tb_error *err);

/* connect.c */
tb_status tb_mysql_connect(tb_host *host, const tb_sql_url *url, tb_sql_access access, void **out,
                           tb_error *err);

/* statement.c */
tb_status tb_mysql_run(void *connection, tb_sql_statement statement, tb_arena *arena,
                       const char **first, tb_error *err);
tb_status tb_mysql_scan(void *connection, tb_sql_statement query, tb_sql_columns columns,
                        tb_error *err);
tb_status tb_mysql_next_row(void *connection, tb_arena *arena, tb_value *row, bool *found,
                            tb_error *err);

/* types.c. A column's `code` is its enum_field_types. */
tb_status tb_mysql_describe(void *connection, const char *query, tb_arena *arena,
                            tb_sql_columns *out, tb_error *err);
void tb_mysql_write_type(const tb_type *type, bool is_key, tb_buffer *out);
tb_status tb_mysql_write_value(const tb_type *type, tb_value value, tb_buffer *out, tb_error *err);
tb_status tb_mysql_adapt_value(const tb_sql_column *column, tb_sql_param *param, tb_arena *arena,
                               tb_error *err);

#endif
