#include "parquet/column.h"

#include <math.h>

#include "columns/array.h"
#include "common/calendar.h"
#include "util/utf8.h"

/* `at` counts from the start of the array's buffers, as in the rest of this file. */
static bool is_null_at(const tb_arrow_array *array, int64_t at)
{
    return array->null_count && array->buffers[0] && !tb_bit_at(array->buffers[0], at);
}

static inline int64_t signed_at(const void *data, int64_t width, int64_t at)
{
    return width == 8   ? ((const int64_t *)data)[at]
           : width == 4 ? ((const int32_t *)data)[at]
           : width == 2 ? ((const int16_t *)data)[at]
                        : ((const int8_t *)data)[at];
}

static tb_int128 integer_at(const tb_arrow_layout *layout, const void *data, int64_t at)
{
    tb_int128 wide;
    if (layout->width >= (int64_t)sizeof wide) {
        memcpy(&wide, (const char *)data + at * layout->width, sizeof wide);
        return wide;
    }
    wide = signed_at(data, layout->width, at);
    return layout->form == TB_ARROW_UNSIGNED ? wide & (((tb_int128)1 << 8 * layout->width) - 1)
                                             : wide;
}

static tb_status misfit(const tb_column *column, const char *fault, tb_error *err)
{
    return tb_error_set(err, TB_INVALID, "column '%s' holds %s", column->name, fault);
}

static tb_status refuse(const tb_column *column, tb_error *err)
{
    if (!column->layout.stored.type.kind)
        return tb_error_set(err, TB_UNSUPPORTED, "column '%s' has a type that Tiebeam cannot hold",
                            column->name);
    tb_status status = tb_stored_refuse(&column->layout.stored, column->type->kind, err);
    return tb_error_wrap(err, status == TB_INVALID ? TB_UNSUPPORTED : status, "column '%s'",
                         column->name);
}

/* IEEE 754's binary16. */
static double half_at(const void *data, int64_t at)
{
    uint16_t bits = ((const uint16_t *)data)[at];
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                 : ldexp(fraction, -24);
    return bits & 0x8000 ? -size : size;
}

/* Nanoseconds into the day, and a Julian day number. */
static inline void int96_at(const void *data, int64_t at, int64_t *days, int64_t *nanos)
{
    int32_t julian_day;
    memcpy(nanos, (const char *)data + 12 * at, sizeof *nanos);
    memcpy(&julian_day, (const char *)data + 12 * at + sizeof *nanos, sizeof julian_day);
    *days = julian_day - INT64_C(2440588);
}

static tb_int128 int96_nanos(const void *data, int64_t at)
{
    int64_t days, nanos;
    int96_at(data, at, &days, &nanos);
    /* Spark counts microseconds from Julian day 0 in 64 bits, which wrap after the year 287,564. */
    tb_int128 wrap = (tb_int128)1000 << 64;
    tb_int128 total = (tb_int128)days * TB_MICROS_PER_DAY * 1000 + nanos;
    return total < -wrap / 2 ? total + wrap : total;
}

static tb_status from_wide_decimal(const tb_conversion *job, const char *little_endian,
                                   tb_value *out)
{
    char bytes[32];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = little_endian[sizeof bytes - 1 - i];
    return tb_convert_bytes(job, tb_bytes_of(bytes, sizeof bytes), out);
}

static inline tb_bytes bytes_at(const tb_arrow_layout *layout, const tb_arrow_array *array,
                                int64_t at)
{
    const char *second = array->buffers[1];
    if (layout->form == TB_ARROW_FIXED_BYTES)
        return tb_bytes_of(second + at * layout->width, (size_t)layout->width);
    if (layout->form == TB_ARROW_BYTES) {
        int64_t start = signed_at(second, layout->width, at);
        return tb_bytes_of((const char *)array->buffers[2] + start,
                           (size_t)(signed_at(second, layout->width, at + 1) - start));
    }
    /* A view is a size, then twelve bytes of its own, or else four of them, a buffer and an offset.
     */
    const int32_t *view = (const int32_t *)second + 4 * at;
    return tb_bytes_of(view[0] <= 12 ? (const char *)&view[1]
                                     : (const char *)array->buffers[2 + view[2]] + view[3],
                       (size_t)view[0]);
}

/* Fills one value's items from `count` places of each child array. */
static tb_status to_nested(const tb_column *column, const tb_arrow_array *parent, int64_t start,
                           size_t count, tb_arena *arena, tb_value *out, tb_error *err)
{
    size_t width = column->type->field_count;
    tb_value *items = tb_arena_alloc(arena, count * width * sizeof *items);
    if (!items)
        return tb_error_nomem(err);
    *out = tb_nested(items, count * width);
    for (size_t i = 0; i < width; i++) {
        const tb_column *child = &column->children[i];
        const tb_arrow_array *array = child->source < 0 ? NULL : parent->children[child->source];
        TB_TRY(tb_column_convert(
            child, (tb_column_run){array, start, count, items + i, width, arena}, err));
    }
    return TB_OK;
}

