#include "splittable.h"

#include <unistd.h>

#include "descriptor.h"
#include "edge_types.h"
#include "iterable.h"
#include "outputs.h"
#include "pardo.h"
#include "tracker.h"

enum {
    /* Nothing cancels a sleep. The runner that this stands in for does not wait at all. */
    MAX_PAUSE_MS = 100
};

typedef struct splittable {
    tb_pardo_operator pardo;
    tb_tracker tracker;
    const tb_coder *coder; /* Windowed, of KV<KV<element, restriction>, size>. */
    tb_coder own_coder;

    /* The element in hand, for a split to encode. Fixed while the tracker is active. */
    tb_value element;
    tb_window window;
    tb_envelope envelope;
    tb_arena arena;

    tb_buffer paused; /* Residuals to resume in this bundle, in `coder`. */
    int64_t pause_ms; /* The shortest delay that they asked for. */
} splittable;

/* Whole seconds, and nanoseconds that are never negative. */
static void split_time(int64_t ms, int64_t *seconds, int32_t *nanos)
{
    *seconds = ms / 1000 - (ms % 1000 < 0);
    *nanos = (int32_t)(ms - *seconds * 1000) * 1000000;
}

static ProtobufCBinaryData encode_root(const splittable *self, const tb_envelope *envelope,
                                       const tb_restriction_state *restriction, tb_arena *arena)
{
    tb_buffer encoded = {0}, root = {0};
    tb_restriction_encode(restriction, &encoded);
    tb_value paired[] = {self->element, tb_blob(encoded.data, encoded.size)};
    tb_value sized[] = {tb_nested(paired, 2),
                        tb_real(tb_range_size(restriction->range, self->tracker.available_end))};
    tb_envelope_encode(self->coder, envelope, &root);

    tb_error err;
    ProtobufCBinaryData data = {0};
    if (tb_coder_encode(self->coder->components[0], tb_nested(sized, 2), &root, &err) == TB_OK &&
        !root.failed && !encoded.failed)
        data = tb_proto_data(tb_bytes_of(tb_arena_copy(arena, root.data, root.size), root.size));
    tb_buffer_deinit(&encoded);
    tb_buffer_deinit(&root);
    return data;
}

static bool hold_watermarks(const tb_operator *op, int64_t watermark_ms, tb_arena *arena,
                            Beam__BundleApplication *root)
{
    /* The earliest time is what no watermark means, and is beyond a protobuf Timestamp. */
    if (watermark_ms <= TB_TIME_MIN_MS)
        return true;
    Beam__Timestamp *time = tb_proto_new(&beam__timestamp__descriptor, arena);
    root->output_watermarks = tb_arena_array(arena, op->transform->n_outputs, sizeof(void *));
    if (!time || !root->output_watermarks)
        return false;
    split_time(watermark_ms, &time->seconds, &time->nanos);
    for (size_t i = 0; i < op->transform->n_outputs; i++) {
        Beam__BundleApplication__OutputWatermarksEntry *entry =
            tb_proto_new(&beam__bundle_application__output_watermarks_entry__descriptor, arena);
        if (!entry)
            return false;
        entry->key = op->transform->outputs[i]->key;
        entry->value = time;
        root->output_watermarks[root->n_output_watermarks++] = entry;
    }
    return true;
}

/* The element in hand with another restriction, or NULL when memory runs out. */
static Beam__BundleApplication *make_root(const splittable *self, const tb_envelope *envelope,
                                          const tb_restriction_state *restriction, tb_arena *arena)
{
    const tb_operator *op = &self->pardo.op;
    Beam__BundleApplication *root = tb_proto_new(&beam__bundle_application__descriptor, arena);
    if (!root)
        return NULL;
    root->transform_id = (char *)op->id;
    root->input_id = (char *)tb_operator_main_tag(op);
    root->element = encode_root(self, envelope, restriction, arena);
    root->is_bounded = restriction->range.end == TB_RANGE_ENDLESS
                           ? BEAM__IS_BOUNDED__ENUM__UNBOUNDED
                           : BEAM__IS_BOUNDED__ENUM__BOUNDED;
    return root->element.data ? root : NULL;
}

