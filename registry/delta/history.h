/* When commits were made. */
#ifndef TB_DELTA_HISTORY_H
#define TB_DELTA_HISTORY_H

#include "delta/snapshot.h"

/* A listing with the times that time travel goes by, which always increase: those in the commits
 * where the table keeps them, and otherwise those of the files. */
typedef struct tb_delta_timeline {
    tb_delta_table *table;
    const tb_delta_log *log;
    size_t first_dated; /* The position of the first commit that holds its own time. */
} tb_delta_timeline;

/* Reads nothing, and raises the files' times in `log` where they do not increase. */
tb_delta_timeline tb_delta_timeline_of(tb_delta_table *table, const tb_delta_snapshot *latest,
                                       tb_delta_log *log);

/* Of the commit at a position in the listing; 0 is unknown. It may read that commit. */
TB_MUST_CHECK tb_status tb_delta_commit_time(const tb_delta_timeline *timeline, size_t position,
                                             int64_t *time_ms, tb_error *err);

/* The last version that was committed at or before a time. */
TB_MUST_CHECK tb_status tb_delta_version_at(const tb_delta_timeline *timeline, int64_t time_ms,
                                            int64_t *out, tb_error *err);

#endif
