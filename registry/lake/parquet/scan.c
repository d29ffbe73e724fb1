/* Reads the row groups that begin in one piece of a file, but for those that `filter` rules out. */
#include "files/source/source.h"
#include "files/values/names.h"
#include "lake/parquet/file.h"
#include "lake/parquet/format.h"

typedef struct scan {
    tb_read *read;
    tb_parquet_file *file;
    tb_expr_scope scope;
    tb_expr *filter;
    tb_bounds *bounds;
} scan;

static const int32_t *match_fields(const tb_type *stored, const tb_type *wanted, tb_name_rule rule,
                                   tb_arena *arena)
{
    tb_bytes *names = calloc(stored->field_count + 1, sizeof *names);
    for (uint32_t i = 0; names && i < stored->field_count; i++)
        names[i] = tb_name_bytes(stored->fields[i].name);
    const int32_t *fields =
        names ? tb_columns_match_by(rule, wanted, names, stored->field_count, arena) : NULL;
    free(names);
    return fields;
}

static tb_status check_complete(const tb_type *stored, const tb_type *wanted, tb_name_rule rule,
                                tb_arena *arena, tb_error *err)
{
    if (stored->kind != wanted->kind)
        return TB_OK;
    const int32_t *fields = NULL;
    if (stored->kind == TB_ROW && !(fields = match_fields(stored, wanted, rule, arena)))
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < stored->field_count; i++) {
        int32_t field = fields ? fields[i] : (int32_t)i;
        if (field < 0)
            return tb_error_set(err, TB_INVALID,
                                "it has a field '%s' that the inferred schema lacks; give "
                                "`schema`, or set `ignore_extra_columns`",
                                stored->fields[i].name);
        TB_TRY(
            check_complete(&stored->fields[i].type, &wanted->fields[field].type, rule, arena, err));
    }
    return TB_OK;
}

static tb_status prepare_filter(scan *s, tb_error *err)
{
    const char *filter = ((const tb_source_options *)s->read->options)->filter;
    if (!filter)
        return TB_OK;
    s->bounds = tb_arena_array(&s->scope.arena, s->read->type.field_count, sizeof *s->bounds);
    if (!s->bounds)
        return tb_error_nomem(err);
    /* With a filter the output has every field, and the source has filled in those from the path.
     */
    for (uint32_t i = 0; i < s->read->type.field_count; i++)
        if (s->read->slots[i] == TB_SLOT_SUPPLIED && !s->read->rows[i].is_null)
            s->bounds[i] = tb_bounds_of(s->read->rows[i]);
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

static tb_status read_groups(scan *s, tb_error *err)
{
    tb_read *read = s->read;
    const tb_source_read *source = (const tb_source_read *)read;
    TB_TRY(tb_parquet_open(read->input, &s->file, err));
    if (read->is_complete)
        TB_TRY(check_complete(tb_parquet_type(s->file), &source->spelt, source->rule,
                              &s->scope.arena, err));
    TB_TRY(tb_parquet_select(s->file, &source->spelt, read->slots, (tb_parquet_match)source->rule,
                             err));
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
