/* The files of _delta_log, and the actions in its JSON ones. */
#ifndef TB_DELTA_LOG_H
#define TB_DELTA_LOG_H

#include "delta/table.h"

typedef struct tb_delta_commit_file {
    int64_t version;
    int64_t time_ms; /* When the file was written. See tb_delta_timeline. */
} tb_delta_commit_file;

/* One whose parts are all there. */
typedef struct tb_delta_checkpoint {
    int64_t version;
    const char **parts;
    size_t part_count;
} tb_delta_checkpoint;

/* A listing, in the table's arena. Both lists ascend. */
typedef struct tb_delta_log {
    tb_delta_commit_file *commits;
    size_t commit_count;
    tb_delta_checkpoint *checkpoints;
    size_t checkpoint_count;
    int64_t latest; /* The highest version that any file names; -1 when there is no table. */
} tb_delta_log;

TB_MUST_CHECK tb_status tb_delta_log_list(tb_delta_table *table, tb_delta_log *out, tb_error *err);

const char *tb_delta_commit_path(tb_delta_table *table, int64_t version);

/* `kind` is "add", "metaData" and so on. Keep `action` by adding a reference. */
typedef tb_status (*tb_delta_visitor)(void *self, const char *kind, json_t *action, tb_error *err);

/* Visits each member of one line of the log, or one row of a checkpoint. */
TB_MUST_CHECK tb_status tb_delta_visit_line(json_t *line, tb_delta_visitor visit, void *self,
                                            tb_error *err);

/* Visits the actions of a commit, or of a checkpoint in JSON. */
TB_MUST_CHECK tb_status tb_delta_visit_json(tb_delta_table *table, const char *path,
                                            tb_delta_visitor visit, void *self, tb_error *err);

/* Gives a commit's commitInfo, or NULL if it has none. */
TB_MUST_CHECK tb_status tb_delta_commit_info(tb_delta_table *table, int64_t version, json_t **out,
                                             tb_error *err);

#endif
