/* The offset-range tracker and watermark estimator of a splittable DoFn's element in hand. The
 * stage's lock guards a tracker; functions that take a tb_context lock for themselves. */
#ifndef TB_STAGE_TRACKER_H
#define TB_STAGE_TRACKER_H

#include "step.h"

/* All that travels with an element. */
typedef struct tb_restriction_state {
    tb_range range;
    int64_t piece_size; /* 0 once the range has been cut. */
    int64_t watermark_ms;
    /* Here and not in the element, by which Flink finds the state that holds a residual. */
    tb_bytes bookmark;
    /* The element's own timestamp, once the runner has it under its watermark instead. */
    tb_maybe_int element_ms;
} tb_restriction_state;

struct tb_tracker {
    bool is_active;
    uint32_t estimator;
    tb_range range;
    int64_t next; /* The first offset not claimed. */
    int64_t available_end;
    _Atomic int64_t watermark_ms;
    bool resumes;
    int64_t resume_delay_ms;
    bool is_indivisible;
    tb_bytes bookmark;
};

void tb_restriction_encode(const tb_restriction_state *restriction, tb_buffer *out);
TB_MUST_CHECK tb_status tb_restriction_decode(tb_bytes bytes, tb_restriction_state *out,
                                              tb_error *err);

/* How many offsets a range holds. An endless one holds those before `available_end`. */
double tb_range_size(tb_range range, int64_t available_end);

void tb_tracker_begin(tb_tracker *tracker, const tb_restriction_state *restriction);

/* The offsets claimed so far, and the offsets left. */
double tb_tracker_done(const tb_tracker *tracker);
double tb_tracker_left(const tb_tracker *tracker);

/* Where to cut so as to keep `fraction` of what is left; false if one side would be empty. */
bool tb_tracker_cut_point(const tb_tracker *tracker, double fraction, int64_t *point);

/* The part of the range from `start` on, with the watermark as it stands. */
tb_restriction_state tb_tracker_rest(const tb_tracker *tracker, int64_t start);

/* Follows the timestamps of what the DoFn has delivered. Needs no lock. */
void tb_tracker_observe(tb_tracker *tracker, const tb_batch *batch);

/* Members of tb_context_calls. */
tb_range tb_tracker_restriction(tb_context *ctx);
bool tb_tracker_claim(tb_context *ctx, int64_t offset);
int64_t tb_tracker_claim_until(tb_context *ctx, int64_t end);
void tb_tracker_resume_later(tb_context *ctx, int64_t delay_ms);
tb_status tb_tracker_resume_with(tb_context *ctx, tb_bytes bookmark, int64_t delay_ms,
                                 tb_error *err);
tb_bytes tb_tracker_bookmark(tb_context *ctx);
void tb_tracker_set_watermark(tb_context *ctx, int64_t watermark_ms);
void tb_tracker_set_available_end(tb_context *ctx, int64_t end);

#endif
