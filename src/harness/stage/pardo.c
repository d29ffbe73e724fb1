#include "pardo.h"

#include "descriptor.h"
#include "edge_types.h"
#include "outputs.h"
#include "own_dofns.h"
#include "side_inputs.h"
#include "timers.h"
#include "user_state.h"

static tb_status find_dofn(tb_pardo_operator *self, tb_error *err)
{
    tb_step *step = &self->step;
    const char *name = step->leaf->function;
    self->dofn = step->entry ? tb_entry_dofn(step->entry, name) : tb_own_dofn(name);
    if (!self->dofn)
        return tb_error_set(err, TB_NOT_FOUND,
                            "this worker's plugin has no DoFn '%s'; it is not the build that "
                            "expanded the pipeline, so expand it again: for a precompiled file, "
                            "with `tiebeam upgrade`",
                            name);
    step->self = tb_arena_array(&step->scope.arena, 1, self->dofn->self_size);
    return step->self ? TB_OK : tb_error_nomem(err);
}

tb_status tb_pardo_bind(tb_pardo_operator *self, tb_error *err)
{
    tb_operator *op = &self->op;
    const tb_leaf *leaf;
    TB_TRY(tb_operator_payload(op, &beam__par_do_payload__descriptor, &self->payload, err));
    TB_TRY(tb_leaf_from_spec(op, self->payload->do_fn, TB_DOFN_URN, &leaf, err));
    TB_TRY(tb_step_init(&self->step, op, leaf, err));
    TB_TRY(tb_step_settle(&self->step, find_dofn(self, err), err));
    return tb_side_inputs_init(&self->step, err);
}

static tb_status call_hook(tb_pardo_operator *self, const char *activity,
                           tb_status (*hook)(void *, tb_context *, tb_error *), tb_error *err)
{
    tb_step *step = &self->step;
    tb_step_begin(step, activity);
    if (!hook)
        return TB_OK;
    const char *before = tb_step_switch(step->leaf->label);
    tb_status status = tb_step_settle(step, hook(step->self, &step->context, err), err);
    tb_step_switch(before);
    return status == TB_OK ? tb_outputs_flush(step, err) : status;
}

tb_status tb_pardo_setup(tb_operator *op, tb_error *err)
{
    tb_pardo_operator *self = (tb_pardo_operator *)op;
    self->needs_teardown = self->dofn->teardown != NULL;
    return call_hook(self, "in setup", self->dofn->setup, err);
}

tb_status tb_pardo_start(tb_operator *op, tb_error *err)
{
    tb_pardo_operator *self = (tb_pardo_operator *)op;
    self->step.position = 0;
    self->step.open_output_count = self->step.leaf->output_count;
    tb_timers_start(&self->step);
    return call_hook(self, "in start_bundle", self->dofn->start_bundle, err);
}

tb_status tb_pardo_finish(tb_operator *op, tb_error *err)
{
    tb_pardo_operator *self = (tb_pardo_operator *)op;
    tb_step *step = &self->step;
    TB_TRY(call_hook(self, "in finish_bundle", self->dofn->finish_bundle, err));
    tb_side_inputs_forget(step);
    step->activity = "while saving its state and timers";
    TB_TRY(tb_step_settle(step, tb_user_state_commit(step, err), err));
    return tb_step_settle(step, tb_timers_commit(step, err), err);
}

void tb_pardo_deinit(tb_operator *op)
{
    tb_pardo_operator *self = (tb_pardo_operator *)op;
    tb_step *step = &self->step;
    if (self->needs_teardown) {
        const char *before = tb_step_switch(step->leaf->label);
        self->dofn->teardown(step->self);
        tb_step_switch(before);
    }
    tb_column_feed_deinit(&self->feed);
    tb_timers_deinit(step);
    tb_user_state_deinit(step);
    tb_side_inputs_deinit(step);
    tb_outputs_deinit(step);
    tb_step_deinit(step);
}

