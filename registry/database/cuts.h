/* Where to cut a source into partitions. Partition i holds the values from cut i - 1 up to cut i;
 * the first also holds all below and the NULLs, and the last all above. So any cuts in order give
 * every row once, and poor ones cost only balance. */
#ifndef TB_DATABASE_CUTS_H
#define TB_DATABASE_CUTS_H

#include "database/source.h"

enum {
    TB_SQL_MOST_PARTITIONS = 10000
};

/* Values of the split column, as text, in the database's arena. */
typedef struct tb_sql_cuts {
    const char **items;
    size_t count;
} tb_sql_cuts;

TB_MUST_CHECK tb_status tb_sql_check_bounds(const tb_sql_source *source,
                                            const tb_sql_read_options *options, tb_error *err);

/* Equal steps between the bounds when either is given, and quantiles otherwise. */
TB_MUST_CHECK tb_status tb_sql_find_cuts(tb_sql_source *source, const tb_sql_read_options *options,
                                         tb_sql_cuts *out, tb_error *err);

#endif
