/* The table behind tb_context, with those of its calls that have no file of their own. */
#include "descriptor.h"
#include "finalizer.h"
#include "iterable.h"
#include "outputs.h"
#include "side_inputs.h"
#include "timers.h"
#include "tracker.h"
#include "user_state.h"

static void *scratch(tb_context *ctx, size_t size)
{
    return tb_arena_alloc(tb_step_scratch(tb_step_of(ctx)), size);
}

static void skip_field(tb_context *ctx, uint32_t field)
{
    tb_step *step = tb_step_of(ctx);
    if (step->skipped_fields && field < ctx->input_type->field_count)
        step->skipped_fields[field] = true;
}

static void decline_columns(tb_context *ctx)
{
    tb_step_of(ctx)->declines_columns = true;
}

static void record_metric(tb_context *ctx, uint32_t kind, const char *name, int64_t value)
{
    tb_step *step = tb_step_of(ctx);
    tb_error err;
    tb_status status = tb_metrics_record(&step->op->metrics, kind, name, value, &err);
    if (status != TB_OK)
        tb_step_fail(step, status, &err);
}

/* Closed cursors are kept for their buffers. */
static tb_cursor *spare_cursor(tb_step *step)
{
    for (tb_cursor *cursor = step->cursors; cursor; cursor = cursor->sibling)
        if (!cursor->is_open)
            return cursor;
    tb_cursor *cursor = calloc(1, sizeof *cursor);
    if (cursor) {
        cursor->sibling = step->cursors;
        step->cursors = cursor;
    }
    return cursor;
}

static tb_status cursor_open(tb_context *ctx, tb_value iterable, tb_cursor **out, tb_error *err)
{
    tb_step *step = tb_step_of(ctx);
    *out = NULL;
    tb_cursor *cursor = spare_cursor(step);
    if (!cursor)
        return tb_error_nomem(err);
    TB_TRY(tb_cursor_start(cursor, step->stage->runner, iterable, err));
    cursor->is_open = step->holds_resources = true;
    *out = cursor;
    return TB_OK;
}

static tb_status cursor_next(tb_context *ctx, tb_cursor *cursor, const tb_value **values,
                             size_t *count, tb_error *err)
{
    *count = 0;
    if (!cursor || !cursor->is_open)
        return tb_error_set(err, TB_INVALID,
                            "the cursor is closed; one lasts only until its callback returns");
    if (tb_stage_is_cancelled(tb_step_of(ctx)->stage))
        return tb_error_cancelled(err);
    return tb_cursor_read(cursor, values, count, err);
}

static void cursor_close(tb_context *ctx, tb_cursor *cursor)
{
    (void)ctx;
    if (cursor)
        cursor->is_open = false;
}

/* A stream never ends, so what it stashed would never be freed. */
static bool stash(tb_context *ctx, tb_bytes bytes, tb_reference *out)
{
    const tb_step *step = tb_step_of(ctx);
    const tb_stash_file *file = step->stage->runner->stash;
    return file && tb_operator_is_bounded(step->op) && tb_stash_file_write(file, bytes, out);
}

static tb_status unstash(tb_context *ctx, const tb_reference *reference, tb_buffer *out,
                         tb_error *err)
{
    return tb_stash_file_read(tb_step_of(ctx)->stage->runner->stash, reference, out, err);
}

const tb_context_calls tb_step_calls = {
    .struct_size = sizeof(tb_context_calls),
    .emit = tb_outputs_emit,
    .emit_batch = tb_outputs_emit_batch,
    .scratch = scratch,
    .field_is_read = tb_outputs_field_is_read,
    .skip_field = skip_field,
    .record_metric = record_metric,
    .request_finalize = tb_finalizer_request,
    .cursor_open = cursor_open,
    .cursor_next = cursor_next,
    .cursor_close = cursor_close,
    .side_input = tb_side_inputs_read,
    .state_read = tb_user_state_read,
    .state_add = tb_user_state_add,
    .state_clear = tb_user_state_clear,
    .timer_set = tb_timers_set,
    .timer_clear = tb_timers_clear,
    .restriction = tb_tracker_restriction,
    .claim = tb_tracker_claim,
    .claim_until = tb_tracker_claim_until,
    .resume_later = tb_tracker_resume_later,
    .set_watermark = tb_tracker_set_watermark,
    .set_available_end = tb_tracker_set_available_end,
    .resume_with = tb_tracker_resume_with,
    .bookmark = tb_tracker_bookmark,
    .stash = stash,
    .unstash = unstash,
    .emit_columns = tb_outputs_emit_columns,
    .wants_columns = tb_outputs_wants_columns,
    .decline_columns = decline_columns,
};
