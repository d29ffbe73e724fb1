/* A lookup of rows that come as columns. Where each row gives exactly one, its columns are passed
 * on as they are, and only the table's are made. So a chain of lookups copies nothing. */
#ifndef TB_JOIN_COLUMN_LOOKUP_H
#define TB_JOIN_COLUMN_LOOKUP_H

#include "columns/array.h"
#include "join/matcher.h"

typedef struct tb_column_lookup tb_column_lookup;

/* In the host's memory, for a matcher whose table is whole. NULL unless its keys are unique
 * integers, and its values that are read have fixed sizes. */
TB_MUST_CHECK tb_status tb_column_lookup_new(tb_host *host, const tb_matcher *matcher,
                                             tb_column_lookup **out, tb_error *err);

/* Joins up to TB_BATCH_ROWS rows. The result is valid until the next call, and NULL if some row
 * would be dropped. */
const tb_arrow_array *tb_column_lookup_run(tb_column_lookup *self, const tb_arrow_array *batch);

#endif
