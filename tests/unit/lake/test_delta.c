/* The parts of Delta Lake support that need no files. */
#include <math.h>

#include "delta/deletion_vector.h"
#include "delta/partition.h"
#include "delta/properties.h"
#include "delta/stats.h"
#include "unit.h"

static json_t *parsed(const char *text)
{
    json_t *json = json_loads(text, 0, NULL);
    if (!json)
        stop_test("%s is not JSON", text);
    return json;
}

static void paths_are_decoded_once(void **state)
{
    tb_delta_table table = {.root = "s3://bucket/t"};
    static const char *const cases[][2] = {
        {"p=50%2525/a+b%20c", "s3://bucket/t/p=50%25/a+b c"},
        {"100%/%zz%00%4", "s3://bucket/t/100%/%zz%00%4"},
        {"/other/a", "s3://bucket/other/a"},
        {"s3a://b/a", "s3://b/a"},
        {"file:/data/a", "/data/a"},
    };
    for (size_t i = 0; i < TB_COUNT(cases); i++)
        assert_string_equal(tb_delta_resolve(&table, table.root, cases[i][0]), cases[i][1]);
    tb_delta_table_deinit(&table);

    tb_buffer uri = {0};
    tb_delta_encode("p=%2F\xc3\xa9:?/a", &uri);
    assert_string_equal(tb_buffer_text(&uri), "p=%252F%C3%A9%3A%3F/a");
    assert_string_equal(tb_delta_decode(*state, uri.data), "p=%2F\xc3\xa9:?/a");
    tb_buffer_deinit(&uri);
}

static void a_store_without_put_if_absent_is_refused_by_name(void **state)
{
    (void)state;
    tb_error err;
    tb_volume volume = {tb_local_file_system, NULL, "ftp"};
    tb_delta_table table = {.volume = &volume};
    assert_ok(tb_delta_check_store(&table, &err));
    volume.calls.put_if_absent = NULL;
    assert_fails(tb_delta_check_store(&table, &err), "'ftp' has no atomic put-if-absent");
}

static tb_status retention(const char *text, int64_t *ms, tb_error *err)
{
    json_auto_t *metadata = json_pack("{s{ss*}}", "configuration", TB_DELTA_FILE_RETENTION, text);
    return tb_delta_file_retention(metadata, ms, err);
}

static void a_retention_that_is_unclear_is_an_error(void **state)
{
    (void)state;
    tb_error err;
    int64_t ms;
    assert_ok(retention(NULL, &ms, &err));
    assert_int_equal(ms, 168 * TB_DELTA_HOUR_MS);
    assert_ok(retention("INTERVAL 1 Week  2 hours", &ms, &err));
    assert_int_equal(ms, 170 * TB_DELTA_HOUR_MS);
    static const char *const unclear[] = {"",        "interval", "7",
                                          "1 month", "-1 day",   "9223372036854775807 days"};
    for (size_t i = 0; i < TB_COUNT(unclear); i++)
        assert_fails(retention(unclear[i], &ms, &err), "not a time");
}

static void the_name_of_a_vector_file_follows_the_specification(void **state)
{
    tb_error err;
    const char *uri;
    json_auto_t *add = parsed("{\"deletionVector\": {\"storageType\": \"u\", "
                              "\"pathOrInlineDv\": \"ab^-aqEH.-t@S}K{vb[*k^\"}}");
    assert_ok(tb_delta_vector_uri(add, *state, &uri, &err));
    assert_string_equal(uri, "ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin");
}

/* Rows 1, 5 and 2^32 + 2, in two buckets. */
#define TWO_BUCKETS "^Bg9^0SSi20000000000iXQKl0rr91000315c8Xg0rro60rr91iXQKl0rr91000005c8Xg0SSi2"

static tb_status load_inline(const char *z85, int size, tb_delta_vector *vector, tb_error *err)
{
    tb_delta_table table = {0};
    json_auto_t *add = json_pack("{s{ss ss si si}}", "deletionVector", "storageType", "i",
                                 "pathOrInlineDv", z85, "sizeInBytes", size, "cardinality", 3);
    tb_delta_vector_deinit(vector);
    tb_status status = tb_delta_vector_load(&table, add, vector, err);
    tb_delta_table_deinit(&table);
    return status;
}

