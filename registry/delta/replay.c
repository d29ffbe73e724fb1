#include "delta/replay.h"

#include <inttypes.h>

#include "delta/properties.h"
#include "streams/contents.h"

static tb_status find_stored(tb_delta_table *table, int64_t version, json_t **out, tb_error *err)
{
    json_auto_t *info = NULL;
    tb_status status = tb_delta_commit_info(table, version, &info, err);
    if (status == TB_NOT_FOUND)
        return tb_error_set(err, TB_INVALID,
                            "it was written before, as version %" PRId64 ", which is no longer in "
                            "the log to compare with. Start the read after what was written, and "
                            "give another `commit_id`",
                            version);
    TB_TRY(status);
    if ((*out = json_incref(json_object_get(info, TB_DELTA_CONTENTS))))
        return TB_OK;
    const char *rows = tb_json_text(json_object_get(info, "operationMetrics"), "numOutputRows");
    *out = json_pack("{sI}", "rows", (json_int_t)(rows ? strtoll(rows, NULL, 10) : -1));
    return *out ? TB_OK : tb_error_nomem(err);
}

static tb_status keep_add(void *adds, const char *kind, json_t *action, tb_error *err)
{
    return strcmp(kind, "add") == 0 ? tb_json_append_take(adds, json_incref(action), err) : TB_OK;
}

/* Once its rows have been compacted, updated or deleted, a commit can no longer be taken back. */
static tb_status find_replaced(tb_delta_table *table, tb_delta_snapshot *snapshot, int64_t version,
                               json_t *adds, bool *is_whole, tb_error *err)
{
    if (snapshot->extent != TB_DELTA_ALL_FILES) {
        tb_delta_log log;
        TB_TRY(tb_delta_log_list(table, &log, err));
        TB_TRY(tb_delta_load_version(table, &log, snapshot->version, TB_DELTA_ALL_FILES, snapshot,
                                     err));
    }
    TB_TRY(tb_delta_visit_json(table, tb_delta_commit_path(table, version), keep_add, adds, err));
    *is_whole = !tb_delta_property_is(snapshot->metadata, "delta.appendOnly", "true");
    for (size_t i = 0; *is_whole && i < json_array_size(adds); i++)
        TB_TRY(tb_delta_is_live(snapshot, json_array_get(adds, i), is_whole, err));
    return TB_OK;
}

tb_status tb_delta_check_replay(tb_delta_table *table, tb_delta_snapshot *snapshot, int64_t version,
                                tb_delta_replay *replay, bool *is_done, tb_error *err)
{
    json_auto_t *stored = NULL;
    tb_overlap overlap;
    json_array_clear(replay->replaced);
    TB_TRY(find_stored(table, version, &stored, err));
    TB_TRY(tb_contents_compare(replay->contents, stored, replay->commit_id, &overlap, err));
    *is_done = overlap == TB_OVERLAP_REPLAY;
    if (overlap != TB_OVERLAP_SUPERSET)
        return TB_OK;
    bool is_whole;
    TB_TRY(find_replaced(table, snapshot, version, replay->replaced, &is_whole, err));
    return is_whole ? TB_OK : tb_contents_refuse(replay->contents, stored, err);
}
