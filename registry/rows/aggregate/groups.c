#include "rows/aggregate/groups.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "common/key.h"
#include "common/pages.h"
#include "expr/order.h"

enum {
    MIN_CAPACITY = 16,
    MAX_CAPACITY = 1 << 30,
    /* A table with room for more groups than this no longer fits in the cache. */
    PREFETCH_ABOVE_GROUPS = 8192,
};

#define NULL_HASH UINT64_C(0x5851f42d4c957f2d)

/* Open addressing, with linear probing. */
struct tb_group_slot {
    uint32_t tag;       /* The hash's high half. */
    uint32_t successor; /* The group's number plus one; 0 in an empty slot. */
};

void tb_groups_clear(tb_groups *groups)
{
    free(groups->cells);
    free(groups->hashes);
    free(groups->slots);
    tb_arena_deinit(&groups->arena);
    tb_buffer_deinit(&groups->key_bytes);
    *groups = (tb_groups){groups->keys, groups->key_count, groups->width};
}

void tb_groups_reset(tb_groups *groups)
{
    /* Or each of many small uses would pay for emptying the slots of one large one. */
    if (groups->capacity > 16 * ((size_t)groups->count + MIN_CAPACITY)) {
        tb_groups_clear(groups);
        return;
    }
    if (groups->count)
        memset(groups->slots, 0, (size_t)groups->capacity * 2 * sizeof *groups->slots);
    groups->count = 0;
    tb_arena_reset(&groups->arena);
}

/* Cells beyond `count` have never been touched, so they take no memory. */
size_t tb_groups_bytes(const tb_groups *groups)
{
    return groups->count * (groups->width * sizeof *groups->cells + sizeof *groups->hashes) +
           (size_t)groups->capacity * 2 * sizeof *groups->slots + groups->arena.reserved_bytes;
}

static uint64_t hash_any(tb_groups *groups, const tb_type *type, const tb_value *value)
{
    groups->key_bytes.size = 0;
    tb_key_append(type, *value, &groups->key_bytes);
    return XXH3_64bits(groups->key_bytes.data, groups->key_bytes.size);
}

#define MIX_ALL(word)                                                                \
    TB_FOR_SELECTED (row, selection) {                                               \
        const tb_value *value = tb_vector_at(key, row);                              \
        hashes[row] = tb_hash_mix(hashes[row], value->is_null ? NULL_HASH : (word)); \
    }

void tb_groups_hash(tb_groups *groups, const tb_vector *keys, uint32_t first_key,
                    tb_selection selection, uint64_t *hashes)
{
    TB_FOR_SELECTED (row, selection)
        hashes[row] = ~NULL_HASH;
    for (uint32_t i = first_key; i < groups->key_count; i++) {
        const tb_type *type = &groups->keys[i].type;
        tb_vector key = keys[i];
        if (tb_held_as_integer(type->kind))
            MIX_ALL((uint64_t)value->i64)
        else if (tb_held_as_bytes(type->kind))
            MIX_ALL(XXH3_64bits(value->data, value->size))
        else
            MIX_ALL(hash_any(groups, type, value))
    }
}

static uint32_t slot_mask(const tb_groups *groups)
{
    return groups->capacity * 2 - 1;
}

static tb_status reserve(tb_groups *groups, size_t count, tb_error *err)
{
    size_t capacity = groups->capacity ? groups->capacity : MIN_CAPACITY;
    while (capacity < count)
        capacity *= 2;
    if (capacity == groups->capacity)
        return TB_OK;
    if (capacity > MAX_CAPACITY)
        return tb_error_set(err, TB_NOMEM, "too many groups in memory; lower memory_limit_bytes");

    tb_value *cells = realloc(groups->cells, (capacity * groups->width + 1) * sizeof *cells);
    groups->cells = cells ? cells : groups->cells;
    uint64_t *hashes = realloc(groups->hashes, capacity * sizeof *hashes);
    groups->hashes = hashes ? hashes : groups->hashes;
    struct tb_group_slot *slots = cells && hashes ? calloc(capacity * 2, sizeof *slots) : NULL;
    if (!slots)
        return tb_error_nomem(err);
    tb_prefer_huge_pages(cells, (capacity * groups->width + 1) * sizeof *cells);
    tb_prefer_huge_pages(slots, capacity * 2 * sizeof *slots);
    free(groups->slots);
    groups->slots = slots;
    groups->capacity = (uint32_t)capacity;

    uint32_t mask = slot_mask(groups);
    for (uint32_t group = 0; group < groups->count; group++) {
        uint32_t at = hashes[group] & mask;
        while (slots[at].successor)
            at = (at + 1) & mask;
        slots[at] = (struct tb_group_slot){(uint32_t)(hashes[group] >> 32), group + 1};
    }
    return TB_OK;
}

