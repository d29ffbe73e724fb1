/* Databases round a value to fit its column, or drop part of it, without complaint. These refuse
 * such a value first. They look at its text, so a STRING that holds a number or a time is covered
 * too. Text that they cannot read is left for the database to judge. */
#ifndef TB_DATABASE_EXACT_H
#define TB_DATABASE_EXACT_H

#include "database/driver.h"

/* Checks a parameter that is not null. It may spell the same value anew, in `arena`. */
TB_MUST_CHECK tb_status tb_sql_fit_exactly(const tb_sql_column *column, tb_sql_param *param,
                                           tb_arena *arena, tb_error *err);

/* Digits with an optional sign, point and exponent, and spaces around them. */
bool tb_sql_is_number(tb_bytes text);

/* Fails if `text` is a number that would not come back from a double with the same digits. */
TB_MUST_CHECK tb_status tb_sql_check_double(tb_bytes text, tb_error *err);

/* Spells a whole number, such as "3.0" or "1e3", as plain digits. Leaves other text alone. */
TB_MUST_CHECK tb_status tb_sql_tidy_integer(tb_bytes *text, tb_arena *arena, tb_error *err);

/* The count of digits after the last point, without the zeros at their end. */
int64_t tb_sql_fraction_digits(tb_bytes text);

#endif
