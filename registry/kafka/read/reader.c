#include "kafka/read/reader.h"

#include <inttypes.h>

#include "common/bad_rows.h"
#include "util/clock.h"

tb_status tb_kafka_reader_setup(void *opaque, tb_context *ctx, tb_error *err)
{
    tb_kafka_reader *self = opaque;
    if (((const tb_kafka_read_options *)ctx->options)->commit_offsets)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "release 1.0.0 expanded this read_kafka, whose `commit_offsets` could "
                            "lose rows: build the pipeline again");
    self->span[TB_POSITION_FIRST] = tb_null();
    return tb_kafka_decoder_init(&self->decoder, ctx->host, ctx->options, ctx, err);
}

tb_status tb_kafka_reader_start_bundle(void *opaque, tb_context *ctx, tb_error *err)
{
    (void)ctx, (void)err;
    ((tb_kafka_reader *)opaque)->bad = (tb_bad_tally){0};
    return TB_OK;
}

void tb_kafka_reader_teardown(void *opaque)
{
    tb_kafka_reader *self = opaque;
    tb_kafka_feeds_deinit(&self->feeds);
    tb_kafka_decoder_deinit(&self->decoder);
    tb_kafka_task_deinit(&self->task);
    tb_arena_deinit(&self->arena);
}

static tb_status find_one(tb_kafka_client *client, tb_kafka_cursor *cursor, int64_t *offset,
                          tb_error *err)
{
    rd_kafka_topic_partition_list_t *list =
        tb_kafka_cursors_list((tb_kafka_cursors){cursor, 1}, *offset);
    tb_status status =
        tb_kafka_find_offsets(client, list, tb_kafka_ms(client->options->max_outage_seconds), err);
    *offset = list->elems[0].offset;
    rd_kafka_topic_partition_list_destroy(list);
    return status;
}

static tb_status report_loss(tb_context *ctx, const tb_kafka_cursor *cursor, int64_t first,
                             int64_t end, const char *cause, tb_error *err)
{
    const tb_kafka_read_options *options = ctx->options;
    tb_error_format(err,
                    "offsets %" PRId64 " to %" PRId64 " of topic '%s', partition %" PRId64 ", %s%s",
                    first, end - 1, cursor->topic, cursor->partition, cause,
                    options->allow_data_loss ? "" : "; set 'allow_data_loss' to read on");
    if (!options->allow_data_loss)
        return TB_NOT_FOUND;
    tb_log(ctx->host, TB_LOG_WARNING, "%s", err->message);
    tb_counter_add(ctx, "kafka_lost_offsets", end - first);
    return TB_OK;
}

/* The broker has said that the cursor is outside the partition. */
static tb_status pass_lost_offsets(tb_kafka_reader *self, tb_context *ctx, tb_kafka_cursor *cursor,
                                   tb_error *err)
{
    int64_t earliest = RD_KAFKA_OFFSET_BEGINNING, latest = RD_KAFKA_OFFSET_END;
    TB_TRY(find_one(&self->feeds.client, cursor, &earliest, err));
    TB_TRY(find_one(&self->feeds.client, cursor, &latest, err));
    int64_t was = cursor->next;
    if (was < earliest) {
        if (self->claims_offsets)
            earliest = tb_claim_until(ctx, earliest);
        cursor->next = earliest < cursor->end ? earliest : cursor->end;
        return report_loss(ctx, cursor, was, cursor->next, "were deleted before they were read",
                           err);
    }
    if (was <= latest)
        return TB_OK;
    cursor->done_offset = 0;
    cursor->next = cursor->end == TB_RANGE_ENDLESS ? latest : cursor->end;
    return report_loss(ctx, cursor, latest, was,
                       "no longer exist: it was truncated, or created anew", err);
}

static tb_status handle_event(tb_kafka_reader *self, const rd_kafka_message_t *event,
                              const tb_kafka_cursor *cursor, bool *is_outside, tb_error *err)
{
    tb_kafka_client *client = &self->feeds.client;
    *is_outside |= event->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET;
    if (*is_outside || event->err == RD_KAFKA_RESP_ERR__PARTITION_EOF)
        return TB_OK;
    snprintf(client->trouble, sizeof client->trouble, "%s", rd_kafka_message_errstr(event));
    if (tb_kafka_is_passing(event->err))
        return TB_OK;
    return tb_kafka_fail(client, event->err, err,
                         "reading topic '%s', partition %" PRId64 ", offset %" PRId64,
                         cursor->topic, cursor->partition, cursor->next);
}

