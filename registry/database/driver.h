/* What differs between databases. A connection belongs to one thread at a time. Errors give the
 * server's own message; the caller adds which server. Their status is TB_NOT_FOUND for a missing
 * table, and TB_IO only where a retry may succeed. */
#ifndef TB_DATABASE_DRIVER_H
#define TB_DATABASE_DRIVER_H

#include <tiebeam/host.h>

#include "database/url.h"

enum {
    TB_SQL_CONNECT_TIMEOUT_SECONDS = 10
};

/* A value to bind. Text is terminated, and `data` is NULL for a null. `kind` is the value's own,
 * for a database that does not convert text by itself; BYTES are raw, and the rest are text. */
typedef struct tb_sql_param {
    tb_bytes bytes;
    tb_kind kind;
} tb_sql_param;

static inline tb_sql_param tb_sql_text(const char *text, tb_kind kind)
{
    return (tb_sql_param){{text, text ? strlen(text) : 0}, kind};
}

typedef struct tb_sql_statement {
    const char *text;
    const tb_sql_param *params;
    size_t param_count;
} tb_sql_statement;

enum {
    TB_SQL_UNLIMITED = INT32_MAX
};

/* How a column stores a value, where the database would change one to fit without complaint. */
typedef enum tb_sql_storage {
    TB_SQL_AS_GIVEN,
    TB_SQL_FIXED_POINT,
    TB_SQL_FLOAT,
    TB_SQL_DOUBLE,
    TB_SQL_DATE,
    TB_SQL_TIMESTAMP,
    TB_SQL_ZONED_TIMESTAMP,
    TB_SQL_TIME,
    TB_SQL_DURATION,
    TB_SQL_TEXT
} tb_sql_storage;

typedef struct tb_sql_column {
    const char *name;
    tb_type type;
    const char *type_name; /* The database's. */
    const char
        *fetch_prefix; /* These go around the column when it is fetched; either may be NULL. */
    const char *fetch_suffix;
    const char *split_cast; /* A type to compare it as, when its own order is not its values'. */
    uint32_t code;          /* The driver's own note of how values arrive. */
    bool ordered;           /* Whether it can be split into ranges. */
    tb_sql_storage storage; /* For an array, that of its elements. */
    int32_t limit;          /* The most digits after the point or, of text, characters. */
    const char *labels;     /* Of a target's enumeration, as `find_labels` gives them. */
} tb_sql_column;

typedef struct tb_sql_columns {
    tb_sql_column *items;
    size_t count;
} tb_sql_columns;

/* A table's name, unquoted. */
typedef struct tb_sql_table {
    const char *schema; /* NULL for the connection's own. */
    const char *name;
    const char *quoted;
} tb_sql_table;

typedef struct tb_sql_access {
    bool writes;
    int64_t read_timeout_seconds; /* 0 for none. */
} tb_sql_access;

typedef struct tb_sql_driver {
    const char *product;
    const char *default_port;      /* NULL for a file. */
    char quote;                    /* Around an identifier. */
    char placeholder;              /* '?', or '$' followed by a number. */
    const char *begin;             /* Starts a transaction that writes. */
    const char *current_schema;    /* NULL for a file, which stages rows in files beside it. */
    const char *create_staging;    /* Starts the statement that makes a staging table. */
    const char *row_number;        /* Orders a staging table's rows as they were inserted. */
    const char *row_number_type;   /* NULL when every table has that column. */
    const char *no_rows;           /* Ends a CREATE TABLE AS that copies no rows. */
    const char *temporary_options; /* Follow a temporary table's name. */
    bool ddl_commits;              /* CREATE TABLE cannot be part of a transaction. */

    tb_status (*connect)(tb_host *host, const tb_sql_url *url, tb_sql_access access, void **out,
                         tb_error *err);
    void (*close)(void *connection);

    /* Runs a statement. With `first`, gives the text of its first row's first value, in `arena`, or
     * NULL if there is none. */
    tb_status (*run)(void *connection, tb_sql_statement statement, tb_arena *arena,
                     const char **first, tb_error *err);
    tb_status (*describe)(void *connection, const char *query, tb_arena *arena, tb_sql_columns *out,
                          tb_error *err);
    /* Gives the first column of the table's primary key, or NULL. */
    tb_status (*primary_key)(void *connection, const tb_sql_table *table, tb_arena *arena,
                             const char **out, tb_error *err);

    /* Writes how a scan's text refers to its parameter number `index`, a value of `column`. NULL
     * when that is an ordinary placeholder. */
    void (*write_scan_param)(size_t index, const tb_sql_column *column, tb_buffer *out);
    /* Starts streaming a query whose result has `columns`, which must outlive the scan. */
    tb_status (*scan)(void *connection, tb_sql_statement query, tb_sql_columns columns,
                      tb_error *err);
    /* Fills one value for each column, with what they point to in `arena`. */
    tb_status (*next_row)(void *connection, tb_arena *arena, tb_value *row, bool *found,
                          tb_error *err);

    /* The column type that CREATE TABLE uses. */
    void (*write_type)(const tb_type *type, bool is_key, tb_buffer *out);
    /* Writes a value that is not null as a parameter. */
    tb_status (*write_value)(const tb_type *type, tb_value value, tb_buffer *out, tb_error *err);
    /* Readies a parameter that is not null for `column`, or says why it would be changed there. */
    tb_status (*adapt_value)(const tb_sql_column *column, tb_sql_param *param, tb_arena *arena,
                             tb_error *err);
    /* Optional. A quicker way than INSERT to fill a staging table. `rows.text` is the table and
     * its list of `width` columns. */
    tb_status (*copy_in)(void *connection, tb_sql_statement rows, size_t width, tb_error *err);
    /* NULL for a file. Gives the schema in which a table that names none is, or would be made. */
    tb_status (*find_schema)(void *connection, const tb_sql_table *table, tb_arena *arena,
                             const char **out, tb_error *err);
    /* Optional. Finds whether a plain INSERT could drop or replace rows, so that it needs OR ABORT.
     */
    tb_status (*has_conflict_rules)(void *connection, const tb_sql_table *table, bool *out,
                                    tb_error *err);
    /* Optional. Sets the column's `labels`, if `adapt_value` needs them. */
    tb_status (*find_labels)(void *connection, const tb_sql_table *table, tb_sql_column *column,
                             tb_arena *arena, tb_error *err);
    /* Optional. Fails unless a rollback undoes changes to the table. */
    tb_status (*check_rolls_back)(void *connection, const tb_sql_table *table, tb_error *err);
    /* For a database whose upsert names no key: fails unless a unique index is on just these. */
    tb_status (*check_upsert_key)(void *connection, const tb_sql_table *table,
                                  const char *const *key, size_t key_count, tb_error *err);
} tb_sql_driver;

extern const tb_sql_driver tb_postgres_driver;
extern const tb_sql_driver tb_mysql_driver;
extern const tb_sql_driver tb_sqlite_driver;

#endif
