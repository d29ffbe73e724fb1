#include "files/values/stored.h"

#include <math.h>

#include "common/calendar.h"
#include "common/decimal.h"
#include "common/parse.h"
#include "common/print.h"
#include "files/values/charset.h"
#include "files/values/time_text.h"
#include "util/utf8.h"

enum {
    MAX_DECIMAL_BYTES = 128,
    MAX_DECIMAL_SCALE = 308
};

tb_stored tb_stored_decimal(int64_t precision, int32_t scale)
{
    tb_stored stored = {{TB_DECIMAL}, .scale = scale};
    if (precision <= TB_MAX_DECIMAL_DIGITS) {
        stored.type.precision = (uint8_t)precision;
        stored.type.scale = (uint8_t)scale;
    }
    return stored;
}

void tb_stored_take_options(tb_stored *stored, tb_kind to, tb_name_rule rule, tb_time_options times)
{
    if (times.timestamp_unit && to == TB_TIMESTAMP && tb_kind_is_integer(stored->type.kind))
        *stored = (tb_stored)TB_STORED_INSTANT(
            (int64_t)tb_power_of_ten(3 * ((int32_t)times.timestamp_unit - 1)));
    stored->is_cut_to_micros = times.truncate_timestamps;
    stored->is_among_instants = rule == TB_NAMES_FOUND;
}

static bool is_number(tb_kind kind)
{
    return tb_kind_is_integer(kind) || kind == TB_FLOAT || kind == TB_DOUBLE || kind == TB_DECIMAL;
}

/* Each integer type stands for one unit, so that files in different units cannot be mixed up. */
static bool is_counted_in(const tb_stored *from, tb_kind to)
{
    switch (from->meaning) {
    case TB_MEANS_DATE:
        return from->ticks_per_unit == 1 && tb_kind_is_integer(to);
    case TB_MEANS_TIME_OF_DAY:
        return from->ticks_per_unit == (to == TB_INT ? 1000 : to == TB_BIGINT ? 1000000 : 0);
    default:
        return to == TB_BIGINT && from->ticks_per_unit == TB_NANOS_PER_SECOND;
    }
}

bool tb_stored_converts(const tb_stored *from, tb_kind to, tb_name_rule rule)
{
    tb_kind kind = from->type.kind;
    if (kind == to)
        return true;
    if (tb_kind_is_nested(kind) || tb_kind_is_nested(to))
        return false;
    if (rule == TB_NAMES_GIVEN && (to == TB_STRING || is_counted_in(from, to)))
        return true;
    switch (from->meaning) {
    case TB_MEANS_DATE:
    case TB_MEANS_INSTANT:
        return to == TB_TIMESTAMP || (to == TB_STRING && rule == TB_NAMES_FOUND);
    case TB_MEANS_TIME_OF_DAY:
        return false;
    case TB_MEANS_DURATION:
        return to == TB_DOUBLE && rule == TB_NAMES_GIVEN;
    default:
        if (kind == TB_STRING || kind == TB_BYTES)
            return to == TB_STRING || to == TB_BYTES;
        if (!is_number(kind) || !is_number(to))
            return false;
        /* Only a user may ask for a decimal's nearest double, or a double's shortest digits. */
        return rule == TB_NAMES_GIVEN ||
               (kind == TB_DECIMAL ? to != TB_FLOAT && from->type.precision &&
                                         from->type.precision <= TB_DOUBLE_DECIMAL_DIGITS
                                   : tb_kind_is_integer(kind) || to != TB_DECIMAL);
    }
}

const char *tb_stored_phrase(tb_meaning meaning, tb_kind kind)
{
    return meaning == TB_MEANS_TIME_OF_DAY ? "a time of day"
           : meaning == TB_MEANS_DURATION  ? "a duration"
           : meaning == TB_MEANS_INTERVAL  ? "an interval"
           : meaning == TB_MEANS_INSTANT   ? tb_kind_phrase(TB_TIMESTAMP)
                                           : tb_kind_phrase(kind);
}