static tb_status process_each(tb_pardo_operator *self, const tb_batch *batch, tb_error *err)
{
    tb_step *step = &self->step;
    tb_status (*process)(void *, tb_context *, tb_value, tb_error *) = self->dofn->process;
    bool is_keyed = step->state || step->timers;
    /* In locals, since the compiler must assume that a plugin changes anything else. */
    const int64_t *timestamp_ms = batch->timestamps_ms;
    for (const tb_value *next = batch->values, *end = next + batch->count; next < end; next++) {
        tb_pardo_enter_element(step, *next, *timestamp_ms++);
        if (is_keyed) {
            step->key = next->is_null ? NULL : &next->items[0];
            TB_TRY(tb_step_settle(step, tb_user_state_trim(step, err), err));
        }
        TB_TRY(tb_step_settle(step, process(step->self, &step->context, *next, err), err));
    }
    return TB_OK;
}

static tb_status process_together(tb_pardo_operator *self, const tb_batch *batch, tb_error *err)
{
    tb_step *step = &self->step;
    step->span = batch->count;
    step->position += (int64_t)batch->count;
    step->context.timestamp_ms = batch->timestamp_ms;
    return tb_step_settle(step, self->dofn->process_batch(step->self, &step->context, batch, err),
                          err);
}

static bool takes_columns(const tb_operator *op)
{
    const tb_pardo_operator *self = (const tb_pardo_operator *)op;
    return self->dofn->process_columns && !self->step.declines_columns;
}

static tb_status consume_columns(tb_operator *op, const tb_type *type, const tb_columns *columns,
                                 tb_error *err)
{
    (void)type;
    tb_pardo_operator *self = (tb_pardo_operator *)op;
    tb_step *step = &self->step;
    tb_pardo_enter_batch(step, &(tb_batch){.window = columns->window, .pane = columns->pane});
    step->span = (size_t)columns->array->length;
    step->position += columns->array->length;
    step->context.timestamp_ms =
        columns->timestamps_ms ? columns->timestamps_ms[0] : columns->timestamp_ms;
    const char *before = tb_step_switch(step->leaf->label);
    tb_status status = self->dofn->process_columns(step->self, &step->context, columns, err);
    tb_step_switch(before);
    TB_TRY(tb_step_settle(step, status, err));
    return tb_outputs_flush(step, err);
}

static tb_status consume_as_columns(tb_pardo_operator *self, const tb_batch *batch, tb_error *err)
{
    tb_step *step = &self->step;
    for (size_t first = 0; first < batch->count;) {
        tb_batch rest = tb_batch_slice(batch, first, batch->count);
        tb_columns columns;
        step->activity = "to take its input as columns";
        tb_status status = tb_column_feed_take(&self->feed, step, &rest, &columns, err);
        if (status != TB_OK)
            return tb_step_fail(step, status, err);
        TB_TRY(consume_columns(&self->op, &step->leaf->input_type, &columns, err));
        first += (size_t)columns.array->length;
    }
    return TB_OK;
}

static tb_status consume(tb_operator *op, const tb_batch *batch, tb_error *err)
{
    tb_pardo_operator *self = (tb_pardo_operator *)op;
    tb_step *step = &self->step;
    if (!self->dofn->process && !self->dofn->process_batch)
        return consume_as_columns(self, batch, err);
    tb_pardo_enter_batch(step, batch);
    const char *before = tb_step_switch(step->leaf->label);
    tb_status status =
        self->dofn->process ? process_each(self, batch, err) : process_together(self, batch, err);
    tb_step_switch(before);
    step->element = tb_no_element;
    step->span = batch->count; /* What was gathered came from any of them. */
    return status == TB_OK ? tb_outputs_flush(step, err) : status;
}

static tb_status fire(tb_pardo_operator *self, uint32_t index, const tb_timer *timer,
                      tb_window window, tb_error *err)
{
    tb_step *step = &self->step;
    step->key = &timer->key;
    step->context.timestamp_ms = timer->envelope.timestamp_ms;
    step->context.window = window;
    step->context.pane = timer->envelope.pane;

    bool superseded;
    TB_TRY(tb_timers_was_changed(step, index, &superseded, err));
    if (superseded)
        return TB_OK;
    TB_TRY(tb_user_state_trim(step, err));
    const char *before = tb_step_switch(step->leaf->label);
    tb_status status =
        self->dofn->on_timer(step->self, &step->context, index, timer->key, timer->fire_ms, err);
    tb_step_switch(before);
    TB_TRY(tb_step_settle(step, status, err));
    return tb_outputs_flush(step, err);
}

