/* One PostgreSQL snapshot for all of a read's connections.
 *
 * An exported snapshot lasts only as long as its transaction, and the worker that plans a read may
 * be gone before the reading starts. So the server keeps the transaction open by itself, in a loop
 * that ends when no reader has been seen for the length of the lease. Sessions are found by their
 * application_name, which holds the lease's name. */
#ifndef TB_DATABASE_POSTGRES_SNAPSHOT_H
#define TB_DATABASE_POSTGRES_SNAPSHOT_H

#include "database/database.h"

typedef struct tb_postgres_snapshot {
    const char *lease; /* Random hex digits. */
    const char *id;
} tb_postgres_snapshot;

/* Sets `snapshot->id`, and gives up the connection to hold it. */
TB_MUST_CHECK tb_status tb_postgres_hold_snapshot(tb_sql_database *db, int64_t lease_seconds,
                                                  tb_postgres_snapshot *snapshot, tb_error *err);

/* Makes the connection read from the snapshot, and renew its lease, until it closes. */
TB_MUST_CHECK tb_status tb_postgres_adopt_snapshot(tb_sql_database *db,
                                                   const tb_postgres_snapshot *snapshot,
                                                   tb_error *err);

/* Fails if a table that the connection has read was emptied, rewritten or replaced after its
 * snapshot was taken. A snapshot does not cover those: see "Caveats" under MVCC in the manual. */
TB_MUST_CHECK tb_status tb_postgres_check_snapshot(tb_sql_database *db, tb_error *err);

/* Waits out any TRUNCATE of the tables behind `from`, and keeps others off until the connection
 * closes. A statement that waited by itself would have taken its snapshot too early. */
TB_MUST_CHECK tb_status tb_postgres_lock_tables(tb_sql_database *db, const char *from,
                                                tb_error *err);

/* Whether it is a view or a foreign table, whose rows a snapshot does not settle. */
TB_MUST_CHECK tb_status tb_postgres_is_computed(tb_sql_database *db, const char *quoted_table,
                                                bool *out, tb_error *err);

TB_MUST_CHECK tb_status tb_postgres_release_snapshot(tb_sql_database *db, const char *lease,
                                                     tb_error *err);

#endif
