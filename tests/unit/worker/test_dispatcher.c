#include "unit.h"

#include "data/proto.h"
#include "data/windowed.h"
#include "data/wire.h"
#include "proto/bundle.pb-c.h"
#include "stage/urns.h"
#include "worker/dispatcher.h"

static const tb_coder window_coder = {TB_CODER_GLOBAL_WINDOW, "window"};
static const tb_coder bytes_coder = {TB_CODER_BYTES, "bytes"};
static const tb_coder windowed = {TB_CODER_WINDOWED_VALUE, "windowed",
                                  .components = {&bytes_coder, &window_coder}};

static void append_element(tb_buffer *input, size_t size)
{
    tb_window window = tb_global_window();
    tb_envelope_encode(&windowed, &(tb_envelope){0, &window, 1, tb_no_pane()}, input);
    tb_varint_put(input, size);
    memset(tb_buffer_reserve(input, size), (int)(input->size % 251), size);
    input->size += size;
}

static bool is_whole_elements(tb_bytes portion, tb_arena *arena)
{
    tb_error err;
    tb_envelope envelope;
    tb_value value;
    while (portion.size)
        if (tb_envelope_decode(&windowed, &portion, arena, &envelope, &err) != TB_OK ||
            tb_coder_decode(&bytes_coder, &portion, arena, &value, &err) != TB_OK)
            return false;
    return true;
}

typedef struct tally {
    size_t portions;
    size_t broken;
} tally;

/* Sends the input as one last part, in pieces that end anywhere, and checks that it all comes. */
static tally dispatch(const tb_buffer *input, tb_arena *arena)
{
    const size_t piece_size = 7919;
    tb_bytes *pieces = tb_arena_array(arena, input->size / piece_size + 1, sizeof *pieces);
    for (size_t at = 0; at < input->size; at += piece_size)
        pieces[at / piece_size] = tb_bytes_of(input->data + at, piece_size);
    tb_inbox *inbox = tb_inbox_new((tb_inbox_limits){.queue_bytes = 1});
    tb_inbox_put(inbox, &(tb_elements_part){"1", "read", "", true, {pieces, 0, input->size}}, NULL);

    tb_error err;
    tb_dispatcher dispatcher = {inbox, "1", .coder = &windowed};
    tb_elements_part part = {0};
    tb_buffer all = {0};
    tally seen = {0};
    for (; !part.is_last; seen.portions++) {
        assert_ok(tb_dispatcher_next(&dispatcher, &part, &err));
        size_t start = all.size;
        tb_scatter_append_to(part.payload, &all);
        seen.broken += !is_whole_elements(tb_bytes_of(all.data + start, all.size - start), arena);
    }
    assert_true(tb_bytes_equal(tb_buffer_bytes(&all), tb_buffer_bytes(input)));

    assert_ok(tb_dispatcher_next(&dispatcher, &part, &err));
    assert_true(part.is_last && part.payload.size == 0);
    assert_string_equal(part.transform_id, "read");
    tb_buffer_deinit(&all);
    tb_dispatcher_deinit(&dispatcher);
    tb_inbox_free(inbox);
    return seen;
}

static void portions_are_whole_elements_of_any_size(void **state)
{
    static const size_t sizes[] = {0, 1, 300 << 10, 70, 3 << 20, 3 << 20, 5};
    tb_buffer input = {0};
    for (size_t i = 0; i < TB_COUNT(sizes); i++)
        append_element(&input, sizes[i]);
    for (size_t i = 0; i < 2000; i++)
        append_element(&input, i);
    tally seen = dispatch(&input, *state);
    assert_int_equal(seen.broken, 0);
    assert_in_range(seen.portions, 10, 20);
    tb_buffer_deinit(&input);
}

static void what_follows_a_huge_element_goes_with_it(void **state)
{
    tb_buffer input = {0};
    append_element(&input, 1);
    append_element(&input, 40 << 20);
    append_element(&input, 1);
    tally seen = dispatch(&input, *state);
    assert_int_equal(seen.broken, 0);
    assert_int_equal(seen.portions, 2);
    tb_buffer_deinit(&input);
}

