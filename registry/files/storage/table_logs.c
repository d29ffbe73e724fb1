#include "files/storage/table_logs.h"

#include <fnmatch.h>

#include "common/arena_printf.h"
#include "files/storage/spark_log.h"

typedef struct log_kind {
    const char *name;
    const char *proof; /* If the name is not enough: a pattern for a file within. */
    const char *owner;
    const char *advice; /* NULL where the log is followed. */
} log_kind;

#define EXPORT_ADVICE "export it with an engine that reads its log"

static const log_kind kinds[] = {
    {"_delta_log", "[0-9]*", "a Delta table", "use read_delta"},
    {"metadata", "*.metadata.json*", "an Iceberg table", EXPORT_ADVICE},
    {".hoodie", NULL, "a Hudi table", EXPORT_ADVICE},
    {".hoodie_partition_metadata", NULL, "a Hudi table's partition", EXPORT_ADVICE},
    {"_spark_metadata", NULL, "the output of a Spark stream", NULL},
};

static const log_kind *kind_named(const char *name)
{
    for (size_t i = 0; i < TB_COUNT(kinds); i++)
        if (strcmp(kinds[i].name, name) == 0)
            return &kinds[i];
    return NULL;
}

bool tb_may_be_table_log(const char *name)
{
    return kind_named(name) != NULL;
}

/* Gives TB_NOT_FOUND if it is not the log that its name suggests. */
static tb_status prove(const tb_volume *volume, const log_kind *kind, const char *path,
                       tb_error *err)
{
    if (!kind->proof)
        return volume->calls.stat(volume->self, path, &(tb_file_info){0}, err);
    tb_file_list entries = {0};
    tb_status status = tb_volume_list(volume, path, &entries, err);
    bool is_proven = false;
    for (size_t i = 0; !is_proven && i < entries.count; i++)
        is_proven = fnmatch(kind->proof, entries.items[i].name, 0) == 0;
    tb_file_list_deinit(&entries);
    return status == TB_OK && !is_proven ? TB_NOT_FOUND : status;
}

tb_status tb_check_has_no_log(const tb_volume *volume, const char *folder,
                              const tb_file_list *entries, tb_error *err)
{
    for (size_t i = 0; i < entries->count; i++) {
        const log_kind *kind = kind_named(entries->items[i].name);
        tb_status status = kind ? prove(volume, kind, entries->items[i].path, err) : TB_NOT_FOUND;
        if (status == TB_OK)
            return tb_error_set(
                err, TB_INVALID,
                "%s is %s, whose log would not list these files; choose another `path`", folder,
                kind->owner);
        TB_TRY(status == TB_NOT_FOUND ? TB_OK : status);
    }
    return TB_OK;
}

typedef struct search {
    const tb_volume *volume;
    const tb_visited *visited;
    tb_file_list *files; /* One that is to go loses its `name`. */
    tb_file_list folders;
    tb_arena scratch;
} search;

static bool is_table_data(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot &&
           (strcmp(dot, ".parquet") == 0 || strcmp(dot, ".avro") == 0 || strcmp(dot, ".orc") == 0);
}

static bool is_spark_data(const char *name)
{
    return strncmp(name, "part-", strlen("part-")) == 0;
}

static tb_status add_folders_of(search *self, const tb_file_entry *file, size_t base_size,
                                tb_error *err)
{
    tb_arena_reset(&self->scratch);
    char *folder = tb_arena_strdup(&self->scratch, file->path);
    if (!folder)
        return tb_error_nomem(err);
    for (char *slash = strrchr(folder, '/');
         slash && slash > folder + tb_path_scheme_size(file->path);) {
        *slash = '\0';
        TB_TRY(tb_file_list_add(&self->folders, folder, &(tb_file_info){0}, err));
        slash = strrchr(folder, '/');
        if (slash && strlen(folder) <= base_size && !strchr(slash, '=') &&
            strcmp(slash, "/data") != 0)
            break;
    }
    return TB_OK;
}

