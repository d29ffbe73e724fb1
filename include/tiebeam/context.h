/* What a DoFn or a combiner can see and do in a worker. A context belongs to one instance, lives as
 * long as it, and is used only from inside its callbacks, on the calling thread. */
#ifndef TIEBEAM_CONTEXT_H
#define TIEBEAM_CONTEXT_H

#include <tiebeam/host.h>
#include <tiebeam/window.h>

/* Elements that share a window and a pane. An element in several windows comes once for each. */
typedef struct tb_batch {
    const tb_value *values;
    /* One for each value. In a batch that you emit, NULL gives them all `timestamp_ms`. */
    const int64_t *timestamps_ms;
    size_t count;
    int64_t timestamp_ms;
    tb_window window;
    tb_pane pane;
} tb_batch;

/* A batch size that keeps a stage's working set in cache. Batches may be larger. */
enum {
    TB_BATCH_ROWS = 1024
};

/* The offsets [start, end). An `end` of TB_RANGE_ENDLESS never comes. */
typedef struct tb_range {
    int64_t start;
    int64_t end;
} tb_range;
#define TB_RANGE_ENDLESS INT64_MAX

/* Stands for bytes in the stash: see tb_stash. Its contents are the host's. */
typedef struct tb_reference {
    char bytes[24];
} tb_reference;

typedef struct tb_context tb_context;
typedef struct tb_cursor tb_cursor;
typedef struct tb_columns tb_columns;

enum {
    TB_METRIC_COUNTER = 0,
    TB_METRIC_DISTRIBUTION = 1,
    TB_METRIC_GAUGE = 2
};

/* Grows only at the end. Call it through the functions here and in the other headers. */
typedef struct tb_context_calls {
    uint32_t struct_size;
    tb_status (*emit)(tb_context *, uint32_t output, tb_value, int64_t timestamp_ms, tb_error *);
    tb_status (*emit_batch)(tb_context *, uint32_t output, const tb_batch *, tb_error *);
    void *(*scratch)(tb_context *, size_t size);
    bool (*field_is_read)(tb_context *, uint32_t output, uint32_t field);
    void (*skip_field)(tb_context *, uint32_t field);
    void (*record_metric)(tb_context *, uint32_t kind, const char *name, int64_t value);
    tb_status (*request_finalize)(tb_context *, tb_bytes token, tb_error *);

    tb_status (*cursor_open)(tb_context *, tb_value iterable, tb_cursor **, tb_error *);
    tb_status (*cursor_next)(tb_context *, tb_cursor *, const tb_value **, size_t *, tb_error *);
    void (*cursor_close)(tb_context *, tb_cursor *);
    tb_status (*side_input)(tb_context *, uint32_t side, const tb_value *key, tb_value *,
                            tb_error *);

    tb_status (*state_read)(tb_context *, uint32_t state, tb_value *, tb_error *);
    tb_status (*state_add)(tb_context *, uint32_t state, tb_value, tb_error *);
    tb_status (*state_clear)(tb_context *, uint32_t state, tb_error *);
    tb_status (*timer_set)(tb_context *, uint32_t timer, int64_t fire_ms, tb_error *);
    tb_status (*timer_clear)(tb_context *, uint32_t timer, tb_error *);

    tb_range (*restriction)(tb_context *);
    bool (*claim)(tb_context *, int64_t offset);
    int64_t (*claim_until)(tb_context *, int64_t end);
    void (*resume_later)(tb_context *, int64_t delay_ms);
    void (*set_watermark)(tb_context *, int64_t watermark_ms);
    void (*set_available_end)(tb_context *, int64_t end);
    tb_status (*resume_with)(tb_context *, tb_bytes bookmark, int64_t delay_ms, tb_error *);
    tb_bytes (*bookmark)(tb_context *);

    bool (*stash)(tb_context *, tb_bytes, tb_reference *);
    tb_status (*unstash)(tb_context *, const tb_reference *, tb_buffer *, tb_error *);

    tb_status (*emit_columns)(tb_context *, uint32_t output, const tb_columns *, tb_error *);
    bool (*wants_columns)(tb_context *, uint32_t output);
    void (*decline_columns)(tb_context *);
} tb_context_calls;

/* The host fills this in; later versions add members at the end. */
struct tb_context {
    const tb_context_calls *calls;
    tb_host *host;

    const void *options; /* The transform's options struct. */
    tb_bytes params;     /* As given at expansion. */
    const tb_type *input_type;
    const tb_type *output_types;
    uint32_t output_count;
    const tb_type *side_input_types; /* Of the side collections' elements. */
    uint32_t side_input_count;

    /* Of the element or timer in hand. In process_batch, the timestamp is the first element's.
     * Outside an element: the global window, at the earliest time. */
    int64_t timestamp_ms;
    tb_window window;
    tb_pane pane;

    /* From start_bundle to finish_bundle: 32 random hex digits, new for each try of a bundle. */
    const char *bundle_id;
};

/* Sends one element, in the current window, to output number `output`. The host copies what it
 * needs, so `value` may live on the stack. A failure may come from a later step: return it. */
TB_MUST_CHECK static inline tb_status tb_emit_at(tb_context *ctx, uint32_t output, tb_value value,
                                                 int64_t timestamp_ms, tb_error *err)
{
    return ctx->calls->emit(ctx, output, value, timestamp_ms, err);
}

