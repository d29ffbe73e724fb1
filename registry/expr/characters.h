/* Stepping through UTF-8 by code point. Private to this library. None of these reads outside the
 * text, even if it is malformed. */
#ifndef TB_EXPR_CHARACTERS_H
#define TB_EXPR_CHARACTERS_H

#include <tiebeam/value.h>

#include "util/utf8.h"

/* Where the character at `offset` ends. */
static inline size_t tb_character_end(tb_value text, size_t offset)
{
    do
        offset++;
    while (offset < text.size && tb_utf8_continues(text.data[offset]));
    return offset;
}

/* The bytes [start, end). */
static inline tb_value tb_slice(tb_value text, size_t start, size_t end)
{
    return start < end ? tb_blob(text.data + start, end - start) : tb_blob("", 0);
}

/* The offset of the first `needle` at or after `from`, or -1. */
static inline int64_t tb_find_bytes(tb_value text, tb_value needle, size_t from)
{
    if (needle.size == 0)
        return (int64_t)from;
    if (needle.size > text.size - from)
        return -1;
    const char *found = memmem(text.data + from, text.size - from, needle.data, needle.size);
    return found ? found - text.data : -1;
}

#endif
