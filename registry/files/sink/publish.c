#include "files/sink/publish.h"

#include <limits.h>
#include <zlib.h>

#include "common/arena_printf.h"
#include "files/sink/output.h"
#include "files/storage/shard_name.h"

enum {
    MAX_KEY_BYTES = 1024 /* In S3 and in GCS. */
};

#define VOLUME_CALL(self, call, ...) \
    ((self)->target.volume->calls.call((self)->target.volume->self, __VA_ARGS__))

static tb_status check_may_write(const tb_commit *self, tb_error *err)
{
    if (self->existing.count == 0 || self->may_replace)
        return TB_OK;
    if (self->target.is_streaming)
        return tb_error_set(
            err, TB_EXISTS,
            "%s already exists, and is not known to hold the rows that its window has now; "
            "start the read after what was written, or write to another `path`",
            self->existing.items[0].path);
    return tb_error_set(err, TB_EXISTS,
                        "%s already exists; set `overwrite` to replace the earlier output",
                        self->existing.items[0].path);
}

tb_status tb_commit_check_target(tb_commit *self, tb_error *err)
{
    self->may_replace = self->target.options->overwrite;
    TB_TRY(tb_target_list(&self->target, "", &self->existing, err));
    return check_may_write(self, err);
}

static tb_status read_checksum(tb_commit *self, const char *path, int64_t size, uint32_t *out,
                               tb_error *err)
{
    enum {
        BLOCK_BYTES = 1 << 20
    };
    const tb_file_system *calls = &self->target.volume->calls;
    *out = 0;
    void *file;
    TB_TRY(VOLUME_CALL(self, open, path, &file, err));
    Bytef *block = malloc(BLOCK_BYTES);
    tb_status status = block ? TB_OK : tb_error_nomem(err);
    for (int64_t at = 0; status == TB_OK && at < size; at += BLOCK_BYTES) {
        size_t got = size - at < BLOCK_BYTES ? (size_t)(size - at) : BLOCK_BYTES;
        if ((status = calls->read_at(file, at, block, got, &got, err)) == TB_OK)
            *out = (uint32_t)crc32_z(*out, block, got);
    }
    free(block);
    calls->close(file);
    return status;
}

/* Whether a file is this commit's note, but for its first `ignored` bytes. */
static tb_status holds_note(tb_commit *self, const char *path, size_t ignored, bool *holds,
                            tb_error *err)
{
    const tb_file_system *calls = &self->target.volume->calls;
    *holds = false;
    tb_file_info info = {0};
    tb_status status = VOLUME_CALL(self, stat, path, &info, err);
    size_t size = strlen(self->marker_text);
    if (status != TB_OK || info.size != (int64_t)size)
        return status == TB_NOT_FOUND ? TB_OK : status;
    char *text = tb_arena_alloc(&self->arena, size);
    void *file;
    TB_TRY(text ? VOLUME_CALL(self, open, path, &file, err) : tb_error_nomem(err));
    size_t got;
    status = calls->read_at(file, 0, text, size, &got, err);
    calls->close(file);
    *holds = status == TB_OK && got == size &&
             memcmp(text + ignored, self->marker_text + ignored, size - ignored) == 0;
    return status;
}

static tb_status holds_marker_text(tb_commit *self, const char *path, bool *holds, tb_error *err)
{
    return holds_note(self, path, 0, holds, err);
}

/* Looks for the note of a commit of the same rows under any id: finished, or begun and so ours to
 * do again. */
static tb_status find_same_rows(tb_commit *self, tb_error *err)
{
    size_t ignored = (size_t)(strstr(self->marker_text, self->contents) - self->marker_text);
    tb_file_list staged = {0};
    tb_status status = tb_volume_list(self->target.volume, self->lease.folder, &staged, err);
    bool is_begun = false;
    for (size_t i = 0; status == TB_OK && !is_begun && i < staged.count; i++)
        if (tb_file_is_named(&staged.items[i], TB_INTENT_PREFIX))
            status = holds_note(self, staged.items[i].path, ignored, &is_begun, err);
    tb_file_list_deinit(&staged);
    self->may_replace |= is_begun;
    TB_TRY(status);
    return is_begun ? TB_OK : holds_note(self, self->marker_path, ignored, &self->is_replay, err);
}

static tb_status remove_file(tb_commit *self, const char *path, tb_error *err)
{
    TB_TRY(tb_lease_renew(&self->lease, err));
    return VOLUME_CALL(self, remove, path, err);
}

/* Takes the place of any note of a commit that died, which can then never be resumed. */
static tb_status write_intent(tb_commit *self, tb_error *err)
{
    const tb_volume *volume = self->target.volume;
    tb_file_list staged = {0};
    tb_status status = tb_volume_list(volume, self->lease.folder, &staged, err);
    if (status == TB_OK)
        status = tb_lease_renew(&self->lease, err);
    if (status == TB_OK && !self->is_resumed)
        status = tb_volume_write(volume, self->intent_path,
                                 tb_bytes_of(self->marker_text, strlen(self->marker_text)), err);
    for (size_t i = 0; status == TB_OK && i < staged.count; i++) {
        const tb_file_entry *file = &staged.items[i];
        if (tb_file_is_named(file, TB_INTENT_PREFIX) && strcmp(file->path, self->intent_path) != 0)
            status = remove_file(self, file->path, err);
    }
    tb_file_list_deinit(&staged);
    return status;
}

