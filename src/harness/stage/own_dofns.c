#include "own_dofns.h"

#include "bundle_groups.h"
#include "columns/array.h"
#include "iterable.h"
#include "step.h"
#include "util/random.h"

/* An interval can hold the global window too, so one coder serves every collection. */
static const tb_coder interval_coder = {.kind = TB_CODER_INTERVAL_WINDOW};
static const tb_coder envelope_coder = {.kind = TB_CODER_WINDOWED_VALUE,
                                        .components = {NULL, &interval_coder}};

typedef struct reshuffler {
    const tb_coder *coder;
    uint32_t next_key;
    tb_buffer packed;
    tb_arena unpacked;
} reshuffler;

static tb_status setup_pack(void *state, tb_context *ctx, tb_error *err)
{
    reshuffler *self = state;
    char seed[9];
    TB_TRY(tb_random_hex(seed, sizeof seed - 1, err));
    self->next_key = (uint32_t)strtoul(seed, NULL, 16);
    return tb_coder_for_type(ctx->input_type, &tb_step_of(ctx)->scope.arena, &self->coder, err);
}

static tb_status pack(void *state, tb_context *ctx, tb_value element, tb_error *err)
{
    reshuffler *self = state;
    tb_envelope envelope = {ctx->timestamp_ms, &ctx->window, 1, ctx->pane};
    self->packed.size = 0;
    tb_envelope_encode(&envelope_coder, &envelope, &self->packed);
    TB_TRY(
        tb_encode_whole(tb_step_of(ctx)->stage->runner, self->coder, element, &self->packed, err));
    TB_TRY(tb_buffer_check(&self->packed, err));

    uint32_t key = self->next_key++;
    tb_value items[] = {tb_blob(&key, sizeof key), tb_blob(self->packed.data, self->packed.size)};
    tb_value pair = tb_nested(items, 2);
    tb_batch batch = {&pair, NULL, 1, ctx->timestamp_ms, tb_global_window(), tb_no_pane()};
    return tb_emit_batch(ctx, 0, &batch, err);
}

static tb_status setup_unpack(void *state, tb_context *ctx, tb_error *err)
{
    reshuffler *self = state;
    return tb_coder_for_type(ctx->output_types, &tb_step_of(ctx)->scope.arena, &self->coder, err);
}

static tb_status unpack_one(reshuffler *self, tb_context *ctx, tb_bytes packed, tb_error *err)
{
    tb_envelope envelope;
    tb_value element;
    tb_arena_reset(&self->unpacked);
    TB_TRY(tb_envelope_decode(&envelope_coder, &packed, &self->unpacked, &envelope, err));
    TB_TRY(tb_coder_decode(self->coder, &packed, &self->unpacked, &element, err));
    if (envelope.window_count != 1)
        return tb_error_set(err, TB_INVALID, "a reshuffled element is not in exactly one window");
    tb_batch batch = {&element, NULL, 1, envelope.timestamp_ms, envelope.windows[0], envelope.pane};
    return tb_emit_batch(ctx, 0, &batch, err);
}

static tb_status unpack(void *state, tb_context *ctx, tb_value group, tb_error *err)
{
    tb_cursor *cursor;
    TB_TRY(tb_cursor_open(ctx, group.items[1], &cursor, err));
    const tb_value *page;
    size_t count;
    do {
        TB_TRY(tb_cursor_next(ctx, cursor, &page, &count, err));
        for (size_t i = 0; i < count; i++)
            TB_TRY(unpack_one(state, ctx, tb_value_bytes(page[i]), err));
    } while (count > 0);
    return TB_OK;
}

static void teardown(void *state)
{
    reshuffler *self = state;
    tb_buffer_deinit(&self->packed);
    tb_arena_deinit(&self->unpacked);
}

static tb_status setup_identity(void *state, tb_context *ctx, tb_error *err)
{
    (void)state, (void)err;
    for (uint32_t field = 0; field < ctx->input_type->field_count; field++)
        if (!tb_field_is_read(ctx, 0, field))
            tb_skip_field(ctx, field);
    if (!tb_wants_columns(ctx, 0) || !tb_types_share_columns(ctx->input_type, ctx->output_types))
        tb_decline_columns(ctx);
    return TB_OK;
}

static tb_status forward(void *state, tb_context *ctx, const tb_batch *batch, tb_error *err)
{
    (void)state;
    return tb_emit_batch(ctx, 0, batch, err);
}

static tb_status forward_columns(void *state, tb_context *ctx, const tb_columns *columns,
                                 tb_error *err)
{
    (void)state;
    if (!tb_wants_columns(ctx, 0))
        tb_decline_columns(ctx);
    return tb_emit_columns(ctx, 0, columns, err);
}

const tb_dofn *tb_own_dofn(const char *name)
{
    static const tb_dofn dofns[] = {
        {.name = TB_IDENTITY,
         .setup = setup_identity,
         .process_batch = forward,
         .process_columns = forward_columns},
        {.name = TB_RESHUFFLE_PACK,
         .self_size = sizeof(reshuffler),
         .setup = setup_pack,
         .process = pack,
         .teardown = teardown},
        {.name = TB_RESHUFFLE_UNPACK,
         .self_size = sizeof(reshuffler),
         .setup = setup_unpack,
         .process = unpack,
         .teardown = teardown},
    };
    for (size_t i = 0; i < TB_COUNT(dofns); i++)
        if (strcmp(dofns[i].name, name) == 0)
            return &dofns[i];
    return strcmp(name, TB_GROUP_IN_BUNDLE) == 0 ? &tb_group_in_bundle_dofn : NULL;
}
