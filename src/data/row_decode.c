#include "data/row_coder.h"

#include <inttypes.h>

#include "data/beam_types.h"
#include "data/origin.h"
#include "data/python_any.h"
#include "data/wire.h"

static tb_status decode_value(const tb_type *type, tb_bytes *in, tb_arena *arena, tb_value *out,
                              tb_error *err);

static tb_status truncated(tb_error *err)
{
    return tb_error_set(err, TB_INVALID, "the encoded row is cut short or malformed");
}

static tb_status decode_timestamp(const tb_type *type, tb_bytes *in, tb_arena *arena, tb_value *out,
                                  tb_error *err)
{
    tb_int128 micros;
    tb_spelling spelling = tb_type_spelling(type);
    if (spelling == TB_SPELT_MILLIS) {
        int64_t millis;
        if (!tb_wire_read_instant(in, &millis))
            return truncated(err);
        micros = (tb_int128)millis * 1000;
    } else {
        uint8_t digits = spelling == TB_SPELT_SUBSECONDS ? type->origin->digits : 6;
        tb_value parts;
        TB_TRY(tb_row_decode(spelling == TB_SPELT_SUBSECONDS ? tb_subseconds_row(digits)
                                                             : &tb_micros_instant_row,
                             in, arena, &parts, err));
        if (parts.size != 2)
            return truncated(err);
        micros = (tb_int128)parts.items[0].i64 * 1000000 +
                 parts.items[1].i64 * tb_power_of_ten(6 - digits);
    }
    if (micros > INT64_MAX || micros < INT64_MIN)
        return tb_error_set(err, TB_INVALID, "a timestamp is over 292,000 years from 1970");
    *out = tb_integer((int64_t)micros);
    return TB_OK;
}

/* Moves `*unscaled` from one scale to another, unless that loses a digit or needs over `digits`. */
static bool rescale_exactly(tb_int128 *unscaled, int64_t from, int64_t to, int32_t digits)
{
    tb_int128 limit = tb_power_of_ten(digits);
    for (; from > to && *unscaled; from--) {
        if (*unscaled % 10)
            return false;
        *unscaled /= 10;
    }
    for (; from < to && *unscaled; from++) {
        if (*unscaled >= limit / 10 || *unscaled <= -limit / 10)
            return false;
        *unscaled *= 10;
    }
    return *unscaled<limit && * unscaled> - limit;
}

static tb_status decode_decimal(const tb_type *type, tb_bytes *in, tb_arena *arena, tb_value *out,
                                tb_error *err)
{
    uint64_t scale_bits;
    tb_bytes digits;
    if (!tb_varint_take(in, &scale_bits) || !tb_wire_read_sized(in, &digits))
        return truncated(err);
    tb_int128 unscaled = digits.size ? (int8_t)digits.data[0] : 0;
    for (size_t i = 1; i < digits.size && i < sizeof unscaled; i++)
        unscaled = unscaled * 256 + (uint8_t)digits.data[i];

    int32_t sent_scale = (int32_t)scale_bits;
    int32_t scale = type->precision                      ? type->scale
                    : sent_scale > TB_MAX_DECIMAL_DIGITS ? TB_MAX_DECIMAL_DIGITS
                    : sent_scale < 0                     ? 0
                                                         : sent_scale;
    int32_t precision = type->precision ? type->precision : TB_MAX_DECIMAL_DIGITS;
    if (digits.size > sizeof unscaled || !rescale_exactly(&unscaled, sent_scale, scale, precision))
        return tb_error_set(err, TB_INVALID, "a decimal does not fit DECIMAL(%d,%d)", precision,
                            scale);

    tb_decimal *decimal = tb_arena_alloc(arena, sizeof *decimal);
    if (!decimal)
        return tb_error_nomem(err);
    *decimal = tb_decimal_of(unscaled, scale);
    *out = tb_decimal_value(decimal);
    return TB_OK;
}

/* Inside an array or a map, a nullable item starts with a byte that says whether it is there. */
static tb_status decode_item(const tb_type *type, tb_bytes *in, tb_arena *arena, tb_value *out,
                             tb_error *err)
{
    uint64_t present = 1;
    if (type->nullable && (!tb_wire_read_big_endian(in, 1, &present) || present > 1))
        return truncated(err);
    *out = tb_null();
    return present ? decode_value(type, in, arena, out, err) : TB_OK;
}

/* Appends `count` items to `*out`. Each takes a byte at least, which bounds the allocation. */
static tb_status decode_run(const tb_type *type, uint64_t count, size_t *capacity, tb_bytes *in,
                            tb_arena *arena, tb_value *out, tb_error *err)
{
    if (count > in->size || count > INT32_MAX - out->size)
        return truncated(err);
    tb_value *items = (tb_value *)out->items;
    if (!items || out->size + count > *capacity) {
        *capacity = 2 * (size_t)out->size + count;
        items = tb_arena_alloc(arena, *capacity * sizeof *items);
        if (!items)
            return tb_error_nomem(err);
        if (out->items)
            memcpy(items, out->items, out->size * sizeof *items);
    }
    for (out->items = items; count; count--, out->size++)
        TB_TRY(decode_item(tb_item_type(type, out->size), in, arena, &items[out->size], err));
    return TB_OK;
}

