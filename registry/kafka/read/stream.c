/* The unbounded read. Each turn reads what has come for a task's partitions, then hands the task
 * back with its cursors moved. The restriction only counts offsets, for progress and backlog. */
#include <inttypes.h>

#include "kafka/read/reader.h"
#include "kafka/read/topics.h"
#include "kafka/read/watermark.h"
#include "util/clock.h"

enum {
    TURN_MS = 1000,
    IDLE_WAIT_MS = 200, /* For a whole bundle, however many partitions it has. */
    BACKLOG_WAIT_MS = 100,
    CHECK_EVERY_MS = 500,
    UNUSED_FEED_MS = 30000,
};

typedef struct stream {
    tb_kafka_reader reader;
    /* On the steady clock. */
    int64_t bundle_start_ms;
    int64_t check_due_ms;
    int64_t outage_start_ms; /* 0 while the brokers answer. */

    int64_t failed_ms; /* On the wall clock: when they last did not. */
} stream;

static tb_status start_bundle(void *opaque, tb_context *ctx, tb_error *err)
{
    stream *self = opaque;
    /* The runner has given those partitions to other workers. A slow bundle proves nothing. */
    tb_kafka_feeds_close_before(&self->reader.feeds, self->bundle_start_ms - UNUSED_FEED_MS);
    self->bundle_start_ms = tb_clock_steady_ms();
    return tb_kafka_reader_start_bundle(opaque, ctx, err);
}

/* Every reader finds the same new partitions, at different times, and must agree on who has each.
 */
static bool is_own(const tb_kafka_task *task, const tb_kafka_cursor *cursor)
{
    uint32_t hash = 0;
    for (const char *at = cursor->topic; *at; at++)
        hash = hash * 31 + (uint8_t)*at;
    return (hash + cursor->partition) % task->reader_count == task->reader;
}

static tb_status adopt_new_partitions(tb_kafka_reader *reader, tb_context *ctx, tb_error *err)
{
    tb_kafka_cursors *cursors = &reader->task.cursors;
    size_t kept = cursors->count;
    TB_TRY(tb_kafka_discover(&reader->feeds.client, ctx, &reader->task, err));
    for (size_t i = kept; i < cursors->count; i++)
        if (is_own(&reader->task, &cursors->items[i]))
            cursors->items[kept++] = cursors->items[i];
    cursors->count = kept;
    return TB_OK;
}

static tb_status check_ends(stream *self, tb_context *ctx, tb_error *err)
{
    const tb_kafka_options *options = ctx->options;
    int64_t start_ms = tb_clock_steady_ms();
    if (start_ms < self->check_due_ms)
        return TB_OK;
    tb_status status = tb_kafka_feeds_check(&self->reader.feeds, TB_KAFKA_STREAM_PATIENCE_MS, err);
    int64_t now_ms = tb_clock_steady_ms();
    self->check_due_ms = now_ms + CHECK_EVERY_MS;
    /* An answer that took this long may have waited out a restart. */
    if (status != TB_OK || now_ms - start_ms > TB_KAFKA_STREAM_PATIENCE_MS / 2)
        self->failed_ms = tb_clock_wall_ms();
    if (status == TB_OK) {
        self->outage_start_ms = 0;
    } else if (!self->outage_start_ms) {
        self->outage_start_ms = start_ms;
        tb_log(ctx->host, TB_LOG_WARNING, "waiting for the brokers: %s", err->message);
    }
    return now_ms - self->outage_start_ms > tb_kafka_ms(options->max_outage_seconds) ? status
                                                                                     : TB_OK;
}

/* A time in the future counts as now, which would make the rest of a backlog late. */
static void follow_records(tb_kafka_cursor *cursor, const tb_kafka_feed *feed,
                           const tb_kafka_read_options *options, int64_t latest_ms)
{
    int64_t now_ms = tb_clock_wall_ms();
    bool may_be_behind = !feed->checked_ms || feed->end > cursor->next;
    bool is_ignored = latest_ms > now_ms && may_be_behind;
    tb_kafka_saw_records(cursor, options, is_ignored ? TB_TIME_MIN_MS : latest_ms, now_ms);
}

/* Reads until it has caught up, or nothing comes, or its time is over. Adds the offsets passed. */
static tb_status read_partition(stream *self, tb_context *ctx, tb_kafka_cursor *cursor,
                                int64_t time_ms, int64_t *passed, tb_error *err)
{
    tb_kafka_reader *reader = &self->reader;
    int64_t now_ms = tb_clock_steady_ms(), stop_ms = now_ms + time_ms;
    int64_t wait_ms = self->bundle_start_ms + IDLE_WAIT_MS - now_ms;
    for (;;) {
        int64_t before = cursor->next;
        tb_kafka_feed *feed;
        TB_TRY(
            tb_kafka_read_batch(reader, ctx, cursor, wait_ms > 0 ? (int)wait_ms : 0, &feed, err));
        if (reader->latest_ms > TB_TIME_MIN_MS)
            follow_records(cursor, feed, ctx->options, reader->latest_ms);
        if (cursor->next <= before)
            return TB_OK;
        *passed += cursor->next - before;
        if (tb_clock_steady_ms() >= stop_ms)
            return TB_OK;
        wait_ms = tb_kafka_feed_end(&reader->feeds, feed) > cursor->next ? BACKLOG_WAIT_MS : 0;
    }
}

