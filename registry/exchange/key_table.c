#include "exchange/key_table.h"

#include "common/pages.h"

enum {
    SLOTS_PER_ENTRY = 2,
    MAX_ENTRIES = 1 << 30,
    TYPICAL_KEY_BYTES = 24
};

static size_t entry_size(tb_key_table_shape shape)
{
    return sizeof(tb_key_entry) + (shape.value_count + !shape.integer_key) * sizeof(tb_value);
}

uint64_t tb_key_table_estimate(tb_key_table_shape shape, tb_block_size size)
{
    uint64_t row_bytes = entry_size(shape) + SLOTS_PER_ENTRY * sizeof(tb_key_slot) +
                         (shape.integer_key ? 0 : TYPICAL_KEY_BYTES);
    return size.rows * row_bytes + size.heap_bytes;
}

tb_status tb_key_table_reset(tb_key_table *table, tb_key_table_shape shape, tb_block_size expected,
                             uint64_t budget_bytes, tb_error *err)
{
    tb_key_table_deinit(table);
    uint64_t estimate = tb_key_table_estimate(shape, expected);
    uint64_t capacity = expected.rows;
    if (estimate > budget_bytes && expected.rows)
        capacity = budget_bytes / (estimate / expected.rows);
    capacity = capacity < 1 ? 1 : capacity > MAX_ENTRIES ? MAX_ENTRIES : capacity;

    table->shape = shape;
    table->entry_size = entry_size(shape);
    table->budget_bytes = budget_bytes;
    table->capacity = (uint32_t)capacity;
    table->slot_count = table->capacity * SLOTS_PER_ENTRY;
    table->entries = malloc(capacity * table->entry_size);
    table->slots = calloc(table->slot_count, sizeof *table->slots);
    if (!table->entries || !table->slots)
        return tb_error_set(err, TB_NOMEM, "out of memory; lower memory_limit_bytes");
    tb_prefer_huge_pages(table->entries, capacity * table->entry_size);
    tb_prefer_huge_pages(table->slots, table->slot_count * sizeof *table->slots);
    return TB_OK;
}

void tb_key_table_deinit(tb_key_table *table)
{
    free(table->entries);
    free(table->slots);
    tb_arena_deinit(&table->heap);
    *table = (tb_key_table){0};
}

uint64_t tb_key_table_bytes(const tb_key_table *table)
{
    const tb_arena *heap = &table->heap;
    size_t unused = heap->chunk ? heap->chunk->capacity - heap->used : 0;
    return table->count * table->entry_size + table->slot_count * sizeof *table->slots +
           heap->reserved_bytes - unused;
}

bool tb_key_table_is_full(const tb_key_table *table)
{
    return table->count == table->capacity ||
           (table->count && tb_key_table_bytes(table) > table->budget_bytes);
}

tb_key_entry *tb_key_table_add(tb_key_table *table, tb_key_slot *slot, const tb_row_key *key)
{
    uint32_t number = ++table->count;
    tb_key_entry *entry = (tb_key_entry *)(table->entries + (number - 1) * table->entry_size);
    tb_key_entry *head = slot ? tb_key_table_entry(table, slot->entry) : NULL;
    *entry = (tb_key_entry){.hash = key->hash, .is_head = !head};
    if (head) {
        entry->next = head->next;
        head->next = number;
    }
    if (head || !slot)
        return entry;

    if (!table->shape.integer_key) {
        const char *copy = tb_arena_copy(&table->heap, key->bytes.data, key->bytes.size);
        if (!copy)
            return NULL;
        entry->values[table->shape.value_count] = tb_blob(copy, key->bytes.size);
    }
    *slot = (tb_key_slot){(uint32_t)key->hash, number};
    return entry;
}
