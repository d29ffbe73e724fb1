#include "unit.h"

#include <math.h>
#include <time.h>

#include "common/base64.h"
#include "common/calendar.h"
#include "common/decimal.h"
#include "common/parse.h"
#include "common/print.h"
#include "util/utf8.h"

static tb_bytes bytes(const char *text)
{
    return tb_value_bytes(tb_text(text));
}

static void assert_prints(tb_kind kind, tb_value value, const char *expected)
{
    tb_buffer text = {0};
    tb_print_value(&(tb_type){kind}, value, &text);
    assert_string_equal(tb_buffer_text(&text), expected);
    tb_buffer_deinit(&text);
}

static tb_decimal decimal(const char *text)
{
    tb_decimal value = {0};
    assert_true(tb_parse_decimal(bytes(text), &value));
    return value;
}

static void assert_decimal(tb_decimal value, const char *expected)
{
    assert_prints(TB_DECIMAL, tb_decimal_value(&value), expected);
}

static void integers_reach_both_limits_and_no_further(void **state)
{
    (void)state;
    int64_t number = 0;
    assert_true(tb_parse_int64(bytes("-9223372036854775808"), &number));
    assert_prints(TB_BIGINT, tb_integer(number), "-9223372036854775808");
    assert_true(tb_parse_int64(bytes("+9223372036854775807"), &number) && number == INT64_MAX);
    const char *bad[] = {
        "9223372036854775808", "-9223372036854775809", "", "-", "+-1", "1 ", "1.0"};
    for (size_t i = 0; i < TB_COUNT(bad); i++)
        assert_false(tb_parse_int64(bytes(bad[i]), &number));
    assert_true(tb_integer_fits(-128, TB_TINYINT) && !tb_integer_fits(128, TB_TINYINT));
    assert_true(tb_integer_fits(INT32_MAX, TB_INT) && !tb_integer_fits(1LL << 31, TB_INT));
}

static void doubles_round_as_libc_does_and_print_back(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        char text[64];
        snprintf(text, sizeof text, "%llu.%03de%d", (unsigned long long)(seed >> (i % 60)),
                 i % 1000, i % 61 - 30);
        double number = 0, again = 0;
        assert_true(tb_parse_double(bytes(text), &number) && number == strtod(text, NULL));
        tb_buffer printed = {0};
        tb_print_value(&(tb_type){TB_DOUBLE}, tb_real(number), &printed);
        assert_true(tb_parse_double(tb_buffer_bytes(&printed), &again) && again == number);
        tb_buffer_deinit(&printed);
    }
    double number = 0;
    assert_true(tb_parse_double(bytes("-Infinity"), &number) && number == -INFINITY);
    assert_true(tb_parse_double(bytes("-0"), &number) && signbit(number));
    const char *bad[] = {"1e999", "0x10", ".", "1e", "1.2.3", "infinite"};
    for (size_t i = 0; i < TB_COUNT(bad); i++)
        assert_false(tb_parse_double(bytes(bad[i]), &number));
    assert_prints(TB_DOUBLE, tb_real(3), "3.0");
    assert_prints(TB_DOUBLE, tb_real(-0.0), "-0.0");
    assert_prints(TB_DOUBLE, tb_real(0.1 + 0.2), "0.30000000000000004");
    assert_prints(TB_DOUBLE, tb_real(1e-4), "0.0001");
    assert_prints(TB_DOUBLE, tb_real(1e15), "1000000000000000.0");
    assert_prints(TB_DOUBLE, tb_real(1e16), "1e+16");
    assert_prints(TB_DOUBLE, tb_real(5e-324), "5e-324");
    assert_prints(TB_FLOAT, tb_real(0.1F), "0.1");
    assert_prints(TB_FLOAT, tb_real(1e15F), "1e+15");
    assert_prints(TB_FLOAT, tb_real(0.1F), "0.1");
}

static void decimals_are_exact_to_38_digits(void **state)
{
    (void)state;
    const char *most = "-99999999999999999999999999999999999999";
    assert_decimal(decimal(most), most);
    assert_decimal(decimal("-.050"), "-0.050");
    assert_decimal(decimal("12e2"), "1200");
    tb_decimal out = {0};
    assert_false(tb_parse_decimal(bytes("1e38"), &out));
    assert_false(tb_parse_decimal(bytes("1.00000000000000000000000000000000000001"), &out));

    tb_decimal half = decimal("-2.345"), huge = decimal(most);
    assert_true(tb_decimal_rescale(&half, 2, &out));
    assert_decimal(out, "-2.35");
    assert_false(tb_decimal_rescale(&huge, 1, &out));
    assert_false(tb_decimal_fit(&half, &(tb_type){TB_DECIMAL, .precision = 2, .scale = 2}, &out));
    assert_true(tb_decimal_compare(&huge, &half) < 0 && tb_decimal_compare(&half, &huge) > 0);
    assert_true(tb_decimal_to_double(&huge) == -1e38 && tb_decimal_to_double(&half) == -2.345);
}

