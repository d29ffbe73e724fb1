/* Each compression library as a tb_codec. */
#define ZLIB_CONST
#include <bzlib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "files/stream/codec.h"

/* The most history that a file may ask a decompressor to hold. */
enum {
    MAX_WINDOW_LOG = 28
};

static void advance(tb_flow *flow, size_t unread, size_t room)
{
    if (unread < flow->in.size)
        flow->in = tb_bytes_of(flow->in.data + flow->in.size - unread, unread);
    flow->out += flow->room - room;
    flow->room = room;
}

static void *kept_if(bool is_ready, void *stream)
{
    if (is_ready)
        return stream;
    free(stream);
    return NULL;
}

static void *zlib_open(bool compress, int window_bits)
{
    z_stream *z = calloc(1, sizeof *z);
    if (!z)
        return NULL;
    int code = compress ? deflateInit2(z, Z_DEFAULT_COMPRESSION, Z_DEFLATED, window_bits, 8,
                                       Z_DEFAULT_STRATEGY)
                        : inflateInit2(z, window_bits);
    return kept_if(code == Z_OK, z);
}

static void *gzip_open(bool compress)
{
    return zlib_open(compress, MAX_WBITS + 16);
}

static void *wrapped_open(bool compress)
{
    return zlib_open(compress, MAX_WBITS);
}

static void *deflate_open(bool compress)
{
    return zlib_open(compress, -MAX_WBITS);
}

static const char *zlib_step(void *stream, bool compress, tb_flow *flow)
{
    z_stream *z = stream;
    z->next_in = (const Bytef *)flow->in.data;
    z->avail_in = (uInt)flow->in.size;
    z->next_out = (Bytef *)flow->out;
    z->avail_out = (uInt)flow->room;
    int code =
        compress ? deflate(z, flow->is_last ? Z_FINISH : Z_NO_FLUSH) : inflate(z, Z_NO_FLUSH);
    advance(flow, z->avail_in, z->avail_out);
    flow->ended = code == Z_STREAM_END;
    if (code == Z_OK || code == Z_STREAM_END || code == Z_BUF_ERROR)
        return NULL;
    return z->msg ? z->msg : zError(code);
}

static void zlib_close(void *stream, bool compress)
{
    (compress ? deflateEnd : inflateEnd)(stream);
    free(stream);
}

const tb_codec tb_gzip = {"gzip", ".gz", gzip_open, zlib_step, zlib_close};
const tb_codec tb_zlib = {"zlib", ".deflate", wrapped_open, zlib_step, zlib_close};
const tb_codec tb_deflate = {"deflate", "", deflate_open, zlib_step, zlib_close};

static void *zstd_open(bool compress)
{
    if (compress) {
        ZSTD_CCtx *encoder = ZSTD_createCCtx();
        if (encoder)
            ZSTD_CCtx_setParameter(encoder, ZSTD_c_checksumFlag, 1);
        return encoder;
    }
    ZSTD_DCtx *decoder = ZSTD_createDCtx();
    if (decoder)
        ZSTD_DCtx_setParameter(decoder, ZSTD_d_windowLogMax, MAX_WINDOW_LOG);
    return decoder;
}

static const char *zstd_step(void *stream, bool compress, tb_flow *flow)
{
    ZSTD_inBuffer in = {flow->in.data, flow->in.size, 0};
    ZSTD_outBuffer out = {flow->out, flow->room, 0};
    ZSTD_EndDirective mode = flow->is_last ? ZSTD_e_end : ZSTD_e_continue;
    size_t code = compress ? ZSTD_compressStream2(stream, &out, &in, mode)
                           : ZSTD_decompressStream(stream, &out, &in);
    advance(flow, in.size - in.pos, out.size - out.pos);
    flow->ended = code == 0 && (!compress || flow->is_last);
    return ZSTD_isError(code) ? ZSTD_getErrorName(code) : NULL;
}

static void zstd_close(void *stream, bool compress)
{
    if (compress)
        ZSTD_freeCCtx(stream);
    else
        ZSTD_freeDCtx(stream);
}

const tb_codec tb_zstd = {"zstd", ".zst", zstd_open, zstd_step, zstd_close};

static void *bzip2_open(bool compress)
{
    bz_stream *bz = calloc(1, sizeof *bz);
    if (!bz)
        return NULL;
    int code = compress ? BZ2_bzCompressInit(bz, 9, 0, 0) : BZ2_bzDecompressInit(bz, 0, 0);
    return kept_if(code == BZ_OK, bz);
}

