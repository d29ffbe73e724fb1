#include "ipc/open_batches.h"

enum {
    FIRST_SLOT_COUNT = 16
};

static const tb_field time_field = {"timestamp", {TB_TIMESTAMP}};

static bool same_key(const tb_batch_key *a, const tb_batch_key *b)
{
    return a->timestamp_ms == b->timestamp_ms && tb_window_equal(a->window, b->window) &&
           a->pane.index == b->pane.index && a->pane.on_time_index == b->pane.on_time_index &&
           a->pane.timing == b->pane.timing && a->pane.is_first == b->pane.is_first &&
           a->pane.is_last == b->pane.is_last;
}

static tb_open_batch **find_slot(const tb_open_batches *table, const tb_batch_key *key)
{
    const int64_t parts[] = {key->window.start_ms, key->window.end_ms, key->pane.index,
                             key->timestamp_ms};
    uint64_t hash = 0;
    for (size_t i = 0; i < TB_COUNT(parts); i++) {
        hash = (hash ^ (uint64_t)parts[i]) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    for (;; hash++) {
        tb_open_batch **slot = &table->slots[hash & (table->slot_count - 1)];
        if (!*slot || same_key(&(*slot)->key, key))
            return slot;
    }
}

static tb_status grow(tb_open_batches *table, tb_error *err)
{
    size_t count = table->slot_count ? table->slot_count * 2 : FIRST_SLOT_COUNT;
    tb_open_batch **slots = tb_arena_array(&table->arena, count, sizeof(tb_open_batch *));
    if (!slots)
        return tb_error_nomem(err);
    table->slots = slots;
    table->slot_count = count;
    for (tb_open_batch *batch = table->first; batch; batch = batch->next)
        *find_slot(table, &batch->key) = batch;
    return TB_OK;
}

tb_status tb_open_batches_find(tb_open_batches *table, tb_batch_key key, tb_open_batch **out,
                               tb_error *err)
{
    if (table->count * 2 >= table->slot_count)
        TB_TRY(grow(table, err));
    tb_open_batch **slot = find_slot(table, &key);
    if ((*out = *slot))
        return TB_OK;

    tb_open_batch *batch = tb_arena_array(&table->arena, 1, sizeof *batch);
    if (!batch)
        return tb_error_nomem(err);
    batch->key = key;
    *(table->last ? &table->last->next : &table->first) = batch;
    *out = *slot = table->last = batch;
    table->count++;
    TB_TRY(tb_builder_init_wide(&batch->rows, &table->row, "Arrow", &table->arena, err));
    return tb_builder_init(&batch->times, &time_field, "Arrow", &table->arena, err);
}

void tb_open_batches_clear(tb_open_batches *table)
{
    for (tb_open_batch *batch = table->first; batch; batch = batch->next) {
        tb_builder_deinit(&batch->rows);
        tb_builder_deinit(&batch->times);
    }
    tb_arena_deinit(&table->arena);
    *table = (tb_open_batches){table->row};
}
