#include "plugin/access.h"

#include <errno.h>
#include <fcntl.h>

#include <tiebeam/buffer.h>

#include "base/real_path.h"

/* Each holds terminated strings, one after another. */
static tb_buffer folders, variables;
static bool is_preview;

static tb_status add(tb_buffer *list, const char *text, tb_error *err)
{
    tb_buffer_append(list, text, strlen(text) + 1);
    return tb_buffer_check(list, err);
}

static const char *item(const tb_buffer *list, size_t index)
{
    for (size_t at = 0; at < list->size; at += strlen(list->data + at) + 1)
        if (index-- == 0)
            return list->data + at;
    return NULL;
}

tb_status tb_access_allow_folder(const char *real_path, tb_error *err)
{
    return add(&folders, real_path, err);
}

tb_status tb_access_allow_variable(const char *name, tb_error *err)
{
    return add(&variables, name, err);
}

const char *tb_access_folder(size_t index)
{
    return item(&folders, index);
}

const char *tb_access_variable(size_t index)
{
    return item(&variables, index);
}

bool tb_access_is_confined(void)
{
    return folders.size > 0;
}

void tb_access_begin_preview(void)
{
    is_preview = true;
}

bool tb_access_is_preview(void)
{
    return is_preview;
}

static bool is_allowed(const char *real_path)
{
    const char *folder;
    for (size_t i = 0; (folder = tb_access_folder(i)); i++) {
        size_t size = folder[1] ? strlen(folder) : 0;
        if (strncmp(real_path, folder, size) == 0 && (!real_path[size] || real_path[size] == '/'))
            return true;
    }
    return false;
}

tb_status tb_access_check_path(const char *path, tb_real_path *out, tb_error *err)
{
    if (strlen(path) >= sizeof out->text)
        return tb_error_set(err, TB_INVALID, "the path %.200s... is too long", path);
    if (!tb_access_is_confined()) {
        snprintf(out->text, sizeof out->text, "%s", path);
        return TB_OK;
    }
    /* One message for every cause, so that it tells nothing of what lies outside. */
    if (tb_real_path_find(path, out) && is_allowed(out->text))
        return TB_OK;
    return tb_error_set(err, TB_INVALID,
                        "%.1024s does not lead into a folder that --" TB_ALLOW_PATH_FLAG " allows",
                        path);
}

tb_status tb_access_open(const char *path, int flags, int *fd, tb_error *err)
{
    *fd = -1;
    bool is_nameless = (flags & O_TMPFILE) == O_TMPFILE;
    if (is_preview && !is_nameless && flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC))
        return tb_error_set(err, TB_INVALID,
                            "a preview changes nothing, so it cannot write %.1024s; use `tiebeam "
                            "run`",
                            path);
    tb_real_path real;
    TB_TRY(tb_access_check_path(path, &real, err));
    *fd = tb_access_is_confined() ? tb_real_path_open(&real, flags | O_CLOEXEC)
                                  : open(path, flags | O_CLOEXEC, 0666);
    if (*fd >= 0)
        return TB_OK;
    int cause = errno;
    char reason[128];
    tb_error_format(err, "%s", strerror_r(cause, reason, sizeof reason));
    if (cause == ENOENT || cause == ENOTDIR)
        return TB_NOT_FOUND;
    return cause == EEXIST ? TB_EXISTS : TB_IO;
}

tb_status tb_access_check_variable(const char *name, tb_error *err)
{
    const char *allowed;
    for (size_t i = 0; (allowed = tb_access_variable(i)); i++)
        if (strcmp(allowed, name) == 0)
            return TB_OK;
    if (!tb_access_is_confined())
        return TB_OK;
    return tb_error_set(err, TB_INVALID,
                        "under --" TB_ALLOW_PATH_FLAG ", a job may read the environment variable "
                        "%s only if --" TB_ALLOW_ENV_FLAG " names it",
                        name);
}