/* With no watermark reported, Prism follows the timestamps of all waiting elements. So
 * there, an element that pauses takes its watermark as its timestamp. */
static bool timestamp_holds_watermark(const splittable *self)
{
    bool has_watermark =
        self->tracker.bookmark.size || self->tracker.estimator != TB_WATERMARK_NONE;
    return has_watermark && self->pardo.op.stage->runner->shares_one_watermark;
}

static Beam__DelayedBundleApplication *make_residual(const splittable *self, int64_t start,
                                                     int64_t delay_ms, tb_arena *arena)
{
    tb_restriction_state rest = tb_tracker_rest(&self->tracker, start);
    Beam__DelayedBundleApplication *residual =
        tb_proto_new(&beam__delayed_bundle_application__descriptor, arena);
    Beam__Duration *delay = tb_proto_new(&beam__duration__descriptor, arena);
    tb_envelope envelope = self->envelope;
    if (timestamp_holds_watermark(self) && !rest.bookmark.size &&
        rest.watermark_ms > envelope.timestamp_ms) {
        rest.element_ms = (tb_maybe_int){true, envelope.timestamp_ms};
        envelope.timestamp_ms = rest.watermark_ms;
    }
    Beam__BundleApplication *root = make_root(self, &envelope, &rest, arena);
    if (!residual || !delay || !root)
        return NULL;
    if (!timestamp_holds_watermark(self) &&
        !hold_watermarks(&self->pardo.op, rest.watermark_ms, arena, root))
        return NULL;
    split_time(delay_ms, &delay->seconds, &delay->nanos);
    residual->application = root;
    residual->requested_time_delay = delay_ms > 0 ? delay : NULL;
    return residual;
}

bool tb_splittable_fraction_left(const tb_operator *op, double *fraction)
{
    const tb_tracker *tracker = &((const splittable *)op)->tracker;
    if (!tracker->is_active)
        return false;
    /* An endless range always has more to come. */
    double left = tb_tracker_left(tracker) + (tracker->range.end == TB_RANGE_ENDLESS);
    *fraction = left > 0 ? left / (left + tb_tracker_done(tracker)) : 0;
    return true;
}

bool tb_splittable_split(tb_operator *op, double fraction, tb_arena *arena,
                         Beam__ProcessBundleSplitResponse *out)
{
    splittable *self = (splittable *)op;
    /* The half that was split off could report its watermark while this one still has output. */
    if (self->pardo.dofn->watermark != TB_WATERMARK_NONE && op->stage->runner->shares_one_watermark)
        return false;
    int64_t point;
    struct {
        Beam__BundleApplication *primary;
        Beam__DelayedBundleApplication *residual;
    } *roots = tb_arena_alloc(arena, sizeof *roots);
    if (!roots || !tb_tracker_cut_point(&self->tracker, fraction, &point))
        return false;
    tb_restriction_state kept = {
        {self->tracker.range.start, point}, 0, self->envelope.timestamp_ms};
    roots->primary = make_root(self, &self->envelope, &kept, arena);
    roots->residual = make_residual(self, point, 0, arena);
    if (!roots->primary || !roots->residual)
        return false;

    self->tracker.range.end = point;
    out->primary_roots = &roots->primary;
    out->residual_roots = &roots->residual;
    out->n_primary_roots = out->n_residual_roots = 1;
    return true;
}

