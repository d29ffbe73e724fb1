#include "delta/history.h"

#include <inttypes.h>

#include "common/print.h"
#include "delta/protocol.h"

tb_delta_timeline tb_delta_timeline_of(tb_delta_table *table, const tb_delta_snapshot *latest,
                                       tb_delta_log *log)
{
    int64_t first_dated = tb_delta_first_dated_version(latest);
    size_t i = 0;
    for (; i < log->commit_count && log->commits[i].version < first_dated; i++) {
        tb_delta_commit_file *commit = &log->commits[i];
        if (i > 0 && commit->time_ms && commit->time_ms <= commit[-1].time_ms)
            commit->time_ms = commit[-1].time_ms + 1;
    }
    return (tb_delta_timeline){table, log, i};
}

tb_status tb_delta_commit_time(const tb_delta_timeline *timeline, size_t position, int64_t *time_ms,
                               tb_error *err)
{
    const tb_delta_commit_file *commit = &timeline->log->commits[position];
    *time_ms = commit->time_ms;
    if (position < timeline->first_dated)
        return TB_OK;
    json_auto_t *info = NULL;
    TB_TRY(tb_delta_commit_info(timeline->table, commit->version, &info, err));
    *time_ms = tb_json_integer(info, "inCommitTimestamp");
    return TB_OK;
}

/* Gives the first position from `low` to `high` whose commit is later than `time_ms`, or `high`. */
static tb_status find_later(const tb_delta_timeline *timeline, size_t low, size_t high,
                            int64_t time_ms, size_t *out, tb_error *err)
{
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int64_t committed_ms;
        TB_TRY(tb_delta_commit_time(timeline, middle, &committed_ms, err));
        if (!committed_ms)
            return tb_error_set(err, TB_UNSUPPORTED,
                                "the time of commit %" PRId64 " is not known; use `version`",
                                timeline->log->commits[middle].version);
        if (committed_ms <= time_ms)
            low = middle + 1;
        else
            high = middle;
    }
    *out = low;
    return TB_OK;
}

tb_status tb_delta_version_at(const tb_delta_timeline *timeline, int64_t time_ms, int64_t *out,
                              tb_error *err)
{
    const tb_delta_log *log = timeline->log;
    if (log->commit_count == 0)
        return tb_error_set(err, TB_NOT_FOUND, "the log has no commit to tell the time by");
    /* The two kinds of time are searched apart: in a copied table, the files' are the later. */
    size_t later;
    TB_TRY(find_later(timeline, timeline->first_dated, log->commit_count, time_ms, &later, err));
    if (later == timeline->first_dated)
        TB_TRY(find_later(timeline, 0, timeline->first_dated, time_ms, &later, err));
    *out = log->commits[later ? later - 1 : 0].version;
    if (later)
        return TB_OK;
    int64_t earliest_ms;
    TB_TRY(tb_delta_commit_time(timeline, 0, &earliest_ms, err));
    tb_buffer text = {0};
    tb_print_value(&(tb_type){TB_TIMESTAMP}, tb_integer((int64_t)((uint64_t)earliest_ms * 1000)),
                   &text);
    tb_error_format(err,
                    "`timestamp` is before the earliest commit in the log: version %" PRId64
                    ", made at %s UTC",
                    *out, tb_buffer_text(&text));
    tb_buffer_deinit(&text);
    return TB_NOT_FOUND;
}
