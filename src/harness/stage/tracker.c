#include "tracker.h"

#include <inttypes.h>

#include "data/wire.h"
#include "util/clock.h"

/* Runners keep restrictions in checkpoints, which a later release may read. */
enum {
    PLAIN_VERSION = 1,
    RESTRICTION_VERSION = 2 /* Adds `element_ms`. */
};

void tb_restriction_encode(const tb_restriction_state *restriction, tb_buffer *out)
{
    bool is_moved = restriction->element_ms.present;
    const int64_t numbers[] = {is_moved ? RESTRICTION_VERSION : PLAIN_VERSION,
                               restriction->range.start, restriction->range.end,
                               restriction->piece_size, restriction->watermark_ms};
    for (size_t i = 0; i < TB_COUNT(numbers); i++)
        tb_varint_put(out, (uint64_t)numbers[i]);
    if (is_moved)
        tb_varint_put(out, (uint64_t)restriction->element_ms.value);
    tb_buffer_append(out, restriction->bookmark.data, restriction->bookmark.size);
}

tb_status tb_restriction_decode(tb_bytes bytes, tb_restriction_state *out, tb_error *err)
{
    uint64_t numbers[5] = {0};
    bool complete = true;
    for (size_t i = 0; i < TB_COUNT(numbers); i++)
        complete = complete && tb_varint_take(&bytes, &numbers[i]);
    if (numbers[0] > RESTRICTION_VERSION)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "a newer release of Tiebeam wrote the restriction");
    uint64_t element_ms = 0;
    bool is_moved = numbers[0] > PLAIN_VERSION;
    complete = complete && (!is_moved || tb_varint_take(&bytes, &element_ms));
    *out = (tb_restriction_state){{(int64_t)numbers[1], (int64_t)numbers[2]},
                                  (int64_t)numbers[3],
                                  (int64_t)numbers[4],
                                  bytes,
                                  {is_moved, (int64_t)element_ms}};
    if (!complete || out->range.end < out->range.start)
        return tb_error_set(err, TB_INVALID, "the restriction is malformed");
    return TB_OK;
}

double tb_range_size(tb_range range, int64_t available_end)
{
    int64_t end = range.end == TB_RANGE_ENDLESS ? available_end : range.end;
    return end > range.start ? (double)((uint64_t)end - (uint64_t)range.start) : 0;
}

void tb_tracker_begin(tb_tracker *tracker, const tb_restriction_state *restriction)
{
    tracker->is_active = true;
    tracker->range = restriction->range;
    tracker->next = tracker->available_end = restriction->range.start;
    tracker->watermark_ms = restriction->watermark_ms;
    tracker->resumes = false;
    tracker->bookmark = restriction->bookmark;
}

double tb_tracker_done(const tb_tracker *tracker)
{
    return tb_range_size((tb_range){tracker->range.start, tracker->next}, tracker->next);
}

double tb_tracker_left(const tb_tracker *tracker)
{
    return tb_range_size((tb_range){tracker->next, tracker->range.end}, tracker->available_end);
}

bool tb_tracker_cut_point(const tb_tracker *tracker, double fraction, int64_t *point)
{
    double kept = tb_tracker_left(tracker) * fraction;
    /* Keeping nothing at all would let a runner that splits eagerly go round for ever. */
    if (tracker->next == tracker->range.start && kept < 1)
        kept = 1;
    return !tracker->is_indivisible && kept < 0x1p63 &&
           !__builtin_add_overflow(tracker->next, (int64_t)kept, point) &&
           *point < tracker->range.end;
}

tb_restriction_state tb_tracker_rest(const tb_tracker *tracker, int64_t start)
{
    int64_t watermark_ms = tracker->watermark_ms;
    int64_t now_ms = tb_clock_wall_ms();
    if (tracker->estimator == TB_WATERMARK_WALL_TIME && now_ms > watermark_ms)
        watermark_ms = now_ms;
    return (tb_restriction_state){{start, tracker->range.end}, 0, watermark_ms, tracker->bookmark};
}

static void advance_watermark(tb_tracker *tracker, int64_t watermark_ms)
{
    if (watermark_ms > tracker->watermark_ms)
        tracker->watermark_ms = watermark_ms < TB_TIME_MAX_MS ? watermark_ms : TB_TIME_MAX_MS;
}

void tb_tracker_observe(tb_tracker *tracker, const tb_batch *batch)
{
    if (tracker->estimator != TB_WATERMARK_MONOTONIC)
        return;
    int64_t latest_ms = TB_TIME_MIN_MS;
    for (size_t i = 0; i < batch->count; i++)
        if (batch->timestamps_ms[i] > latest_ms)
            latest_ms = batch->timestamps_ms[i];
    advance_watermark(tracker, latest_ms);
}

