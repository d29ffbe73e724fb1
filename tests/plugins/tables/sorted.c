/* A file format on columns: ascending BIGINTs as they lie in memory, read in blocks. */
#include "tables.h"

enum {
    BLOCK_ROWS = 100,
    BLOCK_BYTES = BLOCK_ROWS * sizeof(int64_t)
};

static tb_status survey(tb_survey *survey, tb_error *err)
{
    return tb_parse_schema(survey->host, "n BIGINT", &survey->type, err);
}

static tb_status read_block(tb_read *read, const int64_t *values, size_t count, tb_error *err)
{
    if (read->filter) {
        read->bounds[0] =
            (tb_bounds){true, true, tb_integer(values[0]), tb_integer(values[count - 1])};
        if (!read->filter->may_match(read->filter, read->bounds))
            return TB_OK;
    }
    bigints column;
    const struct ArrowArray *arrays[8];
    if (read->row_width > TB_COUNT(arrays))
        return tb_error_set(err, TB_UNSUPPORTED, "there are too many folder columns");
    if (read->slots[0] >= 0)
        arrays[read->slots[0]] = bigints_init(&column, values, (int64_t)count);
    return read->emit_columns(read, arrays, count, err);
}

static tb_status read_blocks(void *reader, tb_read *read, tb_error *err)
{
    (void)reader;
    int64_t at = (read->start + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
    for (; read->claim_until(read, at + 1) > at; at += BLOCK_BYTES) {
        int64_t values[BLOCK_ROWS];
        size_t got;
        TB_TRY(read->input->read_at(read->input, at, values, sizeof values, &got, err));
        if (got < sizeof *values)
            break;
        TB_TRY(read_block(read, values, got / sizeof *values, err));
    }
    return TB_OK;
}

static tb_status estimate(tb_read *read, tb_estimate *out, tb_error *err)
{
    (void)err;
    int64_t size = read->input->size;
    *out = (tb_estimate){size / (int64_t)sizeof(int64_t), read->slots[0] >= 0 ? size : 0};
    return TB_OK;
}

static tb_status write_rows(void *writer, tb_write *write, const tb_value *rows, size_t count,
                            tb_error *err)
{
    (void)writer, (void)write, (void)rows, (void)count;
    return tb_error_set(err, TB_UNSUPPORTED, "it was given rows");
}

static tb_status write_columns(void *writer, tb_write *write, const struct ArrowArray *rows,
                               tb_error *err)
{
    (void)writer;
    const struct ArrowArray *column = rows->children[0];
    int64_t first = rows->offset + column->offset;
    for (int64_t at = first; at < first + rows->length; at++)
        if (tb_array_is_null(column, at))
            return tb_error_set(err, TB_INVALID, "a null has no place in the order");
    const int64_t *values = (const int64_t *)column->buffers[1] + first;
    return write->append(write, tb_bytes_of(values, (size_t)rows->length * sizeof *values), err);
}

const tb_file_format sorted_format = {
    .struct_size = sizeof(tb_file_format),
    .suffix = ".sorted",
    .survey = survey,
    .read = read_blocks,
    .write = write_rows,
    .estimate = estimate,
    .write_columns = write_columns,
};
