/* Rewriting numbers and dates in their standard form. */
#include <ctype.h>
#include <strings.h>

#include "common/parse.h"
#include "files/values/spelling.h"

/* Leaves room for what rewriting adds. */
enum {
    MAX_TEXT_BYTES = TB_STANDARD_TEXT_BYTES - 32
};

/* Copies `text` with a terminator, so that it can be read without checking for its end. */
static bool terminated(tb_bytes text, char *copy)
{
    if (text.size == 0 || text.size >= MAX_TEXT_BYTES || memchr(text.data, '\0', text.size))
        return false;
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return true;
}

static bool take(const char **at, const char *word)
{
    size_t size = strlen(word);
    if (strncasecmp(*at, word, size) != 0)
        return false;
    *at += size;
    return true;
}

static size_t count_digits(const char *at)
{
    size_t count = 0;
    while (isdigit((uint8_t)at[count]))
        count++;
    return count;
}

static size_t copy_digits(const char **at, char **out)
{
    size_t count = count_digits(*at);
    *out = mempcpy(*out, *at, count);
    *at += count;
    return count;
}

/* Copies the groups that follow the first: of three digits each, or in India two until the last. */
static bool copy_groups(const char **at, tb_style way, char **out)
{
    const char *const separators[] = {
        way == TB_STYLE_POINT ? "," : ".", " ", "'", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x99"};
    for (size_t i = 0; i < TB_COUNT(separators); i++) {
        size_t size = 0;
        while (take(at, separators[i])) {
            bool may_be_short = size != 3 && separators[i][0] == ',';
            size = copy_digits(at, out);
            if (size != 3 && !(size == 2 && may_be_short))
                return false;
        }
        if (size)
            return size == 3;
    }
    return true;
}

/* Removes a minus that is written last, or as brackets. */
static bool take_minus(char *text, const char **at)
{
    char *last = text + strlen(text) - 1;
    if (take(at, "-") || take(at, "\xe2\x88\x92"))
        return true;
    if (take(at, "+") || !(*last == '-' || (*last == ')' && take(at, "("))))
        return false;
    *last = '\0';
    return true;
}

void tb_standard_number(tb_bytes text, tb_style way, tb_standard_text *standard)
{
    char copy[MAX_TEXT_BYTES] = "";
    standard->size = 0;
    if (!terminated(text, copy))
        return;
    const char *at = copy;
    char *out = standard->data;
    if (take_minus(copy, &at))
        *out++ = '-';
    bool may_group = *at != '0';
    size_t digits = copy_digits(&at, &out);
    if (may_group && digits >= 1 && digits <= 3 && !copy_groups(&at, way, &out))
        return;
    if (take(&at, way == TB_STYLE_POINT ? "." : ",")) {
        *out++ = '.';
        digits += copy_digits(&at, &out);
    }
    if (take(&at, "e")) {
        *out++ = 'e';
        if (*at == '-' || *at == '+')
            *out++ = *at++;
        if (copy_digits(&at, &out) == 0)
            return;
    }
    if (digits > 0 && *at == '\0')
        standard->size = (size_t)(out - standard->data);
}

typedef struct date_part {
    int value;
    size_t digits; /* 0 for the name of a month. */
} date_part;

/* Takes an English name or its first three letters, and gives its number from 1; or 0. */
static int take_name(const char **at, const char *const *names, int count)
{
    size_t size = 0;
    while (isalpha((uint8_t)(*at)[size]))
        size++;
    for (int i = 0; size >= 3 && i < count; i++) {
        if (strncasecmp(*at, names[i], size) == 0) {
            *at += size;
            return i + 1;
        }
    }
    return 0;
}

static bool take_part(const char **at, date_part *part)
{
    static const char *const months[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
    *part = (date_part){take_name(at, months, 12), 0};
    if (part->value)
        return true;
    for (; isdigit((uint8_t) * *at) && part->digits < 4; part->digits++)
        part->value = part->value * 10 + *(*at)++ - '0';
    if (part->digits == 1 || part->digits == 2)
        (void)(take(at, "st") || take(at, "nd") || take(at, "rd") || take(at, "th"));
    return part->digits > 0 && part->digits != 3;
}

static bool take_date(const char **at, tb_style way, char **out)
{
    static const char *const days[] = {"monday", "tuesday",  "wednesday", "thursday",
                                       "friday", "saturday", "sunday"};
    if (take_name(at, days, 7))
        *at += strspn(*at, ", ");
    date_part parts[3];
    char separators[2];
    for (int i = 0; i < 3; i++) {
        if (!take_part(at, &parts[i]))
            return false;
        size_t gap = i < 2 ? strspn(*at, "-/., ") : 0;
        if (i < 2 && (gap == 0 || gap > 2))
            return false;
        if (i < 2)
            separators[i] = **at;
        *at += gap;
    }
    bool is_named = parts[0].digits == 0 || parts[1].digits == 0;
    if (!is_named && (separators[0] != separators[1] || !strchr("-/.", separators[0])))
        return false;

    bool dots_tell = separators[0] == '.' && !(way & TB_STYLE_DOTTED_MONTH_FIRST);
    bool is_day_first = is_named ? parts[0].digits : dots_tell || way & TB_STYLE_DAY_FIRST;
    bool is_year_first = parts[0].digits == 4;
    date_part year = parts[is_year_first ? 0 : 2];
    date_part month = parts[is_year_first || is_day_first ? 1 : 0];
    date_part day = parts[is_year_first ? 2 : is_day_first ? 0 : 1];
    if (!(way & TB_STYLE_ORDERS) && !is_named && !is_year_first)
        return false;
    if (year.digits != 4 || month.digits > 2 || day.digits == 0 || day.digits > 2)
        return false;
    *out += snprintf(*out, 16, "%04d-%02d-%02d", year.value, month.value, day.value);
    return true;
}

static bool take_time(const char **at, char **out)
{
    if (!take(at, "T") && !take(at, ", ") && !take(at, " "))
        return false;
    size_t digits = count_digits(*at);
    if (digits == 0 || digits > 2)
        return false;
    int hour = digits == 1 ? **at - '0' : (**at - '0') * 10 + (*at)[1] - '0';
    const char *minutes = *at + digits;
    size_t minutes_size = strspn(minutes, "0123456789:.,");
    *at = minutes + minutes_size;
    (void)(take(at, " ") || take(at, "\xe2\x80\xaf"));
    bool is_pm = take(at, "PM");
    if (is_pm || take(at, "AM")) {
        if (hour < 1 || hour > 12)
            return false;
        hour = hour % 12 + 12 * is_pm;
        take(at, " ");
    }
    *out += snprintf(*out, 8, " %02d", hour);
    for (size_t i = 0; i < minutes_size; i++)
        *(*out)++ = minutes[i] == ',' ? '.' : minutes[i];
    (void)(take(at, "GMT") || take(at, "UTC"));
    *out = stpcpy(*out, *at);
    return true;
}

void tb_standard_time(tb_bytes text, tb_style way, tb_standard_text *standard)
{
    char copy[MAX_TEXT_BYTES] = "";
    const char *at = copy;
    char *out = standard->data;
    standard->size = 0;
    if (!terminated(text, copy) || !take_date(&at, way, &out) || (*at && !take_time(&at, &out)))
        return;
    int64_t micros;
    size_t size = (size_t)(out - standard->data);
    if (tb_parse_timestamp(tb_bytes_of(standard->data, size), &micros))
        standard->size = size;
}
