#include "expr/prune.h"

#include "expr/order.h"

/* What a condition might be, over the rows. */
enum {
    MAY_BE_TRUE = 1,
    MAY_BE_FALSE = 2,
    MAY_BE_EITHER = 3
};

/* The bounds of a field, also through a cast to a wider integer, which keeps every value. */
static const tb_bounds *bounds_of(const tb_expr *expr, const tb_bounds *bounds)
{
    if (expr->kind == TB_EXPR_CAST && tb_kind_is_integer(expr->type.kind) &&
        tb_kind_is_integer(expr->args[0]->type.kind) && expr->type.kind >= expr->args[0]->type.kind)
        return bounds_of(expr->args[0], bounds);
    return expr->kind == TB_EXPR_FIELD ? &bounds[expr->field] : NULL;
}

/* How the values within `known` might stand to `literal`, as TB_LESS, TB_EQUAL and TB_GREATER. */
static uint32_t possible_orders(const tb_type *type, const tb_bounds *known, const tb_expr *literal)
{
    uint32_t orders = TB_LESS | TB_EQUAL | TB_GREATER;
    if (literal->kind != TB_EXPR_LITERAL || tb_kind_is_nested(type->kind))
        return orders;
    if (known->has_only_nulls || literal->value.is_null)
        return 0;
    if (literal->type.kind != type->kind &&
        !(tb_kind_is_integer(type->kind) && tb_kind_is_integer(literal->type.kind)))
        return orders;

    bool real = type->kind == TB_FLOAT || type->kind == TB_DOUBLE;
    if (known->has_least && !(real && __builtin_isnan(known->least.f64))) {
        int order = tb_order_values(type, &known->least, &literal->value);
        orders &= order > 0 ? TB_GREATER : order == 0 ? TB_EQUAL | TB_GREATER : orders;
    }
    if (known->has_most && !real) {
        int order = tb_order_values(type, &known->most, &literal->value);
        orders &= order < 0 ? TB_LESS : order == 0 ? TB_LESS | TB_EQUAL : orders;
    }
    return orders;
}

static int compare(const tb_expr *expr, const tb_bounds *known)
{
    uint32_t orders = possible_orders(&expr->args[0]->type, known, expr->args[1]);
    return (orders & expr->orders ? MAY_BE_TRUE : 0) | (orders & ~expr->orders ? MAY_BE_FALSE : 0);
}

static int look_among(const tb_expr *expr, const tb_bounds *known)
{
    int outcomes = MAY_BE_FALSE;
    for (uint32_t i = 1; i < expr->arg_count; i++) {
        uint32_t orders = possible_orders(&expr->args[0]->type, known, expr->args[i]);
        if (orders == TB_EQUAL)
            return MAY_BE_TRUE;
        outcomes |= orders & TB_EQUAL ? MAY_BE_TRUE : 0;
    }
    return outcomes;
}

static int read_flag(const tb_bounds *known)
{
    bool never_true = known->has_only_nulls || (known->has_most && !known->most.i64);
    bool never_false = known->has_only_nulls || (known->has_least && known->least.i64);
    return (never_true ? 0 : MAY_BE_TRUE) | (never_false ? 0 : MAY_BE_FALSE);
}

static int outcomes_of(const tb_expr *expr, const tb_bounds *bounds);

/* AND is true only if all its parts are, and false if any is. OR is the other way round. */
static int connect(const tb_expr *expr, int needs_all, const tb_bounds *bounds)
{
    int all = MAY_BE_EITHER, any = 0;
    for (uint32_t i = 0; i < expr->arg_count; i++) {
        int outcomes = outcomes_of(expr->args[i], bounds);
        all &= outcomes;
        any |= outcomes;
    }
    return (all & needs_all) | (any & ~needs_all);
}

static int outcomes_of(const tb_expr *expr, const tb_bounds *bounds)
{
    const tb_bounds *known = expr->arg_count ? bounds_of(expr->args[0], bounds) : NULL;
    int inner;
    switch (expr->kind) {
    case TB_EXPR_LITERAL:
        return expr->value.is_null ? 0 : expr->value.i64 ? MAY_BE_TRUE : MAY_BE_FALSE;
    case TB_EXPR_FIELD:
        return read_flag(&bounds[expr->field]);
    case TB_EXPR_AND:
        return connect(expr, MAY_BE_TRUE, bounds);
    case TB_EXPR_OR:
        return connect(expr, MAY_BE_FALSE, bounds);
    case TB_EXPR_NOT:
        inner = outcomes_of(expr->args[0], bounds);
        return (inner & MAY_BE_TRUE ? MAY_BE_FALSE : 0) | (inner & MAY_BE_FALSE ? MAY_BE_TRUE : 0);
    case TB_EXPR_IS_NULL:
        return (known && known->has_no_nulls ? 0 : MAY_BE_TRUE) |
               (known && known->has_only_nulls ? 0 : MAY_BE_FALSE);
    case TB_EXPR_COMPARE:
        return known ? compare(expr, known) : MAY_BE_EITHER;
    case TB_EXPR_IN:
        return known ? look_among(expr, known) : MAY_BE_EITHER;
    default:
        return MAY_BE_EITHER;
    }
}

bool tb_may_match(const tb_expr *condition, const tb_bounds *bounds)
{
    return outcomes_of(condition, bounds) & MAY_BE_TRUE;
}

typedef struct compiled {
    tb_predicate predicate; /* First, so that it leads back here. */
    tb_expr_scope scope;
    tb_expr *condition;
    bool reads[];
} compiled;

static bool may_match(const tb_predicate *predicate, const tb_bounds *bounds)
{
    return tb_may_match(((const compiled *)predicate)->condition, bounds);
}

static void release(tb_predicate *predicate)
{
    tb_expr_scope_deinit(&((compiled *)predicate)->scope);
    free(predicate);
}

static tb_status compile(tb_host *host, const tb_type *row, const char *text, tb_predicate **out,
                         tb_error *err)
{
    if (row->kind != TB_ROW)
        return tb_error_set(err, TB_INVALID, "a condition needs rows, not %s",
                            tb_type_text(host, row));
    compiled *self = calloc(1, sizeof *self + row->field_count * sizeof(bool));
    if (!self)
        return tb_error_nomem(err);
    self->predicate = (tb_predicate){self->reads, may_match, release};
    self->scope = (tb_expr_scope){host, row};
    tb_status status = tb_expr_compile_condition(&self->scope, text, &self->condition, err);
    if (status != TB_OK) {
        release(&self->predicate);
        return status;
    }
    tb_expr_mark_fields(self->condition, self->reads);
    *out = &self->predicate;
    return TB_OK;
}

const tb_predicate_language tb_sql_predicates = {sizeof(tb_predicate_language), compile};
