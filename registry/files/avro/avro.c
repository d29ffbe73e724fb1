/* Avro container files: read_avro and write_avro. */
#include "files/avro/container.h"
#include "files/avro/decoder.h"
#include "files/avro/encoder.h"
#include "files/avro/survey.h"
#include "files/formats.h"
#include "files/sink/sink.h"
#include "files/source/rows.h"
#include "files/source/source.h"
#include "files/values/names.h"
#include "util/random.h"

enum {
    BLOCK_BYTES = 64 << 10
};

typedef struct avro_reader {
    tb_rows rows;
    tb_scanner scanner;
    tb_arena file_arena;
    tb_avro_header header;
    tb_buffer expanded;
} avro_reader;

static tb_status in_block(int64_t offset, tb_status status, tb_error *err)
{
    return tb_error_wrap(err, status == TB_NOMEM ? status : TB_INVALID,
                         "the Avro block at byte %lld%s", (long long)offset,
                         status == TB_UNSUPPORTED ? " is over `max_record_bytes`" : "");
}

/* A bad record's position is its block's. */
static tb_status read_records(avro_reader *self, const tb_avro_block *block, int64_t offset,
                              tb_error *err)
{
    tb_bytes in = block->records;
    for (int64_t i = 0; i < block->count; i++) {
        tb_bytes record = in;
        tb_status status = tb_avro_decode(self->header.schema, self->rows.read->slots, &in,
                                          &self->rows.arena, tb_rows_next(&self->rows), err);
        if (status == TB_IO)
            return in_block(offset, status, err);
        if (status == TB_INVALID)
            tb_error_prefix(err, "record %lld of the block", (long long)i + 1);
        record.size -= in.size;
        TB_TRY(tb_rows_add(&self->rows, status, offset, record, err));
    }
    if (in.size > 0)
        return in_block(
            offset, tb_error_set(err, TB_INVALID, "it is corrupt: bytes follow its last record"),
            err);
    return tb_rows_flush(&self->rows, err);
}

static tb_status avro_read(void *opaque, tb_read *read, tb_error *err)
{
    avro_reader *self = opaque;
    tb_avro_header *header = &self->header;
    self->rows.read = read;
    tb_scanner_attach(&self->scanner, read->input);
    if (!read->continues_file) {
        tb_arena_reset(&self->file_arena);
        TB_TRY(tb_avro_header_read(&self->scanner, &self->file_arena, header, err));
        const tb_source_read *source = (const tb_source_read *)read;
        tb_avro_wish wish = {
            .row = &source->spelt,
            .rule = source->rule,
            .slots = read->slots,
            .refuses_extra_columns = read->is_complete,
            .refuses_extra_fields = source->has_all_nested_fields,
            .times = ((const tb_source_options *)read->options)->times,
            .guide = read->notes,
            .stand_ins = source->stand_ins,
            .doubts_names = tb_source_doubts_schema(read) && !read->notes.size,
            .calendar = tb_spark_calendar(&header->spark, false),
        };
        TB_TRY(tb_avro_bind_wish(header->schema, &wish, &self->file_arena, err));
    }
    int64_t offset = header->size;
    if (read->start > offset) {
        TB_TRY(tb_scanner_find(&self->scanner, read->start - TB_AVRO_SYNC_BYTES, read->input->size,
                               tb_bytes_of(header->sync, TB_AVRO_SYNC_BYTES), &offset, err));
        if (offset < 0)
            return TB_OK;
        offset += TB_AVRO_SYNC_BYTES;
    }
    size_t limit = (size_t)((const tb_source_options *)read->options)->max_record_bytes;
    for (tb_avro_block block; read->claim_until(read, offset + 1) > offset; offset = block.end) {
        tb_status status =
            tb_avro_block_read(&self->scanner, header, offset, limit, &self->expanded, &block, err);
        if (status != TB_OK)
            return in_block(offset, status, err);
        if (block.end == offset)
            break;
        TB_TRY(read_records(self, &block, offset, err));
    }
    return TB_OK;
}