static void the_calendar_agrees_with_libc(void **state)
{
    (void)state;
    for (int64_t days = -900000; days < 300000; days += days < 0 ? 13 : 1) {
        struct tm utc;
        gmtime_r(&(time_t){days * 86400}, &utc);
        tb_civil_date date = tb_civil_from_days(days);
        assert_true(date.year == utc.tm_year + 1900 && date.month == utc.tm_mon + 1 &&
                    date.day == utc.tm_mday);
        assert_true(tb_days_from_civil(date) == days);
    }
}

static void timestamps_take_zones_and_fractions(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"1969-12-31T23:59:59.999999Z", "1969-12-31 23:59:59.999999"},
        {"2024-02-29 1:02+05:30", "2024-02-28 19:32:00"},
        {"2031-2-3 04:05:06.5000009 -0100", "2031-02-03 05:05:06.5"},
        {"-290308-12-21 19:59:05.224192", "-290308-12-21 19:59:05.224192"},
    };
    int64_t micros = 0;
    for (size_t i = 0; i < TB_COUNT(cases); i++) {
        assert_true(tb_parse_timestamp(bytes(cases[i][0]), &micros));
        assert_prints(TB_TIMESTAMP, tb_integer(micros), cases[i][1]);
    }
    const char *bad[] = {"2023-02-29", "2023-13-01", "2023-01-01 24:00", "2023-01-01T",
                         "300000-01-01"};
    for (size_t i = 0; i < TB_COUNT(bad); i++)
        assert_false(tb_parse_timestamp(bytes(bad[i]), &micros));
}

static void json_escapes_text_and_quotes_what_it_lacks(void **state)
{
    (void)state;
    const tb_field fields[] = {
        {"a\"", {TB_STRING}}, {"b", {TB_BYTES}}, {"c", {TB_DOUBLE}}, {"d", {TB_DATE}}};
    const tb_value items[] = {tb_text("x\n\1\\"), tb_text("hi"), tb_real(NAN), tb_null()};
    tb_buffer text = {0};
    tb_print_json(&(tb_type){TB_ROW, .field_count = 4, .fields = fields}, tb_nested(items, 4),
                  &text);
    assert_string_equal(tb_buffer_text(&text),
                        "{\"a\\\"\":\"x\\n\\u0001\\\\\",\"b\":\"aGk=\",\"c\":\"nan\",\"d\":null}");
    tb_buffer_deinit(&text);
}

static void utf8_refuses_overlong_surrogate_and_cut_sequences(void **state)
{
    (void)state;
    const char *bad[] = {"a\xc0\x80", "a\xed\xa0\x80", "a\xf4\x90\x80\x80", "a\xe2\x82", "a\x80"};
    for (size_t i = 0; i < TB_COUNT(bad); i++)
        assert_int_equal(tb_utf8_valid_prefix(bytes(bad[i])), 1);
    tb_buffer text = {0};
    tb_buffer_printf(&text, "%63s", "");
    tb_utf8_append(0x20ac, &text);
    tb_utf8_append(0x1f600, &text);
    assert_string_equal(tb_buffer_text(&text) + 63, "€😀");
    assert_int_equal(tb_utf8_valid_prefix(tb_buffer_bytes(&text)), 70);
    tb_buffer_deinit(&text);
}

static void base64_takes_text_with_or_without_padding(void **state)
{
    (void)state;
    const char *good[][2] = {{"", ""}, {"Zg", "f"}, {"Zm8=", "fo"}, {"Zm9vYg==", "foob"}};
    const char *bad[] = {"Z", "Zg==Zg==", "Zm9v    ", " Zm9", "Zm-_"};
    char room[16];
    size_t size;
    for (size_t i = 0; i < TB_COUNT(good); i++) {
        assert_true(tb_base64_decode(bytes(good[i][0]), room, &size));
        assert_true(tb_bytes_equal(tb_bytes_of(room, size), bytes(good[i][1])));
    }
    for (size_t i = 0; i < TB_COUNT(bad); i++)
        assert_false(tb_base64_decode(bytes(bad[i]), room, &size));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_reach_both_limits_and_no_further),
        cmocka_unit_test(base64_takes_text_with_or_without_padding),
        cmocka_unit_test(doubles_round_as_libc_does_and_print_back),
        cmocka_unit_test(decimals_are_exact_to_38_digits),
        cmocka_unit_test(the_calendar_agrees_with_libc),
        cmocka_unit_test(timestamps_take_zones_and_fractions),
        cmocka_unit_test(json_escapes_text_and_quotes_what_it_lacks),
        cmocka_unit_test(utf8_refuses_overlong_surrogate_and_cut_sequences),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
