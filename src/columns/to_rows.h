/* Turns columns into values, which point into the arrays and into an arena. */
#ifndef TB_COLUMNS_TO_ROWS_H
#define TB_COLUMNS_TO_ROWS_H

#include "columns/array.h"

/* Puts `count` values from `start` into `out`, `stride` apart. False when memory runs out. */
TB_MUST_CHECK bool tb_array_to_values(const tb_type *type, const tb_arrow_array *array,
                                      int64_t start, size_t count, tb_value *out, size_t stride,
                                      tb_arena *arena);

/* Takes rows that are valid until it returns. */
typedef tb_status tb_row_visitor(void *self, const tb_value *rows, size_t count, tb_error *err);

/* Gives `visit` all the rows of a batch, in order, in runs that stay in the cache. `is_read` may be
 * NULL; a field that it denies is null. */
TB_MUST_CHECK tb_status tb_batch_visit_rows(const tb_type *row, const bool *is_read,
                                            const tb_arrow_array *batch, tb_row_visitor *visit,
                                            void *self, tb_error *err);

#endif
