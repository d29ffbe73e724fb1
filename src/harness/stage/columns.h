/* Batches of columns in a stage. They stay columns from one operator to the next if that takes
 * them, and become rows for any other. A batch is never empty. */
#ifndef TB_STAGE_COLUMNS_H
#define TB_STAGE_COLUMNS_H

#include "columns/builder.h"
#include "step.h"

/* Whether all its consumers do. Both accept a NULL edge. */
bool tb_edge_takes_columns(const tb_edge *edge);
TB_MUST_CHECK tb_status tb_edge_deliver_columns(tb_edge *edge, const tb_type *type,
                                                const tb_columns *columns, tb_error *err);

typedef tb_status tb_batch_taker(void *self, const tb_batch *batch, tb_error *err);

/* Gives `take` the rows of `columns`, with null for each field that `is_read` denies. */
TB_MUST_CHECK tb_status tb_columns_to_batches(const tb_type *type, const bool *is_read,
                                              const tb_columns *columns, tb_batch_taker *take,
                                              void *self, tb_error *err);

/* Gathers rows for a DoFn that takes only columns. Starts zeroed. */
typedef struct tb_column_feed {
    tb_field row;
    tb_builder builder;
    bool has_long_values; /* Or may have. */
} tb_column_feed;

/* Turns the first rows of `batch`, at least one, into columns that last until the next call. */
TB_MUST_CHECK tb_status tb_column_feed_take(tb_column_feed *feed, tb_step *step,
                                            const tb_batch *batch, tb_columns *out, tb_error *err);
void tb_column_feed_deinit(tb_column_feed *feed);

#endif
