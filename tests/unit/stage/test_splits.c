/* Splits, checkpoints, progress and cancellation. */
#include <pthread.h>
#include <stdatomic.h>

#include "data/wire.h"
#include "rig.h"
#include "stage/source.h"
#include "stage/tracker.h"
#include "util/clock.h"

#define NUMBERS "BIGINT NOT NULL"

/* What the hooks work with. */
static struct {
    rig *rig;
    tb_port_kind port;
    int64_t at;
    tb_desired_split desired;
    const Beam__ProcessBundleSplitResponse *split;
    const Beam__ProcessBundleProgressResponse *progress;
} probe;

static const Beam__ProcessBundleSplitResponse *ask_for_split(tb_arena *arena)
{
    Beam__ProcessBundleSplitRequest__DesiredSplitsEntry entry =
        BEAM__PROCESS_BUNDLE_SPLIT_REQUEST__DESIRED_SPLITS_ENTRY__INIT;
    entry.key = (char *)rig_port_id(probe.rig, probe.port);
    entry.value = &probe.desired;
    Beam__ProcessBundleSplitRequest request = BEAM__PROCESS_BUNDLE_SPLIT_REQUEST__INIT;
    request.desired_splits = (Beam__ProcessBundleSplitRequest__DesiredSplitsEntry *[]){&entry};
    request.n_desired_splits = 1;
    tb_buffer packed = {0};
    tb_stage_split(probe.rig->stage, tb_proto_bytes(tb_proto_pack(&request, arena)), &packed);
    const void *response = tb_proto_unpack(&beam__process_bundle_split_response__descriptor,
                                           tb_buffer_bytes(&packed), arena);
    tb_buffer_deinit(&packed);
    return response;
}

static const Beam__ProcessBundleProgressResponse *ask_for_progress(tb_arena *arena)
{
    tb_buffer packed = {0};
    tb_stage_progress(probe.rig->stage, &packed);
    const void *response = tb_proto_unpack(&beam__process_bundle_progress_response__descriptor,
                                           tb_buffer_bytes(&packed), arena);
    tb_buffer_deinit(&packed);
    return response;
}

static void split_at_number(int64_t number)
{
    if (number != probe.at || probe.split)
        return;
    probe.progress = ask_for_progress(&probe.rig->arena);
    probe.split = ask_for_split(&probe.rig->arena);
}

static rig *prepare(const char *transform, tb_port_kind port, int64_t at, double fraction,
                    int64_t estimate)
{
    memset(&probe, 0, sizeof probe);
    probe.rig = rig_plan(transform, NULL, NUMBERS, NULL);
    probe.port = port;
    probe.at = at;
    beam__process_bundle_split_request__desired_split__init(&probe.desired);
    probe.desired.fraction_of_remainder = fraction;
    probe.desired.estimated_input_elements = estimate;
    probe_hook = split_at_number;
    rig_start(probe.rig, 0);
    return probe.rig;
}

static void add_range(rig *self, int64_t start, int64_t end)
{
    tb_buffer restriction = {0};
    tb_restriction_encode(&(tb_restriction_state){{start, end}}, &restriction);
    tb_value paired[] = {tb_integer(end), tb_blob(restriction.data, restriction.size)};
    rig_add(self, TB_PORT_RESUME, tb_nested((tb_value[]){tb_nested(paired, 2), tb_real(1)}, 2));
    tb_buffer_deinit(&restriction);
}

static void add_root(rig *self, const Beam__BundleApplication *root)
{
    tb_buffer_append(&self->input, root->element.data, root->element.len);
}

/* Runs what has been added, and checks that it gives the numbers [start, end). */
static void assert_bundle_gives(rig *self, int64_t start, int64_t end)
{
    tb_error err;
    assert_ok(rig_push(self, probe.port, &err));
    rig_finish(self);
    size_t count;
    const tb_value *outputs = rig_take_outputs(self, &count);
    assert_int_equal(count, end - start);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(outputs[i].i64, start + (int64_t)i);
}

static void add_numbers(rig *self, int64_t count)
{
    for (int64_t number = 0; number < count; number++)
        rig_add(self, TB_PORT_LOAD, tb_integer(number));
}

