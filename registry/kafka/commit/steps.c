/* The steps of commit_kafka_offsets. */
#include "common/params.h"
#include "kafka/commit/commit.h"
#include "kafka/commit/group.h"
#include "kafka/commit/ledger.h"
#include "streams/positions.h"
#include "util/clock.h"

enum {
    RETRY_MS = 1000
};

typedef struct committer {
    tb_kafka_client client;
    tb_kafka_ledger ledger;
    tb_kafka_task task; /* Cursors travel as a task. */
    tb_buffer saved;
} committer;

static void teardown(void *opaque)
{
    committer *self = opaque;
    tb_kafka_close(&self->client);
    tb_kafka_ledger_deinit(&self->ledger);
    tb_kafka_task_deinit(&self->task);
    tb_buffer_deinit(&self->saved);
}

static tb_status keep_cursor(void *opaque, tb_context *ctx, tb_value position, tb_error *err)
{
    committer *self = opaque;
    const tb_value *fields = position.items;
    if (!fields[TB_POSITION_FIRST].is_null)
        return TB_OK;
    tb_kafka_cursor cursor = {.partition = fields[TB_POSITION_PARTITION].i64,
                              .next = fields[TB_POSITION_NEXT].i64,
                              .watermark_ms = fields[TB_POSITION_WATERMARK_MS].i64,
                              .latest_ms = fields[TB_POSITION_LATEST_MS].i64,
                              .done_offset = fields[TB_POSITION_DONE_OFFSET].i64,
                              .done_ms = fields[TB_POSITION_DONE_MS].i64};
    snprintf(cursor.topic, sizeof cursor.topic, "%.*s", (int)fields[TB_POSITION_SOURCE].size,
             fields[TB_POSITION_SOURCE].data);
    self->task.cursors.count = 0;
    TB_TRY(tb_kafka_cursors_add(&self->task.cursors, &cursor, err));
    tb_value pair[2] = {tb_text("")};
    TB_TRY(tb_kafka_task_encode(&self->task, &pair[1], err));
    return tb_emit(ctx, tb_nested(pair, 2), err);
}

static tb_status await_setup(void *self, tb_context *ctx, tb_error *err)
{
    (void)self, (void)err;
    for (uint32_t i = 0; ctx->input_type->kind == TB_ROW && i < ctx->input_type->field_count; i++)
        tb_skip_field(ctx, i);
    return TB_OK;
}

static tb_status drop(void *self, tb_context *ctx, const tb_batch *batch, tb_error *err)
{
    (void)self, (void)ctx, (void)batch, (void)err;
    return TB_OK;
}

static tb_status commit(committer *self, tb_context *ctx, tb_kafka_cursors cursors, bool *may_pass,
                        tb_error *err)
{
    *may_pass = false;
    if (!self->client.handle)
        TB_TRY(tb_kafka_open(&self->client, ctx->host, ctx->options, TB_KAFKA_GROUP_CLIENT, err));
    TB_TRY(tb_kafka_group_commit(&self->client, cursors, may_pass, err));
    *may_pass = false;
    for (size_t i = 0; i < cursors.count; i++) {
        const tb_kafka_cursor *cursor = &cursors.items[i];
        const tb_value fields[] = {tb_text(cursor->topic), tb_integer(cursor->partition),
                                   tb_integer(cursor->next)};
        TB_TRY(tb_emit(ctx, tb_nested(fields, TB_COUNT(fields)), err));
    }
    return TB_OK;
}

static tb_status commit_batch(void *opaque, tb_context *ctx, tb_value grouped, tb_error *err)
{
    committer *self = opaque;
    tb_kafka_cursors *ends = &self->ledger.chosen;
    ends->count = 0;
    tb_cursor *values;
    TB_TRY(tb_cursor_open(ctx, grouped.items[1], &values, err));
    for (size_t count = 1; count > 0;) {
        const tb_value *tasks;
        TB_TRY(tb_cursor_next(ctx, values, &tasks, &count, err));
        for (size_t i = 0; i < count; i++) {
            TB_TRY(tb_kafka_task_decode(tasks[i], &self->task, err));
            TB_TRY(tb_kafka_cursors_add(ends, self->task.cursors.items, err));
        }
    }
    const tb_kafka_options *options = ctx->options;
    int64_t deadline_ms = tb_clock_steady_ms() + tb_kafka_ms(options->max_outage_seconds);
    for (bool may_pass;; tb_clock_sleep_ms(RETRY_MS)) {
        tb_status status = commit(self, ctx, *ends, &may_pass, err);
        if (!may_pass || tb_clock_steady_ms() >= deadline_ms)
            return status;
    }
}

