/* What expressions give, where the comparison with DuckDB does not reach: types, limits, errors and
 * deliberate differences. */
#include "fixture.h"

static void integers_truncate_and_never_wrap(void **state)
{
    static const example examples[] = {
        {"6 / 3", "2 INT"},
        {"-n / 2", "-3 INT"},
        {"-n % 2", "-1 INT"},
        {"n / 2.0", "3.5 DOUBLE"},
        {"big / -1", "failed: overflow: -9223372036854775808 / -1, in `big / -1`"},
        {"big % -1", "0 BIGINT"},
        {"n / zero", "failed: division by zero: 7 / 0"},
        {"n % 0", "failed: division by zero"},
        {"-big", "failed: overflow"},
        {"abs(big)", "failed: overflow"},
        {"n * 2147483647", "failed: overflow"},
        {"n::TINYINT * 19", "failed: overflow"},
        {"n::TINYINT * 200", "1400 INT"},
        {"-9223372036854775808 = big", "true BOOLEAN"},
        {"9223372036854775808", "9223372036854775808 DECIMAL(19,0)"},
        {"nothing / 0", "NULL BIGINT"},
        {"2 + 3 * 4 - -1", "15 INT"},
        {"round(15, -1)", "20 INT"},
        {"round(big, -1)", "failed: overflow"},
        {"round(n, big)", "0 INT"},
        {"floor(n)", "7 INT"},
    };
    check_examples(*state, examples, TB_COUNT(examples));
}

static void floats_follow_ieee_but_overflow_fails(void **state)
{
    static const example examples[] = {
        {"x / 0", "inf DOUBLE"},
        {"x * 1e308", "failed: overflow"},
        {"f + 1", "1.5 FLOAT"},
        {"f * x", "1.25 DOUBLE"},
        {"f * 3e38::FLOAT * 4", "failed: overflow"},
        {"sqrt(-x) = 'nan'", "true BOOLEAN"},
        {"sqrt(-x) > 'inf'", "true BOOLEAN"},
        {"exp(1000)", "failed: overflow"},
        {"ln(zero)", "-inf DOUBLE"},
        {"pow(2, 10)", "1024.0 DOUBLE"},
        {"log(2, 8) + log(100) + log2(4) + log10(10)", "8.0 DOUBLE"},
        {"cbrt(8)", "2.0 DOUBLE"},
        {"round(degrees(atan2(1, 1) + asin(1) + acos(1) + atan(0)))", "135.0 DOUBLE"},
        {"round(sin(pi() / 2) + cos(radians(180)) * 3 + tan(0), 9)", "-2.0 DOUBLE"},
        {"isinf(x / 0) AND isfinite(x)", "true BOOLEAN"},
        {"round(x, 999)", "2.5 DOUBLE"},
    };
    check_examples(*state, examples, TB_COUNT(examples));
}

static void decimals_are_exact(void **state)
{
    static const example examples[] = {
        {"0.1 + 0.2 = 0.3", "true BOOLEAN"},
        {"price * (1 - 0.05)", "18.9905 DECIMAL(22,4)"},
        {"price + 0.001", "19.991 DECIMAL(11,3)"},
        {"price * 123456789012345678901234567.891",
         "2467901212356790121235679012.14109 DECIMAL(38,5)"},
        {"1 - price", "-18.99 DECIMAL(13,2)"},
        {"price % 0.5", "0.49 DECIMAL(9,2)"},
        {"price % 0", "failed: division by zero"},
        {"loose * price", "29.98500 DECIMAL"},
        {"price = '19.991'", "false BOOLEAN"},
        {"loose = 1.5", "true BOOLEAN"},
        {"round(9.95, 1)", "10.0 DECIMAL(3,1)"},
        {"round(price, -1)", "20 DECIMAL(8,0)"},
        {"price * 99999999999999999999999999999999999", "failed: overflow"},
        {"0.00000000000000000001 * 0.00000000000000000001", "failed: overflow"},
        {"25.5::DECIMAL(38,18) * 4::DECIMAL(38,18)", "102 DECIMAL"},
        {"-1e15::DECIMAL(38,18) * 0.5::DECIMAL(38,18) * price::DECIMAL(38,18) + "
         "0.25::DECIMAL(38,30)",
         "-9994999999999999.75 DECIMAL"},
        {"0::DECIMAL(38,30) * 1.5::DECIMAL(38,30)", "0 DECIMAL"},
        {"0.333333333333333333::DECIMAL(38,18) * 0.000000000000000003::DECIMAL(38,18)",
         "0.000000000000000000999999999999999999 DECIMAL"},
        {"1.267650600228229401496703205376 * 7.8886090522101180541172856528", "failed: overflow"},
        {"0.00000000000000000005 * 0.00000000000000000020",
         "0.00000000000000000000000000000000000001 DECIMAL"},
        {"price::DECIMAL(38,18) * 2", "39.980000000000000000 DECIMAL(38,18)"},
        {"round(price, n)", "refused: the digits that a DECIMAL is rounded to must be a constant"},
    };
    check_examples(*state, examples, TB_COUNT(examples));
}

