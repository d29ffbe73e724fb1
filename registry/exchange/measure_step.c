/* The first step of an adaptive exchange. It spreads one side's rows over the route tasks, counts
 * them by bucket, and sends the counts to every one of those tasks. So each can work out the same
 * plan by itself, and the graph needs no side input. */
#include "exchange/graphs.h"
#include "exchange/statistics.h"

enum {
    CACHED_WINDOWS = 16,
    /* A bucket is dealt out over the route tasks once it has an eighth of one's share. */
    HEAVY_SHARE = 8,
    MIN_HEAVY_ROWS = 16,
    /* With more route tasks, a bundle lists only the buckets that have this many times the mean. */
    MAX_TASKS_FOR_ALL_COUNTS = 64,
    LISTED_MULTIPLE = 4,
    /* In a writer's partition, beside the task. */
    DEALT = 1 << 16
};

/* A running sum. When two windows want the same counter the older sum is sent, to be added up by
 * the planner, so any number of windows fits in fixed memory. */
typedef struct counter {
    tb_window window;
    int64_t bucket;
    tb_block_size size;
} counter;

typedef struct measure_step {
    tb_exchange_spec spec;
    int side;
    uint32_t key_buckets;
    uint32_t *heap_fields; /* Those that are carried and are more than a number. */
    uint32_t heap_field_count;
    counter *counters;
    size_t counter_count; /* A power of two. */
    counter unlisted;
    uint64_t bundle_rows;
    uint32_t turn;
    tb_sender rows_sender;
    tb_sender statistics_sender;
    tb_block_writer *rows;
    tb_block_writer *statistics;
    tb_row_keys keys;
} measure_step;

static tb_status send_to_every_task(void *self, tb_window window, uint32_t partition,
                                    tb_bytes block, tb_error *err)
{
    (void)partition;
    measure_step *step = self;
    tb_bytes message;
    TB_TRY(tb_sender_wrap(&step->statistics_sender, block, &message, err));
    for (uint32_t task = 0; task < step->spec.route_tasks; task++)
        TB_TRY(tb_send_message(&step->statistics_sender, window, task, message, err));
    return TB_OK;
}

static tb_status send_rows(void *self, tb_window window, uint32_t partition, tb_bytes block,
                           tb_error *err)
{
    measure_step *step = self;
    step->rows_sender.tag = (uint8_t)(step->side | (partition & DEALT ? TB_TAG_DEALT : 0));
    return tb_send_block(&step->rows_sender, window, partition % DEALT, block, err);
}

static tb_status setup(void *self, tb_context *ctx, tb_error *err)
{
    measure_step *step = self;
    TB_TRY(tb_exchange_start_sending(ctx, &step->spec, &step->side, err));
    const tb_exchange_side *side = &step->spec.sides[step->side];
    TB_TRY(tb_exchange_accept_rows(ctx, side, err));
    if (!step->spec.route_tasks)
        return tb_error_set(err, TB_INVALID, "the step's parameters name no task");

    step->key_buckets = tb_exchange_key_buckets(&step->spec.settings);
    step->counter_count =
        (size_t)step->key_buckets * (step->key_buckets > 4096 ? 2 : CACHED_WINDOWS);
    step->counters = calloc(step->counter_count, sizeof *step->counters);
    step->heap_fields = tb_alloc(ctx->host, side->row.field_count, sizeof *step->heap_fields);
    step->rows_sender = (tb_sender){ctx};
    step->statistics_sender = (tb_sender){ctx, TB_TAG_STATISTICS};
    step->rows = tb_block_writer_new(
        &(tb_block_writer_spec){&side->row, side->is_carried, 0, send_rows, step});
    step->statistics = tb_block_writer_new(
        &(tb_block_writer_spec){&tb_statistics_row, NULL, 0, send_to_every_task, step});
    if (!step->counters || !step->heap_fields || !step->statistics || !step->rows)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < side->row.field_count; i++)
        if (side->is_carried[i] && !tb_kind_is_number(side->row.fields[i].type.kind))
            step->heap_fields[step->heap_field_count++] = i;
    return TB_OK;
}

static tb_status send_counter(measure_step *step, counter *sum, tb_error *err)
{
    if (!sum->size.rows)
        return TB_OK;
    tb_value fields[TB_STAT_FIELDS] = {tb_integer(step->side), tb_integer(sum->bucket),
                                       tb_integer((int64_t)sum->size.rows),
                                       tb_integer((int64_t)sum->size.heap_bytes)};
    sum->size = (tb_block_size){0};
    return tb_block_writer_add(step->statistics, sum->window, 0, fields, err);
}

/* Makes `sum` count this window and bucket. */
static tb_status claim(measure_step *step, counter *sum, tb_window window, int64_t bucket,
                       tb_error *err)
{
    if (sum->bucket == bucket && tb_window_equal(sum->window, window))
        return TB_OK;
    TB_TRY(send_counter(step, sum, err));
    *sum = (counter){window, bucket};
    return TB_OK;
}

