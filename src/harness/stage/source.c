#include "source.h"

#include <inttypes.h>
#include <math.h>

#include "descriptor.h"
#include "edge_types.h"
#include "sdk_boundary.h"
#include "splittable.h"
#include "util/clock.h"

/* Elements that have been taken cannot be split off, so take only about this much work at once. */
enum {
    CHUNK_TARGET_MS = 20
};

typedef struct source {
    tb_operator op;
    const tb_coder *coder;
    tb_sdk_boundary boundary;
    tb_edge *output;
    tb_operator *splittable; /* The only consumer, if it can split an element. */

    /* Under the stage's lock. Indices count the bundle's elements from 0. */
    bool running;
    int64_t last_taken;
    int64_t stop;
    bool in_one_window;

    size_t chunk_limit;
    size_t count;
    tb_arena arena;
    tb_value values[TB_BATCH_ROWS];
    int64_t timestamps_ms[TB_BATCH_ROWS];
    tb_envelope envelopes[TB_BATCH_ROWS];
} source;

static tb_status setup(tb_operator *op, tb_error *err)
{
    source *self = (source *)op;
    if (self->output && self->output->consumer_count == 1 &&
        tb_is_splittable(self->output->consumers[0]))
        self->splittable = self->output->consumers[0];
    return tb_edge_offer(self->output, &self->coder->type, err);
}

static tb_status start(tb_operator *op, tb_error *err)
{
    (void)err;
    source *self = (source *)op;
    op->open_inputs = 1;
    self->chunk_limit = 1;
    pthread_mutex_lock(&op->stage->lock);
    self->running = true;
    self->last_taken = -1;
    self->stop = INT64_MAX;
    pthread_mutex_unlock(&op->stage->lock);
    return TB_OK;
}

static tb_status decode_chunk(source *self, tb_bytes *in, tb_error *err)
{
    tb_arena_reset(&self->arena);
    tb_bytes previous = {0};
    for (self->count = 0; self->count < self->chunk_limit && in->size > 0; self->count++) {
        size_t i = self->count;
        size_t size_before = in->size;
        /* Neighbours mostly share their time, window and pane. */
        if (i > 0 && previous.size <= in->size &&
            memcmp(previous.data, in->data, previous.size) == 0) {
            self->envelopes[i] = self->envelopes[i - 1];
            *in = tb_bytes_of(in->data + previous.size, in->size - previous.size);
        } else {
            previous.data = in->data;
            TB_TRY(tb_envelope_decode(self->coder, in, &self->arena, &self->envelopes[i], err));
            previous.size = size_before - in->size;
        }
        self->timestamps_ms[i] = self->envelopes[i].timestamp_ms;
        size_before = in->size;
        TB_TRY(
            tb_coder_decode(self->coder->components[0], in, &self->arena, &self->values[i], err));
        if (i == 0 && self->output)
            tb_summary_add(&self->output->sizes, (int64_t)(size_before - in->size));
    }
    return TB_OK;
}

/* Drops from the chunk what a split has given away. */
static void take_chunk(source *self)
{
    pthread_mutex_lock(&self->op.stage->lock);
    int64_t allowed = self->stop - (self->last_taken + 1);
    if ((int64_t)self->count > allowed)
        self->count = (size_t)allowed;
    self->last_taken += (int64_t)self->count;
    self->in_one_window = self->envelopes[0].window_count == 1;
    pthread_mutex_unlock(&self->op.stage->lock);
}

static bool share_a_batch(const tb_envelope *a, const tb_envelope *b, size_t window)
{
    return window < b->window_count && tb_window_equal(a->windows[window], b->windows[window]) &&
           a->pane.is_first == b->pane.is_first && a->pane.is_last == b->pane.is_last &&
           a->pane.timing == b->pane.timing && a->pane.index == b->pane.index &&
           a->pane.on_time_index == b->pane.on_time_index;
}

/* Delivers every element in its first window, then in its second, and so on. */
static tb_status deliver_chunk(source *self, tb_error *err)
{
    const tb_batch chunk = {.values = self->values, .timestamps_ms = self->timestamps_ms};
    bool found = true;
    for (size_t window = 0; found; window++) {
        found = false;
        for (size_t first = 0, end; first < self->count; first = end) {
            const tb_envelope *envelope = &self->envelopes[first];
            end = first + 1;
            if (window >= envelope->window_count)
                continue;
            while (end < self->count && share_a_batch(envelope, &self->envelopes[end], window))
                end++;
            tb_batch batch = tb_batch_slice(&chunk, first, end);
            batch.window = envelope->windows[window];
            batch.pane = envelope->pane;
            TB_TRY(tb_edge_deliver(self->output, &batch, err));
            found = true;
        }
    }
    return TB_OK;
}

static void pace(source *self, int64_t took_ms)
{
    if (took_ms > 2 * CHUNK_TARGET_MS)
        self->chunk_limit = (self->chunk_limit + 1) / 2;
    else if (took_ms < CHUNK_TARGET_MS && self->chunk_limit * 2 <= TB_BATCH_ROWS)
        self->chunk_limit *= 2;
}

