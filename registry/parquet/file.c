#include "parquet/file.h"

#include "columns/builder.h"
#include "common/calendar.h"
#include "parquet/arrow_loader.h"
#include "parquet/column.h"

enum {
    MAX_CONVERTED_BYTES = 32 << 20
};

struct tb_parquet_file {
    const tb_arrow_parquet_reader *arrow;
    void *reader;
    tb_arrow_schema schema;
    tb_spark_marks spark;
    tb_row_group *groups;
    int group_count;
    tb_arena arena;

    tb_column row;
    const int32_t *slots;
    int *sources; /* The file's fields that are read, ascending. */
    size_t source_count;
    int32_t *places; /* For each of the file's fields, its place in a batch. */

    tb_arrow_array batch;
    int64_t position;  /* In the batch. */
    int64_t rows_left; /* In the group. */
    int64_t singly;    /* Up to this position rows go one by one, because one of them is bad. */
    tb_arena values;

    /* For each slot, once columns have been read. */
    uint32_t width;
    const tb_arrow_array **arrays;
    tb_builder *converted; /* Zeroed while the file's own arrays serve. */
};

static tb_status read_groups(tb_parquet_file *file, int64_t file_size, tb_error *err)
{
    file->groups = tb_arena_array(&file->arena, (size_t)file->group_count, sizeof *file->groups);
    if (!file->groups)
        return tb_error_nomem(err);
    /* Splitting relies on offsets that ascend within the file, whatever the footer claims. */
    tb_row_group last = {0};
    for (int i = 0; i < file->group_count; i++) {
        tb_row_group *group = &file->groups[i];
        TB_TRY(file->arrow->describe_group(file->reader, i, &group->offset, &group->rows, err));
        if (group->offset < last.offset || group->offset >= file_size)
            group->offset = last.offset;
        group->first_row = last.first_row + last.rows;
        if (group->rows < 0 || group->rows > INT64_MAX - group->first_row)
            return tb_error_set(err, TB_INVALID, "its footer has an impossible row count");
        last = *group;
    }
    return TB_OK;
}

static void note_metadata(void *marks, tb_bytes key, tb_bytes value)
{
    tb_spark_marks_add(marks, key, value);
}

static tb_status read_footer(tb_parquet_file *file, tb_input *input, tb_error *err)
{
    const tb_arrow *arrow;
    TB_TRY(tb_arrow_load(&arrow, err));
    file->arrow = arrow->parquet_reader;
    if (input->size < 0)
        return tb_error_set(err, TB_UNSUPPORTED, "a Parquet file cannot be compressed as a whole");
    TB_TRY(file->arrow->open(input, &file->reader, &file->schema, &file->group_count, err));
    file->arrow->visit_metadata(file->reader, note_metadata, &file->spark);
    return read_groups(file, input->size, err);
}

tb_status tb_parquet_open(tb_input *input, tb_parquet_file **out, tb_error *err)
{
    *out = calloc(1, sizeof **out);
    tb_status status = *out ? read_footer(*out, input, err) : tb_error_nomem(err);
    if (status != TB_OK) {
        tb_parquet_close(*out);
        *out = NULL;
    }
    return status;
}

static void release_batch(tb_parquet_file *file)
{
    if (file->batch.release)
        file->batch.release(&file->batch);
    file->batch.length = file->position = file->singly = 0;
}

void tb_parquet_close(tb_parquet_file *file)
{
    if (!file)
        return;
    release_batch(file);
    if (file->schema.release)
        file->schema.release(&file->schema);
    if (file->reader)
        file->arrow->close(file->reader);
    for (uint32_t i = 0; i < file->width; i++)
        tb_builder_deinit(&file->converted[i]);
    tb_arena_deinit(&file->arena);
    tb_arena_deinit(&file->values);
    free(file);
}

typedef struct shaper {
    tb_parquet_file *file;
    bool probes;
    int leaf;
    tb_arena *arena;
    tb_error *err;
} shaper;

