/* The statements that move rows from staging and temporary tables into the target. */
#ifndef TB_DATABASE_MERGE_H
#define TB_DATABASE_MERGE_H

#include "database/target.h"

/* Fails if rows of an upsert's `tables` share a key, by the database's comparison, and differ. */
TB_MUST_CHECK tb_status tb_sql_check_keys(tb_sql_target *target, const char *const *tables,
                                          size_t count, tb_error *err);

/* Inserts or upserts the rows of `table`. Of a stream's rows with one key, the latest wins. */
TB_MUST_CHECK tb_status tb_sql_merge(tb_sql_target *target, const char *table, bool upserts,
                                     tb_error *err);

#endif
