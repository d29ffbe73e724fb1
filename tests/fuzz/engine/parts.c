#include "data/wire.h"
#include "engine/engine.h"

bool take_field(tb_bytes *in, wire_field *out)
{
    tb_bytes rest = *in;
    if (!tb_varint_take(&rest, &out->tag) || out->tag >> 3 == 0)
        return false;
    tb_bytes after_tag = rest;
    uint64_t number;
    if ((out->tag & 7) == WIRE_VARINT && tb_varint_take(&rest, &number))
        out->content = tb_bytes_of(after_tag.data, after_tag.size - rest.size);
    else if ((out->tag & 7) != WIRE_SIZED || !tb_wire_read_sized(&rest, &out->content))
        return false;
    return tb_wire_take(in, in->size - rest.size, &out->whole);
}

bool next_part(tb_bytes *rest, uint32_t number, tb_arena *arena, tb_bytes *out)
{
    for (wire_field field; take_field(rest, &field);) {
        if (field.tag != (number << 3 | WIRE_SIZED))
            continue;
        size_t size = field.content.size;
        *out = tb_bytes_of(memcpy(present(tb_arena_alloc(arena, size)), field.content.data, size),
                           size);
        return true;
    }
    return false;
}

tb_bytes part(tb_bytes input, uint32_t number, tb_arena *arena)
{
    tb_bytes found = tb_bytes_of("", 0);
    next_part(&input, number, arena, &found);
    return found;
}

const char *text_part(tb_bytes input, uint32_t number, tb_arena *arena)
{
    tb_bytes found = part(input, number, arena);
    return present(tb_arena_copy(arena, found.data, strnlen(found.data, found.size)));
}
