/* The compression libraries behind one streaming interface. A stream belongs to one thread. */
#ifndef TB_FILES_STREAM_CODEC_H
#define TB_FILES_STREAM_CODEC_H

#include <tiebeam/buffer.h>

/* A step consumes from the front of `in`, and fills the front of `out`. Both are under 2 GiB. */
typedef struct tb_flow {
    tb_bytes in;
    char *out;
    size_t room;
    bool is_last; /* To a compressor: no input follows this. */
    bool ended;   /* From either: the stream is complete, and all of its output given. */
} tb_flow;

typedef struct tb_codec {
    const char *name;
    const char *suffix;
    /* NULL when memory runs out. A decompressor reads one member or frame. */
    void *(*open)(bool compress);
    /* Returns NULL, or what is wrong. */
    const char *(*step)(void *stream, bool compress, tb_flow *flow);
    void (*close)(void *stream, bool compress);
} tb_codec;

extern const tb_codec tb_gzip, tb_zstd, tb_bzip2, tb_lz4, tb_xz;
extern const tb_codec tb_zlib;    /* Hadoop's .deflate files. It is only read. */
extern const tb_codec tb_deflate; /* With no header or checksum, as in Avro blocks. */

/* The whole-file codec with this name, or this suffix; or NULL. */
const tb_codec *tb_codec_named(const char *name);
const tb_codec *tb_codec_with_suffix(const char *suffix);

enum {
    TB_CODEC_MAGIC_BYTES = 10
};

/* The codec whose magic number starts `head`, or NULL. */
const tb_codec *tb_codec_detect(tb_bytes head);

/* Appends all that a compressor gives for `in`. */
TB_MUST_CHECK tb_status tb_codec_compress(const tb_codec *codec, void *stream, tb_bytes in,
                                          bool is_last, tb_buffer *out, tb_error *err);

/* Appends the content of one whole stream. Gives TB_UNSUPPORTED past `limit` bytes. */
TB_MUST_CHECK tb_status tb_codec_expand(const tb_codec *codec, tb_bytes in, size_t limit,
                                        tb_buffer *out, tb_error *err);

#endif
