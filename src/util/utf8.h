/* UTF-8. Safe from any thread. */
#ifndef TB_UTIL_UTF8_H
#define TB_UTIL_UTF8_H

#include <tiebeam/buffer.h>

/* The length of the longest well-formed prefix: `text.size` when all of it is. */
size_t tb_utf8_valid_prefix(tb_bytes text);

/* The size of the character that starts `text`, which is not empty; 0 if it is malformed. */
size_t tb_utf8_decode(tb_bytes text, uint32_t *code_point);

/* Overwrites each byte that is not part of a well-formed character with '?'. SDKs and runners
 * refuse to parse a protobuf string that has one. */
void tb_utf8_repair(char *text);

static inline bool tb_utf8_continues(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* How many characters there are. */
static inline int64_t tb_utf8_count(const char *data, size_t size)
{
    int64_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += !tb_utf8_continues(data[i]);
    return count;
}

/* `code_point` is a Unicode scalar value. */
void tb_utf8_append(uint32_t code_point, tb_buffer *out);

#endif
