#include "unit.h"

#include <math.h>

#include "expr/prune.h"
#include "plugin/host.h"

static bool may_match(const char *condition, tb_bounds n, tb_bounds x)
{
    static const tb_field fields[] = {{"n", {TB_INT, true}}, {"x", {TB_DOUBLE, true}}};
    static const tb_type row = {TB_ROW, .field_count = 2, .fields = fields};
    tb_error err;
    tb_scope host;
    tb_expr *compiled;
    tb_registry *registry = tb_registry_new();
    tb_scope_init(&host, registry);
    tb_expr_scope scope = {&host.host, &row};
    assert_ok(tb_expr_compile_condition(&scope, condition, &compiled, &err));
    bool may = tb_may_match(compiled, (tb_bounds[]){n, x});
    tb_expr_scope_deinit(&scope);
    tb_scope_deinit(&host);
    tb_registry_free(registry);
    return may;
}

static void limits_are_inclusive(void **state)
{
    (void)state;
    const tb_bounds ten_to_twenty = {true, true, tb_integer(10), tb_integer(20)}, unknown = {0};
    const char *kept[] = {"n = 10",    "n >= 20",           "n <> 10",       "20 <= n",
                          "n IS NULL", "n NOT IN (10, 20)", "n < 5 OR x = 1"};
    const char *skipped[] = {"n < 10",      "n > 20",   "n IN (9, 21, NULL)",
                             "NOT n >= 10", "n = NULL", "n > 9999999999"};
    for (size_t i = 0; i < TB_COUNT(kept); i++)
        assert_true(may_match(kept[i], ten_to_twenty, unknown));
    for (size_t i = 0; i < TB_COUNT(skipped); i++)
        assert_false(may_match(skipped[i], ten_to_twenty, unknown));
}

static void null_is_neither_true_nor_false(void **state)
{
    (void)state;
    const tb_bounds null = tb_bounds_of(tb_null()), one = tb_bounds_of(tb_real(1));
    assert_false(may_match("n = 1 OR NOT n = 1", null, one));
    assert_false(may_match("n IS NOT NULL OR x IS NULL", null, one));
    assert_true(may_match("NOT (n = 1 AND x < 1)", null, one));
}

static void nan_may_hide_above_a_real_limit(void **state)
{
    (void)state;
    const tb_bounds unknown = {0}, one = tb_bounds_of(tb_real(1));
    assert_true(may_match("x > 2", unknown, one));
    assert_true(may_match("x <> 1", unknown, one));
    assert_true(may_match("x < 0", unknown, (tb_bounds){true, .least = tb_real(NAN)}));
    assert_false(may_match("x < 1", unknown, one));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(limits_are_inclusive),
        cmocka_unit_test(null_is_neither_true_nor_false),
        cmocka_unit_test(nan_may_hide_above_a_real_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
