#include "files/csv/dialect.h"

#include "files/values/spelling.h"

static int byte_at(const tb_chunk *chunk, size_t at)
{
    return at < chunk->size ? (uint8_t)chunk->data[at] : -1;
}

static bool ends_cell(const tb_csv_dialect *dialect, const tb_chunk *chunk, size_t at)
{
    int byte = byte_at(chunk, at);
    const tb_delimiter *delimiter = &dialect->delimiter;
    return byte < 0 || byte == '\n' || byte == '\r' ||
           (byte == (uint8_t)delimiter->data[0] && delimiter->size <= chunk->size - at &&
            memcmp(chunk->data + at, delimiter->data, delimiter->size) == 0);
}

/* Gives the offset of the closing quote, or the size of the chunk. */
static size_t find_closing_quote(const tb_csv_dialect *dialect, const tb_chunk *chunk, size_t at,
                                 uint32_t *flags)
{
    while (at < chunk->size) {
        if (dialect->escape == TB_CSV_NONE) {
            const char *quote = memchr(chunk->data + at, dialect->quote, chunk->size - at);
            at = quote ? (size_t)(quote - chunk->data) : chunk->size;
        }
        int byte = byte_at(chunk, at);
        if (byte == dialect->quote && byte_at(chunk, at + 1) != byte)
            return at;
        bool is_escape = byte == dialect->quote || byte == dialect->escape;
        *flags |= is_escape ? TB_CELL_ESCAPED : 0;
        at += 1 + is_escape;
    }
    *flags |= TB_CELL_UNCLOSED;
    return chunk->size;
}

/* Whether the escape at `at`, outside quotes, takes the byte after it. \N is left for a null. */
static bool escapes_next(const tb_csv_dialect *dialect, const tb_chunk *chunk, size_t at)
{
    int next = byte_at(chunk, at + 1);
    if (tb_csv_is_copy_text(dialect))
        return next >= 0 && next != 'N';
    return next == dialect->quote || next == dialect->escape ||
           next == (uint8_t)dialect->delimiter.data[0];
}

size_t tb_csv_cell_at(const tb_csv_dialect *dialect, const tb_chunk *chunk, size_t at, bool is_open,
                      tb_csv_cell *cell)
{
    while (!is_open && dialect->skips_spaces && byte_at(chunk, at) == ' ')
        at++;
    if (!is_open && byte_at(chunk, at) != dialect->quote) {
        *cell = (tb_csv_cell){(uint32_t)at, 0, 0};
        for (; !ends_cell(dialect, chunk, at); at++) {
            if ((uint8_t)chunk->data[at] == dialect->escape && escapes_next(dialect, chunk, at)) {
                cell->flags = TB_CELL_ESCAPED;
                at++;
            }
        }
        cell->size = (uint32_t)at - cell->start;
        return at;
    }
    *cell = (tb_csv_cell){(uint32_t)at + !is_open, 0, TB_CELL_QUOTED};
    at = find_closing_quote(dialect, chunk, cell->start, &cell->flags);
    cell->size = (uint32_t)at - cell->start;
    for (at += at < chunk->size; !ends_cell(dialect, chunk, at); at++)
        cell->flags |= chunk->data[at] == ' ' ? 0 : TB_CELL_STRAY;
    return at;
}

size_t tb_csv_record_at(const tb_csv_dialect *dialect, const tb_chunk *chunk, size_t at,
                        tb_csv_record *record)
{
    record->count = 0;
    record->flags = 0;
    bool is_comment = byte_at(chunk, at) == dialect->comment;
    /* A line ending that is escaped ends nothing, so that a piece need not know of comments. */
    for (; !is_comment || tb_csv_is_copy_text(dialect); at += dialect->delimiter.size) {
        record->count += record->count < TB_CSV_MAX_CELLS;
        tb_csv_cell *cell = &record->cells[record->count - 1];
        at = tb_csv_cell_at(dialect, chunk, at, false, cell);
        record->flags |= cell->flags;
        if (tb_chunk_ends_line(chunk, at))
            break;
    }
    if (is_comment)
        record->count = record->flags = 0;
    record->end = tb_chunk_line_end(chunk, at);
    return tb_chunk_after_line(chunk, record->end);
}

