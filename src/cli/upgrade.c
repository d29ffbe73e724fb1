/* tiebeam upgrade: rewrites a precompiled expansion for this release. */
#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/read_file.h"
#include "commands.h"
#include "expansion/local.h"

enum {
    MAX_FILE_BYTES = INT32_MAX /* The limit of a protobuf message. */
};

/* By a rename, so that a failure leaves the old file whole. */
static tb_status replace_file(const char *given, const tb_buffer *content, tb_error *err)
{
    char path[PATH_MAX], draft[PATH_MAX + 8];
    struct stat old;
    if (!realpath(given, path) || stat(path, &old) != 0)
        return tb_error_set(err, TB_IO, "%s", strerror(errno));
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int fd = mkstemp(draft);
    if (fd < 0)
        return tb_error_set(err, TB_IO, "making a file beside it: %s", strerror(errno));
    errno = ENOSPC; /* Which a short write does not set. */
    bool is_replaced = write(fd, content->data, content->size) == (ssize_t)content->size &&
                       fchmod(fd, old.st_mode & ACCESSPERMS) == 0 && fsync(fd) == 0 &&
                       rename(draft, path) == 0;
    tb_status status = is_replaced ? TB_OK : tb_error_set(err, TB_IO, "%s", strerror(errno));
    close(fd);
    if (!is_replaced)
        unlink(draft);
    return status;
}

static tb_status upgrade(const tb_registry *registry, const char *path, tb_buffer *old,
                         tb_buffer *new, tb_error *err)
{
    TB_TRY(tb_read_file(path, MAX_FILE_BYTES, old, err));
    tb_status status = tb_upgrade_precompiled(registry, tb_buffer_bytes(old), new, err);
    if (status == TB_OK)
        status = replace_file(path, new, err);
    return status == TB_OK ? TB_OK : tb_error_wrap(err, status, "%s", path);
}

static tb_status run(const tb_invocation *call, tb_error *err)
{
    tb_registry *registry;
    TB_TRY(tb_cli_open_registry(call, &registry, err));
    tb_buffer old = {0}, new = {0};
    tb_status status = upgrade(registry, call->arguments[0], &old, &new, err);
    tb_buffer_deinit(&new);
    tb_buffer_deinit(&old);
    tb_registry_free(registry);
    return status;
}

const tb_command tb_upgrade_command = {
    .name = "upgrade",
    .summary = "Rewrite a precompiled expansion, in place, for this release.",
    .arguments = "FILE",
    .min_arguments = 1,
    .max_arguments = 1,
    .flags = (const tb_flag[]){{0}},
    .takes_plugins = true,
    .run = run,
};
