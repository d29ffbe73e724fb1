#include "parquet/format.h"

#include "files/sink/sink.h"
#include "files/source/source.h"
#include "parquet/writer.h"

static tb_status append(void *target, tb_bytes data, tb_error *err)
{
    tb_write *write = target;
    return write->append(write, data, err);
}

static tb_status begin(void *writer, tb_write *write, tb_error *err)
{
    tb_parquet_layout layout = {write->type, write->compression, .append = append, .target = write};
    return tb_parquet_writer_new(&layout, writer, err);
}

static tb_status write_rows(void *writer, tb_write *write, const tb_value *rows, size_t count,
                            tb_error *err)
{
    (void)write;
    return tb_parquet_write(*(tb_parquet_writer **)writer, rows, count, err);
}

static tb_status write_columns(void *writer, tb_write *write, const tb_arrow_array *rows,
                               tb_error *err)
{
    (void)write;
    return tb_parquet_write_columns(*(tb_parquet_writer **)writer, rows, err);
}

static tb_status end(void *writer, tb_write *write, tb_error *err)
{
    (void)write;
    return tb_parquet_finish(*(tb_parquet_writer **)writer, err);
}

static void release_writer(void *writer)
{
    tb_parquet_writer_free(*(tb_parquet_writer **)writer);
}

const tb_file_format tb_parquet_format = {
    .struct_size = sizeof(tb_file_format),
    .flags = TB_FORMAT_OWN_CODECS,
    .suffix = ".parquet",
    .survey = tb_parquet_survey,
    .read = tb_parquet_scan,
    .writer_size = sizeof(tb_parquet_writer *),
    .begin = begin,
    .write = write_rows,
    .end = end,
    .release_writer = release_writer,
    .estimate = tb_parquet_estimate_scan,
    .write_columns = write_columns,
};

static tb_status expand_read(tb_graph *graph, tb_error *err)
{
    return tb_source_expand(graph, "parquet", NULL, err);
}

static tb_status expand_write(tb_graph *graph, tb_error *err)
{
    return tb_sink_expand(graph, "parquet", err);
}

static const tb_option read_options[] = {
    TB_SOURCE_OPTIONS,
    {TB_OPTION_OF(tb_source_options, allow_missing_columns, TB_OPT_BOOL), .fallback = "false",
     .doc =
         "Reads nulls from a file that has none of the schema's fields, or seems to misspell one."},
    TB_EXTRA_COLUMNS_OPTION,
    TB_TIME_OPTIONS(tb_source_options),
    {NULL},
};

static const tb_option write_options[] = {
    TB_SINK_OPTIONS("Of the pages: " TB_PARQUET_CODECS ". Snappy if absent."),
    {NULL},
};

const tb_transform tb_read_parquet = {
    TB_SOURCE_TRANSFORM,
    .name = "read_parquet",
    .doc = "Reads Parquet files, split by row group.",
    TB_OPTIONS(read_options, tb_source_options),
    .expand = expand_read,
};

const tb_transform tb_write_parquet = {
    TB_SINK_TRANSFORM,
    .name = "write_parquet",
    .doc = "Writes rows as Parquet files, and outputs a row for each file.",
    TB_OPTIONS(write_options, tb_sink_options),
    .expand = expand_write,
};
