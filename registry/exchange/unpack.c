/* Reading a block back, a batch of rows at a time. */
#include <endian.h>
#include <zstd.h>

#include <tiebeam/context.h>

#include "exchange/format.h"

typedef struct column {
    bool is_read;
    bool all_null;
    tb_buffer body;       /* With a word to spare after it, for the last number's load. */
    const uint8_t *nulls; /* NULL when there are none. */
    const char *bits;
    unsigned width;
    bool delta;
    uint64_t base;
    uint64_t previous;
    tb_unread blobs;
} column;

struct tb_block_reader {
    const tb_type *row;
    ZSTD_DCtx *zstd;
    size_t row_count;
    size_t position;
    size_t capacity; /* Of `rows` and `fields`, in rows. */
    tb_value *rows;
    tb_value *fields;
    tb_arena arena;
    column columns[];
};

static tb_status damaged(tb_error *err)
{
    return tb_error_set(err, TB_INVALID, "a block of rows is damaged");
}

tb_block_reader *tb_block_reader_new(const tb_type *row, const bool *columns)
{
    tb_block_reader *reader = calloc(1, sizeof *reader + row->field_count * sizeof(column));
    if (!reader)
        return NULL;
    reader->row = row;
    for (uint32_t i = 0; i < row->field_count; i++)
        reader->columns[i].is_read = !columns || columns[i];
    return reader;
}

void tb_block_reader_free(tb_block_reader *reader)
{
    if (!reader)
        return;
    for (uint32_t i = 0; i < reader->row->field_count; i++)
        tb_buffer_deinit(&reader->columns[i].body);
    ZSTD_freeDCtx(reader->zstd);
    tb_arena_deinit(&reader->arena);
    free(reader->rows);
    free(reader);
}

static tb_status read_header(tb_unread *in, tb_block_size *out, tb_error *err)
{
    uint8_t version = tb_unread_byte(in);
    if (version > TB_BLOCK_VERSION)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "a block of rows has format %d, and this worker reads format %d: run "
                            "one release of Tiebeam on every worker",
                            version, TB_BLOCK_VERSION);
    out->rows = tb_unread_varint(in);
    out->heap_bytes = tb_unread_varint(in);
    return in->failed || version == 0 || out->rows > TB_BLOCK_MAX_ROWS ? damaged(err) : TB_OK;
}

tb_status tb_block_measure(tb_bytes block, tb_block_size *out, tb_error *err)
{
    return read_header(&(tb_unread){block}, out, err);
}

static tb_status load_body(tb_block_reader *reader, tb_bytes stored, bool is_compressed,
                           uint64_t size, tb_buffer *body, tb_error *err)
{
    if (size == 0 || size > TB_BLOCK_MAX_BODY_BYTES ||
        (is_compressed && ZSTD_getFrameContentSize(stored.data, stored.size) != size))
        return damaged(err);
    if (is_compressed && !reader->zstd)
        reader->zstd = ZSTD_createDCtx();
    body->size = 0;
    char *room = tb_buffer_reserve(body, size + sizeof(uint64_t));
    if (!room || (is_compressed && !reader->zstd))
        return tb_error_nomem(err);

    if (!is_compressed)
        memcpy(room, stored.data, size);
    else if (ZSTD_decompressDCtx(reader->zstd, room, size, stored.data, stored.size) != size)
        return damaged(err);
    memset(room + size, 0, sizeof(uint64_t));
    body->size = size;
    return TB_OK;
}

static tb_status parse_body(column *col, bool has_nulls, size_t rows, tb_error *err)
{
    tb_unread in = {tb_buffer_bytes(&col->body)};
    col->nulls = has_nulls ? (const uint8_t *)tb_unread_bytes(&in, (rows + 7) / 8) : NULL;
    uint8_t coding = tb_unread_byte(&in);
    col->delta = coding & TB_NUMBERS_DELTA;
    col->width = coding & (TB_NUMBERS_DELTA - 1);
    col->base = (uint64_t)tb_unread_signed(&in);
    col->previous = col->delta ? (uint64_t)tb_unread_signed(&in) : 0;
    col->bits = tb_unread_bytes(&in, (rows * col->width + 7) / 8);
    col->blobs = in;
    bool is_valid_width = col->width <= TB_NUMBERS_MAX_NARROW_BITS || col->width == 64;
    return in.failed || !is_valid_width ? damaged(err) : TB_OK;
}

static tb_status open_column(tb_block_reader *reader, uint32_t index, size_t rows, tb_unread *in,
                             tb_error *err)
{
    column *col = &reader->columns[index];
    uint8_t header = tb_unread_byte(in);
    if (header >> TB_COLUMN_KIND_SHIFT != reader->row->fields[index].type.kind)
        return damaged(err);
    col->all_null = header & TB_COLUMN_ALL_NULL;
    if (col->all_null)
        return TB_OK;

    bool is_compressed = header & TB_COLUMN_COMPRESSED;
    uint64_t plain_size = tb_unread_varint(in);
    uint64_t size = is_compressed ? tb_unread_varint(in) : plain_size;
    tb_bytes stored = tb_bytes_of(tb_unread_bytes(in, size), size);
    if (in->failed || !stored.data)
        return damaged(err);
    if (!col->is_read)
        return TB_OK;
    TB_TRY(load_body(reader, stored, is_compressed, plain_size, &col->body, err));
    return parse_body(col, header & TB_COLUMN_SOME_NULL, rows, err);
}

