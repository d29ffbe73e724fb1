/* Finding the keys that may be alike a given one, without looking at all the others. */
#ifndef TB_FILES_JSON_KEY_INDEX_H
#define TB_FILES_JSON_KEY_INDEX_H

#include <tiebeam/value.h>

typedef struct tb_key_entry {
    uint32_t hash;
    uint32_t number; /* From 1; 0 where there is none. */
} tb_key_entry;

/* Starts zeroed. Keys are numbered from 0 as they are added. */
typedef struct tb_key_index {
    tb_key_entry *entries;
    size_t capacity;
    uint32_t count;
} tb_key_index;

/* False when memory runs out. */
TB_MUST_CHECK bool tb_key_index_add(tb_key_index *index, tb_bytes key, tb_arena *arena);

typedef struct tb_key_search {
    const tb_key_index *index;
    uint32_t hash;
    size_t at;
} tb_key_search;

tb_key_search tb_key_index_search(const tb_key_index *index, tb_bytes key);

/* Gives in turn each key that differs at most in ASCII case and punctuation, and seldom another;
 * then -1. */
int32_t tb_key_search_next(tb_key_search *search);

#endif
