/* write_sql. Stage turns each bundle's rows into notes, and changes nothing that a reader sees.
 * The runner passes on the notes of just one try of each bundle. Commit then puts all of them, or
 * those of one window, into the table in one transaction, which it also records in the ledger. */
#ifndef TB_DATABASE_WRITE_H
#define TB_DATABASE_WRITE_H

#include "database/database.h"

enum {
    TB_SQL_APPEND,
    TB_SQL_CREATE,
    TB_SQL_UPSERT
};

typedef struct tb_sql_write_options {
    tb_sql_login login;
    const char *table;
    uint32_t mode;
    tb_strings key;
    int64_t batch_size;
    const char *commit_id;
    const char *staging_schema;
} tb_sql_write_options;

/* The steps' params: a tb_sql_pace, the id of a stream that has no `commit_id`, and the database's
 * `resolved_file`. */
enum {
    TB_SQL_WRITE_PARAMS_VERSION = 1
};

typedef enum tb_sql_pace {
    TB_SQL_ONE_COMMIT,
    TB_SQL_COMMIT_EACH_WINDOW,
    TB_SQL_COMMIT_EACH_BUNDLE
} tb_sql_pace;

/* The first three emit notes, as KV<BYTES, BYTES> with one key. Begin and Commit learn the rows'
 * type from a second output, on which nothing is emitted. */
extern const tb_dofn tb_sql_name_run_dofn;
extern const tb_dofn tb_sql_begin_dofn;
extern const tb_dofn tb_sql_stage_dofn;
extern const tb_dofn tb_sql_commit_dofn;

extern const tb_transform tb_write_sql_transform;

#endif
