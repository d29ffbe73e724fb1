#include "files/storage/match.h"

#include <fnmatch.h>

#include "common/arena_printf.h"
#include "files/storage/shard_name.h"
#include "files/storage/table_logs.h"
#include "files/storage/unfinished.h"
#include "util/clock.h"

enum {
    MAX_FOLDER_DEPTH = 32,
    MAX_ALTERNATIVES = 10000,
    MAX_LOOKS = 6,
    FIRST_PAUSE_MS = 20
};

typedef struct matcher {
    const tb_volume *volume;
    tb_file_list *out;
    tb_file_list skipped;
    tb_visited visited;
    tb_arena arena;
    size_t alternatives;
} matcher;

static bool is_hidden(const tb_file_entry *entry)
{
    bool is_partition = entry->info.is_folder && strchr(entry->name, '=');
    return entry->name[0] == '.' || (entry->name[0] == '_' && !is_partition);
}

/* Hadoop's marker of a folder in an object store, and where Beam's Python sinks leave failed
 * bundles. */
static bool is_debris(const tb_file_entry *entry)
{
    return entry->info.is_folder
               ? fnmatch("beam-temp-*-????????????????????????????????", entry->name, 0) == 0
               : entry->info.size == 0 && fnmatch("*_$folder$", entry->name, 0) == 0;
}

static bool is_passed_over(const char *part, const tb_file_entry *entry)
{
    return is_debris(entry) || (is_hidden(entry) && part[0] != entry->name[0]);
}

static tb_status list(matcher *m, const char *folder, tb_file_list *entries, tb_error *err)
{
    TB_TRY(tb_volume_list(m->volume, folder, entries, err));
    for (size_t i = 0; i < entries->count; i++) {
        const tb_file_entry *entry = &entries->items[i];
        if (tb_file_is_named(entry, TB_STAGING_PREFIX) || tb_may_be_table_log(entry->name))
            TB_TRY(tb_file_list_add(&m->visited.bookkeeping, entry->path, &entry->info, err));
    }
    return tb_file_list_add(&m->visited.folders, folder, &(tb_file_info){0}, err);
}

static tb_status walk(matcher *m, const char *folder, const char *rest, int depth, tb_error *err);

/* Goes on from an entry that matched, with `rest` of the pattern left. */
static tb_status enter(matcher *m, const char *path, const tb_file_info *info, const char *rest,
                       int depth, tb_error *err)
{
    if (info->is_folder)
        return walk(m, path, *rest ? rest : "*", depth, err);
    return *rest ? TB_OK : tb_file_list_add(m->out, path, info, err);
}

static tb_status enter_named(matcher *m, const char *path, const char *rest, int depth,
                             tb_error *err)
{
    if (!path)
        return tb_error_nomem(err);
    tb_file_info info = {0};
    tb_status status = m->volume->calls.stat(m->volume->self, path, &info, err);
    if (status != TB_OK)
        return status == TB_NOT_FOUND ? TB_OK : status;
    return enter(m, path, &info, rest, depth, err);
}

static tb_status walk(matcher *m, const char *folder, const char *rest, int depth, tb_error *err)
{
    if (depth > MAX_FOLDER_DEPTH)
        return tb_error_set(err, TB_INVALID, "folders nest over %d deep, or a link loops, at %s",
                            MAX_FOLDER_DEPTH, folder);
    size_t part_size = strcspn(rest, "/");
    const char *after = rest + part_size + strspn(rest + part_size, "/");
    const char *part = tb_arena_copy(&m->arena, rest, part_size);
    if (!part)
        return tb_error_nomem(err);
    if (!strpbrk(part, "*?["))
        return enter_named(m, tb_path_join(&m->arena, folder, part), after, depth, err);

    bool any_depth = *after && strcmp(part, "**") == 0;
    if (any_depth)
        TB_TRY(walk(m, folder, after, depth, err));
    tb_file_list entries = {0};
    tb_status status = list(m, folder, &entries, err);
    for (size_t i = 0; status == TB_OK && i < entries.count; i++) {
        const tb_file_entry *entry = &entries.items[i];
        if (strcmp(part, entry->name) != 0 && fnmatch(part, entry->name, FNM_NOESCAPE) != 0)
            continue;
        if (is_passed_over(part, entry))
            status = *after && !entry->info.is_folder
                         ? TB_OK
                         : tb_file_list_add(&m->skipped, entry->path, &entry->info, err);
        else
            status = enter(m, entry->path, &entry->info, any_depth ? rest : after, depth + 1, err);
    }
    tb_file_list_deinit(&entries);
    return status;
}

/* Walks once for each choice of the first {a,b} in `rest`. */
static tb_status walk_choices(matcher *m, const char *folder, const char *rest, tb_error *err)
{
    const char *open = strchr(rest, '{');
    const char *close = open ? strchr(open, '}') : NULL;
    if (!close || !memchr(open, ',', (size_t)(close - open)))
        return walk(m, folder, rest, 0, err);
    for (const char *choice = open + 1; choice <= close;) {
        if (++m->alternatives > MAX_ALTERNATIVES)
            return tb_error_set(err, TB_INVALID, "the glob has over %d choices in braces",
                                MAX_ALTERNATIVES);
        int size = (int)strcspn(choice, ",}");
        const char *chosen = tb_arena_printf(&m->arena, "%.*s%.*s%s", (int)(open - rest), rest,
                                             size, choice, close + 1);
        TB_TRY(chosen ? walk_choices(m, folder, chosen, err) : tb_error_nomem(err));
        choice += size + 1;
    }
    return TB_OK;
}

