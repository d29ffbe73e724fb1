/* What Beam's own examples, in ../standard_coders, leave out. */
#include "unit.h"

#include "common/print.h"
#include "data/coder.h"
#include "data/origin.h"
#include "data/row_coder.h"
#include "data/type_text.h"
#include "data/window_fn.h"
#include "data/windowed.h"
#include "data/wire.h"

#define LITERAL(text) tb_bytes_of((text), sizeof(text) - 1)

static tb_type schema(const char *text, tb_arena *arena)
{
    tb_error err;
    tb_type row;
    assert_ok(tb_schema_parse(text, arena, &row, &err));
    return row;
}

/* Also checks that every shorter input is refused, and that the row encodes as `canonical`. */
static void assert_decodes(tb_type type, tb_bytes in, const char *json, tb_bytes canonical,
                           tb_arena *arena)
{
    tb_error err;
    tb_value row;
    for (size_t size = 0; size < in.size; size++)
        assert_fails(tb_row_decode(&type, &(tb_bytes){in.data, size}, arena, &row, &err),
                     "cut short");
    assert_ok(tb_row_decode(&type, &in, arena, &row, &err));
    assert_int_equal(in.size, 0);

    tb_buffer out = {0};
    tb_print_json(&type, row, &out);
    assert_string_equal(tb_buffer_text(&out), json);
    out.size = 0;
    assert_ok(tb_row_encode(&type, row, &out, &err));
    assert_true(tb_bytes_equal(tb_buffer_bytes(&out), canonical));
    tb_buffer_deinit(&out);
}

static void a_short_null_bitmap_leaves_later_fields_present(void **state)
{
    tb_bytes row = LITERAL("\x0a\x01\x01\2\3\4\5\6\7\x08\x09\x0a");
    assert_decodes(
        schema("a INT, b INT, c INT, d INT, e INT, f INT, g INT, h INT, i INT, j INT", *state), row,
        "{\"a\":null,\"b\":2,\"c\":3,\"d\":4,\"e\":5,\"f\":6,\"g\":7,\"h\":8,\"i\":9,\"j\":10}",
        row, *state);
}

static void a_negative_int_is_read_in_both_widths_and_written_in_five_bytes(void **state)
{
    tb_bytes five = LITERAL("\1\0\xfe\xff\xff\xff\x0f");
    tb_bytes ten = LITERAL("\1\0\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01");
    assert_decodes(schema("n INT", *state), five, "{\"n\":-2}", five, *state);
    assert_decodes(schema("n INT", *state), ten, "{\"n\":-2}", five, *state);
}

static void missing_trailing_fields_are_null(void **state)
{
    assert_decodes(schema("a TINYINT, b SMALLINT, c DATE", *state), LITERAL("\2\0\xff\xff\xfe"),
                   "{\"a\":-1,\"b\":-2,\"c\":null}", LITERAL("\3\1\4\xff\xff\xfe"), *state);
}

static void an_array_may_come_in_runs(void **state)
{
    assert_decodes(schema("a ARRAY<BIGINT>", *state),
                   LITERAL("\1\0\xff\xff\xff\xff\1\1\7\2\0\1\x09\0"), "{\"a\":[7,null,9]}",
                   LITERAL("\1\0\0\0\0\3\1\7\0\1\x09"), *state);
}

static void a_timestamp_is_not_cut_to_fit_an_sdks_coarser_type(void **state)
{
    const tb_type_origin origins[] = {{TB_TIMESTAMP, TB_SPELT_MILLIS},
                                      {TB_TIMESTAMP, TB_SPELT_SUBSECONDS, .digits = 3}};
    for (size_t i = 0; i < TB_COUNT(origins); i++) {
        tb_error err;
        tb_field field = {"t", {TB_TIMESTAMP, .origin = &origins[i]}};
        tb_type type = tb_nested_type(TB_ROW, &field, 1);
        tb_value micros = tb_integer(-1000), row;
        tb_buffer out = {0};
        assert_ok(tb_row_encode(&type, tb_nested(&micros, 1), &out, &err));
        assert_ok(tb_row_decode(&type, &(tb_bytes){out.data, out.size}, *state, &row, &err));
        assert_int_equal(row.items[0].i64, -1000);

        micros.i64 = -1001;
        assert_fails(tb_row_encode(&type, tb_nested(&micros, 1), &out, &err),
                     "field 't': a timestamp has more than the 3 digits");
        tb_buffer_deinit(&out);
    }
}

