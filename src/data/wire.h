/* The primitives of Beam's encodings. Reads are bounds-checked, and return false when the input is
 * short or malformed. */
#ifndef TB_DATA_WIRE_H
#define TB_DATA_WIRE_H

#include "util/varint.h"

/* Reading consumes from the front of a tb_bytes. */
TB_MUST_CHECK static inline bool tb_wire_take(tb_bytes *in, size_t size, tb_bytes *out)
{
    if (size > in->size)
        return false;
    *out = tb_bytes_of(in->data, size);
    if (size) {
        in->data += size;
        in->size -= size;
    }
    return true;
}

TB_MUST_CHECK static inline bool tb_wire_read_big_endian(tb_bytes *in, size_t width, uint64_t *out)
{
    tb_bytes bytes;
    if (!tb_wire_take(in, width, &bytes))
        return false;
    *out = 0;
    for (size_t i = 0; i < width; i++)
        *out = *out << 8 | (uint8_t)bytes.data[i];
    return true;
}

/* A varint length, then that many bytes. */
TB_MUST_CHECK static inline bool tb_wire_read_sized(tb_bytes *in, tb_bytes *out)
{
    uint64_t size;
    return tb_varint_take(in, &size) && tb_wire_take(in, size, out);
}

/* Timestamps have their sign bit flipped, so that they sort as bytes. */
TB_MUST_CHECK static inline bool tb_wire_read_instant(tb_bytes *in, int64_t *ms)
{
    uint64_t bits;
    if (!tb_wire_read_big_endian(in, 8, &bits))
        return false;
    *ms = (int64_t)(bits ^ UINT64_C(1) << 63);
    return true;
}

static inline void tb_wire_write_big_endian(tb_buffer *out, size_t width, uint64_t value)
{
    uint8_t bytes[8];
    for (size_t i = 0; i < width; i++)
        bytes[i] = (uint8_t)(value >> 8 * (width - 1 - i));
    tb_buffer_append(out, bytes, width);
}

static inline void tb_wire_write_sized(tb_buffer *out, tb_bytes bytes)
{
    tb_varint_put(out, bytes.size);
    tb_buffer_append(out, bytes.data, bytes.size);
}

static inline void tb_wire_write_instant(tb_buffer *out, int64_t ms)
{
    tb_wire_write_big_endian(out, 8, (uint64_t)ms ^ UINT64_C(1) << 63);
}

#endif
