/* Reads the row groups that begin in one piece of a file, but for those that `filter` rules out. */
#include "files/source/source.h"
#include "parquet/estimate.h"
#include "parquet/format.h"

typedef struct scan {
    tb_read *read;
    tb_parquet_file *file;
    tb_expr_scope scope;
    tb_expr *filter;
    tb_bounds *bounds;
} scan;

static tb_status prepare_filter(scan *s, tb_error *err)
{
    const char *filter = ((const tb_source_options *)s->read->options)->filter;
    if (!filter)
        return TB_OK;
    s->bounds = tb_arena_array(&s->scope.arena, s->read->type.field_count, sizeof *s->bounds);
    if (!s->bounds)
        return tb_error_nomem(err);
    /* The source has filled in the fields from the path. */
    const int32_t *places = ((const tb_source_read *)s->read)->places;
    for (uint32_t i = 0; i < s->read->type.field_count; i++)
        if (s->read->slots[i] == TB_SLOT_SUPPLIED && places[i] >= 0 &&
            !s->read->rows[places[i]].is_null)
            s->bounds[i] = tb_bounds_of(s->read->rows[places[i]]);
    return tb_expr_compile_condition(&s->scope, filter, &s->filter, err);
}

static tb_status read_group(scan *s, size_t index, tb_error *err)
{
    tb_read *read = s->read;
    if (s->filter) {
        TB_TRY(tb_parquet_bounds(s->file, index, s->bounds, err));
        if (!tb_may_match(s->filter, s->bounds))
            return TB_OK;
    }
    tb_row_group group = tb_parquet_group(s->file, index);
    TB_TRY(tb_parquet_start_group(s->file, index, err));
    size_t count;
    for (int64_t row = group.first_row; row < group.first_row + group.rows; row += (int64_t)count) {
        tb_status status =
            tb_parquet_read(s->file, read->rows, read->row_width, read->row_capacity, &count, err);
        if (status != TB_OK && !count)
            return status;
        if (status != TB_OK)
            tb_error_prefix(err, "row %lld", (long long)row + 1);
        TB_TRY(status == TB_OK ? read->emit(read, count, err)
                               : read->reject(read, group.offset, tb_bytes_of("", 0), err));
    }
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

static tb_status read_groups(scan *s, tb_error *err)
{
    tb_read *read = s->read;
    const tb_source_read *source = (const tb_source_read *)read;
    TB_TRY(tb_parquet_open(read->input, &s->file, err));
    TB_TRY(tb_parquet_select(s->file, &source->spelt, read->slots, wish_of(source), err));
    TB_TRY(prepare_filter(s, err));
    for (size_t i = 0; i < tb_parquet_group_count(s->file); i++) {
        int64_t offset = tb_parquet_group(s->file, i).offset;
        if (offset < read->start)
            continue;
        if (read->claim_until(read, offset + 1) <= offset)
            break;
        TB_TRY(read_group(s, i, err));
    }
    return TB_OK;
}

tb_status tb_parquet_scan(void *reader, tb_read *read, tb_error *err)
{
    (void)reader;
    scan s = {read, .scope = {read->host, &read->type}};
    tb_status status = read_groups(&s, err);
    tb_parquet_close(s.file);
    tb_expr_scope_deinit(&s.scope);
    return status;
}

tb_status tb_parquet_estimate_scan(tb_read *read, tb_estimate *out, tb_error *err)
{
    const tb_source_read *source = (const tb_source_read *)read;
    return tb_parquet_estimate(read->input, &source->spelt, read->slots, wish_of(source), out, err);
}
