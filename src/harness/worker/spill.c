#include "worker/spill.h"

#include <errno.h>
#include <unistd.h>

#include "util/nameless_file.h"

static tb_status failure(const tb_spill *spill, tb_error *err)
{
    return tb_error_set(err, TB_IO, "holding a bundle's %s in %s: %s",
                        spill->is_output ? "output" : "input", tb_temporary_folder(),
                        strerror(errno));
}

static tb_status open_file(tb_spill *spill, tb_error *err)
{
    spill->fd = tb_nameless_file_open(tb_temporary_folder());
    if (spill->fd < 0)
        return failure(spill, err);
    spill->is_open = true;
    return TB_OK;
}

tb_status tb_spill_write(tb_spill *spill, tb_scatter bytes, tb_error *err)
{
    if (!spill->is_open)
        TB_TRY(open_file(spill, err));
    while (bytes.size) {
        tb_bytes run = tb_scatter_next(&bytes, SIZE_MAX);
        for (size_t done = 0; done < run.size;) {
            ssize_t written = pwrite(spill->fd, run.data + done, run.size - done, spill->written);
            if (written <= 0)
                return failure(spill, err);
            done += (size_t)written;
            spill->written += written;
        }
    }
    return TB_OK;
}

tb_status tb_spill_read(tb_spill *spill, size_t size, tb_scatter *out, tb_error *err)
{
    char *room = tb_buffer_reserve(&spill->buffer, size);
    if (!room)
        return tb_error_nomem(err);
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(spill->fd, room + done, size - done, spill->consumed);
        if (got <= 0)
            return failure(spill, err);
        done += (size_t)got;
        spill->consumed += got;
    }
    if (spill->consumed == spill->written)
        spill->consumed = spill->written = 0;
    spill->piece = tb_bytes_of(room, size);
    *out = tb_scatter_of(&spill->piece);
    return TB_OK;
}

void tb_spill_deinit(tb_spill *spill)
{
    if (spill->is_open)
        close(spill->fd);
    tb_buffer_deinit(&spill->buffer);
}