/* The tracker, with the lock held; or NULL once the bundle has failed, as it does if there is none.
 */
static tb_tracker *acquire(tb_context *ctx, const char *call)
{
    tb_step *step = tb_step_of(ctx);
    tb_error err;
    if (!step->tracker || !step->tracker->is_active)
        tb_step_fail(step,
                     tb_error_set(&err, TB_INVALID,
                                  "%s works only in `process` of a DoFn with `initial_range`",
                                  call),
                     &err);
    else if (tb_stage_is_cancelled(step->stage))
        tb_step_fail(step, tb_error_cancelled(&err), &err);
    if (step->stage->failure != TB_OK)
        return NULL;
    pthread_mutex_lock(&step->stage->lock);
    return step->tracker;
}

static void release(tb_context *ctx)
{
    pthread_mutex_unlock(&tb_step_of(ctx)->stage->lock);
}

/* After a failure, the range is what has been claimed: a DoFn then stops as it would at the end. */
static tb_range claimed_range(tb_context *ctx)
{
    const tb_tracker *tracker = tb_step_of(ctx)->tracker;
    return tracker ? (tb_range){tracker->range.start, tracker->next} : (tb_range){0, 0};
}

tb_range tb_tracker_restriction(tb_context *ctx)
{
    const tb_tracker *tracker = acquire(ctx, "tb_restriction");
    if (!tracker)
        return claimed_range(ctx);
    tb_range range = tracker->range;
    release(ctx);
    return range;
}

bool tb_tracker_claim(tb_context *ctx, int64_t offset)
{
    tb_tracker *tracker = acquire(ctx, "tb_claim");
    if (!tracker)
        return false;
    int64_t next = tracker->next;
    bool granted = offset >= next && offset < tracker->range.end;
    if (offset >= next)
        tracker->next = granted ? offset + 1 : tracker->range.end;
    release(ctx);

    if (offset < next) {
        tb_error err;
        tb_error_format(&err, "it claimed offset %" PRId64 ", but the first unclaimed is %" PRId64,
                        offset, next);
        tb_step_fail(tb_step_of(ctx), TB_INVALID, &err);
    }
    return granted;
}

int64_t tb_tracker_claim_until(tb_context *ctx, int64_t end)
{
    tb_tracker *tracker = acquire(ctx, "tb_claim_until");
    int64_t limit = tracker ? tracker->range.end : claimed_range(ctx).end;
    int64_t granted = end < limit ? end : limit;
    if (tracker) {
        if (granted > tracker->next)
            tracker->next = granted;
        release(ctx);
    }
    return granted;
}

void tb_tracker_resume_later(tb_context *ctx, int64_t delay_ms)
{
    tb_tracker *tracker = acquire(ctx, "tb_resume_later");
    if (!tracker)
        return;
    tracker->resumes = true;
    tracker->resume_delay_ms = delay_ms > 0 ? delay_ms : 0;
    release(ctx);
}

tb_status tb_tracker_resume_with(tb_context *ctx, tb_bytes bookmark, int64_t delay_ms,
                                 tb_error *err)
{
    tb_step *step = tb_step_of(ctx);
    if (!step->tracker || !step->tracker->is_indivisible || !bookmark.size)
        return tb_error_set(err, TB_INVALID,
                            "tb_resume_with needs a bookmark, and a DoFn that is `indivisible`");
    bookmark.data = tb_arena_copy(&step->stage->bundle_arena, bookmark.data, bookmark.size);
    if (!bookmark.data)
        return tb_error_nomem(err);
    step->tracker->bookmark = bookmark;
    tb_tracker_resume_later(ctx, delay_ms);
    return TB_OK;
}

tb_bytes tb_tracker_bookmark(tb_context *ctx)
{
    const tb_tracker *tracker = tb_step_of(ctx)->tracker;
    return tracker && tracker->is_active ? tracker->bookmark : (tb_bytes){0};
}

void tb_tracker_set_watermark(tb_context *ctx, int64_t watermark_ms)
{
    tb_tracker *tracker = acquire(ctx, "tb_set_watermark");
    if (!tracker)
        return;
    bool is_manual = tracker->estimator == TB_WATERMARK_MANUAL;
    if (is_manual)
        advance_watermark(tracker, watermark_ms);
    release(ctx);

    if (!is_manual) {
        tb_error err = {"tb_set_watermark needs a DoFn whose `watermark` is TB_WATERMARK_MANUAL"};
        tb_step_fail(tb_step_of(ctx), TB_INVALID, &err);
    }
}

void tb_tracker_set_available_end(tb_context *ctx, int64_t end)
{
    tb_tracker *tracker = acquire(ctx, "tb_set_available_end");
    if (!tracker)
        return;
    tracker->available_end = end;
    release(ctx);
}
