#include "files/storage/unfinished.h"

#include "common/arena_printf.h"
#include "files/storage/shard_name.h"
#include "files/stream/codec.h"

typedef struct search {
    const tb_visited *visited;
    tb_file_list candidates; /* Hidden folders that may hold a note of intent. */
    tb_arena scratch;
} search;

/* A batch's hidden folder is named without the window and a stream's with it, and whether a suffix
 * such as ".gz" is part of the name depends on whether the user gave it. */
static tb_status add_candidates(search *self, const char *folder, const char *name,
                                const tb_shard_name *shard, tb_error *err)
{
    const char *dot = strrchr(shard->suffix, '.');
    size_t whole = strlen(shard->suffix);
    const size_t prefixes[] = {shard->stem_size, shard->prefix_size};
    const size_t suffixes[] = {whole,
                               dot && tb_codec_with_suffix(dot) ? whole - strlen(dot) : whole};
    bool is_listed = tb_visited_has(self->visited, folder);
    for (size_t i = 0; i < 4; i++) {
        const char *path =
            tb_arena_printf(&self->scratch, "%s/" TB_STAGING_PREFIX "%.*s%.*s", folder,
                            (int)prefixes[i / 2], name, (int)suffixes[i % 2], shard->suffix);
        if (!path)
            return tb_error_nomem(err);
        if (!is_listed || tb_file_list_find(&self->visited->bookkeeping, path))
            TB_TRY(tb_file_list_add(&self->candidates, path, &(tb_file_info){0}, err));
    }
    return TB_OK;
}

/* The sink's own folder may be the file's, or lie above any number of key=value folders. */
static tb_status add_owners(search *self, const tb_file_entry *file, tb_error *err)
{
    tb_shard_name shard;
    if (!tb_shard_name_parse(file->name, &shard))
        return TB_OK;
    tb_arena_reset(&self->scratch);
    char *folder = tb_arena_printf(&self->scratch, "%s", file->path);
    if (!folder)
        return tb_error_nomem(err);
    for (char *slash = strrchr(folder, '/'); slash;) {
        *slash = '\0';
        TB_TRY(add_candidates(self, folder, file->name, &shard, err));
        slash = strrchr(folder, '/');
        if (slash && !strchr(slash, '='))
            break;
    }
    return TB_OK;
}

static tb_status check_staging(const tb_volume *volume, const tb_file_entry *staging, bool is_seen,
                               tb_error *err)
{
    tb_file_list entries = {0};
    tb_status status = tb_volume_list(volume, staging->path, &entries, err);
    /* A reader may be allowed its files and nothing beside or above them. */
    if (!is_seen && status != TB_NOMEM)
        status = TB_OK;
    for (size_t i = 0; status == TB_OK && i < entries.count; i++)
        if (tb_file_is_named(&entries.items[i], TB_INTENT_PREFIX))
            status =
                tb_error_set(err, TB_EXISTS,
                             "the commit of a write to %.*s is unfinished, so its files may be "
                             "incomplete or a mix of old and "
                             "new; wait for that job or, if it has died, run it again with "
                             "`overwrite`. To read them as "
                             "they are, remove %s",
                             (int)(staging->name - staging->path), staging->path, staging->path);
    tb_file_list_deinit(&entries);
    return status;
}

tb_status tb_check_commits_finished(const tb_volume *volume, const tb_file_list *files,
                                    const tb_visited *visited, tb_error *err)
{
    search self = {visited};
    tb_status status = TB_OK;
    for (size_t i = 0; status == TB_OK && i < files->count; i++)
        status = add_owners(&self, &files->items[i], err);
    tb_file_list_sort(&self.candidates);
    for (size_t i = 0; status == TB_OK && i < self.candidates.count; i++) {
        const tb_file_entry *staging = &self.candidates.items[i];
        status = check_staging(volume, staging,
                               tb_file_list_find(&visited->bookkeeping, staging->path), err);
    }
    tb_file_list_deinit(&self.candidates);
    tb_arena_deinit(&self.scratch);
    return status;
}
