#include "common/decimal.h"

#include "common/print.h"

static bool has_at_most(tb_int128 unscaled, int32_t digits)
{
    tb_int128 limit = tb_power_of_ten(digits);
    return unscaled < limit && unscaled > -limit;
}

bool tb_decimal_rescale(const tb_decimal *in, int32_t scale, tb_decimal *out)
{
    tb_int128 unscaled = tb_decimal_unscaled(in);
    if (scale > in->scale) {
        if (!has_at_most(unscaled, TB_MAX_DECIMAL_DIGITS - (scale - in->scale)))
            return false;
        unscaled *= tb_power_of_ten(scale - in->scale);
    } else if (scale < in->scale) {
        tb_int128 unit = tb_power_of_ten(in->scale - scale);
        unscaled = (unscaled + (unscaled < 0 ? -unit : unit) / 2) / unit;
    }
    *out = tb_decimal_of(unscaled, scale);
    return true;
}

bool tb_decimal_fit(const tb_decimal *in, const tb_type *type, tb_decimal *out)
{
    if (!type->precision) {
        *out = *in;
        return has_at_most(tb_decimal_unscaled(out), TB_MAX_DECIMAL_DIGITS);
    }
    return tb_decimal_rescale(in, type->scale, out) &&
           has_at_most(tb_decimal_unscaled(out), type->precision);
}

int tb_decimal_compare(const tb_decimal *a, const tb_decimal *b)
{
    if (a->scale > b->scale)
        return -tb_decimal_compare(b, a);
    tb_decimal widened;
    if (!tb_decimal_rescale(a, b->scale, &widened))
        return a->high < 0 ? -1 : 1;
    tb_int128 left = tb_decimal_unscaled(&widened);
    tb_int128 right = tb_decimal_unscaled(b);
    return (left > right) - (left < right);
}

tb_decimal tb_decimal_trim(const tb_decimal *in)
{
    tb_int128 unscaled = tb_decimal_unscaled(in);
    int32_t scale = in->scale;
    for (int32_t zeros = 32; zeros > 0; zeros /= 2) {
        if (zeros <= scale && unscaled % tb_power_of_ten(zeros) == 0) {
            unscaled /= tb_power_of_ten(zeros);
            scale -= zeros;
        }
    }
    return tb_decimal_of(unscaled, scale);
}

double tb_decimal_to_double(const tb_decimal *in)
{
    /* When a double holds both operands exactly, one division rounds correctly. */
    tb_int128 unscaled = tb_decimal_unscaled(in);
    if (has_at_most(unscaled, 15) && in->scale <= 22)
        return (double)(int64_t)unscaled / (double)tb_power_of_ten(in->scale);

    char text[TB_DECIMAL_TEXT_BYTES];
    tb_format_decimal(in, text);
    return strtod(text, NULL);
}