static tb_status shape_leaf(shaper *self, const tb_stored *stored, tb_shape *out)
{
    const tb_parquet_file *file = self->file;
    int leaf = self->leaf++;
    TB_TRY(file->arrow->is_empty(file->reader, leaf, &out->is_empty, self->err));
    if (stored->meaning != TB_MEANS_INSTANT || stored->ticks_per_unit != TB_NANOS_PER_SECOND ||
        out->is_empty || file->spark.version)
        return TB_OK;
    bool has_nanos;
    TB_TRY(file->arrow->has_nanos(file->reader, leaf, self->probes, &has_nanos, self->err));
    out->type.kind = has_nanos ? TB_STRING : TB_TIMESTAMP;
    return TB_OK;
}

static tb_status shape_field(shaper *self, const tb_arrow_schema *field, int depth, tb_shape *out)
{
    const tb_arrow_schema *schema = field->dictionary ? field->dictionary : field;
    tb_arrow_layout layout = tb_arrow_layout_of(schema->format);
    *out = (tb_shape){
        .field.name = field->name ? field->name : "",
        .type = tb_nullable(layout.form == TB_ARROW_NULL ? (tb_type){0} : layout.stored.type),
        .meaning = layout.stored.meaning,
        .is_empty = true};
    if (!layout.form || depth >= TB_MAX_TYPE_DEPTH)
        out->refusal = "it has a type that Tiebeam cannot hold";
    if (schema->format[0] != '+')
        return shape_leaf(self, &layout.stored, out);

    const tb_arrow_schema *parent = layout.form == TB_ARROW_MAP ? schema->children[0] : schema;
    out->type.field_count = (uint32_t)parent->n_children;
    if (!(out->children = tb_arena_array(self->arena, out->type.field_count, sizeof *out)))
        return tb_error_nomem(self->err);
    for (uint32_t i = 0; i < out->type.field_count; i++) {
        tb_shape *child = &out->children[i];
        TB_TRY(shape_field(self, parent->children[i], depth + 1, child));
        out->is_empty &= child->is_empty;
        if (layout.form != TB_ARROW_STRUCT)
            child->field.name = i ? "value" : "key";
    }
    if (layout.form == TB_ARROW_MAP)
        out->children[0].type.nullable = false;
    return TB_OK;
}

tb_status tb_parquet_shape(tb_parquet_file *file, bool probes, tb_arena *arena, tb_shape *out,
                           tb_error *err)
{
    return shape_field(&(shaper){file, probes, 0, arena, err}, &file->schema, 0, out);
}

size_t tb_parquet_group_count(const tb_parquet_file *file)
{
    return (size_t)file->group_count;
}

tb_row_group tb_parquet_group(const tb_parquet_file *file, size_t group)
{
    return file->groups[group];
}

tb_status tb_parquet_select(tb_parquet_file *file, const tb_type *wanted, const int32_t *slots,
                            tb_parquet_wish wish, tb_error *err)
{
    file->row = (tb_column){wanted, ""};
    file->slots = slots;
    tb_column_planner planner = {wish, file->spark, &file->arena};
    TB_TRY(tb_column_plan(&planner, &file->schema, slots, &file->row, err));
    size_t count = (size_t)file->schema.n_children;
    file->sources = tb_arena_array(&file->arena, count, sizeof *file->sources);
    file->places = tb_arena_array(&file->arena, count, sizeof *file->places);
    if (!file->sources || !file->places)
        return tb_error_nomem(err);

    for (uint32_t i = 0; i < wanted->field_count; i++)
        if (slots[i] >= 0 && file->row.children[i].source >= 0)
            file->places[file->row.children[i].source] = true;
    file->source_count = 0;
    for (uint32_t source = 0; source < count; source++) {
        if (file->places[source]) {
            file->places[source] = (int32_t)file->source_count;
            file->sources[file->source_count++] = (int)source;
        }
    }
    return TB_OK;
}

