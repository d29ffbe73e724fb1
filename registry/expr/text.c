/* Functions of strings. Positions and lengths count code points, from 1. */
#include <locale.h>
#include <wctype.h>

#include "expr/builtin.h"
#include "expr/characters.h"
#include "expr/order.h"
#include "util/utf8.h"

enum {
    AT_START = 1,
    AT_END = 2
};

static void append(tb_buffer *out, tb_value text)
{
    tb_buffer_append(out, text.data, text.size);
}

static int64_t length_of(tb_value text)
{
    return tb_utf8_count(text.data, text.size);
}

/* The characters [first, end), counted from 0; either may lie outside the text. */
static tb_value characters(tb_value text, tb_int128 first, tb_int128 end)
{
    size_t start = 0;
    tb_int128 index = 0;
    for (; index < first && start < text.size; index++)
        start = tb_character_end(text, start);
    size_t stop = start;
    for (; index < end && stop < text.size; index++)
        stop = tb_character_end(text, stop);
    return tb_slice(text, start, stop);
}

static tb_value length(tb_site *site, const tb_value *args)
{
    (void)site;
    return tb_integer(length_of(args[0]));
}

static tb_value substring(tb_site *site, const tb_value *args)
{
    tb_int128 from = args[1].i64;
    tb_int128 count = tb_site_has_arg(site, 2) ? args[2].i64 : (tb_int128)1 << 64;
    from += from < 0 ? length_of(args[0]) : -1;
    return count < 0 ? characters(args[0], from + count, from)
                     : characters(args[0], from, from + count);
}

static tb_value one_end(tb_site *site, const tb_value *args)
{
    tb_int128 count = args[1].i64;
    if (tb_site_variant(site) == AT_START)
        return characters(args[0], 0, count < 0 ? length_of(args[0]) + count : count);
    return characters(args[0], count < 0 ? -count : length_of(args[0]) - count, INT64_MAX);
}

static uint32_t code_point(tb_value character)
{
    uint32_t point = (uint8_t)character.data[0];
    if (character.size == 1 || character.size > 4)
        return point;
    point &= 0xffu >> (character.size + 1);
    for (uint32_t i = 1; i < character.size; i++)
        point = point << 6 | (character.data[i] & 0x3f);
    return point;
}

static tb_value change_case(tb_site *site, const tb_value *args)
{
    bool to_upper = tb_site_variant(site);
    locale_t unicode = site->expr->prepared;
    tb_value text = args[0];
    tb_buffer *out = tb_site_buffer(site);
    for (size_t at = 0, end; at < text.size; at = end) {
        end = tb_character_end(text, at);
        uint32_t point = code_point(tb_slice(text, at, end));
        if (point < 0x80) {
            bool changes = point - (to_upper ? 'a' : 'A') < 26;
            tb_buffer_append_byte(out, (uint8_t)(changes ? point ^ 0x20 : point));
        } else if (unicode) {
            tb_utf8_append(to_upper ? towupper_l(point, unicode) : towlower_l(point, unicode), out);
        } else {
            return tb_site_fail(site, "letters beyond ASCII need the system's C.UTF-8 locale");
        }
    }
    return tb_site_take_buffer(site);
}

static void free_locale(void *locale)
{
    freelocale(locale);
}

static bool bind_case(tb_compiler *c, tb_expr *call)
{
    call->prepared = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    return !call->prepared || tb_compiler_defer(c, free_locale, call->prepared);
}

static tb_value trim(tb_site *site, const tb_value *args)
{
    tb_value text = args[0];
    tb_value unwanted = tb_site_has_arg(site, 1) ? args[1] : tb_text(" ");
    size_t start = 0;
    size_t end = text.size;
    while ((tb_site_variant(site) & AT_START) && start < end) {
        size_t next = tb_character_end(text, start);
        if (tb_find_bytes(unwanted, tb_slice(text, start, next), 0) < 0)
            break;
        start = next;
    }
    while ((tb_site_variant(site) & AT_END) && start < end) {
        size_t last = end - 1;
        while (last > start && tb_utf8_continues(text.data[last]))
            last--;
        if (tb_find_bytes(unwanted, tb_slice(text, last, end), 0) < 0)
            break;
        end = last;
    }
    return tb_slice(text, start, end);
}

static tb_value concatenate(tb_site *site, const tb_value *args)
{
    tb_buffer *out = tb_site_buffer(site);
    for (uint32_t i = 0; i < site->expr->arg_count; i++)
        if (!args[i].is_null)
            append(out, args[i]);
    return tb_site_take_buffer(site);
}

