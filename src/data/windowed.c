#include "data/windowed.h"

#include "data/wire.h"

static tb_status malformed(const char *what, tb_error *err)
{
    return tb_error_set(err, TB_INVALID, "%s is cut short or malformed", what);
}

static tb_status decode_interval(tb_bytes *in, tb_window *out, tb_error *err)
{
    uint64_t span;
    if (!tb_wire_read_instant(in, &out->end_ms) || !tb_varint_take(in, &span) ||
        out->end_ms == INT64_MIN)
        return malformed("a window", err);
    if (!__builtin_sub_overflow(out->end_ms, span, &out->start_ms))
        return TB_OK;
    /* Beam Python keeps a window's start in microseconds, which wrap around just before Beam's
     * earliest time. It then writes a negative length. */
    if (out->end_ms < TB_TIME_MIN_MS / 2)
        return tb_error_set(err, TB_INVALID,
                            "a window starts before Beam's earliest time, as when rows have no "
                            "timestamps; give them timestamps before windowing them");
    return malformed("a window", err);
}

tb_type tb_window_type(void)
{
    static const tb_field bounds[] = {{"start_ms", {TB_BIGINT}}, {"end_ms", {TB_BIGINT}}};
    return tb_nested_type(TB_ROW, bounds, TB_COUNT(bounds));
}

tb_status tb_window_decode(const tb_coder *coder, tb_bytes *in, tb_window *out, tb_error *err)
{
    tb_bytes inner;
    switch (coder->kind) {
    case TB_CODER_GLOBAL_WINDOW:
        *out = tb_global_window();
        return TB_OK;
    case TB_CODER_INTERVAL_WINDOW:
        return decode_interval(in, out, err);
    case TB_CODER_CUSTOM_WINDOW:
        /* Its last timestamp comes first, for runners that cannot read the window itself. */
        if (!tb_wire_take(in, 8, &inner))
            return malformed("a window", err);
        return tb_window_decode(coder->components[0], in, out, err);
    case TB_CODER_LENGTH_PREFIX:
        if (!tb_wire_read_sized(in, &inner))
            return malformed("a window", err);
        return tb_window_decode(coder->components[0], &inner, out, err);
    default:
        return tb_error_set(err, TB_UNSUPPORTED,
                            "windows in %s are not supported; use global, fixed, sliding or "
                            "session windows",
                            coder->urn);
    }
}

void tb_window_encode(const tb_coder *coder, tb_window window, tb_buffer *out)
{
    if (coder->kind == TB_CODER_INTERVAL_WINDOW) {
        tb_wire_write_instant(out, window.end_ms);
        tb_varint_put(out, (uint64_t)window.end_ms - (uint64_t)window.start_ms);
    } else if (coder->kind == TB_CODER_CUSTOM_WINDOW) {
        tb_wire_write_instant(out, window.end_ms - 1);
        tb_window_encode(coder->components[0], window, out);
    } else if (coder->kind == TB_CODER_LENGTH_PREFIX) {
        tb_buffer inner = {0};
        tb_window_encode(coder->components[0], window, &inner);
        tb_wire_write_sized(out, tb_buffer_bytes(&inner));
        out->failed |= inner.failed;
        tb_buffer_deinit(&inner);
    }
}

static tb_status decode_window_run(const tb_coder *coder, uint64_t count, size_t *capacity,
                                   tb_bytes *in, tb_arena *arena, tb_envelope *out, tb_error *err)
{
    static const tb_window global = {TB_TIME_MIN_MS, TB_GLOBAL_WINDOW_END_MS};
    if (coder->kind == TB_CODER_GLOBAL_WINDOW && count == 1 && !out->window_count) {
        out->windows = &global;
        out->window_count = 1;
        return TB_OK;
    }
    /* There is one global window. Any other takes a byte at least, which bounds the allocation. */
    if (count > (coder->kind == TB_CODER_GLOBAL_WINDOW ? 0 : in->size))
        return malformed("a list of windows", err);
    tb_window *windows = (tb_window *)out->windows;
    if (!windows || out->window_count + count > *capacity) {
        *capacity = 2 * out->window_count + count;
        if (!(windows = tb_arena_array(arena, *capacity, sizeof *windows)))
            return tb_error_nomem(err);
        if (out->windows)
            memcpy(windows, out->windows, out->window_count * sizeof *windows);
    }
    for (out->windows = windows; count; count--)
        TB_TRY(tb_window_decode(coder, in, &windows[out->window_count++], err));
    return TB_OK;
}

