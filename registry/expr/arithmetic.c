/* + - * / // and %. */
#include <math.h>

#include "common/decimal.h"
#include "expr/builtin.h"
#include "expr/order.h"

typedef enum operation {
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    REMAINDER
} operation;

/* A product whose type would have fewer digits before the point has a scale for each value. */
enum {
    LEAST_WHOLE_DIGITS = 15
};

/* Inlined with a constant operation, which gives each operator and type a loop of its own. */
#define SPECIALISED static inline __attribute__((always_inline))

static bool is_zero(const tb_type *type, const tb_value *value)
{
    if (type->kind == TB_DECIMAL)
        return tb_decimal_unscaled(value->decimal) == 0;
    return tb_held_as_real(type->kind) ? value->f64 == 0 : value->i64 == 0;
}

static tb_value fail(tb_site *site, uint32_t row, const tb_value *a, const tb_value *b)
{
    const tb_expr *expr = site->expr;
    site->row = row;
    const char *left = tb_site_quote(site, &expr->args[0]->type, *a);
    const char *right = tb_site_quote(site, &expr->args[1]->type, *b);
    bool by_zero = tb_site_variant(site) >= DIVIDE && is_zero(&expr->args[1]->type, b);
    return tb_site_fail(site, "%s: %s %s %s", by_zero ? "division by zero" : "overflow", left,
                        expr->name, right);
}

static int64_t largest_of(tb_kind kind)
{
    static const int64_t limits[] = {[TB_TINYINT] = INT8_MAX,
                                     [TB_SMALLINT] = INT16_MAX,
                                     [TB_INT] = INT32_MAX,
                                     [TB_BIGINT] = INT64_MAX,
                                     [TB_DATE] = INT32_MAX - 1};
    return limits[kind];
}

SPECIALISED bool compute_integer(operation op, int64_t a, int64_t b, int64_t *out)
{
    switch (op) {
    case ADD:
        return !__builtin_add_overflow(a, b, out);
    case SUBTRACT:
        return !__builtin_sub_overflow(a, b, out);
    case MULTIPLY:
        return !__builtin_mul_overflow(a, b, out);
    default:
        if (b == 0 || (op == DIVIDE && a == INT64_MIN && b == -1))
            return false;
        *out = op == DIVIDE ? a / b : b == -1 ? 0 : a % b;
        return true;
    }
}

SPECIALISED void run_integers(operation op, tb_site *site, tb_vector left, tb_vector right,
                              tb_selection selection, tb_value *out)
{
    int64_t largest = largest_of(site->expr->type.kind);
    TB_FOR_SELECTED (row, selection) {
        const tb_value *a = tb_vector_at(left, row);
        const tb_value *b = tb_vector_at(right, row);
        int64_t result;
        if (a->is_null | b->is_null)
            out[row] = tb_null();
        else if (compute_integer(op, a->i64, b->i64, &result) && result <= largest &&
                 result >= -largest - 1)
            out[row] = tb_integer(result);
        else
            out[row] = fail(site, row, a, b);
    }
}

SPECIALISED double compute_real(operation op, double a, double b)
{
    switch (op) {
    case ADD:
        return a + b;
    case SUBTRACT:
        return a - b;
    case MULTIPLY:
        return a * b;
    default:
        return op == DIVIDE ? a / b : fmod(a, b);
    }
}

SPECIALISED void run_reals(operation op, tb_site *site, tb_vector left, tb_vector right,
                           tb_selection selection, tb_value *out)
{
    bool is_float = site->expr->type.kind == TB_FLOAT;
    TB_FOR_SELECTED (row, selection) {
        const tb_value *a = tb_vector_at(left, row);
        const tb_value *b = tb_vector_at(right, row);
        if (a->is_null | b->is_null) {
            out[row] = tb_null();
            continue;
        }
        double result = compute_real(op, a->f64, b->f64);
        if (is_float)
            result = (float)result;
        bool overflows = isinf(result) && isfinite(a->f64) && isfinite(b->f64) && b->f64 != 0;
        out[row] = overflows ? fail(site, row, a, b) : tb_real(result);
    }
}