tb_status tb_stored_refuse(const tb_stored *from, tb_kind to, tb_error *err)
{
    bool lacks_unit = from->ticks_per_unit && tb_kind_is_integer(to);
    return tb_error_set(err, TB_INVALID, "the file has %s, which cannot be read as %s%s%s",
                        tb_stored_phrase(from->meaning, from->type.kind), tb_kind_phrase(to),
                        lacks_unit ? " without losing its unit; read it as " : "",
                        lacks_unit ? tb_kind_phrase(from->type.kind) : "");
}

static tb_status keep_text(const tb_conversion *job, const char *text, size_t size, tb_value *out)
{
    *out = tb_blob(tb_arena_copy(job->arena, text, size), size);
    return out->data ? TB_OK : tb_error_nomem(job->err);
}

static tb_status take_text(const tb_conversion *job, tb_buffer *text, tb_value *out)
{
    tb_status status = tb_buffer_check(text, job->err);
    if (status == TB_OK)
        status = keep_text(job, text->data, text->size, out);
    tb_buffer_deinit(text);
    return status;
}

static tb_status to_text(const tb_conversion *job, tb_kind kind, tb_value value, tb_value *out)
{
    tb_buffer text = {0};
    tb_print_value(&(tb_type){kind}, value, &text);
    return take_text(job, &text, out);
}

static tb_status misfit(const tb_conversion *job, tb_kind kind, tb_value value)
{
    tb_value text;
    TB_TRY(to_text(job, kind, value, &text));
    const tb_type *to = job->to;
    if (to->precision)
        return tb_error_set(job->err, TB_INVALID, "%s does not fit a DECIMAL(%d,%d) exactly",
                            text.data, to->precision, to->scale);
    return tb_error_set(job->err, TB_INVALID, "%s does not fit %s exactly", text.data,
                        tb_kind_phrase(to->kind));
}

/* `exact` has at most 38 digits. */
static tb_status from_decimal(const tb_conversion *job, tb_decimal exact, tb_value *out)
{
    tb_kind kind = job->to->kind;
    bool fits;
    if (kind == TB_STRING)
        return to_text(job, TB_DECIMAL, tb_decimal_value(&exact), out);
    if (kind == TB_DECIMAL) {
        tb_decimal *fitted = tb_arena_alloc(job->arena, sizeof *fitted);
        if (!fitted)
            return tb_error_nomem(job->err);
        *out = tb_decimal_value(fitted);
        fits = tb_decimal_fit(&exact, job->to, fitted) &&
               (fitted->scale >= exact.scale || tb_decimal_compare(&exact, fitted) == 0);
    } else if (kind == TB_DOUBLE || kind == TB_FLOAT) {
        double nearest = tb_decimal_to_double(&exact);
        *out = tb_real(kind == TB_FLOAT ? (float)nearest : nearest);
        fits = job->from->type.kind == TB_DECIMAL ||
               (!exact.scale && (tb_int128)out->f64 == tb_decimal_unscaled(&exact));
    } else {
        tb_decimal whole = tb_decimal_trim(&exact);
        *out = tb_integer((int64_t)tb_decimal_unscaled(&whole));
        fits = !whole.scale && out->i64 == tb_decimal_unscaled(&whole) &&
               tb_integer_fits(out->i64, kind);
    }
    return fits ? TB_OK : misfit(job, TB_DECIMAL, tb_decimal_value(&exact));
}

