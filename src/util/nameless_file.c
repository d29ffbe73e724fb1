#include "util/nameless_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const char *tb_temporary_folder(void)
{
    const char *chosen = getenv("TMPDIR");
    return chosen && *chosen ? chosen : "/tmp";
}

int tb_nameless_file_open(const char *folder)
{
    int file = open(folder, O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0)
        return file;

    /* Some file systems lack O_TMPFILE. */
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/tiebeam-XXXXXX", folder) >= (int)sizeof path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    file = mkostemp(path, O_CLOEXEC);
    if (file < 0 || unlink(path) == 0)
        return file;
    int cause = errno;
    close(file);
    errno = cause;
    return -1;
}
