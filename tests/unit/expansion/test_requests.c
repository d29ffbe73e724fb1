/* Serialised requests, among them damaged and hostile ones. */
#include "data/wire.h"
#include "expansion/pipeline.h"
#include "expansion/trigger.h"
#include "fixture.h"
#include "util/utf8.h"

enum {
    DEEP = 20000
};

/* A request for shapes:sum, whose input is the one that a local expansion assumed. */
static Beam__ExpansionRequest sum_request(fixture *f)
{
    tb_error err;
    tb_local_input input = input_of(f, "input", PAIRS);
    input.window_fn = (tb_window_fn){TB_WINDOWS_SLIDING, 2000, 1000};
    assert_ok(expand_call(f, "sum", NULL, &input, 1, &err));
    Beam__ExpansionRequest request = BEAM__EXPANSION_REQUEST__INIT;
    request.namespace_ = "ns";
    request.transform = f->response->transform;
    request.components = f->response->components;
    request.components->n_transforms = 0;
    return request;
}

static tb_bytes packed(fixture *f, const void *message)
{
    return tb_proto_bytes(tb_proto_pack(message, &f->arena));
}

/* The response's error, which is empty on success. */
static const char *answer(fixture *f, tb_bytes request)
{
    tb_buffer response = {0};
    tb_expand(&f->expander, request, &response);
    Beam__ExpansionResponse *message = tb_proto_unpack(&beam__expansion_response__descriptor,
                                                       tb_buffer_bytes(&response), &f->arena);
    tb_buffer_deinit(&response);
    if (!message)
        stop_test("the response does not parse");
    assert_true((*message->error != '\0') == (message->transform == NULL));
    return message->error;
}

#define assert_refused(f, request, fragment) \
    assert_non_null(strstr(answer((f), packed((f), &(request))), (fragment)))

/* `inner` as the length-delimited fields `path`, outermost first, `times` times over. */
static ProtobufCBinaryData nested(fixture *f, tb_bytes inner, const uint8_t *path, size_t length,
                                  size_t times)
{
    size_t room = inner.size + times * length * 4;
    char *end = (char *)tb_arena_alloc(&f->arena, room) + room, *start = end - inner.size;
    memcpy(start, inner.data, inner.size);
    for (size_t i = times * length; i-- > 0;) {
        tb_buffer head = {0};
        tb_varint_put(&head, (uint64_t)path[i % length] << 3 | 2);
        tb_varint_put(&head, (uint64_t)(end - start));
        if (head.failed)
            stop_test("out of memory");
        memcpy(start -= head.size, head.data, head.size);
        tb_buffer_deinit(&head);
    }
    return tb_proto_data(tb_bytes_of(start, (size_t)(end - start)));
}

static void every_truncated_or_corrupted_request_gets_an_answer(void **state)
{
    fixture *f = *state;
    Beam__ExpansionRequest request = sum_request(f);
    tb_bytes whole = packed(f, &request);
    assert_string_equal(answer(f, whole), "");

    for (size_t size = 0; size < whole.size; size += 3)
        answer(f, tb_bytes_of(whole.data, size));
    char *damaged = tb_arena_copy(&f->arena, whole.data, whole.size);
    size_t refused = 0;
    for (size_t i = 0; i < whole.size; i++) {
        damaged[i] = (char)(damaged[i] ^ 1 << i % 8);
        refused += *answer(f, tb_bytes_of(damaged, whole.size)) != '\0';
        damaged[i] = whole.data[i];
    }
    assert_true(refused > 0);
}

static void missing_parts_are_named(void **state)
{
    fixture *f = *state;
    assert_non_null(strstr(answer(f, tb_bytes_of("", 0)), "not an ExpansionRequest"));
    Beam__ExpansionRequest request = sum_request(f);
    request.components->n_coders = 0;
    assert_refused(f, request, "input 'input'");
    request.components->n_windowing_strategies = 0;
    assert_refused(f, request, "lacks the windowing strategy");
    request.components = NULL;
    assert_refused(f, request, "lacks the PCollection");
    request.transform->n_inputs = 0;
    assert_refused(f, request, "the input 'input' is missing");
    request.transform->spec->payload = tb_proto_data(tb_bytes_of("\xff", 1));
    assert_refused(f, request, "not an ExternalConfigurationPayload");
    request.transform->spec = NULL;
    assert_refused(f, request, "has no URN");
}