static void a_timestamp_before_1970_has_a_positive_fraction(void **state)
{
    tb_bytes row = LITERAL("\1\0\2\0\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\xbf\x84\x3d");
    assert_decodes(schema("t TIMESTAMP", *state), row, "{\"t\":\"1969-12-31 23:59:59.999999\"}",
                   row, *state);
}

static void decimals_take_their_types_scale_or_fail(void **state)
{
    assert_decodes(schema("d DECIMAL(5,2)", *state), LITERAL("\1\0\1\1\xf1"), "{\"d\":-1.50}",
                   LITERAL("\1\0\2\2\xff\x6a"), *state);
    assert_decodes(schema("d DECIMAL", *state), LITERAL("\1\0\xfe\xff\xff\xff\x0f\1\2"),
                   "{\"d\":200}", LITERAL("\1\0\0\2\0\xc8"), *state);
    tb_error err;
    tb_value row;
    tb_type type = schema("d DECIMAL(5,2)", *state);
    tb_bytes thousandth = LITERAL("\1\0\3\1\1");
    assert_fails(tb_row_decode(&type, &thousandth, *state, &row, &err),
                 "'d': a decimal does not fit DECIMAL(5,2)");
}

static void a_value_outside_its_type_is_never_encoded(void **state)
{
    tb_error err;
    tb_buffer out = {0};
    tb_type type = schema("n SMALLINT NOT NULL", *state);
    tb_value items[] = {tb_null(), tb_integer(32768)};
    assert_fails(tb_row_encode(&type, tb_nested(items, 1), &out, &err), "'n' is null");
    assert_fails(tb_row_encode(&type, tb_nested(items + 1, 1), &out, &err),
                 "does not fit in 16 bits");
    assert_fails(tb_row_encode(&type, tb_nested(items, 2), &out, &err), "has 2 fields");
    tb_buffer_deinit(&out);
}

/* An id spells its coder: "p" is a length prefix of the rest, and "loop" contains itself. */
static bool lookup(const void *arena, const char *id, tb_coder_spec *out)
{
    char **component = tb_arena_alloc((tb_arena *)arena, sizeof *component);
    if (!component)
        return false;
    *component = (char *)id + (*id == 'p');
    *out = *id == 'p' || *id == 'l'
               ? (tb_coder_spec){"beam:coder:length_prefix:v1", {0}, component, 1}
               : (tb_coder_spec){id};
    return true;
}

static void a_length_prefix_replaces_the_inner_length(void **state)
{
    tb_error err;
    const tb_coder *coder;
    assert_ok(tb_coder_load("pbeam:coder:string_utf8:v1", lookup, *state, *state, &coder, &err));
    static const char text[300] = "long";
    tb_buffer out = {0};
    assert_ok(tb_coder_encode(coder, tb_blob(text, sizeof text), &out, &err));
    assert_int_equal(out.size, 302);
    assert_memory_equal(out.data, "\xac\x02long", 6);
    tb_value value;
    assert_ok(tb_coder_decode(coder, &(tb_bytes){out.data, out.size}, *state, &value, &err));
    assert_int_equal(value.size, 300);
    tb_buffer_deinit(&out);
}

static void a_private_coder_is_opaque_only_inside_a_length_prefix(void **state)
{
    tb_error err;
    const tb_coder *coder;
    assert_fails(tb_coder_load("mine:v1", lookup, *state, *state, &coder, &err),
                 "mine:v1 is not one of");
    assert_fails(tb_coder_load("loop", lookup, *state, *state, &coder, &err), "nests too deeply");
    assert_ok(tb_coder_load("pmine:v1", lookup, *state, *state, &coder, &err));
    assert_string_equal(tb_coder_find_opaque(coder)->urn, "mine:v1");
    assert_fails(tb_coder_for_type(&(tb_type){TB_DATE, true}, *state, &coder, &err),
                 "put it in a row");
}

