/* Reads the row groups that begin in one piece of a file, but for those that `filter` rules out. */
#include "files/source/source.h"
#include "parquet/estimate.h"
#include "parquet/format.h"

/* Gives some of the group's rows, from number `row` of the file on. */
static tb_status read_rows(tb_read *read, tb_parquet_file *file, tb_row_group group, int64_t row,
                           size_t *count, tb_error *err)
{
    if (read->wants_columns) {
        const tb_arrow_array *const *arrays;
        TB_TRY(tb_parquet_read_columns(file, read->row_width, &arrays, count, err));
        if (*count)
            return read->emit_columns(read, arrays, *count, err);
    }
    tb_status status =
        tb_parquet_read(file, read->rows, read->row_width, read->row_capacity, count, err);
    if (status == TB_OK)
        return read->emit(read, *count, err);
    if (!*count)
        return status;
    tb_error_prefix(err, "row %lld", (long long)row + 1);
    return read->reject(read, group.offset, tb_bytes_of("", 0), err);
}

static tb_status read_group(tb_read *read, tb_parquet_file *file, size_t index, tb_error *err)
{
    if (read->filter) {
        TB_TRY(tb_parquet_bounds(file, index, read->bounds, err));
        if (!read->filter->may_match(read->filter, read->bounds))
            return TB_OK;
    }
    tb_row_group group = tb_parquet_group(file, index);
    TB_TRY(tb_parquet_start_group(file, index, err));
    size_t count;
    for (int64_t row = group.first_row; row < group.first_row + group.rows; row += (int64_t)count)
        TB_TRY(read_rows(read, file, group, row, &count, err));
    return TB_OK;
}

static tb_parquet_wish wish_of(const tb_source_read *source)
{
    const tb_read *read = &source->read;
    return (tb_parquet_wish){source->rule,
                             .refuses_extra_columns = read->is_complete,
                             .refuses_extra_fields = source->has_all_nested_fields,
                             .doubts_names = tb_source_doubts_schema(read),
                             .times = ((const tb_source_options *)read->options)->times,
                             .stand_ins = source->stand_ins};
}

static tb_status read_groups(tb_read *read, tb_parquet_file *file, tb_error *err)
{
    const tb_source_read *source = (const tb_source_read *)read;
    TB_TRY(tb_parquet_select(file, &source->spelt, read->slots, wish_of(source), err));
    for (size_t i = 0; i < tb_parquet_group_count(file); i++) {
        int64_t offset = tb_parquet_group(file, i).offset;
        if (offset < read->start)
            continue;
        if (read->claim_until(read, offset + 1) <= offset)
            break;
        TB_TRY(read_group(read, file, i, err));
    }
    return TB_OK;
}

tb_status tb_parquet_scan(void *reader, tb_read *read, tb_error *err)
{
    (void)reader;
    tb_parquet_file *file;
    TB_TRY(tb_parquet_open(read->input, &file, err));
    tb_status status = read_groups(read, file, err);
    tb_parquet_close(file);
    return status;
}

tb_status tb_parquet_estimate_scan(tb_read *read, tb_estimate *out, tb_error *err)
{
    const tb_source_read *source = (const tb_source_read *)read;
    return tb_parquet_estimate(read->input, &source->spelt, read->slots, wish_of(source), out, err);
}
