/* Decimals and nested values as bytes, which a block stores as it does strings. */
#include "exchange/format.h"

static uint64_t copy_bytes(uint64_t size)
{
    return (size + 8) & ~(uint64_t)7;
}

uint64_t tb_value_heap_bytes(const tb_type *type, tb_value value)
{
    if (value.is_null || tb_kind_is_number(type->kind))
        return 0;
    if (tb_kind_is_blob(type->kind))
        return copy_bytes(value.size);
    if (type->kind == TB_DECIMAL)
        return copy_bytes(sizeof(tb_decimal));

    uint64_t bytes = value.size * sizeof(tb_value);
    for (uint32_t i = 0; i < value.size; i++)
        bytes += tb_value_heap_bytes(tb_item_type(type, i), value.items[i]);
    return bytes;
}

void tb_value_flatten(const tb_type *type, tb_value value, tb_buffer *out)
{
    tb_buffer_append_byte(out, !value.is_null);
    if (value.is_null)
        return;
    if (tb_kind_is_number(type->kind)) {
        tb_varint_put_signed(out, value.i64);
    } else if (tb_kind_is_blob(type->kind)) {
        tb_varint_put(out, value.size);
        tb_buffer_append(out, value.data, value.size);
    } else if (type->kind == TB_DECIMAL) {
        tb_varint_put_signed(out, (int64_t)value.decimal->low);
        tb_varint_put_signed(out, value.decimal->high);
        tb_varint_put(out, (uint64_t)value.decimal->scale);
    } else {
        tb_varint_put(out, value.size);
        for (uint32_t i = 0; i < value.size; i++)
            tb_value_flatten(tb_item_type(type, i), value.items[i], out);
    }
}

static bool unflatten_decimal(tb_unread *in, tb_arena *arena, tb_value *out)
{
    tb_decimal *decimal = tb_arena_alloc(arena, sizeof *decimal);
    if (!decimal)
        return false;
    decimal->low = (uint64_t)tb_unread_signed(in);
    decimal->high = tb_unread_signed(in);
    uint64_t scale = tb_unread_varint(in);
    in->failed |= scale > TB_MAX_DECIMAL_DIGITS;
    decimal->scale = (int32_t)scale;
    *out = tb_decimal_value(decimal);
    return true;
}

static bool unflatten_items(const tb_type *type, tb_unread *in, tb_arena *arena, tb_value *out)
{
    uint64_t count = tb_unread_varint(in);
    bool is_repeated = type->kind != TB_ROW && type->kind != TB_KV;
    bool fits_type = is_repeated ? count % type->field_count == 0 : count == type->field_count;
    /* Each item takes a byte at least, which bounds the allocation. */
    if (!fits_type || count > in->rest.size) {
        in->failed = true;
        return true;
    }
    tb_value *items = tb_arena_alloc(arena, count * sizeof *items);
    if (!items)
        return false;
    for (size_t i = 0; i < count && !in->failed; i++)
        if (!tb_value_unflatten(tb_item_type(type, i), in, arena, &items[i]))
            return false;
    *out = tb_nested(items, count);
    return true;
}

bool tb_value_unflatten(const tb_type *type, tb_unread *in, tb_arena *arena, tb_value *out)
{
    *out = tb_null();
    if (!tb_unread_byte(in))
        return true;
    if (tb_kind_is_number(type->kind)) {
        *out = tb_integer(tb_unread_signed(in));
        return true;
    }
    if (tb_kind_is_blob(type->kind)) {
        uint64_t size = tb_unread_varint(in);
        *out = tb_blob(tb_unread_bytes(in, size), size);
        return true;
    }
    return type->kind == TB_DECIMAL ? unflatten_decimal(in, arena, out)
                                    : unflatten_items(type, in, arena, out);
}