/* Limits that cannot be read, such as text cut inside a character, are left unknown. */
static void read_limits(tb_parquet_file *file, const tb_column *column,
                        const tb_arrow_statistics *found, tb_bounds *bounds)
{
    tb_column limits = {column->type, column->name};
    tb_value values[2];
    tb_error ignored;
    tb_column_run run = {&found->limits, 0, 2, values, 1, &file->values};
    const tb_stored *stored = &column->layout.stored;
    tb_column_planner planner = {{TB_NAMES_GIVEN}, .arena = &file->values};
    /* What is read as text, but is not stored so, is ordered otherwise. */
    bool keeps_order =
        column->type->kind == TB_STRING
            ? !stored->meaning && (stored->type.kind == TB_STRING || stored->type.kind == TB_BYTES)
            : !column->is_misfit;
    bool read = keeps_order &&
                tb_column_plan(&planner, &found->schema, NULL, &limits, &ignored) == TB_OK &&
                limits.layout.stored.type.kind == stored->type.kind &&
                tb_column_convert(&limits, run, &ignored) == TB_OK && !values[0].is_null &&
                !values[1].is_null && tb_value_keep(column->type, &values[0], &file->values) &&
                tb_value_keep(column->type, &values[1], &file->values);
    if (read && stored->calendar)
        read = values[0].i64 >=
               TB_LEGACY_END_DAY * (column->type->kind == TB_TIMESTAMP ? TB_MICROS_PER_DAY : 1);
    if (read)
        *bounds = (tb_bounds){true, true, values[0], values[1]};
}

tb_status tb_parquet_bounds(tb_parquet_file *file, size_t group, tb_bounds *bounds, tb_error *err)
{
    tb_arena_reset(&file->values);
    for (uint32_t i = 0; i < file->row.type->field_count; i++) {
        const tb_column *column = &file->row.children[i];
        if (file->slots[i] < 0)
            continue;
        bounds[i] = column->source < 0 ? tb_bounds_of(tb_null()) : (tb_bounds){0};
        if (column->source < 0 || tb_kind_is_nested(column->type->kind))
            continue;
        tb_arrow_statistics found;
        TB_TRY(file->arrow->statistics(file->reader, (int)group, column->source, &found, err));
        if (found.limits.release) {
            read_limits(file, column, &found, &bounds[i]);
            found.limits.release(&found.limits);
            found.schema.release(&found.schema);
        }
        bounds[i].has_no_nulls = found.null_count == 0;
        bounds[i].has_only_nulls = found.null_count == file->groups[group].rows;
    }
    return TB_OK;
}

tb_status tb_parquet_field_bytes(tb_parquet_file *file, uint32_t field, double *out, tb_error *err)
{
    int32_t source = file->row.children[field].source;
    *out = 0;
    return source < 0 ? TB_OK : file->arrow->field_bytes(file->reader, source, out, err);
}

tb_status tb_parquet_start_group(tb_parquet_file *file, size_t group, tb_error *err)
{
    release_batch(file);
    file->rows_left = file->groups[group].rows;
    return file->arrow->start_group(file->reader, (int)group, file->sources, file->source_count,
                                    err);
}

static tb_status next_batch(tb_parquet_file *file, tb_error *err)
{
    release_batch(file);
    tb_status status = file->arrow->next_batch(file->reader, &file->batch, err);
    if (status == TB_OK && (!file->batch.release || file->batch.length > file->rows_left))
        return tb_error_set(err, TB_INVALID,
                            "a row group does not have the rows that its footer says");
    return status;
}

/* NULL if the file lacks the column. */
static const tb_arrow_array *array_of(const tb_parquet_file *file, const tb_column *column)
{
    return column->source < 0 ? NULL : file->batch.children[file->places[column->source]];
}

static tb_status convert(tb_parquet_file *file, tb_value *rows, uint32_t width, size_t count,
                         tb_error *err)
{
    tb_arena_reset(&file->values);
    for (uint32_t i = 0; i < file->row.type->field_count; i++) {
        const tb_column *column = &file->row.children[i];
        if (file->slots[i] < 0)
            continue;
        const tb_arrow_array *array = array_of(file, column);
        TB_TRY(tb_column_convert(column,
                                 (tb_column_run){array, file->position, count,
                                                 rows + file->slots[i], width, &file->values},
                                 err));
    }
    return TB_OK;
}