static void avro_release_reader(void *opaque)
{
    avro_reader *self = opaque;
    tb_arena_deinit(&self->rows.arena);
    tb_arena_deinit(&self->file_arena);
    tb_scanner_deinit(&self->scanner);
    tb_buffer_deinit(&self->expanded);
}

typedef struct avro_writer {
    tb_avro_header header;
    tb_buffer records;
    int64_t count;
    tb_buffer out;
} avro_writer;

static tb_status avro_begin(void *opaque, tb_write *write, tb_error *err)
{
    avro_writer *self = opaque;
    tb_avro_header *header = &self->header;
    TB_TRY(tb_avro_codec_find(tb_name_bytes(write->compression ? write->compression : "none"),
                              &header->codec, err));
    TB_TRY(tb_random_bytes(header->sync, sizeof header->sync, err));
    TB_TRY(tb_avro_schema_print(&write->type, &self->records, err));
    tb_avro_header_write(header, tb_buffer_bytes(&self->records), &self->out);
    self->records.size = 0;
    return tb_write_drain(write, &self->out, err);
}

static tb_status end_block(void *opaque, tb_write *write, tb_error *err)
{
    avro_writer *self = opaque;
    if (self->count == 0)
        return TB_OK;
    TB_TRY(tb_buffer_check(&self->records, err));
    TB_TRY(tb_avro_block_write(&self->header, self->count, tb_buffer_bytes(&self->records),
                               &self->out, err));
    self->count = 0;
    self->records.size = 0;
    return tb_write_drain(write, &self->out, err);
}

static tb_status avro_write(void *opaque, tb_write *write, const tb_value *rows, size_t count,
                            tb_error *err)
{
    avro_writer *self = opaque;
    tb_type row = write->type;
    row.nullable = false;
    for (size_t i = 0; i < count; i++) {
        TB_TRY(tb_avro_encode(&row, rows[i], &self->records, err));
        if (++self->count == BLOCK_BYTES || self->records.size >= BLOCK_BYTES)
            TB_TRY(end_block(self, write, err));
    }
    return TB_OK;
}

static void avro_release_writer(void *opaque)
{
    avro_writer *self = opaque;
    tb_buffer_deinit(&self->records);
    tb_buffer_deinit(&self->out);
}

const tb_file_format tb_avro_format = {
    .struct_size = sizeof(tb_file_format),
    .flags = TB_FORMAT_STREAM | TB_FORMAT_OWN_CODECS | TB_FORMAT_SAMPLED,
    .suffix = ".avro",
    .survey = tb_avro_survey,
    .reader_size = sizeof(avro_reader),
    .read = avro_read,
    .release_reader = avro_release_reader,
    .writer_size = sizeof(avro_writer),
    .begin = avro_begin,
    .write = avro_write,
    .end = end_block,
    .release_writer = avro_release_writer,
};

static tb_status expand_read(tb_graph *graph, tb_error *err)
{
    return tb_source_expand(graph, "avro", NULL, err);
}

static const tb_option read_table[] = {
    TB_SOURCE_OPTIONS,
    {TB_OPTION_OF(tb_source_options, allow_missing_columns, TB_OPT_BOOL), .fallback = "false",
     .doc = "Reads nulls where the schema seems to misspell a file's field."},
    TB_EXTRA_COLUMNS_OPTION,
    TB_TIME_OPTIONS(tb_source_options),
    TB_MAX_RECORD_OPTION("134217728"),
    {NULL},
};

const tb_transform tb_read_avro = {
    TB_SOURCE_TRANSFORM,
    .name = "read_avro",
    .doc = "Reads Avro container files.",
    TB_OPTIONS(read_table, tb_source_options),
    .expand = expand_read,
};

static tb_status expand_write(tb_graph *graph, tb_error *err)
{
    return tb_sink_expand(graph, "avro", err);
}

static const tb_option write_table[] = {
    TB_SINK_OPTIONS("The codec of the blocks: " TB_AVRO_CODECS "."),
    {NULL},
};

const tb_transform tb_write_avro = {
    TB_SINK_TRANSFORM,
    .name = "write_avro",
    .doc = "Writes rows as Avro container files, and outputs a row for each file.",
    TB_OPTIONS(write_table, tb_sink_options),
    .expand = expand_write,
};
