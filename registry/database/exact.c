#include "database/exact.h"

#include <ctype.h>
#include <strings.h>

#include "common/calendar.h"
#include "common/decimal.h"
#include "common/parse.h"
#include "common/print.h"
#include "database/values.h"
#include "util/utf8.h"

enum {
    DATE_BYTES = sizeof "2031-02-03" - 1,
    COMPACT_TIME_DIGITS = sizeof "040506" - 1,
    LARGEST_EXPONENT = 1000000
};

/* A number of any size, less its sign. */
typedef struct number {
    tb_bytes digits; /* From the first that is not 0 to the last. It may hold the point. */
    int64_t scale;   /* The place after the point of the last of them. */
} number;

static tb_bytes trim(tb_bytes text)
{
    while (text.size && isspace((unsigned char)*text.data))
        text = tb_bytes_of(text.data + 1, text.size - 1);
    while (text.size && isspace((unsigned char)text.data[text.size - 1]))
        text.size--;
    return text;
}

static bool read_number(tb_bytes text, number *out)
{
    text = trim(text);
    const char *at = text.data, *end = at + text.size, *point = NULL, *first = NULL, *last = NULL;
    bool has_digit = false;
    at += at < end && (*at == '-' || *at == '+');
    for (; at < end && (isdigit((unsigned char)*at) || (*at == '.' && !point)); at++) {
        point = *at == '.' ? at : point;
        has_digit |= *at != '.';
        last = *at > '0' ? at : last;
        first = first ? first : last;
    }
    int64_t exponent = 0;
    if (!has_digit ||
        (at < end && ((*at != 'e' && *at != 'E') ||
                      !tb_parse_int64(tb_bytes_of(at + 1, (size_t)(end - at - 1)), &exponent) ||
                      exponent > LARGEST_EXPONENT || exponent < -LARGEST_EXPONENT)))
        return false;
    point = point ? point : at;
    *out = first ? (number){tb_bytes_of(first, (size_t)(last + 1 - first)),
                            last - point + (last < point) - exponent}
                 : (number){.scale = -TB_SQL_UNLIMITED};
    return true;
}

static bool is_written_as(number value, tb_bytes text)
{
    number other;
    if (!read_number(text, &other) || other.scale != value.scale)
        return false;
    size_t i = 0, j = 0;
    for (; i < value.digits.size && j < other.digits.size; i++, j++) {
        i += value.digits.data[i] == '.';
        j += other.digits.data[j] == '.';
        if (value.digits.data[i] != other.digits.data[j])
            return false;
    }
    return i == value.digits.size && j == other.digits.size;
}

bool tb_sql_is_number(tb_bytes text)
{
    return read_number(text, &(number){0});
}

int64_t tb_sql_fraction_digits(tb_bytes text)
{
    const char *point = text.size ? memrchr(text.data, '.', text.size) : NULL;
    int64_t count = 0;
    for (int64_t i = 1;
         point && point + i < text.data + text.size && isdigit((unsigned char)point[i]); i++)
        count = point[i] != '0' ? i : count;
    return count;
}

static tb_status respell(tb_kind kind, tb_value value, tb_bytes *text, tb_arena *arena,
                         tb_error *err)
{
    tb_buffer printed = {0};
    tb_print_value(&(tb_type){kind}, value, &printed);
    *text = tb_bytes_of(printed.failed ? NULL : tb_arena_copy(arena, printed.data, printed.size),
                        printed.size);
    tb_buffer_deinit(&printed);
    return text->data ? TB_OK : tb_error_nomem(err);
}

tb_status tb_sql_tidy_integer(tb_bytes *text, tb_arena *arena, tb_error *err)
{
    number value;
    tb_decimal decimal;
    if (!read_number(*text, &value) || value.scale > 0 ||
        !tb_parse_decimal(trim(*text), &decimal) || !tb_decimal_rescale(&decimal, 0, &decimal))
        return TB_OK;
    return respell(TB_DECIMAL, tb_decimal_value(&decimal), text, arena, err);
}