/* Most decimals fit in 64 bits, where one instruction gives a product that cannot overflow. */
SPECIALISED bool product_overflows(tb_int128 a, tb_int128 b, tb_int128 *out)
{
    if (a != (int64_t)a || b != (int64_t)b)
        return __builtin_mul_overflow(a, b, out);
    *out = (tb_int128)(int64_t)a * (int64_t)b;
    return false;
}

SPECIALISED bool compute_decimal(operation op, const tb_decimal *a, const tb_decimal *b,
                                 tb_int128 limit, tb_decimal *out)
{
    tb_int128 x = tb_decimal_unscaled(a);
    tb_int128 y = tb_decimal_unscaled(b);
    int32_t scale = a->scale > b->scale ? a->scale : b->scale;
    if (op == MULTIPLY)
        scale = a->scale + b->scale;
    else if (a->scale != b->scale && (product_overflows(x, tb_power_of_ten(scale - a->scale), &x) ||
                                      product_overflows(y, tb_power_of_ten(scale - b->scale), &y)))
        return false;

    tb_int128 result = 0;
    if (op == ADD        ? __builtin_add_overflow(x, y, &result)
        : op == SUBTRACT ? __builtin_sub_overflow(x, y, &result)
        : op == MULTIPLY ? product_overflows(x, y, &result)
                         : y == 0)
        return false;
    if (op >= DIVIDE)
        result = x % y;
    *out = tb_decimal_of(result, scale);
    return result < limit && result > -limit && scale <= TB_MAX_DECIMAL_DIGITS;
}

/* For a result with a scale of its own. Zeros after the point are dropped first, and those that a
 * product would gain, so it overflows only if its value has over 38 digits. */
static bool compute_trimmed(operation op, const tb_decimal *a, const tb_decimal *b, tb_int128 limit,
                            tb_decimal *out)
{
    tb_decimal x = tb_decimal_trim(a), y = tb_decimal_trim(b);
    if (op != MULTIPLY)
        return compute_decimal(op, &x, &y, limit, out);
    tb_int128 left = tb_decimal_unscaled(&x), right = tb_decimal_unscaled(&y);
    int32_t scale = left && right ? x.scale + y.scale : 0;
    for (; scale > 0 && !(left & right & 1) && (left % 5 == 0 || right % 5 == 0); scale--) {
        *(left & 1 ? &right : &left) /= 2;
        *(left % 5 ? &right : &left) /= 5;
    }
    x = tb_decimal_of(left, scale);
    y = tb_decimal_of(right, 0);
    return compute_decimal(MULTIPLY, &x, &y, limit, out);
}

SPECIALISED void run_decimals(operation op, tb_site *site, tb_vector left, tb_vector right,
                              tb_selection selection, tb_value *out)
{
    tb_int128 limit = tb_power_of_ten(TB_MAX_DECIMAL_DIGITS);
    tb_decimal *result = tb_evaluation_alloc(site->evaluation, selection.count * sizeof *result);
    if (!result)
        return;
    const tb_expr *expr = site->expr;
    bool has_own_scale = !expr->type.precision;
    /* The operands' zeros would leave a sum of such products no room. */
    bool always_trims =
        has_own_scale && expr->args[0]->type.precision && expr->args[1]->type.precision;
    TB_FOR_SELECTED (row, selection) {
        const tb_value *a = tb_vector_at(left, row);
        const tb_value *b = tb_vector_at(right, row);
        if (a->is_null | b->is_null)
            out[row] = tb_null();
        else if ((!always_trims && compute_decimal(op, a->decimal, b->decimal, limit, result)) ||
                 (has_own_scale && compute_trimmed(op, a->decimal, b->decimal, limit, result)))
            out[row] = tb_decimal_value(result++);
        else
            out[row] = fail(site, row, a, b);
    }
}

#define DEFINE_KERNEL(name, op)                                                                   \
    static void name(tb_site *site, const tb_vector *args, tb_selection selection, tb_value *out) \
    {                                                                                             \
        if (site->expr->type.kind == TB_DECIMAL)                                                  \
            run_decimals(op, site, args[0], args[1], selection, out);                             \
        else if (tb_held_as_real(site->expr->type.kind))                                          \
            run_reals(op, site, args[0], args[1], selection, out);                                \
        else                                                                                      \
            run_integers(op, site, args[0], args[1], selection, out);                             \
    }

