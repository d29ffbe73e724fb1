/* Evaluating checked expressions over a run of rows, one operator at a time. An evaluation belongs
 * to one thread.
 *
 * Evaluating never stops early: a row that fails gets a null and keeps its first error, so that the
 * caller can choose between failing and setting the row aside. */
#ifndef TB_EXPR_EVALUATE_H
#define TB_EXPR_EVALUATE_H

#include <tiebeam/context.h>

#include "expr/expr.h"

struct ArrowArray;

/* Ascending row numbers. */
typedef struct tb_selection {
    const uint16_t *rows;
    uint32_t count;
} tb_selection;

#define TB_FOR_SELECTED(row, selection) \
    for (uint32_t position = 0, row;    \
         position < (selection).count && ((row) = (selection).rows[position], true); position++)

/* A value for each selected row, by row number. A constant has one value and a mask of 0. */
typedef struct tb_vector {
    const tb_value *values;
    uint32_t mask;
} tb_vector;

static inline const tb_value *tb_vector_at(tb_vector vector, uint32_t row)
{
    return &vector.values[row & vector.mask];
}

static inline tb_vector tb_vector_of(const tb_value *values)
{
    return (tb_vector){values, UINT32_MAX};
}

static inline tb_vector tb_constant_vector(const tb_value *value)
{
    return (tb_vector){value, 0};
}

/* Starts zeroed. */
typedef struct tb_evaluation {
    const tb_value *rows;
    const struct ArrowArray *columns; /* In place of `rows`, from `first_row` on. */
    int64_t first_row;
    uint32_t count;
    const char **row_errors; /* NULL while no row has failed; then one message or NULL a row. */
    tb_status failure;       /* One that is no row's fault, described by `error`. */
    tb_error error;

    tb_arena arena;
    size_t errors_kept; /* Changes whenever a row's error is put in the arena. */
    bool may_overflow;  /* Whole columns have been tried, and are not again in this run. */
    tb_buffer text;
    uint32_t numbered;
    uint16_t numbers[TB_BATCH_ROWS];
} tb_evaluation;

void tb_evaluation_deinit(tb_evaluation *evaluation);

/* Takes up the first TB_BATCH_ROWS of `count` rows, or all if there are fewer, and selects them.
 * Earlier results and errors are gone. */
tb_selection tb_evaluation_start(tb_evaluation *evaluation, const tb_value *rows, size_t count);

/* The same, for a batch of columns from row number `start` on. Not for a projection. */
tb_selection tb_evaluation_start_columns(tb_evaluation *evaluation, const struct ArrowArray *batch,
                                         size_t start);

/* Memory until the next start. NULL when it runs out, which is noted in `failure`. */
void *tb_evaluation_alloc(tb_evaluation *evaluation, size_t size);

/* The result may point into the rows. */
tb_vector tb_expr_evaluate(const tb_expr *expr, tb_evaluation *evaluation, tb_selection selection);

/* The selected rows for which a condition is true. */
tb_selection tb_expr_select(const tb_expr *condition, tb_evaluation *evaluation,
                            tb_selection selection);

/* A row of the projection's fields for each selected row, in order; NULL on a `failure`. */
tb_value *tb_projection_evaluate(const tb_projection *projection, tb_evaluation *evaluation,
                                 tb_selection selection);

/* Gives `failure`, if there is one. */
TB_MUST_CHECK tb_status tb_evaluation_failure(const tb_evaluation *evaluation, tb_error *err);

/* Gives `failure`, or else the error of the first row that failed. */
TB_MUST_CHECK tb_status tb_evaluation_check(const tb_evaluation *evaluation, tb_error *err);

#endif