static tb_status from_instant(const tb_conversion *job, tb_int128 ticks, tb_value *out)
{
    const tb_stored *from = job->from;
    bool is_date = from->meaning == TB_MEANS_DATE;
    if (is_date) {
        int64_t days = tb_floor_div((int64_t)ticks, from->ticks_per_unit);
        if (days != (int32_t)days)
            return tb_error_set(job->err, TB_INVALID, "a date is over 5 million years from 1970");
        *out = tb_integer(from->calendar ? tb_legacy_date(days) : days);
        if (job->to->kind == TB_DATE)
            return TB_OK;
        if (job->to->kind == TB_STRING && !from->is_among_instants)
            return to_text(job, TB_DATE, *out, out);
    }
    tb_int128 micros = is_date ? (tb_int128)out->i64 * TB_MICROS_PER_DAY
                       : from->ticks_per_unit == TB_NANOS_PER_SECOND
                           ? ticks == (int64_t)ticks ? (int64_t)ticks / 1000 : ticks / 1000
                           : ticks * (TB_MICROS_PER_SECOND / from->ticks_per_unit);
    int32_t nanos =
        from->ticks_per_unit == TB_NANOS_PER_SECOND ? (int32_t)(ticks - micros * 1000) : 0;
    if (nanos < 0) {
        nanos += 1000;
        micros--;
    }
    *out = tb_integer((int64_t)micros);
    if (out->i64 != micros)
        return tb_error_set(job->err, TB_INVALID, "a time is over 292,000 years from 1970");
    if (from->calendar && !is_date)
        TB_TRY(tb_legacy_instant(from->calendar, &out->i64, job->err));
    if (job->to->kind == TB_TIMESTAMP && (!nanos || from->is_cut_to_micros))
        return TB_OK;
    tb_buffer text = {0};
    tb_print_nano_instant(out->i64, nanos, &text);
    TB_TRY(take_text(job, &text, out));
    if (job->to->kind == TB_STRING)
        return TB_OK;
    return tb_error_set(job->err, TB_INVALID,
                        "%s has nanoseconds, which a TIMESTAMP would lose; give a `schema` that "
                        "reads it as STRING, or set `truncate_timestamps`",
                        out->data);
}

tb_status tb_convert_integer(const tb_conversion *job, tb_int128 number, tb_value *out)
{
    const tb_stored *from = job->from;
    tb_kind kind = job->to->kind;
    if (from->type.kind == TB_BOOLEAN) {
        *out = tb_integer(number != 0);
        return kind == TB_STRING ? to_text(job, TB_BOOLEAN, *out, out) : TB_OK;
    }
    *out = tb_integer((int64_t)number);
    if (tb_kind_is_integer(kind) && !from->scale && out->i64 == number &&
        tb_integer_fits(out->i64, kind))
        return TB_OK;
    if (!from->meaning || tb_kind_is_integer(kind))
        return from_decimal(job, tb_decimal_of(number, from->scale), out);
    if (from->meaning == TB_MEANS_DATE || from->meaning == TB_MEANS_INSTANT)
        return from_instant(job, number, out);
    tb_int128 nanos = number * (TB_NANOS_PER_SECOND / from->ticks_per_unit);
    if (from->meaning == TB_MEANS_DURATION)
        return from_decimal(job, tb_decimal_of(nanos, 9), out);
    if (number < 0 || nanos > 86400 * TB_NANOS_PER_SECOND)
        return tb_error_set(job->err, TB_INVALID, "a time of day is outside the day");
    char text[TB_TIME_TEXT_BYTES];
    return keep_text(job, text, tb_format_time_of_day((int64_t)nanos, text), out);
}

tb_status tb_convert_real(const tb_conversion *job, double number, tb_value *out)
{
    tb_kind own = job->from->type.kind, kind = job->to->kind;
    *out = tb_real(number);
    if (kind == TB_DOUBLE || kind == own)
        return TB_OK;
    if (kind == TB_FLOAT && job->from->is_rounded_to_float && isfinite((float)number)) {
        *out = tb_real((float)number);
        return TB_OK;
    }
    if (kind == TB_FLOAT)
        return isnan(number) || (float)number == number ? TB_OK : misfit(job, own, *out);
    if (tb_kind_is_integer(kind)) {
        bool is_whole = number >= -0x1p63 && number < 0x1p63 && trunc(number) == number;
        *out = tb_integer(is_whole ? (int64_t)number : 0);
        return is_whole && tb_integer_fits(out->i64, kind) ? TB_OK
                                                           : misfit(job, own, tb_real(number));
    }
    TB_TRY(to_text(job, own, *out, out));
    if (kind == TB_STRING)
        return TB_OK;
    tb_decimal digits;
    return tb_parse_decimal(tb_value_bytes(*out), &digits) ? from_decimal(job, digits, out)
                                                           : misfit(job, own, tb_real(number));
}

