#include "files/values/time_text.h"

#include <ctype.h>
#include <endian.h>

#include "common/calendar.h"
#include "common/parse.h"
#include "common/print.h"

static const int64_t billion = 1000000000;

/* The text ends in a fraction. */
static size_t without_spare_zeros(const char *text, int length)
{
    while (text[length - 1] == '0')
        length--;
    return (size_t)(length - (text[length - 1] == '.'));
}

/* Consumes up to ten digits and the mark after them, which may be "". */
static bool take_number(tb_bytes *text, const char *mark, int64_t *out)
{
    size_t size = 0, mark_size = strlen(mark);
    for (*out = 0; size < text->size && size < 10 && isdigit((uint8_t)text->data[size]); size++)
        *out = *out * 10 + (text->data[size] - '0');
    if (!size || text->size - size < mark_size || memcmp(text->data + size, mark, mark_size) != 0)
        return false;
    *text = tb_bytes_of(text->data + size + mark_size, text->size - size - mark_size);
    return true;
}

/* Consumes a point and up to nine digits, if they are there, and gives billionths. */
static int64_t take_fraction(tb_bytes *text)
{
    if (!text->size || text->data[0] != '.')
        return 0;
    int64_t nanos = 0;
    size_t at = 1;
    for (int64_t unit = billion / 10; unit && at < text->size && isdigit((uint8_t)text->data[at]);
         unit /= 10)
        nanos += unit * (text->data[at++] - '0');
    *text = tb_bytes_of(text->data + at, text->size - at);
    return nanos;
}

size_t tb_format_time_of_day(int64_t nanos, char text[TB_TIME_TEXT_BYTES])
{
    int seconds = (int)(nanos / billion);
    return without_spare_zeros(text, snprintf(text, TB_TIME_TEXT_BYTES, "%02d:%02d:%02d.%09d",
                                              seconds / 3600, seconds / 60 % 60, seconds % 60,
                                              (int)(nanos % billion)));
}

bool tb_parse_time_of_day(tb_bytes text, int64_t *nanos)
{
    int64_t hours, minutes, seconds;
    if (!take_number(&text, ":", &hours) || !take_number(&text, ":", &minutes) ||
        !take_number(&text, "", &seconds) || hours > 23 || minutes > 59 || seconds > 59)
        return false;
    *nanos = ((hours * 60 + minutes) * 60 + seconds) * billion + take_fraction(&text);
    return text.size == 0;
}

void tb_print_nano_instant(int64_t micros, int32_t nanos, tb_buffer *out)
{
    int64_t days = tb_floor_div(micros, TB_MICROS_PER_DAY);
    int64_t of_day = (micros % TB_MICROS_PER_DAY + TB_MICROS_PER_DAY) % TB_MICROS_PER_DAY;
    char text[TB_TIME_TEXT_BYTES];
    tb_print_value(&(tb_type){TB_DATE}, tb_integer(days), out);
    tb_buffer_append_byte(out, ' ');
    tb_buffer_append(out, text, tb_format_time_of_day(of_day * 1000 + nanos, text));
}

bool tb_parse_nano_instant(tb_bytes text, int64_t *nanos)
{
    const char *space = text.size ? memchr(text.data, ' ', text.size) : NULL;
    size_t size = space ? (size_t)(space - text.data) : 0;
    int64_t days, of_day;
    if (!space || !tb_parse_date(tb_bytes_of(text.data, size), &days) ||
        !tb_parse_time_of_day(tb_bytes_of(space + 1, text.size - size - 1), &of_day))
        return false;
    tb_int128 total = (tb_int128)days * 86400 * billion + of_day;
    *nanos = (int64_t)total;
    return *nanos == total;
}

size_t tb_format_interval(const char stored[TB_INTERVAL_BYTES], char text[TB_TIME_TEXT_BYTES])
{
    uint32_t parts[3];
    memcpy(parts, stored, sizeof parts);
    uint32_t millis = le32toh(parts[2]);
    size_t size = without_spare_zeros(text, snprintf(text, TB_TIME_TEXT_BYTES, "P%uM%uDT%u.%03u",
                                                     le32toh(parts[0]), le32toh(parts[1]),
                                                     millis / 1000, millis % 1000));
    text[size] = 'S';
    return size + 1;
}

bool tb_parse_interval(tb_bytes text, char stored[TB_INTERVAL_BYTES])
{
    if (!text.size || text.data[0] != 'P')
        return false;
    text = tb_bytes_of(text.data + 1, text.size - 1);
    int64_t months, days, seconds;
    if (!take_number(&text, "M", &months) || !take_number(&text, "DT", &days) ||
        !take_number(&text, "", &seconds))
        return false;
    int64_t nanos = take_fraction(&text);
    int64_t millis = seconds * 1000 + nanos / 1000000;
    uint32_t parts[] = {htole32((uint32_t)months), htole32((uint32_t)days),
                        htole32((uint32_t)millis)};
    memcpy(stored, parts, sizeof parts);
    return (months | days | millis) <= UINT32_MAX && nanos % 1000000 == 0 && text.size == 1 &&
           text.data[0] == 'S';
}
