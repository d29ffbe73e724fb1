#include "files/values/guess.h"

#include <ctype.h>

#include "common/parse.h"

enum {
    HAS_VALUES = 1 << 0,
    NOT_BOOLEAN = 1 << 1,
    NOT_NUMBER = 1 << 2,
    NOT_TIME = 1 << 3,

    HAS_TRUE = 1 << 4,
    HAS_FALSE = 1 << 5,
    HAS_YES_OR_NO = 1 << 6,
    HAS_TRUE_OR_FALSE = 1 << 7,

    HAS_DIGITS = 1 << 8,
    HAS_REAL = 1 << 9,
    LIKE_CODE = 1 << 10,     /* 12E3 or +44, */
    LIKE_LIST = 1 << 11,     /* and 101,102,103, */
    LIKE_QUANTITY = 1 << 12, /* unless beside -1, 0.5, 1e+05 or 12,000. */
    NOT_NOTE = 1 << 13,      /* Anything but (1) and 1-. */
    NOT_VERSION = 1 << 14,
    HAS_VERSIONS = 1 << 15,
    PROVES_COMMA = 1 << 16,
    HAS_FOREIGN_MARK = 1 << 17,

    HAS_CLOCK = 1 << 18,
    HAS_NANOS = 1 << 19,
    LIKE_DATE = 1 << 20,

    HAS_HUNDREDTHS = 1 << 21, /* 9.05 or 9.00, as prices have and versions seldom do. */
};

enum {
    MAX_VERSION_DIGITS = 3
};

/* A value as it reads in each of two ways. */
typedef struct readings {
    tb_standard_text ways[2];
    tb_style shown;
    bool differ;
} readings;

static tb_bytes way_of(const readings *found, int way)
{
    const tb_standard_text *text = &found->ways[found->ways[way].size ? way : !way];
    return tb_bytes_of(text->data, text->size);
}

static bool has(tb_bytes text, char byte)
{
    return memchr(text.data, byte, text.size) != NULL;
}

static bool read_both(tb_bytes text, tb_style way, readings *out)
{
    tb_style dots = way & TB_STYLE_DOTTED_MONTH_FIRST;
    tb_style first = way ^ dots;
    tb_standard_text *ways = out->ways;
    for (int i = 0; i < 2; i++)
        (first == TB_STYLE_POINT ? tb_standard_number : tb_standard_time)(text, first << i | dots,
                                                                          &ways[i]);
    bool has_both = ways[0].size && ways[1].size;
    out->shown = has_both ? 0 : ways[0].size ? first : ways[1].size ? first << 1 : 0;
    out->differ = has_both && !tb_bytes_equal(way_of(out, 0), way_of(out, 1));
    return ways[0].size || ways[1].size;
}

static void note_readings(tb_guess *guess, tb_bytes text, const readings *found)
{
    guess->style |= found->shown;
    /* 1,234 is in doubt more often than 1.234, so it is the better example. */
    if (found->differ && (!guess->doubtful[0] || has(text, ',')))
        snprintf(guess->doubtful, sizeof guess->doubtful, "%.*s", (int)text.size, text.data);
}

/* A lone letter or digit is as likely to be a code. */
static uint32_t boolean_signs(tb_bytes text)
{
    bool truth;
    if (text.size == 1 || !tb_parse_boolean(text, &truth))
        return NOT_BOOLEAN;
    return (truth ? HAS_TRUE : HAS_FALSE) | (text.size <= 3 ? HAS_YES_OR_NO : HAS_TRUE_OR_FALSE);
}

static bool is_ip_address(tb_bytes text)
{
    size_t points = 0;
    for (size_t i = 0; i < text.size; i++)
        points += text.data[i] == '.';
    return points == 3 && !has(text, ',');
}

/* Whether grouped digits could as well be a list of ids, or a telephone number: the first two
 * groups are not those of 1,234 or 12,345, and none begins with a zero. */
static bool is_like_list(tb_bytes text)
{
    size_t sizes[2] = {0, 0};
    size_t group = 0;
    for (size_t at = 0; at < text.size; at++) {
        if (isdigit((uint8_t)text.data[at]))
            sizes[group > 0] += group < 2;
        else if (!strchr(",. ", text.data[at]) || at + 1 == text.size || text.data[at + 1] == '0')
            return false;
        else
            group++;
    }
    return sizes[0] == 3 || sizes[1] == 2;
}

