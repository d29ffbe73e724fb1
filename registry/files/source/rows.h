/* Filling the rows of a tb_read, for the built-in formats. */
#ifndef TB_FILES_SOURCE_ROWS_H
#define TB_FILES_SOURCE_ROWS_H

#include <tiebeam/file_format.h>

#include "files/bounds.h"

/* Starts zeroed, with `read` set. */
typedef struct tb_rows {
    tb_read *read;
    size_t count;
    tb_arena arena; /* For what the rows point to, beside the file's own bytes. */
} tb_rows;

static inline tb_value *tb_rows_next(const tb_rows *rows)
{
    return rows->read->rows + rows->count * rows->read->row_width;
}

/* Call this before the bytes that the rows point to go away. */
TB_MUST_CHECK static inline tb_status tb_rows_flush(tb_rows *rows, tb_error *err)
{
    tb_status status = rows->read->emit(rows->read, rows->count, err);
    rows->count = 0;
    tb_arena_reset(&rows->arena);
    return status;
}

/* Call this after each record, kept or not. */
TB_MUST_CHECK static inline tb_status tb_rows_flush_if_full(tb_rows *rows, tb_error *err)
{
    bool is_full = rows->count == rows->read->row_capacity ||
                   rows->arena.reserved_bytes > TB_FILES_BATCH_BYTES;
    return is_full ? tb_rows_flush(rows, err) : TB_OK;
}

/* Keeps the next row if `parsed` is TB_OK, and rejects its record if that is TB_INVALID. */
TB_MUST_CHECK static inline tb_status tb_rows_add(tb_rows *rows, tb_status parsed, int64_t offset,
                                                  tb_bytes record, tb_error *err)
{
    if (parsed == TB_OK)
        rows->count++;
    else
        TB_TRY(parsed == TB_INVALID ? rows->read->reject(rows->read, offset, record, err) : parsed);
    return tb_rows_flush_if_full(rows, err);
}

#endif
