/* Avro's binary encoding of integers and byte strings. */
#ifndef TB_FILES_AVRO_BINARY_H
#define TB_FILES_AVRO_BINARY_H

#include <tiebeam/buffer.h>

#include "util/varint.h"

enum {
    TB_AVRO_MAX_LONG_BYTES = TB_VARINT_MAX_BYTES
};

/* Each consumes from `in`, and returns false if that ends first or is malformed. */
static inline bool tb_avro_take_long(tb_bytes *in, int64_t *out)
{
    uint64_t bits;
    if (!tb_varint_take(in, &bits))
        return false;
    *out = tb_unzigzag(bits);
    return true;
}

static inline bool tb_avro_take_fixed(tb_bytes *in, uint64_t size, tb_bytes *out)
{
    if (size > in->size)
        return false;
    *out = tb_bytes_of(in->data, size);
    if (size)
        *in = tb_bytes_of(in->data + size, in->size - size);
    return true;
}

static inline bool tb_avro_take_bytes(tb_bytes *in, tb_bytes *out)
{
    int64_t size;
    return tb_avro_take_long(in, &size) && tb_avro_take_fixed(in, (uint64_t)size, out);
}

/* The count that begins each block of an array or map. A negative one has a size after it. */
static inline bool tb_avro_take_count(tb_bytes *in, uint64_t *count)
{
    int64_t number;
    if (!tb_avro_take_long(in, &number))
        return false;
    *count = number < 0 ? -(uint64_t)number : (uint64_t)number;
    return number >= 0 || tb_avro_take_long(in, &number);
}

static inline void tb_avro_put_long(int64_t number, tb_buffer *out)
{
    tb_varint_put_signed(out, number);
}

static inline void tb_avro_put_bytes(tb_bytes bytes, tb_buffer *out)
{
    tb_avro_put_long((int64_t)bytes.size, out);
    tb_buffer_append(out, bytes.data, bytes.size);
}

#endif
