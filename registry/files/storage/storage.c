#include "files/storage/storage.h"

#include "files/extension.h"

/* Sets the scheme and the calls. */
static tb_status load_volume(tb_host *host, const char *path, tb_volume *volume, tb_error *err)
{
    size_t scheme_size = tb_path_scheme_size(path);
    snprintf(volume->scheme, sizeof volume->scheme, "%.*s", scheme_size ? (int)scheme_size - 3 : 4,
             scheme_size ? path : "file");
    tb_file_system *calls = &volume->calls;
    if (strcmp(volume->scheme, "file") == 0)
        *calls = tb_local_file_system;
    else
        TB_TRY(tb_extension_load(host, TB_FILE_SYSTEM, "file system", volume->scheme, calls,
                                 sizeof *calls, err));
    if (!calls->stat || !calls->list || !calls->open || !calls->read_at || !calls->close)
        return tb_error_set(err, TB_INVALID,
                            "the file system '%s' lacks one of stat, list, open, read_at and close",
                            volume->scheme);
    return TB_OK;
}

tb_status tb_storage_check(tb_host *host, const char *path, tb_error *err)
{
    tb_volume volume;
    return load_volume(host, path, &volume, err);
}

tb_status tb_storage_find(tb_storage *storage, const char *path, const tb_volume **out,
                          tb_error *err)
{
    tb_volume wanted = {.next = storage->volumes};
    TB_TRY(load_volume(storage->host, path, &wanted, err));
    for (*out = storage->volumes; *out; *out = (*out)->next)
        if (strcmp((*out)->scheme, wanted.scheme) == 0)
            return TB_OK;

    tb_volume *volume = tb_alloc(storage->host, 1, sizeof *volume);
    if (!volume)
        return tb_error_nomem(err);
    *volume = wanted;
    if (volume->calls.connect)
        TB_TRY(volume->calls.connect(storage->host, storage->settings, &volume->self, err));
    *out = storage->volumes = volume;
    return TB_OK;
}

void tb_storage_deinit(tb_storage *storage)
{
    for (tb_volume *volume = storage->volumes; volume; volume = volume->next)
        if (volume->calls.disconnect)
            volume->calls.disconnect(volume->self);
    storage->volumes = NULL;
}

typedef struct listing {
    const char *folder;
    tb_file_list *entries;
    tb_arena scratch;
} listing;

static tb_status add_listed(void *visitor, const char *name, const tb_file_info *info,
                            tb_error *err)
{
    listing *list = visitor;
    tb_arena_reset(&list->scratch);
    const char *path = tb_path_join(&list->scratch, list->folder, name);
    return path ? tb_file_list_add(list->entries, path, info, err) : tb_error_nomem(err);
}

tb_status tb_volume_list(const tb_volume *volume, const char *folder, tb_file_list *out,
                         tb_error *err)
{
    listing list = {.folder = folder, .entries = out};
    tb_status status = volume->calls.list(volume->self, folder, add_listed, &list, err);
    tb_arena_deinit(&list.scratch);
    return status == TB_NOT_FOUND ? TB_OK : status;
}

tb_status tb_volume_read(const tb_volume *volume, const char *path, tb_buffer *out, tb_error *err)
{
    out->size = 0;
    tb_file_info info = {0};
    TB_TRY(volume->calls.stat(volume->self, path, &info, err));
    /* Asking for one byte more shows if a longer file has taken its place. */
    char *room = tb_buffer_reserve(out, (size_t)info.size + 1);
    void *file;
    TB_TRY(room ? volume->calls.open(volume->self, path, &file, err) : tb_error_nomem(err));
    tb_status status = volume->calls.read_at(file, 0, room, (size_t)info.size + 1, &out->size, err);
    volume->calls.close(file);
    if (status == TB_OK && out->size != (size_t)info.size)
        return tb_error_set(err, TB_IO, "%s changed while it was read", path);
    return status;
}

tb_status tb_volume_write(const tb_volume *volume, const char *path, tb_bytes content,
                          tb_error *err)
{
    void *file;
    TB_TRY(volume->calls.create(volume->self, path, &file, err));
    tb_status status = volume->calls.append(file, content, err);
    if (status == TB_OK)
        status = volume->calls.finish(file, err);
    volume->calls.close(file);
    return status;
}

void tb_volume_discard(const tb_volume *volume, tb_file_list *files)
{
    tb_error ignored;
    for (size_t i = 0; i < files->count; i++)
        volume->calls.remove(volume->self, files->items[i].path, &ignored);
    tb_file_list_deinit(files);
}