static tb_value join(tb_site *site, tb_value separator, const tb_value *parts, uint32_t count)
{
    tb_buffer *out = tb_site_buffer(site);
    bool is_first = true;
    for (uint32_t i = 0; i < count; i++) {
        if (!tb_site_allows_size(site, out->size))
            return tb_null();
        if (parts[i].is_null)
            continue;
        if (!is_first)
            append(out, separator);
        append(out, parts[i]);
        is_first = false;
    }
    return tb_site_take_buffer(site);
}

static tb_value concat_with_separator(tb_site *site, const tb_value *args)
{
    return args[0].is_null ? tb_null() : join(site, args[0], args + 1, site->expr->arg_count - 1);
}

static tb_value array_to_string(tb_site *site, const tb_value *args)
{
    return join(site, args[1], args[0].items, args[0].size);
}

static bool bind_as_strings(tb_compiler *c, tb_expr *call)
{
    for (uint32_t i = 0; i < call->arg_count; i++)
        if (!(call->args[i] = tb_convert(c, call->args[i], tb_scalar_type(TB_STRING))))
            return false;
    return true;
}

static bool bind_concat_operator(tb_compiler *c, tb_expr *call)
{
    if (tb_kind_is_nested(call->args[0]->type.kind) || tb_kind_is_nested(call->args[1]->type.kind))
        return tb_compiler_refuse(c, call->at, "|| joins strings, not arrays, maps or structs");
    return bind_as_strings(c, call);
}

static bool bind_array_to_string(tb_compiler *c, tb_expr *call)
{
    static const tb_field element = {"element", {TB_STRING, true}};
    call->args[0] = tb_convert(c, call->args[0], tb_nested_type(TB_ARRAY, &element, 1));
    return call->args[0] != NULL;
}

static tb_value position_of(tb_site *site, const tb_value *args)
{
    (void)site;
    int64_t offset = tb_find_bytes(args[0], args[1], 0);
    return tb_integer(offset < 0 ? 0 : tb_utf8_count(args[0].data, (size_t)offset) + 1);
}

static tb_value has_part(tb_site *site, const tb_value *args)
{
    tb_value text = args[0];
    tb_value part = args[1];
    if (part.size > text.size || !tb_site_variant(site))
        return tb_integer(tb_find_bytes(text, part, 0) >= 0);
    size_t start = tb_site_variant(site) == AT_START ? 0 : text.size - part.size;
    tb_value end = tb_slice(text, start, start + part.size);
    return tb_integer(tb_same_bytes(&end, &part));
}

static tb_value replace(tb_site *site, const tb_value *args)
{
    tb_value text = args[0];
    if (args[1].size == 0)
        return text;
    tb_buffer *out = tb_site_buffer(site);
    size_t done = 0;
    for (int64_t at = tb_find_bytes(text, args[1], 0); at >= 0;
         at = tb_find_bytes(text, args[1], done)) {
        if (!tb_site_allows_size(site, out->size))
            return tb_null();
        append(out, tb_slice(text, done, (size_t)at));
        append(out, args[2]);
        done = (size_t)at + args[1].size;
    }
    append(out, tb_slice(text, done, text.size));
    return tb_site_take_buffer(site);
}

static tb_value reverse(tb_site *site, const tb_value *args)
{
    tb_value text = args[0];
    char *out = tb_evaluation_alloc(site->evaluation, text.size);
    for (size_t at = 0, end; out && at < text.size; at = end) {
        end = tb_character_end(text, at);
        memcpy(out + text.size - end, text.data + at, end - at);
    }
    return out ? tb_blob(out, text.size) : tb_null();
}

static tb_value repeat(tb_site *site, const tb_value *args)
{
    if (!tb_site_allows_size(site, (tb_int128)args[0].size * args[1].i64))
        return tb_null();
    tb_buffer *out = tb_site_buffer(site);
    for (int64_t i = 0; args[0].size && i < args[1].i64; i++)
        append(out, args[0]);
    return tb_site_take_buffer(site);
}

static tb_value pad(tb_site *site, const tb_value *args)
{
    tb_value filler = tb_site_has_arg(site, 2) ? args[2] : tb_text(" ");
    int64_t length = length_of(args[0]);
    if (args[1].i64 <= length)
        return characters(args[0], 0, args[1].i64);
    int64_t missing = args[1].i64 - length;
    int64_t each = length_of(filler);
    if (each == 0)
        return tb_site_fail(site, "cannot pad with an empty string");
    if (!tb_site_allows_size(site, (tb_int128)(missing / each) * filler.size))
        return tb_null();

    tb_buffer *out = tb_site_buffer(site);
    if (tb_site_variant(site) == AT_END)
        append(out, args[0]);
    for (; missing > 0; missing -= each)
        append(out, characters(filler, 0, missing));
    if (tb_site_variant(site) == AT_START)
        append(out, args[0]);
    return tb_site_take_buffer(site);
}

