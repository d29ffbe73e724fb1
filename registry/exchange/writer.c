#include "exchange/writer.h"

#include <endian.h>

enum {
    TARGET_BLOCK_BYTES = 64 << 10,
    MAX_WAITING_BYTES = 1 << 20,
    DEFAULT_LIMIT_BYTES = 32 << 20,
    /* What all partitions' waiting rows should take together, so that they stay in the cache. */
    CACHED_BYTES = 8 << 20,
    FIRST_SLOT_COUNT = 16
};

typedef struct slot {
    bool is_used;
    uint32_t partition;
    tb_window window;
    tb_block_rows rows;
} slot;

struct tb_block_writer {
    tb_block_writer_spec spec;
    tb_block_packer *packer;
    tb_buffer block;
    slot *slots; /* Open addressing, at most half full. */
    size_t slot_count;
    size_t used_count;
    size_t held_bytes;
    size_t full_bytes; /* Waiting rows of this size should pack into a block of the target size. */
};

tb_block_writer *tb_block_writer_new(const tb_block_writer_spec *spec)
{
    tb_block_writer *writer = calloc(1, sizeof *writer);
    if (!writer)
        return NULL;
    writer->spec = *spec;
    if (!spec->memory_limit_bytes)
        writer->spec.memory_limit_bytes = DEFAULT_LIMIT_BYTES;
    writer->full_bytes = TARGET_BLOCK_BYTES;
    writer->packer = tb_block_packer_new(spec->row, spec->columns);
    writer->slots = calloc(FIRST_SLOT_COUNT, sizeof *writer->slots);
    if (!writer->packer || !writer->slots) {
        tb_block_writer_free(writer);
        return NULL;
    }
    writer->slot_count = FIRST_SLOT_COUNT;
    return writer;
}

void tb_block_writer_free(tb_block_writer *writer)
{
    if (!writer)
        return;
    for (size_t i = 0; i < writer->slot_count; i++)
        tb_block_rows_deinit(&writer->slots[i].rows);
    free(writer->slots);
    tb_block_packer_free(writer->packer);
    tb_buffer_deinit(&writer->block);
    free(writer);
}

static slot *find_slot(slot *slots, size_t count, tb_window window, uint32_t partition)
{
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    /* By the product's top bits, consecutive partitions hardly ever collide. */
    uint64_t hash = (((uint64_t)window.end_ms * golden + partition) * golden) >> 32;
    for (size_t at = hash * count >> 32;; at++) {
        slot *found = &slots[at & (count - 1)];
        if (!found->is_used ||
            (found->partition == partition && tb_window_equal(found->window, window)))
            return found;
    }
}

static tb_status grow_slots(tb_block_writer *writer, tb_error *err)
{
    size_t count = writer->slot_count * 2;
    slot *slots = calloc(count, sizeof *slots);
    if (!slots)
        return tb_error_nomem(err);
    for (size_t i = 0; i < writer->slot_count; i++) {
        const slot *old = &writer->slots[i];
        if (old->is_used)
            *find_slot(slots, count, old->window, old->partition) = *old;
    }
    free(writer->slots);
    writer->slots = slots;
    writer->slot_count = count;
    return TB_OK;
}

static size_t waiting_bytes(const tb_block_rows *rows)
{
    return rows->words.size + rows->blobs.size;
}

static size_t held_bytes(const tb_block_rows *rows)
{
    return rows->words.capacity + rows->blobs.capacity;
}

static tb_status send(tb_block_writer *writer, slot *full, tb_error *err)
{
    size_t waiting = waiting_bytes(&full->rows);
    writer->block.size = 0;
    TB_TRY(tb_block_pack(writer->packer, &full->rows, &writer->block, err));
    if (waiting >= TARGET_BLOCK_BYTES) {
        size_t wanted = waiting * TARGET_BLOCK_BYTES / writer->block.size;
        writer->full_bytes = wanted < MAX_WAITING_BYTES ? wanted : MAX_WAITING_BYTES;
    }
    return writer->spec.sink(writer->spec.sink_self, full->window, full->partition,
                             tb_buffer_bytes(&writer->block), err);
}

tb_status tb_block_writer_add(tb_block_writer *writer, tb_window window, uint32_t partition,
                              const tb_value *fields, tb_error *err)
{
    if (writer->used_count * 2 >= writer->slot_count)
        TB_TRY(grow_slots(writer, err));
    slot *open = find_slot(writer->slots, writer->slot_count, window, partition);
    if (!open->is_used) {
        *open = (slot){.is_used = true, .partition = partition, .window = window};
        writer->used_count++;
        writer->held_bytes += 4 * sizeof *open;
    }
    size_t held_before = held_bytes(&open->rows);
    tb_block_add(writer->packer, &open->rows, fields);
    writer->held_bytes += held_bytes(&open->rows) - held_before;

    size_t waiting = waiting_bytes(&open->rows);
    bool has_its_share =
        waiting >= TARGET_BLOCK_BYTES && waiting * writer->used_count >= CACHED_BYTES;
    if (waiting >= writer->full_bytes || has_its_share || open->rows.count == TB_BLOCK_MAX_ROWS)
        TB_TRY(send(writer, open, err));
    if (writer->held_bytes > writer->spec.memory_limit_bytes)
        return tb_block_writer_flush(writer, err);
    return TB_OK;
}

tb_status tb_block_writer_flush(tb_block_writer *writer, tb_error *err)
{
    for (size_t i = 0; i < writer->slot_count && writer->used_count; i++) {
        slot *open = &writer->slots[i];
        if (!open->is_used)
            continue;
        if (open->rows.count || open->rows.words.failed)
            TB_TRY(send(writer, open, err));
        tb_block_rows_deinit(&open->rows);
        open->is_used = false;
        writer->used_count--;
    }
    writer->held_bytes = 0;
    return TB_OK;
}

tb_status tb_emit_in_window(tb_context *ctx, uint32_t output, tb_window window, tb_value value,
                            tb_error *err)
{
    tb_batch batch = {&value, NULL, 1, window.end_ms - 1, window, tb_no_pane()};
    return tb_emit_batch(ctx, output, &batch, err);
}

tb_status tb_block_emit(void *context, tb_window window, uint32_t partition, tb_bytes block,
                        tb_error *err)
{
    uint32_t key = htobe32(partition);
    tb_value pair[] = {tb_blob(&key, sizeof key), tb_blob(block.data, block.size)};
    return tb_emit_in_window(context, 0, window, tb_nested(pair, 2), err);
}

tb_type tb_keyed_block_type(void)
{
    static const tb_field pair[] = {{"key", {.kind = TB_BYTES}}, {"value", {.kind = TB_BYTES}}};
    return tb_nested_type(TB_KV, pair, 2);
}
