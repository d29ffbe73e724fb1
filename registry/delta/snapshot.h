/* A table at one version: what replaying its log gives. */
#ifndef TB_DELTA_SNAPSHOT_H
#define TB_DELTA_SNAPSHOT_H

#include "delta/log.h"

typedef enum tb_delta_extent {
    TB_DELTA_NO_FILES, /* Leaves `files` and `tombstones` empty, which is far quicker. */
    TB_DELTA_ALL_FILES,
    TB_DELTA_FEW_FILES, /* All, but loading gives TB_CANCELLED once they prove to be many. */
} tb_delta_extent;

/* Starts zeroed. The members are the log's own actions. */
typedef struct tb_delta_snapshot {
    int64_t version; /* -1 when there is no table. */
    tb_delta_extent extent;
    json_t *protocol;
    json_t *metadata;
    json_t *files;        /* By decoded path. */
    json_t *tombstones;   /* By decoded path and deletion vector. */
    json_t *transactions; /* By appId. */
    json_t *domains;
    tb_arena scratch;
} tb_delta_snapshot;

void tb_delta_snapshot_deinit(tb_delta_snapshot *snapshot);

/* Replaces the snapshot with a version of `log`. Refuses a table that Tiebeam cannot read. */
TB_MUST_CHECK tb_status tb_delta_load_version(tb_delta_table *table, const tb_delta_log *log,
                                              int64_t version, tb_delta_extent extent,
                                              tb_delta_snapshot *snapshot, tb_error *err);

/* The same for the latest version, which may be -1. */
TB_MUST_CHECK tb_status tb_delta_load(tb_delta_table *table, tb_delta_extent extent,
                                      tb_delta_snapshot *snapshot, tb_error *err);

/* The same for a table that must exist, with its listing. */
TB_MUST_CHECK tb_status tb_delta_load_existing(tb_delta_table *table, tb_delta_extent extent,
                                               tb_delta_log *log, tb_delta_snapshot *snapshot,
                                               tb_error *err);

/* Lists the log of a table that must exist. */
TB_MUST_CHECK tb_status tb_delta_list_existing(tb_delta_table *table, tb_delta_log *log,
                                               tb_error *err);

/* Applies the commits that have been made since. */
TB_MUST_CHECK tb_status tb_delta_catch_up(tb_delta_table *table, tb_delta_snapshot *snapshot,
                                          tb_error *err);

/* Whether the file of an add action is in the table, with the same deletion vector. */
TB_MUST_CHECK tb_status tb_delta_is_live(tb_delta_snapshot *snapshot, const json_t *add, bool *out,
                                         tb_error *err);

#endif
