#include "files/csv/formula.h"

#include <ctype.h>

static bool is_one_of(char byte, const char *set)
{
    return byte && strchr(set, byte);
}

static size_t skip(tb_bytes text, size_t at, const char *set)
{
    while (at < text.size && is_one_of(text.data[at], set))
        at++;
    return at;
}

/* NAME( or PROGRAM|TOPIC!ITEM. */
static bool holds_call(tb_bytes text, size_t at)
{
    const char *bar = memchr(text.data + at, '|', text.size - at);
    if (bar && memchr(bar, '!', (size_t)(text.data + text.size - bar)))
        return true;
    for (; at + 1 < text.size; at++)
        if (text.data[at + 1] == '(' && isalpha((uint8_t)text.data[at]))
            return true;
    return false;
}

bool tb_is_formula(tb_bytes text)
{
    size_t start = skip(text, 0, " \t\r\n");
    if (start == text.size || !is_one_of(text.data[start], "=+-@"))
        return false;
    if (holds_call(text, start))
        return true;
    size_t operand = skip(text, start + 1, " \t\r\n+-@(");
    bool is_constant = skip(text, operand, "0123456789.") == text.size;
    return text.data[start] == '=' && !is_constant && !is_one_of(text.data[operand], "=<>)");
}
