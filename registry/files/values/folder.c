#include "files/values/folder.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "common/parse.h"
#include "common/shortest.h"
#include "files/values/spelling.h"

enum {
    TEXT = 1 << 0,
    BOOLEAN = 1 << 1,
    INTEGER = 1 << 2,
    LONG_INTEGER = 1 << 3, /* A DOUBLE may not hold it. */
    FRACTION = 1 << 4,
    WHOLE_REAL = 1 << 5, /* 2.0, which would become one with 2. */
    DATE = 1 << 6,
    TIMESTAMP = 1 << 7,
};

static bool spells(tb_bytes text, const char *printed)
{
    return tb_bytes_equal(text, tb_bytes_of(printed, strlen(printed)));
}

static uint32_t number_form(tb_bytes text, double real)
{
    char printed[TB_SHORTEST_TEXT_BYTES];
    int64_t integer;
    if (tb_parse_int64(text, &integer)) {
        snprintf(printed, sizeof printed, "%" PRId64, integer);
        return !spells(text, printed) ? TEXT : fabs(real) < 0x1p53 ? INTEGER : LONG_INTEGER;
    }
    if (!isfinite(real))
        return TEXT;
    tb_format_shortest(real, false, printed);
    if (real != trunc(real))
        return spells(text, printed) ? FRACTION : TEXT;
    bool has_zero = text.size > 2 && memcmp(text.data + text.size - 2, ".0", 2) == 0;
    return spells(tb_bytes_of(text.data, text.size - 2 * (size_t)has_zero), printed) ? WHOLE_REAL
                                                                                     : TEXT;
}

static uint32_t form_of(tb_bytes text)
{
    double real;
    int64_t micros;
    if (tb_is_word(text, "true") || tb_is_word(text, "false"))
        return BOOLEAN;
    if (tb_parse_double(text, &real))
        return number_form(text, real);
    if (text.size < 10 || text.data[4] != '-' || text.data[7] != '-' ||
        !isdigit((uint8_t)text.data[9]) || !tb_parse_timestamp(text, &micros) ||
        tb_spells_nanos(text))
        return TEXT;
    return text.size == 10 ? DATE : TIMESTAMP;
}

void tb_folder_guess_add(tb_folder_guess *guess, tb_bytes text)
{
    guess->forms |= form_of(text);
}

tb_kind tb_folder_guess_kind(const tb_folder_guess *guess)
{
    static const struct {
        uint32_t forms;
        tb_kind kind;
    } kinds[] = {
        {BOOLEAN, TB_BOOLEAN},
        {INTEGER | LONG_INTEGER, TB_BIGINT},
        {INTEGER | FRACTION, TB_DOUBLE},
        {WHOLE_REAL | FRACTION, TB_DOUBLE},
        {DATE, TB_DATE},
        {TIMESTAMP, TB_TIMESTAMP},
    };
    for (size_t i = 0; guess->forms && i < TB_COUNT(kinds); i++)
        if (!(guess->forms & ~kinds[i].forms))
            return kinds[i].kind;
    return TB_STRING;
}
