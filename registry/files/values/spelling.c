#include "files/values/spelling.h"

#include <ctype.h>

#include "common/base64.h"
#include "common/calendar.h"
#include "common/decimal.h"
#include "common/parse.h"
#include "files/values/charset.h"
#include "files/values/digits.h"

const char *const tb_timestamp_units[] = {"none",         "seconds",     "milliseconds",
                                          "microseconds", "nanoseconds", NULL};

tb_bytes tb_trim(tb_bytes text)
{
    if (text.size == 0)
        return text;
    const char *start = text.data;
    const char *end = start + text.size;
    for (size_t size = 0; size != (size_t)(end - start) && start < end;) {
        size = (size_t)(end - start);
        if (*start == ' ' || *start == '\t')
            start++;
        else if (end[-1] == ' ' || end[-1] == '\t')
            end--;
        else if (size >= 2 && memcmp(start, "\xc2\xa0", 2) == 0)
            start += 2;
        else if (size >= 2 && memcmp(end - 2, "\xc2\xa0", 2) == 0)
            end -= 2;
    }
    return tb_bytes_of(start, (size_t)(end - start));
}

bool tb_is_null_word(tb_bytes text)
{
    static const char words[][5] = {"NULL", "\\N",  "NA",   "N/A",  "n/a", "#N/A",
                                    "null", "Null", "None", "<NA>", "NaT"};
    if (text.size < 2 || text.size > 4)
        return false;
    char padded[4] = {0};
    memcpy(padded, text.data, text.size);
    for (size_t i = 0; i < TB_COUNT(words); i++)
        if (memcmp(words[i], padded, sizeof padded) == 0 && padded[text.size - 1])
            return true;
    return false;
}

bool tb_spells_code(tb_bytes text)
{
    size_t at =
        text.size > 0 && (text.data[0] == '-' || text.data[0] == '+' || text.data[0] == '(');
    if (at + 1 < text.size && text.data[at] == '0' && isdigit((uint8_t)text.data[at + 1]))
        return true;
    return text.size > 7 && text.data[0] == '+' && !memchr(text.data, '.', text.size) &&
           !memchr(text.data, ',', text.size);
}

bool tb_spells_bare_exponent(tb_bytes text)
{
    size_t letters = 0;
    for (size_t i = 0; i < text.size; i++) {
        bool is_letter = text.data[i] == 'e' || text.data[i] == 'E';
        if (!is_letter && !isdigit((uint8_t)text.data[i]))
            return false;
        letters += is_letter;
    }
    return letters == 1;
}

bool tb_spells_nanos(tb_bytes text)
{
    const char *point = text.size ? memchr(text.data, '.', text.size) : NULL;
    const char *end = text.data + text.size;
    for (size_t place = 1; point && point + place < end && isdigit((uint8_t)point[place]); place++)
        if (place > 6 && point[place] != '0')
            return true;
    return false;
}

const char *tb_kind_phrase(tb_kind kind)
{
    static const char *const phrases[] = {
        [TB_BOOLEAN] = "a BOOLEAN", [TB_TINYINT] = "a TINYINT", [TB_SMALLINT] = "a SMALLINT",
        [TB_INT] = "an INT",        [TB_BIGINT] = "a BIGINT",   [TB_FLOAT] = "a FLOAT",
        [TB_DOUBLE] = "a DOUBLE",   [TB_DECIMAL] = "a DECIMAL", [TB_STRING] = "a STRING",
        [TB_BYTES] = "BYTES",       [TB_DATE] = "a DATE",       [TB_TIMESTAMP] = "a TIMESTAMP",
        [TB_ARRAY] = "an ARRAY",    [TB_MAP] = "a MAP",         [TB_ROW] = "a STRUCT"};
    return kind < TB_COUNT(phrases) ? phrases[kind] : "a value";
}

static bool read_base64(tb_bytes text, char *room, tb_value *out)
{
    size_t size;
    bool is_read = tb_base64_decode(text, room, &size);
    *out = tb_blob(room, size);
    return is_read;
}

/* Takes 5.0 and 5e0 too, which is how pandas writes integers beside nulls. */
static bool read_integer(tb_bytes text, tb_kind kind, int64_t *out)
{
    if (tb_parse_int64(text, out))
        return tb_integer_fits(*out, kind);
    tb_decimal decimal;
    if (!tb_parse_decimal(text, &decimal))
        return false;
    decimal = tb_decimal_trim(&decimal);
    tb_int128 number = tb_decimal_unscaled(&decimal);
    *out = (int64_t)number;
    return decimal.scale == 0 && *out == number && tb_integer_fits(*out, kind);
}

