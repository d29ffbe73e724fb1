#include "delta/snapshot.h"

#include <inttypes.h>

#include "common/arena_printf.h"
#include "delta/checkpoint.h"
#include "delta/protocol.h"

enum {
    FEW_FILES = 10000
};

void tb_delta_snapshot_deinit(tb_delta_snapshot *snapshot)
{
    json_decref(snapshot->protocol);
    json_decref(snapshot->metadata);
    json_decref(snapshot->files);
    json_decref(snapshot->tombstones);
    json_decref(snapshot->transactions);
    json_decref(snapshot->domains);
    tb_arena_deinit(&snapshot->scratch);
    *snapshot = (tb_delta_snapshot){.version = -1};
}

static tb_status start_empty(tb_delta_snapshot *snapshot, tb_delta_extent extent, tb_error *err)
{
    tb_delta_snapshot_deinit(snapshot);
    snapshot->extent = extent;
    bool is_made = (snapshot->files = json_object()) && (snapshot->tombstones = json_object()) &&
                   (snapshot->transactions = json_object()) && (snapshot->domains = json_object());
    return is_made ? TB_OK : tb_error_nomem(err);
}

typedef struct file_key {
    const char *path;
    const char *with_vector;
    bool is_live;
} file_key;

static const char *add_vector(tb_arena *arena, const char *path, const json_t *action)
{
    const json_t *vector = json_object_get(action, "deletionVector");
    const char *place = tb_json_text(vector, "pathOrInlineDv");
    if (!place)
        return path;
    return tb_arena_printf(arena, "%s\n%s@%" PRId64, path, place,
                           tb_json_integer(vector, "offset"));
}

/* Writers differ in which characters they escape, so paths are compared decoded. */
static tb_status identify(tb_delta_snapshot *snapshot, const json_t *action, file_key *key,
                          tb_error *err)
{
    const char *uri = tb_json_text(action, "path");
    if (!uri)
        return tb_error_set(err, TB_INVALID, "a file action has no path");
    tb_arena_reset(&snapshot->scratch);
    if (!(key->path = tb_delta_decode(&snapshot->scratch, uri)))
        return tb_error_nomem(err);
    const json_t *current = json_object_get(snapshot->files, key->path);
    const char *current_key = add_vector(&snapshot->scratch, key->path, current);
    if (!current_key || !(key->with_vector = add_vector(&snapshot->scratch, key->path, action)))
        return tb_error_nomem(err);
    key->is_live = current && strcmp(current_key, key->with_vector) == 0;
    return TB_OK;
}

tb_status tb_delta_is_live(tb_delta_snapshot *snapshot, const json_t *add, bool *out, tb_error *err)
{
    file_key key;
    TB_TRY(identify(snapshot, add, &key, err));
    *out = key.is_live;
    return TB_OK;
}

static tb_status put(json_t *actions, const char *key, json_t *action, tb_error *err)
{
    if (!key)
        return tb_error_set(err, TB_INVALID, "an action lacks its appId or domain");
    return json_object_set_nocheck(actions, key, action) == 0 ? TB_OK : tb_error_nomem(err);
}

static tb_status apply_file(tb_delta_snapshot *snapshot, bool is_add, json_t *action, tb_error *err)
{
    file_key key;
    if (snapshot->extent == TB_DELTA_FEW_FILES &&
        json_object_size(snapshot->files) + json_object_size(snapshot->tombstones) > FEW_FILES)
        return tb_error_set(err, TB_CANCELLED, "the table has many files");
    TB_TRY(identify(snapshot, action, &key, err));
    if (is_add) {
        json_object_del(snapshot->tombstones, key.with_vector);
        return put(snapshot->files, key.path, action, err);
    }
    if (key.is_live)
        json_object_del(snapshot->files, key.path);
    return put(snapshot->tombstones, key.with_vector, action, err);
}

static void replace(json_t **kept, json_t *action)
{
    json_decref(*kept);
    *kept = json_incref(action);
}

static tb_status apply(void *self, const char *kind, json_t *action, tb_error *err)
{
    tb_delta_snapshot *snapshot = self;
    bool is_add = strcmp(kind, "add") == 0;
    if (is_add || strcmp(kind, "remove") == 0)
        return snapshot->extent != TB_DELTA_NO_FILES ? apply_file(snapshot, is_add, action, err)
                                                     : TB_OK;
    if (strcmp(kind, "txn") == 0)
        return put(snapshot->transactions, tb_json_text(action, "appId"), action, err);
    if (strcmp(kind, "domainMetadata") == 0) {
        const char *domain = tb_json_text(action, "domain");
        TB_TRY(put(snapshot->domains, domain, action, err));
        if (json_is_true(json_object_get(action, "removed")))
            json_object_del(snapshot->domains, domain);
    } else if (strcmp(kind, "protocol") == 0) {
        replace(&snapshot->protocol, action);
    } else if (strcmp(kind, "metaData") == 0) {
        replace(&snapshot->metadata, action);
    }
    return TB_OK;
}

