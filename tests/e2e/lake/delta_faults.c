/* Preloaded into a service, this disturbs its work on files under $FAULTS_TABLES, as files in the
 * folder $FAULTS_CONTROL ask:
 *
 *   kill   holds N: the process dies before the Nth call that changes a file. `steps` logs them.
 *   hold   a commit waits, just before it appears, until this is gone; `held` gains a line.
 *   lose   a commit appears, but its writer is told of an I/O error. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

static FILE *control(const char *name, const char *mode)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", getenv("FAULTS_CONTROL"), name);
    return fopen(path, mode);
}

static bool is_asked(const char *name)
{
    FILE *file = control(name, "r");
    return file && fclose(file) == 0;
}

/* Adds a line, and returns how many there are. */
static long record(const char *name, const char *call, const char *path)
{
    FILE *file = control(name, "a+");
    if (!file)
        abort();
    fprintf(file, "%s %s\n", call, path);
    rewind(file);
    long lines = 0;
    for (int byte; (byte = fgetc(file)) != EOF;)
        lines += byte == '\n';
    fclose(file);
    return lines;
}

static void step(const char *call, const char *path)
{
    const char *tables = getenv("FAULTS_TABLES");
    FILE *file = tables && strncmp(path, tables, strlen(tables)) == 0 ? control("kill", "r") : NULL;
    if (!file)
        return;
    char text[32] = "";
    long fatal = fgets(text, sizeof text, file) ? strtol(text, NULL, 10) : 0;
    fclose(file);
    if (record("steps", call, path) == fatal)
        raise(SIGKILL);
}

static void step_on(const char *call, int fd)
{
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    /* Parquet comes in many writes, of which the first shows a half-written file well enough. */
    if (readlink(link, path, sizeof path - 1) > 0 &&
        (strcmp(call, "write") != 0 || lseek(fd, 0, SEEK_CUR) == 0))
        step(call, path);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
ssize_t write(int fd, const void *data, size_t size)
{
    step_on("write", fd);
    return NEXT(write)(fd, data, size);
}

int fdatasync(int fd)
{
    step_on("fdatasync", fd);
    return NEXT(fdatasync)(fd);
}

int fsync(int fd)
{
    step_on("fsync", fd);
    return NEXT(fsync)(fd);
}

int unlinkat(int folder, const char *path, int flags)
{
    step("remove", path);
    return NEXT(unlinkat)(folder, path, flags);
}

int renameat(int from_folder, const char *from, int to_folder, const char *to)
{
    step("rename", to);
    return NEXT(renameat)(from_folder, from, to_folder, to);
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags)
{
    step("rename", to);
    bool is_commit = strstr(to, ".json") != NULL;
    if (is_commit && is_asked("hold"))
        record("held", "rename", to);
    while (is_commit && is_asked("hold"))
        usleep(20000);
    int result = NEXT(renameat2)(from_folder, from, to_folder, to, flags);
    if (result != 0 || !is_commit || !is_asked("lose"))
        return result;
    errno = EIO;
    return -1;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