/* +1.5551234567, as domain registries write them. */
static bool is_like_telephone(tb_bytes text)
{
    const char *point = memchr(text.data, '.', text.size);
    return text.data[0] == '+' && point && text.data[1] != '0' && point - text.data <= 4 &&
           text.data + text.size - point > 7 && !has(text, 'e') && !has(text, 'E');
}

/* The signs of `text`, if it reads as `way`. */
static uint32_t reading_signs(tb_bytes text, tb_bytes way)
{
    int64_t integer;
    bool is_negative = way.data[0] == '-';
    if (tb_parse_int64(way, &integer)) {
        bool is_grouped = text.size > way.size + (is_negative || text.data[0] == '+');
        if (is_negative && !is_grouped && (text.data[0] == '(' || isdigit((uint8_t)text.data[0])))
            return 0;
        if (text.data[0] == '+')
            return NOT_NOTE | LIKE_CODE;
        if (!is_negative && is_grouped && is_like_list(text))
            return NOT_NOTE | LIKE_LIST;
        return NOT_NOTE | (is_negative || is_grouped ? LIKE_QUANTITY : 0);
    }
    /* An integer too long for a BIGINT. */
    if (!has(way, '.') && !has(way, 'e'))
        return NOT_NUMBER;
    bool is_like_code = tb_spells_bare_exponent(text) || is_like_telephone(text);
    return NOT_NOTE | HAS_REAL | (is_like_code ? LIKE_CODE : LIKE_QUANTITY);
}

static void tally_decimals(tb_evidence *evidence, uint8_t count, uint8_t padded)
{
    if (count > 0 && (!evidence->fewest_decimals || count < evidence->fewest_decimals))
        evidence->fewest_decimals = count;
    if (padded > evidence->padded_decimals)
        evidence->padded_decimals = padded;
}

static bool mixes_decimals(const tb_evidence *evidence)
{
    return evidence->padded_decimals > evidence->fewest_decimals ||
           __builtin_popcount(evidence->zero_fractions) > 1;
}

/* Programs write a fixed count of decimals, or no zero at the end. So 1.10 beside 1.9 is a sign
 * that the zero counts, as in a version, a diagnosis or a pair of ids. */
static uint32_t note_decimals(tb_guess *guess, tb_bytes text, tb_bytes way)
{
    const char *point = memchr(way.data, '.', way.size);
    size_t count = point ? (size_t)(way.data + way.size - point - 1) : 0;
    if (text.size != way.size || !isdigit((uint8_t)way.data[0]) || has(way, 'e') ||
        count > MAX_VERSION_DIGITS)
        return NOT_VERSION;
    bool is_padded = count > 0 && point[count] == '0' && memcmp(point + 1, "000", count) != 0;
    if (count > 0 && point[count] == '0' && !is_padded)
        guess->evidence.zero_fractions |= (uint8_t)(1 << count);
    tally_decimals(&guess->evidence, (uint8_t)count, is_padded ? (uint8_t)count : 0);
    return count > 1 && point[1] == '0' ? HAS_HUNDREDTHS : 0;
}

/* No id is negative, begins with a zero, or has points in it. */
static bool proves_comma(tb_bytes text, tb_bytes way)
{
    const char *comma = memchr(text.data, ',', text.size);
    const char *end = text.data + text.size;
    return comma && (way.data[0] == '-' || has(text, '.') || has(way, 'e') ||
                     (end - comma > 2 && comma[1] == '0'));
}

static uint32_t number_signs(tb_guess *guess, tb_bytes text)
{
    readings found;
    if (tb_spells_code(text) || is_ip_address(text))
        return NOT_NUMBER;
    int64_t integer;
    if (isdigit((uint8_t)text.data[0]) && tb_parse_int64(text, &integer)) {
        tb_digit_tally_add(&guess->evidence.digits, text);
        return HAS_DIGITS | NOT_NOTE;
    }
    if (!read_both(text, TB_STYLE_POINT, &found)) {
        double real;
        bool is_special =
            isalpha((uint8_t)text.data[text.size - 1]) && tb_parse_double(text, &real);
        return is_special ? HAS_REAL : NOT_NUMBER;
    }
    for (int i = 0; i < 2; i++)
        guess->signs_by_mark[i] |= reading_signs(text, way_of(&found, i));
    note_readings(guess, text, &found);
    tb_bytes way = way_of(&found, 0);
    tb_digit_tally_add(&guess->evidence.digits, way);
    return HAS_DIGITS | note_decimals(guess, text, way) |
           (found.shown == TB_STYLE_COMMA && proves_comma(text, way) ? PROVES_COMMA : 0);
}