static void unevaluated_rows_raise_no_error(void **state)
{
    static const example examples[] = {
        {"zero <> 0 AND n / zero > 1", "false BOOLEAN"},
        {"zero = 0 OR n / zero > 1", "true BOOLEAN"},
        {"CASE WHEN zero = 0 THEN 1 ELSE 1 / 0 END", "1 INT"},
        {"coalesce(n, 1 / zero)", "7 INT"},
        {"if(n > 0, n, n / zero)", "7 INT"},
        {"n / nullif(zero, 0)", "NULL INT"},
        {"n / zero > 1 AND FALSE", "failed: division by zero"},
        {"TRY(n / zero)", "NULL INT"},
        {"big - 1 + TRY(n / zero)", "failed: overflow"},
        {"ifnull(TRY(1 / 0), 5)", "5 INT"},
    };
    check_examples(*state, examples, TB_COUNT(examples));
}

static void logic_has_three_values(void **state)
{
    static const example examples[] = {
        {"NULL AND FALSE", "false BOOLEAN"},
        {"NULL AND TRUE", "NULL BOOLEAN"},
        {"nothing > 1 OR n = 7", "true BOOLEAN"},
        {"NOT nothing = 1", "NULL BOOLEAN"},
        {"n NOT IN (1, NULL)", "NULL BOOLEAN"},
        {"n IN (NULL, 7)", "true BOOLEAN"},
        {"NULL = NULL", "NULL BOOLEAN"},
        {"NULL", "NULL INT"},
        {"NULL + NULL", "NULL INT"},
    };
    check_examples(*state, examples, TB_COUNT(examples));
}

static void casts_fail_or_give_null(void **state)
{
    static const example examples[] = {
        {"CAST(s AS INT)", "failed: cannot cast \"h\xc3\xa9llo\" to INT, in `CAST(s AS INT)`"},
        {"TRY_CAST(s AS INT)", "NULL INT"},
        {"x::INT", "2 INT"},
        {"2.5::INT", "3 INT"},
        {"CAST(1e19 AS BIGINT)", "failed: cannot cast 1e+19"},
        {"CAST(1e300 AS FLOAT)", "failed: cannot cast"},
        {"CAST(0.1::DOUBLE AS DECIMAL(30,25))", "0.1000000000000000000000000 DECIMAL(30,25)"},
        {"CAST(1e-300 AS DECIMAL(4,2))", "0.00 DECIMAL(4,2)"},
        {"CAST(price AS DECIMAL(3,2))", "failed: cannot cast 19.99"},
        {"CAST(date AS BIGINT)", "18321 BIGINT"},
        {"CAST(1 AS TIMESTAMP)", "1970-01-01 00:00:00.000001 TIMESTAMP"},
        {"CAST(big AS DATE)", "failed: cannot cast"},
        {"CAST(raw AS STRING)", "failed: cannot cast"},
        {"octet_length(s::BYTES || raw)", "7 BIGINT"},
        {"CAST(point AS STRING)", "{\"x\":1,\"y\":2} STRING"},
        {"CAST(['1', NULL] AS ARRAY<INT>)", "[1,null] ARRAY<INT>"},
        {"CAST([1, NULL] AS ARRAY<INT NOT NULL>)", "failed: cannot cast"},
        {"n::DOUBLE PRECISION < 8", "true BOOLEAN"},
    };
    check_examples(*state, examples, TB_COUNT(examples));
}

static void nested_values_are_reached_safely(void **state)
{
    static const example examples[] = {
        {"point.y", "2 INT"},
        {"absent.x", "NULL INT"},
        {"tags[1]", "a STRING"},
        {"tags[-1]", "c STRING"},
        {"tags[0]", "NULL STRING"},
        {"tags[big]", "NULL STRING"},
        {"counts['k']", "4 INT"},
        {"counts['q']", "NULL INT"},
        {"cardinality(counts) + array_length(tags)", "4 BIGINT"},
        {"map_keys(counts)[1] || map_values(counts)[1]", "k4 STRING"},
        {"map_contains(counts, 'k')", "true BOOLEAN"},
        {"array_contains(tags, 'b')", "false BOOLEAN"},
        {"array_contains([1, 2], 2.0)", "true BOOLEAN"},
        {"coalesce([], tags)", "[] ARRAY<STRING>"},
        {"[n, x]", "[7.0,2.5] ARRAY<DOUBLE>"},
        {"point = struct_pack(x := 1, point.y)", "true BOOLEAN"},
        {"tags < ['a', 'b']", "false BOOLEAN"},
        {"\"odd name\" AND `ODD NAME`", "true BOOLEAN"},
    };
    check_examples(*state, examples, TB_COUNT(examples));
}

