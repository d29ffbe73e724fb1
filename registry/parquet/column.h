/* Turning one Arrow column into values of a wanted type. */
#ifndef TB_PARQUET_COLUMN_H
#define TB_PARQUET_COLUMN_H

#include "parquet/file.h"
#include "parquet/layout.h"

typedef struct tb_column {
    const tb_type *type;
    const char *name;
    int32_t source; /* Which child of its parent's array holds it; -1 when the file lacks it. */
    tb_arrow_layout layout;
    tb_arrow_layout indices; /* Of a dictionary's codes; zeroed without one. */
    /* Its values are not of `type`. Writers give a column of only nulls any type, so only a value
     * is an error. */
    bool is_misfit;
    struct tb_column *children; /* One for each field of `type`. */
} tb_column;

typedef struct tb_column_planner {
    tb_parquet_wish wish;
    tb_spark_marks spark;
    tb_arena *arena;
} tb_column_planner;

/* Plans how `schema` becomes the type of `out`, which has its name too, or says why it cannot. The
 * file's row has `slots`: only its fields whose slot is not negative are planned. */
TB_MUST_CHECK tb_status tb_column_plan(const tb_column_planner *planner,
                                       const tb_arrow_schema *schema, const int32_t *slots,
                                       tb_column *out, tb_error *err);

typedef struct tb_column_run {
    const tb_arrow_array *array; /* NULL for a column that the file lacks. */
    int64_t start;
    size_t count;
    tb_value *out; /* The values go `stride` apart, and point into the array and into `arena`. */
    size_t stride;
    tb_arena *arena;
} tb_column_run;

/* TB_INVALID for a value that the type cannot hold; TB_UNSUPPORTED if it can hold none of them. */
TB_MUST_CHECK tb_status tb_column_convert(const tb_column *column, tb_column_run run,
                                          tb_error *err);

/* Whether `array` is already of the wanted type's own Arrow type, and holds only what that can. */
bool tb_column_is_ready(const tb_column *column, const tb_arrow_array *array);

#endif