/* Counts the parts, and stores them if `parts` is given. An empty separator parts each character.
 */
static size_t find_parts(tb_value text, tb_value separator, tb_value *parts)
{
    size_t count = 0;
    for (size_t start = 0;; count++) {
        int64_t end = separator.size ? tb_find_bytes(text, separator, start)
                                     : (int64_t)tb_character_end(text, start);
        bool is_last = separator.size ? end < 0 : end >= text.size;
        if (parts)
            parts[count] = tb_slice(text, start, is_last ? text.size : (size_t)end);
        if (is_last)
            return count + 1;
        start = (size_t)end + separator.size;
    }
}

static tb_value split(tb_site *site, const tb_value *args)
{
    size_t count = find_parts(args[0], args[1], NULL);
    tb_value *parts = tb_evaluation_alloc(site->evaluation, count * sizeof *parts);
    return parts ? tb_nested(parts, find_parts(args[0], args[1], parts)) : tb_null();
}

static tb_value split_part(tb_site *site, const tb_value *args)
{
    tb_value parts = split(site, args);
    int64_t index = args[2].i64 < 0 ? args[2].i64 + parts.size : args[2].i64 - 1;
    return index >= 0 && index < parts.size ? parts.items[index] : tb_text("");
}

bool tb_bind_string_array(tb_compiler *c, tb_expr *call)
{
    (void)c;
    static const tb_field element = {"element", {TB_STRING}};
    tb_set_result_type(call, tb_nested_type(TB_ARRAY, &element, 1));
    return true;
}

static tb_value first_code_point(tb_site *site, const tb_value *args)
{
    (void)site;
    return tb_integer(args[0].size ? code_point(characters(args[0], 0, 1)) : 0);
}

static tb_value character(tb_site *site, const tb_value *args)
{
    int64_t point = args[0].i64;
    if (point < 0 || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
        return tb_site_fail(site, "%lld is not a Unicode character", (long long)point);
    tb_utf8_append((uint32_t)point, tb_site_buffer(site));
    return tb_site_take_buffer(site);
}

const tb_builtin tb_text_functions[] = {
    {"||", "ss", TB_STRING, concatenate},
    {"||", "yy", TB_BYTES, concatenate},
    {"||", "aa", TB_STRING, concatenate, .bind = bind_concat_operator},
    {"concat", "a*", TB_STRING, concatenate, 0, TB_TAKES_NULLS | TB_NEVER_NULL, bind_as_strings},
    {"concat_ws", "sa*", TB_STRING, concat_with_separator, 0, TB_TAKES_NULLS, bind_as_strings},
    {"array_to_string", "As", TB_STRING, array_to_string, .bind = bind_array_to_string},
    {"length", "s", TB_BIGINT, length},
    {"len", "s", TB_BIGINT, length},
    {"char_length", "s", TB_BIGINT, length},
    {"lower", "s", TB_STRING, change_case, false, .bind = bind_case},
    {"upper", "s", TB_STRING, change_case, true, .bind = bind_case},
    {"substr", "si|i", TB_STRING, substring},
    {"substring", "si|i", TB_STRING, substring},
    {"left", "si", TB_STRING, one_end, AT_START},
    {"right", "si", TB_STRING, one_end, AT_END},
    {"trim", "s|s", TB_STRING, trim, AT_START | AT_END},
    {"ltrim", "s|s", TB_STRING, trim, AT_START},
    {"rtrim", "s|s", TB_STRING, trim, AT_END},
    {"lpad", "si|s", TB_STRING, pad, AT_START},
    {"rpad", "si|s", TB_STRING, pad, AT_END},
    {"strpos", "ss", TB_BIGINT, position_of},
    {"instr", "ss", TB_BIGINT, position_of},
    {"contains", "ss", TB_BOOLEAN, has_part},
    {"starts_with", "ss", TB_BOOLEAN, has_part, AT_START},
    {"ends_with", "ss", TB_BOOLEAN, has_part, AT_END},
    {"replace", "sss", TB_STRING, replace},
    {"reverse", "s", TB_STRING, reverse},
    {"repeat", "si", TB_STRING, repeat},
    {"split", "ss", TB_ARRAY, split, .bind = tb_bind_string_array},
    {"string_split", "ss", TB_ARRAY, split, .bind = tb_bind_string_array},
    {"split_part", "ssi", TB_STRING, split_part},
    {"ascii", "s", TB_INT, first_code_point},
    {"chr", "i", TB_STRING, character},
    {0},
};
