/* A step's connection to DuckDB. The steps of a process share a database, and so its memory limit,
 * if their options agree: opening one takes longer than most tasks do. */
#ifndef TB_QUERY_SESSION_H
#define TB_QUERY_SESSION_H

#include <tiebeam/context.h>

#include "query/engine/database.h"

/* Starts zeroed. */
typedef struct tb_session {
    struct tb_shared_database *shared;
    duckdb_connection connection;
} tb_session;

/* Close it even after a failure. */
TB_MUST_CHECK tb_status tb_session_open(tb_session *session, tb_context *ctx, tb_error *err);
void tb_session_close(tb_session *session);

/* A statement runs between these two. They make and remove the private folder that it spills to. */
TB_MUST_CHECK tb_status tb_session_begin(tb_session *session, tb_error *err);
void tb_session_end(tb_session *session);

/* After a statement has failed: frees the memory and files that it still holds, and makes sure that
 * later sessions do not get a database that it has spoilt. */
void tb_session_recover(tb_session *session);

#endif