static tb_status fire_all(tb_pardo_operator *self, const char *family, tb_bytes data, bool is_last,
                          tb_error *err)
{
    uint32_t index;
    TB_TRY(tb_timers_receive(&self->step, family, is_last, &index, err));
    while (data.size > 0) {
        tb_timer timer;
        TB_TRY(tb_timers_decode(&self->step, index, &data, &timer, err));
        for (size_t i = 0; !timer.cleared && i < timer.envelope.window_count; i++)
            TB_TRY(fire(self, index, &timer, timer.envelope.windows[i], err));
    }
    return TB_OK;
}

static tb_status receive(tb_operator *op, const char *timer_family, tb_bytes data, bool is_last,
                         tb_error *err)
{
    tb_pardo_operator *self = (tb_pardo_operator *)op;
    tb_step_begin(&self->step, "on a timer");
    return tb_step_settle(&self->step, fire_all(self, timer_family, data, is_last, err), err);
}

static bool reads_field(const tb_operator *op, uint32_t field)
{
    const tb_step *step = &((const tb_pardo_operator *)op)->step;
    return !step->skipped_fields || field >= step->leaf->input_type.field_count ||
           !step->skipped_fields[field];
}

/* Between two fused steps, an SDK may have given the collection a stricter coder. */
static tb_status check_input(tb_operator *op, const tb_type *type, tb_error *err)
{
    tb_step *step = &((tb_pardo_operator *)op)->step;
    const tb_coder *wire_coder = tb_operator_input(op, tb_operator_main_tag(op))->wire_coder;
    const tb_type *expected = &step->leaf->input_type;
    /* An INT and a BIGINT are the same value, but not the same array. */
    step->declines_columns |= !tb_types_share_columns(type, expected);
    return tb_step_settle(
        step, (wire_coder ? tb_expect_type : tb_expect_layout)(type, expected, err), err);
}

static tb_status setup(tb_operator *op, tb_error *err)
{
    tb_step *step = &((tb_pardo_operator *)op)->step;
    TB_TRY(tb_outputs_offer(step, err));
    TB_TRY(tb_user_state_init(step, ((tb_pardo_operator *)op)->payload, err));
    return tb_pardo_setup(op, err);
}

static tb_status init(tb_operator *op, tb_error *err)
{
    static const tb_operator_ops ops = {.setup = setup,
                                        .start = tb_pardo_start,
                                        .check_input = check_input,
                                        .consume = consume,
                                        .takes_columns = takes_columns,
                                        .consume_columns = consume_columns,
                                        .receive = receive,
                                        .finish = tb_pardo_finish,
                                        .deinit = tb_pardo_deinit,
                                        .reads_field = reads_field};
    tb_pardo_operator *self = (tb_pardo_operator *)op;
    tb_step *step = &self->step;
    op->ops = &ops;
    TB_TRY(tb_pardo_bind(self, err));
    if (self->dofn->initial_range)
        return tb_error_set(err, TB_UNSUPPORTED, "the runner did not expand this splittable DoFn");
    if (step->leaf->timer_count > 0 && !self->dofn->on_timer)
        return tb_error_set(err, TB_INVALID, "it has timers, but its DoFn has no `on_timer`");

    const tb_type *input = &step->leaf->input_type;
    bool is_stateful = step->leaf->state_count + step->leaf->timer_count > 0;
    op->stage->is_stateful |= is_stateful;
    if (input->kind != TB_KV && is_stateful)
        return tb_error_set(err, TB_INVALID, "it needs a key, but its input is not a KV");
    if (input->kind == TB_ROW) {
        step->skipped_fields = tb_arena_array(&step->scope.arena, input->field_count, sizeof(bool));
        if (!step->skipped_fields)
            return tb_error_nomem(err);
    }
    TB_TRY(tb_outputs_init(step, err));
    return tb_timers_init(step, self->payload, err);
}

const tb_operator_kind tb_pardo_kinds[] = {
    {TB_PARDO_URN, sizeof(tb_pardo_operator), init},
    {0},
};
