#include "query/steps/spill_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/random.h"

#define PREFIX "tiebeam-query-"

enum {
    NAME_DIGITS = 32
};

/* -1 unless it is this user's, and no process has it locked. */
static int lock_folder(int parent, const char *name)
{
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat found;
    if (folder < 0 || (fstat(folder, &found) == 0 && found.st_uid == geteuid() &&
                       flock(folder, LOCK_EX | LOCK_NB) == 0))
        return folder;
    close(folder);
    return -1;
}

/* Closes `folder`, and says whether it had any files. */
static bool remove_files(int folder)
{
    DIR *entries = fdopendir(folder);
    bool had_files = false;
    for (const struct dirent *entry; entries && (entry = readdir(entries));)
        had_files |= unlinkat(folder, entry->d_name, 0) == 0;
    if (entries)
        closedir(entries);
    else
        close(folder);
    return had_files;
}

static bool has_files(const char *parent, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", parent, name);
    DIR *entries = opendir(path);
    size_t count = 0;
    while (entries && count <= 2 && readdir(entries))
        count++;
    if (entries)
        closedir(entries);
    return count > 2;
}

/* An empty folder may be one that is about to be locked. */
static void sweep(const char *parent)
{
    DIR *entries = opendir(parent);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        const char *name = entry->d_name;
        if (strncmp(name, PREFIX, strlen(PREFIX)) != 0 ||
            strlen(name) != strlen(PREFIX) + NAME_DIGITS || !has_files(parent, name))
            continue;
        int folder = lock_folder(dirfd(entries), name);
        if (folder >= 0 && remove_files(folder))
            unlinkat(dirfd(entries), name, AT_REMOVEDIR);
    }
    if (entries)
        closedir(entries);
}

tb_status tb_spill_folder_init(tb_spill_folder *folder, const char *parent, tb_error *err)
{
    char name[NAME_DIGITS + 1];
    TB_TRY(tb_random_hex(name, NAME_DIGITS, err));
    folder->lock = -1;
    if (snprintf(folder->path, sizeof folder->path, "%s/" PREFIX "%s", parent, name) >= PATH_MAX)
        return tb_error_set(err, TB_INVALID, "the path of the folder to spill to is too long");
    sweep(parent);
    return TB_OK;
}

/* A folder that cannot be made matters only if DuckDB spills, and it then says so. But its name can
 * be seen while it stands, so another user might have taken that since. */
tb_status tb_spill_folder_make(tb_spill_folder *folder, tb_error *err)
{
    struct stat found;
    if (mkdir(folder->path, 0700) != 0 && lstat(folder->path, &found) == 0 &&
        found.st_uid != geteuid())
        return tb_error_set(err, TB_IO, "cannot spill to %.1000s: another user owns it",
                            folder->path);
    folder->lock = lock_folder(AT_FDCWD, folder->path);
    return TB_OK;
}

/* DuckDB leaves a file that marks the folder as its own. */
void tb_spill_folder_remove(tb_spill_folder *folder)
{
    if (folder->lock >= 0)
        remove_files(folder->lock);
    folder->lock = -1;
    rmdir(folder->path);
}
