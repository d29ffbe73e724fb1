/* An input can name paths and hosts, so the linker sends every way to reach one here. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/types.h>

#include "engine/engine.h"

static int refuse(void)
{
    errno = EACCES;
    return -1;
}

/* A join's spill file has no name, so memory can hold it. */
STAND_IN(int, open, (const char *path, int flags))
{
    (void)path;
    return (flags & O_TMPFILE) == O_TMPFILE ? memfd_create("spill", MFD_CLOEXEC) : refuse();
}

STAND_IN(int, openat, (void))
{
    return refuse();
}

STAND_IN(int, mkostemp, (void))
{
    return refuse();
}

STAND_IN(int, socket, (void))
{
    return refuse();
}

STAND_IN(void *, dlopen, (void))
{
    return NULL;
}

STAND_IN(tb_status, tb_read_file, (const char *path, size_t limit, tb_buffer *out, tb_error *err))
{
    (void)limit, (void)out;
    return tb_error_set(err, TB_NOT_FOUND, "cannot read %s", path);
}

/* The rest keep a run fast and repeatable. */
STAND_IN(int, nanosleep, (void))
{
    return 0;
}

STAND_IN(ssize_t, getrandom, (void *out, size_t size))
{
    memset(out, 'r', size);
    return (ssize_t)size;
}

STAND_IN(int64_t, tb_clock_steady_ms, (void))
{
    return 0;
}

STAND_IN(int64_t, tb_clock_wall_ms, (void))
{
    return 0;
}