static void strings_count_characters(void **state)
{
    static const example examples[] = {
        {"upper(s) || length(s)", "H\xc3\x89LLO5 STRING"},
        {"substr(s, big, 9223372036854775807)", "h\xc3\xa9ll STRING"},
        {"right(s, big) || left(s, big)", " STRING"},
        {"POSITION('l' IN s)", "3 BIGINT"},
        {"'it''s'", "it's STRING"},
        {"chr(ascii(substr(s, 2)))", "\xc3\xa9 STRING"},
        {"chr(55296)", "failed: 55296 is not a Unicode"},
        {"repeat(s, 9223372036854775807)", "failed: the result is longer than"},
        {"lpad(s, 9223372036854775807)", "failed: the result is longer than"},
        {"rpad(s, 9, '')", "failed: cannot pad"},
        {"s LIKE 'h_l%!' ESCAPE '!'", "failed: the pattern ends in"},
        {"repeat('a', 3000) LIKE repeat('%a', 40) || 'b'", "false BOOLEAN"},
    };
    check_examples(*state, examples, TB_COUNT(examples));
}

static void regular_expressions_are_limited(void **state)
{
    static const example examples[] = {
        {"regexp_matches(repeat('a', 50) || 'cb', '^(a+)+b')",
         "failed: the regular expression gave up (match limit"},
        {"regexp_full_match(repeat('ab', 20000), '(a|b)*')", "true BOOLEAN"},
        {"regexp_matches(s, '(')", "refused: bad regular expression"},
        {"regexp_matches(s, s || '(')", "failed: bad regular expression"},
        {"regexp_extract(s, 'h(.)', 2)", "failed: the regular expression has no group 2"},
        {"regexp_replace(s, '(L)', '\\1\\\\', 'gi')", "h\xc3\xa9l\\l\\o STRING"},
        {"regexp_replace(s, 'l', '\\')", "failed: a backslash in the replacement"},
        {"regexp_matches(s, 'l', 'g')", "refused: the flags are"},
    };
    check_examples(*state, examples, TB_COUNT(examples));
}

static void times_stay_in_range(void **state)
{
    static const example examples[] = {
        {"date + INTERVAL 1 YEAR", "2021-02-28 00:00:00 TIMESTAMP"},
        {"INTERVAL '-1 day' + date", "2020-02-28 00:00:00 TIMESTAMP"},
        {"date + INTERVAL (big) MONTH", "failed: overflow"},
        {"date + INTERVAL (big) WEEK", "failed: overflow"},
        {"date + 2147483647", "failed: overflow"},
        {"date_trunc('year', big::TIMESTAMP)", "failed: overflow"},
        {"year(date) + month(date) + day(date) + dayofweek(date)", "2057 BIGINT"},
        {"make_date(2021, 2, 29)", "failed: there is no date 2021-2-29"},
        {"make_timestamp(2021, 2, 3, 4, 5, 6.5)", "2021-02-03 04:05:06.5 TIMESTAMP"},
        {"epoch_ms(epoch_ms(1500)) + epoch_us(to_timestamp(0.5))", "501500 BIGINT"},
        {"to_timestamp(x / 0)", "failed: overflow"},
        {"strptime('03/Feb/2031 01:02:03.5 +0100', '%d/%b/%Y %H:%M:%S.%f %z')",
         "2031-02-03 00:02:03.5 TIMESTAMP"},
        {"strptime('2031-02-30', '%Y-%m-%d')", "failed: \"2031-02-30\" is not a time"},
        {"try_strptime(s, '%Y')", "NULL TIMESTAMP"},
        {"strftime(date, '%n')", "refused: each % in the format"},
    };
    check_examples(*state, examples, TB_COUNT(examples));
}

static void plugin_functions_are_checked_and_called(void **state)
{
    static const example examples[] = {
        {"described(n)", "7.0 STRING"},
        {"DESCRIBED(nothing)", "unknown STRING"},
        {"short_table(nothing)", "NULL STRING"},
        {"described(-1)", "failed: it is negative, in `described(-1)`"},
        {"TRY(described(-1))", "NULL STRING"},
        {"TRY(described(-2))", "failed: function described: it is negative"},
        {"described(0)", "failed: function described: its result is not a STRING NOT NULL"},
        {"nth_call(5) + nth_call(5)", "10 BIGINT"},
        {"nth_call(n)",
         "refused: position 1: function nth_call: the first number must be a constant"},
        {"described(s)", "refused: position 11: described takes DOUBLE for 'x', not STRING"},
        {"described()", "refused: described takes (x DOUBLE), not 0 arguments"},
        {"describd(1)", "refused: unknown function 'describd'; did you mean 'described'?"},
        {"misdeclared(1)", "refused: function misdeclared: "},
    };
    check_examples(*state, examples, TB_COUNT(examples));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(integers_truncate_and_never_wrap),
        fixture_test(floats_follow_ieee_but_overflow_fails),
        fixture_test(decimals_are_exact),
        fixture_test(unevaluated_rows_raise_no_error),
        fixture_test(logic_has_three_values),
        fixture_test(casts_fail_or_give_null),
        fixture_test(nested_values_are_reached_safely),
        fixture_test(strings_count_characters),
        fixture_test(regular_expressions_are_limited),
        fixture_test(times_stay_in_range),
        fixture_test(plugin_functions_are_checked_and_called),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