static tb_status write_empty(tb_commit *self, const char *path, int64_t *size, tb_error *err)
{
    tb_output *output;
    TB_TRY(tb_output_open(&self->target, path, &output, err));
    tb_status status = tb_output_finish(output, size, err);
    tb_output_close(output);
    return status;
}

static tb_status refuse_missing(const char *temporary, tb_error *err)
{
    return tb_error_set(err, TB_IO,
                        "the temporary file %s is missing: either another job committed to this "
                        "prefix while this one ran, or the workers do not share the folder",
                        temporary);
}

static tb_status publish(tb_commit *self, size_t index, tb_error *err)
{
    tb_receipt *receipt = &self->receipts[index];
    const char *temporary = self->temporaries.items[index].path;
    const char *path = self->published.items[index].path;
    TB_TRY(tb_lease_renew(&self->lease, err));
    if (receipt->rows == 0)
        TB_TRY(write_empty(self, temporary, &receipt->size, err));
    tb_status status = VOLUME_CALL(self, rename, temporary, path, self->may_replace, err);
    tb_file_info info = {0};
    tb_error ignored;
    bool is_done = self->is_resumed && (status == TB_NOT_FOUND || status == TB_EXISTS) &&
                   VOLUME_CALL(self, stat, path, &info, &ignored) == TB_OK &&
                   info.size == receipt->size;
    /* An object store renames by a copy and a delete, and the last try may have died between. */
    if (is_done && status == TB_EXISTS && receipt->rows > 0) {
        uint32_t checksum;
        TB_TRY(read_checksum(self, path, receipt->size, &checksum, err));
        is_done = checksum == receipt->checksum;
    }
    if (is_done)
        return TB_OK;
    return status == TB_NOT_FOUND ? refuse_missing(temporary, err) : status;
}

/* Removes the earlier output that no new file replaced, and the folders that it empties. */
static tb_status remove_stale(tb_commit *self, tb_error *err)
{
    tb_file_list *existing = &self->existing;
    for (size_t i = 0; i < self->count; i++) {
        tb_file_entry *replaced = tb_file_list_find(existing, self->published.items[i].path);
        if (replaced)
            replaced->name = NULL;
    }
    size_t folder_size = strlen(self->target.folder);
    for (size_t i = 0; i < existing->count; i++) {
        /* Cut in place, so that a lack of memory cannot stop a commit halfway. */
        char *path = (char *)existing->items[i].path;
        for (char *slash; existing->items[i].name && strlen(path) > folder_size; *slash = '\0') {
            TB_TRY(remove_file(self, path, err));
            slash = strrchr(path, '/');
        }
    }
    return TB_OK;
}

/* Gives the first temporary file that a worker reported and that is not there, or NULL. */
static tb_status find_missing(tb_commit *self, const char **missing, tb_error *err)
{
    *missing = NULL;
    for (size_t i = 0; !*missing && i < self->count; i++) {
        const char *path = self->temporaries.items[i].path;
        TB_TRY(tb_lease_renew(&self->lease, err));
        tb_file_info info = {0};
        tb_status status =
            self->receipts[i].rows ? VOLUME_CALL(self, stat, path, &info, err) : TB_OK;
        if (status == TB_NOT_FOUND)
            *missing = path;
        else
            TB_TRY(status);
    }
    return TB_OK;
}

/* Whether the existing output is exactly what this commit would publish. */
static tb_status is_published(tb_commit *self, bool *is_same, tb_error *err)
{
    const tb_file_list *existing = &self->existing;
    *is_same = self->count > 0 && existing->count == self->count;
    for (size_t i = 0; *is_same && i < self->count; i++) {
        tb_receipt *receipt = &self->receipts[i];
        const tb_file_entry *file = tb_file_list_find(existing, self->published.items[i].path);
        /* A file with no rows is made here, and may hold random bytes: only its size is known. */
        if (receipt->rows == 0)
            TB_TRY(write_empty(self, self->temporaries.items[i].path, &receipt->size, err));
        *is_same = file && file->info.size == receipt->size;
        uint32_t checksum = 0;
        if (*is_same && receipt->rows > 0)
            TB_TRY(read_checksum(self, file->path, receipt->size, &checksum, err));
        *is_same &= checksum == receipt->checksum;
    }
    return TB_OK;
}

