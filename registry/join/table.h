/* A hash table from keys to chains of rows. It never grows: it is sized once, within a budget, and
 * says when it is full. */
#ifndef TB_JOIN_TABLE_H
#define TB_JOIN_TABLE_H

#include "exchange/block.h"
#include "join/keys.h"

typedef struct tb_join_entry {
    uint64_t hash;
    uint32_t next;     /* The number, from 1, of another entry with this key; or 0. */
    bool is_head;      /* The entry that a search finds. */
    bool is_matched;   /* Kept on the head, for its whole chain. */
    bool is_witness;   /* Only proves that the key exists; its values are not set. */
    tb_value values[]; /* Then the key's bytes, unless it is an integer. */
} tb_join_entry;

typedef struct tb_join_slot {
    uint32_t tag;
    uint32_t entry; /* From 1; 0 when the slot is free. */
} tb_join_slot;

typedef struct tb_join_shape {
    uint32_t value_count;
    bool integer_key;
} tb_join_shape;

/* Starts zeroed. */
typedef struct tb_join_table {
    tb_join_shape shape;
    size_t entry_size;
    char *entries;
    uint32_t count;
    uint32_t capacity;
    tb_join_slot *slots;
    uint32_t slot_count;
    tb_arena heap; /* For what the values point to. */
    uint64_t budget_bytes;
} tb_join_table;

/* About what a table of these rows would take. */
uint64_t tb_join_table_estimate(tb_join_shape shape, tb_block_size size);

/* Empties the table, and makes room for as many of `expected` as fit the budget: one at least. */
TB_MUST_CHECK tb_status tb_join_table_reset(tb_join_table *table, tb_join_shape shape,
                                            tb_block_size expected, uint64_t budget_bytes,
                                            tb_error *err);

void tb_join_table_deinit(tb_join_table *table);

uint64_t tb_join_table_bytes(const tb_join_table *table);
bool tb_join_table_is_full(const tb_join_table *table);

/* Adds an entry to a table that is not full; the caller sets its values. `slot` is the key's, or
 * NULL for an entry that no search finds. Returns NULL when memory runs out. */
tb_join_entry *tb_join_table_add(tb_join_table *table, tb_join_slot *slot, const tb_join_key *key);

/* NULL for number 0. */
static inline tb_join_entry *tb_join_table_entry(const tb_join_table *table, uint32_t number)
{
    return number ? (tb_join_entry *)(table->entries + (number - 1) * table->entry_size) : NULL;
}

/* Where the search for a hash starts. */
static inline tb_join_slot *tb_join_table_home(const tb_join_table *table, uint64_t hash)
{
    return &table->slots[(hash >> 32) * table->slot_count >> 32];
}

static inline tb_join_slot *tb_join_table_after(const tb_join_table *table, tb_join_slot *slot)
{
    return slot + 1 == table->slots + table->slot_count ? table->slots : slot + 1;
}

/* The first slot from `slot` on that is free or may hold this hash. It reads no entry. */
static inline tb_join_slot *tb_join_table_candidate(const tb_join_table *table, tb_join_slot *slot,
                                                    uint64_t hash)
{
    while (slot->tag != (uint32_t)hash && slot->entry)
        slot = tb_join_table_after(table, slot);
    return slot;
}

/* The slot that holds `key`, or the free one that would. `slot` is its home, or a candidate. */
static inline tb_join_slot *tb_join_table_find_from(const tb_join_table *table, tb_join_slot *slot,
                                                    const tb_join_key *key)
{
    for (;; slot = tb_join_table_after(table, slot)) {
        slot = tb_join_table_candidate(table, slot, key->hash);
        const tb_join_entry *head = tb_join_table_entry(table, slot->entry);
        if (!head)
            return slot;
        const tb_value *bytes = &head->values[table->shape.value_count];
        if (head->hash == key->hash &&
            (table->shape.integer_key || tb_bytes_equal(tb_value_bytes(*bytes), key->bytes)))
            return slot;
    }
}

static inline tb_join_slot *tb_join_table_find(const tb_join_table *table, const tb_join_key *key)
{
    return tb_join_table_find_from(table, tb_join_table_home(table, key->hash), key);
}

#endif