/* 1234-5-6 may be a part, and 2031.1.2 or 1.2.2031 a version. */
static bool is_like_date(tb_bytes text, tb_bytes standard)
{
    if (memcmp(standard.data, "1500", 4) < 0 || memcmp(standard.data, "2300", 4) >= 0)
        return memcmp(standard.data, "9999-12-31", 10) == 0 ||
               memcmp(standard.data, "0001-01-01", 10) == 0;
    if (text.size >= 10 || !has(text, '.'))
        return true;
    return text.data[0] == '0' || memmem(text.data, text.size, ".0", 2) ||
           (text.data[2] == '.' && memcmp(text.data, "12", 2) > 0);
}

static uint32_t time_signs(tb_guess *guess, tb_bytes text)
{
    readings found;
    int64_t micros;
    tb_bytes standard = text;
    if (text.size < 10 || text.data[4] != '-' || !tb_parse_timestamp(text, &micros)) {
        tb_style dots = guess->chosen & TB_STYLE_DOTTED_MONTH_FIRST;
        if (!read_both(text, TB_STYLE_DAY_FIRST | dots, &found))
            return NOT_TIME;
        note_readings(guess, text, &found);
        standard = way_of(&found, 0);
    }
    if (!has(text, ':'))
        return is_like_date(text, standard) ? LIKE_DATE : 0;
    bool loses_digits = !(guess->chosen & TB_STYLE_DROPS_NANOS) && tb_spells_nanos(standard);
    return HAS_CLOCK | LIKE_DATE | (loses_digits ? HAS_NANOS : 0);
}

void tb_guess_add(tb_guess *guess, tb_bytes text)
{
    uint32_t signs = guess->evidence.signs | HAS_VALUES;
    if (!(signs & NOT_BOOLEAN))
        signs |= boolean_signs(text);
    if (!(signs & NOT_NUMBER))
        signs |= number_signs(guess, text);
    if (!(signs & NOT_TIME))
        signs |= time_signs(guess, text);
    guess->evidence.signs = signs;
}

static tb_kind form_of(uint32_t signs)
{
    if (!(signs & HAS_VALUES))
        return 0;
    if (!(signs & NOT_BOOLEAN))
        return TB_BOOLEAN;
    if (!(signs & NOT_NUMBER) && signs & HAS_DIGITS)
        return signs & HAS_REAL ? TB_DOUBLE : TB_BIGINT;
    if (!(signs & NOT_TIME))
        return signs & HAS_CLOCK ? TB_TIMESTAMP : TB_DATE;
    return TB_STRING;
}

/* A column of nothing but "NO" is as likely to be a country. */
static bool is_one_word(uint32_t signs)
{
    return signs & HAS_YES_OR_NO && !(signs & HAS_TRUE && signs & HAS_FALSE);
}

tb_kind tb_guess_form(const tb_guess *guess)
{
    uint32_t signs = guess->evidence.signs;
    if (signs & HAS_FOREIGN_MARK || is_one_word(signs))
        return TB_STRING;
    return form_of(signs | guess->signs_by_mark[0]);
}

bool tb_guess_proves_commas(const tb_guess *guess)
{
    return guess->evidence.signs & PROVES_COMMA;
}

void tb_guess_allow_marks(tb_guess *guess, tb_style marks)
{
    if (guess->style & TB_STYLE_MARKS & ~marks)
        guess->evidence.signs |= HAS_FOREIGN_MARK;
}

tb_status tb_guess_settle(const tb_guess *guess, tb_style style, tb_evidence *total, tb_error *err)
{
    uint32_t signs = guess->evidence.signs;
    tb_style marks = style & TB_STYLE_MARKS;
    signs |= marks != TB_STYLE_COMMA ? guess->signs_by_mark[0] : 0;
    signs |= marks != TB_STYLE_POINT ? guess->signs_by_mark[1] : 0;
    if (guess->chosen & TB_STYLE_MARKS)
        signs = (signs & ~(uint32_t)LIKE_LIST) | NOT_VERSION;
    if (!(signs & NOT_VERSION) && mixes_decimals(&guess->evidence))
        signs |= HAS_VERSIONS;
    /* Where one file has both yes and true, they may well differ. */
    if (signs & HAS_YES_OR_NO && signs & HAS_TRUE_OR_FALSE)
        signs |= NOT_BOOLEAN;
    total->signs |= signs;
    tally_decimals(total, guess->evidence.fewest_decimals, guess->evidence.padded_decimals);
    total->digits.kept += guess->evidence.digits.kept;
    total->digits.near_misses += guess->evidence.digits.near_misses;
    total->digits.lost += guess->evidence.digits.lost;

    tb_type type = tb_scalar_type(form_of(signs));
    if (!guess->doubtful[0] || type.kind == TB_STRING)
        return TB_OK;
    tb_value value;
    return tb_spelling_read(&type, style | TB_STYLE_SPREADSHEET,
                            tb_bytes_of(guess->doubtful, strlen(guess->doubtful)), NULL, &value,
                            err);
}