/* Every field starts null, and those of unread columns stay so. */
static tb_status reserve_rows(tb_block_reader *reader, size_t count, tb_error *err)
{
    if (count <= reader->capacity)
        return TB_OK;
    size_t width = reader->row->field_count;
    tb_value *rows = malloc(count * (width + 1) * sizeof *rows);
    if (!rows)
        return tb_error_nomem(err);
    free(reader->rows);
    reader->rows = rows;
    reader->fields = rows + count;
    reader->capacity = count;
    for (size_t i = 0; i < count; i++)
        rows[i] = tb_nested(reader->fields + i * width, width);
    for (size_t i = 0; i < count * width; i++)
        reader->fields[i] = tb_null();
    return TB_OK;
}

tb_status tb_block_open(tb_block_reader *reader, tb_bytes block, tb_error *err)
{
    reader->position = reader->row_count = 0;
    tb_unread in = {block};
    tb_block_size size;
    TB_TRY(read_header(&in, &size, err));
    if (tb_unread_varint(&in) != reader->row->field_count)
        return damaged(err);
    for (uint32_t i = 0; i < reader->row->field_count; i++)
        TB_TRY(open_column(reader, i, size.rows, &in, err));
    if (in.failed || in.rest.size)
        return damaged(err);
    TB_TRY(reserve_rows(reader, size.rows < TB_BATCH_ROWS ? size.rows : TB_BATCH_ROWS, err));
    reader->row_count = size.rows;
    return TB_OK;
}

static void read_numbers(column *col, size_t first, size_t count, tb_value *out, size_t stride)
{
    const char *bits = col->bits;
    size_t width = col->width;
    uint64_t mask = width == 64 ? UINT64_MAX : (UINT64_C(1) << width) - 1;
    uint64_t carried = col->delta ? UINT64_MAX : 0;
    uint64_t base = col->base;
    uint64_t number = col->previous;
    for (size_t i = 0, bit = first * width; i < count; i++, bit += width) {
        uint64_t word;
        memcpy(&word, bits + bit / 8, sizeof word);
        number = (number & carried) + base + (le64toh(word) >> bit % 8 & mask);
        out[i * stride].i64 = (int64_t)number;
        out[i * stride].is_null = false;
    }
    col->previous = number;
    for (size_t i = 0; col->nulls && i < count; i++)
        out[i * stride].is_null = col->nulls[(first + i) / 8] >> (first + i) % 8 & 1;
}

/* Replaces each size that read_numbers left with the value itself. */
static tb_status read_blobs(column *col, const tb_type *type, size_t count, tb_value *out,
                            size_t stride, tb_arena *arena, tb_error *err)
{
    bool is_blob = tb_kind_is_blob(type->kind);
    for (size_t i = 0; i < count; i++, out += stride) {
        if (out->is_null)
            continue;
        uint64_t size = (uint64_t)out->i64;
        out->data = tb_unread_bytes(&col->blobs, size);
        out->size = (uint32_t)size;
        if (col->blobs.failed)
            return damaged(err);
        if (is_blob)
            continue;
        tb_unread in = {tb_value_bytes(*out)};
        if (!tb_value_unflatten(type, &in, arena, out))
            return tb_error_nomem(err);
        if (in.failed)
            return damaged(err);
    }
    return TB_OK;
}

tb_status tb_block_next(tb_block_reader *reader, const tb_value **rows, size_t *count,
                        tb_error *err)
{
    size_t left = reader->row_count - reader->position;
    size_t batch = left < TB_BATCH_ROWS ? left : TB_BATCH_ROWS;
    size_t width = reader->row->field_count;
    *count = 0;
    tb_arena_reset(&reader->arena);
    for (size_t i = 0; i < width && batch; i++) {
        column *col = &reader->columns[i];
        const tb_type *type = &reader->row->fields[i].type;
        tb_value *out = reader->fields + i;
        if (!col->is_read)
            continue;
        if (col->all_null) {
            for (size_t row = 0; row < batch; row++)
                out[row * width].is_null = true;
            continue;
        }
        read_numbers(col, reader->position, batch, out, width);
        if (!tb_kind_is_number(type->kind))
            TB_TRY(read_blobs(col, type, batch, out, width, &reader->arena, err));
    }
    reader->position += batch;
    *rows = reader->rows;
    *count = batch;
    return TB_OK;
}

tb_status tb_block_visit(tb_block_reader *reader, tb_bytes block, tb_block_visitor visit,
                         void *self, tb_error *err)
{
    TB_TRY(tb_block_open(reader, block, err));
    for (;;) {
        const tb_value *rows;
        size_t count;
        TB_TRY(tb_block_next(reader, &rows, &count, err));
        if (!count)
            return TB_OK;
        TB_TRY(visit(self, rows, count, err));
    }
}
