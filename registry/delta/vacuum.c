/* delta_vacuum. It deletes only what it finds under the table's folder, never what the log names.
 */
#include <fnmatch.h>

#include "delta/deletion_vector.h"
#include "delta/properties.h"
#include "delta/protocol.h"
#include "delta/steps.h"
#include "delta/transforms.h"
#include "util/clock.h"

typedef struct vacuum_options {
    tb_delta_location location;
    bool dry_run;
    tb_maybe_int retention_hours;
    bool allow_short_retention;
} vacuum_options;

static const tb_option option_table[] = {
    TB_DELTA_PATH_OPTION,
    {TB_OPTION_OF(vacuum_options, dry_run, TB_OPT_BOOL), .fallback = "true",
     .doc = "Only lists the files. Set it to false to delete them."},
    {TB_OPTION_OF(vacuum_options, retention_hours, TB_OPT_MAYBE_INT), .flags = TB_OPT_NOT_NEGATIVE,
     .doc = "Keeps files that were written or removed more recently than this. By default, the "
            "table's " TB_DELTA_FILE_RETENTION ", or a week."},
    {TB_OPTION_OF(vacuum_options, allow_short_retention, TB_OPT_BOOL), .fallback = "false",
     .doc = "Allows a retention shorter than the table's, which can break jobs that are running."},
    TB_DELTA_STORAGE_OPTION,
    {0},
};

enum {
    MAX_FOLDER_DEPTH = 32
};

typedef struct sweeper {
    tb_delta_table *table;
    int64_t cutoff_ms;
    tb_file_list old_files;
    /* Sets of paths within the table. */
    json_t *needed;
    json_t *expired;
    /* The last parts of needed paths. One is true if its path may spell a file of the table in
     * another way, as an absolute one does. */
    json_t *needed_names;
} sweeper;

static bool is_hidden(const tb_file_entry *entry)
{
    return *entry->name == '.' ||
           (*entry->name == '_' && !(entry->info.is_folder && strchr(entry->name, '=')));
}

static bool holds_log(const tb_file_list *entries)
{
    for (size_t i = 0; i < entries->count; i++)
        if (strcmp(entries->items[i].name, "_delta_log") == 0)
            return true;
    return false;
}

static tb_status add_if_old(sweeper *self, const tb_file_entry *file, tb_error *err)
{
    if (file->info.modified_ms <= 0 || file->info.modified_ms > self->cutoff_ms)
        return TB_OK;
    return tb_file_list_add(&self->old_files, file->path, &file->info, err);
}

/* Passes over links, and over a folder that is another table. */
static tb_status find_old_files(sweeper *self, const char *folder, int depth, tb_error *err)
{
    tb_file_list entries = {0};
    tb_status status = tb_volume_list(self->table->volume, folder, &entries, err);
    bool is_ours = depth == 0 || (depth < MAX_FOLDER_DEPTH && !holds_log(&entries));
    for (size_t i = 0; is_ours && status == TB_OK && i < entries.count; i++) {
        const tb_file_entry *entry = &entries.items[i];
        if (!is_hidden(entry) && !entry->info.is_link)
            status = entry->info.is_folder ? find_old_files(self, entry->path, depth + 1, err)
                                           : add_if_old(self, entry, err);
    }
    tb_file_list_deinit(&entries);
    return status;
}

static bool is_draft(const tb_file_entry *file)
{
    return !file->info.is_folder && fnmatch(".*.tmp", file->name, 0) == 0;
}

/* What writers that died while committing left in the log. */
static tb_status find_old_drafts(sweeper *self, tb_error *err)
{
    const char *folder = tb_delta_log_path(self->table, "");
    tb_file_list entries = {0};
    tb_status status =
        folder ? tb_volume_list(self->table->volume, folder, &entries, err) : tb_error_nomem(err);
    for (size_t i = 0; status == TB_OK && i < entries.count; i++)
        if (is_draft(&entries.items[i]))
            status = add_if_old(self, &entries.items[i], err);
    tb_file_list_deinit(&entries);
    return status;
}

