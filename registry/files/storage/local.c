/* The machine's own files, by plain path or as file:// URLs. `self` is the host, which opens every
 * path so that --allow-path holds. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "files/storage/storage.h"
#include "util/random.h"

typedef struct local_file {
    int fd;
    tb_file_info opened; /* Of one that is read. */
    char path[];
} local_file;

/* A name in a folder, for the *at calls. */
typedef struct place {
    int folder;
    const char *name;
} place;

static const char *plain(const char *path)
{
    return path + tb_path_scheme_size(path);
}

static tb_status fail(const char *action, const char *path, tb_error *err)
{
    int code = errno;
    char reason[128];
    tb_error_format(err, "cannot %s %s: %s", action, path, strerror_r(code, reason, sizeof reason));
    if (code == ENOENT || code == ENOTDIR)
        return TB_NOT_FOUND;
    return code == EEXIST ? TB_EXISTS : TB_IO;
}

static tb_status local_connect(tb_host *host, const tb_string_map *settings, void **self,
                               tb_error *err)
{
    (void)settings;
    (void)err;
    *self = host;
    return TB_OK;
}

static tb_status open_path(tb_host *host, const char *action, const char *path, int flags, int *fd,
                           tb_error *err)
{
    tb_status status = tb_open_path(host, plain(path), flags, fd, err);
    if (status == TB_OK || status == TB_INVALID)
        return status;
    return tb_error_wrap(err, status, "cannot %s %s", action, path);
}

/* The folder of a plain path, with its last slash; empty for a bare name. */
static tb_status folder_of(const char *path, char folder[PATH_MAX], tb_error *err)
{
    if (strlen(path) >= PATH_MAX)
        return tb_error_set(err, TB_INVALID, "the path %.200s... is too long", path);
    const char *slash = strrchr(path, '/');
    snprintf(folder, PATH_MAX, "%.*s", slash ? (int)(slash + 1 - path) : 0, path);
    return TB_OK;
}

/* Under confinement the folder stays open, so that no link can change what the place means. */
static tb_status place_open(tb_host *host, const char *path, place *out, tb_error *err)
{
    *out = (place){AT_FDCWD, plain(path)};
    if (!tb_is_confined(host))
        return TB_OK;
    char folder[PATH_MAX];
    TB_TRY(folder_of(out->name, folder, err));
    out->name += strlen(folder);
    return open_path(host, "find the folder", folder, O_PATH | O_DIRECTORY, &out->folder, err);
}

static void place_close(place at)
{
    if (at.folder >= 0)
        close(at.folder);
}

static tb_file_info info_of(const struct stat *status)
{
    uint64_t nanos = (uint64_t)status->st_mtim.tv_sec * 1000000000 + status->st_mtim.tv_nsec;
    return (tb_file_info){S_ISDIR(status->st_mode), status->st_size, (int64_t)nanos,
                          (int64_t)nanos / 1000000};
}

static tb_status local_stat(void *self, const char *path, tb_file_info *info, tb_error *err)
{
    int fd;
    TB_TRY(open_path(self, "find", path, O_PATH, &fd, err));
    struct stat status;
    tb_status outcome = fstat(fd, &status) == 0 ? TB_OK : fail("find", path, err);
    close(fd);
    TB_TRY(outcome);
    if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
        return tb_error_set(err, TB_UNSUPPORTED,
                            "%s is a pipe, socket or device; save its content to a file", path);
    *info = info_of(&status);
    return TB_OK;
}

static bool leads_outside(tb_host *host, const char *folder, const char *name)
{
    char path[PATH_MAX + NAME_MAX + 1];
    snprintf(path, sizeof path, "%s/%s", plain(folder), name);
    tb_real_path real;
    tb_error ignored;
    return tb_is_confined(host) && tb_check_path(host, path, &real, &ignored) != TB_OK;
}

/* A broken link is listed as a file, and a forbidden one as a folder: each then fails by name if a
 * pattern takes it. */
static tb_file_info describe_entry(tb_host *host, const char *folder, int folder_fd,
                                   const char *name)
{
    struct stat found;
    if (fstatat(folder_fd, name, &found, AT_SYMLINK_NOFOLLOW) != 0)
        return (tb_file_info){0};
    if (!S_ISLNK(found.st_mode))
        return info_of(&found);
    tb_file_info info = {.is_folder = leads_outside(host, folder, name)};
    if (!info.is_folder && fstatat(folder_fd, name, &found, 0) == 0)
        info = info_of(&found);
    info.is_link = true;
    return info;
}