/* A number is kept if it is just what is stored, as 2^70 is, or what that prints as, like 0.1. */
static tb_status check_real(tb_bytes text, tb_kind given, tb_kind stored, tb_error *err)
{
    number value;
    double real;
    if (!read_number(text, &value))
        return TB_OK;
    if (!tb_parse_double(trim(text), &real))
        return tb_sql_would_change(text, "overflow", err);
    double kept = stored == TB_FLOAT ? (float)real : real;
    if (given == TB_DOUBLE && kept == real)
        return TB_OK;

    tb_buffer printed = {0};
    tb_print_value(&(tb_type){stored}, tb_real(kept), &printed);
    tb_status status = tb_buffer_check(&printed, err);
    if (status == TB_OK && !is_written_as(value, tb_buffer_bytes(&printed))) {
        char whole[96];
        int size = snprintf(whole, sizeof whole, "%.64e", kept);
        if (!is_written_as(value, tb_bytes_of(whole, (size_t)size)))
            status = tb_sql_would_change(text, "be rounded", err);
    }
    tb_buffer_deinit(&printed);
    return status;
}

tb_status tb_sql_check_double(tb_bytes text, tb_error *err)
{
    return check_real(text, TB_DECIMAL, TB_DOUBLE, err);
}

static tb_status check_scale(tb_bytes text, int32_t limit, tb_error *err)
{
    number value;
    int64_t scale = read_number(text, &value) ? value.scale : tb_sql_fraction_digits(text);
    return scale > limit ? tb_sql_would_change(text, "be rounded", err) : TB_OK;
}

static tb_status fit_number(const tb_sql_column *column, tb_sql_param *param, tb_arena *arena,
                            tb_error *err)
{
    bool is_fixed = column->storage == TB_SQL_FIXED_POINT;
    if (is_fixed && param->kind <= TB_BIGINT && column->limit >= 0)
        return TB_OK;
    if (column->limit != TB_SQL_UNLIMITED) {
        /* A FLOAT may have been spelt with all the digits of a double. */
        double real;
        if (param->kind == TB_FLOAT && tb_parse_double(param->bytes, &real))
            TB_TRY(respell(TB_FLOAT, tb_real((float)real), &param->bytes, arena, err));
        TB_TRY(check_scale(param->bytes, column->limit, err));
    }
    if (is_fixed)
        return column->limit ? TB_OK : tb_sql_tidy_integer(&param->bytes, arena, err);
    tb_kind stored = column->storage == TB_SQL_FLOAT ? TB_FLOAT : TB_DOUBLE;
    return param->kind == TB_FLOAT || param->kind == stored
               ? TB_OK
               : check_real(param->bytes, param->kind, stored, err);
}

/* For the spellings that only the database knows, such as 2031/02/03 4:05. */
static bool shows_time_of_day(tb_bytes text)
{
    const char *at = memchr(text.data, ':', text.size), *end = text.data + text.size;
    if (!at)
        return false;
    while (at > text.data && isdigit((unsigned char)at[-1]))
        at--;
    while (at < end && (*at == '0' || *at == ':' || *at == '.'))
        at++;
    return at < end && isdigit((unsigned char)*at);
}

/* Any other word that a database takes in a time is the name of a zone. */
static bool is_time_word(const char *word, size_t size)
{
    static const char *const calendar[] = {
        "january",   "february",  "march",    "april",    "may",      "june",   "july",
        "august",    "september", "october",  "november", "december", "monday", "tuesday",
        "wednesday", "weds",      "thursday", "friday",   "saturday", "sunday"};
    static const char *const others[] = {"t",   "j",     "am",       "pm",        "ad",
                                         "bc",  "at",    "on",       "z",         "zulu",
                                         "utc", "gmt",   "null",     "epoch",     "infinity",
                                         "now", "today", "tomorrow", "yesterday", "allballs"};
    for (size_t i = 0; size >= 3 && i < TB_COUNT(calendar); i++)
        if (strncasecmp(calendar[i], word, size) == 0)
            return true;
    for (size_t i = 0; i < TB_COUNT(others); i++)
        if (strlen(others[i]) == size && strncasecmp(others[i], word, size) == 0)
            return true;
    return false;
}

/* Whether it has a zone other than UTC, in any spelling: 2031/2/3 4:05-8, Feb 3 2031 4:05 PST. */
static bool shows_zone(tb_bytes text)
{
    const char *end = text.data + text.size;
    bool has_number = false, has_name = false, is_past_date = false, is_in_offset = false;
    for (const char *at = text.data, *next; at < end; at = next) {
        bool is_word = isalpha((unsigned char)*at), is_number = isdigit((unsigned char)*at);
        for (next = at + 1; next < end && (is_word ? isalpha((unsigned char)*next)
                                                   : is_number && isdigit((unsigned char)*next));)
            next++;
        has_number |= is_number;
        has_name |= is_word && !is_time_word(at, (size_t)(next - at));
        for (const char *digit = at; is_in_offset && is_number && digit < next; digit++)
            if (*digit != '0')
                return true;
        bool is_sign =
            *at == '+' || (*at == '-' && (is_past_date || (at > text.data && at[-1] == ' ')));
        is_in_offset = is_sign || (is_in_offset && (is_number || *at == ':' || *at == ' '));
        is_past_date |= *at == ':' || (is_number && next - at >= COMPACT_TIME_DIGITS);
    }
    return has_name && has_number;
}

