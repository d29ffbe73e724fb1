/* The size of what a read_delta gives. */
#ifndef TB_DELTA_ESTIMATE_H
#define TB_DELTA_ESTIMATE_H

#include "delta/query.h"

/* From the counts in the add actions `files`, less those that the filter rules out. It opens the
 * largest file, unless every file has a count and every column a fixed size. */
TB_MUST_CHECK tb_status tb_delta_estimate(tb_delta_table *table, tb_delta_query *query,
                                          json_t *files, tb_estimate *out, tb_error *err);

#endif