/* Between files the same sign is weaker, since two programs may have written them. */
static bool has_version_form(const tb_evidence *evidence)
{
    return !(evidence->signs & (NOT_VERSION | HAS_HUNDREDTHS));
}

bool tb_evidence_may_be_versions(const tb_evidence *evidence)
{
    return has_version_form(evidence) && evidence->fewest_decimals == 1;
}

bool tb_evidence_may_be_ids(const tb_evidence *evidence)
{
    return !(evidence->signs & LIKE_QUANTITY);
}

bool tb_is_like_id(tb_bytes text, tb_style chosen)
{
    tb_guess guess = {.chosen = chosen};
    number_signs(&guess, text);
    uint32_t signs = guess.signs_by_mark[0] | guess.signs_by_mark[1];
    return signs & LIKE_CODE || (signs & LIKE_LIST && !(chosen & TB_STYLE_MARKS));
}

bool tb_guess_lacks_order(const tb_guess *guess)
{
    tb_kind form = tb_guess_form(guess);
    return (form == TB_DATE || form == TB_TIMESTAMP) && guess->doubtful[0] &&
           !((guess->style | guess->chosen) & TB_STYLE_ORDERS);
}

static const char *doubt_of_numbers(const tb_evidence *evidence)
{
    uint32_t signs = evidence->signs;
    if (signs & HAS_REAL && tb_digit_tally_has_loss(&evidence->digits))
        return "a DOUBLE would change some of its digits; give `schema` for a DECIMAL or a DOUBLE";
    if (signs & HAS_FOREIGN_MARK || (signs & LIKE_LIST && !(signs & LIKE_QUANTITY)))
        return "its values may be lists or codes; set `decimal_separator` if they are numbers";
    if (signs & HAS_VERSIONS || (has_version_form(evidence) && mixes_decimals(evidence)))
        return "it has values like both 1.10 and 1.9, as versions do; set `decimal_separator` if "
               "they are numbers";
    if (!(signs & NOT_NOTE) || (signs & LIKE_CODE && !(signs & LIKE_QUANTITY)))
        return "its values may be codes; give `schema` if they are numbers";
    return NULL;
}

const char *tb_evidence_doubt(const tb_evidence *evidence)
{
    tb_kind form = form_of(evidence->signs);
    if (form == TB_BIGINT || form == TB_DOUBLE)
        return doubt_of_numbers(evidence);
    if (form == TB_TIMESTAMP && evidence->signs & HAS_NANOS)
        return "it has digits past the microsecond; set `truncate_timestamps` to drop them";
    if (form == TB_DATE && !(evidence->signs & LIKE_DATE))
        return "its values may be codes or versions; give `schema` if they are dates";
    return NULL;
}

tb_kind tb_evidence_kind(const tb_evidence *evidence)
{
    uint32_t signs = evidence->signs;
    return is_one_word(signs) || tb_evidence_doubt(evidence) ? TB_STRING : form_of(signs);
}

tb_style tb_style_shown(tb_kind kind, tb_bytes text, tb_style *needed)
{
    readings found = {.shown = 0};
    if (text.size == 0)
        return 0;
    if (kind == TB_DATE || kind == TB_TIMESTAMP) {
        if (text.size > 4 && text.data[4] != '-')
            read_both(text, TB_STYLE_DAY_FIRST, &found);
        *needed |= found.differ ? TB_STYLE_ORDERS : 0;
    } else if (kind >= TB_TINYINT && kind <= TB_DECIMAL) {
        if (has(text, '.') || has(text, ','))
            read_both(text, TB_STYLE_POINT, &found);
        *needed |= found.differ ? TB_STYLE_MARKS : 0;
    }
    return found.shown;
}
