#include "delta/data_file.h"

#include "delta/partition.h"
#include "delta/stats.h"
#include "delta/uuid.h"
#include "parquet/writer.h"
#include "util/clock.h"

const char *const tb_delta_compressions[] = {"snappy", "zstd", "gzip", "none", NULL};

struct tb_delta_data_file {
    const tb_volume *volume;
    tb_buffer path;
    size_t root_size; /* With its slash. */
    json_t *partition_values;
    json_t *absent_fields;
    void *handle;
    bool is_finished;
    int64_t size;
    tb_parquet_layout layout;
    tb_parquet_writer *parquet;
    tb_delta_stats stats;
};

static tb_status append(void *target, tb_bytes data, tb_error *err)
{
    tb_delta_data_file *file = target;
    file->size += (int64_t)data.size;
    return file->volume->calls.append(file->handle, data, err);
}

static bool is_zoneless(void *target, const tb_type *timestamp)
{
    (void)target;
    return tb_delta_is_zoneless(timestamp);
}

/* Of those columns of the table that have statistics. */
static tb_status find_absent_fields(tb_delta_data_file *file, const tb_delta_file_spec *spec,
                                    tb_error *err)
{
    const json_t *fields = json_object_get(spec->schema, "fields");
    const tb_type *row = &file->layout.row;
    if (!(file->absent_fields = json_array()))
        return tb_error_nomem(err);
    /* The file's columns are in the table's order. */
    uint32_t present = 0;
    for (size_t i = 0; i < json_array_size(fields) &&
                       present + json_array_size(file->absent_fields) < spec->stats_columns;
         i++) {
        json_t *field = json_array_get(fields, i);
        const char *name = tb_json_text(field, "name");
        if (present < row->field_count && strcmp(row->fields[present].name, name) == 0)
            present++;
        else if (!json_object_get(file->partition_values, name))
            TB_TRY(tb_json_append_take(file->absent_fields, json_incref(field), err));
    }
    return TB_OK;
}

tb_status tb_delta_data_file_new(tb_delta_table *table, const tb_type *row,
                                 json_t *partition_values, const tb_delta_file_spec *spec,
                                 tb_delta_data_file **out, tb_error *err)
{
    tb_delta_data_file *file = *out = calloc(1, sizeof *file);
    if (!file)
        return tb_error_nomem(err);
    file->volume = table->volume;
    file->partition_values = json_incref(partition_values);
    file->layout = (tb_parquet_layout){*row, tb_delta_compressions[spec->compression], is_zoneless,
                                       append, file};
    file->layout.group_bytes = (size_t)spec->target_bytes / 2 + 1;
    TB_TRY(tb_delta_stats_init(&file->stats, row, spec->stats_columns, err));
    TB_TRY(find_absent_fields(file, spec, err));

    tb_uuid id;
    TB_TRY(tb_uuid_random(&id, err));
    tb_buffer_printf(&file->path, "%s/", table->root);
    file->root_size = file->path.size;
    tb_delta_partition_folders(partition_values, &file->path);
    tb_buffer_printf(&file->path, "part-%s.parquet", id.text);
    TB_TRY(tb_buffer_check(&file->path, err));
    TB_TRY(file->volume->calls.create(file->volume->self, file->path.data, &file->handle, err));
    return tb_parquet_writer_new(&file->layout, &file->parquet, err);
}

tb_status tb_delta_data_file_write(tb_delta_data_file *file, const tb_value *rows, size_t count,
                                   tb_error *err)
{
    tb_delta_stats_add(&file->stats, &file->layout.row, rows, count);
    return tb_parquet_write(file->parquet, rows, count, err);
}

tb_status tb_delta_data_file_write_columns(tb_delta_data_file *file, const tb_arrow_array *rows,
                                           tb_error *err)
{
    tb_delta_stats_add_columns(&file->stats, &file->layout.row, rows);
    return tb_parquet_write_columns(file->parquet, rows, err);
}

const char *tb_delta_data_file_path(const tb_delta_data_file *file)
{
    return file->path.data;
}

int64_t tb_delta_data_file_rows(const tb_delta_data_file *file)
{
    return file->stats.rows;
}

int64_t tb_delta_data_file_bytes(const tb_delta_data_file *file)
{
    return file->size;
}

tb_status tb_delta_data_file_finish(tb_delta_data_file *file, bool changes_data, json_t **add,
                                    tb_error *err)
{
    *add = NULL;
    TB_TRY(tb_parquet_finish(file->parquet, err));
    TB_TRY(file->volume->calls.finish(file->handle, err));
    tb_buffer uri = {0}, stats = {0};
    tb_delta_encode(file->path.data + file->root_size, &uri);
    tb_delta_stats_print(&file->stats, &file->layout.row, file->absent_fields, &stats);
    if (!uri.failed && !stats.failed)
        *add = json_pack("{ss% sO sI sI sb ss%}", "path", uri.data, uri.size, "partitionValues",
                         file->partition_values, "size", (json_int_t)file->size, "modificationTime",
                         (json_int_t)tb_clock_wall_ms(), "dataChange", changes_data, "stats",
                         stats.data, stats.size);
    tb_buffer_deinit(&uri);
    tb_buffer_deinit(&stats);
    file->is_finished = *add != NULL;
    return *add ? TB_OK : tb_error_nomem(err);
}

void tb_delta_data_file_free(tb_delta_data_file *file)
{
    if (!file)
        return;
    tb_parquet_writer_free(file->parquet);
    if (file->handle) {
        tb_error ignored; /* What stays behind is in no commit, and a vacuum removes it. */
        file->volume->calls.close(file->handle);
        if (!file->is_finished)
            file->volume->calls.remove(file->volume->self, file->path.data, &ignored);
    }
    tb_delta_stats_deinit(&file->stats);
    json_decref(file->partition_values);
    json_decref(file->absent_fields);
    tb_buffer_deinit(&file->path);
    free(file);
}
