/* A hash table of groups, searched a batch at a time. A group is a run of cells, its keys and then
 * its state, and is known by its number: groups are numbered from 0 as they come. A table belongs
 * to one thread. */
#ifndef TB_ROWS_GROUPS_H
#define TB_ROWS_GROUPS_H

#include "expr/evaluate.h"

/* Set the first three members; zero the rest. */
typedef struct tb_groups {
    const tb_field *keys;
    uint32_t key_count;
    uint32_t width; /* In cells. */

    uint32_t count;
    uint32_t capacity;
    tb_value *cells;
    uint64_t *hashes;
    struct tb_group_slot *slots; /* Twice `capacity`. */
    tb_arena arena;              /* What the cells point to. */
    tb_buffer key_bytes;
} tb_groups;

/* Frees the groups, and leaves the table ready for more. */
void tb_groups_clear(tb_groups *groups);
/* Forgets the groups, and keeps their memory for as many more. */
void tb_groups_reset(tb_groups *groups);
size_t tb_groups_bytes(const tb_groups *groups);

/* Valid until groups are added. */
static inline tb_value *tb_group_cells(const tb_groups *groups, uint32_t group)
{
    return groups->cells + (size_t)group * groups->width;
}

static inline uint64_t tb_hash_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return hash ^ hash >> 32;
}

/* Sets `hashes[row]` from a vector for each key, leaving out those before `first_key`. Equal keys
 * give equal hashes in every process. */
void tb_groups_hash(tb_groups *groups, const tb_vector *keys, uint32_t first_key,
                    tb_selection selection, uint64_t *hashes);

/* Sets `found[row]` to each row's group. A new group's state is null, with zero in each number. */
TB_MUST_CHECK tb_status tb_groups_find(tb_groups *groups, const tb_vector *keys,
                                       tb_selection selection, const uint64_t *hashes,
                                       uint32_t *found, tb_error *err);

#endif
