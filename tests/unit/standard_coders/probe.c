/* Decodes the bytes on standard input and encodes the result again, for check_examples.py.
 *
 *     coder_probe CODERS_JSON nested|outer
 *
 * CODERS_JSON maps ids to {urn, payload: [byte...], components: [id...]}, and "root" is the one to
 * use. Standard output gets one line of JSON for the value, then its encoding. */
#include <inttypes.h>
#include <jansson.h>

#include "base/read_file.h"
#include "common/print.h"
#include "data/windowed.h"

typedef struct probe {
    json_t *coders;
    tb_arena *arena;
    tb_buffer shown;
    tb_buffer encoded;
    tb_error *err;
} probe;

static bool lookup(const void *self, const char *id, tb_coder_spec *out)
{
    const probe *p = self;
    json_t *coder = json_object_get(p->coders, id);
    json_t *bytes = json_object_get(coder, "payload");
    json_t *components = json_object_get(coder, "components");
    char *payload = tb_arena_alloc(p->arena, json_array_size(bytes));
    char **ids = tb_arena_array(p->arena, json_array_size(components), sizeof *ids);
    if (!coder || !payload || !ids)
        return false;
    for (size_t i = 0; i < json_array_size(bytes); i++)
        payload[i] = (char)json_integer_value(json_array_get(bytes, i));
    for (size_t i = 0; i < json_array_size(components); i++)
        ids[i] = (char *)json_string_value(json_array_get(components, i));
    *out = (tb_coder_spec){json_string_value(json_object_get(coder, "urn")),
                           {payload, json_array_size(bytes)},
                           ids,
                           json_array_size(components)};
    return true;
}

static void show_bytes(probe *p, tb_bytes bytes)
{
    tb_print_json(&(tb_type){TB_BYTES}, tb_blob(bytes.data, bytes.size), &p->shown);
}

static tb_status show_stream(probe *p, const tb_stream *stream)
{
    tb_buffer_printf(&p->shown, "{\"token\":");
    show_bytes(p, stream->state_token);
    tb_buffer_printf(&p->shown, ",\"items\":[");
    for (tb_bytes rest = stream->encoded; rest.size;) {
        tb_value item;
        TB_TRY(tb_coder_decode(stream->element_coder, &rest, p->arena, &item, p->err));
        tb_print_json(&stream->element_coder->type, item, &p->shown);
        tb_buffer_append(&p->shown, ",", rest.size > 0);
    }
    tb_buffer_printf(&p->shown, "]}");
    return TB_OK;
}

static tb_status probe_value(probe *p, const tb_coder *coder, bool nested, tb_bytes *in)
{
    tb_value value;
    if (nested) {
        TB_TRY(tb_coder_decode(coder, in, p->arena, &value, p->err));
    } else {
        TB_TRY(tb_coder_decode_outer(coder, *in, p->arena, &value, p->err));
        in->size = 0;
    }
    if (value.is_stream)
        TB_TRY(show_stream(p, value.stream));
    else
        tb_print_json(&coder->type, value, &p->shown);
    if (value.is_stream && value.stream->state_token.size)
        return TB_OK;
    return (nested ? tb_coder_encode : tb_coder_encode_outer)(coder, value, &p->encoded, p->err);
}

static void show_window(probe *p, tb_window window)
{
    if (tb_window_equal(window, tb_global_window()))
        tb_buffer_printf(&p->shown, "\"global\"");
    else
        tb_buffer_printf(&p->shown, "{\"end\":%" PRId64 ",\"span\":%" PRId64 "}", window.end_ms,
                         window.end_ms - window.start_ms);
}

/* Opens the object, and leaves it open for one more member. */
static void show_envelope(probe *p, const tb_envelope *envelope)
{
    tb_pane pane = envelope->pane;
    tb_buffer_printf(&p->shown,
                     "{\"timestamp\":%" PRId64 ",\"pane\":[%d,%d,%d,%" PRId64 ",%" PRId64
                     "],\"windows\":[",
                     envelope->timestamp_ms, pane.is_first, pane.is_last, pane.timing, pane.index,
                     pane.on_time_index);
    for (size_t i = 0; i < envelope->window_count; i++) {
        tb_buffer_append(&p->shown, ",", i > 0);
        show_window(p, envelope->windows[i]);
    }
    tb_buffer_printf(&p->shown, "],\"value\":");
}

static tb_status probe_timer(probe *p, const tb_coder *coder, tb_bytes *in)
{
    tb_timer timer;
    TB_TRY(tb_timer_decode(coder, in, p->arena, &timer, p->err));
    show_envelope(p, &timer.envelope);
    tb_print_json(&coder->type, timer.key, &p->shown);
    tb_buffer_printf(&p->shown, ",\"cleared\":%d,\"fire\":%" PRId64 ",\"tag\":", timer.cleared,
                     timer.fire_ms);
    show_bytes(p, timer.tag);
    tb_buffer_printf(&p->shown, "}");
    return tb_timer_encode(coder, &timer, &p->encoded, p->err);
}

static tb_status probe_any(probe *p, const tb_coder *coder, bool nested, tb_bytes *in)
{
    if (coder->kind < TB_CODER_GLOBAL_WINDOW)
        return probe_value(p, coder, nested, in);
    if (coder->kind == TB_CODER_TIMER)
        return probe_timer(p, coder, in);
    if (coder->kind <= TB_CODER_CUSTOM_WINDOW) {
        tb_window window;
        TB_TRY(tb_window_decode(coder, in, &window, p->err));
        show_window(p, window);
        tb_window_encode(coder, window, &p->encoded);
        return TB_OK;
    }
    tb_envelope envelope;
    TB_TRY(tb_envelope_decode(coder, in, p->arena, &envelope, p->err));
    show_envelope(p, &envelope);
    tb_envelope_encode(coder, &envelope, &p->encoded);
    TB_TRY(probe_value(p, coder->components[0], nested, in));
    tb_buffer_printf(&p->shown, "}");
    return TB_OK;
}

static tb_status run(probe *p, bool nested, tb_buffer *input)
{
    const tb_coder *coder;
    TB_TRY(tb_read_file("/dev/stdin", 1 << 20, input, p->err));
    TB_TRY(tb_coder_load("root", lookup, p, p->arena, &coder, p->err));
    tb_bytes in = tb_buffer_bytes(input);
    TB_TRY(probe_any(p, coder, nested, &in));
    if (in.size)
        return tb_error_set(p->err, TB_INVALID, "%zu bytes are left over", in.size);
    puts(tb_buffer_text(&p->shown));
    fwrite(tb_buffer_text(&p->encoded), 1, p->encoded.size, stdout);
    return TB_OK;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    tb_arena arena = {0};
    tb_buffer input = {0};
    tb_error err;
    probe p = {json_loads(argv[1], 0, NULL), &arena, .err = &err};
    tb_status status = run(&p, strcmp(argv[2], "nested") == 0, &input);
    if (status != TB_OK)
        fprintf(stderr, "%s\n", err.message);
    json_decref(p.coders);
    tb_buffer_deinit(&p.shown);
    tb_buffer_deinit(&p.encoded);
    tb_buffer_deinit(&input);
    tb_arena_deinit(&arena);
    return status != TB_OK;
}
