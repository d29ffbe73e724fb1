#include "unit.h"

#include "kafka/read/watermark.h"

static const tb_kafka_read_options options = {.max_delay_seconds = 1, .idle_seconds = 10};

static tb_kafka_cursor at_offset_five(void)
{
    return (tb_kafka_cursor){"orders", 3, 5, TB_RANGE_ENDLESS, TB_TIME_MIN_MS};
}

static void the_watermark_follows_records_but_not_into_the_future(void **state)
{
    (void)state;
    tb_kafka_cursor cursor = at_offset_five();
    tb_kafka_saw_records(&cursor, &options, 5000, 90000);
    tb_kafka_saw_records(&cursor, &options, 4000, 90000);
    assert_int_equal(cursor.watermark_ms, 4000);
    tb_kafka_saw_records(&cursor, &options, 999000, 90000);
    assert_int_equal(cursor.watermark_ms, 89000);
}

static void only_an_unbroken_wait_makes_a_partition_idle(void **state)
{
    (void)state;
    const struct {
        int64_t end, checked_ms, failed_ms, watermark_ms;
    } checks[] = {
        {5, 0, 0, TB_TIME_MIN_MS}, /* The broker has not been asked yet. */
        {5, 20000, 0, TB_TIME_MIN_MS}, {5, 29999, 0, TB_TIME_MIN_MS}, {5, 30000, 0, 29000},
        {6, 50000, 0, 29000},                                    /* A backlog. */
        {5, 51000, 0, 29000},          {5, 70000, 60000, 29000}, /* An outage that another task met.
                                                                  */
        {5, 80000, 60000, 79000},
    };
    tb_kafka_cursor cursor = at_offset_five();
    for (size_t i = 0; i < TB_COUNT(checks); i++) {
        tb_kafka_saw_end(&cursor, &options, checks[i].end, checks[i].checked_ms,
                         checks[i].failed_ms);
        assert_int_equal(cursor.watermark_ms, checks[i].watermark_ms);
    }
}

static void a_saved_task_is_read_whole_or_refused(void **state)
{
    (void)state;
    tb_error err;
    tb_kafka_task task = {.reader = 1, .reader_count = 2}, copy = {0};
    tb_kafka_cursor cursor = at_offset_five();
    tb_value saved;
    assert_ok(tb_kafka_cursors_add(&task.cursors, &cursor, &err));
    assert_ok(tb_kafka_task_encode(&task, &saved, &err));
    assert_ok(tb_kafka_task_decode(saved, &copy, &err));
    assert_true(copy.reader == 1 && copy.reader_count == 2 && copy.cursors.count == 1);
    assert_string_equal(copy.cursors.items->topic, "orders");
    assert_true(copy.cursors.items->next == 5 && copy.cursors.items->end == TB_RANGE_ENDLESS);

    for (size_t size = 0; size < saved.size; size++)
        assert_fails(tb_kafka_task_decode(tb_blob(saved.data, size), &copy, &err), "malformed");
    assert_fails(tb_kafka_task_decode(tb_text("\6"), &copy, &err), "newer release");
    tb_kafka_task_deinit(&task);
    tb_kafka_task_deinit(&copy);
}

static void assert_cursor(const tb_kafka_cursor *got, tb_kafka_cursor wanted)
{
    assert_string_equal(got->topic, wanted.topic);
    assert_int_equal(got->partition, wanted.partition);
    assert_int_equal(got->next, wanted.next);
    assert_int_equal(got->end, wanted.end);
    assert_int_equal(got->watermark_ms, wanted.watermark_ms);
    assert_int_equal(got->idle_since_ms, wanted.idle_since_ms);
}

/* Runners' checkpoints hold such bytes, so these never change. */
static void a_task_saved_by_1_0_0_is_read(void **state)
{
    (void)state;
    static const char saved[] =
        "\x02\xd0\x0f\x04\x06\xc0\x3e\x90\x4e\x02"
        "\x02\x0c"
        "orders"
        "\x0c\xf8\x0a\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01\xff\x7c\xd0\x8c\x01"
        "\x02\x0e"
        "refunds"
        "\x14\x16\x18\x1a\x1c";
    tb_error err;
    tb_kafka_task task = {0};
    assert_ok(tb_kafka_task_decode(tb_blob(saved, sizeof saved - 1), &task, &err));
    assert_true(task.searched_ms == 1000 && task.reader == 2 && task.reader_count == 3);
    assert_true(task.paused_ms == 4000);
    assert_true(task.cursors.count == 1 && task.known.count == 1);
    assert_cursor(task.cursors.items,
                  (tb_kafka_cursor){"orders", 6, 700, TB_RANGE_ENDLESS, -8000, 9000});
    assert_cursor(task.known.items, (tb_kafka_cursor){"refunds", 10, 11, 12, 13, 14});

    /* Writing anything else needs a new version. */
    tb_value again;
    assert_ok(tb_kafka_task_encode(&task, &again, &err));
    assert_true(again.data[0] != saved[0] ||
                tb_bytes_equal(tb_value_bytes(again), tb_bytes_of(saved, sizeof saved - 1)));
    tb_kafka_task_deinit(&task);
}

static void only_secret_properties_are_hidden(void **state)
{
    (void)state;
    const tb_kafka_options login = {
        .config = {(const char *const[]){"sasl.password", "sasl.username", "ssl.key.password"},
                   (const char *const[]){"hunter2", "me", "*"}, 3}};
    char text[] = "me:hunter2hunter2 *";
    tb_kafka_hide_secrets(&login, text);
    assert_string_equal(text, "me:** *");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_watermark_follows_records_but_not_into_the_future),
        cmocka_unit_test(only_an_unbroken_wait_makes_a_partition_idle),
        cmocka_unit_test(a_saved_task_is_read_whole_or_refused),
        cmocka_unit_test(a_task_saved_by_1_0_0_is_read),
        cmocka_unit_test(only_secret_properties_are_hidden),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