static tb_status report_bad(tb_kafka_reader *self, tb_context *ctx,
                            const rd_kafka_message_t *record, int64_t timestamp_ms, tb_error *err)
{
    const tb_kafka_read_options *options = ctx->options;
    char source[TB_KAFKA_TOPIC_BYTES + 64];
    snprintf(source, sizeof source, "topic '%s', partition %" PRId32 ", offset %" PRId64,
             rd_kafka_topic_name(record->rkt), record->partition, record->offset);
    const tb_value failed[] = {tb_kafka_bytes(record->key, record->key_len),
                               tb_kafka_bytes(record->payload, record->len)};
    const char *output = options->error_output;
    size_t bytes = record->key_len + record->len;
    if (output && tb_bad_tally_add(&self->bad, &options->bad_limits, 1, bytes, err) != TB_OK)
        output = NULL;
    return tb_bad_row(ctx, output, tb_nested(failed, 2), source, timestamp_ms, err);
}

static void describe(const tb_context *ctx, const tb_kafka_cursor *cursor, tb_value *position)
{
    tb_position_init(position, cursor->topic, cursor->partition, cursor->next);
    position[TB_POSITION_LATEST_MS].i64 = cursor->latest_ms;
    /* A stream's element has the timestamp that was last reported as the watermark. */
    position[TB_POSITION_WATERMARK_MS].i64 = ctx->timestamp_ms;
    position[TB_POSITION_DONE_OFFSET].i64 = cursor->done_offset;
    position[TB_POSITION_DONE_MS].i64 = cursor->done_ms;
}

tb_status tb_kafka_emit_cursor(tb_context *ctx, const tb_kafka_cursor *cursor, tb_error *err)
{
    if (!((const tb_kafka_read_options *)ctx->options)->positions_output)
        return TB_OK;
    tb_value position[TB_POSITION_FIELDS];
    describe(ctx, cursor, position);
    return tb_emit_to(ctx, ctx->output_count - 1, tb_nested(position, TB_POSITION_FIELDS), err);
}

static tb_status end_span(tb_kafka_reader *self, tb_context *ctx, tb_error *err)
{
    tb_value *span = self->span;
    if (span[TB_POSITION_FIRST].is_null)
        return TB_OK;
    tb_status status = tb_emit_at(ctx, ctx->output_count - 1, tb_nested(span, TB_POSITION_FIELDS),
                                  span[TB_POSITION_LATEST_MS].i64, err);
    span[TB_POSITION_FIRST] = tb_null();
    return status;
}

/* Two clusters may have topics of one name, whose offsets have nothing to do with each other. The
 * client has known the cluster's id since before it could fetch. */
static void name_source(tb_kafka_reader *self, const tb_kafka_cursor *cursor)
{
    rd_kafka_t *handle = self->feeds.client.handle;
    char *cluster = rd_kafka_clusterid(handle, 0);
    snprintf(self->span_source, sizeof self->span_source, "%s@%s", cursor->topic,
             cluster ? cluster : "");
    rd_kafka_mem_free(handle, cluster);
}

/* The cursor is just past the record. */
static tb_status add_to_span(tb_kafka_reader *self, tb_context *ctx, const tb_kafka_cursor *cursor,
                             int64_t timestamp_ms, tb_error *err)
{
    tb_value *span = self->span;
    if (span[TB_POSITION_FIRST].is_null || span[TB_POSITION_LATEST_MS].i64 != timestamp_ms) {
        TB_TRY(end_span(self, ctx, err));
        describe(ctx, cursor, span);
        span[TB_POSITION_SOURCE] = tb_text(self->span_source);
        span[TB_POSITION_FIRST] = tb_integer(cursor->next - 1);
        span[TB_POSITION_LATEST_MS].i64 = timestamp_ms;
    }
    span[TB_POSITION_NEXT].i64 = cursor->next;
    return TB_OK;
}

