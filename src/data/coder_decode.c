#include "data/coder.h"

#include "data/row_coder.h"
#include "data/windowed.h"
#include "data/wire.h"

/* In the outer encoding, a value that would end with sized bytes leaves out their size. */
static tb_status decode(const tb_coder *coder, bool outer, tb_bytes *in, tb_arena *arena,
                        tb_value *out, tb_error *err);

static tb_status malformed(const tb_coder *coder, tb_error *err)
{
    return tb_error_set(err, TB_INVALID, "a value in %s is cut short or malformed", coder->urn);
}

static tb_status decode_bytes(const tb_coder *coder, bool outer, tb_bytes *in, tb_value *out,
                              tb_error *err)
{
    tb_bytes bytes;
    if (!(outer ? tb_wire_take(in, in->size, &bytes) : tb_wire_read_sized(in, &bytes)) ||
        bytes.size > INT32_MAX)
        return malformed(coder, err);
    *out = tb_blob(bytes.data, bytes.size);
    return TB_OK;
}

/* Consumes `count` elements, and gives their bytes. Only decoding finds where they end. */
static tb_status take_elements(const tb_coder *coder, uint64_t count, tb_bytes *in, tb_bytes *out,
                               tb_error *err)
{
    if (count > in->size)
        return malformed(coder, err);
    tb_bytes start = *in;
    tb_arena discarded = {0};
    tb_status status = TB_OK;
    for (tb_value element; count && status == TB_OK; count--) {
        status = decode(coder->components[0], false, in, &discarded, &element, err);
        tb_arena_reset(&discarded);
    }
    tb_arena_deinit(&discarded);
    *out = tb_bytes_of(start.data, start.size - in->size);
    return status;
}

/* Counted runs, ended by 0, or by -1 and a state token. */
static tb_status take_runs(const tb_coder *coder, tb_bytes *in, tb_buffer *joined, tb_bytes *token,
                           tb_error *err)
{
    for (uint64_t count; tb_varint_take(in, &count);) {
        if (count == 0 || (count == UINT64_MAX && tb_wire_read_sized(in, token)))
            return tb_buffer_check(joined, err);
        tb_bytes run;
        TB_TRY(take_elements(coder, count, in, &run, err));
        tb_buffer_append(joined, run.data, run.size);
    }
    return malformed(coder, err);
}

static tb_status decode_runs(const tb_coder *coder, tb_bytes *in, tb_arena *arena,
                             tb_stream *stream, tb_error *err)
{
    tb_buffer joined = {0};
    tb_status status = take_runs(coder, in, &joined, &stream->state_token, err);
    if (status == TB_OK) {
        stream->encoded = tb_bytes_of(tb_arena_copy(arena, joined.data, joined.size), joined.size);
        status = stream->encoded.data ? TB_OK : tb_error_nomem(err);
    }
    tb_buffer_deinit(&joined);
    return status;
}

static tb_status decode_iterable(const tb_coder *coder, tb_bytes *in, tb_arena *arena,
                                 tb_value *out, tb_error *err)
{
    uint64_t count;
    if (!tb_wire_read_big_endian(in, 4, &count))
        return malformed(coder, err);
    if (coder->components[0]->kind == TB_CODER_GLOBAL_WINDOW) {
        /* Its elements take no bytes, so a stream could not count them. */
        static const tb_value the_global_window = {0};
        *out = tb_nested(&the_global_window, count);
        return count <= 1 ? TB_OK : malformed(coder, err);
    }

    tb_stream *stream = tb_arena_array(arena, 1, sizeof *stream);
    if (!stream)
        return tb_error_nomem(err);
    stream->element_coder = coder->components[0];
    *out = (tb_value){.stream = stream, .is_stream = true};
    return count == UINT32_MAX ? decode_runs(coder, in, arena, stream, err)
                               : take_elements(coder, count, in, &stream->encoded, err);
}

