/* The bounded read. A task of one partition has its offsets as the restriction, which the runner
 * may split. Under `num_readers` or `positions_output` it must not, and the restriction is [0, 1).
 */
#include <inttypes.h>

#include "kafka/read/reader.h"
#include "util/clock.h"

enum {
    WAIT_MS = 100
};

static bool may_split(const tb_kafka_read_options *options)
{
    return !options->num_readers && !options->positions_output;
}

static tb_status initial_range(void *opaque, tb_context *ctx, tb_value task, tb_range *range,
                               int64_t *piece_size, tb_error *err)
{
    (void)piece_size;
    tb_kafka_reader *self = opaque;
    TB_TRY(tb_kafka_task_decode(task, &self->task, err));
    const tb_kafka_cursor *only = self->task.cursors.items;
    *range = may_split(ctx->options) ? (tb_range){only->next, only->end} : (tb_range){0, 1};
    return TB_OK;
}

static tb_status read_partition(tb_kafka_reader *self, tb_context *ctx, tb_kafka_cursor *cursor,
                                tb_error *err)
{
    tb_kafka_client *client = &self->feeds.client;
    int64_t moved_ms = tb_clock_steady_ms();
    while (cursor->next < cursor->end) {
        int64_t before = cursor->next;
        tb_kafka_feed *feed;
        TB_TRY(tb_kafka_read_batch(self, ctx, cursor, WAIT_MS, &feed, err));
        if (self->claims_offsets)
            cursor->end = tb_restriction(ctx).end;
        if (cursor->next > before)
            moved_ms = tb_clock_steady_ms();
        else if (tb_clock_steady_ms() - moved_ms > tb_kafka_ms(client->options->max_outage_seconds))
            return tb_kafka_fail(client, RD_KAFKA_RESP_ERR__TIMED_OUT, err,
                                 "waiting for offset %" PRId64 " of topic '%s', partition %" PRId64,
                                 cursor->next, cursor->topic, cursor->partition);
    }
    tb_kafka_feeds_close_before(&self->feeds, INT64_MAX);
    return TB_OK;
}

static tb_status process(void *opaque, tb_context *ctx, tb_value task, tb_error *err)
{
    tb_kafka_reader *self = opaque;
    const tb_kafka_read_options *options = ctx->options;
    tb_kafka_cursors *cursors = &self->task.cursors;
    TB_TRY(tb_kafka_task_decode(task, &self->task, err));
    self->claims_offsets = may_split(options);
    if (self->claims_offsets) {
        cursors->items->next = tb_restriction(ctx).start;
        cursors->items->end = tb_restriction(ctx).end;
    } else if (!tb_claim(ctx, 0)) {
        return TB_OK;
    }
    if (!self->feeds.client.handle)
        TB_TRY(
            tb_kafka_open(&self->feeds.client, ctx->host, &options->kafka, TB_KAFKA_READER, err));
    for (size_t i = 0; i < cursors->count; i++) {
        TB_TRY(read_partition(self, ctx, &cursors->items[i], err));
        TB_TRY(tb_kafka_emit_cursor(ctx, &cursors->items[i], err));
    }
    return TB_OK;
}

const tb_dofn tb_kafka_range_dofn = {
    .struct_size = sizeof(tb_dofn),
    .name = "read_range",
    .self_size = sizeof(tb_kafka_reader),
    .setup = tb_kafka_reader_setup,
    .start_bundle = tb_kafka_reader_start_bundle,
    .process = process,
    .teardown = tb_kafka_reader_teardown,
    .initial_range = initial_range,
};
