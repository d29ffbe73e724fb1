#include "files/stream/codec.h"

enum {
    STEP_BYTES = 256 << 10
};

static const tb_codec *const codecs[] = {&tb_gzip, &tb_zstd, &tb_bzip2, &tb_lz4, &tb_xz};

const tb_codec *tb_codec_with_suffix(const char *suffix)
{
    for (size_t i = 0; i < TB_COUNT(codecs); i++)
        if (strcmp(codecs[i]->suffix, suffix) == 0)
            return codecs[i];
    return NULL;
}

const tb_codec *tb_codec_named(const char *name)
{
    for (size_t i = 0; i < TB_COUNT(codecs); i++)
        if (strcmp(codecs[i]->name, name) == 0)
            return codecs[i];
    return NULL;
}

static bool has_at(tb_bytes head, size_t at, const char *magic, size_t size)
{
    return head.size >= at + size && memcmp(head.data + at, magic, size) == 0;
}

const tb_codec *tb_codec_detect(tb_bytes head)
{
    if (has_at(head, 0, "\x1f\x8b", 2))
        return &tb_gzip;
    /* The default level's. Those of the others are text too. */
    if (has_at(head, 0, "\x78\x9c", 2))
        return &tb_zlib;
    /* The second is a skippable frame, with which pzstd begins. */
    if (has_at(head, 0, "\x28\xb5\x2f\xfd", 4) ||
        (has_at(head, 1, "\x2a\x4d\x18", 3) && (head.data[0] & 0xf0) == 0x50))
        return &tb_zstd;
    if (has_at(head, 0, "\x04\x22\x4d\x18", 4))
        return &tb_lz4;
    if (has_at(head, 0, "\xfd\x37\x7a\x58\x5a", 5))
        return &tb_xz;
    /* "BZh" could be text, so look for the mark of a first block, or of an empty stream. */
    if (has_at(head, 0, "BZh", 3) &&
        (has_at(head, 4, "1AY&SY", 6) || has_at(head, 4, "\x17\x72\x45\x38\x50\x90", 6)))
        return &tb_bzip2;
    return NULL;
}

static tb_status step_into(const tb_codec *codec, void *stream, bool compress, tb_flow *flow,
                           tb_buffer *out, tb_error *err)
{
    flow->out = tb_buffer_reserve(out, STEP_BYTES);
    flow->room = STEP_BYTES;
    if (!flow->out)
        return tb_error_nomem(err);
    const char *problem = codec->step(stream, compress, flow);
    out->size += STEP_BYTES - flow->room;
    if (problem && compress)
        return tb_error_set(err, TB_INTERNAL, "%s compression failed: %s", codec->name, problem);
    if (problem)
        return tb_error_set(err, TB_INVALID, "the %s data is corrupt: %s", codec->name, problem);
    return TB_OK;
}

tb_status tb_codec_compress(const tb_codec *codec, void *stream, tb_bytes in, bool is_last,
                            tb_buffer *out, tb_error *err)
{
    tb_flow flow = {.in = in, .is_last = is_last};
    while (is_last ? !flow.ended : flow.in.size > 0)
        TB_TRY(step_into(codec, stream, true, &flow, out, err));
    return TB_OK;
}

tb_status tb_codec_expand(const tb_codec *codec, tb_bytes in, size_t limit, tb_buffer *out,
                          tb_error *err)
{
    void *stream = codec->open(false);
    if (!stream)
        return tb_error_nomem(err);
    tb_flow flow = {.in = in};
    tb_status status = TB_OK;
    while (status == TB_OK && !flow.ended) {
        size_t unread = flow.in.size;
        status = step_into(codec, stream, false, &flow, out, err);
        if (status == TB_OK && out->size > limit)
            status = tb_error_set(err, TB_UNSUPPORTED, "it expands to over %zu bytes", limit);
        if (status == TB_OK && !flow.ended && flow.room == STEP_BYTES && flow.in.size == unread)
            status = tb_error_set(err, TB_INVALID, "the %s data is truncated", codec->name);
    }
    codec->close(stream, false);
    return status;
}