static tb_status decode_window(const tb_coder *coder, tb_bytes *in, tb_arena *arena, tb_value *out,
                               tb_error *err)
{
    tb_window window;
    TB_TRY(tb_window_decode(coder, in, &window, err));
    tb_value *bounds = tb_arena_alloc(arena, 2 * sizeof *bounds);
    if (!bounds)
        return tb_error_nomem(err);
    *out = tb_window_to_value(window, bounds);
    return TB_OK;
}

static tb_status decode_pair(const tb_coder *coder, bool outer, tb_bytes *in, tb_arena *arena,
                             tb_value *out, tb_error *err)
{
    tb_value *items = tb_arena_alloc(arena, 2 * sizeof *items);
    if (!items)
        return tb_error_nomem(err);
    *out = tb_nested(items, 2);
    if (coder->kind == TB_CODER_SHARDED_KEY) {
        TB_TRY(decode_bytes(coder, false, in, &items[0], err));
        return decode(coder->components[0], false, in, arena, &items[1], err);
    }
    TB_TRY(decode(coder->components[0], false, in, arena, &items[0], err));
    if (tb_coder_is_window(coder->components[1]))
        return decode_window(coder->components[1], in, arena, &items[1], err);
    return decode(coder->components[1], outer, in, arena, &items[1], err);
}

static tb_status decode_number(const tb_coder *coder, tb_bytes *in, tb_value *out, tb_error *err)
{
    uint64_t bits;
    bool whole = coder->kind == TB_CODER_VARINT ? tb_varint_take(in, &bits)
                 : coder->kind == TB_CODER_DOUBLE
                     ? tb_wire_read_big_endian(in, 8, &bits)
                     : tb_wire_read_big_endian(in, 1, &bits) && bits <= 1;
    if (!whole)
        return malformed(coder, err);
    *out = tb_integer((int64_t)bits);
    return TB_OK;
}

static tb_status decode(const tb_coder *coder, bool outer, tb_bytes *in, tb_arena *arena,
                        tb_value *out, tb_error *err)
{
    tb_bytes inner;
    switch (coder->kind) {
    case TB_CODER_BYTES:
    case TB_CODER_STRING:
    case TB_CODER_OPAQUE:
        return decode_bytes(coder, outer, in, out, err);
    case TB_CODER_BOOL:
    case TB_CODER_VARINT:
    case TB_CODER_DOUBLE:
        return decode_number(coder, in, out, err);
    case TB_CODER_ROW:
        return tb_row_decode(&coder->type, in, arena, out, err);
    case TB_CODER_KV:
    case TB_CODER_SHARDED_KEY:
        return decode_pair(coder, outer, in, arena, out, err);
    case TB_CODER_ITERABLE:
    case TB_CODER_STATE_BACKED_ITERABLE:
        return decode_iterable(coder, in, arena, out, err);
    case TB_CODER_NULLABLE:
        TB_TRY(decode_number(coder, in, out, err));
        if (out->i64)
            return decode(coder->components[0], outer, in, arena, out, err);
        *out = tb_null();
        return TB_OK;
    case TB_CODER_LENGTH_PREFIX:
        if (!tb_wire_read_sized(in, &inner))
            return malformed(coder, err);
        return tb_coder_decode_outer(coder->components[0], inner, arena, out, err);
    default:
        return tb_error_set(err, TB_UNSUPPORTED, "%s cannot be part of an element", coder->urn);
    }
}

tb_status tb_coder_decode(const tb_coder *coder, tb_bytes *in, tb_arena *arena, tb_value *out,
                          tb_error *err)
{
    return decode(coder, false, in, arena, out, err);
}

tb_status tb_coder_decode_outer(const tb_coder *coder, tb_bytes in, tb_arena *arena, tb_value *out,
                                tb_error *err)
{
    TB_TRY(decode(coder, true, &in, arena, out, err));
    if (in.size)
        return tb_error_set(err, TB_INVALID, "%zu bytes follow a value in %s", in.size, coder->urn);
    return TB_OK;
}
