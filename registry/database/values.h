/* Values to and from the text that databases use. */
#ifndef TB_DATABASE_VALUES_H
#define TB_DATABASE_VALUES_H

#include "database/driver.h"

/* Reads a value of `column` from its text, copying into `arena`. */
TB_MUST_CHECK tb_status tb_sql_read_value(const tb_sql_column *column, tb_bytes text,
                                          tb_arena *arena, tb_value *out, tb_error *err);

/* Says that `column` cannot hold what `shown` describes, and how to read it anyway. */
TB_MUST_CHECK tb_status tb_sql_misfit(const tb_sql_column *column, tb_bytes shown, tb_error *err);

/* Says that writing `text` would change it: "'1.5' would be rounded". */
TB_MUST_CHECK tb_status tb_sql_would_change(tb_bytes text, const char *how, tb_error *err);

TB_MUST_CHECK tb_status tb_sql_timed_out(int64_t seconds, tb_error *err);

/* BYTES are raw, booleans are 1 and 0, and nested values are JSON. */
void tb_sql_write_value(const tb_type *type, tb_value value, tb_buffer *out);

/* DECIMAL(precision, scale) where there is such a type, else a DECIMAL with no precision. */
tb_type tb_sql_decimal_type(long precision, long scale);

#endif
