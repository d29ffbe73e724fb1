/* The steps of read_kafka that make tasks. */

#include "kafka/read/position.h"
#include "kafka/read/topics.h"
#include "util/clock.h"

enum {
    /* Java runners round a delay down to seconds. */
    TEST_PAUSE_MS = 2000,
    WARNED = -1,
};

typedef struct planner {
    tb_kafka_client client;
    tb_kafka_task whole;
    tb_kafka_task share;
} planner;

static void teardown(void *opaque)
{
    planner *self = opaque;
    tb_kafka_close(&self->client);
    tb_kafka_task_deinit(&self->whole);
    tb_kafka_task_deinit(&self->share);
}

static tb_status plan(void *opaque, tb_context *ctx, tb_value impulse, tb_error *err)
{
    (void)impulse;
    planner *self = opaque;
    const tb_kafka_read_options *options = ctx->options;
    bool needs_group = strcmp(options->starting_offsets, "committed") == 0;
    TB_TRY(tb_kafka_open(&self->client, ctx->host, &options->kafka,
                         needs_group ? TB_KAFKA_GROUP_CLIENT : TB_KAFKA_READER, err));
    TB_TRY(tb_kafka_find_partitions(&self->client, options, &self->whole,
                                    tb_kafka_ms(options->kafka.timeout_seconds), err));
    if (self->whole.cursors.count == 0 && options->topic_pattern) {
        tb_error_format(err, "no topic matches '%s'", options->topic_pattern);
        if (options->ending_offsets || !options->discovery_seconds)
            return TB_NOT_FOUND;
        tb_log(ctx->host, TB_LOG_WARNING, "%s yet", err->message);
    }
    TB_TRY(tb_kafka_resolve_positions(&self->client, options, self->whole.cursors, err));
    tb_value task;
    TB_TRY(tb_kafka_task_encode(&self->whole, &task, err));
    TB_TRY(tb_emit(ctx, task, err));
    teardown(self);
    return TB_OK;
}

const tb_dofn tb_kafka_plan_dofn = {sizeof(tb_dofn), "plan", sizeof(planner), .process = plan,
                                    .teardown = teardown};

/* With a cap on the readers, they share the new partitions among themselves. */
static bool readers_discover(const tb_kafka_read_options *options)
{
    return options->num_readers && options->discovery_seconds && !options->ending_offsets;
}

static tb_status emit_share(planner *self, tb_context *ctx, size_t reader, size_t readers,
                            tb_error *err)
{
    tb_kafka_task *whole = &self->whole, *share = &self->share;
    tb_kafka_task_deinit(share);
    for (size_t i = reader; i < whole->cursors.count; i += readers)
        TB_TRY(tb_kafka_cursors_add(&share->cursors, &whole->cursors.items[i], err));
    if (readers_discover(ctx->options)) {
        for (size_t i = 0; i < whole->known.count; i++)
            TB_TRY(tb_kafka_cursors_add(&share->known, &whole->known.items[i], err));
        share->searched_ms = whole->searched_ms;
        share->reader = (int64_t)reader;
        share->reader_count = (int64_t)readers;
    }
    tb_value task;
    TB_TRY(tb_kafka_task_encode(share, &task, err));
    return tb_emit(ctx, task, err);
}

static tb_status deal_cursors(planner *self, tb_context *ctx, tb_error *err)
{
    const tb_kafka_read_options *options = ctx->options;
    size_t readers = self->whole.cursors.count;
    if (options->num_readers && (uint64_t)options->num_readers < readers)
        readers = (size_t)options->num_readers;
    if (readers == 0 && readers_discover(options))
        readers = 1;
    for (size_t reader = 0; reader < readers; reader++)
        TB_TRY(emit_share(self, ctx, reader, readers, err));
    tb_counter_add(ctx, "kafka_readers", (int64_t)readers);
    self->whole.cursors.count = 0;
    return TB_OK;
}

static tb_status deal(void *opaque, tb_context *ctx, tb_value whole, tb_error *err)
{
    planner *self = opaque;
    TB_TRY(tb_kafka_task_decode(whole, &self->whole, err));
    return deal_cursors(self, ctx, err);
}

const tb_dofn tb_kafka_deal_dofn = {sizeof(tb_dofn), "deal", sizeof(planner), .process = deal,
                                    .teardown = teardown};

/* Nothing tells a worker which runner it has. But those that cannot stream, because they finish one
 * stage before they start the next, are those that resume at once when asked to pause. */
static void check_runner_paused(tb_context *ctx, tb_kafka_task *task)
{
    int64_t passed_ms = tb_clock_wall_ms() - task->paused_ms;
    if (task->paused_ms != WARNED && passed_ms >= 0 && passed_ms < TEST_PAUSE_MS * 3 / 4) {
        tb_log(ctx->host, TB_LOG_WARNING,
               "this runner seems unable to stream, so read_kafka may never give a row: use Prism "
               "or streaming Flink, or set 'ending_offsets' for a read that ends");
        task->paused_ms = WARNED;
    }
    if (task->paused_ms == WARNED)
        tb_clock_sleep_ms(1000);
}

static tb_status watch(void *opaque, tb_context *ctx, tb_value element, tb_error *err)
{
    planner *self = opaque;
    const tb_kafka_read_options *options = ctx->options;
    tb_kafka_task *task = &self->whole;
    bool discovers = options->discovery_seconds && !options->num_readers;
    TB_TRY(tb_kafka_task_resume(ctx, element, task, err));
    if (task->paused_ms) {
        check_runner_paused(ctx, task);
        if (!discovers)
            return TB_OK;
        if (!self->client.handle)
            TB_TRY(tb_kafka_open(&self->client, ctx->host, &options->kafka, TB_KAFKA_READER, err));
        TB_TRY(tb_kafka_discover(&self->client, ctx, task, err));
    }
    TB_TRY(deal_cursors(self, ctx, err));
    tb_set_watermark(ctx, tb_kafka_discovery_watermark(options, task));

    if (task->paused_ms != WARNED)
        task->paused_ms = tb_clock_wall_ms();
    int64_t pause_ms = discovers ? tb_kafka_ms(options->discovery_seconds) : 0;
    return tb_kafka_task_pause(ctx, task, pause_ms > TEST_PAUSE_MS ? pause_ms : TEST_PAUSE_MS, err);
}

tb_status tb_kafka_endless_range(void *self, tb_context *ctx, tb_value task, tb_range *range,
                                 int64_t *piece_size, tb_error *err)
{
    (void)self, (void)ctx, (void)task, (void)piece_size, (void)err;
    *range = (tb_range){0, TB_RANGE_ENDLESS};
    return TB_OK;
}

const tb_dofn tb_kafka_watch_dofn = {
    .struct_size = sizeof(tb_dofn),
    .name = "watch",
    .self_size = sizeof(planner),
    .process = watch,
    .teardown = teardown,
    .initial_range = tb_kafka_endless_range,
    .watermark = TB_WATERMARK_MANUAL,
    .indivisible = true,
};