static void a_vector_is_read_whole_or_not_at_all(void **state)
{
    (void)state;
    tb_error err;
    tb_delta_vector vector = {0};
    assert_ok(load_inline(TWO_BUCKETS, 58, &vector, &err));
    assert_true(tb_delta_vector_has(&vector, 5));
    assert_false(tb_delta_vector_has(&vector, 2));
    assert_true(tb_delta_vector_has(&vector, (INT64_C(1) << 32) + 2));
    for (int size = 0; size < 58; size++)
        assert_fails(load_inline(TWO_BUCKETS, size, &vector, &err), "damaged");
    assert_fails(load_inline(TWO_BUCKETS, 61, &vector, &err), "damaged");
    tb_delta_vector_deinit(&vector);
}

static void assert_stats(tb_type type, const tb_value *values, size_t count, const char *expected)
{
    tb_field field = {"v", type};
    tb_type row = tb_nested_type(TB_ROW, &field, 1);
    tb_delta_stats stats;
    tb_error err;
    assert_int_equal(tb_delta_stats_init(&stats, &row, 1, &err), TB_OK);
    for (size_t i = 0; i < count; i++) {
        tb_value one = tb_nested(&values[i], 1);
        tb_delta_stats_add(&stats, &row, &one, 1);
    }
    tb_buffer text = {0};
    tb_delta_stats_print(&stats, &row, NULL, &text);
    if (!strstr(tb_buffer_text(&text), expected))
        stop_test("%s lacks %s", text.data, expected);
    tb_delta_stats_deinit(&stats);
    tb_buffer_deinit(&text);
}

static void statistics_never_claim_too_much(void **state)
{
    (void)state;
    assert_stats((tb_type){TB_DOUBLE}, (tb_value[]){tb_real(1), tb_real(NAN), tb_null()}, 3,
                 "{\"numRecords\":3,\"nullCount\":{\"v\":1}}");
    assert_stats((tb_type){TB_TIMESTAMP}, (tb_value[]){tb_integer(0), tb_integer(INT64_MAX)}, 2,
                 "{\"numRecords\":2,\"nullCount\":{\"v\":0}}");
    assert_stats((tb_type){TB_STRING}, (tb_value[]){tb_text("z"), tb_text("\xc3\xa9"), tb_text("")},
                 3, "{\"v\":\"\"},\"maxValues\":{\"v\":\"\xc3\xa9\"}");

    char text[80];
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = "\xf4\x8f\xbf\xbf"[i % 4];
    assert_stats((tb_type){TB_STRING}, (tb_value[]){tb_blob(text, sizeof text)}, 1,
                 "{\"numRecords\":1,\"nullCount\":{\"v\":0}}");
}

static void a_partition_value_must_fit_its_type(void **state)
{
    tb_error err;
    tb_value value;
    json_auto_t *add = parsed("{\"path\": \"a\", \"partitionValues\": {\"p\": \"128\", \"n\": 3}}");
    assert_ok(tb_delta_partition_value(&(tb_field){"p", {TB_INT}}, add, *state, &value, &err));
    assert_int_equal(value.i64, 128);
    assert_fails(
        tb_delta_partition_value(&(tb_field){"p", {TB_TINYINT}}, add, *state, &value, &err),
        "invalid value '128' for 'p'");
    assert_fails(
        tb_delta_partition_value(&(tb_field){"n", {TB_INT, true}}, add, *state, &value, &err),
        "for 'n'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        arena_test(paths_are_decoded_once),
        cmocka_unit_test(a_store_without_put_if_absent_is_refused_by_name),
        cmocka_unit_test(a_retention_that_is_unclear_is_an_error),
        arena_test(the_name_of_a_vector_file_follows_the_specification),
        cmocka_unit_test(a_vector_is_read_whole_or_not_at_all),
        cmocka_unit_test(statistics_never_claim_too_much),
        arena_test(a_partition_value_must_fit_its_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