static void windows_are_assigned_and_mapped_as_beam_does(void **state)
{
    (void)state;
    tb_window_fn sliding = {TB_WINDOWS_SLIDING, 10, 4, 1}, fixed = {TB_WINDOWS_FIXED, 10}, read;
    tb_window window;
    assert_true(tb_window_fn_assign(sliding, -2, 0, &window) && window.start_ms == -3);
    assert_true(tb_window_fn_assign(sliding, -2, 2, &window) && window.end_ms == -1);
    assert_false(tb_window_fn_assign(sliding, -2, 3, &window));
    assert_true(tb_window_fn_assign(fixed, -1, 0, &window) && window.start_ms == -10);
    assert_false(tb_window_fn_assign(fixed, -1, 1, &window));
    assert_int_equal(tb_window_fn_map(sliding, (tb_window){5, 15}).start_ms, 5);
    assert_int_equal(tb_window_fn_map(fixed, (tb_window){15, 20}).start_ms, 10);

    tb_error err;
    tb_buffer payload = {0};
    const char *urn = tb_window_fn_to_beam(sliding, &payload);
    assert_ok(tb_window_fn_from_beam(urn, tb_buffer_bytes(&payload), &read, &err));
    assert_true(tb_window_fn_equal(read, sliding) && !tb_window_fn_equal(read, fixed));
    assert_fails(tb_window_fn_from_beam("mine:v1", tb_buffer_bytes(&payload), &read, &err),
                 "WindowFn mine:v1");
    tb_buffer_deinit(&payload);
}

static void windows_in_many_runs_take_linear_memory(void **state)
{
    enum {
        COUNT = 2000
    };
    const tb_coder interval = {TB_CODER_INTERVAL_WINDOW};
    const tb_coder coder = {TB_CODER_WINDOWED_VALUE, .components = {NULL, &interval}};
    tb_buffer bytes = {0};
    tb_wire_write_instant(&bytes, 0);
    tb_wire_write_big_endian(&bytes, 4, UINT32_MAX);
    for (int64_t i = 0; i < COUNT; i++) {
        tb_varint_put(&bytes, 1);
        tb_window_encode(&interval, (tb_window){i, i + 1}, &bytes);
    }
    tb_buffer_append(&bytes, "\0\x0f", 2);

    tb_error err;
    tb_envelope envelope;
    tb_arena *arena = *state;
    tb_bytes in = tb_buffer_bytes(&bytes);
    assert_ok(tb_envelope_decode(&coder, &in, arena, &envelope, &err));
    assert_int_equal(envelope.window_count, COUNT);
    for (int64_t i = 0; i < COUNT; i++)
        assert_int_equal(envelope.windows[i].start_ms, i);
    assert_true(arena->reserved_bytes < sizeof(tb_window) * COUNT * 8);
    tb_buffer_deinit(&bytes);
}

/* The bytes are what Beam Python 2.77 makes of the first ten-second window when it passes it on. */
static void a_window_that_python_wrapped_around_is_explained(void **state)
{
    (void)state;
    tb_error err;
    tb_window window;
    tb_bytes in =
        LITERAL("\x7f\xdf\x3b\x64\x5a\x1c\xbe\xb0\xa1\xfe\xe5\xa1\x8b\xd9\x9d\xdf\xff\x01");
    assert_fails(tb_window_decode(&(tb_coder){TB_CODER_INTERVAL_WINDOW}, &in, &window, &err),
                 "give them timestamps");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        arena_test(a_short_null_bitmap_leaves_later_fields_present),
        arena_test(a_negative_int_is_read_in_both_widths_and_written_in_five_bytes),
        arena_test(missing_trailing_fields_are_null),
        arena_test(an_array_may_come_in_runs),
        arena_test(a_timestamp_is_not_cut_to_fit_an_sdks_coarser_type),
        arena_test(a_timestamp_before_1970_has_a_positive_fraction),
        arena_test(decimals_take_their_types_scale_or_fail),
        arena_test(a_value_outside_its_type_is_never_encoded),
        arena_test(a_length_prefix_replaces_the_inner_length),
        arena_test(a_private_coder_is_opaque_only_inside_a_length_prefix),
        arena_test(windows_in_many_runs_take_linear_memory),
        cmocka_unit_test(a_window_that_python_wrapped_around_is_explained),
        cmocka_unit_test(windows_are_assigned_and_mapped_as_beam_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
