/* The table tiebeam_commits. A commit adds its row there in the transaction that writes its rows,
 * so a second try can tell whether the first took effect, and two at once cannot both succeed.
 * Later releases must go on reading it. */
#ifndef TB_SQL_LEDGER_H
#define TB_SQL_LEDGER_H

#include "sql/target.h"

enum {
    TB_SQL_MOST_COMMIT_ID_BYTES = 255
};

typedef struct tb_sql_ledger {
    tb_sql_target *target;
    tb_sql_table table;
    const char *target_name;
} tb_sql_ledger;

typedef struct tb_sql_entry {
    const char *commit_id;
    int64_t window_end_ms;
    const char *run_id; /* Empty in a stream. */
} tb_sql_entry;

/* Creates the table if it is missing. Not in a transaction. */
TB_MUST_CHECK tb_status tb_sql_ledger_open(tb_sql_target *target, tb_sql_ledger *out,
                                           tb_error *err);

/* Gives the run that made the entry's commit, or NULL if none has. */
TB_MUST_CHECK tb_status tb_sql_ledger_find(tb_sql_ledger *ledger, const tb_sql_entry *entry,
                                           const char **run_id, tb_error *err);
/* Whether any window was committed under the entry's id. */
TB_MUST_CHECK tb_status tb_sql_ledger_knows(tb_sql_ledger *ledger, const tb_sql_entry *entry,
                                            bool *out, tb_error *err);

TB_MUST_CHECK tb_status tb_sql_ledger_add(tb_sql_ledger *ledger, const tb_sql_entry *entry,
                                          tb_error *err);
/* Deletes all that was committed under the entry's id. */
TB_MUST_CHECK tb_status tb_sql_ledger_forget(tb_sql_ledger *ledger, const tb_sql_entry *entry,
                                             tb_error *err);

#endif