/* The position of the first file whose path is not before `path`. */
static size_t first_from(const tb_file_list *files, const char *path)
{
    size_t low = 0;
    for (size_t high = files->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(files->items[middle].path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* `folder` ends with a slash. */
static tb_status obey(search *self, const log_kind *kind, const char *folder, const char *log,
                      tb_error *err)
{
    tb_file_list committed = {0};
    tb_status status = kind->advice ? TB_OK : tb_spark_log_read(self->volume, log, &committed, err);
    size_t log_size = strlen(log);
    for (size_t i = first_from(self->files, folder); status == TB_OK && i < self->files->count;
         i++) {
        tb_file_entry *file = &self->files->items[i];
        if (strncmp(file->path, folder, strlen(folder)) != 0)
            break;
        if (!file->name || (strncmp(file->path, log, log_size) == 0 && file->path[log_size] == '/'))
            continue;
        if (kind->advice && is_table_data(file->name))
            status = tb_error_set(
                err, TB_INVALID,
                "%s is %s, whose files may hold rows that were deleted or never committed; %s",
                folder, kind->owner, kind->advice);
        else if (!kind->advice && is_spark_data(file->name) &&
                 !tb_file_list_find(&committed, file->name))
            file->name = NULL;
    }
    tb_file_list_deinit(&committed);
    return status;
}

static tb_status apply_logs_in(search *self, const char *folder, tb_error *err)
{
    bool is_listed = tb_visited_has(self->visited, folder);
    tb_arena_reset(&self->scratch);
    const char *prefix = tb_arena_printf(&self->scratch, "%s/", folder);
    for (const log_kind *kind = kinds; kind < kinds + TB_COUNT(kinds); kind++) {
        const char *log = tb_arena_printf(&self->scratch, "%s/%s", folder, kind->name);
        if (!log || !prefix)
            return tb_error_nomem(err);
        if (is_listed && !tb_file_list_find(&self->visited->bookkeeping, log))
            continue;
        tb_status status = prove(self->volume, kind, log, err);
        /* A reader may be allowed its own folder and nothing above it. */
        if (status == TB_NOT_FOUND || (!is_listed && status != TB_OK && status != TB_NOMEM))
            continue;
        TB_TRY(status == TB_OK ? obey(self, kind, prefix, log, err) : status);
    }
    return TB_OK;
}

static tb_status apply_all(search *self, size_t base_size, tb_file_list *skipped, tb_error *err)
{
    tb_file_list *files = self->files;
    const tb_file_entry *last = NULL;
    for (size_t i = 0; i < files->count; i++) {
        const tb_file_entry *file = &files->items[i];
        size_t size = (size_t)(file->name - file->path);
        bool is_beside_last = last && (size_t)(last->name - last->path) == size &&
                              memcmp(last->path, file->path, size) == 0;
        if (is_beside_last || (!is_table_data(file->name) && !is_spark_data(file->name)))
            continue;
        TB_TRY(add_folders_of(self, file, base_size, err));
        last = file;
    }
    tb_file_list_sort(&self->folders);
    for (size_t i = 0; i < self->folders.count; i++)
        TB_TRY(apply_logs_in(self, self->folders.items[i].path, err));
    size_t kept = 0;
    for (size_t i = 0; i < files->count; i++) {
        if (files->items[i].name)
            files->items[kept++] = files->items[i];
        else
            TB_TRY(tb_file_list_add(skipped, files->items[i].path, &files->items[i].info, err));
    }
    files->count = kept;
    return TB_OK;
}

tb_status tb_apply_table_logs(const tb_volume *volume, const tb_visited *visited, size_t base_size,
                              tb_file_list *files, tb_file_list *skipped, tb_error *err)
{
    search self = {volume, visited, files};
    tb_status status = apply_all(&self, base_size, skipped, err);
    tb_file_list_deinit(&self.folders);
    tb_arena_deinit(&self.scratch);
    return status;
}