/* Writes a decimal of any length backwards from `end`, with no zeros to spare after its point. */
static char *format_wide_decimal(tb_bytes bytes, int32_t scale, char *end)
{
    uint8_t size[MAX_DECIMAL_BYTES];
    bool is_negative = bytes.size && bytes.data[0] & 0x80;
    unsigned carry = is_negative;
    for (size_t i = bytes.size; i-- > 0; carry >>= 8) {
        carry += (uint8_t)(is_negative ? ~bytes.data[i] : bytes.data[i]);
        size[i] = (uint8_t)carry;
    }
    char *at = end;
    size_t first = 0;
    for (int32_t place = 0; first < bytes.size || place <= scale; place++) {
        unsigned digit = 0;
        for (size_t i = first; i < bytes.size; i++) {
            digit = digit << 8 | size[i];
            size[i] = (uint8_t)(digit / 10);
            digit %= 10;
        }
        while (first < bytes.size && size[first] == 0)
            first++;
        if (place == scale && at < end)
            *--at = '.';
        if (digit || place >= scale || at < end)
            *--at = (char)('0' + digit);
    }
    if (is_negative)
        *--at = '-';
    return at;
}

static tb_status from_decimal_bytes(const tb_conversion *job, tb_bytes bytes, tb_value *out)
{
    int32_t scale = job->from->scale;
    if (job->from->type.precision) {
        tb_int128 unscaled = bytes.size && bytes.data[0] & 0x80 ? -1 : 0;
        bool fits = true;
        for (size_t i = 0; fits && i < bytes.size; i++)
            fits = !__builtin_mul_overflow(unscaled, 256, &unscaled) &&
                   !__builtin_add_overflow(unscaled, (uint8_t)bytes.data[i], &unscaled);
        tb_int128 limit = tb_power_of_ten(TB_MAX_DECIMAL_DIGITS);
        if (fits && unscaled < limit && unscaled > -limit)
            return from_decimal(job, tb_decimal_of(unscaled, scale), out);
    }
    if (bytes.size > MAX_DECIMAL_BYTES || scale > MAX_DECIMAL_SCALE)
        return tb_error_set(job->err, TB_INVALID, "a decimal has over %d digits; read it as BYTES",
                            MAX_DECIMAL_SCALE);
    char room[MAX_DECIMAL_SCALE + 8] = "";
    char *end = room + sizeof room - 1;
    const char *text = format_wide_decimal(bytes, scale, end);
    tb_decimal exact;
    if (job->to->kind == TB_STRING)
        return keep_text(job, text, (size_t)(end - text), out);
    if (tb_parse_decimal(tb_bytes_of(text, (size_t)(end - text)), &exact))
        return from_decimal(job, exact, out);
    *out = tb_real(strtod(text, NULL));
    if (job->to->kind == TB_DOUBLE)
        return TB_OK;
    return tb_error_set(job->err, TB_INVALID,
                        "%s has over %d digits; give a `schema` that reads it as STRING", text,
                        TB_MAX_DECIMAL_DIGITS);
}

tb_status tb_convert_bytes(const tb_conversion *job, tb_bytes bytes, tb_value *out)
{
    *out = tb_blob(bytes.data, bytes.size);
    if (job->to->kind == TB_BYTES)
        return TB_OK;
    if (job->from->type.kind == TB_DECIMAL)
        return from_decimal_bytes(job, bytes, out);
    char text[TB_TIME_TEXT_BYTES];
    size_t size = 0;
    if (job->from->meaning == TB_MEANS_INTERVAL)
        return keep_text(job, text, tb_format_interval(bytes.data, text), out);
    if (job->from->meaning == TB_MEANS_UUID) {
        for (size_t i = 0; i < bytes.size; i++)
            size += (size_t)snprintf(text + size, sizeof text - size, "%s%02x",
                                     i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
                                     (uint8_t)bytes.data[i]);
        return keep_text(job, text, size, out);
    }
    if (tb_utf8_valid_prefix(bytes) == bytes.size)
        return TB_OK;
    return tb_error_set(job->err, TB_INVALID, "%s is not UTF-8; read it as BYTES",
                        tb_excerpt_of(bytes).text);
}
