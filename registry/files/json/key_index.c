#include "files/json/key_index.h"

#include <ctype.h>

/* FNV-1a, with its high bits folded in. */
static uint32_t hash_letters(tb_bytes key)
{
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < key.size; i++) {
        uint8_t byte = (uint8_t)key.data[i];
        if (byte >= 0x80 || isalnum(byte))
            hash = (hash ^ (uint32_t)(byte < 0x80 ? tolower(byte) : byte)) * 16777619U;
    }
    return hash ^ hash >> 15;
}

static void insert(tb_key_index *index, tb_key_entry entry)
{
    size_t at = entry.hash;
    while (index->entries[at & (index->capacity - 1)].number)
        at++;
    index->entries[at & (index->capacity - 1)] = entry;
}

bool tb_key_index_add(tb_key_index *index, tb_bytes key, tb_arena *arena)
{
    if (index->count >= index->capacity / 2) {
        tb_key_index grown = {NULL, index->capacity ? index->capacity * 2 : 8, index->count};
        if (!(grown.entries = tb_arena_array(arena, grown.capacity, sizeof *grown.entries)))
            return false;
        for (size_t i = 0; i < index->capacity; i++)
            if (index->entries[i].number)
                insert(&grown, index->entries[i]);
        *index = grown;
    }
    insert(index, (tb_key_entry){hash_letters(key), ++index->count});
    return true;
}

tb_key_search tb_key_index_search(const tb_key_index *index, tb_bytes key)
{
    uint32_t hash = hash_letters(key);
    return (tb_key_search){index, hash, hash};
}

int32_t tb_key_search_next(tb_key_search *search)
{
    const tb_key_index *index = search->index;
    while (index->capacity) {
        tb_key_entry entry = index->entries[search->at++ & (index->capacity - 1)];
        if (!entry.number || entry.hash == search->hash)
            return (int32_t)entry.number - 1;
    }
    return -1;
}
