/* Reading CSV: what columns.c prepares for a file, and read.c runs over its records. */
#ifndef TB_FILES_CSV_READER_H
#define TB_FILES_CSV_READER_H

#include "files/csv/csv.h"
#include "files/json/decoder.h"
#include "files/source/rows.h"
#include "files/stream/marks.h"
#include "files/values/quick.h"

/* A cell that has to be looked at in every record. */
typedef struct tb_csv_column {
    uint32_t cell;
    int32_t slot;
    tb_kind quick_kind; /* 0 when no fast path is safe. */
    tb_style style;
    bool may_be_versions;
    bool may_be_ids;
    const tb_field *field;
    tb_date_memo memo;
} tb_csv_column;

typedef struct tb_csv_reader {
    tb_rows rows;
    const tb_csv_read_options *options;
    tb_scanner scanner;
    tb_marks marks;
    tb_csv_record record;
    tb_json_decoder **decoders; /* For each field that is nested, once it is needed. */

    /* Of the file in hand. */
    tb_arena file_arena;
    tb_csv_layout layout;
    tb_csv_column *columns;
    size_t column_count;
    uint32_t *unnamed_cells; /* They fill no field, and so must be empty. */
    size_t unnamed_count;
    size_t least_cells;
    size_t doubted_lines;  /* The fewest lines like rows that quotes may not join; 0 for any. */
    bool starts_null[256]; /* Text that begins with another byte is not null. */
    /* Where the last piece left off: the first record that begins at `known_from` or later. */
    int64_t known_record;
    int64_t known_from;
} tb_csv_reader;

/* Finds the layout of the file, and ties its cells to the fields. */
TB_MUST_CHECK tb_status tb_csv_bind_columns(tb_csv_reader *self, tb_read *read, tb_error *err);

/* Finds the decimal mark and the date order of each column, from this file alone. */
TB_MUST_CHECK tb_status tb_csv_find_styles(tb_csv_reader *self, const tb_read *read, tb_error *err);

/* Reads any cell, by the slow path. */
TB_MUST_CHECK tb_status tb_csv_read_cell(tb_csv_reader *self, const tb_csv_column *column,
                                         const tb_chunk *chunk, tb_csv_cell cell, tb_value *out,
                                         tb_error *err);

TB_MUST_CHECK tb_status tb_csv_read(void *reader, tb_read *read, tb_error *err);
void tb_csv_release_reader(void *reader);

#endif
