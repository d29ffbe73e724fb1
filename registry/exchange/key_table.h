/* A hash table from keys to chains of rows. It never grows: it is sized once, within a budget, and
 * says when it is full. */
#ifndef TB_EXCHANGE_KEY_TABLE_H
#define TB_EXCHANGE_KEY_TABLE_H

#include "exchange/block.h"
#include "exchange/keys.h"

typedef struct tb_key_entry {
    uint64_t hash;
    uint32_t next;     /* The number, from 1, of another entry with this key; or 0. */
    bool is_head;      /* The entry that a search finds. */
    bool is_matched;   /* Kept on the head, for its whole chain. */
    bool is_bare_key;  /* Only proves that the key exists; its values are not set. */
    tb_value values[]; /* Then the key's bytes, unless it is an integer. */
} tb_key_entry;

typedef struct tb_key_slot {
    uint32_t tag;
    uint32_t entry; /* From 1; 0 when the slot is free. */
} tb_key_slot;

typedef struct tb_key_table_shape {
    uint32_t value_count;
    bool integer_key;
} tb_key_table_shape;

/* Starts zeroed. */
typedef struct tb_key_table {
    tb_key_table_shape shape;
    size_t entry_size;
    char *entries;
    uint32_t count;
    uint32_t capacity;
    tb_key_slot *slots;
    uint32_t slot_count;
    tb_arena heap; /* For what the values point to. */
    uint64_t budget_bytes;
} tb_key_table;

/* About what a table of these rows would take. */
uint64_t tb_key_table_estimate(tb_key_table_shape shape, tb_block_size size);

/* The part of a task's memory limit that its table gets. Blocks in and out share the rest. */
static inline uint64_t tb_key_table_budget(uint64_t memory_limit_bytes)
{
    return memory_limit_bytes / 4 * 3;
}

/* Empties the table, and makes room for as many of `expected` as fit the budget: one at least. */
TB_MUST_CHECK tb_status tb_key_table_reset(tb_key_table *table, tb_key_table_shape shape,
                                           tb_block_size expected, uint64_t budget_bytes,
                                           tb_error *err);

void tb_key_table_deinit(tb_key_table *table);

uint64_t tb_key_table_bytes(const tb_key_table *table);
bool tb_key_table_is_full(const tb_key_table *table);

/* Adds an entry to a table that is not full; the caller sets its values. `slot` is the key's, or
 * NULL for an entry that no search finds. Returns NULL when memory runs out. */
tb_key_entry *tb_key_table_add(tb_key_table *table, tb_key_slot *slot, const tb_row_key *key);

/* NULL for number 0. */
static inline tb_key_entry *tb_key_table_entry(const tb_key_table *table, uint32_t number)
{
    return number ? (tb_key_entry *)(table->entries + (number - 1) * table->entry_size) : NULL;
}

/* Where the search for a hash starts. */
static inline tb_key_slot *tb_key_table_home(const tb_key_table *table, uint64_t hash)
{
    return &table->slots[(hash >> 32) * table->slot_count >> 32];
}

static inline tb_key_slot *tb_key_table_after(const tb_key_table *table, tb_key_slot *slot)
{
    return slot + 1 == table->slots + table->slot_count ? table->slots : slot + 1;
}

/* The first slot from `slot` on that is free or may hold this hash. It reads no entry. */
static inline tb_key_slot *tb_key_table_candidate(const tb_key_table *table, tb_key_slot *slot,
                                                  uint64_t hash)
{
    while (slot->tag != (uint32_t)hash && slot->entry)
        slot = tb_key_table_after(table, slot);
    return slot;
}

/* The slot that holds `key`, or the free one that would. `slot` is its home, or a candidate. */
static inline tb_key_slot *tb_key_table_find_from(const tb_key_table *table, tb_key_slot *slot,
                                                  const tb_row_key *key)
{
    for (;; slot = tb_key_table_after(table, slot)) {
        slot = tb_key_table_candidate(table, slot, key->hash);
        const tb_key_entry *head = tb_key_table_entry(table, slot->entry);
        if (!head)
            return slot;
        const tb_value *bytes = &head->values[table->shape.value_count];
        if (head->hash == key->hash &&
            (table->shape.integer_key || tb_bytes_equal(tb_value_bytes(*bytes), key->bytes)))
            return slot;
    }
}

static inline tb_key_slot *tb_key_table_find(const tb_key_table *table, const tb_row_key *key)
{
    return tb_key_table_find_from(table, tb_key_table_home(table, key->hash), key);
}

#endif
