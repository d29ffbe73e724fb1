/* A window that slides over an input, and the loop that feeds a parser whole records from it. A
 * scanner belongs to one thread. */
#ifndef TB_FILES_STREAM_SCANNER_H
#define TB_FILES_STREAM_SCANNER_H

#include <tiebeam/file_format.h>

#include "files/values/charset.h"

enum {
    /* Small enough that a chunk, its marks and its rows stay in the second-level cache. */
    TB_CHUNK_BYTES = 128 << 10,
    /* The start of a file, from which its layout is told. */
    TB_HEAD_BYTES = 64 << 10
};

/* Valid until the scanner's next load. TB_MARKS_PADDING more bytes may be read after it. */
typedef struct tb_chunk {
    const char *data;
    size_t size;
    int64_t offset; /* Of `data` in the input. */
    bool is_last;   /* The input ends here. */
} tb_chunk;

/* Starts zeroed. */
typedef struct tb_scanner {
    tb_input *input;
    tb_buffer held;
    int64_t held_offset;
    bool holds_end;
} tb_scanner;

void tb_scanner_attach(tb_scanner *scanner, tb_input *input);
void tb_scanner_deinit(tb_scanner *scanner);

/* Gives the `size` bytes at `offset`, or as many as there are. */
TB_MUST_CHECK tb_status tb_scanner_load(tb_scanner *scanner, int64_t offset, size_t size,
                                        tb_chunk *chunk, tb_error *err);

/* Attaches to a text input, and gives its head, which begins after any byte-order mark. Unless it
 * `trusts_zeros`, it refuses a head that is full of zero bytes. */
TB_MUST_CHECK tb_status tb_scanner_open_text(tb_scanner *scanner, tb_input *input,
                                             bool trusts_zeros, tb_chunk *head, tb_error *err);

/* Finds the first `pattern` that begins at `offset` or later, and before `end`; -1 if none does. */
TB_MUST_CHECK tb_status tb_scanner_find(tb_scanner *scanner, int64_t offset, int64_t end,
                                        tb_bytes pattern, int64_t *found, tb_error *err);

/* Finds the first line that begins after `offset`, or else the end of the input. */
TB_MUST_CHECK tb_status tb_scanner_next_line(tb_scanner *scanner, int64_t offset, int64_t *found,
                                             tb_error *err);

/* Finds the first line that begins at `read->start`, which is not 0, or later. Gives -1 if none
 * begins in what `read` can claim, so that the pieces of a long line do not each seek its end. */
TB_MUST_CHECK tb_status tb_scanner_first_line(tb_scanner *scanner, tb_read *read, int64_t *found,
                                              tb_error *err);

/* Parses the whole records that begin in the first `owned` bytes of `chunk`, and sets `*used` to
 * where the next one begins. */
typedef tb_status (*tb_chunk_parser)(void *self, const tb_chunk *chunk, size_t owned, size_t *used,
                                     tb_error *err);

typedef struct tb_scan {
    tb_chunk_parser parse;
    void *self;
    tb_read *read; /* To claim from. With none, records are taken up to `end`. */
    int64_t end;
    int64_t max_record_bytes;
    size_t terminator_size; /* The most that may follow a record before it is known to be whole. */
    const char *hint;       /* What else an overlong record may mean, or NULL. */
} tb_scan;

/* Parses from the record at `*offset` on, and leaves there where the first that it left begins. */
TB_MUST_CHECK tb_status tb_scanner_run(tb_scanner *scanner, const tb_scan *scan, int64_t *offset,
                                       tb_error *err);

/* Where the next line begins, given the CR or LF at `at` or the end of the chunk; 0 when that
 * depends on bytes that the chunk lacks. */
static inline size_t tb_chunk_after_line(const tb_chunk *chunk, size_t at)
{
    if (at < chunk->size && chunk->data[at] == '\n')
        return at + 1;
    if (at + 1 < chunk->size)
        return at + 1 + (chunk->data[at + 1] == '\n');
    return chunk->is_last ? chunk->size : 0;
}

static inline bool tb_chunk_ends_line(const tb_chunk *chunk, size_t at)
{
    return at >= chunk->size || chunk->data[at] == '\n' || chunk->data[at] == '\r';
}

/* The offset of the first CR or LF from `at` on, or the size of the chunk. */
static inline size_t tb_chunk_line_end(const tb_chunk *chunk, size_t at)
{
    while (!tb_chunk_ends_line(chunk, at))
        at++;
    return at;
}

#endif
