#include "exchange/store.h"

#include <errno.h>
#include <unistd.h>

#include "util/nameless_file.h"

struct tb_held_block {
    struct tb_held_block *previous;
    size_t size;
    char data[];
};

typedef struct disk_header {
    uint64_t previous;
    uint64_t size;
} disk_header;

void tb_spill_file_init(tb_spill_file *spill, const char *directory, uint64_t budget_bytes)
{
    *spill =
        (tb_spill_file){.directory = directory && *directory ? directory : tb_temporary_folder(),
                        .budget_bytes = budget_bytes,
                        .file = -1};
}

void tb_spill_file_deinit(tb_spill_file *spill)
{
    if (spill->directory && spill->file >= 0)
        close(spill->file);
    tb_buffer_deinit(&spill->block);
}

static tb_status disk_error(const tb_spill_file *spill, int code, tb_error *err)
{
    bool is_full = code == ENOSPC || code == EDQUOT || code == EFBIG;
    return tb_error_set(err, TB_IO,
                        "cannot spill to %s: %s%s; point spill_directory at a writable disk with "
                        "room, or raise memory_limit_bytes",
                        spill->directory, is_full ? "the disk is full: " : "", strerror(code));
}

static tb_status append(tb_spill_file *spill, const void *data, size_t size, tb_error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t count =
            pwrite(spill->file, (const char *)data + done, size - done, (off_t)spill->file_size);
        if (count < 0 && errno == EINTR)
            continue;
        if (count <= 0)
            return disk_error(spill, count ? errno : ENOSPC, err);
        done += (size_t)count;
        spill->file_size += (uint64_t)count;
    }
    spill->written_bytes += size;
    return TB_OK;
}

static tb_status read_at(tb_spill_file *spill, uint64_t offset, void *out, size_t size,
                         tb_error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(spill->file, (char *)out + done, size - done, (off_t)(offset + done));
        if (count < 0 && errno == EINTR)
            continue;
        if (count <= 0)
            return disk_error(spill, count ? errno : EIO, err);
        done += (size_t)count;
    }
    return TB_OK;
}

tb_status tb_spill_file_truncate(tb_spill_file *spill, uint64_t file_size, tb_error *err)
{
    if (file_size < spill->file_size && ftruncate(spill->file, (off_t)file_size) != 0)
        return disk_error(spill, errno, err);
    spill->file_size = file_size;
    return TB_OK;
}

static tb_status hold(tb_block_store *store, tb_spill_file *spill, tb_bytes block, tb_error *err)
{
    struct tb_held_block *held = malloc(sizeof *held + block.size);
    if (!held)
        return tb_error_nomem(err);
    held->previous = store->held;
    held->size = block.size;
    memcpy(held->data, block.data, block.size);
    store->held = held;
    spill->held_bytes += sizeof *held + block.size;
    return TB_OK;
}

tb_status tb_block_store_add(tb_block_store *store, tb_spill_file *spill, tb_bytes block,
                             tb_error *err)
{
    tb_block_size size;
    TB_TRY(tb_block_measure(block, &size, err));
    store->size.rows += size.rows;
    store->size.heap_bytes += size.heap_bytes;
    if (spill->held_bytes + block.size <= spill->budget_bytes)
        return hold(store, spill, block, err);

    if (spill->file < 0 && (spill->file = tb_nameless_file_open(spill->directory)) < 0)
        return disk_error(spill, errno, err);
    disk_header header = {store->last_on_disk, block.size};
    store->last_on_disk = spill->file_size + 1;
    TB_TRY(append(spill, &header, sizeof header, err));
    return append(spill, block.data, block.size, err);
}

void tb_block_store_clear(tb_block_store *store, tb_spill_file *spill)
{
    while (store->held) {
        struct tb_held_block *held = store->held;
        store->held = held->previous;
        spill->held_bytes -= sizeof *held + held->size;
        free(held);
    }
    *store = (tb_block_store){0};
}

tb_status tb_block_store_next(tb_block_store *rest, tb_spill_file *spill, tb_bytes *block,
                              tb_error *err)
{
    *block = (tb_bytes){0};
    if (rest->held) {
        *block = tb_bytes_of(rest->held->data, rest->held->size);
        rest->held = rest->held->previous;
        return TB_OK;
    }
    if (!rest->last_on_disk)
        return TB_OK;

    disk_header header;
    uint64_t offset = rest->last_on_disk - 1;
    TB_TRY(read_at(spill, offset, &header, sizeof header, err));
    char *room = tb_buffer_reserve(&spill->block, header.size);
    if (!room)
        return tb_error_nomem(err);
    TB_TRY(read_at(spill, offset + sizeof header, room, header.size, err));
    rest->last_on_disk = header.previous;
    *block = tb_bytes_of(room, header.size);
    return TB_OK;
}
