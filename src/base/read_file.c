#include "base/read_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

tb_status tb_read_to_end(int fd, size_t limit_bytes, tb_buffer *out, tb_error *err)
{
    enum {
        STEP_BYTES = 64 << 10
    };
    for (size_t total = 0; total <= limit_bytes;) {
        char *room = tb_buffer_reserve(out, STEP_BYTES);
        if (!room)
            return tb_error_nomem(err);
        ssize_t got = read(fd, room, STEP_BYTES);
        if (got == 0)
            return TB_OK;
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return tb_error_set(err, TB_IO, "%s", strerror(errno));
        out->size += (size_t)got;
        total += (size_t)got;
    }
    return tb_error_set(err, TB_INVALID, "it is larger than %zu bytes", limit_bytes);
}

tb_status tb_read_file(const char *path, size_t limit_bytes, tb_buffer *out, tb_error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        int cause = errno;
        return tb_error_set(err, cause == ENOENT ? TB_NOT_FOUND : TB_IO, "cannot read %s: %s", path,
                            strerror(cause));
    }
    tb_status status = tb_read_to_end(fd, limit_bytes, out, err);
    close(fd);
    return status == TB_OK ? TB_OK : tb_error_wrap(err, status, "cannot read %s", path);
}
