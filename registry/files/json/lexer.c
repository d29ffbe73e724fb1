#include "files/json/lexer.h"

#include <ctype.h>

#include "util/utf8.h"

tb_status tb_json_expected(const tb_json_cursor *cursor, const char *what, tb_error *err)
{
    size_t left = (size_t)(cursor->end - cursor->at);
    if (left == 0)
        return tb_error_set(err, TB_INVALID, "the JSON ends where %s should be", what);
    return tb_error_set(err, TB_INVALID, "invalid JSON: expected %s at %s", what,
                        tb_excerpt_of(tb_bytes_of(cursor->at, left < 24 ? left : 24)).text);
}

/* Takes \uXXXX. */
static bool take_code_unit(tb_json_cursor *cursor, uint32_t *unit)
{
    const char *at = cursor->at;
    if (cursor->end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return false;
    *unit = 0;
    for (int i = 2; i < 6; i++) {
        if (!isxdigit((uint8_t)at[i]))
            return false;
        *unit = *unit << 4 | (uint32_t)(at[i] <= '9' ? at[i] - '0' : (at[i] | 0x20) - 'a' + 10);
    }
    cursor->at += 6;
    return true;
}

static tb_status take_escape(tb_json_cursor *cursor, uint32_t *code_point, tb_error *err)
{
    static const char letters[] = "\"\\/bfnrt";
    const tb_json_cursor start = *cursor;
    const char *letter =
        cursor->end - cursor->at > 1 ? memchr(letters, cursor->at[1], sizeof letters - 1) : NULL;
    if (letter) {
        *code_point = (uint8_t) "\"\\/\b\f\n\r\t"[letter - letters];
        cursor->at += 2;
        return TB_OK;
    }
    if (!take_code_unit(cursor, code_point))
        return tb_json_expected(&start, "a valid escape", err);
    if (*code_point < 0xd800 || *code_point > 0xdfff)
        return TB_OK;
    /* Half a pair is what is left when JavaScript cuts text short. UTF-8 has no way to hold it. */
    tb_json_cursor rest = *cursor;
    uint32_t low;
    if (*code_point > 0xdbff || !take_code_unit(&rest, &low) || low < 0xdc00 || low > 0xdfff) {
        *code_point = 0xfffd;
        return TB_OK;
    }
    *cursor = rest;
    *code_point = 0x10000 + ((*code_point - 0xd800) << 10 | (low - 0xdc00));
    return TB_OK;
}

/* Goes to the closing quote, appending the text to any `out`. */
static tb_status walk_string(tb_json_cursor *cursor, tb_buffer *out, tb_error *err)
{
    for (;;) {
        const char *stop = tb_json_plain_end(cursor, cursor->at);
        if (out)
            tb_buffer_append(out, cursor->at, (size_t)(stop - cursor->at));
        cursor->at = stop;
        if (stop == cursor->end || *stop == '"')
            return TB_OK;
        uint32_t code_point = (uint8_t)*stop;
        if (*stop == '\n' || *stop == '\r')
            return tb_json_expected(cursor, "a closing quote", err);
        if (*stop == '\\')
            TB_TRY(take_escape(cursor, &code_point, err));
        else
            cursor->at++;
        if (out)
            tb_utf8_append(code_point, out);
    }
}

tb_status tb_json_any_string(tb_json_cursor *cursor, tb_arena *arena, tb_bytes *out, tb_error *err)
{
    const char *start = ++cursor->at;
    TB_TRY(walk_string(cursor, NULL, err));
    if (cursor->at == cursor->end)
        return tb_json_expected(cursor, "a closing quote", err);
    *out = tb_bytes_of(start, (size_t)(cursor->at++ - start));
    if (!arena)
        return TB_OK;
    if (!cursor->is_ascii)
        TB_TRY(tb_check_utf8(*out, err));
    if (!memchr(out->data, '\\', out->size))
        return TB_OK;
    /* No escape is shorter than what it stands for, so this never has to grow. */
    tb_buffer text = {.data = tb_arena_alloc(arena, out->size + 4), .capacity = out->size + 4};
    if (!text.data)
        return tb_error_nomem(err);
    tb_json_cursor inside = tb_json_cursor_of(*out);
    tb_status status = walk_string(&inside, &text, err);
    *out = tb_buffer_bytes(&text);
    return status;
}

tb_status tb_json_key(tb_json_cursor *cursor, tb_arena *arena, tb_bytes *out, tb_error *err)
{
    if (tb_json_peek(cursor) != '"')
        return tb_json_expected(cursor, "a key in double quotes", err);
    TB_TRY(tb_json_string(cursor, arena, out, err));
    return tb_json_take(cursor, ':') ? TB_OK : tb_json_expected(cursor, "':'", err);
}

static bool take_digits(const char **at, const char *end)
{
    const char *start = *at;
    while (*at < end && (uint8_t)(**at - '0') < 10)
        (*at)++;
    return *at > start;
}

static tb_kind number_kind(tb_bytes word)
{
    const char *end = word.data + word.size;
    const char *at = word.data + (word.size > 0 && word.data[0] == '-');
    const char *first = at;
    if (!take_digits(&at, end) || (*first == '0' && at - first > 1))
        return 0;
    if (at == end)
        return TB_BIGINT;
    if (*at == '.' && (at++, !take_digits(&at, end)))
        return 0;
    if (at < end && (*at | 0x20) == 'e') {
        at += 1 + (end - at > 1 && (at[1] == '-' || at[1] == '+'));
        if (!take_digits(&at, end))
            return 0;
    }
    return at == end ? TB_DOUBLE : 0;
}

tb_status tb_json_word_kind(tb_json_cursor *cursor, tb_bytes word, tb_kind *kind, tb_error *err)
{
    static const struct {
        tb_bytes word;
        tb_kind kind;
    } words[] = {
        {{"null", 4}, 0},        {{"true", 4}, TB_BOOLEAN},    {{"false", 5}, TB_BOOLEAN},
        {{"NaN", 3}, TB_DOUBLE}, {{"Infinity", 8}, TB_DOUBLE}, {{"-Infinity", 9}, TB_DOUBLE},
    };
    if ((*kind = number_kind(word)))
        return TB_OK;
    for (size_t i = 0; i < TB_COUNT(words); i++) {
        *kind = words[i].kind;
        if (tb_bytes_equal(word, words[i].word))
            return TB_OK;
    }
    cursor->at = word.data;
    return tb_json_expected(cursor, "a value", err);
}

tb_status tb_json_skip(tb_json_cursor *cursor, int depth, tb_error *err)
{
    tb_bytes text;
    tb_kind kind;
    int byte = tb_json_peek(cursor);
    if (byte == '"')
        return tb_json_string(cursor, NULL, &text, err);
    if (byte != '{' && byte != '[')
        return tb_json_word_kind(cursor, tb_json_word(cursor), &kind, err);
    if (depth >= TB_JSON_MAX_DEPTH)
        return tb_error_set(err, TB_INVALID, "the JSON nests over %d deep", TB_JSON_MAX_DEPTH);
    char close = byte == '{' ? '}' : ']';
    cursor->at++;
    for (bool has_more = !tb_json_take(cursor, close); has_more;) {
        if (byte == '{')
            TB_TRY(tb_json_key(cursor, NULL, &text, err));
        TB_TRY(tb_json_skip(cursor, depth + 1, err));
        TB_TRY(tb_json_next(cursor, close, &has_more, err));
    }
    return TB_OK;
}
