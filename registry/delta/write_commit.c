/* The steps of write_delta that begin a run and commit its files. */
#include <inttypes.h>

#include "common/arena_printf.h"
#include "delta/commit.h"
#include "delta/layout.h"
#include "delta/reads.h"
#include "delta/replay.h"
#include "delta/uuid.h"
#include "streams/contents.h"
#include "streams/positions.h"
#include "streams/run_id.h"
#include "util/clock.h"

typedef struct committer {
    tb_delta_step step;
    tb_type input;
    const char *extra_param;
    tb_delta_layout layout;
} committer;

static tb_status setup(void *opaque, tb_context *ctx, tb_error *err)
{
    committer *self = opaque;
    TB_TRY(tb_delta_step_setup(&self->step, ctx, err));
    if (ctx->side_input_count)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "release 1.0.0 expanded this stream's write_delta, in a way that can "
                            "repeat or skip windows: expand it again: for a precompiled file, with "
                            "`tiebeam upgrade`");
    return tb_delta_write_params(ctx, &self->input, &self->extra_param, err);
}

static void teardown(void *opaque)
{
    committer *self = opaque;
    tb_delta_layout_deinit(&self->layout);
    tb_delta_step_teardown(&self->step);
}

static tb_status begin(tb_delta_step *step, tb_context *ctx, tb_value impulse, tb_error *err)
{
    (void)impulse;
    tb_run_id run;
    tb_delta_log log;
    TB_TRY(tb_run_id_get(ctx, &run, err));
    TB_TRY(tb_delta_log_list(&step->table, &log, err));
    json_t *note = json_pack("{ss sI}", "run", run.text, "seen", (json_int_t)log.latest);
    return tb_note_emit_take(ctx, ctx->window, note, err);
}

static tb_status begin_process(void *step, tb_context *ctx, tb_value impulse, tb_error *err)
{
    return tb_delta_step_done(step, begin(step, ctx, impulse, err), err);
}

static tb_status note_read(void *self, tb_context *ctx, tb_value position, tb_error *err)
{
    (void)self;
    const tb_value *fields = position.items;
    if (!fields[TB_POSITION_FIRST].is_null)
        return TB_OK;
    json_t *note = json_pack("{ss% sI}", "table", fields[TB_POSITION_SOURCE].data,
                             (size_t)fields[TB_POSITION_SOURCE].size, "seen",
                             (json_int_t)fields[TB_POSITION_NEXT].i64);
    return tb_note_emit_take(ctx, ctx->window, note, err);
}

typedef struct attempt {
    tb_delta_transaction transaction; /* First, so that it leads back here. */
    committer *owner;
    const tb_delta_write_options *options;
    json_t *notes;
    const char *run;
    int64_t checked_version; /* No commit up to this one conflicts. */
    int64_t files, rows, bytes;
    tb_delta_replay replay; /* Has no contents where the id alone marks a repeat. */
    bool is_described;
    const char *subject; /* What is being committed, for messages. */
} attempt;

static tb_status note_change(void *changed, const char *kind, json_t *action, tb_error *err)
{
    (void)err;
    if (strcmp(kind, "add") == 0 || strcmp(kind, "remove") == 0)
        *(bool *)changed |= !json_is_false(json_object_get(action, "dataChange"));
    return TB_OK;
}

/* An overwrite must not discard rows that were committed while it ran. A compaction moves none. */
static tb_status check_no_new_data(attempt *self, int64_t version, tb_error *err)
{
    tb_delta_table *table = &self->owner->step.table;
    if (self->options->read_version.present && self->options->read_version.value > version)
        return tb_error_set(err, TB_INVALID, "`read_version` is past its latest version, %" PRId64,
                            version);
    while (self->checked_version < version) {
        bool is_changed = false;
        const char *path = tb_delta_commit_path(table, ++self->checked_version);
        TB_TRY(tb_delta_visit_json(table, path, note_change, &is_changed, err));
        if (is_changed)
            return tb_error_set(
                err, TB_INVALID,
                "conflict: another writer changed its rows in version %" PRId64
                " %s, so nothing was committed",
                self->checked_version,
                *self->owner->extra_param
                    ? "after this pipeline, which reads and overwrites it, was built"
                    : "while this overwrite ran");
    }
    return TB_OK;
}

static tb_status check_files_fit(attempt *self, const tb_delta_snapshot *snapshot, tb_error *err)
{
    committer *owner = self->owner;
    tb_status status = tb_delta_layout_make(&owner->layout, owner->step.table.host, self->options,
                                            &owner->input, snapshot, err);
    for (size_t i = 0; status == TB_OK && i < json_array_size(self->notes); i++) {
        const json_t *signature = json_object_get(json_array_get(self->notes, i), "layout");
        if (signature && json_integer_value(signature) != owner->layout.signature)
            status = tb_error_set(err, TB_INVALID, "the files have other columns or partitions");
    }
    if (status != TB_INVALID || self->files == 0)
        return status;
    return tb_error_wrap(err, status,
                         "conflict: another writer changed its schema while this write ran, so "
                         "nothing was committed");
}

