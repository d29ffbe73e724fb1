#include "files/sink/sorter.h"

#include "exchange/store.h"

enum {
    HELD_BYTES = 16 << 20
};

typedef struct entry {
    int64_t position;
    tb_block_store block;
} entry;

struct tb_sorter {
    tb_block_packer *packer;
    tb_block_reader *reader;
    tb_block_rows rows;
    tb_buffer block;
    tb_spill_file spill;
    tb_buffer entries;
};

static entry *entries_of(const tb_sorter *sorter, size_t *count)
{
    *count = sorter->entries.size / sizeof(entry);
    return (entry *)(void *)sorter->entries.data;
}

tb_sorter *tb_sorter_new(const tb_type *row)
{
    tb_sorter *sorter = calloc(1, sizeof *sorter);
    if (!sorter)
        return NULL;
    tb_spill_file_init(&sorter->spill, NULL, HELD_BYTES);
    sorter->packer = tb_block_packer_new(row, NULL);
    sorter->reader = tb_block_reader_new(row, NULL);
    if (sorter->packer && sorter->reader)
        return sorter;
    tb_sorter_free(sorter);
    return NULL;
}

void tb_sorter_free(tb_sorter *sorter)
{
    if (!sorter)
        return;
    size_t count;
    entry *entries = entries_of(sorter, &count);
    for (size_t i = 0; i < count; i++)
        tb_block_store_clear(&entries[i].block, &sorter->spill);
    tb_buffer_deinit(&sorter->entries);
    tb_spill_file_deinit(&sorter->spill);
    tb_buffer_deinit(&sorter->block);
    tb_block_rows_deinit(&sorter->rows);
    tb_block_reader_free(sorter->reader);
    tb_block_packer_free(sorter->packer);
    free(sorter);
}

static tb_status keep_block(tb_sorter *sorter, int64_t position, tb_error *err)
{
    sorter->block.size = 0;
    TB_TRY(tb_block_pack(sorter->packer, &sorter->rows, &sorter->block, err));
    tb_buffer_append(&sorter->entries, &(entry){position}, sizeof(entry));
    TB_TRY(tb_buffer_check(&sorter->entries, err));
    size_t count;
    entry *entries = entries_of(sorter, &count);
    tb_status status = tb_block_store_add(&entries[count - 1].block, &sorter->spill,
                                          tb_buffer_bytes(&sorter->block), err);
    if (status == TB_IO)
        return tb_error_set(err, TB_IO,
                            "a shard of sorted rows cannot be spilled to %s; point TMPDIR at a "
                            "writable disk with room, or leave out num_shards",
                            sorter->spill.directory);
    return status;
}

tb_status tb_sorter_add(tb_sorter *sorter, int64_t position, const tb_value *rows, size_t count,
                        tb_error *err)
{
    for (size_t i = 0; i < count; i++) {
        tb_block_add(sorter->packer, &sorter->rows, rows[i].items);
        if (i + 1 == count || (i + 1) % TB_BLOCK_MAX_ROWS == 0)
            TB_TRY(keep_block(sorter, position + (int64_t)(i / TB_BLOCK_MAX_ROWS), err));
    }
    return TB_OK;
}

static int compare_entries(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    return (a->position > b->position) - (a->position < b->position);
}

tb_status tb_sorter_visit(tb_sorter *sorter, tb_sorted_visitor visit, void *self, tb_error *err)
{
    size_t count;
    entry *entries = entries_of(sorter, &count);
    if (count)
        qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t i = 0; i < count; i++) {
        tb_block_store rest = entries[i].block;
        tb_bytes block;
        TB_TRY(tb_block_store_next(&rest, &sorter->spill, &block, err));
        TB_TRY(tb_block_visit(sorter->reader, block, visit, self, err));
    }
    return TB_OK;
}