static tb_status begin_element(splittable *self, const tb_batch *batch, size_t index, tb_error *err)
{
    tb_step *step = &self->pardo.step;
    const tb_value *paired = batch->values[index].items[0].items;
    tb_restriction_state restriction;
    TB_TRY(tb_restriction_decode(tb_value_bytes(paired[1]), &restriction, err));
    int64_t timestamp_ms =
        restriction.element_ms.present ? restriction.element_ms.value : batch->timestamps_ms[index];
    tb_pardo_enter_element(step, paired[0], timestamp_ms);

    self->element = paired[0];
    self->window = batch->window;
    self->envelope = (tb_envelope){timestamp_ms, &self->window, 1, batch->pane};
    tb_arena_reset(&self->arena);
    TB_TRY(tb_value_make_whole(step->stage->runner, &step->leaf->input_type, &self->element,
                               &self->arena, err));
    pthread_mutex_lock(&step->stage->lock);
    tb_tracker_begin(&self->tracker, &restriction);
    pthread_mutex_unlock(&step->stage->lock);
    return TB_OK;
}

static tb_status keep_paused(splittable *self, tb_error *err)
{
    const tb_tracker *tracker = &self->tracker;
    if (!self->paused.size || tracker->resume_delay_ms < self->pause_ms)
        self->pause_ms = tracker->resume_delay_ms;
    tb_restriction_state rest = tb_tracker_rest(tracker, tracker->next);
    ProtobufCBinaryData root = encode_root(self, &self->envelope, &rest, &self->arena);
    if (!root.data)
        return tb_error_nomem(err);
    tb_buffer_append(&self->paused, root.data, root.len);
    return tb_buffer_check(&self->paused, err);
}

static tb_status checkpoint(splittable *self, tb_error *err)
{
    const tb_tracker *tracker = &self->tracker;
    if (!tracker->resumes || tracker->next >= tracker->range.end)
        return TB_OK;
    if (tracker->bookmark.size)
        self->envelope.timestamp_ms = tracker->watermark_ms;
    tb_stage *stage = self->pardo.op.stage;
    if (stage->runner->repeats_side_inputs && !self->pardo.step.leaf->unbounded)
        return keep_paused(self, err);
    Beam__DelayedBundleApplication *residual =
        make_residual(self, tracker->next, tracker->resume_delay_ms, &stage->bundle_arena);
    if (!residual)
        return tb_error_nomem(err);
    tb_buffer_append(&stage->residuals, &residual, sizeof residual);
    return TB_OK;
}

static tb_status process(splittable *self, const tb_batch *batch, size_t index, tb_error *err)
{
    tb_step *step = &self->pardo.step;
    TB_TRY(begin_element(self, batch, index, err));
    const char *before = tb_step_switch(step->leaf->label);
    tb_status status = self->pardo.dofn->process(step->self, &step->context, step->element, err);
    tb_step_switch(before);
    pthread_mutex_lock(&step->stage->lock);
    self->tracker.is_active = false;
    pthread_mutex_unlock(&step->stage->lock);

    TB_TRY(tb_step_settle(step, status, err));
    TB_TRY(tb_outputs_flush(step, err));
    return checkpoint(self, err);
}

static tb_status consume(tb_operator *op, const tb_batch *batch, tb_error *err)
{
    splittable *self = (splittable *)op;
    tb_step *step = &self->pardo.step;
    tb_pardo_enter_batch(step, batch);
    for (size_t i = 0; i < batch->count; i++)
        TB_TRY(tb_step_settle(step, process(self, batch, i, err), err));
    return TB_OK;
}

static tb_status resume_one(splittable *self, tb_bytes *paused, tb_arena *arena, tb_error *err)
{
    if (tb_stage_is_cancelled(self->pardo.op.stage))
        return tb_error_cancelled(err);
    tb_envelope envelope;
    tb_value sized;
    tb_arena_reset(arena);
    TB_TRY(tb_envelope_decode(self->coder, paused, arena, &envelope, err));
    TB_TRY(tb_coder_decode(self->coder->components[0], paused, arena, &sized, err));
    tb_batch batch = {
        &sized,       &envelope.timestamp_ms, 1, envelope.timestamp_ms, envelope.windows[0],
        envelope.pane};
    return consume(&self->pardo.op, &batch, err);
}

