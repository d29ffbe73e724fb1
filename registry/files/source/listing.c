#include "files/source/listing.h"

#include "common/arena_printf.h"
#include "files/storage/hive.h"
#include "files/values/names.h"

tb_status tb_source_match(tb_storage *storage, const tb_source_options *options,
                          const tb_file_format *format, const char *pattern, tb_matches *out,
                          tb_error *err)
{
    TB_TRY(tb_match_files(storage, pattern, out, err));
    /* An empty text file is valid, and a plugin's format judges for itself. */
    if (!out->is_listed || !format || format->flags & TB_FORMAT_TEXT || options->format)
        return TB_OK;
    tb_file_list *files = &out->files;
    const tb_volume *volume;
    TB_TRY(tb_storage_find(storage, pattern, &volume, err));
    size_t kept = 0;
    for (size_t i = 0; i < files->count; i++) {
        const tb_file_entry *file = &files->items[i];
        /* A listing also gives no size for what cannot be read, such as a broken link. */
        if (file->info.size > 0 ||
            volume->calls.stat(volume->self, file->path, &(tb_file_info){0}, err) != TB_OK)
            files->items[kept++] = *file;
    }
    out->skipped_count += files->count - kept;
    files->count = kept;
    return TB_OK;
}

typedef struct sample {
    tb_host *host;
    const tb_source_options *options;
    const tb_file_format *format;
    const tb_file_list *files;
    tb_arena arena;
} sample;

static tb_status find_field(sample *self, const tb_type *row, tb_bytes key, int32_t *out,
                            tb_error *err)
{
    const int32_t *found = tb_columns_match(row, &key, 1, &self->arena);
    *out = found ? *found : -1;
    return found ? TB_OK : tb_error_nomem(err);
}

/* By the first file and the last, since a column tends to come or go with time. */
static tb_status files_lack(sample *self, tb_bytes key, bool *is_lacking, tb_error *err)
{
    const tb_file_entry *first = self->files->items, *last = first + self->files->count - 1;
    while (first < last && first->info.size == 0)
        first++;
    while (first < last && last->info.size == 0)
        last--;
    *is_lacking = false;
    for (const tb_file_entry *file = first; file && !*is_lacking;
         file = file == last ? NULL : last) {
        tb_type stored;
        int32_t field;
        tb_status status =
            tb_source_file_columns(self->host, self->options, self->format, *file, &stored, err);
        if (status != TB_OK)
            return tb_error_wrap(
                err, status,
                "cannot tell whether '%.*s' is a column of %s or only of its folder; set "
                "`hive_partitioning` to "
                "false for the first, or for the second put a wildcard in the folder's name",
                (int)key.size, key.data, file->path);
        TB_TRY(find_field(self, &stored, key, &field, err));
        *is_lacking = field < 0;
    }
    return TB_OK;
}

static tb_status find_base(sample *self, const tb_type *schema, size_t *base_size, tb_error *err)
{
    const char *path = self->files->items[0].path;
    for (const char *at = path, *slash;
         (size_t)(at - path) < *base_size && (slash = strchr(at, '/')); at = slash + 1) {
        const char *folder = tb_arena_printf(&self->arena, "%.*s/", (int)(slash - at), at);
        tb_hive_part *part;
        size_t count;
        TB_TRY(folder ? tb_hive_parse(folder, &self->arena, &part, &count, err)
                      : tb_error_nomem(err));
        int32_t field = -1;
        bool is_lacking = false;
        /* A folder further down with the same key is the one that is meant. */
        const char *key =
            count ? tb_arena_printf(&self->arena, "/%.*s", (int)strcspn(at, "=") + 1, at) : "";
        if (!key)
            return tb_error_nomem(err);
        if (count && !strcasestr(slash, key))
            TB_TRY(find_field(self, schema, part->key, &field, err));
        if (field >= 0)
            TB_TRY(files_lack(self, part->key, &is_lacking, err));
        if (is_lacking)
            *base_size = (size_t)(at - path);
    }
    return TB_OK;
}

tb_status tb_source_base_size(tb_host *host, const tb_source_options *options,
                              const tb_file_format *format, const tb_type *schema,
                              const tb_matches *found, size_t *out, tb_error *err)
{
    *out = found->base_size;
    if (!options->schema || !options->hive_partitioning || !format->survey)
        return TB_OK;
    sample self = {host, options, format, &found->files};
    tb_status status = find_base(&self, schema, out, err);
    tb_arena_deinit(&self.arena);
    return status;
}
