/* Committing, with optimistic concurrency. */
#ifndef TB_DELTA_COMMIT_H
#define TB_DELTA_COMMIT_H

#include "delta/protocol.h"

/* How ids begin: with the user's `commit_id`, or minted for one run of a write or a compaction. */
#define TB_DELTA_GIVEN_ID "tiebeam/commit/"
#define TB_DELTA_RUN_ID "tiebeam/run/"
#define TB_DELTA_COMPACT_ID "tiebeam/compact/"

typedef struct tb_delta_transaction tb_delta_transaction;
struct tb_delta_transaction {
    /* Recorded in a txn action. A table that has it already is left as it is, unless `is_repeat`
     * is set and says otherwise of the `version` that has it. */
    const char *id;
    tb_delta_change change;
    /* Lists the lines that take `snapshot` to the next version, and fills in the commitInfo; or
     * reports a conflict. It is called again whenever another writer takes that version. */
    tb_status (*prepare)(tb_delta_transaction *self, tb_delta_snapshot *snapshot, json_t *info,
                         json_t *lines, tb_error *err);
    tb_status (*is_repeat)(tb_delta_transaction *self, tb_delta_snapshot *snapshot, int64_t version,
                           bool *out, tb_error *err);

    /* The results: the version that holds the change, and whether this call made it. */
    int64_t version;
    bool is_new;
};

/* Starts from `snapshot`, which it moves on, and writes a checkpoint when one is due. */
TB_MUST_CHECK tb_status tb_delta_commit(tb_delta_table *table, tb_delta_snapshot *snapshot,
                                        tb_delta_transaction *transaction, tb_error *err);

/* Appends the line {kind: action}. */
TB_MUST_CHECK tb_status tb_delta_add_line(json_t *lines, const char *kind, json_t *action,
                                          tb_error *err);

/* Appends the tombstone of an add action. */
TB_MUST_CHECK tb_status tb_delta_add_removal(json_t *lines, const json_t *add, bool changes_data,
                                             tb_error *err);

/* Sets a member of a commitInfo's operationMetrics, which are strings. */
TB_MUST_CHECK tb_status tb_delta_add_metric(json_t *info, const char *name, int64_t value,
                                            tb_error *err);

#endif