static inline bool same_key(const tb_type *type, const tb_value *a, const tb_value *b)
{
    if (a->is_null | b->is_null)
        return a->is_null == b->is_null;
    if (tb_held_as_bytes(type->kind))
        return tb_same_bytes(a, b);
    return tb_held_as_integer(type->kind) ? a->i64 == b->i64 : tb_order_values(type, a, b) == 0;
}

static inline bool has_keys(const tb_groups *groups, uint32_t group, const tb_vector *keys,
                            uint32_t row)
{
    const tb_value *cells = tb_group_cells(groups, group);
    for (uint32_t i = 0; i < groups->key_count; i++)
        if (!same_key(&groups->keys[i].type, &cells[i], tb_vector_at(keys[i], row)))
            return false;
    return true;
}

static bool add_group(tb_groups *groups, const tb_vector *keys, uint32_t row, uint64_t hash)
{
    tb_value *cells = tb_group_cells(groups, groups->count);
    for (uint32_t i = 0; i < groups->key_count; i++) {
        cells[i] = *tb_vector_at(keys[i], row);
        if (!tb_value_keep(&groups->keys[i].type, &cells[i], &groups->arena))
            return false;
    }
    for (uint32_t i = groups->key_count; i < groups->width; i++)
        cells[i] = tb_null();
    groups->hashes[groups->count++] = hash;
    return true;
}

/* Starts the batch's cache misses together, instead of waiting for each in turn. Unless it is
 * inlined early, GCC finds that it has no effect and drops it. */
__attribute__((always_inline)) static inline void
prefetch(const tb_groups *groups, tb_selection selection, const uint64_t *hashes)
{
    uint32_t mask = slot_mask(groups);
    TB_FOR_SELECTED (row, selection)
        __builtin_prefetch(&groups->slots[hashes[row] & mask]);

    uint32_t likely[TB_BATCH_ROWS] = {0};
    size_t count = 0;
    TB_FOR_SELECTED (row, selection) {
        uint32_t at = hashes[row] & mask;
        uint32_t tag = (uint32_t)(hashes[row] >> 32);
        struct tb_group_slot slot = groups->slots[(at + (groups->slots[at].tag != tag)) & mask];
        likely[count] = slot.successor - 1;
        count += slot.tag == tag && slot.successor;
    }
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(tb_group_cells(groups, likely[i]));
        __builtin_prefetch(tb_group_cells(groups, likely[i] + 1) - 1);
    }
    for (uint32_t key = 0; key < groups->key_count; key++)
        for (size_t i = 0; tb_held_as_bytes(groups->keys[key].type.kind) && i < count; i++)
            __builtin_prefetch(tb_group_cells(groups, likely[i])[key].data);
}

static tb_status find_each(tb_groups *groups, const tb_vector *keys, tb_selection selection,
                           const uint64_t *hashes, uint32_t *restrict found, tb_error *err)
{
    TB_TRY(tb_buffer_check(&groups->key_bytes, err));
    TB_TRY(reserve(groups, (size_t)groups->count + selection.count, err));
    if (groups->capacity > PREFETCH_ABOVE_GROUPS)
        prefetch(groups, selection, hashes);

    struct tb_group_slot *slots = groups->slots;
    uint32_t mask = slot_mask(groups);
    TB_FOR_SELECTED (row, selection) {
        uint32_t tag = (uint32_t)(hashes[row] >> 32);
        uint32_t at = hashes[row] & mask;
        while (slots[at].successor &&
               (slots[at].tag != tag || !has_keys(groups, slots[at].successor - 1, keys, row)))
            at = (at + 1) & mask;
        if (!slots[at].successor) {
            if (!add_group(groups, keys, row, hashes[row]))
                return tb_error_nomem(err);
            slots[at] = (struct tb_group_slot){tag, groups->count};
        }
        found[row] = slots[at].successor - 1;
    }
    return TB_OK;
}

tb_status tb_groups_find(tb_groups *groups, const tb_vector *keys, tb_selection selection,
                         const uint64_t *hashes, uint32_t *found, tb_error *err)
{
    bool varies = selection.count == 0;
    for (uint32_t i = 0; i < groups->key_count; i++)
        varies |= keys[i].mask != 0;
    if (varies)
        return find_each(groups, keys, selection, hashes, found, err);

    TB_TRY(find_each(groups, keys, (tb_selection){selection.rows, 1}, hashes, found, err));
    uint32_t only = found[selection.rows[0]];
    TB_FOR_SELECTED (row, selection)
        found[row] = only;
    return TB_OK;
}