static void a_channel_split_gives_away_the_end_of_the_input(void **state)
{
    (void)state;
    rig *self = prepare("each", TB_PORT_LOAD, 0, 0.5, 100);
    add_numbers(self, 100);
    assert_bundle_gives(self, 0, 50);
    assert_int_equal(probe.split->channel_splits[0]->last_primary_element, 49);
    assert_int_equal(probe.split->channel_splits[0]->first_residual_element, 50);
    assert_int_equal(probe.split->n_residual_roots, 0);
    assert_int_equal(ask_for_split(&self->arena)->n_channel_splits, 0);

    rig_start(self, 0);
    add_numbers(self, 100);
    assert_bundle_gives(self, 0, 100);
    rig_free(self);
}

static void a_split_keeps_to_the_allowed_points(void **state)
{
    (void)state;
    rig *self = prepare("each", TB_PORT_LOAD, 0, 0.5, 100);
    probe.desired.allowed_split_points = (int64_t[]){0, 20, 70, 90};
    probe.desired.n_allowed_split_points = 4;
    add_numbers(self, 100);
    assert_bundle_gives(self, 0, 70);
    rig_free(self);
}

static void a_stage_with_state_is_never_split(void **state)
{
    (void)state;
    rig *self = prepare("each", TB_PORT_LOAD, 0, 0.5, 100);
    assert_int_equal(ask_for_split(&self->arena)->n_channel_splits, 1);
    rig_free(self);

    self = probe.rig = rig_plan("remember", NULL, "KV<STRING NOT NULL, " NUMBERS ">", NULL);
    rig_start(self, 0);
    assert_int_equal(ask_for_split(&self->arena)->n_channel_splits, 0);
    rig_free(self);
}

static double work(const char *urn)
{
    tb_bytes payload =
        rig_metric(probe.progress->monitoring_infos, probe.progress->n_monitoring_infos, urn, "");
    uint64_t count = 0, bits = 0;
    assert_true(tb_wire_read_big_endian(&payload, 4, &count) &&
                tb_wire_read_big_endian(&payload, 8, &bits) && count == 1);
    double amount;
    memcpy(&amount, &bits, sizeof amount);
    return amount;
}

static void an_element_splits_into_roots_that_can_run_again(void **state)
{
    (void)state;
    rig *self = prepare("range", TB_PORT_RESUME, 19, 0.5, 1);
    add_range(self, 0, 100);
    assert_bundle_gives(self, 0, 60);
    assert_int_equal(work("beam:metric:ptransform_progress:completed:v1"), 20);
    assert_int_equal(work("beam:metric:ptransform_progress:remaining:v1"), 80);
    assert_int_equal(probe.split->channel_splits[0]->last_primary_element, -1);
    assert_int_equal(probe.split->channel_splits[0]->first_residual_element, 1);
    assert_string_equal(probe.split->residual_roots[0]->application->input_id, "main");

    rig_start(self, 0);
    add_root(self, probe.split->primary_roots[0]);
    add_root(self, probe.split->residual_roots[0]->application);
    assert_bundle_gives(self, 0, 100);
    rig_free(self);
}

static void a_fraction_of_zero_stops_at_the_last_claim(void **state)
{
    (void)state;
    rig *self = prepare("range", TB_PORT_RESUME, 104, 0, 3);
    add_range(self, 0, 100);
    add_range(self, 100, 200);
    add_range(self, 200, 300);
    assert_bundle_gives(self, 0, 105);
    assert_int_equal(probe.split->channel_splits[0]->last_primary_element, 0);
    assert_int_equal(probe.split->channel_splits[0]->first_residual_element, 2);
    assert_int_equal(
        rig_number(rig_metric(probe.progress->monitoring_infos, probe.progress->n_monitoring_infos,
                              "beam:metric:data_channel:read_index:v1",
                              rig_port_id(self, TB_PORT_RESUME))),
        1);
    rig_free(self);
}

typedef struct splitter {
    atomic_bool stop;
    atomic_int count;
    tb_buffer residuals;
} splitter;

static splitter *running_splitter;

static void *keep_splitting(void *state)
{
    splitter *self = state;
    while (!self->stop) {
        tb_arena arena = {0};
        ask_for_progress(&arena);
        const Beam__ProcessBundleSplitResponse *split = ask_for_split(&arena);
        if (split->n_residual_roots > 0) {
            ProtobufCBinaryData element = split->residual_roots[0]->application->element;
            tb_buffer_append(&self->residuals, element.data, element.len);
            self->count++;
        }
        tb_arena_deinit(&arena);
    }
    return NULL;
}

static void wait_for_a_split(int64_t number)
{
    while (number == 0 && running_splitter->count == 0)
        sched_yield();
}

