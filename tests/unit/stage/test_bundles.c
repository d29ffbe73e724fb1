/* What passes between a stage and its runner. */
#include <unistd.h>

#include "data/wire.h"
#include "rig.h"
#include "util/clock.h"

#define NUMBERS "BIGINT NOT NULL"
#define PAIRS "KV<STRING NOT NULL, BIGINT NOT NULL>"
#define TEXT_PAIRS "KV<STRING NOT NULL, STRING NOT NULL>"

static void add_pair(rig *self, const char *key, tb_value value)
{
    rig_add(self, TB_PORT_LOAD, tb_nested((tb_value[]){tb_text(key), value}, 2));
}

static const tb_value *run(rig *self, size_t expected_count)
{
    tb_error err;
    size_t count;
    assert_ok(rig_push(self, TB_PORT_LOAD, &err));
    rig_finish(self);
    const tb_value *outputs = rig_take_outputs(self, &count);
    assert_int_equal(count, expected_count);
    return outputs;
}

static void a_step_knows_which_fields_later_steps_read(void **state)
{
    (void)state;
    rig *self = rig_plan("demand", NULL, "STRUCT<a INT, b INT, c INT> NOT NULL", NULL);
    rig_start(self, 0);
    assert_memory_equal(probe_fields_read, ((bool[]){true, false, true}), 3);
    rig_free(self);
}

static void a_sink_sends_about_a_mebibyte_at_a_time(void **state)
{
    (void)state;
    rig *self = rig_plan("forward", NULL, "BYTES NOT NULL", NULL);
    rig_start(self, 0);
    static const char filler[1000];
    for (size_t i = 0; i < 3000; i++)
        rig_add(self, TB_PORT_LOAD, tb_blob(filler, sizeof filler));
    assert_true(tb_stage_wants_input(self->stage));
    run(self, 3000);
    assert_false(tb_stage_wants_input(self->stage));
    assert_in_range(self->largest_send, 1 << 20, (1 << 20) + 1100);
    rig_free(self);
}

static void metrics_start_again_with_each_bundle(void **state)
{
    (void)state;
    tb_error err;
    rig *self = rig_plan("route", NULL, NUMBERS, NULL);
    for (int64_t bundle = 0; bundle < 2; bundle++) {
        rig_start(self, 0);
        for (int64_t number = 1; number <= 3; number++)
            rig_add(self, TB_PORT_LOAD, tb_integer(10 * bundle + number));
        assert_ok(rig_push(self, TB_PORT_LOAD, &err));
        const Beam__ProcessBundleResponse *response = rig_finish(self);
        tb_bytes sizes = rig_metric(response->monitoring_infos, response->n_monitoring_infos,
                                    "beam:metric:user:distribution_int64:v1", "sizes");
        const char count_sum_min_max[] = {3, (char)(30 * bundle + 6), (char)(10 * bundle + 1),
                                          (char)(10 * bundle + 3)};
        assert_true(tb_bytes_equal(sizes, tb_bytes_of(count_sum_min_max, 4)));
    }
    rig_free(self);
}

static void nap(int64_t duration_ms)
{
    usleep((useconds_t)duration_ms * 1000);
}

