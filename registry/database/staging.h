/* Where a large bundle's rows await the commit: a table on a server, or a file beside an SQLite
 * database, which could not be written while the job reads it. Each try of a bundle has its own,
 * named for when it was made, so that those of failed jobs can be told by their age. */
#ifndef TB_DATABASE_STAGING_H
#define TB_DATABASE_STAGING_H

#include "database/target.h"

/* What a note says of one. */
typedef struct tb_sql_staged {
    const char *place; /* The quoted table, or the file's path. */
    bool is_file;
    int64_t rows;
    int64_t fingerprint; /* Of the columns that a table's values were checked against. */
} tb_sql_staged;

/* One that is being filled. Starts zeroed. */
typedef struct tb_sql_staging {
    char name[64];
    tb_sql_staged staged; /* Its place is NULL until it is open. */
    FILE *file;
} tb_sql_staging;

/* Gives TB_UNSUPPORTED if all is well except that the table cannot be made. */
TB_MUST_CHECK tb_status tb_sql_staging_open(tb_sql_target *target, tb_sql_staging *staging,
                                            tb_error *err);
TB_MUST_CHECK tb_status tb_sql_staging_add(tb_sql_target *target, tb_sql_staging *staging,
                                           tb_bytes cells, int64_t rows, tb_error *err);
/* Makes the rows durable, appends their note, and leaves `staging` zeroed. */
TB_MUST_CHECK tb_status tb_sql_staging_finish(tb_sql_target *target, tb_sql_staging *staging,
                                              tb_buffer *note, tb_error *err);
/* Removes one that is open. */
void tb_sql_staging_abandon(tb_sql_target *target, tb_sql_staging *staging);

/* `cells` are those of a TB_SQL_NOTE_STAGED. */
TB_MUST_CHECK tb_status tb_sql_staged_parse(tb_sql_target *target, tb_bytes cells,
                                            tb_sql_staged *out, tb_error *err);
/* Fails unless the table still has all its rows, and they still suit the target. */
TB_MUST_CHECK tb_status tb_sql_staged_check_table(tb_sql_target *target,
                                                  const tb_sql_staged *staged, tb_error *err);
/* As tb_sql_load. */
TB_MUST_CHECK tb_status tb_sql_staged_load_file(tb_sql_target *target, const tb_sql_staged *staged,
                                                const char *table, tb_error *err);

/* These two only log a failure. */
void tb_sql_staged_remove(tb_sql_target *target, const tb_sql_staged *staged);
/* Removes those that are two days old. */
void tb_sql_staging_sweep(tb_sql_target *target);

#endif
