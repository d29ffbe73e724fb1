#include "join/column_lookup.h"

enum {
    /* Larger tables miss the cache either way. */
    MAX_COMPACT_VALUES = 1 << 20
};

typedef struct made_column {
    int32_t *compact; /* The table's values by the key's offset, if the lookup is compact. */
    const void *buffers[2];
    uint8_t validity[TB_BATCH_ROWS / 8];
    int64_t values[TB_BATCH_ROWS];
} made_column;

struct tb_column_lookup {
    const tb_matcher *matcher;
    made_column *made; /* One for each of a table entry's values. */
    /* The table is dense, with no gap or null, and its values fit in 32 bits. Copied so, they take
     * a quarter of the cache, and need no search. */
    bool is_compact;
    tb_arrow_array batch;
    const void *no_validity;
    int64_t widened_keys[TB_BATCH_ROWS];
    const tb_value *partners[TB_BATCH_ROWS];
};

static bool is_suited(const tb_matcher *matcher)
{
    const tb_join_layout *layout = matcher->layout;
    tb_join_copies stored = matcher->output.from_stored[matcher->side];
    for (uint32_t i = 0; i < stored.count; i++) {
        tb_kind kind = layout->output.fields[stored.items[i].to].type.kind;
        if (!tb_array_width(kind) || kind == TB_DECIMAL)
            return false;
    }
    return layout->exchange.integer_key && matcher->has_one_row_a_key &&
           !layout->exchange.sides[TB_RIGHT].keys_only && tb_type_has_columns(&layout->output);
}

static tb_status make_compact(tb_column_lookup *self, tb_host *host, tb_error *err)
{
    const tb_dense_table *dense = &self->matcher->dense;
    size_t count = dense->key_count * dense->width;
    if (!dense->values || dense->has_key || count > MAX_COMPACT_VALUES)
        return TB_OK;
    for (size_t i = 0; i < count; i++)
        if (dense->values[i].is_null || dense->values[i].i64 != (int32_t)dense->values[i].i64)
            return TB_OK;
    for (size_t column = 0; column < dense->width; column++) {
        int32_t *compact = self->made[column].compact =
            tb_alloc(host, dense->key_count, sizeof *compact);
        if (!compact)
            return tb_error_nomem(err);
        for (size_t i = 0; i < dense->key_count; i++)
            compact[i] = (int32_t)dense->values[i * dense->width + column].i64;
    }
    self->is_compact = true;
    return TB_OK;
}

tb_status tb_column_lookup_new(tb_host *host, const tb_matcher *matcher, tb_column_lookup **out,
                               tb_error *err)
{
    *out = NULL;
    if (!is_suited(matcher))
        return TB_OK;
    uint32_t width = matcher->layout->output.field_count;
    tb_column_lookup *self = tb_alloc(host, 1, sizeof *self);
    made_column *made = tb_alloc(host, matcher->output.kept_count[matcher->side] + 1, sizeof *made);
    tb_arrow_array *arrays = tb_alloc(host, width, sizeof *arrays);
    tb_arrow_array **children = tb_alloc(host, width, sizeof *children);
    if (!self || !made || !arrays || !children)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < width; i++)
        children[i] = &arrays[i];
    self->matcher = matcher;
    self->made = made;
    self->batch = (tb_arrow_array){
        .n_buffers = 1, .buffers = &self->no_validity, .n_children = width, .children = children};
    *out = self;
    return make_compact(self, host, err);
}

/* In passes, so that the cache misses of many keys overlap. */
static void find_by_hash(const tb_key_table *table, const int64_t *keys, size_t count,
                         const tb_value **partners)
{
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(tb_key_table_home(table, tb_hash_integer((uint64_t)keys[i])));
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = tb_hash_integer((uint64_t)keys[i]);
        const tb_key_slot *slot =
            tb_key_table_candidate(table, tb_key_table_home(table, hash), hash);
        __builtin_prefetch(tb_key_table_entry(table, slot->entry));
    }
    for (size_t i = 0; i < count; i++) {
        tb_row_key key = {tb_hash_integer((uint64_t)keys[i])};
        const tb_key_entry *entry =
            tb_key_table_entry(table, tb_key_table_find(table, &key)->entry);
        partners[i] = entry ? entry->values : NULL;
    }
}

/* A null's number is whatever its array holds. */
static const int64_t *read_keys(tb_column_lookup *self, tb_kind kind, const tb_arrow_array *array,
                                int64_t at, size_t count)
{
    if (array->n_buffers == 0)
        return self->widened_keys;
    if (tb_array_width(kind) == sizeof(int64_t))
        return (const int64_t *)array->buffers[1] + at;
    for (size_t i = 0; i < count; i++)
        self->widened_keys[i] = tb_array_value(kind, array->buffers, at + (int64_t)i).i64;
    return self->widened_keys;
}

static bool has_all_keys(const tb_dense_table *dense, const int64_t *keys, size_t count)
{
    /* By signs, which needs no comparison and so is done on several keys at once. */
    uint64_t least = dense->least_key, last = dense->key_count - 1, signs = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t offset = (uint64_t)keys[i] - least;
        signs |= offset | (last - offset);
    }
    return signs >> 63 == 0;
}