static void time_goes_to_one_step_and_starts_again_with_each_bundle(void **state)
{
    (void)state;
    enum {
        NAP_MS = 200
    };
    tb_error err;
    const char *step_id;
    rig *self = rig_plan("each", NULL, NUMBERS, NULL);
    rig_last_step(self, &step_id);
    probe_hook = nap;
    for (int bundle = 0; bundle < 2; bundle++) {
        int64_t began_ms = tb_clock_steady_ms(), all_ms = 0;
        rig_start(self, 0);
        rig_add(self, TB_PORT_LOAD, tb_integer(NAP_MS));
        assert_ok(rig_push(self, TB_PORT_LOAD, &err));
        const Beam__ProcessBundleResponse *response = rig_finish(self);
        Beam__MonitoringInfo **infos = response->monitoring_infos;
        tb_bytes own =
            rig_metric(infos, response->n_monitoring_infos,
                       "beam:metric:pardo_execution_time:process_bundle_msecs:v1", step_id);
        for (size_t i = 0; i < response->n_monitoring_infos; i++)
            if (strcmp(infos[i]->urn, "beam:metric:ptransform_execution_time:total_msecs:v1") == 0)
                all_ms += rig_number(tb_proto_bytes(infos[i]->payload));
        assert_in_range(rig_number(own), NAP_MS / 2, all_ms);
        assert_in_range(all_ms, 0, tb_clock_steady_ms() - began_ms + NAP_MS / 2);
    }
    rig_free(self);
}

/* The numbers 1000 to 1099, of two bytes each, in pages that cut some of them in half. */
static void serve_numbers(rig *self, tb_buffer *numbers)
{
    for (uint64_t number = 1000; number < 1100; number++)
        tb_varint_put(numbers, number);
    self->state = tb_buffer_bytes(numbers);
    self->page_size = 7;
}

static void add_state_backed_group(rig *self)
{
    add_pair(self, "a", tb_nested(NULL, 0));
    self->input.size -= 4;
    tb_wire_write_big_endian(&self->input, 4, UINT32_MAX);
    tb_buffer_append(&self->input, "\x01\x05", 2); /* One element comes inline. */
    tb_varint_put(&self->input, UINT64_MAX);
    tb_wire_write_sized(&self->input, tb_key("token"));
}

static void back_iterables_by_state(rig *self)
{
    for (size_t i = 0; i < self->plan.shared.n_coders; i++) {
        Beam__FunctionSpec *spec = self->plan.shared.coders[i]->value->spec;
        if (strcmp(spec->urn, "beam:coder:iterable:v1") == 0)
            spec->urn = "beam:coder:state_backed_iterable:v1";
    }
}

static void a_state_backed_group_is_read_page_by_page(void **state)
{
    (void)state;
    const char *rows = "STRUCT<key STRING NOT NULL, value BIGINT NOT NULL> NOT NULL";
    rig *self = rig_plan("composite", NULL, rows, rows);
    tb_buffer numbers = {0};
    serve_numbers(self, &numbers);
    back_iterables_by_state(self);
    rig_start(self, 1);
    add_state_backed_group(self);
    assert_int_equal(run(self, 1)->items[2].i64, 5 + 104950);
    tb_buffer_deinit(&numbers);
    rig_free(self);
}

static void a_state_backed_group_can_be_emitted_whole(void **state)
{
    (void)state;
    rig *self = rig_plan("forward", NULL, "KV<STRING NOT NULL, ITERABLE<BIGINT NOT NULL>>", NULL);
    tb_buffer numbers = {0};
    serve_numbers(self, &numbers);
    back_iterables_by_state(self);
    rig_start(self, 0);
    add_state_backed_group(self);
    tb_bytes encoded = run(self, 1)->items[1].stream->encoded;
    assert_int_equal(encoded.size, 1 + numbers.size);
    assert_memory_equal(encoded.data + 1, numbers.data, numbers.size);
    tb_buffer_deinit(&numbers);
    rig_free(self);
}

/* Bytes that read as the pairs ("", 1), and as the numbers 0, 1. */
static void serve_zeros_and_ones(rig *self, size_t count)
{
    char *bytes = tb_arena_array(&self->arena, count, 2);
    for (size_t i = 0; i < count; i++)
        bytes[2 * i + 1] = 1;
    self->state = tb_bytes_of(bytes, 2 * count);
}