static tb_status convert_scalar(const tb_column *column, const tb_arrow_array *array, int64_t at,
                                tb_arena *arena, tb_value *out, tb_error *err)
{
    const tb_arrow_layout *layout = &column->layout;
    const tb_conversion job = {&layout->stored, column->type, arena, err};
    const void *data = array->buffers[1];
    switch (layout->form) {
    case TB_ARROW_BITS:
        return tb_convert_integer(&job, tb_bit_at(data, at), out);
    case TB_ARROW_INT96:
        return tb_convert_integer(&job, int96_nanos(data, at), out);
    case TB_ARROW_REAL:
        return tb_convert_real(&job,
                               layout->width == 8   ? ((const double *)data)[at]
                               : layout->width == 4 ? ((const float *)data)[at]
                                                    : half_at(data, at),
                               out);
    case TB_ARROW_BYTES:
    case TB_ARROW_FIXED_BYTES:
    case TB_ARROW_BYTES_VIEW:
        return tb_convert_bytes(&job, bytes_at(layout, array, at), out);
    default:
        return layout->width == 32 ? from_wide_decimal(&job, (const char *)data + 32 * at, out)
                                   : tb_convert_integer(&job, integer_at(layout, data, at), out);
    }
}

static tb_status convert_one(const tb_column *column, const tb_arrow_array *array, int64_t at,
                             tb_arena *arena, tb_value *out, tb_error *err)
{
    const tb_arrow_layout *layout = &column->layout;
    int64_t start, end;
    tb_status status;
    if (column->is_misfit)
        return refuse(column, err);
    switch (layout->form) {
    case TB_ARROW_STRUCT:
        return to_nested(column, array, at, 1, arena, out, err);
    case TB_ARROW_FIXED_LIST:
        return to_nested(column, array, at * layout->width, (size_t)layout->width, arena, out, err);
    case TB_ARROW_LIST:
    case TB_ARROW_MAP:
        start = signed_at(array->buffers[1], layout->width, at);
        end = signed_at(array->buffers[1], layout->width, at + 1);
        if (layout->form == TB_ARROW_LIST)
            return to_nested(column, array, start, (size_t)(end - start), arena, out, err);
        return to_nested(column, array->children[0], array->children[0]->offset + start,
                         (size_t)(end - start), arena, out, err);
    default:
        status = convert_scalar(column, array, at, arena, out, err);
        return status == TB_OK ? TB_OK : tb_error_wrap(err, status, "column '%s'", column->name);
    }
}

static tb_status convert_each(const tb_column *column, tb_column_run run, tb_error *err)
{
    for (size_t i = 0; i < run.count; i++) {
        const tb_arrow_array *array = column->layout.form == TB_ARROW_NULL ? NULL : run.array;
        int64_t at = array ? array->offset + run.start + (int64_t)i : 0;
        if (array && column->indices.form && !is_null_at(array, at)) {
            tb_int128 code = integer_at(&column->indices, array->buffers[1], at);
            array = array->dictionary;
            if (code < 0 || code >= array->length)
                return misfit(column, "a code outside its dictionary", err);
            at = array->offset + (int64_t)code;
        }
        if (array && !is_null_at(array, at))
            TB_TRY(convert_one(column, array, at, run.arena, &run.out[i * run.stride], err));
        else if (column->type->nullable)
            run.out[i * run.stride] = tb_null();
        else
            return misfit(column, "a null, but is declared NOT NULL", err);
    }
    return TB_OK;
}

/* Whether the stored bits, sign-extended, are already the wanted value. */
static bool is_verbatim(const tb_column *column)
{
    const tb_arrow_layout *layout = &column->layout;
    const tb_stored *stored = &layout->stored;
    tb_kind from = stored->type.kind, to = column->type->kind;
    if (tb_kind_is_integer(to))
        return layout->form == TB_ARROW_SIGNED && from <= to;
    return from == to && !stored->calendar && layout->form != TB_ARROW_UNSIGNED &&
           (to == TB_DOUBLE || (to == TB_DATE && stored->ticks_per_unit == 1) ||
            (to == TB_TIMESTAMP && stored->ticks_per_unit == TB_MICROS_PER_SECOND));
}

/* Text that is all ASCII is well-formed wherever it is cut. */
static bool is_ascii(const tb_column *column, const tb_arrow_array *array, int64_t first,
                     size_t count)
{
    const char *data = array->buffers[2];
    int64_t end = signed_at(array->buffers[1], column->layout.width, first + (int64_t)count);
    uint8_t bits = 0;
    for (int64_t i = signed_at(array->buffers[1], column->layout.width, first); i < end; i++)
        bits |= (uint8_t)data[i];
    return bits < 0x80;
}