static tb_status decode_windows(const tb_coder *coder, tb_bytes *in, tb_arena *arena,
                                tb_envelope *out, tb_error *err)
{
    uint64_t count;
    size_t capacity = 0;
    out->windows = NULL;
    out->window_count = 0;
    if (!tb_wire_read_big_endian(in, 4, &count))
        return malformed("a list of windows", err);
    if (count != UINT32_MAX)
        return decode_window_run(coder, count, &capacity, in, arena, out, err);
    while (tb_varint_take(in, &count)) {
        if (!count)
            return TB_OK;
        TB_TRY(decode_window_run(coder, count, &capacity, in, arena, out, err));
    }
    return malformed("a list of windows", err);
}

static void encode_windows(const tb_coder *coder, const tb_envelope *envelope, tb_buffer *out)
{
    tb_wire_write_big_endian(out, 4, envelope->window_count);
    for (size_t i = 0; i < envelope->window_count; i++)
        tb_window_encode(coder, envelope->windows[i], out);
}

/* One byte: first, last, two bits of timing, then the count of indices that follow. */
static tb_status decode_pane(tb_bytes *in, tb_pane *out, tb_error *err)
{
    uint64_t byte, index = 0;
    if (!tb_wire_read_big_endian(in, 1, &byte) || byte >> 4 > 2 ||
        (byte >> 4 && !tb_varint_take(in, &index)))
        return malformed("a pane", err);
    *out = (tb_pane){byte & 1, byte >> 1 & 1, byte >> 2 & 3, (int64_t)index};
    uint64_t on_time_index = out->timing == TB_PANE_EARLY ? UINT64_MAX : index;
    if (byte >> 4 == 2 && !tb_varint_take(in, &on_time_index))
        return malformed("a pane", err);
    out->on_time_index = (int64_t)on_time_index;
    return TB_OK;
}

static void encode_pane(tb_pane pane, tb_buffer *out)
{
    int indices = 2;
    if (pane.timing == TB_PANE_UNKNOWN || (pane.index == 0 && pane.on_time_index == 0))
        indices = 0;
    else if (pane.timing == TB_PANE_EARLY || pane.index == pane.on_time_index)
        indices = 1;
    tb_buffer_append_byte(
        out, (uint8_t)(pane.is_first | pane.is_last << 1 | (pane.timing & 3) << 2 | indices << 4));
    if (indices > 0)
        tb_varint_put(out, (uint64_t)pane.index);
    if (indices > 1)
        tb_varint_put(out, (uint64_t)pane.on_time_index);
}

tb_status tb_envelope_decode(const tb_coder *coder, tb_bytes *in, tb_arena *arena, tb_envelope *out,
                             tb_error *err)
{
    tb_bytes constant = coder->payload;
    if (coder->kind == TB_CODER_PARAM_WINDOWED_VALUE)
        in = &constant;
    if (!tb_wire_read_instant(in, &out->timestamp_ms))
        return malformed("an element's timestamp", err);
    TB_TRY(decode_windows(coder->components[1], in, arena, out, err));
    return decode_pane(in, &out->pane, err);
}

void tb_envelope_encode(const tb_coder *coder, const tb_envelope *envelope, tb_buffer *out)
{
    if (coder->kind == TB_CODER_PARAM_WINDOWED_VALUE)
        return;
    tb_wire_write_instant(out, envelope->timestamp_ms);
    encode_windows(coder->components[1], envelope, out);
    encode_pane(envelope->pane, out);
}

tb_status tb_timer_decode(const tb_coder *coder, tb_bytes *in, tb_arena *arena, tb_timer *out,
                          tb_error *err)
{
    uint64_t cleared;
    *out = (tb_timer){.envelope.pane = tb_no_pane()};
    TB_TRY(tb_coder_decode(coder->components[0], in, arena, &out->key, err));
    if (!tb_wire_read_sized(in, &out->tag))
        return malformed("a timer", err);
    TB_TRY(decode_windows(coder->components[1], in, arena, &out->envelope, err));
    if (!tb_wire_read_big_endian(in, 1, &cleared))
        return malformed("a timer", err);
    out->cleared = cleared;
    if (cleared)
        return TB_OK;
    if (!tb_wire_read_instant(in, &out->fire_ms) ||
        !tb_wire_read_instant(in, &out->envelope.timestamp_ms))
        return malformed("a timer", err);
    return decode_pane(in, &out->envelope.pane, err);
}

tb_status tb_timer_encode(const tb_coder *coder, const tb_timer *timer, tb_buffer *out,
                          tb_error *err)
{
    TB_TRY(tb_coder_encode(coder->components[0], timer->key, out, err));
    tb_wire_write_sized(out, timer->tag);
    encode_windows(coder->components[1], &timer->envelope, out);
    tb_buffer_append_byte(out, timer->cleared);
    if (!timer->cleared) {
        tb_wire_write_instant(out, timer->fire_ms);
        tb_wire_write_instant(out, timer->envelope.timestamp_ms);
        encode_pane(timer->envelope.pane, out);
    }
    return tb_buffer_check(out, err);
}