/* Moves the watermark, and reports the backlog beyond the `claimed` offsets. */
static tb_status report(stream *self, tb_context *ctx, int64_t claimed, tb_error *err)
{
    const tb_kafka_task *task = &self->reader.task;
    int64_t watermark_ms =
        task->reader_count ? tb_kafka_discovery_watermark(ctx->options, task) : TB_TIME_MAX_MS;
    for (size_t i = 0; i < task->cursors.count; i++) {
        tb_kafka_cursor *cursor = &task->cursors.items[i];
        tb_kafka_feed *feed;
        TB_TRY(tb_kafka_feed_open(&self->reader.feeds, cursor, &feed, err));
        int64_t end = tb_kafka_feed_end(&self->reader.feeds, feed);
        tb_kafka_saw_end(cursor, ctx->options, end, feed->checked_ms, self->failed_ms);
        if (cursor->watermark_ms < watermark_ms)
            watermark_ms = cursor->watermark_ms;
        /* The next commit must cover all that the last one did. */
        if (cursor->next < cursor->done_offset && cursor->done_ms <= watermark_ms)
            watermark_ms = cursor->done_ms - 1;

        char name[TB_KAFKA_TOPIC_BYTES + 40];
        snprintf(name, sizeof name, "kafka_backlog.%s.%" PRId64, cursor->topic, cursor->partition);
        int64_t backlog = end > cursor->next ? end - cursor->next : 0;
        tb_gauge_set(ctx, name, backlog);
        claimed += backlog;
    }
    tb_set_watermark(ctx, watermark_ms);
    tb_set_available_end(ctx, claimed);
    return TB_OK;
}

static tb_status read_turn(stream *self, tb_context *ctx, int64_t *passed, tb_error *err)
{
    tb_kafka_cursors cursors = self->reader.task.cursors;
    bool is_first = tb_bookmark(ctx).size == 0;
    for (size_t i = 0; i < cursors.count; i++) {
        tb_kafka_cursor *cursor = &cursors.items[i];
        const tb_kafka_cursor before = *cursor;
        TB_TRY(read_partition(self, ctx, cursor, TURN_MS / (int64_t)cursors.count, passed, err));
        bool has_moved = cursor->next != before.next;
        if (is_first || (has_moved && before.latest_ms == TB_TIME_MIN_MS))
            TB_TRY(tb_kafka_emit_cursor(ctx, &before, err));
        /* Until the watermark has passed its records, the commit must see windows end. */
        if (has_moved || cursor->latest_ms > ctx->timestamp_ms)
            TB_TRY(tb_kafka_emit_cursor(ctx, cursor, err));
    }
    if (cursors.count == 0)
        rd_kafka_poll(self->reader.feeds.client.handle, IDLE_WAIT_MS);
    return check_ends(self, ctx, err);
}

static tb_status process(void *opaque, tb_context *ctx, tb_value element, tb_error *err)
{
    stream *self = opaque;
    const tb_kafka_read_options *options = ctx->options;
    tb_kafka_client *client = &self->reader.feeds.client;
    tb_kafka_task *task = &self->reader.task;
    TB_TRY(tb_kafka_task_resume(ctx, element, task, err));
    if (!client->handle)
        TB_TRY(tb_kafka_open(client, ctx->host, &options->kafka, TB_KAFKA_READER, err));
    if (task->reader_count)
        TB_TRY(adopt_new_partitions(&self->reader, ctx, err));

    int64_t passed = 0;
    TB_TRY(read_turn(self, ctx, &passed, err));
    TB_TRY(report(self, ctx, tb_claim_until(ctx, tb_restriction(ctx).start + passed), err));
    return tb_kafka_task_pause(ctx, task, 0, err);
}

const tb_dofn tb_kafka_stream_dofn = {
    .struct_size = sizeof(tb_dofn),
    .name = "read_stream",
    .self_size = sizeof(stream),
    .setup = tb_kafka_reader_setup,
    .start_bundle = start_bundle,
    .process = process,
    .teardown = tb_kafka_reader_teardown,
    .initial_range = tb_kafka_endless_range,
    .watermark = TB_WATERMARK_MANUAL,
    .indivisible = true,
};
