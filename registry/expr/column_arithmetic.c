/* A null takes part as whatever its array holds, and the result is made null afterwards. Should
 * anything overflow, the usual kernels find out whether it matters, and for which row. */
#include "expr/column_arithmetic.h"

#include <math.h>

#include "columns/array.h"

typedef union number {
    int64_t i64;
    double f64;
} number;

/* The operator's character, or 0. */
static char operator_of(const tb_expr *expr)
{
    const char *name = expr->kind == TB_EXPR_CALL && expr->arg_count == 2 ? expr->name : "";
    return *name && !name[1] && strchr("+-*", *name) ? *name : 0;
}

static bool is_plain(const tb_expr *expr)
{
    tb_kind kind = expr->type.kind;
    if (!tb_kind_is_integer(kind) && kind != TB_DOUBLE)
        return false;
    if (expr->kind == TB_EXPR_CAST)
        return kind == TB_DOUBLE && tb_kind_is_integer(expr->args[0]->type.kind) &&
               is_plain(expr->args[0]);
    if (operator_of(expr))
        return is_plain(expr->args[0]) && is_plain(expr->args[1]);
    return expr->kind == TB_EXPR_FIELD || (expr->kind == TB_EXPR_LITERAL && !expr->value.is_null);
}

static bool add_integers(const number *a, const number *b, bool subtracts, size_t count,
                         number *out)
{
    /* a - b is ~(~a + b), so both have the same test of signs. */
    uint64_t flip = subtracts ? UINT64_MAX : 0, overflows = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t x = (uint64_t)a[i].i64 ^ flip, y = (uint64_t)b[i].i64, sum = x + y;
        overflows |= (x ^ sum) & (y ^ sum);
        out[i].i64 = (int64_t)(sum ^ flip);
    }
    return overflows >> 63 == 0;
}

static bool multiply_integers(const number *a, const number *b, size_t count, number *out)
{
    bool overflows = false;
    for (size_t i = 0; i < count; i++) {
        int64_t product;
        overflows |= __builtin_mul_overflow(a[i].i64, b[i].i64, &product);
        out[i].i64 = product;
    }
    return !overflows;
}

static bool all_fit(tb_kind kind, const number *values, size_t count)
{
    size_t bits = 8 * tb_array_width(kind);
    uint64_t excess = 0;
    for (size_t i = 0; bits < 64 && i < count; i++)
        excess |= ((uint64_t)values[i].i64 + (UINT64_C(1) << (bits - 1))) >> bits;
    return !excess;
}

static bool compute_reals(char op, const number *a, const number *b, size_t count, number *out)
{
    bool overflows = false;
    for (size_t i = 0; i < count; i++) {
        double x = a[i].f64, y = b[i].f64;
        out[i].f64 = op == '+' ? x + y : op == '-' ? x - y : x * y;
        overflows |= isinf(out[i].f64) != 0;
    }
    return !overflows;
}

static const number *read_field(const tb_expr *field, const tb_evaluation *evaluation, number *room)
{
    const tb_arrow_array *array = evaluation->columns->children[field->field];
    int64_t at = array->offset + evaluation->first_row;
    if (array->n_buffers == 0)
        return NULL;
    if (tb_array_width(field->type.kind) == sizeof(number))
        return (const number *)array->buffers[1] + at;
    for (uint32_t i = 0; i < evaluation->count; i++)
        room[i].i64 = tb_array_value(field->type.kind, array->buffers, at + i).i64;
    return room;
}

/* The result lies in `room` or in a column; NULL on an overflow. `room` has count_vectors. */
static const number *compute(const tb_expr *expr, const tb_evaluation *evaluation, number *room)
{
    size_t count = evaluation->count;
    if (expr->kind == TB_EXPR_FIELD)
        return read_field(expr, evaluation, room);
    if (expr->kind == TB_EXPR_LITERAL) {
        for (size_t i = 0; i < count; i++)
            room[i].i64 = expr->value.i64;
        return room;
    }

    const number *a = compute(expr->args[0], evaluation, room);
    if (a && expr->kind == TB_EXPR_CAST) {
        for (size_t i = 0; i < count; i++)
            room[i].f64 = (double)a[i].i64;
        return room;
    }
    const number *b = a ? compute(expr->args[1], evaluation, room + count) : NULL;
    if (!b)
        return NULL;
    char op = operator_of(expr);
    if (expr->type.kind == TB_DOUBLE)
        return compute_reals(op, a, b, count, room) ? room : NULL;
    bool is_exact = op == '*' ? multiply_integers(a, b, count, room)
                              : add_integers(a, b, op == '-', count, room);
    return is_exact && all_fit(expr->type.kind, room, count) ? room : NULL;
}

static size_t count_vectors(const tb_expr *expr)
{
    size_t most = 1;
    for (uint32_t i = 0; i < expr->arg_count; i++) {
        size_t own = i + count_vectors(expr->args[i]);
        most = own > most ? own : most;
    }
    return most;
}

static void mark_nulls(const tb_expr *expr, const tb_evaluation *evaluation, tb_value *out)
{
    for (uint32_t i = 0; i < expr->arg_count; i++)
        mark_nulls(expr->args[i], evaluation, out);
    if (expr->kind != TB_EXPR_FIELD)
        return;
    const tb_arrow_array *array = evaluation->columns->children[expr->field];
    if (tb_array_count_nulls(array, evaluation->first_row, evaluation->count) > 0)
        for (uint32_t i = 0; i < evaluation->count; i++)
            if (tb_array_is_null(array, array->offset + evaluation->first_row + i))
                out[i] = tb_null();
}

bool tb_compute_columns(const tb_expr *expr, tb_evaluation *evaluation, tb_selection selection,
                        tb_value *out)
{
    size_t count = evaluation->count;
    if (!evaluation->columns || evaluation->may_overflow || selection.count < count / 4 ||
        !operator_of(expr) || !is_plain(expr))
        return false;
    number *room = tb_evaluation_alloc(evaluation, count_vectors(expr) * count * sizeof *room);
    const number *results = room ? compute(expr, evaluation, room) : NULL;
    evaluation->may_overflow = !results;
    if (!results)
        return false;
    for (size_t i = 0; i < count; i++)
        out[i] = tb_integer(results[i].i64);
    mark_nulls(expr, evaluation, out);
    return true;
}