static void splits_from_another_thread_lose_and_repeat_nothing(void **state)
{
    (void)state;
    enum {
        END = 100000
    };
    tb_error err;
    rig *self = prepare("range", TB_PORT_RESUME, -1, 0.9, 1);
    splitter thief = {0};
    running_splitter = &thief;
    probe_hook = wait_for_a_split;
    add_range(self, 0, END);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, keep_splitting, &thief), 0);
    tb_status status = rig_push(self, TB_PORT_RESUME, &err);
    thief.stop = true;
    pthread_join(thread, NULL);
    assert_ok(status);
    rig_finish(self);

    rig_start(self, 0);
    tb_buffer_append(&self->input, thief.residuals.data, thief.residuals.size);
    assert_ok(rig_push(self, TB_PORT_RESUME, &err));
    rig_finish(self);
    size_t count;
    const tb_value *outputs = rig_take_outputs(self, &count);
    assert_int_equal(count, END);
    static bool seen[END];
    for (size_t i = 0; i < count; i++) {
        assert_false(seen[outputs[i].i64]);
        seen[outputs[i].i64] = true;
    }
    tb_buffer_deinit(&thief.residuals);
    rig_free(self);
}

static int64_t checkpoint_watermark_ms(const char *estimator)
{
    tb_error err;
    rig *self = rig_plan("ticks", &(tb_setting){"watermark", estimator}, NULL, NULL);
    rig_start(self, 0);
    rig_add(self, TB_PORT_LOAD, tb_text(""));
    assert_ok(rig_push(self, TB_PORT_LOAD, &err));
    const Beam__ProcessBundleResponse *response = rig_finish(self);
    assert_int_equal(response->n_residual_roots, 1);
    assert_int_equal(response->residual_roots[0]->requested_time_delay->nanos, 5000000);
    const Beam__BundleApplication *root = response->residual_roots[0]->application;
    assert_int_equal(root->is_bounded, BEAM__IS_BOUNDED__ENUM__UNBOUNDED);
    assert_string_equal(root->output_watermarks[0]->key, "out0");
    const Beam__Timestamp *time = root->output_watermarks[0]->value;
    int64_t watermark_ms = time->seconds * 1000 + time->nanos / 1000000;
    rig_free(self);
    return watermark_ms;
}

static void a_checkpoint_carries_the_estimated_watermark(void **state)
{
    (void)state;
    assert_int_equal(checkpoint_watermark_ms("none"), 0);
    assert_int_equal(checkpoint_watermark_ms("manual"), 4500);
    assert_int_equal(checkpoint_watermark_ms("monotonic"), 3000);
    int64_t before_ms = tb_clock_wall_ms();
    assert_true(checkpoint_watermark_ms("wall") >= before_ms);
}

/* Prism would take a reported watermark for that of every element of the step. */
static void on_prism_a_paused_element_holds_the_watermark_by_its_timestamp(void **state)
{
    (void)state;
    tb_error err;
    rig *self = rig_plan("ticks", NULL, NULL, NULL);
    rig_start(self, 0);
    self->runner.shares_one_watermark = true;
    rig_add(self, TB_PORT_LOAD, tb_text(""));
    int64_t own_ms = 0;
    assert_true(tb_wire_read_instant(&(tb_bytes){self->input.data, self->input.size}, &own_ms));
    assert_ok(rig_push(self, TB_PORT_LOAD, &err));

    for (int64_t watermark_ms = 4500; watermark_ms <= 7500; watermark_ms += 3000) {
        const Beam__BundleApplication *root = rig_finish(self)->residual_roots[0]->application;
        assert_int_equal(root->n_output_watermarks, 0);
        tb_bytes in = tb_proto_bytes(root->element), skipped, encoded = {0};
        int64_t timestamp_ms = 0;
        size_t window_and_pane_bytes = 5;
        assert_true(tb_wire_read_instant(&in, &timestamp_ms) &&
                    tb_wire_take(&in, window_and_pane_bytes, &skipped) &&
                    tb_wire_read_sized(&in, &skipped) && tb_wire_read_sized(&in, &encoded));
        assert_int_equal(timestamp_ms, watermark_ms);
        tb_restriction_state rest;
        assert_ok(tb_restriction_decode(encoded, &rest, &err));
        assert_true(rest.element_ms.present && rest.element_ms.value == own_ms);

        rig_start(self, 0);
        tb_buffer_append(&self->input, root->element.data, root->element.len);
        assert_ok(rig_push(self, TB_PORT_RESUME, &err));
    }
    rig_free(self);
}

