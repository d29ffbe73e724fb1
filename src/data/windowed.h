/* The coders that wrap an element in event time: windows, windowed values and timers. */
#ifndef TB_DATA_WINDOWED_H
#define TB_DATA_WINDOWED_H

#include <tiebeam/window.h>

#include "data/coder.h"

/* All of a windowed value but its element. */
typedef struct tb_envelope {
    int64_t timestamp_ms;
    const tb_window *windows;
    size_t window_count;
    tb_pane pane;
} tb_envelope;

typedef struct tb_timer {
    tb_value key;
    tb_bytes tag;
    bool cleared; /* Then only the envelope's windows are meaningful. */
    int64_t fire_ms;
    tb_envelope envelope; /* Its timestamp is the hold time. */
} tb_timer;

/* `coder` is a window coder, perhaps inside a length prefix. */
TB_MUST_CHECK tb_status tb_window_decode(const tb_coder *coder, tb_bytes *in, tb_window *out,
                                         tb_error *err);
void tb_window_encode(const tb_coder *coder, tb_window window, tb_buffer *out);

/* A window is a value in one place: as the second half of a KV, where it is a row of its bounds. */
static inline bool tb_coder_is_window(const tb_coder *coder)
{
    while (coder->kind == TB_CODER_LENGTH_PREFIX)
        coder = coder->components[0];
    return coder->kind >= TB_CODER_GLOBAL_WINDOW && coder->kind <= TB_CODER_CUSTOM_WINDOW;
}

tb_type tb_window_type(void);

static inline tb_window tb_window_from_value(tb_value value)
{
    return (tb_window){value.items[0].i64, value.items[1].i64};
}

/* Borrows `bounds`. */
static inline tb_value tb_window_to_value(tb_window window, tb_value bounds[2])
{
    bounds[0] = tb_integer(window.start_ms);
    bounds[1] = tb_integer(window.end_ms);
    return tb_nested(bounds, 2);
}

/* `coder` is a windowed-value coder of either kind. The element follows, in components[0]. */
TB_MUST_CHECK tb_status tb_envelope_decode(const tb_coder *coder, tb_bytes *in, tb_arena *arena,
                                           tb_envelope *out, tb_error *err);
void tb_envelope_encode(const tb_coder *coder, const tb_envelope *envelope, tb_buffer *out);

TB_MUST_CHECK tb_status tb_timer_decode(const tb_coder *coder, tb_bytes *in, tb_arena *arena,
                                        tb_timer *out, tb_error *err);
TB_MUST_CHECK tb_status tb_timer_encode(const tb_coder *coder, const tb_timer *timer,
                                        tb_buffer *out, tb_error *err);

#endif
