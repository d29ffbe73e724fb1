/* Reading the rows of data files, with their partition values and without their deleted rows. */
#ifndef TB_DELTA_SCAN_H
#define TB_DELTA_SCAN_H

#include <tiebeam/context.h>

#include "columns/assembly.h"
#include "delta/deletion_vector.h"
#include "delta/schema.h"
#include "parquet/file.h"

/* Set the first four members and leave the rest zero. */
typedef struct tb_delta_scan {
    tb_delta_table *table;
    const tb_delta_schema *schema;
    const int32_t *slots; /* For each column, its place in a row, or -1. Other places are null. */
    const tb_type *row;

    bool gives_columns; /* Where it can. This may be set or cleared at any time. */
    const char *path;
    tb_input *input;
    tb_parquet_file *file;
    tb_delta_vector deleted;
    tb_assembly assembly;
    tb_value *cells;
    tb_value rows[TB_BATCH_ROWS];
} tb_delta_scan;

/* Borrows `add` and the table's arena until it is closed, which it must be after a failure too. */
TB_MUST_CHECK tb_status tb_delta_scan_open(tb_delta_scan *scan, const json_t *add, tb_error *err);
void tb_delta_scan_close(tb_delta_scan *scan);

/* What they take is valid until they return. */
typedef struct tb_delta_taker {
    tb_status (*take_rows)(void *self, tb_value *rows, size_t count,
                           tb_error *err); /* May change them. */
    tb_status (*take_columns)(void *self, const tb_arrow_array *rows, tb_error *err);
} tb_delta_taker;

/* Gives all the rows of one of the file's row groups to `taker`. */
TB_MUST_CHECK tb_status tb_delta_scan_group(tb_delta_scan *scan, size_t group,
                                            const tb_delta_taker *taker, void *self, tb_error *err);

#endif