static tb_status mark_path(sweeper *self, const char *uri, bool is_needed, tb_error *err)
{
    const char *path = tb_delta_decode(&self->table->arena, uri);
    if (!path)
        return tb_error_nomem(err);
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    bool is_roundabout = tb_delta_is_absolute(uri) || strstr(path, "./") || strstr(path, "//") ||
                         json_is_true(json_object_get(self->needed_names, name));
    if (is_needed && json_object_set_nocheck(self->needed_names, name, json_boolean(is_roundabout)))
        return tb_error_nomem(err);
    json_t *set = is_needed ? self->needed : self->expired;
    return json_object_set_nocheck(set, path, json_true()) == 0 ? TB_OK : tb_error_nomem(err);
}

static tb_status mark(void *opaque, const char *kind, json_t *action, tb_error *err)
{
    sweeper *self = opaque;
    bool is_add = strcmp(kind, "add") == 0;
    const char *uri = tb_json_text(action, "path"), *vector;
    if (!uri || (!is_add && strcmp(kind, "remove") != 0))
        return TB_OK;
    bool is_needed = is_add || tb_json_integer(action, "deletionTimestamp") > self->cutoff_ms;
    TB_TRY(tb_delta_vector_uri(action, &self->table->arena, &vector, err));
    if (vector)
        TB_TRY(mark_path(self, vector, is_needed, err));
    return mark_path(self, uri, is_needed, err);
}

static tb_status mark_all(sweeper *self, const char *kind, json_t *actions, tb_error *err)
{
    for (void *at = json_object_iter(actions); at; at = json_object_iter_next(actions, at))
        TB_TRY(mark(self, kind, json_object_iter_value(at), err));
    return TB_OK;
}

static tb_status mark_removal(void *self, const char *kind, json_t *action, tb_error *err)
{
    return strcmp(kind, "remove") == 0 ? mark(self, kind, action, err) : TB_OK;
}

/* Checkpoints drop the tombstones that a retention longer than the table's still protects. */
static tb_status mark_recent_removals(sweeper *self, const tb_delta_log *log, tb_error *err)
{
    for (size_t i = 0; i < log->commit_count; i++) {
        if (log->commits[i].time_ms <= self->cutoff_ms)
            continue;
        const char *path = tb_delta_commit_path(self->table, log->commits[i].version);
        TB_TRY(tb_delta_visit_json(self->table, path, mark_removal, self, err));
    }
    return TB_OK;
}

/* A file that the log does not know goes only if it is of a kind that Delta writers make, and has
 * no needed file's name: it might be that very file, under another path. */
static const char *reason_to_delete(const sweeper *self, const tb_file_entry *file)
{
    const char *path = file->path + strlen(self->table->root);
    path += *path == '/';
    const json_t *namesake = json_object_get(self->needed_names, file->name);
    if (json_object_get(self->needed, path) || json_is_true(namesake))
        return NULL;
    if (json_object_get(self->expired, path))
        return "removed";
    bool is_delta = is_draft(file) || fnmatch("*.parquet", file->name, 0) == 0 ||
                    fnmatch("deletion_vector_*.bin", file->name, 0) == 0;
    return is_delta && !namesake ? "untracked" : NULL;
}

static tb_status sweep(sweeper *self, tb_context *ctx, bool deletes, tb_error *err)
{
    const tb_volume *volume = self->table->volume;
    tb_file_list_sort(&self->old_files);
    const tb_file_entry *end = self->old_files.items + self->old_files.count;
    /* All go before any is reported, since a consumer may stop listening. */
    for (const tb_file_entry *file = self->old_files.items; deletes && file < end; file++)
        if (reason_to_delete(self, file))
            TB_TRY(volume->calls.remove(volume->self, file->path, err));
    for (const tb_file_entry *file = self->old_files.items; file < end; file++) {
        const char *reason = reason_to_delete(self, file);
        if (!reason)
            continue;
        const tb_value row[] = {tb_text(file->path), tb_integer(file->info.size), tb_text(reason),
                                tb_integer(deletes)};
        TB_TRY(tb_emit(ctx, tb_nested(row, TB_COUNT(row)), err));
    }
    return TB_OK;
}

