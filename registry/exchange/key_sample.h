/* A weighted sample of sort keys, in bounded memory: threshold sampling, with a threshold that
 * doubles whenever the sample is full. What it keeps does not depend on the order of the calls. */
#ifndef TB_EXCHANGE_KEY_SAMPLE_H
#define TB_EXCHANGE_KEY_SAMPLE_H

#include <tiebeam/buffer.h>

/* Added again and again, this spreads numbers more evenly than chance would. */
#define TB_GOLDEN_STEP UINT64_C(0x9e3779b97f4a7c15)

typedef struct tb_sampled_key {
    size_t offset;
    size_t size;
    uint64_t weight;
    double priority;
} tb_sampled_key;

/* Set `limit`, and zero the rest. */
typedef struct tb_key_sample {
    size_t limit;         /* Of keys. */
    uint64_t seen_weight; /* Of all that was offered. */
    uint64_t kept_weight; /* Set by tb_key_sample_finish. */
    uint64_t threshold;
    tb_buffer items;
    tb_buffer keys;
} tb_key_sample;

void tb_key_sample_deinit(tb_key_sample *sample);
void tb_key_sample_clear(tb_key_sample *sample);

/* `chance` must be spread evenly over all 64 bits. Only the start of a very long key is kept. */
void tb_key_sample_add(tb_key_sample *sample, tb_bytes key, uint64_t weight, uint64_t chance);

/* Sorts the keys, merges equal ones, and has each weigh as much as all that it stands for. */
TB_MUST_CHECK tb_status tb_key_sample_finish(tb_key_sample *sample, tb_error *err);

static inline size_t tb_key_sample_count(const tb_key_sample *sample)
{
    return sample->items.size / sizeof(tb_sampled_key);
}

static inline tb_sampled_key *tb_key_sample_items(const tb_key_sample *sample)
{
    return (tb_sampled_key *)(void *)sample->items.data;
}

static inline tb_bytes tb_sampled_key_bytes(const tb_key_sample *sample, const tb_sampled_key *item)
{
    return tb_bytes_of(item->size ? sample->keys.data + item->offset : NULL, item->size);
}

/* `total` * `part` / `parts`, which cannot overflow. */
static inline uint64_t tb_share_of(uint64_t total, uint64_t part, uint64_t parts)
{
    return (uint64_t)(__extension__(unsigned __int128) total * part / parts);
}

/* As memcmp; a key comes before those that it begins. */
static inline int tb_sort_key_compare(tb_bytes a, tb_bytes b)
{
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

#endif
