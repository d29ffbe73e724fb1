#include "side_inputs.h"

#include <inttypes.h>

#include "data/window_fn.h"
#include "data/wire.h"
#include "descriptor.h"
#include "edge_types.h"
#include "iterable.h"
#include "proto/state.pb-c.h"

enum {
    /* Pages past this are fetched again each time that they are read. */
    MAX_ENTRY_BYTES = 16 << 20,
    MAX_CACHE_BYTES = 64 << 20,
};

typedef struct side {
    const char *transform_id; /* Of the step that holds it. */
    char tag[48];
    const tb_coder *window_coder;
    const tb_coder *key_coder; /* NULL unless a multimap. */
    const tb_coder *value_coder;
} side;

typedef struct cached {
    tb_stream stream;
    tb_continuation rest;
} cached;

struct tb_side_inputs {
    tb_table cache; /* By side, window and key. */
    tb_arena arena;
    tb_buffer address;
    size_t trimmed_bytes; /* The cache's size after the last callback. */
    size_t needed_bytes;  /* The most that one callback has added. */
    side sides[];
};

static tb_status locate_side(tb_step *step, uint32_t index, tb_encoding *encoding, tb_error *err)
{
    side *input = &step->side_inputs->sides[index];
    const char *hoisted_tag = step->leaf->sides[index].hoisted_tag, *collection_id;
    if (!*hoisted_tag) {
        input->transform_id = step->op->id;
        snprintf(input->tag, sizeof input->tag, TB_SIDE_INPUT_TAG, index);
        return tb_operator_encoding(step->op, input->tag, encoding, err);
    }
    snprintf(input->tag, sizeof input->tag, "%s", hoisted_tag);
    TB_TRY(tb_stage_find_input(step->stage, input->tag, &input->transform_id, &collection_id, err));
    return tb_stage_encoding(step->stage, collection_id, encoding, err);
}

static tb_status init_side(tb_step *step, uint32_t index, tb_error *err)
{
    side *input = &step->side_inputs->sides[index];
    tb_encoding encoding;
    TB_TRY(locate_side(step, index, &encoding, err));
    TB_TRY(tb_expect_type(&encoding.element->type, &step->leaf->sides[index].type, err));
    input->window_coder = encoding.window;
    input->value_coder = encoding.element;
    if (!step->leaf->sides[index].multimap)
        return TB_OK;

    const tb_coder *pair = tb_coder_unwrap(encoding.element);
    if (pair->kind != TB_CODER_KV)
        return tb_error_set(err, TB_INVALID, "multimap side input %" PRIu32 " is not of KVs",
                            index);
    input->key_coder = pair->components[0];
    input->value_coder = pair->components[1];
    return TB_OK;
}

tb_status tb_side_inputs_init(tb_step *step, tb_error *err)
{
    uint32_t count = step->leaf->side_count;
    if (count == 0)
        return TB_OK;
    step->side_inputs =
        tb_arena_array(&step->scope.arena, 1, sizeof(tb_side_inputs) + count * sizeof(side));
    if (!step->side_inputs)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < count; i++)
        TB_TRY(init_side(step, i, err));
    return TB_OK;
}

void tb_side_inputs_forget(tb_step *step)
{
    if (!step->side_inputs)
        return;
    tb_table_deinit(&step->side_inputs->cache);
    tb_arena_deinit(&step->side_inputs->arena);
    step->side_inputs->trimmed_bytes = 0;
}

/* What one callback needs does not count towards the limit: each would only fetch it again. */
void tb_side_inputs_trim(tb_step *step)
{
    tb_side_inputs *self = step->side_inputs;
    size_t bytes = self->arena.reserved_bytes + self->cache.keys.reserved_bytes +
                   self->cache.count * sizeof(tb_table_entry);
    if (bytes - self->trimmed_bytes > self->needed_bytes)
        self->needed_bytes = bytes - self->trimmed_bytes;
    self->trimmed_bytes = bytes;
    if (bytes > self->needed_bytes + MAX_CACHE_BYTES)
        tb_side_inputs_forget(step);
}

void tb_side_inputs_deinit(tb_step *step)
{
    tb_side_inputs_forget(step);
    if (step->side_inputs)
        tb_buffer_deinit(&step->side_inputs->address);
}