static void damaged_input_still_reaches_an_executor(void **state)
{
    tb_buffer input = {0};
    append_element(&input, 10);
    append_element(&input, 1 << 20);
    input.size--;
    assert_int_equal(dispatch(&input, *state).broken, 1);
    tb_buffer_deinit(&input);
}

#define NEW(name) tb_proto_new(&beam__##name##__descriptor, arena)

static Beam__FunctionSpec *spec_of(char *urn, const void *payload, tb_arena *arena)
{
    Beam__FunctionSpec *spec = NEW(function_spec);
    spec->urn = urn;
    if (payload)
        spec->payload = tb_proto_pack(payload, arena);
    return spec;
}

/* Of a stage with one source, and then `step`. */
static bool cuts_portions(char *urn, const void *step, tb_arena *arena)
{
    char *ids[] = {"bytes", "global_window", "windowed_value"};
    char *urns[] = {"beam:coder:bytes:v1", "beam:coder:global_window:v1",
                    "beam:coder:windowed_value:v1"};
    Beam__ProcessBundleDescriptor__CodersEntry *coders[TB_COUNT(ids)];
    for (size_t i = 0; i < TB_COUNT(ids); i++) {
        coders[i] = NEW(process_bundle_descriptor__coders_entry);
        coders[i]->key = ids[i];
        coders[i]->value = NEW(coder);
        coders[i]->value->spec = spec_of(urns[i], NULL, arena);
    }
    coders[2]->value->component_coder_ids = ids;
    coders[2]->value->n_component_coder_ids = 2;

    Beam__RemoteGrpcPort *port = NEW(remote_grpc_port);
    port->coder_id = ids[2];
    Beam__ProcessBundleDescriptor__TransformsEntry *steps[2];
    for (size_t i = 0; i < TB_COUNT(steps); i++) {
        steps[i] = NEW(process_bundle_descriptor__transforms_entry);
        steps[i]->key = ids[i];
        steps[i]->value = NEW(ptransform);
        steps[i]->value->spec = spec_of(i ? urn : TB_SOURCE_URN, i && step ? step : port, arena);
    }
    Beam__ProcessBundleDescriptor *stage = NEW(process_bundle_descriptor);
    stage->coders = coders;
    stage->n_coders = TB_COUNT(coders);
    stage->transforms = steps;
    stage->n_transforms = TB_COUNT(steps);

    tb_dispatcher dispatcher = {0};
    tb_dispatcher_cut_portions(&dispatcher,
                               &(tb_descriptor){tb_proto_bytes(tb_proto_pack(stage, arena))});
    bool cuts = dispatcher.coder != NULL;
    tb_dispatcher_deinit(&dispatcher);
    return cuts;
}

static void only_independent_elements_are_cut_apart(void **state)
{
    tb_arena *arena = *state;
    char *pardo = "beam:transform:pardo:v1";
    Beam__ParDoPayload plain = BEAM__PAR_DO_PAYLOAD__INIT;
    Beam__ParDoPayload stateful = plain, timed = plain, finalized = plain;
    stateful.n_state_specs = timed.n_timer_family_specs = 1;
    stateful.state_specs =
        &(Beam__ParDoPayload__StateSpecsEntry *){NEW(par_do_payload__state_specs_entry)};
    timed.timer_family_specs = &(Beam__ParDoPayload__TimerFamilySpecsEntry *){
        NEW(par_do_payload__timer_family_specs_entry)};
    finalized.requests_finalization = true;

    assert_true(cuts_portions(pardo, &plain, arena));
    assert_false(cuts_portions(pardo, &stateful, arena));
    assert_false(cuts_portions(pardo, &timed, arena));
    assert_false(cuts_portions(pardo, &finalized, arena));
    assert_false(cuts_portions(TB_SPLITTABLE_URN, &finalized, arena));
    assert_false(cuts_portions(TB_SOURCE_URN, NULL, arena));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        arena_test(portions_are_whole_elements_of_any_size),
        arena_test(what_follows_a_huge_element_goes_with_it),
        arena_test(damaged_input_still_reaches_an_executor),
        arena_test(only_independent_elements_are_cut_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