static tb_status apply_next(tb_delta_table *table, tb_delta_snapshot *snapshot, tb_error *err)
{
    const char *path = tb_delta_commit_path(table, snapshot->version + 1);
    TB_TRY(tb_delta_visit_json(table, path, apply, snapshot, err));
    snapshot->version++;
    return TB_OK;
}

static tb_status check_whole(const tb_delta_snapshot *snapshot, tb_error *err)
{
    if (snapshot->protocol && snapshot->metadata)
        return TB_OK;
    return tb_error_set(err, TB_INVALID, "the log has no %s action",
                        snapshot->protocol ? "metaData" : "protocol");
}

/* Starts from the newest checkpoint that can be read, or else from nothing. `damage` says why a
 * newer one was passed over. */
static tb_status start(tb_delta_table *table, const tb_delta_log *log, int64_t version,
                       tb_delta_snapshot *snapshot, tb_error *damage, tb_error *err)
{
    for (size_t i = log->checkpoint_count; i-- > 0;) {
        const tb_delta_checkpoint *checkpoint = &log->checkpoints[i];
        if (checkpoint->version > version)
            continue;
        tb_status status =
            tb_delta_checkpoint_visit(table, checkpoint, snapshot->extent, apply, snapshot, err);
        if (status == TB_OK && (status = check_whole(snapshot, err)) == TB_OK) {
            snapshot->version = checkpoint->version;
            break;
        }
        if (status == TB_NOMEM || status == TB_CANCELLED)
            return status;
        *damage = *err;
        tb_error_prefix(damage, "checkpoint %" PRId64 " cannot be read", checkpoint->version);
        tb_log(table->host, TB_LOG_WARNING, "%s: %s", table->root, damage->message);
        TB_TRY(start_empty(snapshot, snapshot->extent, err));
    }
    return TB_OK;
}

tb_status tb_delta_load_version(tb_delta_table *table, const tb_delta_log *log, int64_t version,
                                tb_delta_extent extent, tb_delta_snapshot *snapshot, tb_error *err)
{
    if (version > log->latest)
        return tb_error_set(err, TB_NOT_FOUND,
                            "there is no version %" PRId64 "; the latest is %" PRId64, version,
                            log->latest);
    tb_error damage = {"no checkpoint stands in for it"};
    TB_TRY(start_empty(snapshot, extent, err));
    TB_TRY(start(table, log, version, snapshot, &damage, err));
    /* By name, since a listing may miss a commit that is made while it runs. */
    while (snapshot->version < version) {
        tb_status status = apply_next(table, snapshot, err);
        if (status == TB_NOT_FOUND)
            return tb_error_set(err, TB_INVALID,
                                "cannot rebuild version %" PRId64 ": commit %" PRId64
                                " is missing from the log, and %s",
                                version, snapshot->version + 1, damage.message);
        TB_TRY(status);
    }
    if (version < 0)
        return TB_OK;
    TB_TRY(check_whole(snapshot, err));
    return tb_delta_check_readable(snapshot, err);
}

tb_status tb_delta_load(tb_delta_table *table, tb_delta_extent extent, tb_delta_snapshot *snapshot,
                        tb_error *err)
{
    tb_delta_log log;
    TB_TRY(tb_delta_log_list(table, &log, err));
    return tb_delta_load_version(table, &log, log.latest, extent, snapshot, err);
}

tb_status tb_delta_list_existing(tb_delta_table *table, tb_delta_log *log, tb_error *err)
{
    TB_TRY(tb_delta_log_list(table, log, err));
    if (log->latest < 0)
        return tb_error_set(err, TB_NOT_FOUND, "there is no table here: _delta_log has no commits");
    return TB_OK;
}

tb_status tb_delta_load_existing(tb_delta_table *table, tb_delta_extent extent, tb_delta_log *log,
                                 tb_delta_snapshot *snapshot, tb_error *err)
{
    TB_TRY(tb_delta_list_existing(table, log, err));
    return tb_delta_load_version(table, log, log->latest, extent, snapshot, err);
}

tb_status tb_delta_catch_up(tb_delta_table *table, tb_delta_snapshot *snapshot, tb_error *err)
{
    tb_status status;
    do
        status = apply_next(table, snapshot, err);
    while (status == TB_OK);
    if (status != TB_NOT_FOUND)
        return status;
    TB_TRY(check_whole(snapshot, err));
    return tb_delta_check_readable(snapshot, err);
}