static tb_status create_table(const tb_string_map *properties, json_t *lines, json_t **metadata,
                              tb_error *err)
{
    tb_uuid id;
    TB_TRY(tb_uuid_random(&id, err));
    *metadata =
        json_pack("{ss s{ss s{}} s{} sI}", "id", id.text, "format", "provider", "parquet",
                  "options", "configuration", "createdTime", (json_int_t)tb_clock_wall_ms());
    for (size_t i = 0; i < properties->count; i++)
        TB_TRY(tb_json_set_take(json_object_get(*metadata, "configuration"), properties->keys[i],
                                json_string(properties->values[i]), err));
    json_auto_t *protocol = json_pack("{si si}", "minReaderVersion", 1, "minWriterVersion", 2);
    return tb_delta_add_line(lines, "protocol", protocol, err);
}

static tb_status add_metadata(attempt *self, const tb_delta_snapshot *snapshot, json_t *lines,
                              tb_error *err)
{
    const tb_delta_layout *layout = &self->owner->layout;
    json_auto_t *metadata = json_copy(snapshot->metadata);
    if (snapshot->version < 0)
        TB_TRY(create_table(&self->options->table_properties, lines, &metadata, err));
    TB_TRY(tb_json_set_take(metadata, "schemaString", tb_json_quote(layout->schema), err));
    TB_TRY(
        tb_json_set_take(metadata, "partitionColumns", json_incref(layout->partition_names), err));
    return tb_delta_add_line(lines, "metaData", metadata, err);
}

static tb_status describe(attempt *self, bool overwrites, json_t *info, tb_error *err)
{
    json_t *members = json_pack("{ss s{ss so} sb}", "operation", "WRITE", "operationParameters",
                                "mode", overwrites ? "Overwrite" : "Append", "partitionBy",
                                tb_json_quote(self->owner->layout.partition_names), "isBlindAppend",
                                !overwrites && !json_array_size(self->replay.replaced));
    if (json_object_update_new(info, members) != 0)
        return tb_error_nomem(err);
    if (self->replay.contents)
        TB_TRY(tb_json_set_take(info, TB_DELTA_CONTENTS, json_incref(self->replay.contents), err));
    TB_TRY(tb_delta_add_metric(info, "numFiles", self->files, err));
    TB_TRY(tb_delta_add_metric(info, "numOutputRows", self->rows, err));
    return tb_delta_add_metric(info, "numOutputBytes", self->bytes, err);
}

static tb_status prepare(tb_delta_transaction *transaction, tb_delta_snapshot *snapshot,
                         json_t *info, json_t *lines, tb_error *err)
{
    attempt *self = (attempt *)transaction;
    bool overwrites = transaction->change == TB_DELTA_OVERWRITE;
    if (overwrites)
        TB_TRY(check_no_new_data(self, snapshot->version, err));
    TB_TRY(check_files_fit(self, snapshot, err));
    if (self->owner->layout.changes_schema)
        TB_TRY(add_metadata(self, snapshot, lines, err));
    json_t *old = overwrites ? snapshot->files : NULL;
    for (void *at = json_object_iter(old); at; at = json_object_iter_next(old, at))
        TB_TRY(tb_delta_add_removal(lines, json_object_iter_value(at), true, err));
    for (size_t i = 0; i < json_array_size(self->replay.replaced); i++)
        TB_TRY(tb_delta_add_removal(lines, json_array_get(self->replay.replaced, i), true, err));
    for (size_t i = 0; i < json_array_size(self->notes); i++) {
        json_t *add = json_object_get(json_array_get(self->notes, i), "add");
        if (add)
            TB_TRY(tb_delta_add_line(lines, "add", add, err));
    }
    return describe(self, overwrites, info, err);
}

static tb_status is_repeat(tb_delta_transaction *transaction, tb_delta_snapshot *snapshot,
                           int64_t version, bool *out, tb_error *err)
{
    attempt *self = (attempt *)transaction;
    tb_status status =
        tb_delta_check_replay(&self->owner->step.table, snapshot, version, &self->replay, out, err);
    return status == TB_INVALID ? tb_error_wrap(err, status, "%s", self->subject) : status;
}

/* `identity` is the table's own. */
static void add_up(attempt *self, const char *identity)
{
    for (size_t i = 0; i < json_array_size(self->notes); i++) {
        const json_t *note = json_array_get(self->notes, i), *add = json_object_get(note, "add");
        const char *run = tb_json_text(note, "run"), *table = tb_json_text(note, "table");
        if (run && (!self->run || strcmp(run, self->run) < 0))
            self->run = run;
        bool saw_table = json_object_get(note, "seen") && (!table || strcmp(table, identity) == 0);
        if (saw_table && tb_json_integer(note, "seen") < self->checked_version)
            self->checked_version = tb_json_integer(note, "seen");
        self->is_described |= json_object_get(note, "contents") != NULL;
        self->files += add != NULL;
        self->rows += tb_json_integer(note, "rows");
        self->bytes += tb_json_integer(add, "size");
    }
}