static bool read_decimal(tb_bytes text, const tb_type *type, tb_decimal *out)
{
    tb_decimal exact;
    return tb_parse_decimal(text, &exact) && tb_decimal_fit(&exact, type, out) &&
           tb_decimal_compare(&exact, out) == 0;
}

/* A DATE may carry a time of midnight, as spreadsheets add. */
static bool read_date(tb_bytes text, int64_t *days)
{
    int64_t micros;
    if (tb_parse_date(text, days))
        return true;
    if (!tb_parse_timestamp(text, &micros))
        return false;
    *days = micros / TB_MICROS_PER_DAY;
    return micros % TB_MICROS_PER_DAY == 0;
}

static bool read_standard(const tb_type *type, tb_bytes text, void *room, tb_value *out)
{
    *out = tb_integer(0);
    switch (type->kind) {
    case TB_BOOLEAN:
    case TB_FLOAT:
    case TB_DOUBLE:
    case TB_TIMESTAMP:
        return tb_parse_value(type->kind, text, out);
    case TB_DECIMAL:
        out->decimal = room;
        return read_decimal(text, type, room);
    case TB_BYTES:
        return read_base64(text, room, out);
    case TB_DATE:
        return read_date(text, &out->i64);
    default:
        return read_integer(text, type->kind, &out->i64);
    }
}

tb_status tb_spelling_refuse(const tb_type *type, tb_style style, tb_bytes text, tb_error *err)
{
    if (type->kind == TB_DECIMAL && type->precision)
        return tb_error_set(err, TB_INVALID, "%s is not exactly a DECIMAL(%d,%d)",
                            tb_excerpt_of(text).text, type->precision, type->scale);
    return tb_error_set(err, TB_INVALID, "%s is not %s%s%s", tb_excerpt_of(text).text,
                        tb_kind_phrase(type->kind), type->kind == TB_BYTES ? " in base64" : "",
                        style & TB_STYLE_GUESSED
                            ? ", as the values sampled were; give `schema` or raise `sample_bytes`"
                            : "");
}

static tb_bytes bytes_of(const tb_standard_text *text)
{
    return tb_bytes_of(text->data, text->size);
}

/* Rewrites `text` in each of two ways that the style allows, and wants them to agree. `out` is
 * left empty if there is no way. */
static tb_status respell(bool is_time, tb_style style, tb_bytes text, tb_standard_text *out,
                         tb_error *err)
{
    out->size = 0;
    if (!(style & TB_STYLE_SPREADSHEET)) {
        if (is_time)
            tb_standard_time(text, 0, out);
        return TB_OK;
    }
    tb_style first = is_time ? TB_STYLE_DAY_FIRST : TB_STYLE_POINT;
    tb_standard_text readings[2];
    tb_style dots = is_time ? style & TB_STYLE_DOTTED_MONTH_FIRST : 0;
    for (int i = 0; i < 2; i++)
        (is_time ? tb_standard_time : tb_standard_number)(text, first << i | dots, &readings[i]);
    const char *option = is_time ? "`date_order` to day_first or month_first"
                                 : "`decimal_separator` to point or comma";

    tb_style chosen = style & (first | first << 1);
    bool is_settled = chosen == first || chosen == first << 1;
    int pick = is_settled ? chosen != first : readings[0].size == 0;
    if (!is_settled && readings[0].size && readings[1].size &&
        !tb_bytes_equal(bytes_of(&readings[0]), bytes_of(&readings[1])))
        return tb_error_set(err, TB_INVALID, "%s could be %.*s or %.*s; set %s",
                            tb_excerpt_of(text).text, (int)readings[0].size, readings[0].data,
                            (int)readings[1].size, readings[1].data, option);
    if (readings[pick].size == 0 && readings[!pick].size)
        return tb_error_set(err, TB_INVALID, "%s is not written as the others are; set %s",
                            tb_excerpt_of(text).text, option);
    *out = readings[pick];
    return TB_OK;
}

