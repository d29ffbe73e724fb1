/* Gathering the statistics of an add action from its rows. Types are those of the physical view. */
#ifndef TB_DELTA_STATS_H
#define TB_DELTA_STATS_H

#include <jansson.h>

#include "columns/array.h"

enum {
    TB_DELTA_STATS_TEXT_BYTES = 64
};

/* A least or greatest value. Of a string it keeps the start, and enough more to tell if it is cut.
 */
typedef struct tb_delta_extreme {
    tb_value value;
    tb_decimal decimal;
    char text[TB_DELTA_STATS_TEXT_BYTES + 4];
} tb_delta_extreme;

typedef struct tb_delta_column_stats {
    int64_t nulls;
    bool has_values;
    bool has_nan;
    tb_delta_extreme least;
    tb_delta_extreme most;
} tb_delta_column_stats;

typedef struct tb_delta_stats {
    int64_t rows;
    tb_delta_column_stats *columns;
    size_t count;
} tb_delta_stats;

/* For the first `most` columns of `row`, counting each field of a struct. */
TB_MUST_CHECK tb_status tb_delta_stats_init(tb_delta_stats *stats, const tb_type *row, size_t most,
                                            tb_error *err);
void tb_delta_stats_deinit(tb_delta_stats *stats);

/* Decimals must have their type's scale. */
void tb_delta_stats_add(tb_delta_stats *stats, const tb_type *row, const tb_value *rows,
                        size_t count);

/* The same for the array of a tb_columns, which has no nested field. */
void tb_delta_stats_add_columns(tb_delta_stats *stats, const tb_type *row,
                                const tb_arrow_array *rows);

/* Appends the JSON. `absent` lists the fields of the table's schema that the file lacks, or is
 * NULL. */
void tb_delta_stats_print(const tb_delta_stats *stats, const tb_type *row, const json_t *absent,
                          tb_buffer *out);

#endif
