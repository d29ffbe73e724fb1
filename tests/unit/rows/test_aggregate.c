/* aggregate and distinct. */
#include <math.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "harness.h"

static void an_empty_input_gives_one_row_only_without_keys(void **state)
{
    (void)state;
    const char *schema = "n BIGINT NOT NULL";
    EXPECT(START("aggregate", schema, "fields", "count(*)", "fields", "sum(n)", "fields", "avg(n)",
                 "fields", "count(DISTINCT n) + 1 AS d"),
           "{'count':0,'sum_n':null,'avg_n':null,'d':1}");
    EXPECT(START("aggregate", schema, "fields", "1 AS one"), "{'one':1}");
    EXPECT(START("aggregate", schema, "group_by", "n", "fields", "count(*)"), NULL);
}

/* With a tiny memory limit, each batch crosses the shuffle on its own. */
static tb_test *start_sum(const char *field, int ups, int downs)
{
    tb_test *test = START("aggregate", "k STRING, n BIGINT", "group_by", "k", "fields", field,
                          "memory_limit_bytes", "1");
    for (int i = 0; i < ups + downs; i++)
        tb_test_add(test, LIST(tb_text("a"), tb_integer(i < ups ? INT64_MAX : -INT64_MAX)));
    return test;
}

static void sums_overflow_only_in_the_end(void **state)
{
    (void)state;
    const char *huge = "sum(n * 10000000000000000000) AS s";
    EXPECT(start_sum("sum(n) AS s", 2001, 2000), "{'k':'a','s':9223372036854775807}");
    EXPECT(start_sum(huge, 2000, 2001), "{'k':'a','s':-92233720368547758070000000000000000000}");
    EXPECT(start_sum("avg(n) = 9223372036854775807::DOUBLE AS s", 3000, 0), "{'k':'a','s':true}");
    expect_failure(start_sum("sum(n)", 2, 0), "overflow: `sum(n)` does not fit in a BIGINT");
    expect_failure(start_sum(huge, 2, 0), "in the group {\"k\":\"a\"}");
    expect_failure(start_sum(huge, 4, 0), "does not fit in a DECIMAL");
    expect_failure(start_sum("sum(n + 1)", 1, 0), "overflow: 9223372036854775807 + 1");
}

static void sums_of_doubles_overflow_only_in_the_end(void **state)
{
    (void)state;
    /* Each term is 2^1023, so that every partial sum is exact. */
    const char *huge = "sum(sign(n) * pow(2, 1023)) / pow(2, 1023) AS s";
    EXPECT(start_sum(huge, 2001, 2000), "{'k':'a','s':1.0}");
    EXPECT(start_sum(huge, 2000, 2001), "{'k':'a','s':-1.0}");
    EXPECT(start_sum("avg(sign(n) * 1e308) AS s", 2, 0), "{'k':'a','s':1e+308}");
    EXPECT(start_sum("sum(if(n > 0, 1e308, -1e0 / 0)) AS s", 2, 1), "{'k':'a','s':'-inf'}");
    expect_failure(start_sum(huge, 2, 0), "does not fit in a DOUBLE, in the group");
}

static void keys_are_equal_as_in_sql(void **state)
{
    (void)state;
    tb_decimal short_one = tb_decimal_of(15, 1);
    tb_decimal long_one = tb_decimal_of(1500, 3);
    tb_test *test = START("aggregate", "x DOUBLE, d DECIMAL, a ARRAY<STRING>", "group_by", "*",
                          "fields", "sum(d) AS s");
    tb_test_add(test, LIST(tb_real(0), tb_decimal_value(&short_one), LIST(tb_null())));
    tb_test_add(test, LIST(tb_real(-0.0), tb_decimal_value(&long_one), LIST(tb_null())));
    tb_test_add(test, LIST(tb_real(NAN), tb_null(), tb_null()));
    tb_test_add(test, LIST(tb_real(-NAN), tb_null(), tb_null()));
    EXPECT(test, "{'x':0.0,'d':1.5,'a':[null],'s':3.000}",
           "{'x':'nan','d':null,'a':null,'s':null}");
}

static void a_session_may_have_more_distinct_values_than_a_block_holds(void **state)
{
    (void)state;
    tb_test *test = START("aggregate", "n BIGINT NOT NULL", "fields", "count(DISTINCT n) AS d",
                          "fields", "sum(DISTINCT n % 3) AS s", "fields", "count(*)");
    tb_test_windows(test, (tb_window_fn){TB_WINDOWS_SESSIONS, 10});
    for (int n = 0; n < 70000; n++)
        tb_test_add(test, LIST(tb_integer(n % 69000)));
    EXPECT(test, "{'d':69000,'s':3,'count':70000}");
}

