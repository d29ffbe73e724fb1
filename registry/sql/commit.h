/* One transaction of write_sql. */
#ifndef TB_SQL_COMMIT_H
#define TB_SQL_COMMIT_H

#include "sql/target.h"

/* Writes all the rows of the notes or none, once however often it is called, and removes what was
 * staged. `*rows` is their number, or 0 if another run has made this commit. */
TB_MUST_CHECK tb_status tb_sql_commit(tb_sql_target *target, tb_window window,
                                      const tb_bytes *notes, size_t note_count, int64_t *rows,
                                      tb_error *err);

#endif
