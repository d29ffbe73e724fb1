/* The steps that look each row up in a broadcast table. They fuse with the steps on either side. */
#include "columns/to_rows.h"
#include "common/order.h"
#include "common/planned.h"
#include "join/column_lookup.h"
#include "join/steps.h"

enum {
    MAX_PLACES = 1024
};

typedef struct place {
    tb_window window;
    tb_pane pane;
} place;

typedef struct lookup_step {
    tb_join_step base; /* Its side is the one that is looked up. */
    bool is_pinned;
    tb_column_lookup *columns;

    /* The rest is for rows that keep their times. */
    /* Of the rows sent since the last drain. A table that has spilled is read whole at each drain,
     * so rows of many windows must be able to wait for the same one. */
    place places[MAX_PLACES];
    size_t place_count;
    tb_value *stamped_fields;
    tb_value stamped_rows[TB_BATCH_ROWS];
    int64_t timestamps_ms[TB_BATCH_ROWS];
} lookup_step;

static tb_status start(lookup_step *step, bool keeps_times, tb_context *ctx, tb_join_sink sink,
                       tb_error *err)
{
    tb_join_step *base = &step->base;
    TB_TRY(tb_join_step_init(base, ctx, err));
    TB_TRY(tb_check_planned(ctx->input_type, &base->layout.exchange.sides[base->side].row, err));
    if (keeps_times)
        TB_TRY(tb_join_layout_stamp(&base->layout, ctx->host, base->side, err));
    TB_TRY(tb_join_step_make_task(base, sink, err));
    for (uint32_t i = 0; i < ctx->input_type->field_count; i++)
        if (!tb_join_task_columns(base->task, base->side)[i])
            tb_skip_field(ctx, i);
    return TB_OK;
}

/* The table is kept from one bundle to the next. */
static tb_status pin_table(lookup_step *step, tb_error *err)
{
    tb_join_step *base = &step->base;
    if (step->is_pinned)
        return TB_OK;
    step->is_pinned = true;
    TB_TRY(tb_join_step_reset(base, err));
    TB_TRY(tb_broadcast_receive(base->ctx, 0, tb_join_step_add, base, err));
    return tb_join_task_pin(base->task, !base->side, err);
}

static tb_status drain(lookup_step *step, tb_error *err)
{
    if (step->is_pinned)
        TB_TRY(tb_join_task_drain(step->base.task, err));
    step->place_count = 0;
    return TB_OK;
}

static tb_status finish_bundle(void *self, tb_context *ctx, tb_error *err)
{
    (void)ctx;
    TB_TRY(drain(self, err));
    tb_join_step_report(self);
    return TB_OK;
}

static tb_status emit_table_rows(void *ctx, const tb_value *rows, size_t count, tb_error *err)
{
    tb_window window = tb_global_window();
    return tb_emit_batch(
        ctx, 0, &(tb_batch){rows, NULL, count, window.end_ms - 1, window, tb_no_pane()}, err);
}

static tb_status table_setup(void *self, tb_context *ctx, tb_error *err)
{
    return start(self, false, ctx, (tb_join_sink){emit_table_rows, ctx}, err);
}

static tb_status table_batch(void *self, tb_context *ctx, const tb_batch *batch, tb_error *err)
{
    (void)ctx;
    lookup_step *step = self;
    TB_TRY(pin_table(step, err));
    for (size_t done = 0; done < batch->count; done += TB_BATCH_ROWS)
        TB_TRY(tb_join_task_send_rows(step->base.task, batch->values + done,
                                      tb_next_batch_size(done, batch->count), err));
    return TB_OK;
}

static tb_status send_rows(void *task, const tb_value *rows, size_t count, tb_error *err)
{
    return tb_join_task_send_rows(task, rows, count, err);
}

/* Goes over to rows, for good, at the first columns that cannot be passed on whole. */
static tb_status table_columns(void *self, tb_context *ctx, const tb_columns *columns,
                               tb_error *err)
{
    lookup_step *step = self;
    tb_join_task *task = step->base.task;
    TB_TRY(pin_table(step, err));
    if (!step->columns && !tb_join_task_defers(task))
        TB_TRY(tb_column_lookup_new(ctx->host, tb_join_task_matcher(task), &step->columns, err));

    tb_window window = tb_global_window();
    size_t done = 0, length = (size_t)columns->array->length;
    for (size_t count; step->columns && done < length; done += count) {
        count = tb_next_batch_size(done, length);
        tb_arrow_array slice = tb_array_slice(columns->array, done, count);
        tb_columns joined = {tb_column_lookup_run(step->columns, &slice), NULL, window.end_ms - 1,
                             window, tb_no_pane()};
        if (!joined.array)
            break;
        tb_join_task_count_rows(task, count);
        TB_TRY(tb_emit_columns(ctx, 0, &joined, err));
    }
    if (done == length)
        return TB_OK;
    tb_decline_columns(ctx);
    tb_arrow_array rest = tb_array_slice(columns->array, done, length - done);
    return tb_batch_visit_rows(ctx->input_type, tb_join_task_columns(task, step->base.side), &rest,
                               send_rows, task, err);
}

