/* union, and inputs that the caller names. */
#include "harness.h"

static tb_test *start_union(const char *first, const char *second)
{
    tb_test *test = tb_test_new(NULL, "union");
    tb_test_input(test, "old", first);
    tb_test_input(test, "new", second);
    return test;
}

static void columns_match_by_name_in_any_order_and_case(void **state)
{
    (void)state;
    tb_test *test = tb_test_new(NULL, "union");
    tb_test_input(test, "old", "id INT NOT NULL, name STRING NOT NULL");
    tb_test_add(test, LIST(tb_integer(1), tb_text("a")));
    tb_test_add(test, LIST(tb_integer(1), tb_text("a")));
    tb_test_input(test, "new", "city STRING NOT NULL, ID BIGINT NOT NULL");
    tb_test_add(test, LIST(tb_text("Oslo"), tb_integer(INT64_MAX)));
    EXPECT(test, "{'id':1,'name':'a','city':null}", "{'id':1,'name':'a','city':null}",
           "{'id':9223372036854775807,'name':null,'city':'Oslo'}");
}

static void case_matters_only_where_one_input_has_both_names(void **state)
{
    (void)state;
    tb_test *test = start_union("A INT", "a INT, A INT");
    tb_test_add(test, LIST(tb_integer(1), tb_integer(2)));
    EXPECT(test, "{'A':2,'a':1}");
    expect_failure(start_union("ab INT, AB INT", "Ab INT"),
                   "column 'Ab' of input 'new' matches several");
}

static void nested_values_are_conformed_too(void **state)
{
    (void)state;
    tb_decimal half = tb_decimal_of(5, 1);
    tb_test *test = start_union("l ARRAY<STRUCT<a DOUBLE, b STRING>>, m MAP<BIGINT, DECIMAL(6,3)>",
                                "m MAP<INT, DECIMAL(2,1)>, l ARRAY<STRUCT<c INT, a INT>>");
    tb_test_add(test, LIST(LIST(tb_integer(7), tb_decimal_value(&half), tb_integer(8), tb_null()),
                           LIST(LIST(tb_integer(1), tb_integer(2)), tb_null())));
    EXPECT(test, "{'l':[{'a':2.0,'b':null,'c':1},null],'m':{'7':0.500,'8':null}}");
}

static void types_that_would_change_a_value_are_refused(void **state)
{
    (void)state;
    expect_failure(start_union("n BIGINT NOT NULL", "n DOUBLE"),
                   "column 'n' is BIGINT in input 'old' and DOUBLE in input 'new', and no type");
    expect_failure(start_union("n DECIMAL(38,0)", "n DECIMAL(2,1)"), "no type holds");
    expect_failure(start_union("n DECIMAL(2,1)", "n FLOAT"), "no type holds");
    expect_failure(start_union("n BOOLEAN", "n INT"), "is BOOLEAN in input 'old' and INT");
    expect_failure(start_union("n ARRAY<INT>", "n INT"), "is ARRAY<INT> in input 'old'");
    expect_failure(start_union("l ARRAY<STRUCT<a INT>>", "l ARRAY<STRUCT<a STRING>>"),
                   "column 'l[].a' is INT in input 'old' and STRING in input 'new'");

    tb_test *three = start_union("n INT", "n BIGINT");
    tb_test_input(three, "none", "m INT");
    tb_test_input(three, "real", "n DOUBLE");
    expect_failure(three, "BIGINT in input 'new' and DOUBLE in input 'real'");

    tb_test *far = start_union("t TIMESTAMP", "t DATE");
    tb_test_add(far, LIST(tb_integer(INT32_MAX)));
    expect_failure(far, "a value of column 't' does not fit in a TIMESTAMP");
}

static void other_mistakes_name_the_inputs(void **state)
{
    (void)state;
    tb_test *test = start_union("s STRUCT<a INT>", "s STRUCT<a INT, b INT>");
    tb_test_option(test, "allow_missing_columns", "false");
    expect_failure(test, "column 's.b' is in input 'new' but not in input 'old'");

    test = start_union("a INT", "a INT");
    tb_test_windows(test, (tb_window_fn){TB_WINDOWS_FIXED, 10});
    expect_failure(test, "inputs 'old' and 'new' are windowed differently");

    test = start_union("a INT", "a INT");
    tb_test_input_of(test, "text", "STRING NOT NULL");
    expect_failure(test, "input 'text' must hold rows");
    expect_failure(tb_test_new(NULL, "union"), "needs at least one input");
}

/* Gives the union of its inputs, last first and under their own tags; with none, a source. */
static tb_status expand_reversed(tb_graph *graph, tb_error *err)
{
    (void)err;
    const tb_collection *inputs[2];
    const char *tags[2];
    for (uint32_t i = 0; i < graph->input_count; i++) {
        inputs[i] = graph->inputs[graph->input_count - 1 - i];
        tags[i] = graph->input_tags[graph->input_count - 1 - i];
    }
    tb_call call = {"union", NULL, 0, inputs, graph->input_count, tags};
    tb_call source = {"generate_sequence", &(tb_setting){"end", "1"}, 1};
    tb_set_output(graph, "output", tb_apply(graph, "Step", graph->input_count ? &call : &source));
    return TB_OK;
}

static tb_test *start_reversed(const char *const *inputs, const char *first, const char *second)
{
    static tb_transform transform = {sizeof transform, "reversed", .doc = "Reverses.",
                                     .expand = expand_reversed};
    static const tb_transform *const transforms[] = {&transform, NULL};
    static const tb_plugin plugin = {sizeof plugin, TB_ABI_VERSION, "test", transforms};
    transform.inputs = inputs;
    tb_test *test = tb_test_new(&plugin, "reversed");
    if (first) {
        tb_test_input(test, "Z z", first);
        tb_test_input(test, "a", second);
    }
    return test;
}

static void a_plugin_sees_the_callers_tags_and_passes_them_on(void **state)
{
    (void)state;
    static const char *const any[] = {"*?", NULL};
    tb_test *test = start_reversed(any, "x INT", "y INT");
    tb_test_add(test, LIST(tb_integer(1)));
    EXPECT(test, "{'y':1,'x':null}");
    EXPECT(start_reversed(any, NULL, NULL), "{'value':0}");
    expect_failure(start_reversed(any, "x INT", "x STRING"),
                   "STRING in input 'a' and INT in input 'Z z'");
    static const char *const mixed[] = {"input", "*", NULL};
    expect_failure(start_reversed(mixed, NULL, NULL), "'*' must be the only one");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_match_by_name_in_any_order_and_case),
        cmocka_unit_test(case_matters_only_where_one_input_has_both_names),
        cmocka_unit_test(nested_values_are_conformed_too),
        cmocka_unit_test(types_that_would_change_a_value_are_refused),
        cmocka_unit_test(other_mistakes_name_the_inputs),
        cmocka_unit_test(a_plugin_sees_the_callers_tags_and_passes_them_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
