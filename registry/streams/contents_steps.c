/* The steps that describe a writer's input, window by window. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <xxhash.h>

#include "common/decimal.h"
#include "streams/contents.h"
#include "streams/positions.h"

enum {
    MAX_OPEN_WINDOWS = 32
};

typedef struct tally {
    tb_window window;
    uint64_t rows;
    uint64_t digest;
    json_t *spans;
} tally;

typedef struct tallies {
    tally items[MAX_OPEN_WINDOWS];
    size_t count;
} tallies;

static tb_status flush(void *opaque, tb_context *ctx, tb_error *err)
{
    tallies *self = opaque;
    while (self->count) {
        tally *done = &self->items[--self->count];
        json_t *note = json_pack("{s{sI sI sO}}", "contents", "rows", (json_int_t)done->rows,
                                 "digest", (json_int_t)done->digest, "spans", done->spans);
        json_decref(done->spans);
        TB_TRY(tb_note_emit_take(ctx, done->window, note, err));
    }
    return TB_OK;
}

static void teardown(void *opaque)
{
    tallies *self = opaque;
    for (size_t i = 0; i < self->count; i++)
        json_decref(self->items[i].spans);
}

static tb_status find_tally(tallies *self, tb_context *ctx, tb_window window, tally **out,
                            tb_error *err)
{
    for (*out = self->items; *out < self->items + self->count; ++*out)
        if (tb_window_equal((*out)->window, window))
            return TB_OK;
    if (self->count == MAX_OPEN_WINDOWS)
        TB_TRY(flush(self, ctx, err));
    *out = &self->items[self->count++];
    **out = (tally){window, .spans = json_object()};
    return (*out)->spans ? TB_OK : tb_error_nomem(err);
}

static uint64_t mix(uint64_t number, uint64_t seed)
{
    return XXH3_64bits_withSeed(&number, sizeof number, seed);
}

/* Digests are stored, so this must not change. It passes over what may differ between two runs on
 * the same input: the last digits of a floating-point sum, and the order of a collected list. */
static uint64_t hash_value(const tb_type *type, tb_value value, uint64_t seed)
{
    if (value.is_null)
        return mix(seed, 0);
    if (type->kind == TB_STRING || type->kind == TB_BYTES)
        return XXH3_64bits_withSeed(value.data, value.size, seed);
    if (type->kind == TB_FLOAT || type->kind == TB_DOUBLE) {
        tb_value canonical = tb_real(isnan(value.f64) ? NAN : value.f64 + 0.0);
        return mix(((uint64_t)canonical.i64 + (UINT64_C(1) << 27)) >> 28, seed);
    }
    if (type->kind == TB_DECIMAL) {
        tb_decimal trimmed = tb_decimal_trim(value.decimal);
        return mix(trimmed.low, mix((uint64_t)trimmed.high, mix((uint64_t)trimmed.scale, seed)));
    }
    if (!tb_kind_is_nested(type->kind))
        return mix((uint64_t)value.i64, seed);
    uint64_t sum = 0;
    uint32_t width = type->field_count;
    for (uint32_t start = 0; width && start < value.size; start += width) {
        uint64_t item = 1;
        for (uint32_t i = 0; i < width; i++)
            item = hash_value(&type->fields[i].type, value.items[start + i], item);
        sum += item;
    }
    return mix(sum, seed);
}

static tb_status digest(void *self, tb_context *ctx, const tb_batch *batch, tb_error *err)
{
    tally *open;
    TB_TRY(find_tally(self, ctx, batch->window, &open, err));
    open->rows += batch->count;
    for (size_t i = 0; i < batch->count; i++)
        open->digest += hash_value(ctx->input_type, batch->values[i], 1);
    return TB_OK;
}

const tb_dofn tb_digest_dofn = {
    .struct_size = sizeof(tb_dofn),
    .name = "digest",
    .self_size = sizeof(tallies),
    .process_batch = digest,
    .finish_bundle = flush,
    .teardown = teardown,
};

/* A cursor may be at the earliest time, which lies in no window. */
static tb_status keep_span(void *self, tb_context *ctx, tb_value position, tb_error *err)
{
    (void)self;
    return position.items[TB_POSITION_FIRST].is_null ? TB_OK : tb_emit(ctx, position, err);
}

const tb_dofn tb_keep_spans_dofn = {sizeof(tb_dofn), "keep_spans", .process = keep_span};

static bool is_same_partition(const tb_value *a, const tb_value *b)
{
    return a[TB_POSITION_PARTITION].i64 == b[TB_POSITION_PARTITION].i64 &&
           tb_bytes_equal(tb_value_bytes(a[TB_POSITION_SOURCE]),
                          tb_value_bytes(b[TB_POSITION_SOURCE]));
}

static tb_span span_of(const tb_value *position)
{
    int64_t time_ms = position[TB_POSITION_LATEST_MS].i64;
    return (tb_span){position[TB_POSITION_FIRST].i64, position[TB_POSITION_NEXT].i64, time_ms,
                     time_ms};
}

static tb_status sum_spans(void *self, tb_context *ctx, const tb_batch *batch, tb_error *err)
{
    tally *open;
    TB_TRY(find_tally(self, ctx, batch->window, &open, err));
    for (size_t i = 0; i < batch->count;) {
        const tb_value *head = batch->values[i].items;
        tb_span span = span_of(head);
        for (i++; i < batch->count && is_same_partition(head, batch->values[i].items); i++)
            span = tb_span_union(span, span_of(batch->values[i].items));
        char partition[TB_POSITION_SOURCE_BYTES + 24];
        snprintf(partition, sizeof partition, "%.*s/%" PRId64, (int)head[TB_POSITION_SOURCE].size,
                 head[TB_POSITION_SOURCE].data, head[TB_POSITION_PARTITION].i64);
        TB_TRY(tb_spans_add(open->spans, partition, span, err));
    }
    return TB_OK;
}

const tb_dofn tb_sum_spans_dofn = {
    .struct_size = sizeof(tb_dofn),
    .name = "sum_spans",
    .self_size = sizeof(tallies),
    .process_batch = sum_spans,
    .finish_bundle = flush,
    .teardown = teardown,
};

tb_status tb_contents_check(const tb_collection *rows, const tb_collection *positions,
                            const char *commit_id, tb_error *err)
{
    TB_TRY(tb_positions_check(positions, err));
    if (positions && positions->unbounded && !rows->unbounded)
        return tb_error_set(err, TB_INVALID, "the positions are a stream's, but the rows are not");
    if (positions && !commit_id)
        return tb_error_set(err, TB_INVALID,
                            "with positions it needs a `commit_id`, by which a later run finds "
                            "what this one wrote");
    return TB_OK;
}

const tb_collection *tb_contents_describe(tb_graph *graph, const tb_collection *notes,
                                          const tb_collection *rows, const tb_collection *positions)
{
    const tb_collection *all[3] = {
        notes,
        tb_par_do(graph, "Digest", rows, &(tb_par_do_spec){&tb_digest_dofn, tb_note_type()})};
    if (positions) {
        const tb_collection *spans =
            tb_par_do(graph, "Spans", positions, &(tb_par_do_spec){&tb_keep_spans_dofn});
        all[2] = tb_par_do(graph, "SumSpans",
                           tb_window_into(graph, "WindowSpans", spans, rows->window_fn),
                           &(tb_par_do_spec){&tb_sum_spans_dofn, tb_note_type()});
    }
    return tb_flatten(graph, "Described", all, positions ? 3 : 2);
}
