/* read_sql: Impulse, Plan, Reshuffle, Read. Plan gives one task for each connection that may be
 * open, and Read takes a task's partitions in turn. A task is never split, which is what caps the
 * connections. */
#ifndef TB_DATABASE_READ_H
#define TB_DATABASE_READ_H

#include "database/source.h"

/* A task is a row. Its `bounds` hold a lower and an upper bound for each partition, null where
 * there is none. `lease` and `snapshot` are null unless PostgreSQL holds a snapshot. */
enum {
    TB_SQL_TASK_SPLIT_COLUMN,
    TB_SQL_TASK_BOUNDS,
    TB_SQL_TASK_LEASE,
    TB_SQL_TASK_SNAPSHOT,
    TB_SQL_TASK_FIELDS
};
#define TB_SQL_TASK_SCHEMA \
    "split_column STRING, bounds ARRAY<STRING> NOT NULL, lease STRING, snapshot STRING"

/* Its second output, if it has one, gets the lease of each task that it finishes, as a key. */
extern const tb_dofn tb_sql_read_dofn;

extern const tb_transform tb_read_sql_transform;

#endif