static tb_status local_list(void *self, const char *folder, tb_file_visitor visit, void *visitor,
                            tb_error *err)
{
    int fd;
    TB_TRY(open_path(self, "list", folder, O_RDONLY | O_DIRECTORY, &fd, err));
    DIR *dir = fdopendir(fd);
    if (!dir) {
        close(fd);
        return tb_error_nomem(err);
    }
    tb_status status = TB_OK;
    while (status == TB_OK) {
        errno = 0;
        const struct dirent *entry = readdir(dir);
        if (!entry) {
            status = errno ? fail("list", folder, err) : TB_OK;
            break;
        }
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        tb_file_info info = describe_entry(self, folder, fd, entry->d_name);
        status = visit(visitor, entry->d_name, &info, err);
    }
    closedir(dir);
    return status;
}

static tb_status open_with(tb_host *host, const char *path, int flags, void **out, tb_error *err)
{
    size_t path_size = strlen(path) + 1;
    local_file *file = malloc(sizeof *file + path_size);
    if (!file)
        return tb_error_nomem(err);
    memcpy(file->path, path, path_size);
    const char *action = flags & O_CREAT ? "create" : "open";
    tb_status status = open_path(host, action, path, flags, &file->fd, err);
    if (status != TB_OK) {
        free(file);
        return status;
    }
    *out = file;
    return TB_OK;
}

static tb_file_info describe_open(const local_file *file)
{
    struct stat status;
    return fstat(file->fd, &status) == 0 ? info_of(&status) : (tb_file_info){.size = -1};
}

static tb_status local_open(void *self, const char *path, void **file, tb_error *err)
{
    TB_TRY(open_with(self, path, O_RDONLY, file, err));
    local_file *opened = *file;
    opened->opened = describe_open(opened);
    return TB_OK;
}

static tb_status local_read_at(void *handle, int64_t offset, void *data, size_t size, size_t *got,
                               tb_error *err)
{
    const local_file *file = handle;
    for (*got = 0; *got < size;) {
        ssize_t count = pread(file->fd, (char *)data + *got, size - *got, offset + (off_t)*got);
        if (count == 0)
            break;
        if (count > 0)
            *got += (size_t)count;
        else if (errno != EINTR)
            return fail("read", file->path, err);
    }
    /* A write sets the time before it changes the bytes, so this comes after the read. */
    tb_file_info now = describe_open(file);
    if (now.size != file->opened.size || now.revision != file->opened.revision)
        return tb_error_set(err, TB_INVALID, "%s changed while it was read", file->path);
    return TB_OK;
}

static void local_close(void *handle)
{
    local_file *file = handle;
    close(file->fd);
    free(file);
}

static tb_status make_folder(tb_host *host, const char *path, tb_error *err)
{
    place at;
    tb_status status = place_open(host, path, &at, err);
    if (status == TB_OK && mkdirat(at.folder, at.name, 0777) != 0 && errno != EEXIST)
        status = fail("create the folder", path, err);
    place_close(at);
    /* Those above the allowed folders are not ours to make. If that matters, the file will fail. */
    return status == TB_INVALID ? TB_OK : status;
}

static tb_status make_parents(tb_host *host, const char *path, tb_error *err)
{
    char folder[PATH_MAX];
    TB_TRY(folder_of(plain(path), folder, err));
    for (char *slash = folder; *slash && (slash = strchr(slash + 1, '/'));) {
        if (slash[-1] == '/')
            continue;
        *slash = '\0';
        TB_TRY(make_folder(host, folder, err));
        *slash = '/';
    }
    return TB_OK;
}

static tb_status local_create(void *self, const char *path, void **file, tb_error *err)
{
    TB_TRY(make_parents(self, path, err));
    return open_with(self, path, O_WRONLY | O_CREAT | O_TRUNC, file, err);
}

static tb_status local_append(void *handle, tb_bytes data, tb_error *err)
{
    const local_file *file = handle;
    for (size_t done = 0; done < data.size;) {
        ssize_t count = write(file->fd, data.data + done, data.size - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR)
            return fail("write", file->path, err);
    }
    return TB_OK;
}

static tb_status local_finish(void *handle, tb_error *err)
{
    const local_file *file = handle;
    return fdatasync(file->fd) == 0 || errno == EINVAL ? TB_OK : fail("write", file->path, err);
}

/* A file is no more open to others than the one that it replaces, where modes can be set. */
static void keep_private(place from, place to)
{
    struct stat fresh, old;
    if (fstatat(to.folder, to.name, &old, 0) != 0 ||
        fstatat(from.folder, from.name, &fresh, AT_SYMLINK_NOFOLLOW) != 0)
        return;
    mode_t allowed = old.st_mode | S_IRWXU;
    if (fresh.st_gid != old.st_gid &&
        fchownat(from.folder, from.name, (uid_t)-1, old.st_gid, AT_SYMLINK_NOFOLLOW) != 0)
        allowed &= ~(mode_t)S_IRWXG | (old.st_mode & S_IRWXO) << 3;
    if (fresh.st_mode & ~allowed & ACCESSPERMS)
        fchmodat(from.folder, from.name, fresh.st_mode & allowed & ACCESSPERMS,
                 AT_SYMLINK_NOFOLLOW);
}

