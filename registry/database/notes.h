/* What write_sql's steps send to its commit. A note is a byte that gives its kind, and then cells.
 * A cell is a 32-bit little-endian size, the bytes and a terminator; a null has only a size, of all
 * ones. A stream's checkpoints hold notes, so a change to a kind needs a new one. */
#ifndef TB_DATABASE_NOTES_H
#define TB_DATABASE_NOTES_H

#include <tiebeam/context.h>

enum {
    TB_SQL_NOTE_RUN = 1,       /* The run's id. */
    TB_SQL_NOTE_ROWS = 2,      /* Rows, each a cell for each field and, in an upsert, its tag. */
    TB_SQL_NOTE_STAGED = 3,    /* Where rows are staged: see tb_sql_staged. */
    TB_SQL_NOTE_CONTENTS = '{' /* Has no cells: it is one of the notes of streams/contents.h. */
};

/* Append the cell's bytes between these two. `start` is what the first returned. */
size_t tb_sql_cell_start(tb_buffer *out);
void tb_sql_cell_end(tb_buffer *out, size_t start);

void tb_sql_cell_write_null(tb_buffer *out);
void tb_sql_cell_write_text(tb_buffer *out, const char *text);
void tb_sql_cell_write_integer(tb_buffer *out, int64_t number);

/* Consumes a cell, and points at its bytes; at NULL for a null. */
TB_MUST_CHECK tb_status tb_sql_cell_take(tb_bytes *cells, tb_bytes *out, tb_error *err);
TB_MUST_CHECK tb_status tb_sql_cell_take_integer(tb_bytes *cells, int64_t *out, tb_error *err);

TB_MUST_CHECK tb_status tb_sql_note_damaged(tb_error *err);

TB_MUST_CHECK tb_status tb_sql_note_emit(tb_context *ctx, const tb_buffer *note, tb_window window,
                                         int64_t timestamp_ms, tb_error *err);

#endif
