#include "delta/query.h"

#include "delta/partition.h"
#include "delta/stats_bounds.h"

void tb_delta_query_save(const tb_delta_snapshot *snapshot, tb_buffer *out)
{
    const json_t *metadata = snapshot->metadata;
    json_auto_t *saved =
        json_pack("{sO? sO? si}", "schemaString", json_object_get(metadata, "schemaString"),
                  "partitionColumns", json_object_get(metadata, "partitionColumns"), "mapping",
                  (int)tb_delta_column_mapping(snapshot->protocol, metadata));
    tb_json_print(saved, out);
}

static tb_status add_field(tb_delta_query *query, tb_field *fields, uint32_t column, tb_error *err)
{
    TB_TRY(tb_delta_check_column(&query->schema, column, err));
    query->slots[column] = (int32_t)query->row.field_count;
    fields[query->row.field_count++] = query->schema.row.fields[column];
    return TB_OK;
}

static tb_status add_named(tb_delta_query *query, tb_host *host, tb_field *fields, const char *name,
                           tb_error *err)
{
    const tb_delta_schema *schema = &query->schema;
    uint32_t column = 0;
    while (column < schema->row.field_count && strcmp(schema->names[column], name) != 0)
        column++;
    if (column == schema->row.field_count &&
        tb_find_field(host, &schema->row, name, &column, err) != TB_OK)
        return tb_error_wrap(err, TB_INVALID, "in `columns`");
    if (query->slots[column] >= 0)
        return tb_error_set(err, TB_INVALID, "`columns` names '%s' twice", name);
    return add_field(query, fields, column, err);
}

static tb_status add_filter(tb_delta_query *query, tb_host *host, tb_field *fields,
                            const char *text, tb_error *err)
{
    query->table_scope = (tb_expr_scope){host, &query->schema.row};
    query->row_scope = (tb_expr_scope){host, &query->row};
    tb_status status =
        tb_expr_compile_condition(&query->table_scope, text, &query->table_filter, err);
    if (status != TB_OK)
        return tb_error_wrap(err, status, "in `filter`");
    tb_expr_mark_fields(query->table_filter, query->is_filtered);
    for (uint32_t i = 0; i < query->schema.row.field_count; i++)
        if (query->is_filtered[i] && query->slots[i] < 0)
            TB_TRY(add_field(query, fields, i, err));
    return tb_expr_compile_condition(&query->row_scope, text, &query->row_filter, err);
}

tb_status tb_delta_query_init(tb_delta_query *query, tb_host *host,
                              const tb_delta_read_options *options, tb_bytes saved, tb_error *err)
{
    tb_arena *arena = &query->arena;
    json_auto_t *metadata = NULL;
    TB_TRY(tb_json_parse(saved, &metadata, err));
    TB_TRY(tb_delta_schema_read(metadata, (tb_delta_mapping)tb_json_integer(metadata, "mapping"),
                                arena, &query->schema, err));
    uint32_t count = query->schema.row.field_count;
    tb_field *fields = tb_arena_array(arena, count, sizeof *fields);
    query->slots = tb_arena_array(arena, count, sizeof *query->slots);
    query->is_filtered = tb_arena_array(arena, count, sizeof *query->is_filtered);
    query->bounds = tb_arena_array(arena, count, sizeof *query->bounds);
    if (!fields || !query->slots || !query->is_filtered || !query->bounds)
        return tb_error_nomem(err);
    memset(query->slots, -1, count * sizeof *query->slots);
    query->row = tb_nested_type(TB_ROW, fields, 0);

    for (size_t i = 0; i < options->columns.count; i++)
        TB_TRY(add_named(query, host, fields, options->columns.items[i], err));
    for (uint32_t i = 0; options->columns.count == 0 && i < count; i++)
        TB_TRY(add_field(query, fields, i, err));
    query->output_count = query->row.field_count;
    return options->filter ? add_filter(query, host, fields, options->filter, err) : TB_OK;
}

void tb_delta_query_deinit(tb_delta_query *query)
{
    tb_expr_scope_deinit(&query->table_scope);
    tb_expr_scope_deinit(&query->row_scope);
    tb_evaluation_deinit(&query->evaluation);
    tb_arena_deinit(&query->arena);
}

tb_status tb_delta_bound_partitions(tb_delta_query *query, const json_t *add, tb_arena *arena,
                                    tb_error *err)
{
    const tb_delta_schema *schema = &query->schema;
    for (uint32_t i = 0; i < schema->row.field_count; i++) {
        query->bounds[i] = (tb_bounds){0};
        if (!query->is_filtered[i] || !schema->is_partition[i])
            continue;
        tb_value value;
        TB_TRY(tb_delta_partition_value(&schema->physical.fields[i], add, arena, &value, err));
        query->bounds[i] = tb_bounds_of(value);
    }
    return TB_OK;
}

static bool needs_only_partitions(const tb_expr *expr, const tb_delta_schema *schema)
{
    if (expr->kind == TB_EXPR_FIELD)
        return schema->is_partition[expr->field];
    for (uint32_t i = 0; i < expr->arg_count; i++)
        if (!needs_only_partitions(expr->args[i], schema))
            return false;
    return true;
}

/* Bounds say nothing of a term such as `year(day) = 2031`, but one row of partition values does. */
static bool partition_may_match(tb_delta_query *query, const tb_expr *term, tb_value row)
{
    if (needs_only_partitions(term, &query->schema)) {
        tb_error ignored;
        tb_selection all = tb_evaluation_start(&query->evaluation, &row, 1);
        return tb_expr_select(term, &query->evaluation, all).count > 0 ||
               tb_evaluation_check(&query->evaluation, &ignored) != TB_OK;
    }
    for (uint32_t i = 0; term->kind == TB_EXPR_AND && i < term->arg_count; i++)
        if (!partition_may_match(query, term->args[i], row))
            return false;
    return true;
}

tb_status tb_delta_file_may_match(tb_delta_query *query, const json_t *add, tb_arena *arena,
                                  bool *out, tb_error *err)
{
    *out = true;
    if (!query->table_filter)
        return TB_OK;
    const tb_delta_schema *schema = &query->schema;
    uint32_t count = schema->row.field_count;
    tb_value *values = tb_arena_array(arena, count, sizeof *values);
    TB_TRY(values ? tb_delta_bound_partitions(query, add, arena, err) : tb_error_nomem(err));
    for (uint32_t i = 0; i < count; i++)
        values[i] = query->bounds[i].has_least ? query->bounds[i].least : tb_null();
    if (!(*out = partition_may_match(query, query->table_filter, tb_nested(values, count))))
        return TB_OK;

    json_auto_t *stats = NULL;
    TB_TRY(tb_delta_stats_parse(add, &stats, err));
    for (uint32_t i = 0; i < count; i++)
        if (query->is_filtered[i] && !schema->is_partition[i])
            query->bounds[i] = tb_delta_stats_bounds(stats, &schema->physical.fields[i], arena);
    *out = tb_may_match(query->table_filter, query->bounds);
    return TB_OK;
}