static const char *bzip2_step(void *stream, bool compress, tb_flow *flow)
{
    bz_stream *bz = stream;
    bz->next_in = (char *)flow->in.data;
    bz->avail_in = (unsigned)flow->in.size;
    bz->next_out = flow->out;
    bz->avail_out = (unsigned)flow->room;
    int code =
        compress ? BZ2_bzCompress(bz, flow->is_last ? BZ_FINISH : BZ_RUN) : BZ2_bzDecompress(bz);
    advance(flow, bz->avail_in, bz->avail_out);
    flow->ended = code == BZ_STREAM_END;
    if (code >= 0)
        return NULL;
    return code == BZ_MEM_ERROR ? "out of memory" : "a header or checksum is wrong";
}

static void bzip2_close(void *stream, bool compress)
{
    (compress ? BZ2_bzCompressEnd : BZ2_bzDecompressEnd)(stream);
    free(stream);
}

const tb_codec tb_bzip2 = {"bzip2", ".bz2", bzip2_open, bzip2_step, bzip2_close};

typedef struct lz4_stream {
    LZ4F_cctx *encoder;
    LZ4F_dctx *decoder;
    bool has_header;
} lz4_stream;

static void *lz4_open(bool compress)
{
    lz4_stream *lz4 = calloc(1, sizeof *lz4);
    if (!lz4)
        return NULL;
    size_t code = compress ? LZ4F_createCompressionContext(&lz4->encoder, LZ4F_VERSION)
                           : LZ4F_createDecompressionContext(&lz4->decoder, LZ4F_VERSION);
    return kept_if(!LZ4F_isError(code), lz4);
}

/* LZ4 wants room for its worst case, so it takes one 64 KiB block a step. */
static size_t lz4_compress(lz4_stream *lz4, tb_flow *flow, size_t *taken)
{
    static const LZ4F_preferences_t preferences = {.frameInfo.contentChecksumFlag =
                                                       LZ4F_contentChecksumEnabled};
    if (!lz4->has_header) {
        lz4->has_header = true;
        return LZ4F_compressBegin(lz4->encoder, flow->out, flow->room, &preferences);
    }
    *taken = flow->in.size < 65536 ? flow->in.size : 65536;
    if (*taken)
        return LZ4F_compressUpdate(lz4->encoder, flow->out, flow->room, flow->in.data, *taken,
                                   NULL);
    flow->ended = true;
    return LZ4F_compressEnd(lz4->encoder, flow->out, flow->room, NULL);
}

static const char *lz4_step(void *stream, bool compress, tb_flow *flow)
{
    lz4_stream *lz4 = stream;
    size_t taken = compress ? 0 : flow->in.size;
    size_t given = flow->room;
    size_t code;
    if (compress) {
        given = code = lz4_compress(lz4, flow, &taken);
    } else {
        code = LZ4F_decompress(lz4->decoder, flow->out, &given, flow->in.data, &taken, NULL);
        flow->ended = code == 0;
    }
    if (LZ4F_isError(code))
        return LZ4F_getErrorName(code);
    advance(flow, flow->in.size - taken, flow->room - given);
    return NULL;
}

static void lz4_close(void *stream, bool compress)
{
    lz4_stream *lz4 = stream;
    if (compress)
        LZ4F_freeCompressionContext(lz4->encoder);
    else
        LZ4F_freeDecompressionContext(lz4->decoder);
    free(lz4);
}

const tb_codec tb_lz4 = {"lz4", ".lz4", lz4_open, lz4_step, lz4_close};

static void *xz_open(bool compress)
{
    lzma_stream *xz = calloc(1, sizeof *xz);
    if (!xz)
        return NULL;
    /* Preset 1 needs 9 MiB for each open file; the default would need 94. */
    lzma_ret code = compress ? lzma_easy_encoder(xz, 1, LZMA_CHECK_CRC64)
                             : lzma_stream_decoder(xz, UINT64_C(1) << MAX_WINDOW_LOG, 0);
    return kept_if(code == LZMA_OK, xz);
}

static const char *xz_step(void *stream, bool compress, tb_flow *flow)
{
    lzma_stream *xz = stream;
    xz->next_in = (const uint8_t *)flow->in.data;
    xz->avail_in = flow->in.size;
    xz->next_out = (uint8_t *)flow->out;
    xz->avail_out = flow->room;
    lzma_ret code = lzma_code(xz, compress && flow->is_last ? LZMA_FINISH : LZMA_RUN);
    advance(flow, xz->avail_in, xz->avail_out);
    flow->ended = code == LZMA_STREAM_END;
    if (code == LZMA_OK || code == LZMA_STREAM_END || code == LZMA_BUF_ERROR)
        return NULL;
    return code == LZMA_MEMLIMIT_ERROR || code == LZMA_MEM_ERROR ? "it needs too much memory"
                                                                 : "a header or checksum is wrong";
}

static void xz_close(void *stream, bool compress)
{
    (void)compress;
    lzma_end(stream);
    free(stream);
}

const tb_codec tb_xz = {"xz", ".xz", xz_open, xz_step, xz_close};
