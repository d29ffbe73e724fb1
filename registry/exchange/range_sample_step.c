/* The first step of a range exchange. It spreads rows over the route tasks, and sends the quantiles
 * of the bundle's keys to every one of them, so that each finds the same ranges by itself. */
#include "common/planned.h"
#include "exchange/key_sample.h"
#include "exchange/keys.h"
#include "exchange/range_steps.h"

enum {
    SAMPLED_PER_RANGE = 1024,
    MIN_SAMPLED = 16 << 10,
    MAX_SAMPLED = 128 << 10,
    QUANTILES_PER_RANGE = 64,
    /* What each route task may be sent, however small the bundle. */
    FREE_QUANTILE_BYTES = 16 << 10,
    KEY_BUCKETS = 4096,
    /* A bucket is dealt out over the route tasks once it has an eighth of one's share. */
    HEAVY_SHARE = 8,
    MIN_HEAVY_ROWS = 16
};

typedef struct sample_step {
    tb_range_spec spec;
    tb_sender rows_sender;
    tb_sender samples_sender;
    tb_block_writer *rows;
    tb_block_writer *quantiles;

    /* Of the bundle. */
    tb_key_sample sample;
    tb_window window;
    uint64_t row_count;
    uint64_t key_hashes; /* Their sum. */
    uint32_t turn;
    uint64_t bucket_rows[KEY_BUCKETS];
} sample_step;

static tb_status send_to_every_task(void *self, tb_window window, uint32_t partition,
                                    tb_bytes block, tb_error *err)
{
    (void)partition;
    sample_step *step = self;
    tb_bytes message;
    TB_TRY(tb_sender_wrap(&step->samples_sender, block, &message, err));
    for (uint32_t task = 0; task < step->spec.route_tasks; task++)
        TB_TRY(tb_send_message(&step->samples_sender, window, task, message, err));
    return TB_OK;
}

static tb_status setup(void *self, tb_context *ctx, tb_error *err)
{
    sample_step *step = self;
    TB_TRY(tb_range_spec_read(ctx, &step->spec, err));
    TB_TRY(tb_check_planned(ctx->input_type, &step->spec.row, err));
    size_t wanted = (size_t)step->spec.ranges * SAMPLED_PER_RANGE;
    step->sample.limit = wanted < MIN_SAMPLED   ? MIN_SAMPLED
                         : wanted > MAX_SAMPLED ? MAX_SAMPLED
                                                : wanted;
    step->rows_sender = (tb_sender){ctx, TB_RANGE_TAG_ROWS};
    step->samples_sender = (tb_sender){ctx, TB_RANGE_TAG_SAMPLES};
    step->rows = tb_block_writer_new(&(tb_block_writer_spec){
        &step->spec.row, NULL, step->spec.waiting_bytes, tb_send_block, &step->rows_sender});
    step->quantiles = tb_block_writer_new(
        &(tb_block_writer_spec){&tb_sample_row, NULL, 0, send_to_every_task, step});
    return step->rows && step->quantiles ? TB_OK : tb_error_nomem(err);
}

/* By key where that is even enough, so that a retried bundle sends each row to the same task. */
static uint32_t choose_task(sample_step *step, uint64_t hash)
{
    uint32_t tasks = step->spec.route_tasks, bucket = hash % KEY_BUCKETS;
    uint64_t rows = ++step->bucket_rows[bucket];
    bool is_heavy = rows > MIN_HEAVY_ROWS && rows * HEAVY_SHARE * tasks > step->row_count &&
                    rows * KEY_BUCKETS > 2 * step->row_count;
    return (bucket + (is_heavy ? step->turn++ : 0)) % tasks;
}

static uint64_t weigh(const tb_type *row, const tb_value *fields)
{
    uint64_t bytes = 8 * (uint64_t)row->field_count;
    for (uint32_t i = 0; i < row->field_count; i++)
        if (!tb_kind_is_number(row->fields[i].type.kind))
            bytes += tb_value_heap_bytes(&row->fields[i].type, fields[i]);
    return bytes;
}

