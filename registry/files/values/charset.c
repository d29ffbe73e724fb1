#include "files/values/charset.h"

#include <ctype.h>

#include "util/utf8.h"

tb_charset_name tb_charset_bare_name(const char *encoding)
{
    tb_charset_name name = {""};
    for (size_t size = 0; *encoding && size + 1 < sizeof name.text; encoding++)
        if (*encoding != '-' && *encoding != '_')
            name.text[size++] = (char)tolower((uint8_t)*encoding);
    return name;
}

const char *tb_charset_to_convert(const char *encoding, tb_bytes head)
{
    static const struct {
        tb_bytes mark;
        const char *encoding;
    } marks[] = {
        {{TB_UTF8_BOM, 3}, NULL},          {{"\xff\xfe\0\0", 4}, "UTF-32LE"},
        {{"\0\0\xfe\xff", 4}, "UTF-32BE"}, {{"\xff\xfe", 2}, "UTF-16LE"},
        {{"\xfe\xff", 2}, "UTF-16BE"},
    };
    for (size_t i = 0; i < TB_COUNT(marks); i++)
        if (head.size >= marks[i].mark.size &&
            memcmp(head.data, marks[i].mark.data, marks[i].mark.size) == 0)
            return marks[i].encoding;
    tb_charset_name name = tb_charset_bare_name(encoding ? encoding : "utf8");
    return strcmp(name.text, "utf8") == 0 || strcmp(name.text, "utf8sig") == 0 ? NULL : encoding;
}

tb_status tb_check_utf8(tb_bytes text, tb_error *err)
{
    if (tb_utf8_valid_prefix(text) == text.size)
        return TB_OK;
    return tb_error_set(err, TB_INVALID,
                        "%s is not UTF-8; set `encoding`, for example to windows-1252 or shift_jis",
                        tb_excerpt_of(text).text);
}

void tb_charset_escape(tb_bytes bytes, tb_buffer *out)
{
    while (bytes.size > 0) {
        size_t size = tb_utf8_valid_prefix(bytes);
        tb_buffer_append(out, bytes.data, size);
        if (size < bytes.size)
            tb_buffer_printf(out, "\\x%02x", (uint8_t)bytes.data[size++]);
        bytes = tb_bytes_of(bytes.data + size, bytes.size - size);
    }
}

tb_excerpt tb_excerpt_of(tb_bytes value)
{
    tb_excerpt excerpt = {"'"};
    char *out = excerpt.text + 1;
    const char *full = excerpt.text + sizeof excerpt.text - 12;
    size_t at = 0;
    while (at < value.size && out < full) {
        uint8_t byte = (uint8_t)value.data[at];
        uint32_t code_point;
        size_t size = tb_utf8_decode(tb_bytes_of(value.data + at, value.size - at), &code_point);
        if (size && code_point >= ' ') {
            out = mempcpy(out, value.data + at, size);
            at += size;
        } else {
            out += byte == '\n' ? snprintf(out, 5, "\\n") : snprintf(out, 5, "\\x%02x", byte);
            at++;
        }
    }
    snprintf(out, 5, "%s'", at < value.size ? "..." : "");
    return excerpt;
}
