#include "delta/estimate.h"

#include "delta/partition.h"
#include "delta/stats_bounds.h"
#include "files/stream/input.h"
#include "parquet/estimate.h"

typedef struct totals {
    double rows;             /* Of the files that have a count. */
    double uncounted_bytes;  /* The stored size of the others. */
    double widest_partition; /* The most that a row takes from a file's partition values. */
    const json_t *largest;
} totals;

static bool is_output(const tb_delta_query *query, uint32_t column)
{
    return query->slots[column] >= 0 && (uint32_t)query->slots[column] < query->output_count;
}

static tb_status add_partition(const tb_delta_query *query, const json_t *add, tb_arena *arena,
                               totals *sums, tb_error *err)
{
    double bytes = 0;
    for (uint32_t i = 0; i < query->schema.partition_count; i++) {
        const tb_field *field = &query->schema.physical.fields[query->schema.partitions[i]];
        tb_value value;
        if (!is_output(query, query->schema.partitions[i]))
            continue;
        TB_TRY(tb_delta_partition_value(field, add, arena, &value, err));
        bytes += (double)tb_plain_bytes(&field->type, value);
    }
    sums->widest_partition = bytes > sums->widest_partition ? bytes : sums->widest_partition;
    return TB_OK;
}

static tb_status add_file(tb_delta_query *query, const json_t *add, tb_arena *arena, totals *sums,
                          tb_error *err)
{
    bool may_match;
    TB_TRY(tb_delta_file_may_match(query, add, arena, &may_match, err));
    if (!may_match)
        return TB_OK;
    json_auto_t *stats = NULL;
    TB_TRY(tb_delta_stats_parse(add, &stats, err));
    int64_t rows = tb_json_integer(stats, "numRecords"), size = tb_json_integer(add, "size");
    int64_t deleted = tb_json_integer(json_object_get(add, "deletionVector"), "cardinality");
    if (size <= 0)
        return tb_error_set(err, TB_INVALID, "the log gives a file no size");
    if (rows > 0)
        sums->rows += (double)(deleted > 0 && deleted <= rows ? rows - deleted : rows);
    else
        sums->uncounted_bytes += (double)size;
    if (!sums->largest || size > tb_json_integer(sums->largest, "size"))
        sums->largest = add;
    return add_partition(query, add, arena, sums, err);
}

static tb_status measure_file(tb_delta_table *table, const tb_delta_schema *schema,
                              const int32_t *slots, const json_t *add, tb_estimate *out,
                              tb_error *err)
{
    tb_input *input;
    TB_TRY(tb_delta_open(table, tb_delta_resolve(table, table->root, tb_json_text(add, "path")),
                         &input, err));
    tb_parquet_wish wish = {TB_NAMES_STRICT, schema->mapping == TB_DELTA_BY_ID};
    tb_status status = tb_parquet_estimate(input, &schema->stored, slots, wish, out, err);
    tb_input_close(input);
    return status;
}

static tb_status conclude(tb_delta_table *table, const tb_delta_query *query, totals sums,
                          tb_estimate *out, tb_error *err)
{
    const tb_delta_schema *schema = &query->schema;
    int32_t *slots = tb_arena_array(&table->arena, schema->row.field_count, sizeof *slots);
    if (!slots)
        return tb_error_nomem(err);
    double row_bytes = 0;
    bool varies = false;
    for (uint32_t i = 0; i < schema->row.field_count; i++) {
        slots[i] = is_output(query, i) && !schema->is_partition[i] ? query->slots[i] : -1;
        int64_t fixed = slots[i] < 0 ? 0 : tb_fixed_plain_bytes(&schema->row.fields[i].type);
        varies |= slots[i] >= 0 && !fixed;
        row_bytes += (double)fixed;
    }
    if (sums.largest && (varies || sums.uncounted_bytes > 0)) {
        tb_estimate file;
        TB_TRY(measure_file(table, schema, slots, sums.largest, &file, err));
        if (file.rows == 0)
            return tb_error_set(err, TB_INVALID, "its largest file has no rows");
        double size = (double)tb_json_integer(sums.largest, "size");
        sums.rows += sums.uncounted_bytes * (double)file.rows / size;
        row_bytes = (double)file.bytes / (double)file.rows;
    }
    *out = tb_estimate_of(sums.rows, sums.rows * (row_bytes + sums.widest_partition));
    return TB_OK;
}

tb_status tb_delta_estimate(tb_delta_table *table, tb_delta_query *query, json_t *files,
                            tb_estimate *out, tb_error *err)
{
    totals sums = {0};
    tb_arena arena = {0};
    tb_status status = TB_OK;
    for (void *at = json_object_iter(files); at && status == TB_OK;
         at = json_object_iter_next(files, at)) {
        tb_arena_reset(&arena);
        status = add_file(query, json_object_iter_value(at), &arena, &sums, err);
    }
    tb_arena_deinit(&arena);
    return status == TB_OK ? conclude(table, query, sums, out, err) : status;
}
