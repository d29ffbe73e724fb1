/* Mutates one field of a message, at any depth, and corrects the lengths around it. Blind changes
 * would nearly all stop at the first length that they break. */
#include "data/wire.h"
#include "engine/engine.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
__attribute__((visibility("default"))) size_t
LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

typedef struct mutation {
    tb_bytes input;
    unsigned seed;
} mutation;

static size_t below(mutation *self, size_t limit)
{
    return (size_t)rand_r(&self->seed) % limit;
}

/* False unless all of `message` is fields. Half of the time, long fields are likelier. */
static bool pick_field(mutation *self, tb_bytes message, wire_field *out)
{
    bool by_size = below(self, 2);
    size_t total = 0;
    *out = (wire_field){.whole = message, .content = message};
    for (wire_field field; take_field(&message, &field);) {
        size_t weight = by_size ? field.whole.size : 1;
        total += weight;
        if (below(self, total) < weight)
            *out = field;
    }
    return total > 0 && message.size == 0;
}

/* Some field's content: in place of an id, it makes a cycle or a reference of the wrong kind. */
static tb_bytes borrow(mutation *self)
{
    wire_field field = {.content = self->input};
    for (wire_field inner; below(self, 12) && pick_field(self, field.content, &inner);)
        field = inner;
    return field.content;
}

static void mutate_bytes(tb_bytes bytes, tb_buffer *out)
{
    size_t most = 2 * bytes.size + 64;
    char *room = present(tb_buffer_reserve(out, most));
    memcpy(room, bytes.data, bytes.size);
    out->size += LLVMFuzzerMutate((uint8_t *)room, bytes.size, most);
}

static void mutate(mutation *self, tb_bytes bytes, bool is_input, tb_buffer *out);

static void mutate_field(mutation *self, const wire_field *field, tb_buffer *out)
{
    tb_varint_put(out, field->tag);
    if ((field->tag & 7) == WIRE_VARINT) {
        uint64_t power = UINT64_C(1) << below(self, 64);
        const uint64_t numbers[] = {below(self, 16), below(self, 16), power, power - 1, -power};
        tb_varint_put(out, numbers[below(self, TB_COUNT(numbers))]);
    } else if (below(self, 48) == 0) {
        tb_wire_write_sized(out, borrow(self));
    } else {
        tb_buffer content = {0};
        mutate(self, field->content, false, &content);
        tb_wire_write_sized(out, tb_buffer_bytes(&content));
        tb_buffer_deinit(&content);
    }
}

static void mutate(mutation *self, tb_bytes bytes, bool is_input, tb_buffer *out)
{
    wire_field field;
    if (!pick_field(self, bytes, &field) || (!is_input && below(self, 24) == 0)) {
        mutate_bytes(bytes, out);
        return;
    }
    size_t start = (size_t)(field.whole.data - bytes.data);
    size_t end = start + field.whole.size;
    size_t choice = below(self, 48);
    bool drops = choice == 0, repeats = choice == 1, renumbers = choice == 2;
    tb_buffer_append(out, bytes.data, repeats ? end : start);
    if (renumbers)
        field.tag = (1 + below(self, 12)) << 3 | (field.tag & 7);
    if (!drops)
        mutate_field(self, &field, out);
    tb_buffer_append(out, bytes.data + end, bytes.size - end);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    mutation self = {tb_bytes_of(data, size), seed};
    tb_buffer out = {0};
    mutate(&self, self.input, true, &out);
    if (out.size > 0 && out.size <= max_size)
        memcpy(data, out.data, size = out.size);
    tb_buffer_deinit(&out);
    return size;
}
