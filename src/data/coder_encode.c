#include "data/coder.h"

#include "data/row_coder.h"
#include "data/windowed.h"
#include "data/wire.h"

static tb_status encode(const tb_coder *coder, bool outer, tb_value value, tb_buffer *out,
                        tb_error *err);

static void encode_bytes(bool outer, tb_value value, tb_buffer *out)
{
    if (!outer)
        tb_varint_put(out, value.size);
    tb_buffer_append(out, value.data, value.size);
}

/* The stream's own element coder may differ from this one by a length prefix. */
static tb_status encode_stream(const tb_coder *coder, const tb_stream *stream, tb_buffer *out,
                               tb_error *err)
{
    if (stream->state_token.size || stream->source)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "an iterable that the runner pages cannot be "
                            "emitted whole; read it with a cursor");
    size_t count_at = out->size;
    tb_wire_write_big_endian(out, 4, 0);
    uint32_t count = 0;
    tb_arena arena = {0};
    tb_status status = tb_buffer_check(out, err);
    for (tb_bytes rest = stream->encoded; rest.size && status == TB_OK; count++) {
        tb_value element;
        status = tb_coder_decode(stream->element_coder, &rest, &arena, &element, err);
        if (status == TB_OK)
            status = encode(coder->components[0], false, element, out, err);
        tb_arena_reset(&arena);
    }
    tb_arena_deinit(&arena);
    for (size_t i = 0; i < 4 && status == TB_OK; i++)
        out->data[count_at + i] = (char)(count >> (24 - 8 * i));
    return status;
}

static tb_status encode_iterable(const tb_coder *coder, tb_value value, tb_buffer *out,
                                 tb_error *err)
{
    if (value.is_stream)
        return encode_stream(coder, value.stream, out, err);
    tb_wire_write_big_endian(out, 4, value.size);
    for (uint32_t i = 0; i < value.size; i++)
        TB_TRY(encode(coder->components[0], false, value.items[i], out, err));
    return TB_OK;
}

static tb_status encode_pair(const tb_coder *coder, bool outer, tb_value value, tb_buffer *out,
                             tb_error *err)
{
    if (value.size != 2)
        return tb_error_set(err, TB_INVALID, "a KV has %u items instead of 2", value.size);
    if (coder->kind == TB_CODER_SHARDED_KEY) {
        encode_bytes(false, value.items[0], out);
        return encode(coder->components[0], false, value.items[1], out, err);
    }
    TB_TRY(encode(coder->components[0], false, value.items[0], out, err));
    if (!tb_coder_is_window(coder->components[1]))
        return encode(coder->components[1], outer, value.items[1], out, err);
    if (value.items[1].is_null || value.items[1].is_stream || value.items[1].size != 2)
        return tb_error_set(err, TB_INVALID, "a KV's value is not a window");
    tb_window_encode(coder->components[1], tb_window_from_value(value.items[1]), out);
    return TB_OK;
}

/* Leaves one byte for the length, which is enough for most values, and moves the rest if not. */
static tb_status encode_length_prefixed(const tb_coder *coder, tb_value value, tb_buffer *out,
                                        tb_error *err)
{
    size_t start = out->size;
    tb_buffer_append_byte(out, 0);
    TB_TRY(encode(coder->components[0], true, value, out, err));
    if (out->failed || !tb_buffer_reserve(out, 10))
        return tb_error_nomem(err);

    size_t size = out->size - start - 1;
    size_t width = 1;
    while (size >> 7 * width)
        width++;
    if (width > 1)
        memmove(out->data + start + width, out->data + start + 1, size);
    out->size = start;
    tb_varint_put(out, size);
    out->size += size;
    return TB_OK;
}

static tb_status encode(const tb_coder *coder, bool outer, tb_value value, tb_buffer *out,
                        tb_error *err)
{
    if (value.is_null && !coder->type.nullable)
        return tb_error_set(err, TB_INVALID, "an element is null, but its type is not nullable");
    switch (coder->kind) {
    case TB_CODER_BYTES:
    case TB_CODER_STRING:
    case TB_CODER_OPAQUE:
        encode_bytes(outer, value, out);
        return TB_OK;
    case TB_CODER_BOOL:
        tb_buffer_append_byte(out, value.i64 != 0);
        return TB_OK;
    case TB_CODER_VARINT:
        tb_varint_put(out, (uint64_t)value.i64);
        return TB_OK;
    case TB_CODER_DOUBLE:
        tb_wire_write_big_endian(out, 8, (uint64_t)value.i64);
        return TB_OK;
    case TB_CODER_ROW:
        return tb_row_encode(&coder->type, value, out, err);
    case TB_CODER_KV:
    case TB_CODER_SHARDED_KEY:
        return encode_pair(coder, outer, value, out, err);
    case TB_CODER_ITERABLE:
    case TB_CODER_STATE_BACKED_ITERABLE:
        return encode_iterable(coder, value, out, err);
    case TB_CODER_NULLABLE:
        tb_buffer_append_byte(out, !value.is_null);
        return value.is_null ? TB_OK : encode(coder->components[0], outer, value, out, err);
    case TB_CODER_LENGTH_PREFIX:
        return encode_length_prefixed(coder, value, out, err);
    case TB_CODER_GLOBAL_WINDOW:
        return TB_OK;
    default:
        return tb_error_set(err, TB_UNSUPPORTED, "%s cannot be part of an element", coder->urn);
    }
}

tb_status tb_coder_encode(const tb_coder *coder, tb_value value, tb_buffer *out, tb_error *err)
{
    TB_TRY(encode(coder, false, value, out, err));
    return tb_buffer_check(out, err);
}

tb_status tb_coder_encode_outer(const tb_coder *coder, tb_value value, tb_buffer *out,
                                tb_error *err)
{
    TB_TRY(encode(coder, true, value, out, err));
    return tb_buffer_check(out, err);
}
