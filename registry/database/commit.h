/* One transaction of write_sql. */
#ifndef TB_DATABASE_COMMIT_H
#define TB_DATABASE_COMMIT_H

#include "database/target.h"

typedef struct tb_sql_commit_input {
    tb_window window;
    const tb_bytes *notes;
    size_t note_count;
    bool prunes_ledger;
} tb_sql_commit_input;

/* Writes all the rows of the notes or none, once however often it is called, and removes what was
 * staged. `*rows` is their number, or 0 for a batch that another run has committed. */
TB_MUST_CHECK tb_status tb_sql_commit(tb_sql_target *target, const tb_sql_commit_input *input,
                                      int64_t *rows, tb_error *err);

#endif
