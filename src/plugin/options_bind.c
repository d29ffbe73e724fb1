/* Filling a transform's options struct. */
#include <fcntl.h>
#include <unistd.h>

#include "base/read_file.h"
#include "plugin/access.h"
#include "plugin/option_value.h"
#include "plugin/options.h"
#include "plugin/secrets.h"

enum {
    LARGEST_SECRET_BYTES = 1 << 20
};

static tb_status read_secret_file(const char *path, tb_arena *arena, const char **out,
                                  tb_error *err)
{
    tb_buffer contents = {0};
    int fd;
    tb_status status = tb_access_open(path, O_RDONLY, &fd, err);
    if (status == TB_INVALID)
        return status;
    if (status == TB_OK) {
        status = tb_read_to_end(fd, LARGEST_SECRET_BYTES, &contents, err);
        close(fd);
    }
    if (status != TB_OK)
        tb_error_prefix(err, "cannot read %s", path);
    while (contents.size &&
           (contents.data[contents.size - 1] == '\n' || contents.data[contents.size - 1] == '\r'))
        contents.size--;
    if (status == TB_OK) {
        *out = tb_arena_copy(arena, contents.data, contents.size);
        status = *out ? TB_OK : tb_error_nomem(err);
    }
    tb_buffer_deinit(&contents);
    return status;
}

/* Refuses at once what would fail later, and covers a plugin that opens its own files. */
static tb_status check_path(const char *path, tb_error *err)
{
    static const char local[] = "file://";
    bool is_file_url = strncmp(path, local, strlen(local)) == 0;
    /* To open(), x://../../a is a path that climbs out of a folder named "x:". */
    bool is_remote = tb_is_url(path) && !is_file_url && !strstr(path, "/../");
    if (!tb_access_is_confined() || is_remote)
        return TB_OK;
    tb_real_path real;
    return tb_access_check_path(path + (is_file_url ? strlen(local) : 0), &real, err);
}

static tb_status resolve_secret(const char *reference, tb_arena *arena, const char **out,
                                tb_error *err)
{
    if (tb_is_secret_handle(reference))
        return tb_secrets_find(reference, arena, out, err);
    const char *target = strchr(reference, ':') + 1;
    if (reference[0] == 'f')
        return read_secret_file(target, arena, out, err);
    TB_TRY(tb_access_check_variable(target, err));
    *out = getenv(target);
    if (!*out)
        return tb_error_set(err, TB_NOT_FOUND, "the environment variable %s is not set", target);
    return TB_OK;
}

static tb_status bind_string(const tb_option *option, tb_value value, tb_arena *arena,
                             const char **out, tb_error *err)
{
    *out = value.data;
    bool is_secret = option->flags & TB_OPT_SECRET;
    if (is_secret && tb_is_secret_reference(value.data))
        TB_TRY(resolve_secret(value.data, arena, out, err));
    if (!(option->flags & TB_OPT_PATH) || check_path(*out, err) == TB_OK)
        return TB_OK;
    return is_secret ? tb_error_set(err, TB_INVALID, "--" TB_ALLOW_PATH_FLAG " forbids that path")
                     : TB_INVALID;
}

/* Binds the items at first, first + step and so on. */
static tb_status bind_strings(const tb_option *option, tb_value list, size_t first, size_t step,
                              tb_arena *arena, const char *const **out, tb_error *err)
{
    const char **items = tb_arena_array(arena, list.size / step + 1, sizeof *items);
    if (!items)
        return tb_error_nomem(err);
    for (size_t i = first; i < list.size; i += step)
        TB_TRY(bind_string(option, list.items[i], arena, &items[i / step], err));
    *out = items;
    return TB_OK;
}

static tb_status bind(const tb_option *option, tb_value value, tb_arena *arena, void *member,
                      tb_error *err)
{
    static const tb_option not_secret = {0};
    tb_strings *list = member;
    tb_string_map *map = member;
    switch (option->type) {
    case TB_OPT_STRING:
        return bind_string(option, value, arena, member, err);
    case TB_OPT_ERROR_HANDLING:
        return bind_string(option, value.items[0], arena, member, err);
    case TB_OPT_STRINGS:
        list->count = value.size;
        return bind_strings(option, value, 0, 1, arena, &list->items, err);
    case TB_OPT_STRING_MAP:
        map->count = value.size / 2;
        TB_TRY(bind_strings(&not_secret, value, 0, 2, arena, &map->keys, err));
        return bind_strings(option, value, 1, 2, arena, &map->values, err);
    case TB_OPT_BOOL:
        *(bool *)member = value.i64;
        return TB_OK;
    case TB_OPT_INT:
        *(int64_t *)member = value.i64;
        return TB_OK;
    case TB_OPT_MAYBE_INT:
        *(tb_maybe_int *)member = (tb_maybe_int){true, value.i64};
        return TB_OK;
    case TB_OPT_DOUBLE:
        *(double *)member = value.f64;
        return TB_OK;
    default:
        *(uint32_t *)member = tb_option_choice(option, value.data);
        return TB_OK;
    }
}

tb_status tb_options_bind(const tb_entry *entry, const tb_config *config, tb_arena *arena,
                          const void **options, tb_error *err)
{
    tb_config checked;
    TB_TRY(tb_options_check(entry, config, arena, &checked, err));
    char *bound = tb_arena_array(arena, 1, entry->transform.options_size);
    if (!bound)
        return tb_error_nomem(err);
    for (size_t i = 0; i < entry->option_count; i++) {
        const tb_option *option = &entry->transform.options[i];
        tb_value value = checked.row.items[i];
        tb_status status =
            value.is_null ? TB_OK : bind(option, value, arena, bound + option->offset, err);
        if (status != TB_OK)
            return tb_error_wrap(err, status, "option '%s'", option->name);
    }
    *options = bound;
    return TB_OK;
}
