/* Arithmetic on whole columns of plain numbers, with no branch for each row. Private to this
 * library. */
#ifndef TB_EXPR_COLUMN_ARITHMETIC_H
#define TB_EXPR_COLUMN_ARITHMETIC_H

#include "expr/evaluate.h"

/* Fills `out` for every row, selected or not. False if the evaluation has rows, few are selected,
 * any might fail, or `expr` is more than sums and products of fields and literals. */
bool tb_compute_columns(const tb_expr *expr, tb_evaluation *evaluation, tb_selection selection,
                        tb_value *out);

#endif
