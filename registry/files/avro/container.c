#include "files/avro/container.h"

#include <endian.h>
#include <snappy-c.h>
#include <zlib.h>

#include "files/avro/binary.h"
#include "files/stream/codec.h"
#include "files/values/names.h"

enum {
    MAX_HEADER_BYTES = 16 << 20,
    /* Records may take no bytes, so a block could claim any number of them. */
    SPARE_RECORDS = 1 << 24,
    CRC_BYTES = 4
};

static const char magic[] = {'O', 'b', 'j', 1};

struct tb_avro_codec {
    const char *name;
    const char *alias;
    const tb_codec *stream;
    bool is_snappy;
};

static const tb_avro_codec codecs[] = {
    {"null", "none"},
    {"deflate", "gzip", &tb_deflate},
    {"snappy", "snappy", NULL, true},
    {"zstandard", "zstd", &tb_zstd},
    {"bzip2", "bzip2", &tb_bzip2},
    {"xz", "xz", &tb_xz},
};

static bool is_text(tb_bytes bytes, const char *text)
{
    return tb_bytes_equal(bytes, tb_name_bytes(text));
}

tb_status tb_avro_codec_find(tb_bytes name, const tb_avro_codec **out, tb_error *err)
{
    for (*out = codecs; *out < codecs + TB_COUNT(codecs); ++*out)
        if (is_text(name, (*out)->name) || is_text(name, (*out)->alias))
            return TB_OK;
    return tb_error_set(err, TB_UNSUPPORTED, "Avro's compression is " TB_AVRO_CODECS ", not %s",
                        tb_excerpt_of(name).text);
}

static bool take_metadata(tb_bytes *in, tb_bytes *schema, tb_bytes *codec, tb_spark_marks *spark)
{
    for (uint64_t count = 1; count > 0;) {
        if (!tb_avro_take_count(in, &count))
            return false;
        for (uint64_t i = 0; i < count; i++) {
            tb_bytes key;
            tb_bytes value;
            if (!tb_avro_take_bytes(in, &key) || !tb_avro_take_bytes(in, &value))
                return false;
            *schema = is_text(key, "avro.schema") ? value : *schema;
            *codec = is_text(key, "avro.codec") ? value : *codec;
            tb_spark_marks_add(spark, key, value);
        }
    }
    return true;
}

tb_status tb_avro_header_read(tb_scanner *scanner, tb_arena *arena, tb_avro_header *out,
                              tb_error *err)
{
    for (size_t size = TB_HEAD_BYTES;; size *= 4) {
        tb_chunk head;
        TB_TRY(tb_scanner_load(scanner, 0, size, &head, err));
        if (memcmp(head.data, magic, head.size < sizeof magic ? head.size : sizeof magic) != 0)
            return tb_error_set(
                err, TB_INVALID, "this is not an Avro file: it begins %s",
                tb_excerpt_of(tb_bytes_of(head.data, head.size < 16 ? head.size : 16)).text);
        tb_bytes in = tb_bytes_of(head.data, head.size);
        tb_bytes schema = tb_name_bytes("");
        tb_bytes codec = tb_name_bytes("null");
        tb_bytes sync;
        out->spark = (tb_spark_marks){0};
        if (tb_avro_take_fixed(&in, sizeof magic, &sync) &&
            take_metadata(&in, &schema, &codec, &out->spark) &&
            tb_avro_take_fixed(&in, TB_AVRO_SYNC_BYTES, &sync)) {
            memcpy(out->sync, sync.data, sync.size);
            out->size = (int64_t)(head.size - in.size);
            out->schema_text = schema;
            TB_TRY(tb_avro_codec_find(codec, &out->codec, err));
            return tb_avro_schema_parse(schema, arena, &out->schema, err);
        }
        if (head.is_last || size >= MAX_HEADER_BYTES)
            return tb_error_set(err, TB_INVALID, "the Avro header is %s",
                                head.is_last ? "truncated or corrupt" : "corrupt, or over 16 MiB");
    }
}

void tb_avro_header_write(const tb_avro_header *header, tb_bytes schema, tb_buffer *out)
{
    tb_buffer_append(out, magic, sizeof magic);
    tb_avro_put_long(2, out);
    tb_avro_put_bytes(tb_name_bytes("avro.schema"), out);
    tb_avro_put_bytes(schema, out);
    tb_avro_put_bytes(tb_name_bytes("avro.codec"), out);
    tb_avro_put_bytes(tb_name_bytes(header->codec->name), out);
    tb_avro_put_long(0, out);
    tb_buffer_append(out, header->sync, sizeof header->sync);
}

/* A snappy block ends with a big-endian CRC-32 of its content. */
static uint32_t stored_crc(tb_bytes content)
{
    return htobe32((uint32_t)crc32_z(0, (const Bytef *)content.data, content.size));
}

