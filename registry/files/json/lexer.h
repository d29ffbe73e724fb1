/* JSON's tokens, read straight from bytes. NaN and Infinity, which Python writes, count as numbers.
 * A cursor belongs to one thread. */
#ifndef TB_FILES_JSON_LEXER_H
#define TB_FILES_JSON_LEXER_H

#include <endian.h>

#include "files/values/charset.h"

enum {
    /* Deeper than any type, since what is passed over or kept as text needs none. */
    TB_JSON_MAX_DEPTH = 1000
};

typedef struct tb_json_cursor {
    const char *at;
    const char *end;
    const char
        *readable_end; /* `end` or later. Fast paths may load, but not use, what is between. */
    bool is_ascii;     /* Known of the whole text, which saves checking each string. */
} tb_json_cursor;

static inline tb_json_cursor tb_json_cursor_of(tb_bytes text)
{
    const char *start = text.data ? text.data : "";
    return (tb_json_cursor){start, start + text.size, start + text.size, false};
}

static inline bool tb_json_is_space(char byte)
{
    return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r';
}

/* Passes over white space, and gives the next byte, or -1 at the end. */
static inline int tb_json_peek(tb_json_cursor *cursor)
{
    for (; cursor->at < cursor->end; cursor->at++)
        if ((uint8_t)*cursor->at > ' ' || !tb_json_is_space(*cursor->at))
            return (uint8_t)*cursor->at;
    return -1;
}

static inline bool tb_json_take(tb_json_cursor *cursor, char byte)
{
    bool is_there = tb_json_peek(cursor) == byte;
    cursor->at += is_there;
    return is_there;
}

/* Says what was expected at the cursor. */
tb_status tb_json_expected(const tb_json_cursor *cursor, const char *what, tb_error *err);

/* Finds the first quote, backslash or control character from `at` on, or the end. */
static inline const char *tb_json_plain_end(const tb_json_cursor *cursor, const char *at)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    for (; at < cursor->end && cursor->readable_end - at >= 8; at += 8) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        word = le64toh(word);
        /* Only the lowest byte flagged is certain, and only that one is used. */
        uint64_t found =
            ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones) | (word - ones * ' ');
        if ((found &= ~word & ones * 0x80)) {
            at += __builtin_ctzll(found) / 8;
            return at < cursor->end ? at : cursor->end;
        }
    }
    while (at < cursor->end && *at != '"' && *at != '\\' && (uint8_t)*at >= ' ')
        at++;
    return at < cursor->end ? at : cursor->end;
}

TB_MUST_CHECK tb_status tb_json_any_string(tb_json_cursor *cursor, tb_arena *arena, tb_bytes *out,
                                           tb_error *err);

/* Reads the string whose quote is at the cursor. It points into the text, or into `arena`. With no
 * arena, it is only checked. */
TB_MUST_CHECK static inline tb_status tb_json_string(tb_json_cursor *cursor, tb_arena *arena,
                                                     tb_bytes *out, tb_error *err)
{
    const char *start = cursor->at + 1;
    const char *end = tb_json_plain_end(cursor, start);
    *out = tb_bytes_of(start, (size_t)(end - start));
    if (end == cursor->end || *end != '"' || (arena && !cursor->is_ascii && !tb_is_ascii(*out)))
        return tb_json_any_string(cursor, arena, out, err);
    cursor->at = end + 1;
    return TB_OK;
}

/* Reads a member's name and its colon. */
TB_MUST_CHECK tb_status tb_json_key(tb_json_cursor *cursor, tb_arena *arena, tb_bytes *out,
                                    tb_error *err);

/* Takes the run of letters, digits, signs and points at the cursor, unchecked. */
static inline tb_bytes tb_json_word(tb_json_cursor *cursor)
{
    const char *start = cursor->at;
    const char *at = start;
    while (at < cursor->end &&
           ((uint8_t)(*at - '-') <= '9' - '-' || (uint8_t)((*at | 0x20) - 'a') < 26 || *at == '+'))
        at++;
    cursor->at = at;
    return tb_bytes_of(start, (size_t)(at - start));
}

/* BOOLEAN, BIGINT for any whole number, DOUBLE, or 0 for null. Fails on any other word, with the
 * cursor back at its start. */
TB_MUST_CHECK tb_status tb_json_word_kind(tb_json_cursor *cursor, tb_bytes word, tb_kind *kind,
                                          tb_error *err);

/* After an item of an array or object that `close` ends: takes the comma or the close. */
TB_MUST_CHECK static inline tb_status tb_json_next(tb_json_cursor *cursor, char close,
                                                   bool *has_more, tb_error *err)
{
    int byte = tb_json_peek(cursor);
    *has_more = byte == ',';
    if (!*has_more && byte != close)
        return tb_json_expected(cursor, close == '}' ? "',' or '}'" : "',' or ']'", err);
    cursor->at++;
    return TB_OK;
}

/* Checks and passes over one value, which lies `depth` levels down. */
TB_MUST_CHECK tb_status tb_json_skip(tb_json_cursor *cursor, int depth, tb_error *err);

#endif
