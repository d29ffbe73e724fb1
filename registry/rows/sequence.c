/* generate_sequence: consecutive numbers, as fast as they are taken or at a steady rate.
 *
 * With a rate, number i is due i / rate seconds after the job plans the sequence, and that is its
 * timestamp. The planned time travels in the element, so a retry gives the same timestamps. */
#include <math.h>

#include "rows/transforms.h"
#include "util/clock.h"

enum {
    PIECE_NUMBERS = 1 << 22,
    MAX_PIECES = 1024,
    CHECKPOINT_MS = 1000,
    /* Some runners resume at once whatever delay is asked for, so waits this short are slept. */
    MAX_SLEEP_MS = 100,
};

typedef struct sequence_options {
    int64_t start;
    tb_maybe_int end;
    double rate;
} sequence_options;

static const tb_option option_table[] = {
    {.name = "start",
     .type = TB_OPT_INT,
     .fallback = "0",
     .offset = offsetof(sequence_options, start),
     .doc = "The first number."},
    {.name = "end",
     .type = TB_OPT_MAYBE_INT,
     .offset = offsetof(sequence_options, end),
     .doc = "The number to stop before. Without it, the output is unbounded."},
    {.name = "rate",
     .type = TB_OPT_DOUBLE,
     .flags = TB_OPT_POSITIVE,
     .offset = offsetof(sequence_options, rate),
     .doc = "Numbers a second. Each then has the time it was due as its timestamp."},
    {0},
};

/* A piece is the offsets [FIRST, END) from `start`. */
enum {
    FIRST,
    END,
    ORIGIN_MS,
    PIECE_FIELD_COUNT
};

static const tb_field piece_fields[] = {
    [FIRST] = {"first", {TB_BIGINT}},
    [END] = {"end", {TB_BIGINT}},
    [ORIGIN_MS] = {"origin_ms", {TB_BIGINT}},
};

static const tb_field output_fields[] = {{"value", {TB_BIGINT}}};

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static bool follows_clock(const sequence_options *options)
{
    return options->rate > 0 || !options->end.present;
}

static int64_t length_of(const sequence_options *options)
{
    if (options->end.present)
        return options->end.value - options->start;
    return options->start > 0 ? INT64_MAX - options->start : TB_RANGE_ENDLESS;
}

static tb_status plan(void *self, tb_context *ctx, tb_value impulse, tb_error *err)
{
    (void)self, (void)impulse;
    int64_t length = length_of(ctx->options);
    int64_t size = follows_clock(ctx->options) ? length : length / MAX_PIECES + PIECE_NUMBERS;
    for (int64_t first = 0, end; first < length; first = end) {
        end = first + smaller(size, length - first);
        tb_value piece[] = {[FIRST] = tb_integer(first),
                            [END] = tb_integer(end),
                            [ORIGIN_MS] = tb_integer(tb_clock_wall_ms())};
        TB_TRY(tb_emit(ctx, tb_nested(piece, PIECE_FIELD_COUNT), err));
    }
    return TB_OK;
}

static const tb_dofn plan_dofn = {.struct_size = sizeof(tb_dofn), .name = "plan", .process = plan};

typedef struct generator {
    tb_value numbers[TB_BATCH_ROWS];
    tb_value rows[TB_BATCH_ROWS];
    int64_t timestamps_ms[TB_BATCH_ROWS];
} generator;

static tb_status initial_range(void *self, tb_context *ctx, tb_value piece, tb_range *range,
                               int64_t *piece_size, tb_error *err)
{
    (void)self, (void)piece_size, (void)err;
    const sequence_options *options = ctx->options;
    range->start = piece.items[FIRST].i64;
    range->end = options->end.present ? piece.items[END].i64 : TB_RANGE_ENDLESS;
    return TB_OK;
}

static tb_batch fill(generator *g, tb_context *ctx, int64_t first, int64_t end)
{
    const sequence_options *options = ctx->options;
    for (int64_t i = 0; i < end - first; i++) {
        g->numbers[i] = tb_integer(options->start + first + i);
        g->rows[i] = tb_nested(&g->numbers[i], 1);
    }
    return tb_batch_here(ctx, g->rows, (size_t)(end - first));
}

static tb_status generate(void *self, tb_context *ctx, tb_value piece, tb_error *err)
{
    int64_t limit = piece.items[END].i64;
    for (int64_t next = tb_restriction(ctx).start, end; next < limit; next = end) {
        end = tb_claim_until(ctx, next + smaller(TB_BATCH_ROWS, limit - next));
        if (end <= next)
            break;
        tb_batch batch = fill(self, ctx, next, end);
        TB_TRY(tb_emit_batch(ctx, 0, &batch, err));
    }
    return TB_OK;
}

static const tb_dofn generate_dofn = {
    .struct_size = sizeof(tb_dofn),
    .name = "generate",
    .self_size = sizeof(generator),
    .process = generate,
    .initial_range = initial_range,
};