/* Returns whether every row has a partner. `nulls` is the keys' array, if it has any from `at`. */
static bool find_partners(tb_column_lookup *self, const int64_t *keys, size_t count,
                          const tb_arrow_array *nulls, int64_t at)
{
    const tb_matcher *matcher = self->matcher;
    const tb_value **partners = self->partners;
    const tb_dense_table dense = matcher->dense;
    if (!dense.values)
        find_by_hash(&matcher->table, keys, count, partners);
    for (size_t i = 0; dense.values && i < count; i++)
        partners[i] = tb_dense_table_get(&dense, keys[i]);

    bool is_whole = true;
    for (size_t i = 0; nulls && i < count; i++)
        if (tb_array_is_null(nulls, at + (int64_t)i))
            partners[i] = NULL;
    for (size_t i = 0; i < count; i++)
        is_whole &= partners[i] != NULL;
    return is_whole;
}

/* From eight bytes a value to the kind's own width, in place. */
static void narrow(tb_kind kind, int64_t *values, size_t count)
{
    size_t width = tb_array_width(kind);
    for (size_t i = 0; width < sizeof *values && i < count; i++) {
        int64_t wide = values[i];
        union {
            int8_t tiny;
            int16_t small;
            int32_t medium;
            float real;
        } value = {(int8_t)wide};
        if (kind == TB_FLOAT)
            value.real = (float)tb_integer(wide).f64;
        else if (width == sizeof value.medium)
            value.medium = (int32_t)wide;
        else if (width == sizeof value.small)
            value.small = (int16_t)wide;
        memcpy((char *)values + i * width, &value, width);
    }
}

static void gather_by_key(made_column *made, uint64_t least_key, const int64_t *keys, size_t count)
{
    const int32_t *compact = made->compact;
    for (size_t i = 0; i < count; i++)
        made->values[i] = compact[(uint64_t)keys[i] - least_key];
}

/* Returns how many are null. */
static int64_t gather_from_partners(made_column *made, const tb_value *const *partners,
                                    uint32_t number, size_t count)
{
    int64_t nulls = 0;
    for (size_t i = 0; i < count; i++) {
        if (partners[i] && !partners[i][number].is_null) {
            made->values[i] = partners[i][number].i64;
        } else {
            made->values[i] = 0;
            made->validity[i / 8] &= (uint8_t) ~(1U << i % 8);
            nulls++;
        }
    }
    return nulls;
}

/* `compact_keys` is NULL if the partners have been found instead. */
static tb_arrow_array gather(const tb_column_lookup *self, uint32_t number, tb_kind kind,
                             const int64_t *compact_keys, size_t count)
{
    made_column *made = &self->made[number];
    int64_t nulls = 0;
    memset(made->validity, 0xff, sizeof made->validity);
    if (compact_keys)
        gather_by_key(made, self->matcher->dense.least_key, compact_keys, count);
    else
        nulls = gather_from_partners(made, self->partners, number, count);
    narrow(kind, made->values, count);
    made->buffers[0] = made->validity;
    made->buffers[1] = made->values;
    return (tb_arrow_array){(int64_t)count, nulls, .n_buffers = 2, .buffers = made->buffers};
}

const tb_arrow_array *tb_column_lookup_run(tb_column_lookup *self, const tb_arrow_array *batch)
{
    const tb_matcher *matcher = self->matcher;
    const tb_exchange_side *side = &matcher->layout->exchange.sides[!matcher->side];
    const tb_arrow_array *array = batch->children[side->keys[0]];
    size_t count = (size_t)batch->length;
    int64_t at = array->offset + batch->offset;
    const int64_t *keys =
        read_keys(self, side->row.fields[side->keys[0]].type.kind, array, at, count);
    const tb_arrow_array *nulls = tb_array_count_nulls(array, batch->offset, count) ? array : NULL;
    bool is_compact = self->is_compact && !nulls && has_all_keys(&matcher->dense, keys, count);
    if (!is_compact && !find_partners(self, keys, count, nulls, at) && !side->keeps_unmatched)
        return NULL;

    tb_arrow_array **children = self->batch.children;
    for (int64_t i = 0; i < self->batch.n_children; i++)
        *children[i] = (tb_arrow_array){batch->length, batch->length}; /* Of the null type. */
    tb_join_copies passed = matcher->output.from_probing[!matcher->side];
    for (const tb_join_copy *copy = passed.items; copy < passed.items + passed.count; copy++) {
        tb_arrow_array *column = children[copy->to];
        *column = *batch->children[copy->from];
        column->null_count = (int64_t)tb_array_count_nulls(column, batch->offset, count);
        column->offset += batch->offset;
        column->length = batch->length;
    }
    tb_join_copies stored = matcher->output.from_stored[matcher->side];
    for (const tb_join_copy *copy = stored.items; copy < stored.items + stored.count; copy++)
        *children[copy->to] =
            gather(self, copy->from, matcher->layout->output.fields[copy->to].type.kind,
                   is_compact ? keys : NULL, count);
    self->batch.length = batch->length;
    return &self->batch;
}
