#include "util/python_names.h"

#include <locale.h>
#include <pthread.h>
#include <tiebeam/value.h>
#include <wchar.h>
#include <wctype.h>

bool tb_python_is_keyword(const char *name)
{
    static const char *const keywords[] = {
        "False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
        "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
        "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
        "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield",
    };
    for (size_t i = 0; i < TB_COUNT(keywords); i++)
        if (keywords[i][0] == name[0] && strcmp(keywords[i], name) == 0)
            return true;
    return false;
}

/* Made once, on first use: the C library would otherwise load and unload its tables for every name.
 */
static locale_t unicode;

static void load_unicode(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Letters are those of any script. The process itself stays in the "C" locale. */
static bool is_identifier(const char *name)
{
    static pthread_once_t loaded = PTHREAD_ONCE_INIT;
    pthread_once(&loaded, load_unicode);
    locale_t previous = uselocale(unicode);
    mbstate_t state = {0};
    size_t left = strlen(name);
    bool valid = left > 0;
    for (const char *at = name; valid && left;) {
        wchar_t letter;
        size_t size = mbrtowc(&letter, at, left, &state);
        valid = size <= left && (at == name ? iswalpha((wint_t)letter)
                                            : iswalnum((wint_t)letter) || letter == L'_');
        at += valid ? size : 0;
        left -= valid ? size : 0;
    }
    uselocale(previous);
    return valid;
}

bool tb_python_is_field_name(const char *name)
{
    return !tb_python_is_keyword(name) && is_identifier(name);
}
