#include "parquet/writer.h"

#include <strings.h>

#include "columns/builder.h"
#include "parquet/arrow_loader.h"

enum {
    LEAST_BATCH_BYTES = 1 << 20,
    MOST_BATCH_BYTES = 4 << 20,
    /* Each column of a batch is a task for a thread, and must be worth handing over. */
    COLUMN_BYTES = 32 << 10,
    GROUP_BYTES = 64 << 20,
    GROUP_ROWS = 1 << 20,
    /* Few enough to stay in the cache while each of their columns is gathered. */
    RUN_ROWS = 128
};

struct tb_parquet_writer {
    const tb_arrow_parquet_writer *arrow;
    void *file;
    tb_parquet_layout layout;
    tb_field row;
    tb_builder batches[2]; /* One fills while Arrow encodes the other. */
    tb_builder *rows;
    size_t batch_bytes;
    size_t group_bytes; /* This and the next count what Arrow has been sent of the open group. */
    size_t group_rows;
    tb_arena arena;
};

static size_t at_most(size_t value, size_t limit)
{
    return value < limit ? value : limit;
}

static tb_status find_codec(const char *name, const char **out, tb_error *err)
{
    /* Arrow's lz4_raw is the LZ4 that Parquet still recommends. */
    static const char *const codecs[][2] = {{"snappy", "snappy"}, {"zstd", "zstd"},
                                            {"gzip", "gzip"},     {"lz4", "lz4_raw"},
                                            {"brotli", "brotli"}, {"none", "uncompressed"}};
    for (size_t i = 0; i < TB_COUNT(codecs); i++) {
        *out = codecs[i][1];
        if (!name || strcasecmp(name, codecs[i][0]) == 0)
            return TB_OK;
    }
    return tb_error_set(err, TB_INVALID,
                        "Parquet's `compression` is " TB_PARQUET_CODECS ", not '%s'", name);
}

static tb_status adapt_schema(tb_builder *builder, const tb_parquet_layout *layout, tb_error *err)
{
    const tb_type *type = builder->type;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): tb_builder_init has set it.
    if (type->kind == TB_TIMESTAMP && layout->is_zoneless &&
        layout->is_zoneless(layout->target, type))
        builder->schema.format = "tsu:";
    if (type->kind == TB_ROW && !type->field_count)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "Parquet cannot hold '%s', a struct with no fields",
                            builder->schema.name);
    for (int64_t i = 0; i < builder->schema.n_children; i++)
        TB_TRY(adapt_schema(&builder->children[i], layout, err));
    return TB_OK;
}

static tb_status start(tb_parquet_writer *writer, tb_error *err)
{
    const tb_arrow *arrow;
    const char *codec;
    TB_TRY(find_codec(writer->layout.compression, &codec, err));
    writer->row = (tb_field){"row", writer->layout.row};
    for (size_t i = 0; i < TB_COUNT(writer->batches); i++)
        TB_TRY(tb_builder_init(&writer->batches[i], &writer->row, "Parquet", &writer->arena, err));
    writer->rows = writer->batches;
    TB_TRY(adapt_schema(writer->rows, &writer->layout, err));
    size_t bytes = at_most((size_t)writer->layout.row.field_count * COLUMN_BYTES, MOST_BATCH_BYTES);
    writer->batch_bytes =
        at_most(bytes > LEAST_BATCH_BYTES ? bytes : LEAST_BATCH_BYTES, writer->layout.group_bytes);
    TB_TRY(tb_arrow_load(&arrow, err));
    writer->arrow = arrow->parquet_writer;
    return writer->arrow->create(&writer->rows->schema, codec, writer->layout.append,
                                 writer->layout.target, &writer->file, err);
}

tb_status tb_parquet_writer_new(const tb_parquet_layout *layout, tb_parquet_writer **out,
                                tb_error *err)
{
    *out = calloc(1, sizeof **out);
    if (!*out)
        return tb_error_nomem(err);
    (*out)->layout = *layout;
    if (!layout->group_bytes || layout->group_bytes > GROUP_BYTES)
        (*out)->layout.group_bytes = GROUP_BYTES;
    tb_status status = start(*out, err);
    if (status != TB_OK) {
        tb_parquet_writer_free(*out);
        *out = NULL;
    }
    return status;
}

static tb_status send_batch(tb_parquet_writer *writer, tb_error *err)
{
    bool starts_group = writer->group_rows == 0;
    writer->group_bytes += tb_builder_bytes(writer->rows);
    writer->group_rows += (size_t)writer->rows->array.length;
    if (writer->group_bytes >= writer->layout.group_bytes || writer->group_rows == GROUP_ROWS)
        writer->group_bytes = writer->group_rows = 0;
    TB_TRY(tb_builder_seal(writer->rows, err));
    TB_TRY(writer->arrow->write(writer->file, &writer->rows->array, starts_group, err));
    writer->rows = &writer->batches[writer->rows == writer->batches];
    tb_builder_clear(writer->rows);
    return TB_OK;
}

static size_t room_in_group(const tb_parquet_writer *writer)
{
    return GROUP_ROWS - writer->group_rows - (size_t)writer->rows->array.length;
}

/* A batch's first runs are short, in case each row is huge. */
static size_t next_run(const tb_parquet_writer *writer, size_t wanted)
{
    size_t held = (size_t)writer->rows->array.length;
    return at_most(at_most(wanted, room_in_group(writer)), at_most(held / 4 + 1, RUN_ROWS));
}

static tb_status send_if_full(tb_parquet_writer *writer, tb_error *err)
{
    bool is_full =
        room_in_group(writer) == 0 || tb_builder_bytes(writer->rows) >= writer->batch_bytes;
    return is_full ? send_batch(writer, err) : TB_OK;
}

tb_status tb_parquet_write(tb_parquet_writer *writer, const tb_value *rows, size_t count,
                           tb_error *err)
{
    for (size_t taken; count > 0; rows += taken, count -= taken) {
        taken = next_run(writer, count);
        TB_TRY(tb_builder_add_rows(writer->rows, rows, taken, err));
        TB_TRY(send_if_full(writer, err));
    }
    return TB_OK;
}

/* The arrays are copied, since Arrow encodes them after this has returned. */
tb_status tb_parquet_write_columns(tb_parquet_writer *writer, const tb_arrow_array *rows,
                                   tb_error *err)
{
    for (size_t start = 0, taken; start < (size_t)rows->length; start += taken) {
        taken = next_run(writer, (size_t)rows->length - start);
        tb_arrow_array run = tb_array_slice(rows, start, taken);
        TB_TRY(tb_builder_add_batch(writer->rows, &run, err));
        TB_TRY(send_if_full(writer, err));
    }
    return TB_OK;
}

tb_status tb_parquet_finish(tb_parquet_writer *writer, tb_error *err)
{
    if (writer->rows->array.length)
        TB_TRY(send_batch(writer, err));
    return writer->arrow->finish(writer->file, err);
}

void tb_parquet_writer_free(tb_parquet_writer *writer)
{
    if (!writer)
        return;
    if (writer->file)
        writer->arrow->discard(writer->file);
    for (size_t i = 0; i < TB_COUNT(writer->batches); i++)
        tb_builder_deinit(&writer->batches[i]);
    tb_arena_deinit(&writer->arena);
    free(writer);
}
