#include "stash.h"

#include <errno.h>
#include <sys/random.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "util/nameless_file.h"

/* Only processes of one machine read it, so the numbers are in its byte order. */
typedef struct extent {
    char stash_id[sizeof((tb_stash_file){0}).id];
    uint64_t offset;
    uint64_t size;
} extent;
_Static_assert(sizeof(extent) == sizeof(tb_reference), "a reference holds an extent");

bool tb_stash_file_create(tb_stash_file *out)
{
    out->fd = tb_nameless_file_open(tb_temporary_folder());
    if (out->fd < 0)
        return false;
    if (getentropy(out->id, sizeof out->id) == 0 &&
        write(out->fd, out->id, sizeof out->id) == sizeof out->id)
        return true;
    close(out->fd);
    out->fd = -1;
    return false;
}

bool tb_stash_file_attach(int fd, tb_stash_file *out)
{
    out->fd = fd;
    return pread(fd, out->id, sizeof out->id, 0) == sizeof out->id;
}

static bool has_room(const tb_stash_file *file, size_t size)
{
    struct statvfs disk;
    off_t used = lseek(file->fd, 0, SEEK_CUR);
    return used >= 0 && fstatvfs(file->fd, &disk) == 0 &&
           (uint64_t)used + size <= (uint64_t)disk.f_bavail * disk.f_frsize;
}

bool tb_stash_file_write(const tb_stash_file *file, tb_bytes bytes, tb_reference *out)
{
    if (!has_room(file, bytes.size))
        return false;
    /* All writers share the descriptor's position, and the kernel moves it atomically. */
    off_t end = lseek(file->fd, (off_t)bytes.size, SEEK_CUR);
    off_t start = end - (off_t)bytes.size;
    if (end < 0 || pwrite(file->fd, bytes.data, bytes.size, start) != (ssize_t)bytes.size)
        return false;
    extent written = {.offset = (uint64_t)start, .size = bytes.size};
    memcpy(written.stash_id, file->id, sizeof file->id);
    memcpy(out, &written, sizeof written);
    return true;
}

tb_status tb_stash_file_read(const tb_stash_file *file, const tb_reference *reference,
                             tb_buffer *out, tb_error *err)
{
    extent wanted;
    memcpy(&wanted, reference, sizeof wanted);
    if (!file || memcmp(wanted.stash_id, file->id, sizeof file->id) != 0)
        return tb_error_set(err, TB_NOT_FOUND,
                            "rows were left on the disk of a worker that this one does not share "
                            "it with; run all of the job's workers in one `tiebeam serve`");
    if (wanted.size > INT32_MAX)
        return tb_error_set(err, TB_INVALID, "a reference to stashed rows is damaged");
    char *room = tb_buffer_reserve(out, wanted.size);
    if (!room)
        return tb_error_nomem(err);
    ssize_t count = pread(file->fd, room, wanted.size, (off_t)wanted.offset);
    if (count != (ssize_t)wanted.size)
        return tb_error_set(err, TB_IO, "cannot read the rows stashed in %s: %s",
                            tb_temporary_folder(), strerror(count < 0 ? errno : EIO));
    out->size += wanted.size;
    return TB_OK;
}

uint64_t tb_stash_file_referred_bytes(const tb_stash_file *file, tb_bytes encoded)
{
    uint64_t total = 0;
    const char *end = encoded.data + encoded.size;
    for (const char *at = encoded.data;
         (at = memmem(at, (size_t)(end - at), file->id, sizeof file->id)) &&
         (size_t)(end - at) >= sizeof(extent);
         at += sizeof(extent)) {
        extent found;
        memcpy(&found, at, sizeof found);
        total += found.size;
    }
    return total;
}