static void rows_without_fields_are_counted(void **state)
{
    (void)state;
    tb_test *test = START("aggregate", NULL, "fields", "count(*)");
    tb_test_input_of(test, "input", "STRUCT<> NOT NULL");
    tb_test_add(test, tb_nested(NULL, 0));
    EXPECT(test, "{'count':1}");
}

static void expressions_may_surround_aggregates_and_keys(void **state)
{
    (void)state;
    tb_test *test = START("aggregate", "n INT", "group_by", "n % 2 AS odd", "fields",
                          "n % 2 + max(n * 10) - min(n) AS mixed");
    for (int n = 0; n < 6; n++)
        tb_test_add(test, LIST(tb_integer(n)));
    EXPECT(test, "{'odd':0,'mixed':40}", "{'odd':1,'mixed':50}");
}

static void mistakes_are_refused(void **state)
{
    (void)state;
    const char *schema = "k INT, s STRING, m MAP<STRING, INT>";
    expect_failure(START("aggregate", schema, "group_by", "k", "fields", "count(*) || s"),
                   "fields[0]: position 13: 's' must be in group_by");
    expect_failure(START("aggregate", schema, "group_by", "sum(k)"),
                   "group_by[0]: position 1: sum is an aggregate");
    expect_failure(START("aggregate", schema, "fields", "sum(max(k))"), "cannot hold another");
    expect_failure(START("aggregate", schema, "fields", "sum(s)"), "not (STRING)");
    expect_failure(START("aggregate", schema, "fields", "min(m)"), "cannot be compared");
    expect_failure(START("aggregate", schema, "group_by", "m"), "cannot group by 'm'");
    expect_failure(START("aggregate", schema, "num_partitions", "3"),
                   "give group_by, fields or both");
}

static void groups_beyond_the_memory_limit_are_spilled(void **state)
{
    (void)state;
    enum {
        GROUPS = 3000,
        ROUNDS = 4
    };
    tb_error err;
    tb_test *test =
        START("aggregate", "k BIGINT, round BIGINT", "group_by", "k", "fields", "count(*)",
              "fields", "max('r' || round)", "fields", "sum(DISTINCT round % 3 + k)",
              "num_partitions", "2", "memory_limit_bytes", "40000");
    for (int i = 0; i < GROUPS * ROUNDS; i++)
        tb_test_add(test, LIST(tb_integer(i % GROUPS), tb_integer(i / GROUPS)));
    assert_ok(tb_test_run(test, &err));
    assert_true(tb_test_counter(test, "aggregate_early_flushes") > 0);
    assert_true(tb_test_counter(test, "aggregate_splits") > 0);
    assert_true(tb_test_counter(test, "aggregate_spilled_bytes") > 0);
    assert_int_equal(tb_test_count(test, "output"), GROUPS);

    bool seen[GROUPS] = {0};
    const tb_test_element *element;
    for (size_t i = 0; (element = tb_test_at(test, "output", i)) != NULL; i++) {
        const tb_value *row = element->value.items;
        assert_false(seen[row[0].i64]);
        seen[row[0].i64] = true;
        assert_int_equal(row[1].i64, ROUNDS);
        assert_memory_equal(row[2].data, "r3", 2);
        assert_int_equal(row[3].i64, 3 * row[0].i64 + 3);
    }
    tb_test_free(test);
}

static void one_group_may_have_more_distinct_values_than_fit(void **state)
{
    (void)state;
    tb_test *test = START("aggregate", "n BIGINT", "fields", "count(DISTINCT n % 5000) AS many",
                          "fields", "count(DISTINCT 's' || n % 7) AS few", "fields",
                          "count(n) AS n", "memory_limit_bytes", "20000");
    for (int n = 0; n < 12000; n++)
        tb_test_add(test, LIST(tb_integer(n)));
    tb_test_add(test, LIST(tb_null()));
    EXPECT(test, "{'many':5000,'few':7,'n':12000}");
}

static tb_test *start_count_distinct(const char *partitions, int count)
{
    tb_test *test = START("aggregate", "n BIGINT", "fields", "count(DISTINCT n) AS d",
                          "num_partitions", partitions, "memory_limit_bytes", "100000");
    for (int n = 0; n < count; n++)
        tb_test_add(test, LIST(tb_integer((int64_t)n * n * n)));
    return test;
}

static int64_t spilled_by_count_distinct(const char *partitions, int count)
{
    tb_error err;
    tb_test *test = start_count_distinct(partitions, count);
    assert_ok(tb_test_run(test, &err));
    assert_int_equal(tb_test_at(test, "output", 0)->value.items[0].i64, count);
    int64_t bytes = tb_test_counter(test, "aggregate_spilled_bytes");
    tb_test_free(test);
    return bytes;
}

