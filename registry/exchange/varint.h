/* A reader of bytes and varints that is checked once, at the end. */
#ifndef TB_EXCHANGE_VARINT_H
#define TB_EXCHANGE_VARINT_H

#include "util/varint.h"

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
    in->failed = in->failed || !tb_varint_take(&in->rest, &number);
    return in->failed ? 0 : number;
}

static inline int64_t tb_unread_signed(tb_unread *in)
{
    return tb_unzigzag(tb_unread_varint(in));
}

#endif
