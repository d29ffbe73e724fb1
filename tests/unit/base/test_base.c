#include "unit.h"

#include "base/names.h"
#include "base/read_file.h"
#include "base/table.h"

static void table_keeps_keys_in_order_as_it_grows(void **state)
{
    (void)state;
    static int values[1000];
    tb_table table = {0};
    for (int i = 0; i < 1000; i++) {
        tb_table_entry *entry = tb_table_insert(&table, tb_bytes_of(&i, sizeof i));
        if (!entry)
            stop_test("out of memory");
        assert_null(entry->value);
        entry->value = &values[i];
    }
    for (int i = 0; i < 1000; i++) {
        assert_ptr_equal(tb_table_get(&table, tb_bytes_of(&i, sizeof i)), &values[i]);
        assert_ptr_equal(tb_table_insert(&table, tb_bytes_of(&i, sizeof i))->value, &values[i]);
        assert_ptr_equal(table.entries[i].value, &values[i]);
    }
    assert_int_equal(table.count, 1000);
    assert_null(tb_table_get(&table, tb_key("")));
    tb_table_deinit(&table);
}

static void suggests_only_near_names(void **state)
{
    (void)state;
    const char *names[] = {"path", "partition_column", "num_partitions", "id"};
    assert_string_equal(tb_names_nearest("partiton_column", names, 4), "partition_column");
    assert_string_equal(tb_names_nearest("ptah", names, 4), "path");
    assert_string_equal(tb_names_nearest("numPartitions", names, 4), "num_partitions");
    assert_string_equal(tb_names_nearest("column", names, 4), "partition_column");
    assert_null(tb_names_nearest("xy", names, 4));
    assert_null(tb_names_nearest("", names, 4));

    tb_error err;
    assert_fails(
        tb_names_unknown("option", "pth", names, 2, &err),
        "unknown option 'pth'; did you mean 'path'? The choices are: path, partition_column");
}

static void context_never_overflows_a_message(void **state)
{
    (void)state;
    tb_error err;
    tb_error_format(&err, "%3000s", "cause");
    assert_fails(tb_error_wrap(&err, TB_IO, "reading %s", "a.csv"), "reading a.csv: ");
    assert_int_equal(strlen(err.message), sizeof err.message - 1);
}

static void a_reset_arena_stops_growing(void **state)
{
    (void)state;
    tb_arena arena = {0};
    for (int round = 0; round < 40; round++) {
        tb_arena_reset(&arena);
        for (int i = 0; i < 1000; i++)
            assert_non_null(tb_arena_array(&arena, 100, 1));
    }
    assert_null(arena.chunk->previous);
    assert_null(tb_arena_array(&arena, SIZE_MAX / 2, 4));
    tb_arena_deinit(&arena);
}

static void reading_a_file_keeps_to_its_limit(void **state)
{
    (void)state;
    tb_error err;
    tb_buffer contents = {0};
    assert_fails(tb_read_file("/dev/zero", 100, &contents, &err), "larger than 100 bytes");
    assert_fails(tb_read_file("/no/such/file", 100, &contents, &err),
                 "/no/such/file: No such file");
    tb_buffer_deinit(&contents);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(table_keeps_keys_in_order_as_it_grows),
        cmocka_unit_test(suggests_only_near_names),
        cmocka_unit_test(context_never_overflows_a_message),
        cmocka_unit_test(a_reset_arena_stops_growing),
        cmocka_unit_test(reading_a_file_keeps_to_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
