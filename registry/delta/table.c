#include "delta/table.h"

#include "common/arena_printf.h"
#include "common/percent.h"
#include "files/stream/input.h"

tb_status tb_delta_table_init(tb_delta_table *table, tb_host *host,
                              const tb_delta_location *location, tb_error *err)
{
    *table = (tb_delta_table){host, location->path, {host, &location->storage_options}};
    size_t size = strlen(location->path);
    while (size > tb_path_scheme_size(location->path) + 1 && location->path[size - 1] == '/')
        size--;
    char *root = tb_alloc(host, size + 1, 1);
    if (!root)
        return tb_error_nomem(err);
    table->root = memcpy(root, location->path, size);
    return tb_storage_find(&table->storage, root, &table->volume, err);
}

void tb_delta_table_deinit(tb_delta_table *table)
{
    tb_storage_deinit(&table->storage);
    tb_arena_deinit(&table->arena);
}

tb_status tb_delta_blame(const tb_delta_table *table, tb_status status, tb_error *err)
{
    if (status == TB_OK || status == TB_CANCELLED)
        return status;
    return tb_error_wrap(err, status, "Delta table %s", table->root);
}

const char *tb_delta_log_path(tb_delta_table *table, const char *name)
{
    return tb_arena_printf(&table->arena, "%s/_delta_log%s%s", table->root, *name ? "/" : "", name);
}

char *tb_delta_decode(tb_arena *arena, const char *uri)
{
    return tb_percent_decode(tb_arena_strdup(arena, uri));
}

void tb_delta_encode(const char *path, tb_buffer *out)
{
    tb_percent_encode(path, "/=", out);
}

bool tb_delta_is_absolute(const char *uri)
{
    return *uri == '/' || strncmp(uri, "file:/", 6) == 0 || tb_path_scheme_size(uri) > 0;
}

const char *tb_delta_resolve(tb_delta_table *table, const char *folder, const char *uri)
{
    const char *path = tb_delta_decode(&table->arena, uri);
    if (!path || !folder)
        return NULL;
    if (!tb_delta_is_absolute(uri))
        return tb_path_join(&table->arena, folder, path);
    /* Hadoop's spellings. */
    if (strncmp(path, "s3a://", 6) == 0)
        return tb_arena_printf(&table->arena, "s3://%s", path + 6);
    if (strncmp(path, "file:/", 6) == 0 && strncmp(path, "file://", 7) != 0)
        return path + 5;
    size_t scheme = tb_path_scheme_size(folder);
    if (*path != '/' || !scheme)
        return path;
    return tb_arena_printf(&table->arena, "%.*s%s", (int)(scheme + strcspn(folder + scheme, "/")),
                           folder, path);
}

tb_status tb_delta_open(tb_delta_table *table, const char *path, tb_input **out, tb_error *err)
{
    *out = NULL;
    if (!path)
        return tb_error_nomem(err);
    const tb_volume *volume;
    tb_file_entry entry = {path, path};
    TB_TRY(tb_storage_find(&table->storage, path, &volume, err));
    TB_TRY(volume->calls.stat(volume->self, path, &entry.info, err));
    return tb_input_open(volume, &entry, &(tb_input_spec){0}, out, err);
}

tb_status tb_delta_read(tb_delta_table *table, const char *path, tb_buffer *out, tb_error *err)
{
    const tb_volume *volume;
    TB_TRY(path ? tb_storage_find(&table->storage, path, &volume, err) : tb_error_nomem(err));
    return tb_volume_read(volume, path, out, err);
}

tb_status tb_delta_check_store(const tb_delta_table *table, tb_error *err)
{
    const tb_file_system *calls = &table->volume->calls;
    if (calls->put_if_absent && calls->create && calls->append && calls->finish && calls->rename &&
        calls->remove)
        return TB_OK;
    return tb_error_set(err, TB_UNSUPPORTED, "the file system '%s' %s", table->volume->scheme,
                        calls->create && !calls->put_if_absent
                            ? "has no atomic put-if-absent, which a Delta commit needs"
                            : "cannot be written");
}