static tb_status choose_retention(const vacuum_options *options, int64_t table_ms, int64_t *out_ms,
                                  tb_error *err)
{
    *out_ms = table_ms;
    if (options->retention_hours.present &&
        __builtin_mul_overflow(options->retention_hours.value, TB_DELTA_HOUR_MS, out_ms))
        *out_ms = INT64_MAX;
    if (*out_ms >= table_ms || options->allow_short_retention)
        return TB_OK;
    return tb_error_set(err, TB_INVALID,
                        "`retention_hours` is below its retention of %g hours, so running jobs "
                        "could lose files; set `allow_short_retention` if none is running",
                        (double)table_ms / TB_DELTA_HOUR_MS);
}

static tb_status run(sweeper *self, tb_delta_snapshot *snapshot, tb_context *ctx, tb_error *err)
{
    const vacuum_options *options = ctx->options;
    tb_delta_log log;
    int64_t table_ms, retention_ms;
    if (!options->dry_run && !self->table->volume->calls.remove)
        return tb_delta_check_store(self->table, err);
    TB_TRY(tb_delta_load_existing(self->table, TB_DELTA_ALL_FILES, &log, snapshot, err));
    TB_TRY(tb_delta_file_retention(snapshot->metadata, &table_ms, err));
    TB_TRY(choose_retention(options, table_ms, &retention_ms, err));
    self->cutoff_ms = tb_clock_wall_ms() - retention_ms;
    TB_TRY(find_old_files(self, self->table->root, 0, err));
    TB_TRY(find_old_drafts(self, err));

    /* Listing takes long, and files may have been committed meanwhile. */
    TB_TRY(tb_delta_catch_up(self->table, snapshot, err));
    TB_TRY(tb_delta_check_writable(snapshot, TB_DELTA_VACUUM, err));
    TB_TRY(mark_all(self, "add", snapshot->files, err));
    TB_TRY(mark_all(self, "remove", snapshot->tombstones, err));
    if (retention_ms > table_ms)
        TB_TRY(mark_recent_removals(self, &log, err));
    return sweep(self, ctx, !options->dry_run, err);
}

static tb_status vacuum(tb_delta_step *step, tb_context *ctx, tb_value impulse, tb_error *err)
{
    (void)impulse;
    json_auto_t *needed = json_object();
    json_auto_t *expired = json_object();
    json_auto_t *names = json_object();
    sweeper self = {&step->table, .needed = needed, .expired = expired, .needed_names = names};
    tb_status status = run(&self, &step->snapshot, ctx, err);
    tb_file_list_deinit(&self.old_files);
    return status;
}
TB_DELTA_STEP(vacuum);

static tb_status expand(tb_graph *graph, tb_error *err)
{
    if (tb_is_preview(graph->host) && !((const vacuum_options *)graph->options)->dry_run)
        return tb_error_set(err, TB_INVALID,
                            "a preview changes nothing; leave out `dry_run` to list the files, or "
                            "delete them with `tiebeam run delta_vacuum`");
    return tb_delta_expand_step(graph, "Vacuum", &vacuum_dofn,
                                "path STRING NOT NULL, bytes BIGINT NOT NULL, "
                                "reason STRING NOT NULL, deleted BOOLEAN NOT NULL",
                                err);
}

const tb_transform tb_delta_vacuum = {
    .struct_size = sizeof(tb_transform),
    .name = "delta_vacuum",
    .doc = "Lists, or deletes, the files that a Delta Lake table no longer needs.",
    TB_OPTIONS(option_table, vacuum_options),
    .expand = expand,
    .dofns = (const tb_dofn *const[]){&vacuum_dofn, NULL},
};
