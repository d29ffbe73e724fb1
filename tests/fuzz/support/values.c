#include "support/values.h"

#include <math.h>

#include "common/parse.h"
#include "common/print.h"
#include "data/wire.h"
#include "util/utf8.h"

/* Zero once the choices run out. */
static uint64_t draw_bits(tb_bytes *choices, size_t width)
{
    uint64_t bits;
    return tb_wire_read_big_endian(choices, width, &bits) ? bits : 0;
}

/* Small numbers and the ends of the range are as likely as all the rest. */
static int64_t draw_integer(tb_bytes *choices, size_t width)
{
    int64_t most = (int64_t)(UINT64_MAX >> (65 - 8 * width));
    int8_t small = (int8_t)draw_bits(choices, 1);
    if (small % 4 == 1)
        return small & 4 ? most - (small >> 3) : -most - 1 + (small >> 3);
    if (small % 4 != 3)
        return small / 2;
    size_t spare = 64 - 8 * width;
    return (int64_t)(draw_bits(choices, width) << spare) >> spare;
}

static tb_int128 decimal_limit(const tb_type *type)
{
    return tb_power_of_ten(type->precision ? type->precision : TB_MAX_DECIMAL_DIGITS);
}

static tb_value draw_decimal(const tb_type *type, tb_bytes *choices, tb_arena *arena)
{
    uint64_t form = draw_bits(choices, 1);
    tb_int128 limit = decimal_limit(type);
    tb_int128 unscaled = draw_integer(choices, 8);
    if (form % 3 == 1)
        unscaled *= draw_integer(choices, 8);
    if (form % 3 == 2)
        unscaled = unscaled < 0 ? -limit - unscaled : limit - 1 - unscaled;
    tb_decimal *decimal = present(tb_arena_alloc(arena, sizeof *decimal));
    int32_t scale =
        type->precision ? type->scale : (int32_t)(form / 3 % (TB_MAX_DECIMAL_DIGITS + 1));
    *decimal = tb_decimal_of(unscaled % limit, scale);
    return tb_decimal_value(decimal);
}

static tb_value draw_blob(const tb_type *type, tb_bytes *choices, tb_arena *arena)
{
    tb_bytes bytes;
    if (!tb_wire_take(choices, draw_bits(choices, 1) % 40, &bytes))
        bytes = tb_bytes_of("", 0);
    size_t size = type->kind == TB_STRING ? tb_utf8_valid_prefix(bytes) : bytes.size;
    return tb_blob(memcpy(present(tb_arena_alloc(arena, size)), bytes.data, size), size);
}

static tb_value draw_items(const tb_type *type, tb_bytes *choices, tb_arena *arena)
{
    bool repeats = type->kind != TB_ROW && type->kind != TB_KV;
    size_t count = type->field_count * (repeats ? draw_bits(choices, 1) % 4 : 1);
    tb_value *items = present(tb_arena_array(arena, count, sizeof *items));
    for (size_t i = 0; i < count; i++)
        items[i] = draw_value(tb_item_type(type, i), choices, arena);
    return tb_nested(items, count);
}

tb_value draw_value(const tb_type *type, tb_bytes *choices, tb_arena *arena)
{
    if (type->nullable && draw_bits(choices, 1) % 8 == 7)
        return tb_null();
    switch (type->kind) {
    case TB_BOOLEAN:
        return tb_integer((int64_t)(draw_bits(choices, 1) & 1));
    case TB_TINYINT:
    case TB_SMALLINT:
    case TB_INT:
        return tb_integer(draw_integer(choices, (size_t)1 << (type->kind - TB_TINYINT)));
    case TB_FLOAT:
        return tb_real((float)tb_integer((int64_t)draw_bits(choices, 8)).f64);
    case TB_DOUBLE:
        return tb_integer((int64_t)draw_bits(choices, 8));
    case TB_DECIMAL:
        return draw_decimal(type, choices, arena);
    case TB_STRING:
    case TB_BYTES:
        return draw_blob(type, choices, arena);
    default:
        return tb_kind_is_nested(type->kind) ? draw_items(type, choices, arena)
                                             : tb_integer(draw_integer(choices, 8));
    }
}

static bool decimal_is_valid(const tb_type *type, const tb_decimal *decimal)
{
    tb_int128 unscaled = tb_decimal_unscaled(decimal);
    if (unscaled >= decimal_limit(type) || unscaled <= -decimal_limit(type))
        return false;
    return type->precision ? decimal->scale == type->scale
                           : decimal->scale >= 0 && decimal->scale <= TB_MAX_DECIMAL_DIGITS;
}

static bool is_valid(const tb_type *type, tb_value value)
{
    switch (type->kind) {
    case TB_BOOLEAN:
        return value.i64 == 0 || value.i64 == 1;
    case TB_FLOAT:
        return isnan(value.f64) || value.f64 == (float)value.f64;
    case TB_DECIMAL:
        return decimal_is_valid(type, value.decimal);
    case TB_STRING:
        return tb_utf8_valid_prefix(tb_value_bytes(value)) == value.size;
    case TB_MAP:
        return value.size % 2 == 0;
    case TB_ROW:
    case TB_KV:
        return value.size == type->field_count;
    default:
        return !tb_kind_is_integer(type->kind) || tb_integer_fits(value.i64, type->kind);
    }
}

void require_valid(const tb_type *type, tb_value value)
{
    require(value.is_null ? type->nullable : is_valid(type, value),
            "a value of kind %u is %s, which its type forbids", type->kind,
            value.is_null ? "null" : "out of range or malformed");
    for (uint32_t i = 0; !value.is_null && tb_kind_is_nested(type->kind) && i < value.size; i++)
        require_valid(tb_item_type(type, i), value.items[i]);
}

static bool is_same(const tb_type *type, tb_value a, tb_value b)
{
    if (a.is_null || b.is_null)
        return a.is_null == b.is_null;
    if (type->kind == TB_STRING || type->kind == TB_BYTES)
        return tb_bytes_equal(tb_value_bytes(a), tb_value_bytes(b));
    if (type->kind == TB_DECIMAL)
        return a.decimal->scale == b.decimal->scale &&
               tb_decimal_unscaled(a.decimal) == tb_decimal_unscaled(b.decimal);
    if (!tb_kind_is_nested(type->kind))
        return a.i64 == b.i64 || ((type->kind == TB_FLOAT || type->kind == TB_DOUBLE) &&
                                  isnan(a.f64) && isnan(b.f64));
    bool same = a.size == b.size;
    for (uint32_t i = 0; same && i < a.size; i++)
        same = is_same(tb_item_type(type, i), a.items[i], b.items[i]);
    return same;
}

void require_same(const tb_type *type, tb_value a, tb_value b)
{
    if (is_same(type, a, b))
        return;
    tb_buffer text = {0};
    tb_print_json(type, a, &text);
    tb_buffer_printf(&text, " became ");
    tb_print_json(type, b, &text);
    finding("%s", tb_buffer_text(&text));
}