static int rename_over(place from, place to)
{
    keep_private(from, to);
    return renameat(from.folder, from.name, to.folder, to.name);
}

/* Fails with ENOTSUP where that cannot be done in one step. */
static int rename_exclusively(place from, place to)
{
    if (renameat2(from.folder, from.name, to.folder, to.name, RENAME_NOREPLACE) == 0)
        return 0;
    if (errno != EINVAL && errno != ENOSYS)
        return -1;
    /* NFS lacks the flag but has links, and some FUSE file systems have neither. */
    if (linkat(from.folder, from.name, to.folder, to.name, 0) == 0)
        return unlinkat(from.folder, from.name, 0);
    if (errno != ENOENT && errno != EEXIST)
        errno = ENOTSUP;
    return -1;
}

static int rename_if_absent(place from, place to)
{
    if (rename_exclusively(from, to) == 0)
        return 0;
    if (errno != ENOTSUP)
        return -1;
    struct stat found;
    if (fstatat(to.folder, to.name, &found, AT_SYMLINK_NOFOLLOW) != 0)
        return rename_over(from, to);
    errno = EEXIST;
    return -1;
}

/* Keeps renames in order across a power cut, where the file system can. */
static void sync_folder_of(place at)
{
    char folder[PATH_MAX];
    tb_error ignored;
    if (folder_of(at.name, folder, &ignored) != TB_OK)
        return;
    int fd = openat(at.folder, *folder ? folder : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        fsync(fd);
        close(fd);
    }
}

static tb_status move(tb_host *host, const char *from, const char *to, int (*how)(place, place),
                      const char *action, tb_error *err)
{
    place source, target = {AT_FDCWD};
    tb_status status = place_open(host, from, &source, err);
    if (status == TB_OK)
        status = place_open(host, to, &target, err);
    if (status == TB_OK && how(source, target) != 0)
        status = errno != ENOTSUP
                     ? fail(action, to, err)
                     : tb_error_set(err, TB_UNSUPPORTED,
                                    "cannot create %s in one step: its file system has "
                                    "neither an exclusive rename nor hard links",
                                    to);
    if (status == TB_OK)
        sync_folder_of(target);
    place_close(source);
    place_close(target);
    return status;
}

static tb_status local_rename(void *self, const char *from, const char *to, bool replace,
                              tb_error *err)
{
    TB_TRY(make_parents(self, to, err));
    return move(self, from, to, replace ? rename_over : rename_if_absent, "move a file to", err);
}

static tb_status local_remove(void *self, const char *path, tb_error *err)
{
    place at;
    tb_status status = place_open(self, path, &at, err);
    if (status != TB_OK)
        return status == TB_NOT_FOUND ? TB_OK : status;
    bool is_removed = unlinkat(at.folder, at.name, 0) == 0 ||
                      (errno == EISDIR && unlinkat(at.folder, at.name, AT_REMOVEDIR) == 0);
    if (!is_removed && errno != ENOENT && errno != ENOTEMPTY)
        status = fail("remove", path, err);
    place_close(at);
    return status;
}

static tb_status write_whole(tb_host *host, const char *path, tb_bytes content, tb_error *err)
{
    void *file;
    TB_TRY(local_create(host, path, &file, err));
    tb_status status = local_append(file, content, err);
    if (status == TB_OK)
        status = local_finish(file, err);
    local_close(file);
    return status;
}

static tb_status local_put_if_absent(void *self, const char *path, tb_bytes content, tb_error *err)
{
    unsigned long long id[2];
    TB_TRY(tb_random_bytes(id, sizeof id, err));
    char folder[PATH_MAX], draft[PATH_MAX + 64];
    TB_TRY(folder_of(plain(path), folder, err));
    snprintf(draft, sizeof draft, "%s.%016llx%016llx.tmp", folder, id[0], id[1]);
    tb_status status = write_whole(self, draft, content, err);
    if (status == TB_OK)
        status = move(self, draft, path, rename_exclusively, "create", err);
    if (status != TB_OK)
        local_remove(self, draft, &(tb_error){0});
    return status;
}

const tb_file_system tb_local_file_system = {
    .struct_size = sizeof(tb_file_system),
    .connect = local_connect,
    .stat = local_stat,
    .list = local_list,
    .open = local_open,
    .read_at = local_read_at,
    .close = local_close,
    .create = local_create,
    .append = local_append,
    .finish = local_finish,
    .rename = local_rename,
    .remove = local_remove,
    .put_if_absent = local_put_if_absent,
};