TB_MUST_CHECK static inline tb_status tb_emit_to(tb_context *ctx, uint32_t output, tb_value value,
                                                 tb_error *err)
{
    return ctx->calls->emit(ctx, output, value, ctx->timestamp_ms, err);
}

TB_MUST_CHECK static inline tb_status tb_emit(tb_context *ctx, tb_value value, tb_error *err)
{
    return ctx->calls->emit(ctx, 0, value, ctx->timestamp_ms, err);
}

/* Runs the later steps on `batch` before it returns, with no copy, so you may reuse its memory at
 * once. This is also how finish_bundle emits into a window. */
TB_MUST_CHECK static inline tb_status tb_emit_batch(tb_context *ctx, uint32_t output,
                                                    const tb_batch *batch, tb_error *err)
{
    return ctx->calls->emit_batch(ctx, output, batch, err);
}

/* A batch of `values` with the current timestamp, window and pane. */
static inline tb_batch tb_batch_here(const tb_context *ctx, const tb_value *values, size_t count)
{
    tb_batch batch = {values, NULL, count, ctx->timestamp_ms, ctx->window, ctx->pane};
    return batch;
}

/* Uninitialised memory that is valid until the current callback returns, or NULL. */
static inline void *tb_scratch(tb_context *ctx, size_t size)
{
    return ctx->calls->scratch(ctx, size);
}

/* Whether any later step looks at a field of an output row. One that none does may be emitted as
 * null, whatever its type. The answer is fixed before setup is called. */
static inline bool tb_field_is_read(tb_context *ctx, uint32_t output, uint32_t field)
{
    return ctx->calls->field_is_read(ctx, output, field);
}

/* In setup: promises that this DoFn neither looks at a field of its input row, nor passes it on to
 * a step that does. The field may then arrive as null. */
static inline void tb_skip_field(tb_context *ctx, uint32_t field)
{
    ctx->calls->skip_field(ctx, field);
}

/* Beam user metrics, in the plugin's namespace. */
static inline void tb_counter_add(tb_context *ctx, const char *name, int64_t amount)
{
    ctx->calls->record_metric(ctx, TB_METRIC_COUNTER, name, amount);
}

static inline void tb_distribution_add(tb_context *ctx, const char *name, int64_t sample)
{
    ctx->calls->record_metric(ctx, TB_METRIC_DISTRIBUTION, name, sample);
}

static inline void tb_gauge_set(tb_context *ctx, const char *name, int64_t value)
{
    ctx->calls->record_metric(ctx, TB_METRIC_GAUGE, name, value);
}

/* Asks for the DoFn's `finalize` to be called with a copy of `token` once the runner has made this
 * bundle's output durable. Needs tb_par_do_spec.finalizes. */
TB_MUST_CHECK static inline tb_status tb_request_finalize(tb_context *ctx, tb_bytes token,
                                                          tb_error *err)
{
    return ctx->calls->request_finalize(ctx, token, err);
}

/* Starts reading an ITERABLE, which may be read any number of times. The host closes a cursor that
 * is still open when the callback returns. */
TB_MUST_CHECK static inline tb_status tb_cursor_open(tb_context *ctx, tb_value iterable,
                                                     tb_cursor **out, tb_error *err)
{
    return ctx->calls->cursor_open(ctx, iterable, out, err);
}

/* Gives the next page of values, valid until the next call. `*count` is 0 at the end. */
TB_MUST_CHECK static inline tb_status tb_cursor_next(tb_context *ctx, tb_cursor *cursor,
                                                     const tb_value **values, size_t *count,
                                                     tb_error *err)
{
    return ctx->calls->cursor_next(ctx, cursor, values, count, err);
}

/* Accepts NULL. */
static inline void tb_cursor_close(tb_context *ctx, tb_cursor *cursor)
{
    ctx->calls->cursor_close(ctx, cursor);
}

/* Gives, as an ITERABLE valid until the callback returns, the elements of side input number `side`
 * in the window that the current one maps to. */
TB_MUST_CHECK static inline tb_status tb_side_input(tb_context *ctx, uint32_t side, tb_value *out,
                                                    tb_error *err)
{
    return ctx->calls->side_input(ctx, side, NULL, out, err);
}

/* The same for a multimap side input: the values of one key. */
TB_MUST_CHECK static inline tb_status tb_side_lookup(tb_context *ctx, uint32_t side, tb_value key,
                                                     tb_value *out, tb_error *err)
{
    return ctx->calls->side_input(ctx, side, &key, out, err);
}

/* Keeps `bytes` until the job ends, where all of its workers can read them, so that the runner need
 * carry only `*out` to a later step of this transform. False if the workers share no such place, it
 * is full, or the step's input is unbounded: then send the bytes themselves. Since 1.1. */
static inline bool tb_stash(tb_context *ctx, tb_bytes bytes, tb_reference *out)
{
    return ctx->calls->stash(ctx, bytes, out);
}

/* Appends the bytes that were stashed. Since 1.1. */
TB_MUST_CHECK static inline tb_status tb_unstash(tb_context *ctx, const tb_reference *reference,
                                                 tb_buffer *out, tb_error *err)
{
    return ctx->calls->unstash(ctx, reference, out, err);
}

#endif
