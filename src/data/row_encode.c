#include "data/row_coder.h"

#include <inttypes.h>

#include "data/beam_types.h"
#include "data/origin.h"
#include "data/wire.h"

static tb_status encode_value(const tb_type *type, tb_value value, tb_buffer *out, tb_error *err);

static tb_status encode_timestamp(const tb_type *type, int64_t micros, tb_buffer *out,
                                  tb_error *err)
{
    tb_spelling spelling = tb_type_spelling(type);
    int digits = spelling == TB_SPELT_MILLIS       ? 3
                 : spelling == TB_SPELT_SUBSECONDS ? type->origin->digits
                                                   : 6;
    if (digits < 6 && micros % (int64_t)tb_power_of_ten(6 - digits))
        return tb_error_set(err, TB_INVALID,
                            "a timestamp has more than the %d digits of a second that its SDK's "
                            "type holds; round it with date_trunc",
                            digits);
    if (spelling == TB_SPELT_MILLIS) {
        tb_wire_write_instant(out, micros / 1000);
        return TB_OK;
    }
    /* The fraction is never negative. */
    bool borrows = micros % 1000000 < 0;
    tb_value parts[] = {tb_integer(micros / 1000000 - borrows),
                        tb_integer(micros % 1000000 + borrows * 1000000)};
    const tb_type *row = &tb_micros_instant_row;
    if (spelling == TB_SPELT_SUBSECONDS) {
        row = tb_subseconds_row(type->origin->digits);
        parts[1].i64 /= (int64_t)tb_power_of_ten(6 - type->origin->digits);
    }
    return tb_row_encode(row, tb_nested(parts, 2), out, err);
}

/* The scale, then the fewest bytes of two's complement. */
static void encode_decimal(const tb_decimal *decimal, tb_buffer *out)
{
    tb_int128 unscaled = tb_decimal_unscaled(decimal);
    size_t width = 1;
    while (width < sizeof unscaled && unscaled >> (8 * width - 1) != unscaled >> 127)
        width++;
    tb_varint_put(out, (uint32_t)decimal->scale);
    tb_varint_put(out, width);
    while (width--)
        tb_buffer_append_byte(out, (uint8_t)(unscaled >> 8 * width));
}

static tb_status encode_container(const tb_type *type, tb_value value, tb_buffer *out,
                                  tb_error *err)
{
    if (value.size % type->field_count)
        return tb_error_set(err, TB_INVALID, "a map has a key with no value");
    tb_wire_write_big_endian(out, 4, value.size / type->field_count);
    for (uint32_t i = 0; i < value.size; i++) {
        const tb_type *item_type = tb_item_type(type, i);
        if (item_type->nullable)
            tb_buffer_append_byte(out, !value.items[i].is_null);
        else if (value.items[i].is_null)
            return tb_error_set(err, TB_INVALID, "an item is null, but is declared NOT NULL");
        if (!value.items[i].is_null)
            TB_TRY(encode_value(item_type, value.items[i], out, err));
    }
    return TB_OK;
}

static tb_status encode_narrow_integer(tb_kind kind, int64_t number, tb_buffer *out, tb_error *err)
{
    int bits = kind == TB_TINYINT ? 8 : kind == TB_SMALLINT ? 16 : 32;
    if (number >> (bits - 1) != number >> 63)
        return tb_error_set(err, TB_INVALID, "%" PRId64 " does not fit in %d bits", number, bits);
    /* Java refuses a negative INT32 in ten bytes. */
    if (kind == TB_INT)
        tb_varint_put(out, (uint32_t)number);
    else
        tb_wire_write_big_endian(out, (size_t)bits / 8, (uint64_t)number);
    return TB_OK;
}

static tb_status encode_value(const tb_type *type, tb_value value, tb_buffer *out, tb_error *err)
{
    uint32_t single;
    switch (type->kind) {
    case TB_BOOLEAN:
        tb_buffer_append_byte(out, value.i64 != 0);
        return TB_OK;
    case TB_TINYINT:
    case TB_SMALLINT:
    case TB_INT:
        return encode_narrow_integer(type->kind, value.i64, out, err);
    case TB_BIGINT:
    case TB_DATE:
        tb_varint_put(out, (uint64_t)value.i64);
        return TB_OK;
    case TB_FLOAT:
        memcpy(&single, &(float){(float)value.f64}, sizeof single);
        tb_wire_write_big_endian(out, 4, single);
        return TB_OK;
    case TB_DOUBLE:
        tb_wire_write_big_endian(out, 8, (uint64_t)value.i64);
        return TB_OK;
    case TB_DECIMAL:
        encode_decimal(value.decimal, out);
        return TB_OK;
    case TB_STRING:
    case TB_BYTES:
        tb_wire_write_sized(out, tb_value_bytes(value));
        return TB_OK;
    case TB_TIMESTAMP:
        return encode_timestamp(type, value.i64, out, err);
    case TB_ROW:
        return tb_row_encode(type, value, out, err);
    default:
        return encode_container(type, value, out, err);
    }
}

/* The bitmap ends with its last set bit, as Java's does, so that equal keys have equal bytes. */
static void encode_nulls(tb_value row, const uint32_t *order, tb_buffer *out)
{
    uint32_t end = row.size;
    while (end && !row.items[order ? order[end - 1] : end - 1].is_null)
        end--;
    tb_varint_put(out, (end + 7) / 8);
    for (uint32_t first = 0; first < end; first += 8) {
        uint8_t byte = 0;
        for (uint32_t place = first; place < end && place < first + 8; place++)
            byte |= (uint8_t)(row.items[order ? order[place] : place].is_null << place % 8);
        tb_buffer_append_byte(out, byte);
    }
}

tb_status tb_row_encode(const tb_type *type, tb_value row, tb_buffer *out, tb_error *err)
{
    if (row.size != type->field_count)
        return tb_error_set(err, TB_INVALID, "a row has %u fields, but its schema has %u", row.size,
                            type->field_count);
    const uint32_t *order = type->origin ? type->origin->wire_order : NULL;
    tb_varint_put(out, row.size);
    encode_nulls(row, order, out);
    for (uint32_t place = 0; place < row.size; place++) {
        uint32_t i = order ? order[place] : place;
        const tb_field *field = &type->fields[i];
        if (row.items[i].is_null && !field->type.nullable)
            return tb_error_set(err, TB_INVALID, "field '%s' is null, but is declared NOT NULL",
                                field->name);
        tb_status status =
            row.items[i].is_null ? TB_OK : encode_value(&field->type, row.items[i], out, err);
        if (status != TB_OK)
            return tb_error_wrap(err, status, "field '%s'", field->name);
    }
    return tb_buffer_check(out, err);
}
