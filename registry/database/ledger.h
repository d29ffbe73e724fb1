/* The table tiebeam_commits. A commit adds its row there in the transaction that writes its rows,
 * so a second try can tell whether the first took effect, and two at once cannot both succeed.
 * Later releases must go on reading it. */
#ifndef TB_DATABASE_LEDGER_H
#define TB_DATABASE_LEDGER_H

#include "database/target.h"

enum {
    TB_SQL_MOST_COMMIT_ID_BYTES = 255
};

/* The commits to one table under one id, for one window. */
typedef struct tb_sql_ledger {
    const char *commit_id;
    tb_window window;
    bool expires; /* Whether they may be forgotten after 30 days. */

    tb_sql_target *target; /* NULL until it is open. */
    tb_sql_table table;
    const char *target_name;
    int64_t count; /* Of those commits, when last looked up. */
} tb_sql_ledger;

/* Creates the table if it is missing. Not in a transaction. */
TB_MUST_CHECK tb_status tb_sql_ledger_open(tb_sql_ledger *ledger, tb_sql_target *target,
                                           tb_error *err);

/* Gives the last commit's contents (see streams/contents.h), or NULL if there is none. */
TB_MUST_CHECK tb_status tb_sql_ledger_find(tb_sql_ledger *ledger, const char **contents,
                                           tb_error *err);
/* Fails if another commit has been added since tb_sql_ledger_find. */
TB_MUST_CHECK tb_status tb_sql_ledger_add(tb_sql_ledger *ledger, const char *contents,
                                          tb_error *err);

/* These two are about every window of the id. */
TB_MUST_CHECK tb_status tb_sql_ledger_has_id(tb_sql_ledger *ledger, bool *out, tb_error *err);
TB_MUST_CHECK tb_status tb_sql_ledger_forget_id(tb_sql_ledger *ledger, tb_error *err);

/* Deletes the target's expired commits, if the user may. */
void tb_sql_ledger_prune(tb_sql_ledger *ledger);

#endif
