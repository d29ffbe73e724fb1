/* A plugin that knows only the public headers. It adds a format, "cells", whose records are two
 * bytes each; a file system, "vault://", which keeps its files under a folder of the user's choice;
 * and a transform of its own for the format. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <tiebeam/file_format.h>
#include <tiebeam/file_system.h>
#include <tiebeam/plugin.h>

static tb_status cells_survey(tb_survey *survey, tb_error *err)
{
    return tb_parse_schema(survey->host, "n BIGINT", &survey->type, err);
}

static tb_status cells_read(void *reader, tb_read *read, tb_error *err)
{
    (void)reader;
    for (int64_t at = read->start + read->start % 2; read->claim_until(read, at + 1) > at;
         at += 2) {
        uint8_t cell[2];
        size_t got;
        TB_TRY(read->input->read_at(read->input, at, cell, sizeof cell, &got, err));
        if (got == 0)
            break;
        if (got < sizeof cell) {
            tb_error_format(err, "half a cell");
            return read->reject(read, at, tb_bytes_of(cell, got), err);
        }
        if (read->slots[0] >= 0)
            read->rows[read->slots[0]] = tb_integer(cell[0] << 8 | cell[1]);
        TB_TRY(read->emit(read, 1, err));
    }
    return TB_OK;
}

static tb_status cells_write(void *writer, tb_write *write, const tb_value *rows, size_t count,
                             tb_error *err)
{
    (void)writer;
    for (size_t i = 0; i < count; i++) {
        uint8_t cell[] = {(uint8_t)(rows[i].items[0].i64 >> 8), (uint8_t)rows[i].items[0].i64};
        TB_TRY(write->append(write, tb_bytes_of(cell, sizeof cell), err));
    }
    return TB_OK;
}

static const tb_file_format cells = {
    .struct_size = sizeof(tb_file_format),
    .flags = TB_FORMAT_STREAM | TB_FORMAT_SAMPLED,
    .suffix = ".cells",
    .survey = cells_survey,
    .read = cells_read,
    .write = cells_write,
};

static tb_status vault_connect(tb_host *host, const tb_string_map *settings, void **self,
                               tb_error *err)
{
    (void)host;
    if (settings->count != 1 || strcmp(settings->keys[0], "root") != 0)
        return tb_error_set(err, TB_INVALID, "a vault needs a root");
    *self = (void *)settings->values[0];
    return TB_OK;
}

typedef struct real_path {
    char text[1024];
} real_path;

static real_path locate(const char *root, const char *url)
{
    real_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", root, url + strlen("vault://"));
    return path;
}

static real_path make_room(const char *root, const char *url)
{
    real_path path = locate(root, url);
    for (char *slash = path.text + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path.text, 0777);
    }
    return path;
}

static tb_status outcome(bool is_ok, const char *url, tb_error *err)
{
    tb_status status = errno == ENOENT ? TB_NOT_FOUND : errno == EEXIST ? TB_EXISTS : TB_IO;
    return is_ok ? TB_OK : tb_error_set(err, status, "%s: %s", url, strerror(errno));
}

static tb_status vault_stat(void *root, const char *url, tb_file_info *info, tb_error *err)
{
    struct stat status = {0};
    bool is_found = stat(locate(root, url).text, &status) == 0;
    *info = (tb_file_info){S_ISDIR(status.st_mode), status.st_size, 0};
    return outcome(is_found, url, err);
}

static tb_status vault_list(void *root, const char *folder, tb_file_visitor visit, void *visitor,
                            tb_error *err)
{
    DIR *dir = opendir(locate(root, folder).text);
    if (!dir)
        return outcome(false, folder, err);
    tb_status status = TB_OK;
    for (struct dirent *entry; status == TB_OK && (entry = readdir(dir));) {
        struct stat found;
        if (entry->d_name[strspn(entry->d_name, ".")] &&
            fstatat(dirfd(dir), entry->d_name, &found, 0) == 0)
            status = visit(visitor, entry->d_name,
                           &(tb_file_info){S_ISDIR(found.st_mode), found.st_size, 0}, err);
    }
    closedir(dir);
    return status;
}

static tb_status vault_open(void *root, const char *url, void **file, tb_error *err)
{
    *file = fopen(locate(root, url).text, "rb");
    return outcome(*file, url, err);
}

/* Holds a reader in the middle of a large file for as long as the test keeps the gate file. */
static void wait_at_gate(int64_t offset)
{
    const char *gate = getenv("VAULT_GATE");
    while (gate && offset > 500000 && access(gate, F_OK) == 0)
        usleep(10000);
}

static tb_status vault_read_at(void *file, int64_t offset, void *data, size_t size, size_t *got,
                               tb_error *err)
{
    wait_at_gate(offset);
    *got = fseek(file, offset, SEEK_SET) == 0 ? fread(data, 1, size, file) : 0;
    return outcome(!ferror(file), "reading", err);
}

static void vault_close(void *file)
{
    fclose(file);
}

static tb_status vault_create(void *root, const char *url, void **file, tb_error *err)
{
    *file = fopen(make_room(root, url).text, "wb");
    return outcome(*file, url, err);
}

static tb_status vault_append(void *file, tb_bytes data, tb_error *err)
{
    return outcome(fwrite(data.data, 1, data.size, file) == data.size, "writing", err);
}

static tb_status vault_finish(void *file, tb_error *err)
{
    return outcome(fflush(file) == 0, "writing", err);
}

static tb_status vault_rename(void *root, const char *from, const char *to, bool replace,
                              tb_error *err)
{
    return outcome(renameat2(AT_FDCWD, locate(root, from).text, AT_FDCWD, make_room(root, to).text,
                             replace ? 0 : RENAME_NOREPLACE) == 0,
                   to, err);
}

static tb_status vault_remove(void *root, const char *url, tb_error *err)
{
    return outcome(remove(locate(root, url).text) == 0 || errno == ENOENT || errno == ENOTEMPTY,
                   url, err);
}

static const tb_file_system vault = {
    .struct_size = sizeof(tb_file_system),
    .connect = vault_connect,
    .stat = vault_stat,
    .list = vault_list,
    .open = vault_open,
    .read_at = vault_read_at,
    .close = vault_close,
    .create = vault_create,
    .append = vault_append,
    .finish = vault_finish,
    .rename = vault_rename,
    .remove = vault_remove,
};

static tb_status expand_read_cells(tb_graph *graph, tb_error *err)
{
    (void)err;
    const tb_setting settings[] = {{"format", "cells"},
                                   {"path", *(const char *const *)graph->options}};
    const tb_call call = {"read_files", settings, TB_COUNT(settings)};
    tb_set_output(graph, "output", tb_apply(graph, "Files", &call));
    return TB_OK;
}

static const tb_option options[] = {
    {"path", TB_OPT_STRING, TB_OPT_REQUIRED | TB_OPT_PATH, 0, "The files."},
    {NULL},
};

static const tb_transform read_cells = {
    .struct_size = sizeof(tb_transform),
    .name = "read_cells",
    .doc = "Reads cells.",
    TB_OPTIONS(options, const char *),
    .expand = expand_read_cells,
};

static const tb_transform *const transforms[] = {&read_cells, NULL};
static const tb_extension extensions[] = {
    {TB_FILE_FORMAT, "cells", &cells},
    {TB_FILE_SYSTEM, "vault", &vault},
    {NULL},
};
const tb_plugin tiebeam_plugin = {sizeof(tb_plugin), TB_ABI_VERSION, "outside", transforms,
                                  extensions};
