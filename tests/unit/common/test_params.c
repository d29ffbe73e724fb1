#include "unit.h"

#include "common/params.h"

/* Stored expansions hold these bytes, so the packing itself may never change. */
static const char packed[] = "2icsv\0-7\0"
                             "3\0a\0bend";
static const size_t packed_size = sizeof packed - 1;

static tb_status unpack(tb_bytes params, int oldest, int newest, tb_error *err)
{
    tb_params in = tb_params_open(params, oldest, newest);
    char mode = tb_params_char(&in);
    const char *format = tb_params_text(&in);
    int64_t number = tb_params_integer(&in);
    tb_bytes bytes = tb_params_bytes(&in);
    tb_bytes rest = tb_params_rest(&in);
    TB_TRY(tb_params_check(&in, err));
    assert_int_equal(in.version, 2);
    assert_int_equal(mode, 'i');
    assert_string_equal(format, "csv");
    assert_int_equal(number, -7);
    assert_true(tb_bytes_equal(bytes, tb_bytes_of("a\0b", 3)));
    assert_true(tb_bytes_equal(rest, tb_bytes_of("end", 3)));
    return TB_OK;
}

static void fields_come_back_in_order(void **state)
{
    (void)state;
    tb_error err;
    tb_buffer out = {0};
    tb_params_begin(&out, 2);
    tb_params_put_char(&out, 'i');
    tb_params_put_text(&out, "csv");
    tb_params_put_integer(&out, -7);
    tb_params_put_bytes(&out, tb_bytes_of("a\0b", 3));
    tb_params_put_rest(&out, tb_bytes_of("end", 3));
    assert_true(tb_bytes_equal(tb_buffer_bytes(&out), tb_bytes_of(packed, packed_size)));
    assert_ok(unpack(tb_buffer_bytes(&out), 1, 3, &err));
    tb_buffer_deinit(&out);
}

static void another_version_says_what_to_upgrade(void **state)
{
    (void)state;
    tb_error err;
    assert_fails(unpack(tb_bytes_of(packed, packed_size), 3, 3, &err), "`tiebeam upgrade`");
    assert_fails(unpack(tb_bytes_of(packed, packed_size), 1, 1, &err), "upgrade the worker");
}

static void missing_and_extra_fields_are_refused(void **state)
{
    (void)state;
    tb_error err;
    assert_fails(unpack(tb_bytes_of(NULL, 0), 2, 2, &err), "`tiebeam upgrade`");
    for (size_t size = 0; size < packed_size - strlen("end"); size++)
        assert_fails(unpack(tb_bytes_of(packed, size), 2, 2, &err), "`tiebeam upgrade`");
    tb_params unread = tb_params_open(tb_bytes_of(packed, packed_size), 2, 2);
    assert_fails(tb_params_check(&unread, &err), "`tiebeam upgrade`");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_come_back_in_order),
        cmocka_unit_test(another_version_says_what_to_upgrade),
        cmocka_unit_test(missing_and_extra_fields_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