static tb_status fit_time(const tb_sql_column *column, tb_sql_param *param, tb_arena *arena,
                          tb_error *err)
{
    tb_bytes text = trim(param->bytes);
    int64_t micros;
    if (column->storage == TB_SQL_DATE) {
        if (text.size <= DATE_BYTES)
            return TB_OK;
        if (!tb_parse_timestamp(text, &micros))
            return shows_time_of_day(text) ? tb_sql_would_change(text, "lose its time of day", err)
                                           : TB_OK;
        if (micros % TB_MICROS_PER_DAY || tb_sql_fraction_digits(text))
            return tb_sql_would_change(text, "lose its time of day", err);
        return respell(TB_DATE, tb_integer(micros / TB_MICROS_PER_DAY), &param->bytes, arena, err);
    }
    if (tb_sql_fraction_digits(text) > column->limit)
        return tb_sql_would_change(text, "be rounded", err);
    /* A column with no zone would ignore the text's. */
    if (column->storage == TB_SQL_TIMESTAMP || column->storage == TB_SQL_ZONED_TIMESTAMP) {
        if (param->kind == TB_STRING && tb_parse_timestamp(text, &micros))
            return respell(TB_TIMESTAMP, tb_integer(micros), &param->bytes, arena, err);
        return column->storage == TB_SQL_TIMESTAMP && param->kind != TB_TIMESTAMP &&
                       shows_zone(text)
                   ? tb_sql_would_change(text, "lose its time zone", err)
                   : TB_OK;
    }
    if (tb_parse_timestamp(text, &micros))
        return tb_sql_would_change(text, "lose its date", err);
    if (column->storage == TB_SQL_TIME && shows_zone(text))
        return tb_sql_would_change(text, "lose its time zone", err);
    return TB_OK;
}

/* The database refuses any other text that is too long. */
static tb_status check_spaces(tb_bytes text, int32_t limit, tb_error *err)
{
    if (text.size <= (size_t)limit || text.data[text.size - 1] != ' ')
        return TB_OK;
    int64_t characters = tb_utf8_count(text.data, text.size);
    return characters > limit ? tb_sql_would_change(text, "be cut short", err) : TB_OK;
}

static tb_status fit_scalar(const tb_sql_column *column, tb_sql_param *param, tb_arena *arena,
                            tb_error *err)
{
    switch (column->storage) {
    case TB_SQL_AS_GIVEN:
        return TB_OK;
    case TB_SQL_TEXT:
        return check_spaces(param->bytes, column->limit, err);
    case TB_SQL_FIXED_POINT:
    case TB_SQL_FLOAT:
    case TB_SQL_DOUBLE:
        /* BYTES are the bits themselves, for MySQL's BIT. */
        return param->kind == TB_BYTES && column->type.kind == TB_BYTES
                   ? TB_OK
                   : fit_number(column, param, arena, err);
    default:
        return fit_time(column, param, arena, err);
    }
}

/* The next element of a PostgreSQL array, such as {"a,b",NULL,1}, with its escapes left in. */
static tb_bytes next_element(const char **rest)
{
    const char *start = *rest + strspn(*rest, "{}, "), *end;
    bool quoted = *start == '"';
    for (end = start += quoted; *end && !strchr(quoted ? "\"" : ",}", *end); end++)
        end += *end == '\\' && end[1];
    *rest = end + (*end != '\0');
    return tb_bytes_of(start, (size_t)(end - start));
}

tb_status tb_sql_fit_exactly(const tb_sql_column *column, tb_sql_param *param, tb_arena *arena,
                             tb_error *err)
{
    if (column->type.kind != TB_ARRAY)
        return fit_scalar(column, param, arena, err);
    for (const char *rest = param->bytes.data; column->storage && *rest;)
        TB_TRY(fit_scalar(column, &(tb_sql_param){next_element(&rest), TB_DECIMAL}, arena, err));
    return TB_OK;
}
