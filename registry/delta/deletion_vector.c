#include "delta/deletion_vector.h"

#include <endian.h>
#include <roaring/roaring.h>
#include <zlib.h>

#include "common/arena_printf.h"
#include "delta/uuid.h"
#include "files/stream/input.h"

enum {
    PORTABLE_MAGIC = 1681511377,
    HEADER_BYTES = 12,
    LEAST_BUCKET_BYTES = 12,
    UUID_Z85_SIZE = 20
};

/* The rows that share their upper 32 bits. */
typedef struct tb_delta_bucket {
    uint32_t upper;
    roaring_bitmap_t *rows;
} tb_delta_bucket;

static tb_status damaged(const char *why, tb_error *err)
{
    return tb_error_set(err, TB_INVALID, "its deletion vector is damaged: %s", why);
}

/* Five characters give four bytes. */
static bool decode_z85(tb_bytes text, uint8_t *out)
{
    static const char digits[] =
        "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
    uint64_t word = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *digit = memchr(digits, text.data[i], sizeof digits - 1);
        if (!digit || (word = word * 85 + (uint64_t)(digit - digits)) > UINT32_MAX)
            return false;
        if (i % 5 == 4) {
            uint32_t big_endian = htobe32((uint32_t)word);
            memcpy(out + i / 5 * 4, &big_endian, 4);
            word = 0;
        }
    }
    return text.size % 5 == 0;
}

static uint32_t word_at(const char *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

tb_status tb_delta_vector_uri(const json_t *action, tb_arena *arena, const char **out,
                              tb_error *err)
{
    const json_t *descriptor = json_object_get(action, "deletionVector");
    const char *storage = tb_json_text(descriptor, "storageType");
    const char *place = tb_json_text(descriptor, "pathOrInlineDv");
    *out = NULL;
    if (!json_is_object(descriptor))
        return TB_OK;
    if (!storage || !place || strlen(storage) != 1 || !strchr("iup", *storage))
        return damaged("the log does not say where it is", err);
    if (*storage != 'u') {
        *out = *storage == 'p' ? place : NULL;
        return TB_OK;
    }
    uint8_t uuid[16];
    int prefix = (int)strlen(place) - UUID_Z85_SIZE;
    if (prefix < 0 || !decode_z85(tb_bytes_of(place + prefix, UUID_Z85_SIZE), uuid))
        return damaged("its name is not Z85", err);
    *out = tb_arena_printf(arena, "%.*s%sdeletion_vector_%s.bin", prefix, place, prefix ? "/" : "",
                           tb_uuid_of(uuid).text);
    return *out ? TB_OK : tb_error_nomem(err);
}

/* In a file, a vector lies between its size and its checksum. */
static tb_status read_framed(tb_input *input, int64_t offset, size_t size, tb_arena *arena,
                             const char **out, tb_error *err)
{
    if (offset < 0 || offset > input->size || size + 8 > (uint64_t)(input->size - offset))
        return damaged("its file is too short", err);
    char *frame = tb_arena_alloc(arena, size + 8);
    size_t got;
    TB_TRY(frame ? input->read_at(input, offset, frame, size + 8, &got, err) : tb_error_nomem(err));
    if (be32toh(word_at(frame)) != size)
        return damaged("its size differs from the log's", err);
    if (be32toh(word_at(frame + 4 + size)) != crc32(0, (const Bytef *)frame + 4, (uInt)size))
        return damaged("its checksum is wrong", err);
    *out = frame + 4;
    return TB_OK;
}

static tb_status fetch(tb_delta_table *table, const json_t *descriptor, const char *uri,
                       size_t size, const char **out, tb_error *err)
{
    if (!uri) {
        tb_bytes text = tb_json_bytes(json_object_get(descriptor, "pathOrInlineDv"));
        uint8_t *bytes = tb_arena_alloc(&table->arena, text.size);
        if (!bytes)
            return tb_error_nomem(err);
        *out = (const char *)bytes;
        bool is_whole = size <= text.size / 5 * 4 && decode_z85(text, bytes);
        return is_whole ? TB_OK : damaged("it is not Z85 of the right size", err);
    }
    tb_input *input;
    TB_TRY(tb_delta_open(table, tb_delta_resolve(table, table->root, uri), &input, err));
    tb_status status =
        read_framed(input, tb_json_integer(descriptor, "offset"), size, &table->arena, out, err);
    tb_input_close(input);
    return status;
}

static tb_status unpack(tb_bytes bytes, int64_t cardinality, tb_delta_vector *out, tb_error *err)
{
    if (le32toh(word_at(bytes.data)) != PORTABLE_MAGIC)
        return damaged("it is not a portable Roaring bitmap", err);
    size_t count = le32toh(word_at(bytes.data + 4));
    if (word_at(bytes.data + 8) != 0 || count > bytes.size / LEAST_BUCKET_BYTES)
        return damaged("it is cut short", err);
    if (!(out->buckets = calloc(count + 1, sizeof *out->buckets)))
        return tb_error_nomem(err);
    uint64_t rows = 0;
    for (size_t at = HEADER_BYTES; out->bucket_count < count;) {
        if (bytes.size - at < LEAST_BUCKET_BYTES)
            return damaged("it is cut short", err);
        tb_delta_bucket bucket = {le32toh(word_at(bytes.data + at))};
        at += 4;
        size_t size = roaring_bitmap_portable_deserialize_size(bytes.data + at, bytes.size - at);
        if (!size ||
            !(bucket.rows = roaring_bitmap_portable_deserialize_safe(bytes.data + at, size)))
            return damaged("a bitmap is malformed", err);
        out->buckets[out->bucket_count++] = bucket;
        rows += roaring_bitmap_get_cardinality(bucket.rows);
        at += size;
    }
    return rows == (uint64_t)cardinality ? TB_OK : damaged("its count differs from the log's", err);
}

tb_status tb_delta_vector_load(tb_delta_table *table, const json_t *add, tb_delta_vector *out,
                               tb_error *err)
{
    const json_t *descriptor = json_object_get(add, "deletionVector");
    if (!json_is_object(descriptor))
        return TB_OK;
    int64_t size = tb_json_integer(descriptor, "sizeInBytes");
    if (size < HEADER_BYTES || size > INT32_MAX)
        return damaged("the log gives it an impossible size", err);
    const char *uri, *bytes;
    TB_TRY(tb_delta_vector_uri(add, &table->arena, &uri, err));
    TB_TRY(fetch(table, descriptor, uri, (size_t)size, &bytes, err));
    return unpack(tb_bytes_of(bytes, (size_t)size), tb_json_integer(descriptor, "cardinality"), out,
                  err);
}

void tb_delta_vector_deinit(tb_delta_vector *vector)
{
    for (size_t i = 0; i < vector->bucket_count; i++)
        roaring_bitmap_free(vector->buckets[i].rows);
    free(vector->buckets);
    *vector = (tb_delta_vector){0};
}

bool tb_delta_vector_has(const tb_delta_vector *vector, int64_t row)
{
    for (size_t i = 0; i < vector->bucket_count; i++)
        if (vector->buckets[i].upper == row >> 32)
            return roaring_bitmap_contains(vector->buckets[i].rows, (uint32_t)row);
    return false;
}
