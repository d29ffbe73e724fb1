/* Unsigned numbers in seven-bit groups, low group first, and a reader that checks its bounds. */
#ifndef TB_EXCHANGE_VARINT_H
#define TB_EXCHANGE_VARINT_H

#include <tiebeam/buffer.h>

static inline void tb_varint_put(tb_buffer *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        tb_buffer_append_byte(out, (uint8_t)(number | 0x80));
    tb_buffer_append_byte(out, (uint8_t)number);
}

/* Keeps small negative numbers short. */
static inline void tb_varint_put_signed(tb_buffer *out, int64_t number)
{
    tb_varint_put(out, ((uint64_t)number << 1) ^ (uint64_t)(number >> 63));
}

/* A read past the end sets `failed`, which stays set, and gives zero or NULL. */
typedef struct tb_unread {
    tb_bytes rest;
    bool failed;
} tb_unread;

static inline const char *tb_unread_bytes(tb_unread *in, uint64_t size)
{
    if (in->failed || size > in->rest.size) {
        in->failed = true;
        return NULL;
    }
    const char *data = in->rest.data;
    if (size)
        in->rest = tb_bytes_of(data + size, in->rest.size - size);
    return data;
}

static inline uint8_t tb_unread_byte(tb_unread *in)
{
    const char *byte = tb_unread_bytes(in, 1);
    return byte ? (uint8_t)*byte : 0;
}

static inline uint64_t tb_unread_varint(tb_unread *in)
{
    uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint8_t byte = tb_unread_byte(in);
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    in->failed = true;
    return 0;
}

static inline int64_t tb_unread_signed(tb_unread *in)
{
    uint64_t number = tb_unread_varint(in);
    return (int64_t)((number >> 1) ^ (0 - (number & 1)));
}

#endif