static tb_status match(matcher *m, const char *pattern, size_t *base_size, tb_error *err)
{
    size_t root_size = tb_path_scheme_size(pattern) + 1;
    size_t size = strlen(pattern);
    while (size > root_size && pattern[size - 1] == '/')
        size--;
    *base_size = size;
    /* A name that only looks like a glob, such as "sales [old].csv", means itself. */
    size_t count = m->out->count;
    TB_TRY(enter_named(m, tb_arena_copy(&m->arena, pattern, size), "", 0, err));
    const char *wildcard = strpbrk(pattern, "*?[{");
    const char *slash = wildcard ? memrchr(pattern, '/', (size_t)(wildcard - pattern)) : NULL;
    if (m->out->count > count || !slash)
        return TB_OK;

    *base_size = (size_t)(slash - pattern);
    size = *base_size < root_size ? *base_size + 1 : *base_size;
    const char *folder = tb_arena_printf(&m->arena, "%.*s", (int)size, pattern);
    return folder ? walk_choices(m, folder, slash + 1, err) : tb_error_nomem(err);
}

/* Sets `*may_be_torn` if a whole commit could have passed while the folders were being listed. */
static tb_status look(const tb_volume *volume, const char *pattern, tb_matches *out,
                      bool *may_be_torn, tb_error *err)
{
    tb_file_list *files = &out->files;
    matcher m = {volume, files};
    tb_status status = match(&m, pattern, &out->base_size, err);
    tb_file_list_sort(files);
    tb_file_list_sort(&m.visited.folders);
    tb_file_list_sort(&m.visited.bookkeeping);
    if (status == TB_OK)
        status = tb_check_commits_finished(volume, files, &m.visited, err);
    /* Whoever names the files one by one has chosen them. */
    out->is_listed = m.visited.folders.count > 0;
    if (status == TB_OK && out->is_listed)
        status = tb_apply_table_logs(volume, &m.visited, out->base_size, files, &m.skipped, err);
    tb_file_list_sort(&m.skipped);
    out->skipped_count = m.skipped.count;
    *may_be_torn = false;
    for (size_t i = 0; status == TB_OK && out->is_listed && !*may_be_torn && i < files->count; i++)
        *may_be_torn = tb_shard_name_parse(files->items[i].name, &(tb_shard_name){0});
    tb_file_list_deinit(&m.skipped);
    tb_file_list_deinit(&m.visited.folders);
    tb_file_list_deinit(&m.visited.bookkeeping);
    tb_arena_deinit(&m.arena);
    return status;
}

static bool has_shards_of(const tb_file_list *files, const tb_file_list *others)
{
    for (size_t i = 0; i < others->count; i++) {
        const tb_file_entry *other = &others->items[i],
                            *file = tb_file_list_find(files, other->path);
        if ((!file || file->info.revision != other->info.revision) &&
            tb_shard_name_parse(other->name, &(tb_shard_name){0}))
            return false;
    }
    return true;
}

/* A sink's files count once two looks in a row agree on them, with no commit under way between. */
static tb_status look_until_settled(const tb_volume *volume, const char *pattern,
                                    tb_matches *matches, tb_file_list *earlier, tb_error *err)
{
    tb_file_list *out = &matches->files;
    for (int looks = 1;; looks++) {
        bool may_be_torn;
        tb_status status = look(volume, pattern, matches, &may_be_torn, err);
        if (status == TB_OK &&
            (!may_be_torn || (has_shards_of(out, earlier) && has_shards_of(earlier, out))))
            return TB_OK;
        if (status == TB_OK && looks == MAX_LOOKS)
            return tb_error_set(err, TB_IO, "the files of %s keep changing while they are listed",
                                pattern);
        if (status != TB_OK && (status != TB_EXISTS || looks == MAX_LOOKS))
            return status == TB_EXISTS ? TB_INVALID : status;
        tb_file_list_deinit(earlier);
        if (status == TB_OK) {
            *earlier = *out;
            *out = (tb_file_list){0};
        } else { /* Most commits take a moment. */
            tb_file_list_deinit(out);
            tb_clock_sleep_ms(FIRST_PAUSE_MS * (int64_t)looks);
        }
    }
}

tb_status tb_match_files(tb_storage *storage, const char *pattern, tb_matches *out, tb_error *err)
{
    const tb_volume *volume;
    TB_TRY(tb_storage_find(storage, pattern, &volume, err));
    tb_file_list earlier = {0};
    tb_file_list_deinit(&out->files);
    tb_status status = look_until_settled(volume, pattern, out, &earlier, err);
    tb_file_list_deinit(&earlier);
    return status;
}
