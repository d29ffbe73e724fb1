#include "common/base64.h"

#include <limits.h>
#include <openssl/evp.h>

void tb_base64_append(tb_bytes bytes, tb_buffer *out)
{
    out->failed |= bytes.size > INT_MAX / 4 * 3;
    char *room = out->failed ? NULL : tb_buffer_reserve(out, bytes.size / 3 * 4 + 5);
    if (room)
        out->size +=
            (size_t)EVP_EncodeBlock((uint8_t *)room, (const uint8_t *)bytes.data, (int)bytes.size);
}

/* OpenSSL reads '=' as a zero wherever it stands, and passes over spaces at the ends. */
static bool decode_groups(const char *text, size_t size, char *room)
{
    return size == 0 || (size <= INT_MAX && !memchr(text, '=', size) &&
                         EVP_DecodeBlock((uint8_t *)room, (const uint8_t *)text, (int)size) ==
                             (int)size / 4 * 3);
}

bool tb_base64_decode(tb_bytes text, char *room, size_t *size)
{
    while (text.size > 0 && text.data[text.size - 1] == '=')
        text.size--;
    size_t rest = text.size % 4;
    size_t whole = text.size - rest;
    *size = text.size * 3 / 4;
    if (rest == 1 || !decode_groups(text.data, whole, room))
        return false;
    if (rest == 0)
        return true;
    char last[4] = {'A', 'A', 'A', 'A'};
    memcpy(last, text.data + whole, rest);
    return decode_groups(last, sizeof last, room + whole / 4 * 3);
}