/* A partition's value may be too long for a name, which must not come to light halfway through. */
static tb_status check_names_fit(const tb_commit *self, tb_error *err)
{
    bool is_local = strcmp(self->target.volume->scheme, "file") == 0;
    size_t most = is_local ? NAME_MAX : MAX_KEY_BYTES;
    for (size_t i = 0; i < self->count; i++) {
        const char *path = self->published.items[i].path;
        for (const char *slash = strchr(path + tb_path_scheme_size(path), '/'); slash;
             slash = strchr(slash + 1, '/'))
            if (strcspn(slash + 1, is_local ? "/" : "") > most)
                return tb_error_set(err, TB_INVALID,
                                    "the name %.80s... is longer than %zu bytes; shorten the "
                                    "values of `partition_by`, or `path`",
                                    slash + 1, most);
    }
    return TB_OK;
}

/* Decides, before anything is touched, whether a commit with no note of intent may go ahead. */
static tb_status check_fresh(tb_commit *self, bool *is_done, tb_error *err)
{
    const char *missing;
    TB_TRY(check_names_fit(self, err));
    TB_TRY(find_missing(self, &missing, err));
    if (missing || (!self->has_rows && !self->target.options->overwrite))
        TB_TRY(is_published(self, is_done, err));
    if (*is_done)
        return TB_OK;
    TB_TRY(check_may_write(self, err));
    return missing ? refuse_missing(missing, err) : TB_OK;
}

static tb_status publish_all(tb_commit *self, tb_error *err)
{
    TB_TRY(holds_marker_text(self, self->intent_path, &self->is_resumed, err));
    if (*self->contents)
        TB_TRY(find_same_rows(self, err));
    if (!self->is_resumed || self->may_replace)
        TB_TRY(tb_target_list(&self->target, self->label, &self->existing, err));
    self->is_replay &= self->existing.count > 0 && !self->may_replace;
    if (self->is_replay)
        return TB_OK;
    if (!self->is_resumed) {
        bool is_done = false;
        TB_TRY(check_fresh(self, &is_done, err));
        if (is_done)
            return TB_OK;
    }
    TB_TRY(write_intent(self, err));
    TB_TRY(remove_file(self, self->marker_path, err));
    for (size_t i = 0; i < self->count; i++)
        TB_TRY(publish(self, i, err));
    TB_TRY(remove_stale(self, err));
    TB_TRY(tb_lease_renew(&self->lease, err));
    return VOLUME_CALL(self, rename, self->intent_path, self->marker_path, true, err);
}

/* Takes the files of failed bundles too. The output is whole by now, so a failure only warns. */
static void remove_temporaries(tb_commit *self)
{
    tb_file_list left = {0};
    tb_error err;
    tb_status status = tb_volume_list(self->target.volume, self->lease.folder, &left, &err);
    for (size_t i = 0; status == TB_OK && i < left.count; i++) {
        const tb_file_entry *file = &left.items[i];
        if (!tb_file_is_named(file, TB_INTENT_PREFIX) && !tb_file_is_named(file, TB_LEASE_PREFIX))
            status = remove_file(self, file->path, &err);
    }
    if (status != TB_OK)
        tb_log(self->target.host, TB_LOG_WARNING, "temporary files remain: %s", err.message);
    tb_file_list_deinit(&left);
}

static const char *name_staged(tb_commit *self, const char *prefix)
{
    const char *name = tb_arena_printf(&self->arena, "%s%s", prefix, self->id);
    return name ? tb_target_temporary(&self->target, self->label, name, &self->arena) : NULL;
}

static tb_status name_notes(tb_commit *self, tb_error *err)
{
    self->lease = (tb_lease){self->target.volume,
                             tb_target_temporary(&self->target, self->label, "", &self->arena),
                             name_staged(self, TB_LEASE_PREFIX)};
    self->intent_path = name_staged(self, TB_INTENT_PREFIX);
    self->marker_path = tb_target_marker(&self->target, self->label, &self->arena);
    self->marker_text = tb_arena_printf(&self->arena, "{\"version\": 1, \"commit\": \"%s\"%s}\n",
                                        self->id, self->contents);
    bool is_named = self->lease.folder && self->lease.path && self->intent_path &&
                    self->marker_path && self->marker_text;
    return is_named ? TB_OK : tb_error_nomem(err);
}

static tb_status publish_once(tb_commit *self, tb_error *err)
{
    TB_TRY(tb_lease_acquire(&self->lease, err));
    bool is_done;
    TB_TRY(holds_marker_text(self, self->marker_path, &is_done, err));
    /* An object store renames by a copy and a delete, so the note may outlive its marker's making.
     */
    TB_TRY(is_done ? remove_file(self, self->intent_path, err) : publish_all(self, err));
    remove_temporaries(self);
    return TB_OK;
}

tb_status tb_commit_publish(tb_commit *self, tb_error *err)
{
    self->may_replace = self->target.options->overwrite;
    self->is_replay = false;
    TB_TRY(name_notes(self, err));
    tb_status status = publish_once(self, err);
    tb_lease_release(&self->lease);
    tb_error ignored; /* An empty folder does no harm. */
    VOLUME_CALL(self, remove, self->lease.folder, &ignored);
    return status;
}
