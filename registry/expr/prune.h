/* Whether some rows can be skipped, from what statistics say about them. */
#ifndef TB_EXPR_PRUNE_H
#define TB_EXPR_PRUNE_H

#include <tiebeam/table.h>

#include "expr/expr.h"

/* As tb_predicate.may_match. */
bool tb_may_match(const tb_expr *condition, const tb_bounds *bounds);

/* The same for those who have only the public headers. */
extern const tb_predicate_language tb_sql_predicates;

#endif
