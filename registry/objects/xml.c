#include "objects/xml.h"

#include <stdio.h>
#include <tiebeam/value.h>

#include "util/utf8.h"

bool tb_xml_next(tb_bytes *rest, const char *name, tb_bytes *content)
{
    char tag[64];
    size_t size = (size_t)snprintf(tag, sizeof tag, "<%s>", name);
    const char *start = rest->size ? memmem(rest->data, rest->size, tag, size) : NULL;
    if (!start)
        return false;
    start += size;
    size_t left = rest->size - (size_t)(start - rest->data);
    snprintf(tag, sizeof tag, "</%s>", name);
    const char *end = memmem(start, left, tag, size + 1);
    if (!end)
        return false;
    *content = tb_bytes_of(start, (size_t)(end - start));
    *rest = tb_bytes_of(end, left - content->size);
    return true;
}

/* The character that `entity` stands for, which ends at a semicolon; 0 if it is none. */
static uint32_t character_of(const char *entity)
{
    static const char *const names[] = {"amp;", "lt;", "gt;", "quot;", "apos;"};
    for (size_t i = 0; i < TB_COUNT(names); i++)
        if (strncmp(entity, names[i], strlen(names[i])) == 0)
            return (uint32_t) "&<>\"'"[i];
    if (*entity != '#')
        return 0;
    bool is_hex = entity[1] == 'x';
    unsigned long code = strtoul(entity + 1 + is_hex, NULL, is_hex ? 16 : 10);
    return code < 0xD800 || (code > 0xDFFF && code <= 0x10FFFF) ? (uint32_t)code : 0;
}

const char *tb_xml_text(tb_bytes xml, const char *name, tb_buffer *out)
{
    out->size = 0;
    tb_bytes text = {0};
    tb_xml_next(&xml, name, &text);
    for (size_t i = 0; i < text.size; i++) {
        const char *end = text.data[i] == '&' ? memchr(text.data + i, ';', text.size - i) : NULL;
        uint32_t character = end ? character_of(text.data + i + 1) : 0;
        if (character) {
            tb_utf8_append(character, out);
            i = (size_t)(end - text.data);
        } else {
            tb_buffer_append_byte(out, (uint8_t)text.data[i]);
        }
    }
    return tb_buffer_text(out);
}
