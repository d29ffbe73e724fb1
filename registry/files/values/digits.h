/* Whether a DOUBLE keeps the digits of a number, given in its standard text.
 *
 * It does if printing the double to as many digits gives the same ones. Some programs print doubles
 * with the last of 17 digits now and then a little off. Such a near miss is let through among
 * numbers that are plainly printed doubles. Safe from any thread. */
#ifndef TB_FILES_VALUES_DIGITS_H
#define TB_FILES_VALUES_DIGITS_H

#include <tiebeam/value.h>

/* What a sample shows. Starts zeroed. */
typedef struct tb_digit_tally {
    size_t kept; /* Of those with more digits than every double has. */
    size_t near_misses;
    size_t lost;
} tb_digit_tally;

void tb_digit_tally_add(tb_digit_tally *tally, tb_bytes text);

static inline bool tb_digit_tally_has_loss(const tb_digit_tally *tally)
{
    return tally->lost > 0 || tally->near_misses * 20 > tally->kept;
}

/* For one more value, read as `number`, of a column whose sample had no loss. */
bool tb_double_loses_digits(tb_bytes text, double number);

#endif
