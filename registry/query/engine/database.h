/* A DuckDB database in memory that reaches no file, network or extension, and computes on the
 * thread that calls it. A connection belongs to one thread. */
#ifndef TB_QUERY_DATABASE_H
#define TB_QUERY_DATABASE_H

#include <tiebeam/host.h>

#include "query/engine/library.h"
#include "query/options.h"

/* `spill_folder` is NULL for one that may not spill. Close `*out`, even after a failure. */
TB_MUST_CHECK tb_status tb_database_open(const tb_query_options *options, const char *spill_folder,
                                         duckdb_database *out, tb_error *err);

TB_MUST_CHECK tb_status tb_database_connect(duckdb_database database, duckdb_connection *out,
                                            tb_error *err);

/* Runs a SET. `value`, unless NULL, is the text of its parameter. */
TB_MUST_CHECK tb_status tb_database_set(duckdb_connection connection, const char *sql,
                                        const char *value, tb_error *err);

/* Makes the settings that every connection shares, shuts out files, and locks all that. No user's
 * SQL may run before. */
TB_MUST_CHECK tb_status tb_database_seal(duckdb_connection connection,
                                         const tb_query_options *options, tb_error *err);

/* What DuckDB said went wrong. */
typedef struct tb_failure {
    tb_error error;
    int64_t position; /* In the statement's bytes, or -1. */
} tb_failure;

/* Reads one of DuckDB's messages, which may be NULL, and gives the status that it stands for. */
TB_MUST_CHECK tb_status tb_failure_read(const char *message, tb_failure *out);

/* Runs one statement. `argument`, unless NULL, is the text of its parameter. Destroy `*result`,
 * which may be NULL, even after a failure. */
TB_MUST_CHECK tb_status tb_database_run(duckdb_connection connection, const char *sql,
                                        const char *argument, duckdb_result *result,
                                        tb_failure *failure);

/* Destroy `*out`, even after a failure. */
TB_MUST_CHECK tb_status tb_database_prepare(duckdb_connection connection, const char *sql,
                                            duckdb_prepared_statement *out, tb_failure *failure);

typedef enum tb_function_kind {
    TB_NO_FUNCTION,
    TB_SCALAR_FUNCTION,
    TB_AGGREGATE_FUNCTION
} tb_function_kind;

tb_function_kind tb_database_function_kind(duckdb_connection connection, const char *name);

/* Appends `text` between two of `quote`, which is doubled within it. */
void tb_append_quoted(tb_buffer *out, char quote, const char *text);

#endif
