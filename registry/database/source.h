/* What read_sql reads: a table or a query, with its columns. */
#ifndef TB_DATABASE_SOURCE_H
#define TB_DATABASE_SOURCE_H

#include "database/database.h"

typedef struct tb_sql_read_options {
    tb_sql_login login;
    const char *table;
    const char *query;
    tb_strings columns;
    const char *partition_column;
    const char *lower_bound;
    const char *upper_bound;
    int64_t num_partitions;
    int64_t max_connections;
    bool snapshot;
    int64_t snapshot_lease_seconds;
    bool deterministic;
} tb_sql_read_options;

/* Starts zeroed. All of it lives in the database's arena. */
typedef struct tb_sql_source {
    tb_sql_database db;
    const char *from;       /* What follows FROM. */
    tb_sql_columns columns; /* The ones that are output. */
    tb_type row_type;
    const tb_sql_column *split_column; /* NULL when there is none. */
    const char *split_name;            /* As SQL. */
} tb_sql_source;

/* Connects and asks for the columns. End it with tb_sql_deinit on its database, even on failure. */
TB_MUST_CHECK tb_status tb_sql_source_open(tb_sql_source *source, tb_host *host,
                                           const tb_sql_read_options *options,
                                           tb_bytes resolved_file, tb_error *err);

#endif