static tb_status process_batch(void *self, tb_context *ctx, const tb_batch *batch, tb_error *err)
{
    (void)ctx;
    sample_step *step = self;
    step->window = batch->window;
    for (size_t i = 0; i < batch->count; i++) {
        const tb_value *fields = batch->values[i].items;
        if (fields[0].is_null)
            return tb_error_set(err, TB_INVALID, "a sort key is null");
        tb_bytes key = tb_value_bytes(fields[0]);
        uint64_t hash = tb_hash_bytes(key);
        step->key_hashes += hash;
        tb_key_sample_add(&step->sample, key, weigh(&step->spec.row, fields),
                          ++step->row_count * TB_GOLDEN_STEP);
        TB_TRY(
            tb_block_writer_add(step->rows, batch->window, choose_task(step, hash), fields, err));
    }
    return TB_OK;
}

/* Every route task gets a copy, and together the copies should not outweigh the rows. */
static uint64_t count_quantiles(const sample_step *step)
{
    const tb_key_sample *sample = &step->sample;
    const tb_sampled_key *items = tb_key_sample_items(sample);
    size_t count = tb_key_sample_count(sample);
    uint64_t key_bytes = 0;
    for (size_t i = 0; i < count; i++)
        key_bytes += items[i].size;
    uint64_t budget = FREE_QUANTILE_BYTES + sample->seen_weight / step->spec.route_tasks;
    uint64_t affordable = budget / (key_bytes / count + 8);
    uint64_t wanted =
        QUANTILES_PER_RANGE * (uint64_t)tb_range_count(&step->spec, sample->seen_weight);
    return wanted < affordable ? wanted : affordable;
}

/* Each quantile stands for an equal share of the bundle. They start at a point that differs from
 * one bundle to the next, so that the errors of many bundles cancel. */
static tb_status send_quantiles(sample_step *step, tb_error *err)
{
    const tb_key_sample *sample = &step->sample;
    const tb_sampled_key *items = tb_key_sample_items(sample);
    uint64_t count = count_quantiles(step), total = sample->kept_weight;
    uint64_t start = tb_hash_integer(step->key_hashes) % total / count;
    uint64_t passed = 0, next = 0;
    for (size_t i = 0; i < tb_key_sample_count(sample); i++) {
        passed += items[i].weight;
        uint64_t first = next;
        while (next < count && start + tb_share_of(total, next, count) < passed)
            next++;
        uint64_t weight = tb_share_of(sample->seen_weight, next, count) -
                          tb_share_of(sample->seen_weight, first, count);
        if (!weight)
            continue;
        tb_bytes key = tb_sampled_key_bytes(sample, &items[i]);
        tb_value fields[TB_SAMPLE_FIELDS] = {tb_blob(key.data, key.size),
                                             tb_integer((int64_t)weight)};
        TB_TRY(tb_block_writer_add(step->quantiles, step->window, 0, fields, err));
    }
    return tb_block_writer_flush(step->quantiles, err);
}

static tb_status finish_bundle(void *self, tb_context *ctx, tb_error *err)
{
    (void)ctx;
    sample_step *step = self;
    TB_TRY(tb_key_sample_finish(&step->sample, err));
    if (tb_key_sample_count(&step->sample))
        TB_TRY(send_quantiles(step, err));
    tb_key_sample_clear(&step->sample);
    step->row_count = step->key_hashes = step->turn = 0;
    memset(step->bucket_rows, 0, sizeof step->bucket_rows);
    return tb_block_writer_flush(step->rows, err);
}

static void teardown(void *self)
{
    sample_step *step = self;
    tb_block_writer_free(step->rows);
    tb_block_writer_free(step->quantiles);
    tb_sender_deinit(&step->rows_sender);
    tb_sender_deinit(&step->samples_sender);
    tb_key_sample_deinit(&step->sample);
}

const tb_dofn tb_range_sample_step = {
    .struct_size = sizeof(tb_dofn),
    .name = "range_sample",
    .self_size = sizeof(sample_step),
    .setup = setup,
    .process_batch = process_batch,
    .finish_bundle = finish_bundle,
    .teardown = teardown,
};
