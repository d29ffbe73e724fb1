#include "unit.h"

#include "kafka/commit/ledger.h"

static int new_ledger(void **state)
{
    static tb_kafka_ledger ledger;
    ledger = (tb_kafka_ledger){{TB_WINDOWS_FIXED, 100}};
    *state = &ledger;
    tb_error err;
    return tb_kafka_ledger_load(&ledger, tb_bytes_of("", 0), &err);
}

static int free_ledger(void **state)
{
    tb_kafka_ledger_deinit(*state);
    return 0;
}

/* Goes through its saved form too, as it does between any two calls in a job. */
static void add(tb_kafka_ledger *ledger, tb_kafka_cursor cursor)
{
    tb_error err;
    tb_buffer saved = {0};
    assert_ok(tb_kafka_ledger_add(ledger, &cursor, &err));
    tb_kafka_ledger_save(ledger, &saved);
    assert_ok(tb_kafka_ledger_load(ledger, tb_buffer_bytes(&saved), &err));
    tb_buffer_deinit(&saved);
}

static tb_kafka_cursor read_to(int64_t partition, int64_t next, int64_t latest_ms,
                               int64_t watermark_ms)
{
    return (tb_kafka_cursor){"t", partition, next, .watermark_ms = watermark_ms,
                             .latest_ms = latest_ms};
}

static void fire_at(tb_kafka_ledger *ledger, int64_t expected_ms)
{
    tb_error err;
    assert_int_equal(ledger->wake_ms, expected_ms);
    assert_ok(tb_kafka_ledger_advance(ledger, expected_ms, &err));
}

static void assert_chosen(const tb_kafka_ledger *ledger, size_t index, int64_t next,
                          int64_t done_offset, int64_t done_ms)
{
    assert_true(index < ledger->chosen.count);
    assert_int_equal(ledger->chosen.items[index].next, next);
    assert_int_equal(ledger->chosen.items[index].done_offset, done_offset);
    assert_int_equal(ledger->chosen.items[index].done_ms, done_ms);
}

static void an_offset_stops_before_the_first_record_of_an_open_window(void **state)
{
    tb_kafka_ledger *ledger = *state;
    add(ledger, read_to(0, 9, 120, 80));
    add(ledger, read_to(0, 5, 90, 10));
    add(ledger, read_to(1, 7, TB_TIME_MIN_MS, TB_TIME_MIN_MS));
    fire_at(ledger, 100);
    assert_chosen(ledger, 0, 5, 9, 100);
    assert_chosen(ledger, 1, 7, 7, 100);
    fire_at(ledger, 101);
    assert_int_equal(ledger->chosen.count, 0);
    fire_at(ledger, 200);
    assert_chosen(ledger, 0, 9, 9, 200);
    fire_at(ledger, 201);
    assert_int_equal(ledger->wake_ms, TB_KAFKA_NEVER);
}

static void a_commit_waits_for_the_watermark_that_a_late_record_was_behind(void **state)
{
    tb_kafka_ledger *ledger = *state;
    add(ledger, read_to(0, 5, 90, 10));
    add(ledger, read_to(0, 6, 90, 170));
    fire_at(ledger, 100);
    assert_chosen(ledger, 0, 5, 6, 100);
    assert_int_equal(ledger->wake_ms, 171);
}

static void a_resumed_job_commits_nothing_before_the_time_that_it_resumed_from(void **state)
{
    tb_kafka_ledger *ledger = *state;
    tb_kafka_cursor resumed = read_to(0, 5, TB_TIME_MIN_MS, TB_TIME_MIN_MS);
    resumed.done_offset = 8;
    resumed.done_ms = 450; /* Its windows were of another size. */
    add(ledger, resumed);
    add(ledger, read_to(0, 9, 130, 20));
    fire_at(ledger, 500);
    assert_chosen(ledger, 0, 9, 9, 500);
}

int main(void)
{
#define WITH_LEDGER(test) cmocka_unit_test_setup_teardown(test, new_ledger, free_ledger)
    const struct CMUnitTest tests[] = {
        WITH_LEDGER(an_offset_stops_before_the_first_record_of_an_open_window),
        WITH_LEDGER(a_commit_waits_for_the_watermark_that_a_late_record_was_behind),
        WITH_LEDGER(a_resumed_job_commits_nothing_before_the_time_that_it_resumed_from),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