static tb_status finish(tb_operator *op, tb_error *err)
{
    splittable *self = (splittable *)op;
    tb_arena arena = {0};
    tb_status status = TB_OK;
    while (self->paused.size && status == TB_OK) {
        tb_buffer round = self->paused;
        self->paused = (tb_buffer){0};
        if (self->pause_ms > 0)
            usleep((useconds_t)(self->pause_ms < MAX_PAUSE_MS ? self->pause_ms : MAX_PAUSE_MS) *
                   1000);
        for (tb_bytes rest = tb_buffer_bytes(&round); rest.size && status == TB_OK;)
            status = resume_one(self, &rest, &arena, err);
        tb_buffer_deinit(&round);
    }
    tb_arena_deinit(&arena);
    return status == TB_OK ? tb_pardo_finish(op, err) : status;
}

static tb_status check_input(tb_operator *op, const tb_type *type, tb_error *err)
{
    tb_field fields[4];
    tb_type expected = tb_sized_type(((splittable *)op)->pardo.step.leaf->input_type, fields);
    return tb_expect_type(type, &expected, err);
}

/* A runner reads a residual as it would write this step's input. */
static tb_status choose_coder(splittable *self, tb_error *err)
{
    const tb_operator *op = &self->pardo.op;
    const char *tag = tb_operator_main_tag(op);
    tb_encoding encoding;
    TB_TRY(tb_operator_encoding(op, tag, &encoding, err));
    self->own_coder = (tb_coder){.kind = TB_CODER_WINDOWED_VALUE,
                                 .components = {encoding.element, encoding.window},
                                 .type = encoding.element->type};
    const tb_coder *wire_coder = tb_operator_input(op, tag)->wire_coder;
    self->coder = wire_coder ? wire_coder : &self->own_coder;
    return check_input(&self->pardo.op, &self->coder->type, err);
}

static tb_status setup(tb_operator *op, tb_error *err)
{
    TB_TRY(choose_coder((splittable *)op, err));
    TB_TRY(tb_outputs_offer(&((splittable *)op)->pardo.step, err));
    return tb_pardo_setup(op, err);
}

static void report(tb_operator *op, tb_report *out)
{
    const tb_tracker *tracker = &((splittable *)op)->tracker;
    if (tracker->is_active)
        tb_report_work(out, op->id, tb_tracker_done(tracker), tb_tracker_left(tracker));
}

static void deinit(tb_operator *op)
{
    tb_arena_deinit(&((splittable *)op)->arena);
    tb_buffer_deinit(&((splittable *)op)->paused);
    tb_pardo_deinit(op);
}

static const tb_operator_ops splittable_ops = {.setup = setup,
                                               .start = tb_pardo_start,
                                               .check_input = check_input,
                                               .consume = consume,
                                               .finish = finish,
                                               .report = report,
                                               .deinit = deinit};

bool tb_is_splittable(const tb_operator *op)
{
    return op->ops == &splittable_ops;
}

static tb_status init(tb_operator *op, tb_error *err)
{
    splittable *self = (splittable *)op;
    op->ops = &splittable_ops;
    TB_TRY(tb_pardo_bind(&self->pardo, err));
    if (!self->pardo.dofn->initial_range || !self->pardo.dofn->process)
        return tb_error_set(err, TB_INVALID, "its DoFn is not splittable");
    self->tracker.estimator = self->pardo.dofn->watermark;
    self->tracker.is_indivisible = self->pardo.dofn->indivisible;
    self->pardo.step.tracker = &self->tracker;
    return tb_outputs_init(&self->pardo.step, err);
}

const tb_operator_kind tb_splittable_kinds[] = {
    {TB_SPLITTABLE_URN, sizeof(splittable), init},
    {0},
};
