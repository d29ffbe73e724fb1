#include "files/values/digits.h"

#include <ctype.h>
#include <float.h>
#include <math.h>

#include "common/parse.h"

enum {
    MAX_DIGITS = 64,
    /* With fewer, a long number is more likely an amount or a time than a printed double. */
    MEASURED_DECIMALS = 8
};

typedef struct mantissa {
    char digits[MAX_DIGITS]; /* From the first that is not zero, for as many as fit. */
    size_t count;            /* Up to the last that is not zero. */
    size_t decimals;
    bool has_point;
    bool has_exponent;
} mantissa;

static void scan(tb_bytes text, mantissa *out)
{
    size_t seen = 0;
    out->count = out->decimals = 0;
    out->has_point = out->has_exponent = false;
    for (size_t i = 0; i < text.size && !out->has_exponent; i++) {
        char byte = text.data[i];
        if (byte < '0' || byte > '9') {
            out->has_point |= byte == '.';
            out->has_exponent = isalpha((uint8_t)byte);
            continue;
        }
        out->decimals += out->has_point;
        if (seen < MAX_DIGITS)
            out->digits[seen] = byte;
        seen += seen > 0 || byte != '0';
        out->count = byte != '0' ? seen : out->count;
    }
}

static bool is_always_kept(const mantissa *written, double number)
{
    return written->count == 0 || (written->count <= DBL_DIG && isnormal(number));
}

static bool is_near_at_worst(const mantissa *written, double number)
{
    return isnormal(number) && written->count <= DBL_DECIMAL_DIG &&
           (written->has_exponent || written->decimals >= MEASURED_DECIMALS);
}

static bool is_kept(tb_bytes text, const mantissa *written, double number)
{
    if (!written->has_point && !written->has_exponent) {
        int64_t integer;
        return tb_parse_int64(text, &integer) && (tb_int128)number == integer;
    }
    if (is_always_kept(written, number))
        return true;
    if (written->count > MAX_DIGITS)
        return false;
    char printed[MAX_DIGITS + 16];
    int size = snprintf(printed, sizeof printed, "%.*e", (int)written->count - 1, number);
    mantissa again;
    scan(tb_bytes_of(printed, (size_t)size), &again);
    return again.count == written->count && memcmp(again.digits, written->digits, again.count) == 0;
}

void tb_digit_tally_add(tb_digit_tally *tally, tb_bytes text)
{
    mantissa written;
    double number;
    scan(text, &written);
    if (text.size <= DBL_DIG && !written.has_exponent)
        return;
    if (!tb_parse_double(text, &number))
        tally->lost++;
    else if (is_kept(text, &written, number))
        tally->kept += written.count > DBL_DIG;
    else
        ++*(is_near_at_worst(&written, number) ? &tally->near_misses : &tally->lost);
}

/* Most of what is_near_at_worst takes, told without a look at each digit. */
static bool is_usual_double(tb_bytes text)
{
    size_t first = 0;
    while (first < text.size && text.data[first] <= '0')
        first++;
    const char *point = memchr(text.data, '.', text.size - MEASURED_DECIMALS);
    return point && text.size - first - (point > text.data + first) <= DBL_DECIMAL_DIG;
}

bool tb_double_loses_digits(tb_bytes text, double number)
{
    mantissa written;
    if (isnormal(number) && (text.size <= DBL_DIG || is_usual_double(text)))
        return false;
    scan(text, &written);
    return !is_near_at_worst(&written, number) && !is_kept(text, &written, number);
}
