/* Lines of text: read_text and write_text. */
#include "files/formats.h"
#include "files/sink/sink.h"
#include "files/source/rows.h"
#include "files/source/source.h"
#include "files/stream/marks.h"
#include "files/stream/scanner.h"
#include "files/text/delimiter.h"

typedef struct read_options {
    tb_source_options source;
    const char *delimiter;
} read_options;

typedef struct write_options {
    tb_sink_options sink;
    const char *delimiter;
} write_options;

typedef struct text_reader {
    tb_rows rows;
    tb_scanner scanner;
    tb_marks marks;
    tb_delimiter delimiter;
    int32_t slot;
} text_reader;

static tb_status add_record(text_reader *self, const tb_chunk *chunk, size_t start, size_t end,
                            bool is_ascii, tb_error *err)
{
    const tb_bytes record = tb_bytes_of(chunk->data + start, end - start);
    tb_status status = TB_OK;
    if (self->slot >= 0) {
        status = is_ascii ? TB_OK : tb_check_utf8(record, err);
        tb_rows_next(&self->rows)[self->slot] = tb_blob(record.data, record.size);
    }
    return tb_rows_add(&self->rows, status, chunk->offset + (int64_t)start, record, err);
}

static tb_status parse_lines(void *opaque, const tb_chunk *chunk, size_t owned, size_t *used,
                             tb_error *err)
{
    text_reader *self = opaque;
    TB_TRY(tb_marks_find(&self->marks, tb_bytes_of(chunk->data, chunk->size), '\n', '\n', err));
    for (const uint32_t *mark = self->marks.offsets; *used < owned; mark++) {
        if (*mark < *used)
            continue;
        size_t next = tb_chunk_after_line(chunk, *mark);
        if (!next)
            break;
        TB_TRY(add_record(self, chunk, *used, *mark, self->marks.is_ascii, err));
        *used = next;
    }
    return tb_rows_flush(&self->rows, err);
}

static tb_status parse_delimited(void *opaque, const tb_chunk *chunk, size_t owned, size_t *used,
                                 tb_error *err)
{
    text_reader *self = opaque;
    const tb_delimiter *delimiter = &self->delimiter;
    while (*used < owned) {
        const char *found =
            memmem(chunk->data + *used, chunk->size - *used, delimiter->data, delimiter->size);
        if (!found && !chunk->is_last)
            break;
        size_t end = found ? (size_t)(found - chunk->data) : chunk->size;
        TB_TRY(add_record(self, chunk, *used, end, false, err));
        *used = found ? end + delimiter->size : end;
    }
    return tb_rows_flush(&self->rows, err);
}

/* Where occurrences overlap, as "||" does in "|||", only a scan from before the run tells which of
 * them count. Finds one that none overlaps from the left, ending at `start` or as little after.
 * Gives -1 if no record begins in the piece. */
static tb_status find_delimited_start(text_reader *self, int64_t first, tb_read *read,
                                      int64_t *found, tb_error *err)
{
    const int64_t start = read->start;
    tb_bytes delimiter = tb_delimiter_bytes(&self->delimiter);
    int64_t size = (int64_t)delimiter.size;
    int64_t from = start - size > first ? start - size : first;
    while (from > first) {
        int64_t back = from - size + 1 > first ? from - size + 1 : first;
        int64_t overlapping;
        TB_TRY(tb_scanner_find(&self->scanner, back, from, delimiter, &overlapping, err));
        if (overlapping < 0)
            break;
        /* Doubling the distance keeps a long run from costing a read for each step. */
        int64_t further = overlapping - (start - from);
        from = further > first ? further : first;
    }
    for (*found = from; *found < start;) {
        int64_t end = from + TB_CHUNK_BYTES;
        int64_t match;
        TB_TRY(tb_scanner_find(&self->scanner, from, end, delimiter, &match, err));
        if (match >= 0) {
            from = *found = match + size;
        } else if (end >= read->input->size || read->claim_until(read, end) < end) {
            *found = -1;
            break;
        } else {
            from = end;
        }
    }
    return TB_OK;
}

static tb_status find_line_field(const tb_read *read, int32_t *slot, tb_error *err)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < read->type.field_count; i++) {
        if (read->slots[i] == TB_SLOT_SUPPLIED)
            continue;
        if (count++ > 0 || read->type.fields[i].type.kind != TB_STRING)
            return tb_error_set(err, TB_INVALID,
                                "text gives one STRING column, and no folder gives '%s'",
                                read->type.fields[i].name);
        *slot = read->slots[i];
    }
    if (count == 0)
        return tb_error_set(err, TB_INVALID,
                            "a folder has the name of the text's column; set `hive_partitioning` "
                            "to false");
    return TB_OK;
}

static tb_status text_read(void *opaque, tb_read *read, tb_error *err)
{
    text_reader *self = opaque;
    const read_options *options = read->options;
    self->rows.read = read;
    TB_TRY(find_line_field(read, &self->slot, err));
    TB_TRY(tb_delimiter_parse(options->delimiter, &self->delimiter, err));
    tb_chunk head;
    bool trusts_zeros =
        options->source.encoding || memchr(self->delimiter.data, '\0', self->delimiter.size);
    TB_TRY(tb_scanner_open_text(&self->scanner, read->input, trusts_zeros, &head, err));
    bool has_lines = self->delimiter.size == 0;
    int64_t offset = head.offset;
    if (read->start > offset)
        TB_TRY(has_lines ? tb_scanner_first_line(&self->scanner, read, &offset, err)
                         : find_delimited_start(self, offset, read, &offset, err));
    if (offset < 0)
        return TB_OK;
    const tb_scan scan = {
        .parse = has_lines ? parse_lines : parse_delimited,
        .self = self,
        .read = read,
        .max_record_bytes = options->source.max_record_bytes,
        .terminator_size = has_lines ? 2 : self->delimiter.size,
    };
    return tb_scanner_run(&self->scanner, &scan, &offset, err);
}