tb_status tb_parquet_read(tb_parquet_file *file, tb_value *rows, uint32_t width, size_t capacity,
                          size_t *count, tb_error *err)
{
    *count = 0;
    while (file->rows_left && file->position == file->batch.length)
        TB_TRY(next_batch(file, err));
    size_t taken = (size_t)(file->batch.length - file->position);
    if (!taken)
        return TB_OK;
    taken = file->position < file->singly ? 1 : taken < capacity ? taken : capacity;

    tb_status status = convert(file, rows, width, taken, err);
    if (status == TB_INVALID && taken > 1) {
        file->singly = file->position + (int64_t)taken;
        taken = 1;
        status = convert(file, rows, width, taken, err);
    }
    if (status == TB_OK || status == TB_INVALID) {
        *count = taken;
        file->position += (int64_t)taken;
        file->rows_left -= (int64_t)taken;
    }
    return status;
}

/* A dictionary's text is copied for each row of a column, whereas rows only point to it. */
static tb_status check_room(const tb_builder *builder, const tb_value *values, size_t count,
                            tb_error *err)
{
    if (builder->type->kind != TB_STRING && builder->type->kind != TB_BYTES)
        return TB_OK;
    size_t bytes = tb_builder_bytes(builder);
    for (size_t i = 0; i < count; i++)
        bytes += values[i].is_null ? 0 : values[i].size;
    return bytes <= MAX_CONVERTED_BYTES
               ? TB_OK
               : tb_error_set(err, TB_INVALID, "the batch is too large to be columns");
}

/* Through values, so that the checks and conversions are those of tb_parquet_read. */
static tb_status convert_column(tb_parquet_file *file, uint32_t field, tb_builder *builder,
                                tb_error *err)
{
    if (!builder->type)
        TB_TRY(tb_builder_init(builder, &file->row.type->fields[field], TB_COLUMNS_HOLDER,
                               &file->arena, err));
    tb_builder_clear(builder);
    const tb_column *column = &file->row.children[field];
    tb_value values[TB_BATCH_ROWS];
    for (int64_t start = 0; start < file->batch.length; start += TB_BATCH_ROWS) {
        size_t left = (size_t)(file->batch.length - start);
        tb_column_run run = {
            array_of(file, column), start, left < TB_BATCH_ROWS ? left : TB_BATCH_ROWS, values, 1,
            &file->values};
        tb_arena_reset(&file->values);
        TB_TRY(tb_column_convert(column, run, err));
        TB_TRY(check_room(builder, values, run.count, err));
        TB_TRY(tb_builder_add_values(builder, values, 1, run.count, err));
    }
    return tb_builder_seal(builder, err);
}

static tb_status gather_columns(tb_parquet_file *file, uint32_t width, tb_error *err)
{
    if (!file->width) {
        file->arrays = tb_arena_array(&file->arena, width, sizeof *file->arrays);
        file->converted = tb_arena_array(&file->arena, width, sizeof *file->converted);
        if (!file->arrays || !file->converted)
            return tb_error_nomem(err);
        file->width = width;
    }
    for (uint32_t i = 0; i < file->row.type->field_count; i++) {
        int32_t slot = file->slots[i];
        if (slot < 0)
            continue;
        file->arrays[slot] = array_of(file, &file->row.children[i]);
        if (tb_column_is_ready(&file->row.children[i], file->arrays[slot]))
            continue;
        TB_TRY(convert_column(file, i, &file->converted[slot], err));
        file->arrays[slot] = &file->converted[slot].array;
    }
    return TB_OK;
}

static bool selects_nested_field(const tb_parquet_file *file)
{
    for (uint32_t i = 0; i < file->row.type->field_count; i++)
        if (file->slots[i] >= 0 && tb_kind_is_nested(file->row.type->fields[i].type.kind))
            return true;
    return false;
}

tb_status tb_parquet_read_columns(tb_parquet_file *file, uint32_t width,
                                  const tb_arrow_array *const **arrays, size_t *count,
                                  tb_error *err)
{
    *count = 0;
    while (file->rows_left && file->position == file->batch.length)
        TB_TRY(next_batch(file, err));
    if (file->position > 0 || file->batch.length == 0 || selects_nested_field(file))
        return TB_OK;
    tb_status status = gather_columns(file, width, err);
    if (status != TB_OK)
        return status == TB_INVALID ? TB_OK : status;
    *arrays = file->arrays;
    *count = (size_t)file->batch.length;
    file->position = file->batch.length;
    file->rows_left -= file->batch.length;
    return TB_OK;
}
