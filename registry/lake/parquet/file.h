/* Reading one Parquet file. A file belongs to one thread. Errors leave it to the caller to name it.
 */
#ifndef TB_LAKE_PARQUET_FILE_H
#define TB_LAKE_PARQUET_FILE_H

#include <tiebeam/file_format.h>

#include "files/values/names.h"
#include "lake/prune.h"

typedef struct tb_parquet_file tb_parquet_file;

/* Borrows `input`, whose size must be known, until the file is closed. */
TB_MUST_CHECK tb_status tb_parquet_open(tb_input *input, tb_parquet_file **out, tb_error *err);
void tb_parquet_close(tb_parquet_file *file);

/* The file's own row type, under its own names, valid until it is closed. A column that Tiebeam
 * cannot hold has a kind of 0 and is not nullable; one of Arrow's null type has 0 and is. */
const tb_type *tb_parquet_type(const tb_parquet_file *file);

typedef struct tb_row_group {
    int64_t offset;    /* Of its first byte. */
    int64_t first_row; /* Counted from 0, through the file. */
    int64_t rows;
} tb_row_group;

size_t tb_parquet_group_count(const tb_parquet_file *file);
tb_row_group tb_parquet_group(const tb_parquet_file *file, size_t group);

/* How the fields that are wanted, at every depth, find the file's. */
typedef enum tb_parquet_match {
    TB_MATCH_GIVEN = TB_NAMES_GIVEN,
    TB_MATCH_FOUND = TB_NAMES_FOUND,
    TB_MATCH_NAMES = TB_NAMES_STRICT,
    TB_MATCH_IDS, /* Each wanted name is a Parquet field id, in decimal. */
} tb_parquet_match;

/* Chooses what to read: each field i of the row `wanted` with slots[i] >= 0. One that the file
 * lacks is null, and narrower numbers are widened. Borrows both until the file is closed. */
TB_MUST_CHECK tb_status tb_parquet_select(tb_parquet_file *file, const tb_type *wanted,
                                          const int32_t *slots, tb_parquet_match match,
                                          tb_error *err);

/* Sets bounds[i] for each selected field i from the group's statistics, and leaves the others. They
 * are valid until the next call. */
TB_MUST_CHECK tb_status tb_parquet_bounds(tb_parquet_file *file, size_t group, tb_bounds *bounds,
                                          tb_error *err);

TB_MUST_CHECK tb_status tb_parquet_start_group(tb_parquet_file *file, size_t group, tb_error *err);

/* Reads the group's next rows, at most `capacity`, into rows[row * width + slot]. They are valid
 * until the next call. `*count` is 0 at the group's end.
 *
 * A row that holds a value that its type cannot comes by itself: the call gives TB_INVALID with a
 * `*count` of 1, and reading may go on. After any other failure `*count` is 0. */
TB_MUST_CHECK tb_status tb_parquet_read(tb_parquet_file *file, tb_value *rows, uint32_t width,
                                        size_t capacity, size_t *count, tb_error *err);

#endif