/* Each window has an id of its own: one rising counter would drop those that finish late. */
static tb_status name_transaction(attempt *self, const tb_window *window, tb_error *err)
{
    const char *given = self->options->commit_id;
    const char *minted = window ? self->owner->extra_param : self->run;
    if (!minted)
        return tb_error_set(err, TB_INTERNAL, "the runner delivered the files before the run's id");
    char bounds[48] = "";
    if (window)
        snprintf(bounds, sizeof bounds, "/%" PRId64 "-%" PRId64, window->start_ms, window->end_ms);
    bool is_kept = given && !tb_commit_id_may_expire(given);
    tb_arena *arena = &self->owner->step.table.arena;
    self->transaction.id =
        tb_arena_printf(arena, "%s%s%s", is_kept ? TB_DELTA_GIVEN_ID : TB_DELTA_RUN_ID,
                        given ? tb_commit_id_name(given) : minted, bounds);
    self->subject = tb_contents_subject(window, arena);
    return self->transaction.id && self->subject ? TB_OK : tb_error_nomem(err);
}

static int64_t first_version_seen(const committer *owner, const tb_delta_write_options *options)
{
    if (options->read_version.present)
        return options->read_version.value;
    bool was_read = options->mode == TB_DELTA_MODE_OVERWRITE && *owner->extra_param;
    return was_read ? strtoll(owner->extra_param, NULL, 10) : INT64_MAX;
}

/* `window` is NULL for a batch. */
static tb_status commit_notes(committer *owner, tb_context *ctx, tb_value grouped,
                              const tb_window *window, tb_error *err)
{
    tb_delta_step *step = &owner->step;
    const tb_delta_write_options *options = ctx->options;
    json_auto_t *notes = json_array(), *replaced = json_array(), *contents = NULL;
    TB_TRY(replaced ? tb_notes_read(ctx, grouped, notes, err) : tb_error_nomem(err));
    tb_delta_change change = tb_delta_change_of(options);
    TB_TRY(tb_delta_load(&step->table,
                         change == TB_DELTA_OVERWRITE ? TB_DELTA_ALL_FILES : TB_DELTA_NO_FILES,
                         &step->snapshot, err));
    const char *identity = tb_delta_identity(&step->table, &step->snapshot);
    if (!identity)
        return tb_error_nomem(err);
    attempt self = {{NULL, change, prepare},           owner, options, notes, NULL,
                    first_version_seen(owner, options)};
    add_up(&self, identity);
    if (window && self.files == 0) /* Records were read, but gave no rows. */
        return TB_OK;
    TB_TRY(name_transaction(&self, window, err));
    if (self.is_described) {
        TB_TRY(tb_contents_sum(notes, self.run, &contents, err));
        self.replay = (tb_delta_replay){contents, options->commit_id, replaced};
        self.transaction.is_repeat = is_repeat;
    }
    TB_TRY(tb_delta_commit(&step->table, &step->snapshot, &self.transaction, err));
    const tb_value summary[] = {tb_text(step->table.root), tb_integer(self.transaction.version),
                                tb_integer(self.files),    tb_integer(self.rows),
                                tb_integer(self.bytes),    tb_integer(!self.transaction.is_new)};
    return tb_emit(ctx, tb_nested(summary, TB_COUNT(summary)), err);
}

static tb_status commit(void *self, tb_context *ctx, tb_value grouped, tb_error *err)
{
    return tb_delta_step_done(self, commit_notes(self, ctx, grouped, NULL, err), err);
}

static tb_status commit_window(void *self, tb_context *ctx, tb_value grouped, tb_error *err)
{
    return tb_delta_step_done(self, commit_notes(self, ctx, grouped, &ctx->window, err), err);
}

#define COMMITTER                                                                   \
    .struct_size = sizeof(tb_dofn), .self_size = sizeof(committer), .setup = setup, \
    .teardown = teardown

const tb_dofn tb_delta_begin_dofn = {sizeof(tb_dofn),          "begin",
                                     sizeof(tb_delta_step),    tb_delta_step_setup,
                                     .process = begin_process, .teardown = tb_delta_step_teardown};
const tb_dofn tb_delta_note_read_dofn = {sizeof(tb_dofn), "note_read", .process = note_read};
const tb_dofn tb_delta_commit_dofn = {COMMITTER, .name = "commit", .process = commit};
const tb_dofn tb_delta_commit_window_dofn = {COMMITTER, .name = "commit_window",
                                             .process = commit_window};
