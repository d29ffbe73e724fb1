#include "common/key.h"

#include <math.h>

#include "common/decimal.h"
#include "util/varint.h"

/* A value starts with a tag byte. A number's tag gives the count of little-endian bytes after it,
 * so small integers make short keys. Strings and nested values start with their size, as a number.
 */
enum {
    TAG_NULL = 0,
    TAG_NUMBER = 1
};

bool tb_key_supports(const tb_type *type)
{
    for (uint32_t i = 0; i < type->field_count; i++)
        if (!tb_key_supports(&type->fields[i].type))
            return false;
    return type->kind != TB_MAP && type->kind != TB_ITERABLE;
}

static void append_number(uint64_t number, tb_buffer *out)
{
    char *room = tb_buffer_reserve(out, 9);
    if (!room)
        return;
    size_t width = number ? 8 - (size_t)__builtin_clzll(number) / 8 : 0;
    room[0] = (char)(TAG_NUMBER + width);
    for (size_t i = 0; i < 8; i++)
        room[1 + i] = (char)(number >> 8 * i);
    out->size += 1 + width;
}

void tb_key_append(const tb_type *type, tb_value value, tb_buffer *out)
{
    if (value.is_null) {
        tb_buffer_append_byte(out, TAG_NULL);
    } else if (type->kind == TB_STRING || type->kind == TB_BYTES) {
        append_number(value.size, out);
        tb_buffer_append(out, value.data, value.size);
    } else if (type->kind == TB_FLOAT || type->kind == TB_DOUBLE) {
        tb_value canonical = tb_real(isnan(value.f64) ? NAN : value.f64 + 0.0);
        append_number((uint64_t)canonical.i64, out);
    } else if (type->kind == TB_DECIMAL) {
        tb_decimal trimmed = tb_decimal_trim(value.decimal);
        append_number((uint64_t)trimmed.scale, out);
        append_number(trimmed.low, out);
        append_number(tb_zigzag(trimmed.high), out);
    } else if (tb_kind_is_nested(type->kind)) {
        append_number(value.size, out);
        for (uint32_t i = 0; i < value.size; i++)
            tb_key_append(tb_item_type(type, i), value.items[i], out);
    } else {
        append_number(tb_zigzag(value.i64), out);
    }
}