static void one_groups_values_spread_over_tasks_or_spill_a_few_times_each(void **state)
{
    (void)state;
    assert_int_equal(spilled_by_count_distinct("256", 60000), 0);
    assert_in_range(spilled_by_count_distinct("1", 60000), 60000, 60000 * 3 * sizeof(int64_t));
}

static void a_session_spills_its_distinct_values(void **state)
{
    (void)state;
    tb_test *test = START("aggregate", "n BIGINT", "group_by", "n % 2 AS odd", "fields",
                          "count(DISTINCT n) AS d", "fields", "sum(DISTINCT n % 4) AS s",
                          "memory_limit_bytes", "4000");
    tb_test_windows(test, (tb_window_fn){TB_WINDOWS_SESSIONS, 10});
    for (int n = 0; n < 4000; n++)
        tb_test_add_at(test, LIST(tb_integer(n % 3000)), n);
    EXPECT(test, "{'odd':0,'d':1500,'s':2}", "{'odd':1,'d':1500,'s':4}");
}

static int64_t early_flushes(int groups, int rows)
{
    tb_error err;
    tb_test *test = START("aggregate", "n BIGINT", "group_by", "n", "fields", "count(*)");
    for (int n = 0; n < rows; n++)
        tb_test_add(test, LIST(tb_integer(n % groups)));
    assert_ok(tb_test_run(test, &err));
    assert_int_equal(tb_test_count(test, "output"), groups);
    int64_t flushes = tb_test_counter(test, "aggregate_early_flushes");
    tb_test_free(test);
    return flushes;
}

static void a_table_outgrows_the_cache_only_if_its_groups_recur(void **state)
{
    (void)state;
    assert_int_equal(early_flushes(1000, 100000), 0);
    assert_in_range(early_flushes(20000, 100000), 1, 3);
    assert_in_range(early_flushes(100000, 100000), 10, 14);
}

/* A limit on the size of files stands for the end of the disk. */
static void a_full_disk_is_a_clear_error_and_leaves_no_file(void **state)
{
    (void)state;
    char folder[] = "/tmp/tiebeam-spill-XXXXXX";
    assert_non_null(mkdtemp(folder));
    tb_test *test = START("distinct", "n BIGINT", "num_partitions", "1", "memory_limit_bytes",
                          "1000", "spill_directory", folder);
    for (int n = 0; n < 3000; n++)
        tb_test_add(test, LIST(tb_integer(n)));

    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, usual.rlim_max}), 0);
    tb_error err;
    tb_status status = tb_test_run(test, &err);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);

    assert_fails(status, "the disk is full");
    assert_non_null(strstr(err.message, folder));
    assert_int_equal(rmdir(folder), 0);
    tb_test_free(test);
}

static void distinct_keeps_one_whole_row(void **state)
{
    (void)state;
    const char *schema = "rest INT, \"a \"\"b\" STRING, m MAP<STRING, INT>";
    tb_test *test = START("distinct", schema, "fields", "a \"b");
    tb_test_add(test, LIST(tb_null(), tb_text("x"), LIST(tb_text("k"), tb_integer(1))));
    tb_test_add(test, LIST(tb_integer(2), tb_text("x"), tb_null()));
    tb_test_add(test, LIST(tb_integer(3), tb_null(), tb_null()));
    EXPECT(test, "{'rest':null,'a \\'b':'x','m':{'k':1}}", "{'rest':3,'a \\'b':null,'m':null}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_input_gives_one_row_only_without_keys),
        cmocka_unit_test(sums_overflow_only_in_the_end),
        cmocka_unit_test(sums_of_doubles_overflow_only_in_the_end),
        cmocka_unit_test(keys_are_equal_as_in_sql),
        cmocka_unit_test(a_session_may_have_more_distinct_values_than_a_block_holds),
        cmocka_unit_test(rows_without_fields_are_counted),
        cmocka_unit_test(expressions_may_surround_aggregates_and_keys),
        cmocka_unit_test(mistakes_are_refused),
        cmocka_unit_test(groups_beyond_the_memory_limit_are_spilled),
        cmocka_unit_test(one_group_may_have_more_distinct_values_than_fit),
        cmocka_unit_test(one_groups_values_spread_over_tasks_or_spill_a_few_times_each),
        cmocka_unit_test(a_session_spills_its_distinct_values),
        cmocka_unit_test(a_table_outgrows_the_cache_only_if_its_groups_recur),
        cmocka_unit_test(a_full_disk_is_a_clear_error_and_leaves_no_file),
        cmocka_unit_test(distinct_keeps_one_whole_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
