/* Gathering rows, and packing them into a block. */
#include <endian.h>
#include <zstd.h>

#include "exchange/format.h"

enum {
    MIN_COMPRESSED_BYTES = 96,
    ZSTD_LEVEL = 1,
    PREFETCH_WORDS = 16
};

/* A field that is packed. */
typedef struct packed_field {
    uint32_t index;
    bool is_number;
} packed_field;

struct tb_block_packer {
    const tb_type *row;
    size_t row_words;
    ZSTD_CCtx *zstd;
    tb_buffer numbers;
    tb_buffer body;
    tb_buffer compressed;
    uint32_t field_count;
    packed_field fields[];
};

void tb_block_rows_deinit(tb_block_rows *rows)
{
    tb_buffer_deinit(&rows->words);
    tb_buffer_deinit(&rows->blobs);
    *rows = (tb_block_rows){0};
}

tb_block_packer *tb_block_packer_new(const tb_type *row, const bool *columns)
{
    tb_block_packer *packer = calloc(1, sizeof *packer + row->field_count * sizeof(packed_field));
    if (!packer)
        return NULL;
    packer->row = row;
    for (uint32_t i = 0; i < row->field_count; i++)
        if (!columns || columns[i])
            packer->fields[packer->field_count++] =
                (packed_field){i, tb_kind_is_number(row->fields[i].type.kind)};
    packer->row_words = packer->field_count + packer->field_count / 64 + 1;
    return packer;
}

void tb_block_packer_free(tb_block_packer *packer)
{
    if (!packer)
        return;
    ZSTD_freeCCtx(packer->zstd);
    tb_buffer_deinit(&packer->numbers);
    tb_buffer_deinit(&packer->body);
    tb_buffer_deinit(&packer->compressed);
    free(packer);
}

/* Returns the value's offset in `blobs` and its size, as the halves of a word. */
static uint64_t add_blob(tb_block_rows *rows, const tb_type *type, tb_value value)
{
    uint64_t offset = rows->blobs.size;
    if (tb_kind_is_blob(type->kind))
        tb_buffer_append(&rows->blobs, value.data, value.size);
    else
        tb_value_flatten(type, value, &rows->blobs);
    rows->heap_bytes += tb_value_heap_bytes(type, value);
    return offset << 32 | (rows->blobs.size - offset);
}

void tb_block_add(const tb_block_packer *packer, tb_block_rows *rows, const tb_value *fields)
{
    size_t row_bytes = packer->row_words * sizeof(uint64_t);
    uint64_t *words = (uint64_t *)tb_buffer_reserve(&rows->words, row_bytes);
    if (!words)
        return;
    /* A writer fills more partitions in turn than the processor follows by itself. */
    __builtin_prefetch(words + PREFETCH_WORDS, 1);
    uint32_t count = packer->field_count;
    uint64_t nulls = 0;
    for (uint32_t i = 0; i < count; i++) {
        packed_field field = packer->fields[i];
        const tb_value *value = &fields[field.index];
        nulls |= (uint64_t)value->is_null << i % 64;
        if (value->is_null)
            words[i] = 0;
        else if (field.is_number)
            words[i] = (uint64_t)value->i64;
        else
            words[i] = add_blob(rows, &packer->row->fields[field.index].type, *value);
        if (i % 64 == 63) {
            words[count + i / 64] = nulls;
            nulls = 0;
        }
    }
    words[count + count / 64] = nulls;
    rows->words.size += row_bytes;
    rows->count++;
}

typedef struct span {
    int64_t min;
    int64_t max;
} span;

static span span_with(span range, int64_t number)
{
    return (span){number < range.min ? number : range.min, number > range.max ? number : range.max};
}

static unsigned span_bits(span range)
{
    uint64_t extent = (uint64_t)range.max - (uint64_t)range.min;
    unsigned bits = extent ? 64 - (unsigned)__builtin_clzll(extent) : 0;
    return bits > TB_NUMBERS_MAX_NARROW_BITS ? 64 : bits;
}

static void put_bits(const uint64_t *numbers, size_t count, uint64_t base, unsigned width,
                     tb_buffer *out)
{
    size_t size = (count * width + 7) / 8;
    char *at = tb_buffer_reserve(out, size + sizeof(uint64_t));
    if (!at || width == 0)
        return;
    uint64_t pending = 0;
    unsigned pending_bits = 0;
    for (size_t i = 0; i < count; i++) {
        pending |= (numbers[i] - base) << pending_bits;
        pending_bits += width;
        uint64_t word = htole64(pending);
        memcpy(at, &word, sizeof word);
        at += pending_bits / 8;
        pending = width == 64 ? 0 : pending >> (pending_bits & ~7U);
        pending_bits %= 8;
    }
    out->size += size;
}

/* Overwrites `numbers`. */
static void put_numbers(uint64_t *numbers, size_t count, tb_buffer *out)
{
    span values = {(int64_t)numbers[0], (int64_t)numbers[0]};
    span steps = {INT64_MAX, INT64_MIN};
    for (size_t i = 1; i < count; i++) {
        values = span_with(values, (int64_t)numbers[i]);
        steps = span_with(steps, (int64_t)(numbers[i] - numbers[i - 1]));
    }
    bool delta = count > 1 && span_bits(steps) < span_bits(values);
    span range = delta ? steps : values;
    tb_buffer_append_byte(out, (uint8_t)(span_bits(range) | (delta ? TB_NUMBERS_DELTA : 0)));
    tb_varint_put_signed(out, range.min);
    if (delta) {
        tb_varint_put_signed(out, (int64_t)(numbers[0] - (uint64_t)range.min));
        for (size_t i = count - 1; i > 0; i--)
            numbers[i] -= numbers[i - 1];
        numbers[0] = (uint64_t)range.min;
    }
    put_bits(numbers, count, (uint64_t)range.min, span_bits(range), out);
}

