#include "join/path.h"

#include <inttypes.h>

#include "exchange/planner.h"

typedef struct windows_text {
    char text[128];
} windows_text;

static windows_text describe_windows(tb_window_fn fn)
{
    windows_text out = {"the global window"};
    if (fn.kind == TB_WINDOWS_SESSIONS)
        snprintf(out.text, sizeof out.text, "sessions with a gap of %" PRId64 " ms", fn.size_ms);
    else if (fn.kind != TB_WINDOWS_GLOBAL)
        snprintf(out.text, sizeof out.text,
                 "%s windows of %" PRId64 " ms every %" PRId64 " ms, offset by %" PRId64 " ms",
                 fn.kind == TB_WINDOWS_FIXED ? "fixed" : "sliding", fn.size_ms,
                 fn.kind == TB_WINDOWS_FIXED ? fn.size_ms : fn.period_ms, fn.offset_ms);
    return out;
}

static bool same_windows(tb_window_fn a, tb_window_fn b)
{
    return a.kind == b.kind && a.size_ms == b.size_ms && a.period_ms == b.period_ms &&
           a.offset_ms == b.offset_ms;
}

static tb_status check_lookup(const tb_join_layout *layout, int table, tb_error *err)
{
    const char *name = tb_side_name(table);
    if (tb_side_tracks_matches(&layout->exchange.sides[table]))
        return tb_error_set(err, TB_UNSUPPORTED,
                            "this type of join must know which rows of the %s input never match, "
                            "but that input is a table and the other is a stream or is windowed. "
                            "Use a type that keeps only the other input's rows, or give both "
                            "inputs the same windows",
                            name);
    uint32_t strategy = layout->options->exchange.strategy;
    if (strategy == TB_STRATEGY_SHUFFLE || strategy == TB_STRATEGY_SALTED)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "the %s input is a table and the other is a stream or is windowed, so "
                            "the table must be broadcast. Use strategy auto or broadcast, or give "
                            "both inputs the same windows",
                            name);
    return TB_OK;
}

/* Rows can meet only if they are in one pane of one window. */
static tb_status check_panes(const tb_collection *const inputs[2], tb_error *err)
{
    if (!same_windows(inputs[TB_LEFT]->window_fn, inputs[TB_RIGHT]->window_fn))
        return tb_error_set(err, TB_INVALID,
                            "the left input has %s, and the right has %s. Give both the same "
                            "windows with WindowInto",
                            describe_windows(inputs[TB_LEFT]->window_fn).text,
                            describe_windows(inputs[TB_RIGHT]->window_fn).text);
    bool is_streaming = inputs[TB_LEFT]->unbounded || inputs[TB_RIGHT]->unbounded;
    if (is_streaming && inputs[TB_LEFT]->window_fn.kind == TB_WINDOWS_GLOBAL)
        return tb_error_set(err, TB_INVALID,
                            "two streams in the global window never finish, so they cannot be "
                            "joined. Give both the same fixed, sliding or session windows with "
                            "WindowInto");
    for (int side = 0; side < 2 && !tb_join_is_table(inputs[side]); side++) {
        if (!inputs[side]->fires_once)
            return tb_error_set(err, TB_UNSUPPORTED,
                                "the %s input's trigger fires early or more than once, and rows in "
                                "different panes would never meet. Use the default trigger before "
                                "the join, and set yours after it",
                                tb_side_name(side));
        if (is_streaming && inputs[side]->allowed_lateness_ms > 0)
            return tb_error_set(err, TB_UNSUPPORTED,
                                "the %s input allows late rows, which would never meet those that "
                                "came on time. Set its allowed lateness to 0 before the join",
                                tb_side_name(side));
    }
    return TB_OK;
}

static bool is_small(const tb_exchange_spec *spec, int side, tb_estimate estimate)
{
    uint32_t fields = spec->sides[side].row.field_count;
    uint64_t rows = (uint64_t)estimate.rows, bytes = (uint64_t)estimate.bytes;
    if (rows > bytes / 8 / fields)
        return rows <= UINT32_MAX && tb_may_broadcast(spec, fields, (tb_block_size){rows});
    return tb_may_broadcast(spec, fields, (tb_block_size){rows, bytes - rows * fields * 8});
}

/* The smaller table, if the estimates call for a broadcast. Should they be wrong, the lookup spills
 * and gives the same rows. */
static int choose_table(const tb_exchange_spec *spec, const tb_collection *const inputs[2])
{
    for (int side = TB_RIGHT; side >= TB_LEFT; side--) {
        const tb_collection *own = inputs[side], *other = inputs[!side];
        if (!tb_join_is_table(own) || !own->has_estimate ||
            tb_side_tracks_matches(&spec->sides[side]))
            continue;
        bool is_smaller = other->has_estimate && own->estimate.bytes <= other->estimate.bytes;
        bool other_is_better =
            other->has_estimate && !is_smaller && !tb_side_tracks_matches(&spec->sides[!side]);
        if ((is_small(spec, side, own->estimate) && !other_is_better) ||
            (is_smaller && spec->settings.strategy == TB_STRATEGY_BROADCAST))
            return side;
    }
    return TB_NO_SIDE;
}

tb_status tb_join_path_choose(const tb_join_layout *layout, const tb_collection *const inputs[2],
                              tb_join_path *out, tb_error *err)
{
    if (tb_join_is_table(inputs[TB_LEFT]) != tb_join_is_table(inputs[TB_RIGHT])) {
        *out = (tb_join_path){tb_join_is_table(inputs[TB_RIGHT])};
        return check_lookup(layout, out->table, err);
    }
    TB_TRY(check_panes(inputs, err));

    uint32_t strategy = layout->options->exchange.strategy;
    bool is_streaming = inputs[TB_LEFT]->unbounded || inputs[TB_RIGHT]->unbounded;
    if (inputs[TB_LEFT]->window_fn.kind == TB_WINDOWS_SESSIONS) {
        *out = (tb_join_path){TB_NO_SIDE, TB_EXCHANGE_BY_KEY};
        if (strategy == TB_STRATEGY_BROADCAST || strategy == TB_STRATEGY_SALTED)
            return tb_error_set(err, TB_UNSUPPORTED,
                                "sessions merge only where all of a key's rows meet, so they can "
                                "be neither broadcast nor salted. Use strategy auto or shuffle");
        return TB_OK;
    }
    if (is_streaming && strategy == TB_STRATEGY_BROADCAST)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "only a bounded table in the global window can be broadcast to a "
                            "stream. Use strategy auto, shuffle or salted");
    bool is_forced = strategy == TB_STRATEGY_SHUFFLE || strategy == TB_STRATEGY_SALTED;
    if (is_streaming || is_forced)
        *out = (tb_join_path){TB_NO_SIDE, TB_EXCHANGE_FIXED};
    else
        *out = (tb_join_path){choose_table(&layout->exchange, inputs), TB_EXCHANGE_ADAPTIVE};
    return TB_OK;
}
