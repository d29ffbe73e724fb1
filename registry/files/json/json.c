/* JSON lines: read_json and write_json. */
#include "common/print.h"
#include "files/formats.h"
#include "files/json/decoder.h"
#include "files/json/records.h"
#include "files/sink/sink.h"
#include "files/source/rows.h"

typedef struct json_reader {
    tb_rows rows;
    tb_json_records records;
    tb_json_decoder *decoder;
} json_reader;

static tb_status take_record(void *opaque, tb_json_cursor *cursor, int64_t offset, tb_error *err)
{
    json_reader *self = opaque;
    const tb_json_cursor start = *cursor;
    tb_status status = tb_json_decode_row(self->decoder, cursor, self->rows.read->slots,
                                          &self->rows.arena, tb_rows_next(&self->rows), err);
    size_t rows = 1;
    if (status != TB_OK) {
        /* If only a value is wrong, any other record on the line is still good. */
        tb_error ignored;
        *cursor = start;
        if (*start.at != '{' || tb_json_skip(cursor, 0, &ignored) != TB_OK) {
            cursor->at = cursor->end;
            rows = tb_json_count_starts(&self->records,
                                        tb_bytes_of(start.at, (size_t)(start.end - start.at)));
        }
    }
    tb_bytes text = tb_bytes_of(start.at, (size_t)(cursor->at - start.at));
    if (status == TB_INVALID && rows > 1)
        return tb_source_reject_rows(self->rows.read, offset, text, rows, self->records.is_unclosed,
                                     err);
    return tb_rows_add(&self->rows, status, offset, text, err);
}

static tb_status flush_rows(void *self, tb_error *err)
{
    return tb_rows_flush(&((json_reader *)self)->rows, err);
}

static tb_status json_read(void *opaque, tb_read *read, tb_error *err)
{
    json_reader *self = opaque;
    tb_json_records *records = &self->records;
    const tb_source_options *options = read->options;
    self->rows.read = read;
    if (!self->decoder) {
        *records = (tb_json_records){.take = take_record, .flush = flush_rows, .self = self};
        const tb_json_spec spec = {
            .type = &read->type,
            .keys = read->notes,
            .is_inferred = read->is_inferred,
            .refuses_extra_keys = read->is_complete,
            .refuses_extra_nested_keys = ((tb_source_read *)read)->has_all_nested_fields,
            .times = options->times,
            .stand_ins = ((tb_source_read *)read)->stand_ins,
        };
        TB_TRY(tb_json_decoder_new(&spec, &self->decoder, err));
    }
    int64_t start;
    TB_TRY(tb_json_records_open(records, read->input, read->options, &start, err));
    if (!records->has_lines && !read->claim_file(read))
        return TB_OK;
    if (read->start == 0 && tb_source_doubts_schema(read))
        TB_TRY(tb_json_check_keys(records, read, start, err));
    if (read->start > start)
        TB_TRY(tb_scanner_first_line(&records->scanner, read, &start, err));
    return start < 0 ? TB_OK : tb_json_records_run(records, options, read, &start, 0, err);
}

static void json_release_reader(void *opaque)
{
    json_reader *self = opaque;
    tb_arena_deinit(&self->rows.arena);
    tb_json_records_deinit(&self->records);
    tb_json_decoder_free(self->decoder);
}

static tb_status json_write(void *text, tb_write *write, const tb_value *rows, size_t count,
                            tb_error *err)
{
    for (size_t i = 0; i < count; i++) {
        tb_print_json(&write->type, rows[i], text);
        tb_buffer_append_byte(text, '\n');
    }
    return tb_write_drain(write, text, err);
}

static void json_release_writer(void *text)
{
    tb_buffer_deinit(text);
}

const tb_file_format tb_json_format = {
    .struct_size = sizeof(tb_file_format),
    .flags = TB_FORMAT_STREAM | TB_FORMAT_TEXT | TB_FORMAT_SAMPLED,
    .suffix = ".json",
    .survey = tb_json_survey,
    .reader_size = sizeof(json_reader),
    .read = json_read,
    .release_reader = json_release_reader,
    .writer_size = sizeof(tb_buffer),
    .write = json_write,
    .release_writer = json_release_writer,
};

static tb_status expand_read(tb_graph *graph, tb_error *err)
{
    return tb_source_expand(graph, "json", NULL, err);
}

static const tb_option read_table[] = {
    TB_SOURCE_OPTIONS,
    {TB_OPTION_OF(tb_source_options, allow_missing_columns, TB_OPT_BOOL), .fallback = "false",
     .doc =
         "Reads nulls from a file that has none of the schema's keys, or seems to misspell one."},
    TB_EXTRA_COLUMNS_OPTION,
    TB_TIME_OPTIONS(tb_source_options),
    TB_ENCODING_OPTION,
    TB_SAMPLE_OPTION,
    TB_MAX_RECORD_OPTION("67108864"),
    {NULL},
};

const tb_transform tb_read_json = {
    TB_SOURCE_TRANSFORM,
    .name = "read_json",
    .doc = "Reads JSON objects, one to a line or in an array, as rows.",
    TB_OPTIONS(read_table, tb_source_options),
    .expand = expand_read,
};

static tb_status expand_write(tb_graph *graph, tb_error *err)
{
    return tb_sink_expand(graph, "json", err);
}

static const tb_option write_table[] = {
    TB_SINK_OPTIONS("One of " TB_STREAM_COMPRESSIONS "."),
    {NULL},
};

const tb_transform tb_write_json = {
    TB_SINK_TRANSFORM,
    .name = "write_json",
    .doc = "Writes rows as JSON lines, and outputs a row for each file.",
    TB_OPTIONS(write_table, tb_sink_options),
    .expand = expand_write,
};
