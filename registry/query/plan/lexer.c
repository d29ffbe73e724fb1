#include "query/plan/lexer.h"

#include <ctype.h>
#include <strings.h>

/* A no-break space and a byte-order mark come with text that was pasted or saved. */
static size_t blank_size(const char *at)
{
    return isspace((unsigned char)*at)     ? 1
           : strncmp(at, "\u00a0", 2) == 0 ? 2
           : strncmp(at, "\ufeff", 3) == 0 ? 3
                                           : 0;
}

static bool is_in_word(const char *at)
{
    return isalnum((unsigned char)*at) || *at == '_' || (*at & 0x80 && !blank_size(at));
}

static const char *skip_block_comment(const char *at)
{
    for (size_t depth = 0; *at;) {
        bool opens = at[0] == '/' && at[1] == '*', closes = at[0] == '*' && at[1] == '/';
        at += opens || closes ? 2 : 1;
        depth += opens;
        if (closes && --depth == 0)
            break;
    }
    return at;
}

static const char *skip_blanks(const char *at)
{
    for (;;) {
        if (blank_size(at))
            at += blank_size(at);
        else if (at[0] == '-' && at[1] == '-')
            at += strcspn(at, "\r\n");
        else if (at[0] == '/' && at[1] == '*')
            at = skip_block_comment(at);
        else
            return at;
    }
}

static const char *skip_quoted(const char *at, bool has_escapes)
{
    char quote = *at++;
    for (; *at; at++) {
        if ((has_escapes && *at == '\\' && at[1]) || (*at == quote && at[1] == quote))
            at++;
        else if (*at == quote)
            return at + 1;
    }
    return at;
}

/* Past $tag$...$tag$, or NULL if this dollar begins a parameter. */
static const char *skip_dollar_quoted(const char *at)
{
    size_t size = 1;
    while (is_in_word(at + size))
        size++;
    if (at[size++] != '$')
        return NULL;
    const char *end = at + size;
    while (*end && strncmp(end, at, size) != 0)
        end++;
    return *end ? end + size : end;
}

tb_lexeme tb_lexeme_at(const char *text)
{
    const char *at = skip_blanks(text), *end = *at == '$' ? skip_dollar_quoted(at) : NULL;
    if (end)
        return (tb_lexeme){TB_LEXEME_STRING, at, end};
    if (!*at)
        return (tb_lexeme){TB_LEXEME_END, at, at};
    if (*at == '\'')
        return (tb_lexeme){TB_LEXEME_STRING, at, skip_quoted(at, false)};
    if ((*at == 'e' || *at == 'E') && at[1] == '\'')
        return (tb_lexeme){TB_LEXEME_STRING, at, skip_quoted(at + 1, true)};
    if (*at == '"' || *at == '`')
        return (tb_lexeme){TB_LEXEME_QUOTED_NAME, at, skip_quoted(at, false)};
    if (!is_in_word(at))
        return (tb_lexeme){TB_LEXEME_SYMBOL, at, at + 1};
    for (end = at; is_in_word(end) || *end == '$';)
        end++;
    return (tb_lexeme){TB_LEXEME_WORD, at, end};
}

bool tb_lexeme_is(tb_lexeme lexeme, const char *words)
{
    size_t size = (size_t)(lexeme.end - lexeme.start);
    for (size_t length; (length = strcspn(words, " ")); words += length + (words[length] == ' '))
        if (length == size && strncasecmp(words, lexeme.start, size) == 0)
            return true;
    return false;
}

bool tb_is_one_of(const char *text, const char *words)
{
    return text && tb_lexeme_is((tb_lexeme){TB_LEXEME_WORD, text, text + strlen(text)}, words);
}
