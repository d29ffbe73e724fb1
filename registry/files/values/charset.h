/* The character encodings of text files. Safe from any thread. */
#ifndef TB_FILES_VALUES_CHARSET_H
#define TB_FILES_VALUES_CHARSET_H

#include <tiebeam/value.h>

#define TB_UTF8_BOM "\xef\xbb\xbf"

static inline bool tb_is_ascii(tb_bytes text)
{
    uint8_t seen = 0;
    for (size_t i = 0; i < text.size; i++)
        seen |= (uint8_t)text.data[i];
    return seen < 0x80;
}

/* An encoding's name in lower case, without hyphens or underscores: "latin-1" is "latin1". */
typedef struct tb_charset_name {
    char text[48];
} tb_charset_name;
tb_charset_name tb_charset_bare_name(const char *encoding);

/* The name, for iconv, of what a byte-order mark in `head` declares, or else `encoding`, which is
 * the user's choice or NULL. Gives NULL for UTF-8. */
const char *tb_charset_to_convert(const char *encoding, tb_bytes head);

/* Fails unless `text` is UTF-8. */
TB_MUST_CHECK tb_status tb_check_utf8(tb_bytes text, tb_error *err);

/* Appends `bytes` as UTF-8, with \xNN for each byte that is not. */
void tb_charset_escape(tb_bytes bytes, tb_buffer *out);

/* The start of a value, in quotes and on one line, for a message. */
typedef struct tb_excerpt {
    char text[96];
} tb_excerpt;
tb_excerpt tb_excerpt_of(tb_bytes value);

#endif
