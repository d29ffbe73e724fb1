/* A database of any kind, and the pieces of SQL that all kinds share. It belongs to one thread. */
#ifndef TB_DATABASE_DATABASE_H
#define TB_DATABASE_DATABASE_H

#include <tiebeam/plugin.h>

#include "database/driver.h"

/* The first member of both transforms' options. */
typedef struct tb_sql_login {
    const char *url;
    const char *username;
    const char *password;
    int64_t read_timeout_seconds;
} tb_sql_login;

#define TB_SQL_LOGIN_OPTIONS                                                                     \
    {"url", TB_OPT_STRING, TB_OPT_REQUIRED | TB_OPT_SECRET, offsetof(tb_sql_login, url),         \
     "postgresql://USER@HOST:PORT/DATABASE, the same with mysql://, sqlite:///relative/path or " \
     "sqlite:////absolute/path."},                                                               \
        {"username", TB_OPT_STRING, 0, offsetof(tb_sql_login, username),                         \
         "Overrides the URL's user."},                                                           \
    {                                                                                            \
        "password", TB_OPT_STRING, TB_OPT_SECRET, offsetof(tb_sql_login, password),              \
            "Overrides the URL's password. env:NAME or file:PATH keeps it out of the pipeline."  \
    }

#define TB_SQL_TIMEOUT_OPTION                                                              \
    {                                                                                      \
        "read_timeout_seconds", TB_OPT_INT, TB_OPT_NOT_NEGATIVE,                           \
            offsetof(tb_sql_login, read_timeout_seconds),                                  \
            "How long a server may stay silent during a statement. 0 is for ever.", "3600" \
    }

/* Starts zeroed. */
typedef struct tb_sql_database {
    tb_host *host;
    const tb_sql_driver *driver;
    tb_sql_url url;
    int64_t read_timeout_seconds;
    /* A relative SQLite file, made absolute at expansion; else empty. It travels as params. */
    tb_bytes resolved_file;
    const char *name; /* For messages: "PostgreSQL at host:5432". */
    void *connection; /* NULL while there is none. */
    tb_arena arena;   /* Lives until deinit. */
} tb_sql_database;

/* Reads the URL and checks its files, without connecting. `resolved_file` is empty at expansion. */
TB_MUST_CHECK tb_status tb_sql_init(tb_sql_database *db, tb_host *host, const tb_sql_login *login,
                                    tb_bytes resolved_file, tb_error *err);
void tb_sql_deinit(tb_sql_database *db);

/* Does nothing when connected. A reader's connection cannot change data. */
TB_MUST_CHECK tb_status tb_sql_connect(tb_sql_database *db, bool writes, tb_error *err);
/* Rolls back any open transaction. */
void tb_sql_disconnect(tb_sql_database *db);

/* Names the database in a failure. */
TB_MUST_CHECK tb_status tb_sql_blame(const tb_sql_database *db, tb_status status, tb_error *err);

/* Runs a statement that has no parameters and no result. */
TB_MUST_CHECK tb_status tb_sql_execute(tb_sql_database *db, const char *text, tb_error *err);

/* Runs the statement in `text`, and empties that. See tb_sql_driver.run. */
TB_MUST_CHECK tb_status tb_sql_run(tb_sql_database *db, tb_buffer *text, const tb_sql_param *params,
                                   size_t param_count, const char **first, tb_error *err);

/* Reads NAME or SCHEMA.NAME. A part that holds a dot goes in double quotes. */
TB_MUST_CHECK tb_status tb_sql_table_parse(tb_sql_database *db, const char *text, tb_sql_table *out,
                                           tb_error *err);

/* Borrows `schema`, which may be NULL, and `name`. */
TB_MUST_CHECK tb_status tb_sql_table_named(tb_sql_database *db, const char *schema,
                                           const char *name, tb_sql_table *out, tb_error *err);

/* Gives TB_NOT_FOUND if there is no such table. */
TB_MUST_CHECK tb_status tb_sql_describe(tb_sql_database *db, const char *from, tb_sql_columns *out,
                                        tb_error *err);

void tb_sql_write_identifier(const tb_sql_database *db, const char *name, tb_buffer *out);
/* `index` counts from 0. */
void tb_sql_write_placeholder(const tb_sql_database *db, size_t index, tb_buffer *out);

/* Moves `text` into the database's arena, and empties it. */
TB_MUST_CHECK tb_status tb_sql_keep_text(tb_sql_database *db, tb_buffer *text, const char **out,
                                         tb_error *err);

#endif
