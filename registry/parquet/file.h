/* Reading one Parquet file. A file belongs to one thread. Errors leave it to the caller to name it.
 */
#ifndef TB_PARQUET_FILE_H
#define TB_PARQUET_FILE_H

#include <tiebeam/file_format.h>

#include "columns/array.h"
#include "files/values/shape.h"
#include "files/values/stand_ins.h"

typedef struct tb_parquet_file tb_parquet_file;

/* Borrows `input`, whose size must be known, until the file is closed. */
TB_MUST_CHECK tb_status tb_parquet_open(tb_input *input, tb_parquet_file **out, tb_error *err);
void tb_parquet_close(tb_parquet_file *file);

/* The file's row, in `arena`, with names that are valid until it is closed. All is nullable but
 * maps' keys, since another file of the same data may hold nulls. Timestamps are text if the footer
 * shows one with nanoseconds, or with `probes` if the first values do. */
TB_MUST_CHECK tb_status tb_parquet_shape(tb_parquet_file *file, bool probes, tb_arena *arena,
                                         tb_shape *out, tb_error *err);

typedef struct tb_row_group {
    int64_t offset;    /* Of its first byte. */
    int64_t first_row; /* Counted from 0, through the file. */
    int64_t rows;
} tb_row_group;

size_t tb_parquet_group_count(const tb_parquet_file *file);
tb_row_group tb_parquet_group(const tb_parquet_file *file, size_t group);

/* How the fields that are wanted, at every depth, find the file's. */
typedef struct tb_parquet_wish {
    tb_name_rule rule;  /* TB_NAMES_STRICT for a table, whose timestamps are cut to microseconds. */
    bool names_are_ids; /* Each wanted name is a Parquet field id, in decimal. */
    bool refuses_extra_columns;
    bool refuses_extra_fields; /* In the columns that are read. */
    tb_time_options times;
    tb_stand_ins *stand_ins; /* Optional. */
    bool doubts_names;       /* Refuses a file that has none of them, or one that seems misspelt. */
} tb_parquet_wish;

/* Chooses what to read: each field i of the row `wanted` with slots[i] >= 0. One that the file
 * lacks is null, and narrower numbers are widened. Borrows both until the file is closed. */
TB_MUST_CHECK tb_status tb_parquet_select(tb_parquet_file *file, const tb_type *wanted,
                                          const int32_t *slots, tb_parquet_wish wish,
                                          tb_error *err);

/* Sets bounds[i] for each selected field i from the group's statistics, and leaves the others. They
 * are valid until the next call. */
TB_MUST_CHECK tb_status tb_parquet_bounds(tb_parquet_file *file, size_t group, tb_bounds *bounds,
                                          tb_error *err);

/* What the footer shows that the values of a selected field take at the least. */
TB_MUST_CHECK tb_status tb_parquet_field_bytes(tb_parquet_file *file, uint32_t field, double *out,
                                               tb_error *err);

TB_MUST_CHECK tb_status tb_parquet_start_group(tb_parquet_file *file, size_t group, tb_error *err);

/* Reads the group's next rows, at most `capacity`, into rows[row * width + slot]. They are valid
 * until the next call. `*count` is 0 at the group's end.
 *
 * A row that holds a value that its type cannot comes by itself: the call gives TB_INVALID with a
 * `*count` of 1, and reading may go on. After any other failure `*count` is 0. */
TB_MUST_CHECK tb_status tb_parquet_read(tb_parquet_file *file, tb_value *rows, uint32_t width,
                                        size_t capacity, size_t *count, tb_error *err);

/* Reads the group's next rows as columns: `*arrays` has `width` places, and one at each slot. They
 * are valid until the next call. `*count` is 0 at the group's end, and when the next rows are for
 * tb_parquet_read: they have nested fields, much text, or a value that its type cannot hold. */
TB_MUST_CHECK tb_status tb_parquet_read_columns(tb_parquet_file *file, uint32_t width,
                                                const tb_arrow_array *const **arrays, size_t *count,
                                                tb_error *err);

#endif