static ProtobufCBinaryData pack_state_key(tb_step *step, side *input, tb_bytes window, tb_bytes key)
{
    Beam__StateKey state_key = BEAM__STATE_KEY__INIT;
    Beam__StateKey__IterableSideInput iterable = BEAM__STATE_KEY__ITERABLE_SIDE_INPUT__INIT;
    Beam__StateKey__MultimapSideInput multimap = BEAM__STATE_KEY__MULTIMAP_SIDE_INPUT__INIT;
    iterable.transform_id = multimap.transform_id = (char *)input->transform_id;
    iterable.side_input_id = multimap.side_input_id = input->tag;
    iterable.window = multimap.window = tb_proto_data(window);
    multimap.key = tb_proto_data(key);
    if (input->key_coder) {
        state_key.type_case = BEAM__STATE_KEY__TYPE_MULTIMAP_SIDE_INPUT;
        state_key.multimap_side_input = &multimap;
    } else {
        state_key.type_case = BEAM__STATE_KEY__TYPE_ITERABLE_SIDE_INPUT;
        state_key.iterable_side_input = &iterable;
    }
    return tb_proto_pack(&state_key, &step->side_inputs->arena);
}

static tb_status fetch_first_pages(tb_step *step, cached *entry, tb_error *err)
{
    const tb_runner *runner = step->stage->runner;
    tb_arena *arena = &step->side_inputs->arena;
    tb_buffer token = {0}, page = {0}, pages = {0};
    tb_status status;
    do {
        status = runner->state_get(runner->self, entry->rest.state_key, &token, &page, err);
        tb_buffer_append(&pages, page.data, page.size);
    } while (status == TB_OK && token.size > 0 && pages.size < MAX_ENTRY_BYTES);
    tb_buffer_deinit(&page);

    entry->stream.encoded = tb_bytes_of(tb_arena_copy(arena, pages.data, pages.size), pages.size);
    entry->stream.source = token.size > 0 ? &entry->rest : NULL;
    entry->rest.token = tb_bytes_of(tb_arena_copy(arena, token.data, token.size), token.size);
    if (status == TB_OK && (pages.failed || !entry->stream.encoded.data || !entry->rest.token.data))
        status = tb_error_nomem(err);
    tb_buffer_deinit(&token);
    tb_buffer_deinit(&pages);
    return status;
}

static tb_status fetch(tb_step *step, side *input, tb_bytes window, tb_bytes key, cached **out,
                       tb_error *err)
{
    tb_side_inputs *self = step->side_inputs;
    cached *entry = tb_arena_array(&self->arena, 1, sizeof *entry);
    ProtobufCBinaryData state_key = pack_state_key(step, input, window, key);
    tb_table_entry *slot = tb_table_insert(&self->cache, tb_buffer_bytes(&self->address));
    if (!entry || !state_key.data || !slot)
        return tb_error_nomem(err);
    entry->stream.element_coder = input->value_coder;
    entry->rest.state_key = tb_proto_bytes(state_key);
    TB_TRY(fetch_first_pages(step, entry, err));
    *out = slot->value = entry;
    return TB_OK;
}

static tb_status check_access(const tb_step *step, uint32_t index, bool has_key, tb_error *err)
{
    TB_TRY(tb_step_check_index("side input", index, step->side_inputs ? step->leaf->side_count : 0,
                               err));
    const tb_leaf_side *spec = &step->leaf->sides[index];
    if (spec->multimap != has_key)
        return tb_error_set(err, TB_INVALID, "read side input %" PRIu32 " with %s", index,
                            has_key ? "tb_side_input: it is no multimap"
                                    : "tb_side_lookup: it is a multimap");
    if (!step->stage->has_run)
        return tb_error_set(err, TB_INVALID, "a side input can be read only during a bundle");
    if (spec->window_fn.kind != TB_WINDOWS_GLOBAL &&
        tb_window_equal(step->context.window, tb_global_window()))
        return tb_error_set(err, TB_INVALID,
                            "side input %" PRIu32 " is windowed, so it cannot be read from the "
                            "global window",
                            index);
    return TB_OK;
}

tb_status tb_side_inputs_read(tb_context *ctx, uint32_t index, const tb_value *key, tb_value *out,
                              tb_error *err)
{
    tb_step *step = tb_step_of(ctx);
    TB_TRY(check_access(step, index, key != NULL, err));
    tb_side_inputs *self = step->side_inputs;
    side *input = &self->sides[index];

    tb_buffer *address = &self->address;
    address->size = 0;
    tb_varint_put(address, index);
    size_t window_at = address->size;
    tb_window window = tb_window_fn_map(step->leaf->sides[index].window_fn, ctx->window);
    tb_window_encode(input->window_coder, window, address);
    size_t key_at = address->size;
    if (key)
        TB_TRY(tb_encode_whole(step->stage->runner, input->key_coder, *key, address, err));
    TB_TRY(tb_buffer_check(address, err));

    cached *entry = tb_table_get(&self->cache, tb_buffer_bytes(address));
    if (!entry)
        TB_TRY(fetch(step, input, tb_bytes_of(address->data + window_at, key_at - window_at),
                     tb_bytes_of(address->data + key_at, address->size - key_at), &entry, err));
    step->holds_resources = true;
    *out = (tb_value){.stream = &entry->stream, .is_stream = true};
    return TB_OK;
}