static void a_namespace_in_use_is_refused(void **state)
{
    fixture *f = *state;
    Beam__ExpansionRequest request = sum_request(f);
    request.namespace_ = TB_LOCAL_NAMESPACE;
    assert_refused(f, request, "a namespace of its own");
}

static void a_coder_that_contains_itself_is_refused(void **state)
{
    fixture *f = *state;
    Beam__ExpansionRequest request = sum_request(f);
    for (size_t i = 0; i < request.components->n_coders; i++) {
        Beam__Components__CodersEntry *entry = request.components->coders[i];
        if (entry->value->n_component_coder_ids)
            entry->value->component_coder_ids[0] = entry->key;
    }
    assert_refused(f, request, "input 'input'");
}

static void a_deeply_nested_option_schema_is_refused(void **state)
{
    fixture *f = *state;
    Beam__ExpansionRequest request = sum_request(f);
    /* Schema.fields, Field.type, FieldType.row_type, RowType.schema. */
    Beam__ExternalConfigurationPayload payload = BEAM__EXTERNAL_CONFIGURATION_PAYLOAD__INIT;
    payload.schema = nested(f, tb_bytes_of("", 0), (uint8_t[]){1, 3, 6, 1}, 4, DEEP);
    request.transform->spec->payload = tb_proto_pack(&payload, &f->arena);
    assert_refused(f, request, "reading the options");
}

static void a_deeply_nested_trigger_is_refused(void **state)
{
    fixture *f = *state;
    Beam__ExpansionRequest request = sum_request(f);
    /* Trigger.repeat, Repeat.subtrigger. */
    ProtobufCBinaryData trigger = nested(f, tb_trigger_default(), (uint8_t[]){11, 1}, 2, DEEP);
    for (size_t i = 0; i < request.components->n_windowing_strategies; i++)
        request.components->windowing_strategies[i]->value->trigger = trigger;
    assert_refused(f, request, "nested more than 32 deep");
}

static void an_error_is_always_utf8(void **state)
{
    fixture *f = *state;
    Beam__ExpansionRequest request = sum_request(f);
    request.transform->spec->urn = "caf\xc3\xa9 \xe9t\xc3";
    assert_refused(f, request, "caf\xc3\xa9 ?t?");

    char text[] = "\xc0\x80 \xed\xa0\x80 \xf4\x90\x80\x80 \xf0\x9f\x98\x80";
    tb_utf8_repair(text);
    assert_string_equal(text, "?? ??? ???? \xf0\x9f\x98\x80");
}

static void every_corrupted_pipeline_is_expanded_or_refused(void **state)
{
    fixture *f = *state;
    tb_error err;
    tb_local_input input = input_of(f, "input", PAIRS);
    assert_ok(expand_call(f, "echo", NULL, &input, 1, &err));
    tb_draft draft = {&f->arena};
    Beam__Pipeline pipeline = BEAM__PIPELINE__INIT;
    pipeline.components = f->response->components;
    tb_draft_put(&draft, pipeline.components, "transforms", "root", f->response->transform);
    tb_draft_append(&draft, &pipeline, "root_transform_ids", "root");
    tb_bytes whole = packed(f, &pipeline);

    tb_buffer out = {0};
    size_t count, refused = 0;
    assert_ok(tb_expand_pipeline(&f->expander, whole, &out, &count, &err));
    assert_int_equal(count, 1);
    char *damaged = tb_arena_copy(&f->arena, whole.data, whole.size);
    for (size_t i = 0; i < whole.size; i++) {
        damaged[i] = (char)(damaged[i] ^ 1 << i % 8);
        out.size = 0;
        refused += tb_expand_pipeline(&f->expander, tb_bytes_of(damaged, whole.size), &out, &count,
                                      &err) != TB_OK;
        damaged[i] = whole.data[i];
    }
    assert_true(refused > 0);

    f->response->transform->subtransforms[0] = "root";
    assert_fails(tb_expand_pipeline(&f->expander, packed(f, &pipeline), &out, &count, &err),
                 "its part 'root' is missing, repeated or nested too deeply");
    tb_buffer_deinit(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(every_truncated_or_corrupted_request_gets_an_answer),
        fixture_test(missing_parts_are_named),
        fixture_test(a_namespace_in_use_is_refused),
        fixture_test(a_coder_that_contains_itself_is_refused),
        fixture_test(a_deeply_nested_option_schema_is_refused),
        fixture_test(a_deeply_nested_trigger_is_refused),
        fixture_test(an_error_is_always_utf8),
        fixture_test(every_corrupted_pipeline_is_expanded_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