static void a_side_input_is_fetched_once_in_each_bundle(void **state)
{
    (void)state;
    rig *self = rig_plan("lookup", NULL, "STRING NOT NULL", PAIRS);
    serve_zeros_and_ones(self, 5);
    self->page_size = 7;
    for (size_t bundle = 1; bundle <= 2; bundle++) {
        rig_start(self, 1);
        for (size_t i = 0; i < 3; i++)
            rig_add(self, TB_PORT_LOAD, tb_text("a"));
        assert_int_equal(run(self, 3)[2].items[1].i64, 5);
        assert_int_equal(self->gets, bundle * 2 * 2); /* Two side inputs, of two pages. */
    }
    rig_free(self);
}

static void a_side_input_too_large_to_cache_is_still_read_whole(void **state)
{
    (void)state;
    rig *self = rig_plan("lookup", NULL, "STRING NOT NULL", "KV<BYTES NOT NULL, BIGINT NOT NULL>");

    tb_buffer pairs = {0};
    static const char key[1 << 20];
    for (size_t i = 0; i < 18; i++) {
        tb_wire_write_sized(&pairs, tb_bytes_of(key, sizeof key));
        tb_varint_put(&pairs, 2);
    }
    self->state = tb_buffer_bytes(&pairs);
    self->page_size = 1000003;
    rig_start(self, 1);
    rig_add(self, TB_PORT_LOAD, tb_text("a"));
    assert_int_equal(run(self, 1)->items[1].i64, 36);
    tb_buffer_deinit(&pairs);
    rig_free(self);
}

/* Each element reads an iterable and then looks up its key, and both give `mebibytes` of data. */
static size_t fetches_for_keys(const char *keys, size_t mebibytes)
{
    rig *self = rig_plan("lookup", NULL, "STRING NOT NULL", TEXT_PAIRS);
    static const char filler[1 << 19];
    tb_buffer texts = {0};
    for (size_t i = 0; i < 2 * mebibytes; i++)
        tb_wire_write_sized(&texts, tb_bytes_of(filler, sizeof filler));
    self->state = tb_buffer_bytes(&texts);
    rig_start(self, 1);
    for (const char *key = keys; *key; key++)
        rig_add(self, TB_PORT_LOAD, tb_blob(key, 1));
    tb_error err;
    assert_ok(rig_push(self, TB_PORT_LOAD, &err));
    size_t gets = self->gets;
    tb_buffer_deinit(&texts);
    rig_free(self);
    return gets;
}

static void the_side_input_cache_is_bounded(void **state)
{
    (void)state;
    assert_int_equal(fetches_for_keys("abcda", 12), 1 + 4);
    /* Emptied after the seventh key, so the iterable and the first key are fetched again. */
    assert_int_equal(fetches_for_keys("abcdefgha", 12), 1 + 8 + 2);
}

static void what_each_element_reads_stays_cached_however_large(void **state)
{
    (void)state;
    assert_int_equal(fetches_for_keys("aaa", 40), 2);
}

static void state_is_written_once_in_a_bundle(void **state)
{
    (void)state;
    rig *self = rig_plan("remember", NULL, PAIRS, NULL);
    rig_start(self, 0);
    for (int64_t number = 1; number < 100; number += 2)
        add_pair(self, "a", tb_integer(number));
    run(self, 0);
    assert_int_equal(self->gets, 1); /* Only the value is read. */
    assert_int_equal(self->appends, 3);
    assert_int_equal(self->clears, 0);
    rig_free(self);
}

static void a_firing_is_dropped_once_its_timer_has_been_set_again(void **state)
{
    (void)state;
    tb_error err;
    const char *id;
    rig *self = rig_plan("remember", NULL, PAIRS, NULL);
    rig_last_step(self, &id);
    rig_start(self, 0);
    add_pair(self, "a", tb_integer(1));
    run(self, 0);
    tb_bytes timers = {tb_arena_copy(&self->arena, self->sent_timers.data, self->sent_timers.size),
                       self->sent_timers.size};

    rig_start(self, 0);
    assert_ok(tb_stage_push(self->stage, id, "event", timers, true, &err));
    run(self, 1);

    rig_start(self, 0);
    add_pair(self, "a", tb_integer(1));
    assert_ok(rig_push(self, TB_PORT_LOAD, &err));
    assert_ok(tb_stage_push(self->stage, id, "event", timers, true, &err));
    assert_true(tb_stage_wants_input(self->stage));
    assert_ok(tb_stage_push(self->stage, id, "cleared", (tb_bytes){0}, true, &err));
    assert_false(tb_stage_wants_input(self->stage));
    run(self, 0);
    rig_free(self);
}

