#include "worker/elements.h"

#include "data/wire.h"

enum {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_SIZED = 2,
    WIRE_FIXED32 = 5,
};

/* Field numbers. In Timers, the family pushes the last two along by one. */
enum {
    ELEMENTS_DATA = 1,
    ELEMENTS_TIMERS = 2,
    PART_INSTRUCTION = 1,
    PART_TRANSFORM = 2,
    PART_TIMER_FAMILY = 3,
    PART_PAYLOAD = 3,
    PART_IS_LAST = 4,
};

typedef struct field {
    uint64_t number;
    uint64_t integer;
    tb_scatter bytes;
} field;

static bool read_varint(tb_scatter *in, uint64_t *out)
{
    *out = 0;
    for (unsigned shift = 0; shift < 64 && in->size; shift += 7) {
        uint8_t byte = (uint8_t)*tb_scatter_next(in, 1).data;
        *out |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static bool read_field(tb_scatter *in, field *out)
{
    uint64_t key, size;
    if (!read_varint(in, &key))
        return false;
    *out = (field){.number = key >> 3};
    switch (key & 7) {
    case WIRE_VARINT:
        return read_varint(in, &out->integer);
    case WIRE_SIZED:
        return read_varint(in, &size) && tb_scatter_take(in, size, &out->bytes);
    case WIRE_FIXED64:
        return tb_scatter_take(in, 8, &out->bytes);
    case WIRE_FIXED32:
        return tb_scatter_take(in, 4, &out->bytes);
    default:
        return false;
    }
}

static const char *copy_text(tb_scatter in, tb_arena *arena)
{
    char *text = tb_arena_array(arena, in.size + 1, 1);
    for (char *end = text; end && in.size;) {
        tb_bytes run = tb_scatter_next(&in, SIZE_MAX);
        end = mempcpy(end, run.data, run.size);
    }
    return text;
}

static tb_status malformed(tb_error *err)
{
    return tb_error_set(err, TB_INVALID, "the runner sent a malformed Elements message");
}

static tb_status read_part(tb_scatter in, bool is_timers, tb_arena *arena, tb_elements_part *out,
                           tb_error *err)
{
    *out = (tb_elements_part){"", "", ""};
    uint64_t shift = is_timers;
    for (field next; in.size;) {
        if (!read_field(&in, &next))
            return malformed(err);
        if (next.number == PART_INSTRUCTION)
            out->instruction_id = copy_text(next.bytes, arena);
        else if (next.number == PART_TRANSFORM)
            out->transform_id = copy_text(next.bytes, arena);
        else if (next.number == PART_PAYLOAD + shift)
            out->payload = next.bytes;
        else if (next.number == PART_IS_LAST + shift)
            out->is_last = next.integer != 0;
        else if (next.number == PART_TIMER_FAMILY)
            out->timer_family = copy_text(next.bytes, arena);
    }
    if (!out->instruction_id || !out->transform_id || !out->timer_family)
        return tb_error_nomem(err);
    return is_timers && !*out->timer_family ? malformed(err) : TB_OK;
}

tb_status tb_elements_next(tb_scatter *message, tb_arena *arena, tb_elements_part *out,
                           tb_error *err)
{
    *out = (tb_elements_part){0};
    for (field next; message->size;) {
        if (!read_field(message, &next))
            return malformed(err);
        if (next.number == ELEMENTS_DATA || next.number == ELEMENTS_TIMERS)
            return read_part(next.bytes, next.number == ELEMENTS_TIMERS, arena, out, err);
    }
    return TB_OK;
}

static void write_key(tb_buffer *out, unsigned number, unsigned wire_type, uint64_t value)
{
    tb_buffer_append_byte(out, (uint8_t)(number << 3 | wire_type));
    tb_varint_put(out, value);
}

static void write_text(tb_buffer *out, unsigned number, const char *text)
{
    write_key(out, number, WIRE_SIZED, strlen(text));
    tb_buffer_append(out, text, strlen(text));
}

void tb_elements_begin(const tb_elements_part *part, tb_buffer *out)
{
    bool is_timers = *part->timer_family;
    tb_buffer head = {0};
    write_text(&head, PART_INSTRUCTION, part->instruction_id);
    write_text(&head, PART_TRANSFORM, part->transform_id);
    if (is_timers)
        write_text(&head, PART_TIMER_FAMILY, part->timer_family);
    write_key(&head, PART_IS_LAST + is_timers, WIRE_VARINT, part->is_last);
    write_key(&head, PART_PAYLOAD + is_timers, WIRE_SIZED, part->payload.size);

    write_key(out, is_timers ? ELEMENTS_TIMERS : ELEMENTS_DATA, WIRE_SIZED,
              head.size + part->payload.size);
    tb_buffer_append(out, head.data, head.size);
    out->failed |= head.failed;
    tb_buffer_deinit(&head);
}