static tb_status stream_setup(void *opaque, tb_context *ctx, tb_error *err)
{
    tb_window_fn *windows = &((committer *)opaque)->ledger.windows;
    tb_params in =
        tb_params_open(ctx->params, TB_KAFKA_COMMIT_PARAMS_VERSION, TB_KAFKA_COMMIT_PARAMS_VERSION);
    windows->size_ms = tb_params_integer(&in);
    windows->offset_ms = tb_params_integer(&in);
    TB_TRY(tb_params_check(&in, err));
    return windows->size_ms > 0 ? TB_OK : tb_error_set(err, TB_INVALID, "its windows have no size");
}

static tb_status load(committer *self, tb_context *ctx, tb_error *err)
{
    tb_value saved;
    TB_TRY(tb_state_read(ctx, 0, &saved, err));
    return tb_kafka_ledger_load(&self->ledger,
                                saved.is_null ? tb_bytes_of("", 0) : tb_value_bytes(saved), err);
}

static tb_status save(committer *self, tb_context *ctx, int64_t timer_ms, tb_error *err)
{
    self->saved.size = 0;
    tb_kafka_ledger_save(&self->ledger, &self->saved);
    TB_TRY(tb_buffer_check(&self->saved, err));
    TB_TRY(tb_state_add(ctx, 0, tb_blob(self->saved.data, self->saved.size), err));
    int64_t wake_ms = self->ledger.wake_ms;
    return wake_ms != timer_ms && wake_ms < TB_GLOBAL_WINDOW_END_MS
               ? tb_timer_set(ctx, 0, wake_ms, err)
               : TB_OK;
}

static tb_status add_cursor(void *opaque, tb_context *ctx, tb_value pair, tb_error *err)
{
    committer *self = opaque;
    TB_TRY(load(self, ctx, err));
    int64_t timer_ms = self->ledger.wake_ms;
    TB_TRY(tb_kafka_task_decode(pair.items[1], &self->task, err));
    TB_TRY(tb_kafka_ledger_add(&self->ledger, self->task.cursors.items, err));
    return save(self, ctx, timer_ms, err);
}

/* An outage that lasts is the reader's to report. */
static tb_status on_written(void *opaque, tb_context *ctx, uint32_t timer, tb_value key,
                            int64_t fire_ms, tb_error *err)
{
    (void)timer, (void)key;
    committer *self = opaque;
    tb_kafka_ledger *ledger = &self->ledger;
    TB_TRY(load(self, ctx, err));
    if (fire_ms < ledger->wake_ms) /* It was moved while it was already on its way. */
        return save(self, ctx, TB_KAFKA_NEVER, err);
    bool may_pass;
    tb_status status = commit(self, ctx, ledger->chosen, &may_pass, err);
    if (may_pass) {
        tb_log(ctx->host, TB_LOG_WARNING, "%s; trying again", err->message);
        ledger->wake_ms =
            (fire_ms > ledger->watermark_ms ? fire_ms : ledger->watermark_ms) + RETRY_MS;
    } else {
        TB_TRY(status);
        TB_TRY(tb_kafka_ledger_advance(ledger, fire_ms, err));
    }
    return save(self, ctx, TB_KAFKA_NEVER, err);
}

#define COMMITTER \
    .struct_size = sizeof(tb_dofn), .self_size = sizeof(committer), .teardown = teardown

const tb_dofn tb_kafka_keep_cursors_dofn = {COMMITTER, .name = "keep_cursors",
                                            .process = keep_cursor};
const tb_dofn tb_kafka_await_dofn = {sizeof(tb_dofn), "await", .setup = await_setup,
                                     .process_batch = drop};
const tb_dofn tb_kafka_commit_batch_dofn = {COMMITTER, .name = "commit_batch",
                                            .process = commit_batch};
const tb_dofn tb_kafka_commit_stream_dofn = {COMMITTER, .name = "commit_stream",
                                             .setup = stream_setup, .process = add_cursor,
                                             .on_timer = on_written};
