/* Whether some rows can be skipped, from what statistics say about them. */
#ifndef TB_PARQUET_PRUNE_H
#define TB_PARQUET_PRUNE_H

#include "expr/expr.h"

/* What is known of one field. Zeroed, it says nothing. */
typedef struct tb_bounds {
    bool has_least;
    bool has_most;
    tb_value least; /* No value is below this, or above the next. Neither need occur. */
    tb_value most;
    bool has_no_nulls;
    bool has_only_nulls;
} tb_bounds;

/* The bounds of a field that is `value` in every row. */
static inline tb_bounds tb_bounds_of(tb_value value)
{
    return (tb_bounds){!value.is_null, !value.is_null, value, value, !value.is_null, value.is_null};
}

/* False only if `condition` is true of no row within `bounds`, which has one for each field. The
 * upper bound of a FLOAT or DOUBLE is ignored, since writers leave NaN, the largest, out of it. */
bool tb_may_match(const tb_expr *condition, const tb_bounds *bounds);

#endif