DEFINE_KERNEL(add, ADD)
DEFINE_KERNEL(subtract, SUBTRACT)
DEFINE_KERNEL(multiply, MULTIPLY)
DEFINE_KERNEL(divide, DIVIDE)
DEFINE_KERNEL(remainder_of, REMAINDER)

/* A literal takes the scale of a sum once, instead of at every row. */
static bool convert_operand(tb_compiler *c, tb_expr *call, uint32_t index, tb_type type)
{
    bool is_sum = call->function->variant == ADD || call->function->variant == SUBTRACT;
    bool has_room = call->type.precision && call->type.precision < TB_MAX_DECIMAL_DIGITS;
    if (is_sum && has_room && call->args[index]->kind == TB_EXPR_LITERAL)
        type = call->type;
    return (call->args[index] = tb_convert(c, call->args[index], type)) != NULL;
}

/* Operands keep their own scales, and the result has room for any value of up to 38 digits. */
static bool bind_decimals(tb_compiler *c, tb_expr *call, tb_type result)
{
    tb_type a = tb_decimal_type_of(&call->args[0]->type);
    tb_type b = tb_decimal_type_of(&call->args[1]->type);
    operation op = (operation)call->function->variant;
    if (result.precision && op == MULTIPLY) {
        int scale = a.scale + b.scale;
        bool has_room = a.precision + b.precision <= TB_MAX_DECIMAL_DIGITS ||
                        scale <= TB_MAX_DECIMAL_DIGITS - LEAST_WHOLE_DIGITS;
        result = has_room ? tb_decimal_type(a.precision + b.precision - scale, scale)
                          : tb_scalar_type(TB_DECIMAL);
    } else if (result.precision && op != REMAINDER) {
        result = tb_decimal_type(result.precision - result.scale + 1, result.scale);
    }
    tb_set_result_type(call, result);
    return convert_operand(c, call, 0, a) && convert_operand(c, call, 1, b);
}

static bool bind_numbers(tb_compiler *c, tb_expr *call)
{
    tb_type a = call->args[0]->type;
    tb_type b = tb_type_beside(call->args[1], &a);
    if (call->args[1]->kind != TB_EXPR_LITERAL || call->args[1]->has_fixed_type)
        a = tb_type_beside(call->args[0], &b);
    tb_type common = a;
    tb_common_type(c, &a, &b, &common);
    if (common.kind == TB_DECIMAL && call->function->variant != DIVIDE)
        return bind_decimals(c, call, common);
    if (common.kind == TB_DECIMAL)
        common = tb_scalar_type(TB_DOUBLE);
    tb_set_result_type(call, common);
    call->args[0] = tb_convert(c, call->args[0], common);
    call->args[1] = tb_convert(c, call->args[1], common);
    return call->args[0] && call->args[1];
}

const tb_builtin tb_operators[] = {
    {"+", "nn", .variant = ADD, .bind = bind_numbers, .kernel = add},
    {"+", "di", TB_DATE, .variant = ADD, .kernel = add},
    {"+", "id", TB_DATE, .variant = ADD, .kernel = add},
    {"-", "nn", .variant = SUBTRACT, .bind = bind_numbers, .kernel = subtract},
    {"-", "di", TB_DATE, .variant = SUBTRACT, .kernel = subtract},
    {"-", "dd", TB_BIGINT, .variant = SUBTRACT, .kernel = subtract},
    {"*", "nn", .variant = MULTIPLY, .bind = bind_numbers, .kernel = multiply},
    {"/", "nn", .variant = DIVIDE, .bind = bind_numbers, .kernel = divide},
    {"//", "nn", .variant = DIVIDE, .bind = bind_numbers, .kernel = divide},
    {"%", "nn", .variant = REMAINDER, .bind = bind_numbers, .kernel = remainder_of},
    {"mod", "nn", .variant = REMAINDER, .bind = bind_numbers, .kernel = remainder_of},
    {0},
};