static tb_status receive(tb_operator *op, const char *timer_family, tb_bytes data, bool is_last,
                         tb_error *err)
{
    source *self = (source *)op;
    if (timer_family)
        return tb_error_set(err, TB_INVALID, "the runner sent timers to data source '%s'", op->id);
    TB_TRY(tb_sdk_boundary_check(&self->boundary, data, err));
    while (data.size > 0) {
        if (tb_stage_is_cancelled(op->stage))
            return tb_error_cancelled(err);
        tb_status status = decode_chunk(self, &data, err);
        if (status != TB_OK)
            return tb_error_wrap(err, status, "decoding element %" PRId64 " of the input '%s'",
                                 self->last_taken + 2 + (int64_t)self->count, op->id);
        take_chunk(self);
        if (self->count == 0)
            break;
        int64_t began_ms = tb_clock_steady_ms();
        TB_TRY(deliver_chunk(self, err));
        if (!self->splittable)
            pace(self, tb_clock_steady_ms() - began_ms);
    }
    if (is_last && op->open_inputs > 0) {
        op->open_inputs = 0;
        pthread_mutex_lock(&op->stage->lock);
        self->running = false;
        self->last_taken++; /* The final read index is one past the last element. */
        pthread_mutex_unlock(&op->stage->lock);
    }
    return TB_OK;
}

static void report(tb_operator *op, tb_report *out)
{
    tb_report_read_index(out, op->id, ((source *)op)->last_taken);
}

static void deinit(tb_operator *op)
{
    tb_arena_deinit(&((source *)op)->arena);
}

static const tb_operator_ops source_ops = {
    .setup = setup, .start = start, .receive = receive, .report = report, .deinit = deinit};

/* The point after `after` that is nearest to `wanted`, among those allowed; or INT64_MAX. */
static int64_t nearest_point(const tb_desired_split *desired, int64_t after, int64_t wanted)
{
    if (desired->n_allowed_split_points == 0)
        return wanted;
    int64_t best = INT64_MAX;
    for (size_t i = 0; i < desired->n_allowed_split_points; i++) {
        int64_t point = desired->allowed_split_points[i];
        if (point > after && point >= 0 && imaxabs(point - wanted) < imaxabs(best - wanted))
            best = point;
    }
    return best;
}

static bool may_split_around(const tb_desired_split *desired, int64_t index)
{
    return nearest_point(desired, -1, index) == index &&
           nearest_point(desired, -1, index + 1) == index + 1;
}

/* How many elements' worth of work to keep, given how much of the one in hand is left. */
static double work_to_keep(const source *self, const tb_desired_split *desired, double left)
{
    int64_t total = desired->estimated_input_elements;
    if (total > self->stop)
        total = self->stop;
    double waiting = fmax(0, (double)total - (double)(self->last_taken + 1));
    return (left + waiting) * fmin(fmax(desired->fraction_of_remainder, 0), 1);
}

bool tb_source_split(tb_operator *op, const tb_desired_split *desired, tb_arena *arena,
                     Beam__ProcessBundleSplitResponse *out)
{
    source *self = (source *)op;
    if (op->ops != &source_ops || !self->running)
        return false;
    struct {
        Beam__ProcessBundleSplitResponse__ChannelSplit split, *list;
    } *channel = tb_arena_alloc(arena, sizeof *channel);
    if (!channel)
        return false;

    int64_t index = self->last_taken;
    double left = index < 0 ? 0 : 0.5;
    bool divisible = self->splittable && self->in_one_window &&
                     tb_splittable_fraction_left(self->splittable, &left);
    double keep = work_to_keep(self, desired, left);

    beam__process_bundle_split_response__channel_split__init(&channel->split);
    if (divisible && keep < left && may_split_around(desired, index) &&
        tb_splittable_split(self->splittable, keep / left, arena, out)) {
        self->stop = index + 1;
        channel->split.last_primary_element = index - 1;
    } else {
        double ahead = fmin(fmax(1, round(1 - left + keep)), 0x1p62);
        int64_t stop = nearest_point(desired, index, index + (int64_t)ahead);
        if (stop >= self->stop)
            return false;
        self->stop = stop;
        channel->split.last_primary_element = stop - 1;
    }
    channel->split.transform_id = (char *)op->id;
    channel->split.first_residual_element = self->stop;
    channel->list = &channel->split;
    out->channel_splits = &channel->list;
    out->n_channel_splits = 1;
    return true;
}

static tb_status init(tb_operator *op, tb_error *err)
{
    source *self = (source *)op;
    op->ops = &source_ops;
    TB_TRY(tb_operator_port_coder(op, &self->coder, err));
    self->output = tb_operator_output(op, NULL);
    self->last_taken = -1;
    if (self->output)
        self->output->wire_coder = self->coder;
    return tb_sdk_boundary_init(&self->boundary, op, err);
}

const tb_operator_kind tb_source_kinds[] = {{TB_SOURCE_URN, sizeof(source), init}, {0}};