bool tb_csv_record_is_blank(const tb_chunk *chunk, const tb_csv_record *record)
{
    for (size_t i = 0; !record->flags && i < record->count; i++)
        if (tb_trim(tb_csv_cell_bytes(chunk, record->cells[i])).size > 0)
            return false;
    return !record->flags;
}

static size_t unescape_quoted(const tb_csv_dialect *dialect, tb_bytes in, char *out)
{
    size_t size = 0;
    for (size_t i = 0; i < in.size; i++) {
        int byte = (uint8_t)in.data[i];
        int next = i + 1 < in.size ? (uint8_t)in.data[i + 1] : -1;
        i += (byte == dialect->quote || byte == dialect->escape) &&
             (next == dialect->quote || next == dialect->escape);
        out[size++] = in.data[i];
    }
    return size;
}

static size_t unescape_bare(const tb_csv_dialect *dialect, tb_bytes in, char *out)
{
    static const char letters[] = "bfnrtv0";
    const tb_chunk cell = {in.data, in.size};
    size_t size = 0;
    for (size_t i = 0; i < in.size; i++) {
        bool is_escape = (uint8_t)in.data[i] == dialect->escape && escapes_next(dialect, &cell, i);
        i += is_escape;
        const char *letter = is_escape && tb_csv_is_copy_text(dialect)
                                 ? memchr(letters, in.data[i], sizeof letters - 1)
                                 : NULL;
        out[size++] = letter ? "\b\f\n\r\t\v"[letter - letters] : in.data[i];
    }
    return size;
}

tb_status tb_csv_cell_text(const tb_csv_dialect *dialect, const tb_chunk *chunk, tb_csv_cell cell,
                           tb_arena *arena, tb_bytes *out, tb_error *err)
{
    *out = tb_csv_cell_bytes(chunk, cell);
    if (!(cell.flags & TB_CELL_ESCAPED))
        return TB_OK;
    char *text = tb_arena_alloc(arena, cell.size);
    if (!text)
        return tb_error_nomem(err);
    bool is_quoted = cell.flags & TB_CELL_QUOTED;
    *out = tb_bytes_of(text, (is_quoted ? unescape_quoted : unescape_bare)(dialect, *out, text));
    return TB_OK;
}

size_t tb_csv_count_row_lines(const tb_csv_dialect *dialect, tb_bytes record, size_t width,
                              size_t *lines)
{
    const tb_chunk text = {record.data, record.size, 0, true};
    size_t rows = 0;
    *lines = 0;
    for (size_t at = 0; at < text.size; at = tb_chunk_after_line(&text, at)) {
        size_t start = at;
        size_t cells = 1;
        while (!tb_chunk_ends_line(&text, at)) {
            bool is_delimiter = ends_cell(dialect, &text, at);
            cells += is_delimiter;
            at += is_delimiter ? dialect->delimiter.size : 1;
        }
        *lines += at > start;
        rows += at > start && cells == width;
    }
    return rows;
}

static tb_status parse_byte(const char *name, const char *option, const tb_delimiter *delimiter,
                            int *out, tb_error *err)
{
    *out = option && *option ? (uint8_t)*option : TB_CSV_NONE;
    if (*out == TB_CSV_NONE)
        return TB_OK;
    if (option[1] || *out <= ' ' || memchr(delimiter->data, *out, delimiter->size))
        return tb_error_set(err, TB_INVALID,
                            "`%s` must be one visible ASCII character that is not in the delimiter",
                            name);
    return TB_OK;
}

tb_status tb_csv_dialect_parse(const char *delimiter, const char *quote, const char *escape,
                               const char *comment, tb_csv_dialect *out, tb_error *err)
{
    *out = (tb_csv_dialect){0};
    TB_TRY(tb_delimiter_parse(delimiter, &out->delimiter, err));
    if (memchr(out->delimiter.data, '\n', out->delimiter.size) ||
        memchr(out->delimiter.data, '\r', out->delimiter.size))
        return tb_error_set(err, TB_INVALID, "`delimiter` cannot hold a line ending");
    TB_TRY(parse_byte("quote", quote, &out->delimiter, &out->quote, err));
    TB_TRY(parse_byte("escape", escape, &out->delimiter, &out->escape, err));
    if (out->escape == out->quote)
        out->escape = TB_CSV_NONE;
    return parse_byte("comment", comment, &out->delimiter, &out->comment, err);
}
