/* SQLite's declared types as Tiebeam's, and back. SQLite lets any column hold any value, so each is
 * checked as it is read. */
#ifndef TB_DATABASE_SQLITE_TYPES_H
#define TB_DATABASE_SQLITE_TYPES_H

#include <sqlite3.h>

#include "database/driver.h"

/* Types each column of a prepared query. One with no declared type takes its first values' type. */
TB_MUST_CHECK tb_status tb_sqlite_map_columns(sqlite3_stmt *query, tb_arena *arena,
                                              tb_sql_columns *out, tb_error *err);

TB_MUST_CHECK tb_status tb_sqlite_read_value(sqlite3_stmt *query, int index,
                                             const tb_sql_column *column, tb_arena *arena,
                                             tb_value *out, tb_error *err);

void tb_sqlite_write_type(const tb_type *type, bool is_key, tb_buffer *out);
tb_status tb_sqlite_write_value(const tb_type *type, tb_value value, tb_buffer *out, tb_error *err);
tb_status tb_sqlite_adapt_value(const tb_sql_column *column, tb_sql_param *param, tb_arena *arena,
                                tb_error *err);

#endif
