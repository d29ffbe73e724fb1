/* Sends rows to a table that has the target's columns. */
#ifndef TB_DATABASE_LOAD_H
#define TB_DATABASE_LOAD_H

#include "database/target.h"

/* Adds the rows in `cells`, and adds their number to `*count`. `table` is a staging or temporary
 * one, or NULL for the target's own. A value that its column would change is an error. */
TB_MUST_CHECK tb_status tb_sql_load(tb_sql_target *target, const char *table, tb_bytes cells,
                                    int64_t *count, tb_error *err);

#endif
