/* Just enough of SQL's lexical rules to tell code from strings, quoted names and comments. DuckDB
 * does the parsing, but its C API says nothing of where a statement lies in the text. */
#ifndef TB_QUERY_LEXER_H
#define TB_QUERY_LEXER_H

#include <tiebeam/buffer.h>

typedef enum tb_lexeme_kind {
    TB_LEXEME_END,
    TB_LEXEME_WORD,
    TB_LEXEME_STRING,
    TB_LEXEME_QUOTED_NAME,
    TB_LEXEME_SYMBOL /* One byte. */
} tb_lexeme_kind;

typedef struct tb_lexeme {
    tb_lexeme_kind kind;
    const char *start;
    const char *end;
} tb_lexeme;

/* The first at or after `text`. One that is not closed runs to the end. */
tb_lexeme tb_lexeme_at(const char *text);

/* Whether it is one of `words`, in any letter case. They are separated by spaces. */
bool tb_lexeme_is(tb_lexeme lexeme, const char *words);

/* The same for a whole text, which may be NULL. */
bool tb_is_one_of(const char *text, const char *words);

#endif