/* With no rate, every number is due `now`. */
static int64_t due_ms(const sequence_options *options, tb_value piece, int64_t offset, int64_t now)
{
    if (options->rate == 0)
        return now;
    double due = (double)piece.items[ORIGIN_MS].i64 + floor((double)offset * 1000 / options->rate);
    return due < (double)TB_GLOBAL_WINDOW_END_MS ? (int64_t)due : TB_GLOBAL_WINDOW_END_MS;
}

/* Emits a batch of the numbers that are due, from `*next`, which it moves past them. */
static tb_status emit_due(generator *g, tb_context *ctx, tb_value piece, int64_t now, int64_t *next,
                          tb_error *err)
{
    int64_t count = 0;
    for (; count < smaller(TB_BATCH_ROWS, piece.items[END].i64 - *next); count++) {
        g->timestamps_ms[count] = due_ms(ctx->options, piece, *next + count, now);
        if (g->timestamps_ms[count] > now)
            break;
    }
    int64_t end = count ? tb_claim_until(ctx, *next + count) : *next;
    if (end <= *next)
        return TB_OK;
    tb_batch batch = fill(g, ctx, *next, end);
    batch.timestamps_ms = g->timestamps_ms;
    *next = end;
    return tb_emit_batch(ctx, 0, &batch, err);
}

static tb_status generate_on_time(void *self, tb_context *ctx, tb_value piece, tb_error *err)
{
    int64_t next = tb_restriction(ctx).start;
    int64_t now = tb_clock_wall_ms();
    int64_t checkpoint = now + CHECKPOINT_MS;
    for (;;) {
        TB_TRY(emit_due(self, ctx, piece, now, &next, err));
        if (next >= smaller(tb_restriction(ctx).end, piece.items[END].i64))
            return TB_OK;
        int64_t due = due_ms(ctx->options, piece, next, now);
        tb_set_watermark(ctx, smaller(due, now));
        tb_set_available_end(ctx, next + 1);

        int64_t wait_ms = due > now ? due - now : 0;
        int64_t sleep_ms = smaller(wait_ms, MAX_SLEEP_MS);
        if (sleep_ms > 0)
            tb_clock_sleep_ms(sleep_ms);
        /* The wall clock may step back, and timestamps must not. */
        int64_t clock = tb_clock_wall_ms();
        now = clock > now ? clock : now;
        if (now >= checkpoint || wait_ms > CHECKPOINT_MS) {
            tb_resume_later(ctx, smaller(wait_ms - sleep_ms, CHECKPOINT_MS));
            return TB_OK;
        }
    }
}

static const tb_dofn on_time_dofn = {
    .struct_size = sizeof(tb_dofn),
    .name = "generate_on_time",
    .self_size = sizeof(generator),
    .process = generate_on_time,
    .initial_range = initial_range,
    .watermark = TB_WATERMARK_MANUAL,
};

static tb_status check_options(const sequence_options *options, tb_error *err)
{
    int64_t length;
    if (!isfinite(options->rate))
        return tb_error_set(err, TB_INVALID, "rate must be a finite number");
    if (!options->end.present)
        return TB_OK;
    if (options->end.value < options->start)
        return tb_error_set(err, TB_INVALID, "end (%lld) is less than start (%lld)",
                            (long long)options->end.value, (long long)options->start);
    if (__builtin_sub_overflow(options->end.value, options->start, &length) || length == INT64_MAX)
        return tb_error_set(err, TB_INVALID, "a sequence must have fewer than 2^63 - 1 numbers");
    return TB_OK;
}

static tb_status expand(tb_graph *graph, tb_error *err)
{
    const sequence_options *options = graph->options;
    TB_TRY(check_options(options, err));
    tb_par_do_spec planning = {
        .dofn = &plan_dofn, .output_type = tb_nested_type(TB_ROW, piece_fields, PIECE_FIELD_COUNT)};
    tb_par_do_spec generating = {.dofn = follows_clock(options) ? &on_time_dofn : &generate_dofn,
                                 .output_type = tb_nested_type(TB_ROW, output_fields, 1),
                                 .unbounded = !options->end.present};
    const tb_collection *pieces = tb_par_do(graph, "Plan", tb_impulse(graph, "Impulse"), &planning);
    pieces = tb_reshuffle(graph, "Spread", pieces);
    const tb_collection *numbers = tb_par_do(graph, "Generate", pieces, &generating);
    if (options->end.present)
        tb_set_estimate(graph, numbers, tb_estimate_of_rows(&numbers->type, length_of(options)));
    tb_set_output(graph, "output", numbers);
    return TB_OK;
}

const tb_transform tb_sequence_transform = {
    .struct_size = sizeof(tb_transform),
    .name = "generate_sequence",
    .doc = "Gives consecutive numbers, as rows with one field, `value`.",
    TB_OPTIONS(option_table, sequence_options),
    .expand = expand,
    .dofns = (const tb_dofn *const[]){&plan_dofn, &generate_dofn, &on_time_dofn, NULL},
};
