/* Unsigned numbers in seven-bit groups, low group first, as in protobuf, Beam and Avro. */
#ifndef TB_UTIL_VARINT_H
#define TB_UTIL_VARINT_H

#include <tiebeam/buffer.h>

enum {
    TB_VARINT_MAX_BYTES = 10
};

static inline void tb_varint_put(tb_buffer *out, uint64_t value)
{
    char *room = tb_buffer_reserve(out, TB_VARINT_MAX_BYTES);
    if (!room)
        return;
    for (; value >= 0x80; value >>= 7)
        *room++ = (char)(value | 0x80);
    *room++ = (char)value;
    out->size = (size_t)(room - out->data);
}

/* Consumes from the front of `in`. False if that ends first, or the number exceeds 64 bits. */
TB_MUST_CHECK static inline bool tb_varint_take(tb_bytes *in, uint64_t *out)
{
    uint64_t value = 0;
    for (size_t i = 0; i < TB_VARINT_MAX_BYTES && i < in->size; i++) {
        uint8_t byte = (uint8_t)in->data[i];
        value |= (uint64_t)(byte & 0x7f) << (7 * i);
        if (byte < 0x80) {
            in->data += i + 1;
            in->size -= i + 1;
            *out = value;
            return i < TB_VARINT_MAX_BYTES - 1 || byte <= 1;
        }
    }
    return false;
}

/* Interleaves negative and positive numbers, so that both stay short. */
static inline uint64_t tb_zigzag(int64_t number)
{
    return (uint64_t)number << 1 ^ (uint64_t)(number >> 63);
}

static inline int64_t tb_unzigzag(uint64_t bits)
{
    return (int64_t)(bits >> 1 ^ -(bits & 1));
}

static inline void tb_varint_put_signed(tb_buffer *out, int64_t number)
{
    tb_varint_put(out, tb_zigzag(number));
}

#endif