static bool is_plain_blob(const tb_column *column, const tb_arrow_array *array, int64_t first,
                          size_t count)
{
    return column->layout.form == TB_ARROW_BYTES &&
           (column->type->kind == TB_BYTES || is_ascii(column, array, first, count));
}

/* For a dictionary of blobs that is no longer than the run, so that checking all of it costs less
 * than checking each row. False when anything needs a closer look. */
static bool look_up_blobs(const tb_column *column, tb_column_run run)
{
    const tb_arrow_array *array = run.array, *words = array->dictionary;
    size_t word_count = (size_t)words->length;
    if (column->indices.form != TB_ARROW_SIGNED || words->null_count || !word_count ||
        word_count > run.count || !is_plain_blob(column, words, words->offset, word_count))
        return false;
    const tb_arrow_layout layout = column->layout;
    int64_t first = array->offset + run.start, width = column->indices.width;
    for (size_t i = 0; i < run.count; i++) {
        int64_t code = signed_at(array->buffers[1], width, first + (int64_t)i);
        if ((uint64_t)code >= word_count)
            return false;
        tb_bytes bytes = bytes_at(&layout, words, words->offset + code);
        run.out[i * run.stride] = tb_blob(bytes.data, bytes.size);
    }
    return true;
}

/* For decimals that are stored at the wanted scale. False when one is too long. */
static bool copy_decimals(const tb_column *column, tb_column_run run)
{
    const tb_arrow_layout layout = column->layout;
    const tb_type type = *column->type;
    if (layout.stored.type.kind != TB_DECIMAL || layout.stored.meaning ||
        layout.width > (int64_t)sizeof(tb_int128) || !type.precision ||
        type.scale != layout.stored.scale)
        return false;
    tb_decimal *decimals = tb_arena_alloc(run.arena, run.count * sizeof *decimals);
    if (!decimals)
        return false;
    const tb_int128 limit = tb_power_of_ten(type.precision);
    const void *data = run.array->buffers[1];
    int64_t first = run.array->offset + run.start;
    bool all_fit = true;
    for (size_t i = 0; i < run.count; i++) {
        tb_int128 unscaled = integer_at(&layout, data, first + (int64_t)i);
        all_fit &= (unscaled < limit) & (unscaled > -limit);
        decimals[i] = tb_decimal_of(unscaled, type.scale);
        run.out[i * run.stride] = tb_decimal_value(&decimals[i]);
    }
    return all_fit;
}

/* False if the nanoseconds have digits to lose, or are too far from 1970. */
static inline bool nanos_to_micros(const tb_column *column, const void *data, int64_t at,
                                   int64_t *out)
{
    int64_t days = 0, nanos;
    if (column->layout.form == TB_ARROW_INT96)
        int96_at(data, at, &days, &nanos);
    else
        nanos = signed_at(data, column->layout.width, at);
    return !__builtin_mul_overflow(days, TB_MICROS_PER_DAY, out) &&
           !__builtin_add_overflow(*out, tb_floor_div(nanos, 1000), out) &&
           (nanos % 1000 == 0 || column->layout.stored.is_cut_to_micros);
}

/* For dates and timestamps in other units, or in the legacy calendar. False when one is early, very
 * far, or finer than a microsecond. */
static bool scale_moments(const tb_column *column, tb_column_run run)
{
    const tb_column own = *column;
    const int64_t ticks = own.layout.stored.ticks_per_unit;
    const bool is_date = own.type->kind == TB_DATE;
    const int64_t factor = is_date ? 1 : TB_MICROS_PER_SECOND / ticks;
    const int64_t least = own.layout.stored.calendar
                              ? TB_LEGACY_END_DAY * (is_date ? 1 : TB_MICROS_PER_DAY)
                              : INT64_MIN;
    const void *data = run.array->buffers[1];
    int64_t at = run.array->offset + run.start;
    bool is_odd = (is_date && ticks != 1) || own.layout.form == TB_ARROW_UNSIGNED;
    for (size_t i = 0; i < run.count; i++, at++) {
        int64_t moment;
        bool fits =
            ticks == TB_NANOS_PER_SECOND
                ? nanos_to_micros(&own, data, at, &moment)
                : !__builtin_mul_overflow(signed_at(data, own.layout.width, at), factor, &moment);
        is_odd |= (!fits || moment < least) && !is_null_at(run.array, at);
        run.out[i * run.stride] = tb_integer(moment);
    }
    return !is_odd;
}