static counter *counter_of(const measure_step *step, uint64_t window_hash, uint32_t bucket)
{
    return &step->counters[(window_hash + bucket) & (step->counter_count - 1)];
}

/* By key where that is even enough, so that a retried bundle sends each row to the same task. */
static uint32_t choose_partition(measure_step *step, const counter *sum)
{
    uint32_t tasks = step->spec.route_tasks;
    bool is_heavy = sum->size.rows > MIN_HEAVY_ROWS &&
                    sum->size.rows * HEAVY_SHARE * tasks > step->bundle_rows &&
                    sum->size.rows * step->key_buckets > 2 * step->bundle_rows;
    uint32_t bucket = (uint32_t)sum->bucket;
    return is_heavy ? DEALT | (bucket + step->turn++) % tasks : tb_home_task(bucket, tasks);
}

static tb_status measure_rows(measure_step *step, tb_window window, const tb_value *rows,
                              size_t count, tb_error *err)
{
    const tb_exchange_side *side = &step->spec.sides[step->side];
    const tb_row_key *keys = step->keys.items;
    uint64_t window_hash = tb_hash_integer((uint64_t)window.end_ms);
    TB_TRY(tb_row_keys_read(&step->keys, &step->spec, step->side, rows, count, err));
    /* The rows that stream past push the counters out of the cache. */
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(
            counter_of(step, window_hash, tb_key_bucket(step->key_buckets, step->side, &keys[i])));
    for (size_t i = 0; i < count; i++) {
        if (keys[i].is_null && !side->keeps_unmatched)
            continue;
        uint32_t bucket = tb_key_bucket(step->key_buckets, step->side, &keys[i]);
        counter *sum = counter_of(step, window_hash, bucket);
        TB_TRY(claim(step, sum, window, bucket, err));
        sum->size.rows++;
        step->bundle_rows++;
        for (uint32_t j = 0; j < step->heap_field_count; j++) {
            uint32_t field = step->heap_fields[j];
            sum->size.heap_bytes +=
                tb_value_heap_bytes(&side->row.fields[field].type, rows[i].items[field]);
        }
        TB_TRY(tb_block_writer_add(step->rows, window, choose_partition(step, sum), rows[i].items,
                                   err));
    }
    return TB_OK;
}

static tb_status process_batch(void *self, tb_context *ctx, const tb_batch *batch, tb_error *err)
{
    (void)ctx;
    for (size_t done = 0; done < batch->count; done += TB_BATCH_ROWS)
        TB_TRY(measure_rows(self, batch->window, batch->values + done,
                            tb_next_batch_size(done, batch->count), err));
    return TB_OK;
}

/* Counts cost bundles x buckets x route tasks, so a large job sums up its ordinary buckets. */
static tb_status report(measure_step *step, counter *sum, tb_error *err)
{
    uint64_t ordinary_rows = LISTED_MULTIPLE * (step->bundle_rows / step->key_buckets + 1);
    if (step->spec.route_tasks <= MAX_TASKS_FOR_ALL_COUNTS || sum->size.rows > ordinary_rows ||
        sum->bucket >= step->key_buckets)
        return send_counter(step, sum, err);
    TB_TRY(claim(step, &step->unlisted, sum->window, TB_EVERY_BUCKET, err));
    step->unlisted.size.rows += sum->size.rows;
    step->unlisted.size.heap_bytes += sum->size.heap_bytes;
    sum->size = (tb_block_size){0};
    return TB_OK;
}

static tb_status finish_bundle(void *self, tb_context *ctx, tb_error *err)
{
    (void)ctx;
    measure_step *step = self;
    for (size_t i = 0; i < step->counter_count; i++)
        if (step->counters[i].size.rows)
            TB_TRY(report(step, &step->counters[i], err));
    TB_TRY(send_counter(step, &step->unlisted, err));
    step->bundle_rows = step->turn = 0;
    TB_TRY(tb_block_writer_flush(step->statistics, err));
    return tb_block_writer_flush(step->rows, err);
}

static void teardown(void *self)
{
    measure_step *step = self;
    free(step->counters);
    tb_block_writer_free(step->statistics);
    tb_block_writer_free(step->rows);
    tb_sender_deinit(&step->rows_sender);
    tb_sender_deinit(&step->statistics_sender);
    tb_row_keys_deinit(&step->keys);
}

const tb_dofn tb_exchange_measure_step = {
    .struct_size = sizeof(tb_dofn),
    .name = "exchange_measure",
    .self_size = sizeof(measure_step),
    .setup = setup,
    .process_batch = process_batch,
    .finish_bundle = finish_bundle,
    .teardown = teardown,
};
