#include "delta/log.h"

#include <inttypes.h>

#include "common/parse.h"

enum {
    VERSION_DIGITS = 20,
    PART_DIGITS = 10,
    UUID_SIZE = 36
};

/* Consumes exactly `count` digits. */
static bool take_number(const char **text, size_t count, int64_t *out)
{
    if (strspn(*text, "0123456789") != count || !tb_parse_int64(tb_bytes_of(*text, count), out))
        return false;
    *text += count;
    return true;
}

static bool take_text(const char **text, const char *wanted)
{
    if (strncmp(*text, wanted, strlen(wanted)) != 0)
        return false;
    *text += strlen(wanted);
    return true;
}

/* From what follows ".checkpoint." in a name, how many parts the checkpoint has; 0 if it is none.
 */
static int64_t count_parts(const char *rest)
{
    if (strcmp(rest, "parquet") == 0)
        return 1;
    if (strspn(rest, "0123456789abcdefABCDEF-") == UUID_SIZE)
        return strcmp(rest + UUID_SIZE, ".json") == 0 || strcmp(rest + UUID_SIZE, ".parquet") == 0;
    int64_t part, parts;
    bool is_part = take_number(&rest, PART_DIGITS, &part) && take_text(&rest, ".") &&
                   take_number(&rest, PART_DIGITS, &parts) && strcmp(rest, ".parquet") == 0;
    return is_part && part >= 1 && part <= parts ? parts : 0;
}

static int compare_path(const void *path, const void *entry)
{
    return strcmp(path, ((const tb_file_entry *)entry)->path);
}

/* Adds the checkpoint that `first` begins, unless a part is missing. */
static tb_status add_checkpoint(tb_delta_table *table, const tb_file_list *files,
                                const tb_file_entry *first, tb_delta_checkpoint found,
                                tb_delta_log *log, tb_error *err)
{
    if (found.part_count > files->count)
        return TB_OK;
    if (!(found.parts = tb_arena_array(&table->arena, found.part_count, sizeof *found.parts)))
        return tb_error_nomem(err);
    for (size_t i = 0; i < found.part_count; i++) {
        char name[96];
        snprintf(name, sizeof name, "%020" PRId64 ".checkpoint.%010zu.%010zu.parquet",
                 found.version, i + 1, found.part_count);
        if (found.part_count > 1 && i == 0 && strcmp(name, first->name) != 0)
            return TB_OK;
        if (!(found.parts[i] = tb_delta_log_path(table, i ? name : first->name)))
            return tb_error_nomem(err);
        if (!bsearch(found.parts[i], files->items, files->count, sizeof *first, compare_path))
            return TB_OK;
    }
    log->checkpoints[log->checkpoint_count++] = found;
    return TB_OK;
}

static tb_status sort_out(tb_delta_table *table, tb_file_list *files, tb_delta_log *log,
                          tb_error *err)
{
    const char *folder = tb_delta_log_path(table, "");
    TB_TRY(folder ? tb_volume_list(table->volume, folder, files, err) : tb_error_nomem(err));
    tb_file_list_sort(files);
    log->commits = tb_arena_array(&table->arena, files->count, sizeof *log->commits);
    log->checkpoints = tb_arena_array(&table->arena, files->count, sizeof *log->checkpoints);
    if (!log->commits || !log->checkpoints)
        return tb_error_nomem(err);
    for (size_t i = 0; i < files->count; i++) {
        const tb_file_entry *file = &files->items[i];
        const char *rest = file->name;
        int64_t version, parts;
        if ((file->info.is_folder && !file->info.is_link) ||
            !take_number(&rest, VERSION_DIGITS, &version))
            continue;
        if (strcmp(rest, ".json") == 0) {
            log->commits[log->commit_count++] =
                (tb_delta_commit_file){version, file->info.modified_ms};
            log->latest = version;
        } else if (take_text(&rest, ".checkpoint.") && (parts = count_parts(rest)) > 0) {
            tb_delta_checkpoint found = {version, NULL, (size_t)parts};
            TB_TRY(add_checkpoint(table, files, file, found, log, err));
            log->latest = version;
        }
    }
    return TB_OK;
}

tb_status tb_delta_log_list(tb_delta_table *table, tb_delta_log *out, tb_error *err)
{
    *out = (tb_delta_log){.latest = -1};
    tb_file_list files = {0};
    tb_status status = sort_out(table, &files, out, err);
    tb_file_list_deinit(&files);
    return status;
}

const char *tb_delta_commit_path(tb_delta_table *table, int64_t version)
{
    char name[32];
    snprintf(name, sizeof name, "%020" PRId64 ".json", version);
    return tb_delta_log_path(table, name);
}

tb_status tb_delta_visit_line(json_t *line, tb_delta_visitor visit, void *self, tb_error *err)
{
    if (!json_is_object(line))
        return tb_error_set(err, TB_INVALID, "an action is not a JSON object");
    for (void *at = json_object_iter(line); at; at = json_object_iter_next(line, at))
        if (json_is_object(json_object_iter_value(at)))
            TB_TRY(visit(self, json_object_iter_key(at), json_object_iter_value(at), err));
    return TB_OK;
}

static tb_status visit_lines(const char *path, tb_buffer *content, tb_delta_visitor visit,
                             void *self, tb_error *err)
{
    const char *text = tb_buffer_text(content);
    TB_TRY(tb_buffer_check(content, err));
    size_t actions = 0;
    for (size_t at = 0, number = 1, size; at < content->size; at += size + 1, number++) {
        const char *end = memchr(text + at, '\n', content->size - at);
        size = end ? (size_t)(end - text) - at : content->size - at;
        if (strspn(text + at, " \t\r") >= size)
            continue;
        json_auto_t *line = NULL;
        tb_status status = tb_json_parse(tb_bytes_of(text + at, size), &line, err);
        if (status == TB_OK)
            status = tb_delta_visit_line(line, visit, self, err);
        if (status != TB_OK)
            return tb_error_wrap(err, status, "%s, line %zu", strrchr(path, '/') + 1, number);
        actions++;
    }
    return actions ? TB_OK : tb_error_set(err, TB_INVALID, "%s is empty", strrchr(path, '/') + 1);
}

tb_status tb_delta_visit_json(tb_delta_table *table, const char *path, tb_delta_visitor visit,
                              void *self, tb_error *err)
{
    tb_buffer content = {0};
    tb_status status = tb_delta_read(table, path, &content, err);
    if (status == TB_OK)
        status = visit_lines(path, &content, visit, self, err);
    tb_buffer_deinit(&content);
    return status;
}

static tb_status keep_info(void *self, const char *kind, json_t *action, tb_error *err)
{
    (void)err;
    json_t **info = self;
    if (!*info && strcmp(kind, "commitInfo") == 0)
        *info = json_incref(action);
    return TB_OK;
}

tb_status tb_delta_commit_info(tb_delta_table *table, int64_t version, json_t **out, tb_error *err)
{
    json_auto_t *info = NULL;
    *out = NULL;
    TB_TRY(tb_delta_visit_json(table, tb_delta_commit_path(table, version), keep_info, &info, err));
    *out = json_incref(info);
    return TB_OK;
}