static tb_status add_row(tb_kafka_reader *self, tb_context *ctx, tb_kafka_cursor *cursor,
                         const rd_kafka_message_t *record, size_t *count, tb_error *err)
{
    int64_t timestamp_ms = rd_kafka_message_timestamp(record, NULL);
    if (timestamp_ms < 0 || timestamp_ms >= TB_GLOBAL_WINDOW_END_MS - 1)
        timestamp_ms = tb_clock_wall_ms();
    if (timestamp_ms > self->latest_ms)
        self->latest_ms = timestamp_ms;
    if (timestamp_ms > cursor->latest_ms)
        cursor->latest_ms = timestamp_ms;
    if (record->offset < cursor->done_offset && timestamp_ms < cursor->done_ms)
        return TB_OK;
    if (self->decoder.options->positions_output)
        TB_TRY(add_to_span(self, ctx, cursor, timestamp_ms, err));
    if (!record->payload && self->decoder.options->skip_tombstones)
        return TB_OK;
    tb_status status =
        tb_kafka_decode(&self->decoder, record, &self->arena, &self->rows[*count], err);
    if (status == TB_OK)
        self->timestamps_ms[(*count)++] = timestamp_ms;
    return status == TB_INVALID ? report_bad(self, ctx, record, timestamp_ms, err) : status;
}

/* How far the records take the cursor. Offsets have gaps where records were compacted or aborted,
 * and at transactions' markers, so a range ends at a later record or at the partition's end. */
static int64_t reach_of(rd_kafka_message_t *const *records, size_t count, int64_t next)
{
    while (count-- > 0) {
        const rd_kafka_message_t *record = records[count];
        if (record->err && record->err != RD_KAFKA_RESP_ERR__PARTITION_EOF)
            continue;
        int64_t reach = record->offset + !record->err;
        return reach > next ? reach : next;
    }
    return next;
}

static tb_status emit_records(tb_kafka_reader *self, tb_context *ctx, tb_kafka_cursor *cursor,
                              size_t taken, bool *is_outside, tb_error *err)
{
    int64_t reach = reach_of(self->records, taken, cursor->next);
    int64_t end = self->claims_offsets ? tb_claim_until(ctx, reach) : reach;
    end = end < cursor->end ? end : cursor->end;
    size_t count = 0, bytes = 0;
    name_source(self, cursor);
    for (size_t i = 0; i < taken; i++) {
        const rd_kafka_message_t *record = self->records[i];
        if (record->err) {
            TB_TRY(handle_event(self, record, cursor, is_outside, err));
        } else if (record->offset >= cursor->next && record->offset < end) {
            cursor->next = record->offset + 1;
            bytes += record->key_len + record->len;
            TB_TRY(add_row(self, ctx, cursor, record, &count, err));
        }
    }
    cursor->next = end;
    TB_TRY(end_span(self, ctx, err));
    tb_counter_add(ctx, "rows_read", (int64_t)count);
    tb_counter_add(ctx, "bytes_read", (int64_t)bytes);
    tb_batch batch = tb_batch_here(ctx, self->rows, count);
    batch.timestamps_ms = self->timestamps_ms;
    return count ? tb_emit_batch(ctx, 0, &batch, err) : TB_OK;
}

tb_status tb_kafka_read_batch(tb_kafka_reader *self, tb_context *ctx, tb_kafka_cursor *cursor,
                              int wait_ms, tb_kafka_feed **out, tb_error *err)
{
    TB_TRY(tb_kafka_feed_open(&self->feeds, cursor, out, err));
    size_t taken = tb_kafka_feed_take(&self->feeds, *out, wait_ms, self->records, TB_BATCH_ROWS);
    self->latest_ms = TB_TIME_MIN_MS;
    if (taken == 0)
        return TB_OK;

    bool is_outside = false;
    int64_t reach = reach_of(self->records, taken, cursor->next);
    tb_status status = emit_records(self, ctx, cursor, taken, &is_outside, err);
    for (size_t i = 0; i < taken; i++)
        rd_kafka_message_destroy(self->records[i]);
    tb_arena_reset(&self->arena);
    (*out)->next = is_outside ? -1 : reach;
    TB_TRY(status);
    return is_outside && cursor->next < cursor->end ? pass_lost_offsets(self, ctx, cursor, err)
                                                    : TB_OK;
}