static void state_needs_a_key(void **state)
{
    (void)state;
    tb_error err;
    tb_finalizer *finalizer;
    rig *self = rig_plan("keyless", NULL, PAIRS, NULL);
    rig_start(self, 0);
    assert_fails(tb_stage_finish(self->stage, &self->input, &finalizer, &err),
                 "keyless/Step failed in finish_bundle: state and timers need a key");
    rig_free(self);
}

/* One lifted part of `letters`, whose accumulator is encoded as a STRING is. */
static rig *lifted(const char *urn)
{
    rig *letters = rig_plan("letters", NULL, TEXT_PAIRS, NULL);
    rig *self = rig_plan("forward", NULL, TEXT_PAIRS, NULL);
    Beam__FunctionSpec *spec = rig_last_step(self, NULL)->transform->spec;
    spec->urn = (char *)urn;
    for (size_t i = 0; i < letters->plan.components->n_transforms; i++) {
        const Beam__FunctionSpec *other = letters->plan.components->transforms[i]->value->spec;
        if (strstr(tb_spec_urn(other), "combine_per_key"))
            spec->payload = other->payload;
    }
    rig_start(self, 0);
    rig_free(letters);
    return self;
}

static void assert_second_is(tb_value pair, const char *text)
{
    assert_true(tb_bytes_equal(tb_value_bytes(pair.items[1]), tb_key(text)));
}

static void lifted_parts_save_and_extract(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"beam:transform:combine_per_key_convert_to_accumulators:v1", "cab"},
        {"beam:transform:combine_per_key_extract_outputs:v1", "abc"},
    };
    for (size_t i = 0; i < TB_COUNT(cases); i++) {
        rig *self = lifted(cases[i][0]);
        add_pair(self, "key", tb_text("z"));
        add_pair(self, "key", tb_text("cab"));
        assert_second_is(run(self, 2)[1], cases[i][1]);
        rig_free(self);
    }
}

static void a_precombine_sends_accumulators_on_when_its_table_is_full(void **state)
{
    (void)state;
    tb_error err;
    rig *self = lifted("beam:transform:combine_per_key_precombine:v1");
    enum {
        KEYS = 10000
    };
    for (size_t i = 0; i < KEYS; i++) {
        static char key[4000];
        snprintf(key, sizeof key, "%03999zu", i);
        add_pair(self, key, tb_text("x"));
        add_pair(self, "often", tb_text("y"));
    }
    assert_ok(rig_push(self, TB_PORT_LOAD, &err));
    assert_true(self->sent.size > 0);
    rig_finish(self);
    size_t count, letters = 0;
    const tb_value *outputs = rig_take_outputs(self, &count);
    for (size_t i = 0; i < count; i++)
        letters += outputs[i].items[1].size;
    assert_int_equal(count, KEYS + 2);
    assert_int_equal(letters, 2 * KEYS);
    rig_free(self);
}