static void text_release_reader(void *opaque)
{
    text_reader *self = opaque;
    tb_arena_deinit(&self->rows.arena);
    tb_scanner_deinit(&self->scanner);
    tb_marks_deinit(&self->marks);
}

static const char line_schema[] = "line STRING NOT NULL";

static tb_status text_survey(tb_survey *survey, tb_error *err)
{
    return tb_parse_schema(survey->host, line_schema, &survey->type, err);
}

typedef struct text_writer {
    tb_delimiter delimiter;
    bool has_lines;
    bool has_begun;
    tb_buffer text;
} text_writer;

static tb_status text_begin(void *opaque, tb_write *write, tb_error *err)
{
    text_writer *self = opaque;
    const char *delimiter = ((const write_options *)write->options)->delimiter;
    if (write->type.field_count != 1 || write->type.fields[0].type.kind != TB_STRING)
        return tb_error_set(err, TB_INVALID,
                            "text needs one STRING column, not %s; use select first, or write_csv",
                            tb_type_text(write->host, &write->type));
    self->has_lines = !delimiter;
    return tb_delimiter_parse(delimiter ? delimiter : "\n", &self->delimiter, err);
}

/* Refuses what would not read back as the same one record. */
static tb_status append_record(text_writer *self, tb_value value, tb_error *err)
{
    if (value.is_null)
        return tb_error_set(err, TB_INVALID, "text cannot hold a NULL; use COALESCE, or write_csv");
    if (!self->has_begun && value.size >= 3 && memcmp(value.data, TB_UTF8_BOM, 3) == 0)
        tb_buffer_append(&self->text, TB_UTF8_BOM, 3);
    self->has_begun = true;
    size_t start = self->text.size;
    tb_buffer_append(&self->text, value.data, value.size);
    tb_buffer_append(&self->text, self->delimiter.data, self->delimiter.size);
    TB_TRY(tb_buffer_check(&self->text, err));
    const char *record = self->text.data + start;
    if (memmem(record, self->text.size - start - 1, self->delimiter.data, self->delimiter.size) ||
        (self->has_lines && memchr(record, '\r', value.size)))
        return tb_error_set(err, TB_INVALID,
                            "%s would read back as several records; choose another `delimiter`",
                            tb_excerpt_of(tb_value_bytes(value)).text);
    return TB_OK;
}

static tb_status text_write(void *opaque, tb_write *write, const tb_value *rows, size_t count,
                            tb_error *err)
{
    text_writer *self = opaque;
    for (size_t i = 0; i < count; i++)
        TB_TRY(append_record(self, rows[i].items[0], err));
    return tb_write_drain(write, &self->text, err);
}

static void text_release_writer(void *self)
{
    tb_buffer_deinit(&((text_writer *)self)->text);
}

const tb_file_format tb_text_format = {
    .struct_size = sizeof(tb_file_format),
    .flags = TB_FORMAT_STREAM | TB_FORMAT_TEXT | TB_FORMAT_SAMPLED,
    .suffix = ".txt",
    .survey = text_survey,
    .reader_size = sizeof(text_reader),
    .read = text_read,
    .release_reader = text_release_reader,
    .writer_size = sizeof(text_writer),
    .begin = text_begin,
    .write = text_write,
    .release_writer = text_release_writer,
};

static tb_status expand_read(tb_graph *graph, tb_error *err)
{
    tb_delimiter delimiter;
    TB_TRY(tb_delimiter_parse(((const read_options *)graph->options)->delimiter, &delimiter, err));
    return tb_source_expand(graph, "text", line_schema, err);
}

static const tb_option read_table[] = {
    TB_SOURCE_OPTIONS,
    {TB_OPTION_OF(read_options, delimiter, TB_OPT_STRING),
     .doc = "What ends a record. Any of LF, CRLF and CR if absent."},
    TB_ENCODING_OPTION,
    TB_MAX_RECORD_OPTION("67108864"),
    {NULL},
};

const tb_transform tb_read_text = {
    TB_SOURCE_TRANSFORM,
    .name = "read_text",
    .doc = "Reads text files as rows with one field, `line`.",
    TB_OPTIONS(read_table, read_options),
    .expand = expand_read,
};

static tb_status expand_write(tb_graph *graph, tb_error *err)
{
    return tb_sink_expand(graph, "text", err);
}

static const tb_option write_table[] = {
    TB_SINK_OPTIONS("One of " TB_STREAM_COMPRESSIONS "."),
    {TB_OPTION_OF(write_options, delimiter, TB_OPT_STRING),
     .doc = "What ends each record. LF if absent."},
    {NULL},
};

const tb_transform tb_write_text = {
    TB_SINK_TRANSFORM,
    .name = "write_text",
    .doc =
        "Writes strings, or rows of one STRING column, as lines, and outputs a row for each file.",
    TB_OPTIONS(write_table, write_options),
    .expand = expand_write,
};
