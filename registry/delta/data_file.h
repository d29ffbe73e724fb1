/* Writing one data file, and the add action that will publish it. */
#ifndef TB_DELTA_DATA_FILE_H
#define TB_DELTA_DATA_FILE_H

#include "columns/array.h"
#include "delta/table.h"

typedef struct tb_delta_data_file tb_delta_data_file;

// clang-format off
#define TB_DELTA_FILE_OPTIONS(options_struct)                                                      \
    {TB_OPTION_OF(options_struct, compression, TB_OPT_CHOICE), .fallback = "snappy",               \
     .choices = tb_delta_compressions, .doc = "How the new Parquet files are compressed."},        \
    {TB_OPTION_OF(options_struct, target_file_size_bytes, TB_OPT_INT), .flags = TB_OPT_POSITIVE,   \
     .fallback = "134217728", .doc = "About how large the new files may grow."}
// clang-format on
extern const char *const tb_delta_compressions[];

typedef struct tb_delta_file_spec {
    uint32_t compression;
    int64_t target_bytes; /* Row groups are sized so that the file can end near this. */
    size_t stats_columns;
    const json_t *schema; /* The table's, if `row` may lack some of its columns. */
} tb_delta_file_spec;

/* Creates a file under a new random name. `row` is in the physical view, less the partition
 * columns, and is borrowed. Free the file after a failure too. */
TB_MUST_CHECK tb_status tb_delta_data_file_new(tb_delta_table *table, const tb_type *row,
                                               json_t *partition_values,
                                               const tb_delta_file_spec *spec,
                                               tb_delta_data_file **out, tb_error *err);

TB_MUST_CHECK tb_status tb_delta_data_file_write(tb_delta_data_file *file, const tb_value *rows,
                                                 size_t count, tb_error *err);

/* The same for the array of a tb_columns, which has no nested field. */
TB_MUST_CHECK tb_status tb_delta_data_file_write_columns(tb_delta_data_file *file,
                                                         const tb_arrow_array *rows, tb_error *err);

const char *tb_delta_data_file_path(const tb_delta_data_file *file);
int64_t tb_delta_data_file_rows(const tb_delta_data_file *file);
/* Of the row groups that are complete. */
int64_t tb_delta_data_file_bytes(const tb_delta_data_file *file);

/* Makes the file durable. */
TB_MUST_CHECK tb_status tb_delta_data_file_finish(tb_delta_data_file *file, bool changes_data,
                                                  json_t **add, tb_error *err);

/* Removes a file that was not finished. */
void tb_delta_data_file_free(tb_delta_data_file *file);

#endif