/* A trigger may fire between any two elements. */
static void a_group_and_its_distinct_values_are_one_element(void **state)
{
    (void)state;
    tb_error err;
    rig *self = rig_plan("sessions", NULL, "STRUCT<n INT NOT NULL> NOT NULL", NULL);
    rig_start(self, 0);
    for (int n = 0; n < 3; n++)
        rig_add(self, TB_PORT_LOAD, tb_nested((tb_value[]){tb_integer(n)}, 1));
    assert_ok(rig_push(self, TB_PORT_LOAD, &err));
    const Beam__ProcessBundleResponse *response = rig_finish(self);
    const tb_port *shuffle =
        tb_table_get(&self->plan.ports, tb_key(rig_port_id(self, TB_PORT_STORE)));
    assert_int_equal(rig_number(rig_metric(response->monitoring_infos, response->n_monitoring_infos,
                                           "beam:metric:element_count:v1", shuffle->flow->id)),
                     1);
    rig_free(self);
}

static void what_a_runner_gets_wrong_is_an_error(void **state)
{
    (void)state;
    tb_error err;
    rig *self = rig_plan("forward", NULL, "STRING NOT NULL", NULL);
    Beam__PTransform *step = (Beam__PTransform *)rig_last_step(self, NULL)->transform;
    char *urn = step->spec->urn, *output = step->outputs[0]->value;
    assert_fails(tb_stage_new(self->registry, tb_key("\xff"), &self->runner, &self->stage, &err),
                 "descriptor is malformed");
    step->spec->urn = "beam:transform:unknown:v1";
    assert_fails(rig_build(self, 0, &err), "cannot run a transform of kind 'beam:transform:unkno");
    step->spec->urn = urn;
    step->outputs[0]->value = step->inputs[0]->value;
    assert_fails(rig_build(self, 0, &err), "form a cycle");
    step->outputs[0]->value = output;

    rig_start(self, 0);
    assert_fails(tb_stage_push(self->stage, "nobody", NULL, tb_key("x"), true, &err), "'nobody'");
    for (size_t i = 0; i < 5; i++)
        rig_add(self, TB_PORT_LOAD, tb_text("text"));
    self->input.size--;
    assert_fails(rig_push(self, TB_PORT_LOAD, &err), "decoding element 5 of the input");
    rig_free(self);
}

static void an_input_of_another_type_never_reaches_a_dofn(void **state)
{
    (void)state;
    tb_error err;
    rig *self = rig_plan("forward", NULL, "STRING NOT NULL", NULL);
    for (size_t i = 0; i < self->plan.shared.n_coders; i++) {
        Beam__FunctionSpec *spec = self->plan.shared.coders[i]->value->spec;
        if (strcmp(spec->urn, "beam:coder:string_utf8:v1") == 0)
            spec->urn = "beam:coder:varint:v1";
    }
    assert_fails(rig_build(self, 0, &err), "expanded for STRING, but the runner sends BIGINT");
    rig_free(self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_knows_which_fields_later_steps_read),
        cmocka_unit_test(a_sink_sends_about_a_mebibyte_at_a_time),
        cmocka_unit_test(metrics_start_again_with_each_bundle),
        cmocka_unit_test(time_goes_to_one_step_and_starts_again_with_each_bundle),
        cmocka_unit_test(a_state_backed_group_is_read_page_by_page),
        cmocka_unit_test(a_state_backed_group_can_be_emitted_whole),
        cmocka_unit_test(a_side_input_is_fetched_once_in_each_bundle),
        cmocka_unit_test(a_side_input_too_large_to_cache_is_still_read_whole),
        cmocka_unit_test(the_side_input_cache_is_bounded),
        cmocka_unit_test(what_each_element_reads_stays_cached_however_large),
        cmocka_unit_test(state_is_written_once_in_a_bundle),
        cmocka_unit_test(a_firing_is_dropped_once_its_timer_has_been_set_again),
        cmocka_unit_test(state_needs_a_key),
        cmocka_unit_test(lifted_parts_save_and_extract),
        cmocka_unit_test(a_precombine_sends_accumulators_on_when_its_table_is_full),
        cmocka_unit_test(a_group_and_its_distinct_values_are_one_element),
        cmocka_unit_test(what_a_runner_gets_wrong_is_an_error),
        cmocka_unit_test(an_input_of_another_type_never_reaches_a_dofn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