const tb_dofn tb_join_table_lookup_step = {
    .struct_size = sizeof(tb_dofn),
    .name = "look_up_table_rows",
    .self_size = sizeof(lookup_step),
    .setup = table_setup,
    .process_batch = table_batch,
    .process_columns = table_columns,
    .finish_bundle = finish_bundle,
    .teardown = tb_join_step_deinit,
};

static int64_t stamp_of(tb_value row, int stamp)
{
    return row.items[row.size + stamp].i64;
}

static tb_status emit_timed_rows(void *self, const tb_value *rows, size_t count, tb_error *err)
{
    lookup_step *step = self;
    for (size_t run; count; rows += run, count -= run) {
        int64_t number = stamp_of(rows[0], TB_STAMP_PLACE);
        for (run = 0; run < count && stamp_of(rows[run], TB_STAMP_PLACE) == number; run++)
            step->timestamps_ms[run] = stamp_of(rows[run], TB_STAMP_TIMESTAMP);
        const place *where = &step->places[number];
        tb_batch batch = {rows,          step->timestamps_ms,          run, step->timestamps_ms[0],
                          where->window, tb_order_disturb(where->pane)};
        TB_TRY(tb_emit_batch(step->base.ctx, 0, &batch, err));
    }
    return TB_OK;
}

static tb_status timed_setup(void *self, tb_context *ctx, tb_error *err)
{
    lookup_step *step = self;
    TB_TRY(start(step, true, ctx, (tb_join_sink){emit_timed_rows, step}, err));
    size_t width = ctx->input_type->field_count + TB_STAMP_COUNT;
    step->stamped_fields = tb_alloc(ctx->host, TB_BATCH_ROWS * width, sizeof(tb_value));
    return step->stamped_fields ? TB_OK : tb_error_nomem(err);
}

static void stamp_rows(lookup_step *step, const tb_batch *batch, size_t place_number, size_t first,
                       size_t count)
{
    size_t width = step->base.ctx->input_type->field_count + TB_STAMP_COUNT;
    for (size_t i = 0; i < count; i++) {
        tb_value *fields = step->stamped_fields + i * width;
        tb_value *stamps = fields + width - TB_STAMP_COUNT;
        memcpy(fields, batch->values[first + i].items, (width - TB_STAMP_COUNT) * sizeof *fields);
        stamps[TB_STAMP_TIMESTAMP] = tb_integer(batch->timestamps_ms[first + i]);
        stamps[TB_STAMP_PLACE] = tb_integer((int64_t)place_number);
        step->stamped_rows[i] = tb_nested(fields, width);
    }
}

static bool same_pane(tb_pane a, tb_pane b)
{
    return a.index == b.index && a.on_time_index == b.on_time_index && a.timing == b.timing &&
           a.is_first == b.is_first && a.is_last == b.is_last;
}

static tb_status find_place(lookup_step *step, const tb_batch *batch, size_t *number, tb_error *err)
{
    for (*number = step->place_count; *number > 0;) {
        const place *known = &step->places[--*number];
        if (tb_window_equal(known->window, batch->window) && same_pane(known->pane, batch->pane))
            return TB_OK;
    }
    if (step->place_count == MAX_PLACES || !tb_join_task_defers(step->base.task))
        TB_TRY(drain(step, err));
    *number = step->place_count++;
    step->places[*number] = (place){batch->window, batch->pane};
    return TB_OK;
}

static tb_status timed_batch(void *self, tb_context *ctx, const tb_batch *batch, tb_error *err)
{
    (void)ctx;
    lookup_step *step = self;
    size_t place_number;
    TB_TRY(pin_table(step, err));
    TB_TRY(find_place(step, batch, &place_number, err));
    for (size_t done = 0; done < batch->count; done += TB_BATCH_ROWS) {
        size_t count = tb_next_batch_size(done, batch->count);
        stamp_rows(step, batch, place_number, done, count);
        TB_TRY(tb_join_task_send_rows(step->base.task, step->stamped_rows, count, err));
    }
    return TB_OK;
}

const tb_dofn tb_join_timed_lookup_step = {
    .struct_size = sizeof(tb_dofn),
    .name = "look_up_timed_rows",
    .self_size = sizeof(lookup_step),
    .setup = timed_setup,
    .process_batch = timed_batch,
    .finish_bundle = finish_bundle,
    .teardown = tb_join_step_deinit,
};