static tb_status expand_snappy(tb_bytes in, size_t limit, tb_buffer *out, tb_error *err)
{
    size_t size = 0;
    bool is_sound = in.size >= CRC_BYTES &&
                    snappy_uncompressed_length(in.data, in.size - CRC_BYTES, &size) == SNAPPY_OK;
    if (size > limit)
        return tb_error_set(err, TB_UNSUPPORTED, "it expands to over %zu bytes", limit);
    char *room = tb_buffer_reserve(out, size);
    if (!room)
        return tb_error_nomem(err);
    if (!is_sound || snappy_uncompress(in.data, in.size - CRC_BYTES, room, &size) != SNAPPY_OK)
        return tb_error_set(err, TB_INVALID, "the snappy data is corrupt");
    out->size = size;
    uint32_t crc = stored_crc(tb_buffer_bytes(out));
    if (memcmp(&crc, in.data + in.size - CRC_BYTES, CRC_BYTES) != 0)
        return tb_error_set(err, TB_INVALID, "the snappy data is corrupt: its checksum is wrong");
    return TB_OK;
}

static tb_status expand(const tb_avro_codec *codec, size_t limit, tb_buffer *expanded,
                        tb_bytes *records, tb_error *err)
{
    if (!codec->stream && !codec->is_snappy)
        return TB_OK;
    expanded->size = 0;
    tb_status status = codec->is_snappy
                           ? expand_snappy(*records, limit, expanded, err)
                           : tb_codec_expand(codec->stream, *records, limit, expanded, err);
    *records = tb_buffer_bytes(expanded);
    return status;
}

tb_status tb_avro_block_read(tb_scanner *scanner, const tb_avro_header *header, int64_t offset,
                             size_t limit, tb_buffer *expanded, tb_avro_block *out, tb_error *err)
{
    enum {
        PREFIX_BYTES = 2 * TB_AVRO_MAX_LONG_BYTES
    };
    *out = (tb_avro_block){.end = offset};
    tb_chunk chunk;
    TB_TRY(tb_scanner_load(scanner, offset, PREFIX_BYTES, &chunk, err));
    if (chunk.size == 0)
        return TB_OK;
    tb_bytes in = tb_bytes_of(chunk.data, chunk.size);
    int64_t size = 0;
    if (!tb_avro_take_long(&in, &out->count) || !tb_avro_take_long(&in, &size) || size < 0)
        return tb_error_set(err, TB_INVALID, "it is truncated or corrupt");
    if ((uint64_t)size > limit)
        return tb_error_set(err, TB_UNSUPPORTED, "it claims over %zu bytes", limit);

    offset += (int64_t)(chunk.size - in.size);
    TB_TRY(tb_scanner_load(scanner, offset, (size_t)size + TB_AVRO_SYNC_BYTES, &chunk, err));
    if (chunk.size < (size_t)size + TB_AVRO_SYNC_BYTES)
        return tb_error_set(err, TB_INVALID, "it is truncated");
    if (memcmp(chunk.data + size, header->sync, TB_AVRO_SYNC_BYTES) != 0)
        return tb_error_set(err, TB_INVALID, "it is corrupt: the file's marker does not follow it");
    out->records = tb_bytes_of(chunk.data, (size_t)size);
    out->end = offset + (int64_t)chunk.size;
    TB_TRY(expand(header->codec, limit, expanded, &out->records, err));
    if ((uint64_t)out->count > out->records.size + SPARE_RECORDS)
        return tb_error_set(err, TB_INVALID, "it is corrupt: it claims %lld records",
                            (long long)out->count);
    return TB_OK;
}

static tb_status compress_block(const tb_avro_codec *codec, tb_bytes in, tb_buffer *out,
                                tb_error *err)
{
    if (codec->is_snappy) {
        size_t size = snappy_max_compressed_length(in.size);
        char *room = tb_buffer_reserve(out, size);
        if (!room || snappy_compress(in.data, in.size, room, &size) != SNAPPY_OK)
            return tb_error_nomem(err);
        out->size = size;
        uint32_t crc = stored_crc(in);
        tb_buffer_append(out, &crc, CRC_BYTES);
        return tb_buffer_check(out, err);
    }
    void *stream = codec->stream->open(true);
    if (!stream)
        return tb_error_nomem(err);
    tb_status status = tb_codec_compress(codec->stream, stream, in, true, out, err);
    codec->stream->close(stream, true);
    return status;
}

tb_status tb_avro_block_write(const tb_avro_header *header, int64_t count, tb_bytes records,
                              tb_buffer *out, tb_error *err)
{
    tb_buffer compressed = {0};
    tb_status status = TB_OK;
    if (header->codec->stream || header->codec->is_snappy) {
        status = compress_block(header->codec, records, &compressed, err);
        records = tb_buffer_bytes(&compressed);
    }
    tb_avro_put_long(count, out);
    tb_avro_put_bytes(records, out);
    tb_buffer_append(out, header->sync, sizeof header->sync);
    tb_buffer_deinit(&compressed);
    return status;
}