/* Converts the commonest columns in tight loops, taking no notice of nulls. False for any other. */
static bool convert_quickly(const tb_column *column, tb_column_run run)
{
    const tb_arrow_array *array = run.array;
    const tb_arrow_layout layout = column->layout;
    const void *data = array->n_buffers > 1 ? array->buffers[1] : NULL;
    int64_t first = array->offset + run.start;
    if (!data || column->is_misfit || layout.form == TB_ARROW_NULL)
        return false;
    if (column->indices.form)
        return look_up_blobs(column, run);
    if (column->type->kind == TB_DECIMAL)
        return copy_decimals(column, run);
    if (is_verbatim(column)) {
        for (size_t i = 0; i < run.count; i++)
            run.out[i * run.stride] = tb_integer(signed_at(data, layout.width, first + (int64_t)i));
    } else if (layout.stored.type.kind == column->type->kind &&
               (column->type->kind == TB_DATE || column->type->kind == TB_TIMESTAMP)) {
        return scale_moments(column, run);
    } else if (layout.form == TB_ARROW_REAL && layout.width == 4 &&
               (column->type->kind == TB_FLOAT || column->type->kind == TB_DOUBLE)) {
        for (size_t i = 0; i < run.count; i++)
            run.out[i * run.stride] = tb_real(((const float *)data)[first + (int64_t)i]);
    } else if (layout.form == TB_ARROW_BITS && column->type->kind == TB_BOOLEAN) {
        for (size_t i = 0; i < run.count; i++)
            run.out[i * run.stride] = tb_integer(tb_bit_at(data, first + (int64_t)i));
    } else if (is_plain_blob(column, array, first, run.count)) {
        for (size_t i = 0; i < run.count; i++) {
            tb_bytes bytes = bytes_at(&layout, array, first + (int64_t)i);
            run.out[i * run.stride] = tb_blob(bytes.data, bytes.size);
        }
    } else {
        return false;
    }
    return true;
}

tb_status tb_column_convert(const tb_column *column, tb_column_run run, tb_error *err)
{
    const tb_arrow_array *array = run.array;
    if (!array || !run.count || (array->null_count && !column->type->nullable) ||
        !convert_quickly(column, run))
        return convert_each(column, run, err);
    for (size_t i = 0; array->null_count && i < run.count; i++)
        run.out[i * run.stride].is_null = is_null_at(array, array->offset + run.start + (int64_t)i);
    return TB_OK;
}

/* The whole is well-formed, and no value begins inside a character. */
static bool is_all_text(const tb_column *column, const tb_arrow_array *array)
{
    if (is_ascii(column, array, array->offset, (size_t)array->length))
        return true;
    const int32_t *offsets = (const int32_t *)array->buffers[1] + array->offset;
    const char *data = array->buffers[2];
    int32_t end = offsets[array->length];
    bool is_cut = false;
    for (int64_t i = 0; i < array->length; i++)
        is_cut |= offsets[i] < end && tb_utf8_continues(data[offsets[i]]);
    tb_bytes text = tb_bytes_of(data + offsets[0], (size_t)(end - offsets[0]));
    return !is_cut && tb_utf8_valid_prefix(text) == text.size;
}

static bool all_decimals_fit(const tb_column *column, const tb_arrow_array *array)
{
    const tb_stored *stored = &column->layout.stored;
    if (stored->type.kind != TB_DECIMAL || stored->meaning || stored->scale != column->type->scale)
        return false;
    const tb_int128 limit = tb_power_of_ten(column->type->precision);
    bool all_fit = true;
    for (int64_t i = 0; i < array->length; i++) {
        tb_int128 unscaled = tb_array_unscaled(array, array->offset + i);
        all_fit &= (unscaled < limit) & (unscaled > -limit);
    }
    return all_fit;
}

bool tb_column_is_ready(const tb_column *column, const tb_arrow_array *array)
{
    const tb_arrow_layout *layout = &column->layout;
    tb_kind kind = column->type->kind;
    if (!array || column->is_misfit || column->indices.form || array->n_buffers < 2 ||
        !array->buffers[1] || (array->null_count && !column->type->nullable))
        return false;
    if (kind == TB_STRING || kind == TB_BYTES)
        return layout->form == TB_ARROW_BYTES && layout->width == sizeof(int32_t) &&
               (kind == TB_BYTES || is_all_text(column, array));
    if (kind == TB_BOOLEAN)
        return layout->form == TB_ARROW_BITS;
    if (tb_kind_is_nested(kind) || layout->width != (int64_t)tb_array_width(kind))
        return false;
    if (kind == TB_DECIMAL)
        return layout->form == TB_ARROW_DECIMAL && all_decimals_fit(column, array);
    return kind == TB_FLOAT ? layout->form == TB_ARROW_REAL : is_verbatim(column);
}