/* Copies a column out of the rows and returns how many are null. A null number repeats its
 * neighbour, so that it widens nothing. */
static size_t gather(const tb_block_packer *packer, const tb_block_rows *rows, uint32_t column,
                     uint64_t *numbers, uint8_t *bitmap)
{
    const uint64_t *row = (const uint64_t *)rows->words.data;
    size_t null_word = packer->field_count + column / 64;
    size_t stride = packer->row_words;
    size_t count = rows->count;
    bool is_number = packer->fields[column].is_number;
    uint64_t mask = is_number ? UINT64_MAX : UINT32_MAX;
    size_t nulls = 0;
    size_t leading_nulls = 0;
    memset(bitmap, 0, (count + 7) / 8);
    for (size_t i = 0; i < count; i++, row += stride) {
        numbers[i] = row[column] & mask;
        if (row[null_word] >> column % 64 & 1) {
            bitmap[i / 8] |= (uint8_t)(1U << i % 8);
            leading_nulls += nulls++ == i;
            if (is_number && i > 0)
                numbers[i] = numbers[i - 1];
        }
    }
    for (size_t i = 0; is_number && nulls < count && i < leading_nulls; i++)
        numbers[i] = numbers[leading_nulls];
    return nulls;
}

static void put_blobs(const tb_block_packer *packer, const tb_block_rows *rows, uint32_t column,
                      tb_buffer *out)
{
    const uint64_t *row = (const uint64_t *)rows->words.data;
    for (size_t i = 0; i < rows->count && rows->blobs.data; i++, row += packer->row_words)
        tb_buffer_append(out, rows->blobs.data + (row[column] >> 32), (uint32_t)row[column]);
}

/* Empty unless it saves an eighth, which pays for decompressing. */
static tb_bytes compress_body(tb_block_packer *packer)
{
    tb_bytes nothing = {0};
    size_t plain_size = packer->body.size;
    if (plain_size < MIN_COMPRESSED_BYTES)
        return nothing;
    if (!packer->zstd)
        packer->zstd = ZSTD_createCCtx();
    size_t bound = ZSTD_compressBound(plain_size);
    char *room = tb_buffer_reserve(&packer->compressed, bound);
    if (!room || !packer->zstd)
        return nothing;
    size_t size =
        ZSTD_compressCCtx(packer->zstd, room, bound, packer->body.data, plain_size, ZSTD_LEVEL);
    return ZSTD_isError(size) || size > plain_size / 8 * 7 ? nothing : tb_bytes_of(room, size);
}

static tb_status put_column(tb_block_packer *packer, const tb_block_rows *rows, uint32_t column,
                            uint8_t header, tb_buffer *out, tb_error *err)
{
    tb_buffer *body = &packer->body;
    body->size = 0;
    size_t bitmap_size = (rows->count + 7) / 8;
    uint8_t *bitmap = (uint8_t *)tb_buffer_reserve(body, bitmap_size);
    uint64_t *numbers =
        (uint64_t *)tb_buffer_reserve(&packer->numbers, rows->count * sizeof *numbers);
    if (!bitmap || !numbers)
        return tb_error_nomem(err);

    size_t nulls = gather(packer, rows, column, numbers, bitmap);
    if (nulls == rows->count) {
        tb_buffer_append_byte(out, header | TB_COLUMN_ALL_NULL);
        return TB_OK;
    }
    if (nulls) {
        header |= TB_COLUMN_SOME_NULL;
        body->size = bitmap_size;
    }
    put_numbers(numbers, rows->count, body);
    if (!packer->fields[column].is_number)
        put_blobs(packer, rows, column, body);
    TB_TRY(tb_buffer_check(body, err));

    tb_bytes stored = compress_body(packer);
    tb_buffer_append_byte(out, header | (stored.size ? TB_COLUMN_COMPRESSED : 0));
    if (stored.size)
        tb_varint_put(out, body->size);
    else
        stored = tb_buffer_bytes(body);
    tb_varint_put(out, stored.size);
    tb_buffer_append(out, stored.data, stored.size);
    return TB_OK;
}

tb_status tb_block_pack(tb_block_packer *packer, tb_block_rows *rows, tb_buffer *out, tb_error *err)
{
    TB_TRY(tb_buffer_check(&rows->words, err));
    TB_TRY(tb_buffer_check(&rows->blobs, err));
    if (rows->blobs.size + rows->words.size > TB_BLOCK_MAX_BODY_BYTES / 2)
        return tb_error_set(err, TB_UNSUPPORTED, "a row of over 1 GiB is too large to shuffle");

    tb_buffer_append_byte(out, TB_BLOCK_VERSION);
    tb_varint_put(out, rows->count);
    tb_varint_put(out, rows->heap_bytes);
    tb_varint_put(out, packer->row->field_count);
    uint32_t column = 0;
    for (uint32_t i = 0; i < packer->row->field_count; i++) {
        uint8_t header = (uint8_t)(packer->row->fields[i].type.kind << TB_COLUMN_KIND_SHIFT);
        if (rows->count && column < packer->field_count && packer->fields[column].index == i)
            TB_TRY(put_column(packer, rows, column++, header, out, err));
        else
            tb_buffer_append_byte(out, header | TB_COLUMN_ALL_NULL);
    }
    rows->words.size = 0;
    rows->blobs.size = 0;
    rows->count = 0;
    rows->heap_bytes = 0;
    return tb_buffer_check(out, err);
}
