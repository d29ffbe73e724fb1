/* What write_delta does with rows whose id the table already has. */
#ifndef TB_DELTA_REPLAY_H
#define TB_DELTA_REPLAY_H

#include "delta/snapshot.h"

/* The member of a commitInfo that holds the commit's contents: see streams/contents.h. */
#define TB_DELTA_CONTENTS "tiebeamContents"

typedef struct tb_delta_replay {
    json_t *contents; /* Of the rows in hand. */
    const char *commit_id;
    json_t *replaced; /* An array, set to the add actions of the files that must make way. */
} tb_delta_replay;

/* Compares the rows with those that were committed as `version`. May load the snapshot anew. */
TB_MUST_CHECK tb_status tb_delta_check_replay(tb_delta_table *table, tb_delta_snapshot *snapshot,
                                              int64_t version, tb_delta_replay *replay,
                                              bool *is_done, tb_error *err);

#endif
