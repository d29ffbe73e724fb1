/* Cutting CSV text into records and cells. Every byte sequence has exactly one reading: a quote is
 * special only at the start of a cell, and text after a closing quote runs on to the cell's end.
 * The proof of split points rests on that. Safe from any thread. */
#ifndef TB_FILES_CSV_DIALECT_H
#define TB_FILES_CSV_DIALECT_H

#include "files/bounds.h"
#include "files/stream/scanner.h"
#include "files/text/delimiter.h"

enum {
    TB_CSV_NONE = 256, /* In place of a byte. */
    TB_CSV_MAX_CELLS = TB_FILES_MAX_COLUMNS + 1
};

typedef struct tb_csv_dialect {
    tb_delimiter delimiter;
    int quote;
    int escape;        /* A doubled quote works with or without it. */
    int comment;       /* At the start of a record. */
    bool skips_spaces; /* At the start of a cell. */
} tb_csv_dialect;

enum {
    TB_CELL_QUOTED = 1 << 0,
    TB_CELL_ESCAPED = 1 << 1,
    TB_CELL_STRAY = 1 << 2,    /* Text follows the closing quote. */
    TB_CELL_UNCLOSED = 1 << 3, /* The chunk ends inside the quotes. */
    TB_CELL_BROKEN = TB_CELL_STRAY | TB_CELL_UNCLOSED
};

/* The text within any quotes, as offsets in a chunk. */
typedef struct tb_csv_cell {
    uint32_t start;
    uint32_t size;
    uint32_t flags;
} tb_csv_cell;

typedef struct tb_csv_record {
    tb_csv_cell *cells; /* Room for TB_CSV_MAX_CELLS; any more overwrite the last. */
    size_t count;       /* 0 for a comment. */
    uint32_t flags;     /* Of all its cells. */
    size_t end;         /* Before the line ending. */
} tb_csv_record;

/* Reads the cell at `at`, or the rest of one whose quotes are open there, and gives the offset of
 * the delimiter, line ending or end of the chunk that ends it. */
size_t tb_csv_cell_at(const tb_csv_dialect *dialect, const tb_chunk *chunk, size_t at, bool is_open,
                      tb_csv_cell *cell);

/* Reads the record at `at`, and gives where the next begins; 0 if the chunk lacks its end. */
size_t tb_csv_record_at(const tb_csv_dialect *dialect, const tb_chunk *chunk, size_t at,
                        tb_csv_record *record);

/* Whether it holds nothing but delimiters and spaces. */
bool tb_csv_record_is_blank(const tb_chunk *chunk, const tb_csv_record *record);

/* The text that PostgreSQL's COPY and MySQL's OUTFILE write. An escape goes before any byte, a line
 * ending too, and makes a control character of n, t and the like. */
static inline bool tb_csv_is_copy_text(const tb_csv_dialect *dialect)
{
    return dialect->quote == TB_CSV_NONE && dialect->escape != TB_CSV_NONE;
}

/* A cell's text, in `arena` if it has escapes. It may not be UTF-8. */
TB_MUST_CHECK tb_status tb_csv_cell_text(const tb_csv_dialect *dialect, const tb_chunk *chunk,
                                         tb_csv_cell cell, tb_arena *arena, tb_bytes *out,
                                         tb_error *err);

/* How many of a record's lines would be rows of `width` cells if quotes meant nothing. */
size_t tb_csv_count_row_lines(const tb_csv_dialect *dialect, tb_bytes record, size_t width,
                              size_t *lines);

static inline tb_bytes tb_csv_cell_bytes(const tb_chunk *chunk, tb_csv_cell cell)
{
    return tb_bytes_of(chunk->data + cell.start, cell.size);
}

/* Checks a dialect's options. An absent delimiter stays empty. */
TB_MUST_CHECK tb_status tb_csv_dialect_parse(const char *delimiter, const char *quote,
                                             const char *escape, const char *comment,
                                             tb_csv_dialect *out, tb_error *err);

#endif
