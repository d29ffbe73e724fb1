#include "exchange/key_sample.h"

enum {
    MAX_KEY_BYTES = 4096,
    MAX_KEPT_BYTES = 8 << 20
};

void tb_key_sample_deinit(tb_key_sample *sample)
{
    tb_buffer_deinit(&sample->items);
    tb_buffer_deinit(&sample->keys);
}

void tb_key_sample_clear(tb_key_sample *sample)
{
    sample->seen_weight = sample->kept_weight = sample->threshold = 0;
    sample->items.size = sample->keys.size = 0;
}

static void raise_threshold(tb_key_sample *sample)
{
    sample->threshold = sample->threshold ? sample->threshold * 2 : 1;
    tb_sampled_key *items = tb_key_sample_items(sample);
    size_t count = tb_key_sample_count(sample), kept = 0, offset = 0;
    for (size_t i = 0; i < count; i++) {
        tb_sampled_key item = items[i];
        if (item.priority < (double)sample->threshold)
            continue;
        if (item.size)
            memmove(sample->keys.data + offset, sample->keys.data + item.offset, item.size);
        item.offset = offset;
        offset += item.size;
        items[kept++] = item;
    }
    sample->items.size = kept * sizeof *items;
    sample->keys.size = offset;
}

static bool is_full(const tb_key_sample *sample)
{
    return tb_key_sample_count(sample) > sample->limit || sample->keys.size > MAX_KEPT_BYTES;
}

void tb_key_sample_add(tb_key_sample *sample, tb_bytes key, uint64_t weight, uint64_t chance)
{
    sample->seen_weight += weight;
    double priority = (double)weight * 0x1p32 / (double)(int64_t)((chance >> 32) + 1);
    if (priority < (double)sample->threshold)
        return;
    tb_sampled_key item = {sample->keys.size, key.size < MAX_KEY_BYTES ? key.size : MAX_KEY_BYTES,
                           weight, priority};
    tb_buffer_append(&sample->keys, key.data, item.size);
    if (!sample->keys.failed)
        tb_buffer_append(&sample->items, &item, sizeof item);
    while (is_full(sample) && sample->threshold <= UINT64_MAX / 2)
        raise_threshold(sample);
}

static int compare_items(const void *a, const void *b, void *sample)
{
    return tb_sort_key_compare(tb_sampled_key_bytes(sample, a), tb_sampled_key_bytes(sample, b));
}

tb_status tb_key_sample_finish(tb_key_sample *sample, tb_error *err)
{
    TB_TRY(tb_buffer_check(&sample->keys, err));
    TB_TRY(tb_buffer_check(&sample->items, err));
    tb_sampled_key *items = tb_key_sample_items(sample);
    size_t count = tb_key_sample_count(sample), kept = 0;
    if (count)
        qsort_r(items, count, sizeof *items, compare_items, sample);
    for (size_t i = 0; i < count; i++) {
        if (items[i].weight < sample->threshold)
            items[i].weight = sample->threshold;
        sample->kept_weight += items[i].weight;
        if (kept && compare_items(&items[kept - 1], &items[i], sample) == 0)
            items[kept - 1].weight += items[i].weight;
        else
            items[kept++] = items[i];
    }
    sample->items.size = kept * sizeof *items;
    return TB_OK;
}
