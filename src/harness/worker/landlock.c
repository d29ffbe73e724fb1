#include "worker/landlock.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "plugin/access.h"
#include "util/nameless_file.h"

enum {
    /* Newer than some systems' headers. Without the first, no file could move between folders. */
    ACCESS_REFER = 1 << 13,
    REFER_VERSION = 2,
    ACCESS_TRUNCATE = 1 << 14,
    TRUNCATE_VERSION = 3,
};

static const uint64_t changes =
    LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |
    LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |
    LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_BLOCK |
    LANDLOCK_ACCESS_FS_MAKE_SYM | ACCESS_REFER;

/* Closes `fd`. What cannot be opened or added stays forbidden. */
static void permit(int ruleset, int fd, uint64_t access)
{
    if (fd < 0)
        return;
    struct landlock_path_beneath_attr rule = {.allowed_access = access, .parent_fd = fd};
    syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
    close(fd);
}

static void permit_all(int ruleset, uint64_t access)
{
    const char *folder;
    for (size_t i = 0; (folder = tb_access_folder(i)); i++) {
        int fd;
        tb_error ignored;
        if (tb_access_open(folder, O_PATH | O_DIRECTORY, &fd, &ignored) == TB_OK)
            permit(ruleset, fd, access);
    }
    setenv("TMPDIR", tb_temporary_folder(), true); /* SQLite would choose /var/tmp. */
    permit(ruleset, open(tb_temporary_folder(), O_PATH | O_CLOEXEC), access);
    permit(ruleset, open("/dev/null", O_PATH | O_CLOEXEC), LANDLOCK_ACCESS_FS_WRITE_FILE);
}

tb_status tb_landlock_restrict_writes(tb_error *err)
{
    if (!tb_access_is_confined())
        return TB_OK;
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < REFER_VERSION)
        return TB_OK;

    struct landlock_ruleset_attr handled = {
        .handled_access_fs = changes | (version >= TRUNCATE_VERSION ? ACCESS_TRUNCATE : 0)};
    int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (ruleset >= 0)
        permit_all(ruleset, handled.handled_access_fs);
    tb_status status = TB_OK;
    if (ruleset < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        syscall(SYS_landlock_restrict_self, ruleset, 0) != 0)
        status = tb_error_set(err, TB_IO, "cannot apply Landlock: %s", strerror(errno));
    if (ruleset >= 0)
        close(ruleset);
    return status;
}