static tb_status refuse_nanos(tb_bytes text, tb_error *err)
{
    return tb_error_set(err, TB_INVALID,
                        "%s has digits past the microsecond; read it as a STRING, or set "
                        "`truncate_timestamps`",
                        tb_excerpt_of(text).text);
}

/* Only years of four digits are taken, which catches most numbers in too small a unit. */
static tb_status read_epoch(tb_style style, tb_bytes text, const tb_decimal *count, int64_t *micros,
                            tb_error *err)
{
    const int64_t first = INT64_C(-62135596800) * TB_MICROS_PER_SECOND;
    const int64_t end = INT64_C(253402300800) * TB_MICROS_PER_SECOND;
    int32_t unit = (int32_t)(style / TB_STYLE_FIRST_UNIT);
    if (unit == 0)
        return tb_error_set(err, TB_INVALID,
                            "%s is not a TIMESTAMP; if it counts from 1970, set `timestamp_unit`",
                            tb_excerpt_of(text).text);
    int32_t zeros = 9 - 3 * unit - count->scale;
    tb_int128 number = tb_decimal_unscaled(count);
    tb_int128 rest = 0;
    bool fits = zeros >= -TB_MAX_DECIMAL_DIGITS;
    if (zeros >= 0) {
        fits = number >= first && number < end;
        number *= fits ? tb_power_of_ten(zeros) : 1;
    } else if (fits) {
        rest = number % tb_power_of_ten(-zeros);
        number = number / tb_power_of_ten(-zeros) - (rest < 0);
    }
    if (!fits || number < first || number >= end)
        return tb_error_set(err, TB_INVALID,
                            "%s %s from 1970 is outside the years 1 to 9999; check "
                            "`timestamp_unit`",
                            tb_excerpt_of(text).text, tb_timestamp_units[unit]);
    *micros = (int64_t)number;
    return rest && !(style & TB_STYLE_DROPS_NANOS) ? refuse_nanos(text, err) : TB_OK;
}

/* Whether the value would have kept its column as text, had it been in the sample. */
static bool contradicts_guess(tb_kind kind, tb_bytes text)
{
    if (kind == TB_BOOLEAN)
        return text.size == 1;
    return (kind == TB_BIGINT || kind == TB_DOUBLE) &&
           (tb_spells_code(text) || (kind == TB_BIGINT && tb_spells_bare_exponent(text)));
}

tb_status tb_spelling_read(const tb_type *type, tb_style style, tb_bytes text, tb_arena *arena,
                           tb_value *out, tb_error *err)
{
    const tb_kind kind = type->kind;
    void *room = NULL;
    if (kind == TB_DECIMAL || kind == TB_BYTES) {
        room = tb_arena_alloc(arena, kind == TB_BYTES ? text.size + 1 : sizeof(tb_decimal));
        if (!room)
            return tb_error_nomem(err);
    }
    if (style & TB_STYLE_GUESSED && contradicts_guess(kind, text))
        return tb_spelling_refuse(type, style, text, err);
    bool is_number = kind >= TB_TINYINT && kind <= TB_DECIMAL;
    bool is_time = kind == TB_DATE || kind == TB_TIMESTAMP;
    bool point_may_group =
        is_number && style & TB_STYLE_COMMA && text.size && memchr(text.data, '.', text.size);
    tb_bytes standard = text;
    tb_standard_text respelt;
    if (point_may_group || !read_standard(type, text, room, out)) {
        tb_decimal count;
        if (kind == TB_TIMESTAMP && tb_parse_decimal(text, &count))
            return read_epoch(style, text, &count, &out->i64, err);
        if (!is_number && !is_time)
            return tb_spelling_refuse(type, style, text, err);
        TB_TRY(respell(is_time, style, text, &respelt, err));
        standard = bytes_of(&respelt);
        if (standard.size == 0 || !read_standard(type, standard, room, out))
            return tb_spelling_refuse(type, style, text, err);
    }
    if (is_time && !(style & TB_STYLE_DROPS_NANOS) && tb_spells_nanos(standard))
        return refuse_nanos(text, err);
    if (kind == TB_DOUBLE && style & TB_STYLE_GUESSED && tb_double_loses_digits(standard, out->f64))
        return tb_error_set(err, TB_INVALID,
                            "%s would lose digits as a DOUBLE, which the values sampled were; give "
                            "`schema` or raise `sample_bytes`",
                            tb_excerpt_of(text).text);
    return TB_OK;
}
