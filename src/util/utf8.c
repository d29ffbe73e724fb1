#include "util/utf8.h"

/* The size of the well-formed sequence at `at`, or 0: Unicode's table 3-7. */
static size_t sequence_size(const uint8_t *at, size_t available)
{
    uint8_t lead = at[0];
    if (lead < 0x80)
        return 1;
    size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    if (lead < 0xc2 || lead > 0xf4 || size > available)
        return 0;
    uint8_t least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    uint8_t most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    if (at[1] < least || at[1] > most)
        return 0;
    for (size_t i = 2; i < size; i++)
        if ((at[i] & 0xc0) != 0x80)
            return 0;
    return size;
}

static bool is_ascii_block(const char *data)
{
    uint64_t words[4];
    memcpy(words, data, sizeof words);
    return !((words[0] | words[1] | words[2] | words[3]) & UINT64_C(0x8080808080808080));
}

size_t tb_utf8_valid_prefix(tb_bytes text)
{
    enum {
        BLOCK_BYTES = 32
    };
    size_t at = 0;
    while (at < text.size) {
        size_t end = text.size - at < BLOCK_BYTES ? text.size : at + BLOCK_BYTES;
        if (end - at == BLOCK_BYTES && is_ascii_block(text.data + at))
            at = end;
        while (at < end) {
            size_t size = sequence_size((const uint8_t *)text.data + at, text.size - at);
            if (!size)
                return at;
            at += size;
        }
    }
    return at;
}

size_t tb_utf8_decode(tb_bytes text, uint32_t *code_point)
{
    const uint8_t *at = (const uint8_t *)text.data;
    size_t size = sequence_size(at, text.size);
    *code_point = size == 1 ? at[0] : at[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++)
        *code_point = *code_point << 6 | (at[i] & 0x3fU);
    return size;
}

void tb_utf8_repair(char *text)
{
    size_t size = strlen(text);
    for (size_t at = 0; (at += tb_utf8_valid_prefix(tb_bytes_of(text + at, size - at))) < size;)
        text[at] = '?';
}

void tb_utf8_append(uint32_t code_point, tb_buffer *out)
{
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    size_t trailing = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    uint8_t bytes[4] = {(uint8_t)(leads[trailing] | code_point >> 6 * trailing)};
    for (size_t i = 1; i <= trailing; i++)
        bytes[i] = (uint8_t)(0x80 | (code_point >> 6 * (trailing - i) & 0x3f));
    tb_buffer_append(out, bytes, trailing + 1);
}