static void a_drain_drops_only_endless_ranges(void **state)
{
    (void)state;
    tb_error err;
    rig *self = rig_plan("range", NULL, NUMBERS, NULL);
    Beam__PTransform *last = (Beam__PTransform *)rig_last_step(self, NULL)->transform;
    last->spec->urn = "beam:transform:sdf_truncate_sized_restrictions:v1";
    last->outputs[0]->value = "truncated";
    rig_start(self, 0);
    add_range(self, 0, 5);
    add_range(self, 5, TB_RANGE_ENDLESS);
    add_range(self, 6, 7);
    assert_ok(rig_push(self, TB_PORT_RESUME, &err));
    const Beam__ProcessBundleResponse *response = rig_finish(self);
    assert_int_equal(rig_number(rig_metric(response->monitoring_infos, response->n_monitoring_infos,
                                           "beam:metric:element_count:v1", "truncated")),
                     2);
    rig_free(self);
}

static void cancel_at_number(int64_t number)
{
    assert_true(number <= probe.at);
    assert_string_equal(tb_stage_current_step(), "range/Step");
    if (number == probe.at)
        tb_stage_cancel(probe.rig->stage);
}

static void a_cancelled_bundle_stops_at_once(void **state)
{
    (void)state;
    tb_error err;
    rig *self = prepare("range", TB_PORT_RESUME, 7, 0, 0);
    probe_hook = cancel_at_number;
    add_range(self, 0, TB_RANGE_ENDLESS);
    assert_int_equal(rig_push(self, TB_PORT_RESUME, &err), TB_CANCELLED);
    assert_null(tb_stage_current_step());
    rig_free(self);
}

static void a_wrong_range_or_claim_fails_the_bundle(void **state)
{
    (void)state;
    tb_error err;
    rig *self = prepare("twice", TB_PORT_LOAD, 0, 0, 0);
    rig_add(self, TB_PORT_LOAD, tb_integer(5));
    assert_fails(rig_push(self, TB_PORT_LOAD, &err), "offset 1, but the first unclaimed is 2");
    rig_free(self);

    self = prepare("range", TB_PORT_LOAD, 0, 0, 0);
    rig_add(self, TB_PORT_LOAD, tb_integer(-1));
    assert_fails(rig_push(self, TB_PORT_LOAD, &err), "its range ends at -1, before its start at 0");
    rig_free(self);
}

/* Runners' checkpoints hold such bytes, so these never change. */
static void a_restriction_saved_by_1_0_0_is_read(void **state)
{
    (void)state;
    static const char text[] = "\x01\xac\x02\xff\xff\xff\xff\xff\xff\xff\xff\x7f\x07\xa8\x46"
                               "bookmark";
    tb_bytes saved = tb_bytes_of(text, sizeof text - 1);
    tb_error err;
    tb_restriction_state got;
    assert_ok(tb_restriction_decode(saved, &got, &err));
    assert_true(got.range.start == 300 && got.range.end == TB_RANGE_ENDLESS);
    assert_true(got.piece_size == 7 && got.watermark_ms == 9000);
    assert_true(tb_bytes_equal(got.bookmark, tb_value_bytes(tb_text("bookmark"))));

    /* Writing anything else needs a new version. */
    tb_buffer again = {0};
    tb_restriction_encode(&got, &again);
    assert_true(again.data[0] != text[0] || tb_bytes_equal(tb_buffer_bytes(&again), saved));
    tb_buffer_deinit(&again);
    assert_fails(tb_restriction_decode(tb_bytes_of("\x7f", 1), &got, &err), "newer release");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_channel_split_gives_away_the_end_of_the_input),
        cmocka_unit_test(a_split_keeps_to_the_allowed_points),
        cmocka_unit_test(a_stage_with_state_is_never_split),
        cmocka_unit_test(an_element_splits_into_roots_that_can_run_again),
        cmocka_unit_test(a_fraction_of_zero_stops_at_the_last_claim),
        cmocka_unit_test(splits_from_another_thread_lose_and_repeat_nothing),
        cmocka_unit_test(a_checkpoint_carries_the_estimated_watermark),
        cmocka_unit_test(on_prism_a_paused_element_holds_the_watermark_by_its_timestamp),
        cmocka_unit_test(a_drain_drops_only_endless_ranges),
        cmocka_unit_test(a_cancelled_bundle_stops_at_once),
        cmocka_unit_test(a_wrong_range_or_claim_fails_the_bundle),
        cmocka_unit_test(a_restriction_saved_by_1_0_0_is_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