static tb_status decode_container(const tb_type *type, tb_bytes *in, tb_arena *arena, tb_value *out,
                                  tb_error *err)
{
    uint64_t count;
    size_t capacity = 0;
    *out = tb_nested(NULL, 0);
    if (!tb_wire_read_big_endian(in, 4, &count))
        return truncated(err);
    if (count != UINT32_MAX || type->kind == TB_MAP)
        return decode_run(type, count * type->field_count, &capacity, in, arena, out, err);

    /* A writer that does not know the length sends counted runs, then an empty one. */
    do {
        if (!tb_varint_take(in, &count))
            return truncated(err);
        TB_TRY(decode_run(type, count, &capacity, in, arena, out, err));
    } while (count);
    return TB_OK;
}

static bool read_plain(tb_kind kind, tb_bytes *in, tb_value *out)
{
    uint64_t bits = 0;
    tb_bytes bytes = {0};
    float single;
    bool whole;
    switch (kind) {
    case TB_STRING:
    case TB_BYTES:
        whole = tb_wire_read_sized(in, &bytes) && bytes.size <= INT32_MAX;
        *out = tb_blob(bytes.data, bytes.size);
        return whole;
    case TB_BOOLEAN:
    case TB_TINYINT:
        whole = tb_wire_read_big_endian(in, 1, &bits);
        *out = tb_integer((int8_t)bits);
        return whole && (kind == TB_TINYINT || bits <= 1);
    case TB_SMALLINT:
        whole = tb_wire_read_big_endian(in, 2, &bits);
        *out = tb_integer((int16_t)bits);
        return whole;
    case TB_FLOAT:
        whole = tb_wire_read_big_endian(in, 4, &bits);
        memcpy(&single, &(uint32_t){(uint32_t)bits}, sizeof single);
        *out = tb_real(single);
        return whole;
    case TB_DOUBLE:
        whole = tb_wire_read_big_endian(in, 8, &bits);
        *out = tb_integer((int64_t)bits);
        return whole;
    default:
        /* SDKs write a negative INT32 in five bytes or in ten; its low 32 bits are the same. */
        whole = tb_varint_take(in, &bits);
        *out = tb_integer(kind == TB_INT ? (int32_t)bits : (int64_t)bits);
        return whole;
    }
}

static tb_status decode_value(const tb_type *type, tb_bytes *in, tb_arena *arena, tb_value *out,
                              tb_error *err)
{
    switch (type->kind) {
    case TB_TIMESTAMP:
        return decode_timestamp(type, in, arena, out, err);
    case TB_DECIMAL:
        return decode_decimal(type, in, arena, out, err);
    case TB_ARRAY:
    case TB_MAP:
        return decode_container(type, in, arena, out, err);
    case TB_ROW:
        if (tb_type_spelling(type) == TB_SPELT_PYTHON_ANY)
            return tb_python_any_decode(in, arena, out, err);
        return tb_row_decode(type, in, arena, out, err);
    default:
        return read_plain(type->kind, in, out) ? TB_OK : truncated(err);
    }
}

tb_status tb_row_decode(const tb_type *type, tb_bytes *in, tb_arena *arena, tb_value *out,
                        tb_error *err)
{
    uint64_t sent;
    tb_bytes nulls;
    if (!tb_varint_take(in, &sent) || !tb_wire_read_sized(in, &nulls))
        return truncated(err);
    if (sent > type->field_count)
        return tb_error_set(err, TB_INVALID, "a row has %" PRIu64 " fields, but its schema has %u",
                            sent, type->field_count);
    tb_value *items = tb_arena_alloc(arena, type->field_count * sizeof *items);
    if (!items)
        return tb_error_nomem(err);

    const uint32_t *order = type->origin ? type->origin->wire_order : NULL;
    for (uint32_t place = 0; place < type->field_count; place++) {
        uint32_t i = order ? order[place] : place;
        const tb_field *field = &type->fields[i];
        bool is_null =
            place >= sent || (place / 8 < nulls.size && nulls.data[place / 8] >> place % 8 & 1);
        if (is_null && !field->type.nullable)
            return tb_error_set(err, TB_INVALID, "field '%s' is null, but is declared NOT NULL",
                                field->name);
        items[i] = tb_null();
        tb_status status = is_null ? TB_OK : decode_value(&field->type, in, arena, &items[i], err);
        if (status != TB_OK)
            return tb_error_wrap(err, status, "field '%s'", field->name);
    }
    *out = tb_nested(items, type->field_count);
    return TB_OK;
}
