#include "user_state.h"

#include "combine_fn.h"
#include "data/wire.h"
#include "descriptor.h"
#include "edge_types.h"
#include "iterable.h"
#include "proto/state.pb-c.h"
#include "shape.h"

enum {
    MAX_CACHE_BYTES = 32 << 20,
    BYTES_PER_COMBINED_VALUE = 32, /* A guess, for accumulators that hold pointers. */
};

typedef struct declaration {
    const tb_leaf_state *spec;
    const tb_coder *coder; /* Of the bag's elements. */
    tb_leaf combiner_leaf;
    tb_combine_fn fn;
} declaration;

/* One state of one key and window. */
typedef struct cell {
    declaration *declared;
    tb_bytes state_key;
    bool is_whole;    /* `contents` includes all that the runner has. */
    bool is_cleared;  /* What the runner has is void. */
    size_t sent_size; /* How much of `contents` the runner has. */
    tb_buffer contents;
    void *accumulator; /* Of values combined since, or NULL. */
    bool has_combined;
} cell;

struct tb_user_state {
    tb_encoding key_encoding;
    tb_table cells; /* By state, window and key. */
    tb_arena arena;
    size_t content_bytes;
    tb_buffer address;
    declaration declarations[];
};

static tb_status declare(tb_step *step, const Beam__ParDoPayload *payload, declaration *declared,
                         tb_error *err)
{
    const tb_leaf_state *spec = declared->spec;
    const Beam__ParDoPayload__StateSpecsEntry *entry =
        tb_proto_map_entry(payload->state_specs, payload->n_state_specs, spec->name);
    if (!entry || !entry->value || entry->value->spec_case != BEAM__STATE_SPEC__SPEC_BAG_SPEC)
        return tb_error_set(err, TB_INVALID, "it has no bag for the state '%s'", spec->name);
    TB_TRY(tb_stage_coder(step->stage, entry->value->bag_spec->element_coder_id, &declared->coder,
                          err));
    tb_type stored = spec->kind == TB_STATE_COMBINING ? tb_scalar_type(TB_BYTES) : spec->type;
    TB_TRY(tb_expect_type(&declared->coder->type, &stored, err));
    if (spec->kind != TB_STATE_COMBINING)
        return TB_OK;

    const tb_leaf *leaf = step->leaf;
    declared->combiner_leaf = (tb_leaf){.transform_urn = leaf->transform_urn,
                                        .function = spec->combiner,
                                        .label = leaf->label,
                                        .config = leaf->config,
                                        .params = leaf->params,
                                        .input_type = spec->type,
                                        .output_types = &spec->result_type,
                                        .output_count = 1};
    TB_TRY(tb_combine_fn_init(&declared->fn, step->op, &declared->combiner_leaf, err));
    declared->fn.step.activity = "in a combining state";
    return TB_OK;
}

tb_status tb_user_state_init(tb_step *step, const Beam__ParDoPayload *payload, tb_error *err)
{
    uint32_t count = step->leaf->state_count;
    if (count == 0)
        return TB_OK;
    tb_user_state *self =
        tb_arena_array(&step->scope.arena, 1, sizeof *self + count * sizeof(declaration));
    if (!self)
        return tb_error_nomem(err);
    step->state = self;
    for (uint32_t i = 0; i < count; i++) {
        self->declarations[i].spec = &step->leaf->states[i];
        TB_TRY(declare(step, payload, &self->declarations[i], err));
    }
    TB_TRY(tb_operator_key_encoding(step->op, &self->key_encoding, err));
    tb_type key = tb_key_type(&step->leaf->input_type);
    return tb_expect_layout(&self->key_encoding.element->type, &key, err);
}

static void forget_combined(cell *place)
{
    if (place->has_combined)
        tb_combine_fn_release(&place->declared->fn, place->accumulator);
    place->has_combined = false;
}

static void forget_cells(tb_user_state *self)
{
    for (size_t i = 0; i < self->cells.count; i++) {
        cell *place = self->cells.entries[i].value;
        if (place) {
            forget_combined(place);
            tb_buffer_deinit(&place->contents);
        }
    }
    tb_table_deinit(&self->cells);
    tb_arena_deinit(&self->arena);
    self->content_bytes = 0;
}

void tb_user_state_deinit(tb_step *step)
{
    if (!step->state)
        return;
    forget_cells(step->state);
    for (uint32_t i = 0; i < step->leaf->state_count; i++)
        tb_combine_fn_deinit(&step->state->declarations[i].fn);
    tb_buffer_deinit(&step->state->address);
}

static cell *new_cell(tb_step *step, declaration *declared, tb_bytes window, tb_bytes key)
{
    Beam__StateKey__BagUserState bag = BEAM__STATE_KEY__BAG_USER_STATE__INIT;
    bag.transform_id = (char *)step->op->id;
    bag.user_state_id = (char *)declared->spec->name;
    bag.window = tb_proto_data(window);
    bag.key = tb_proto_data(key);
    Beam__StateKey state_key = BEAM__STATE_KEY__INIT;
    state_key.type_case = BEAM__STATE_KEY__TYPE_BAG_USER_STATE;
    state_key.bag_user_state = &bag;

    tb_arena *arena = &step->state->arena;
    cell *place = tb_arena_array(arena, 1, sizeof *place);
    if (!place)
        return NULL;
    place->declared = declared;
    place->state_key = tb_proto_bytes(tb_proto_pack(&state_key, arena));
    if (declared->fn.combiner && !(place->accumulator = tb_combine_fn_create(&declared->fn, arena)))
        return NULL;
    return place->state_key.data ? place : NULL;
}

static tb_status find_cell(tb_step *step, uint32_t index, cell **out, tb_error *err)
{
    tb_user_state *self = step->state;
    TB_TRY(tb_step_check_index("state", index, self ? step->leaf->state_count : 0, err));
    TB_TRY(tb_step_check_key(step, err));

    tb_buffer *address = &self->address;
    address->size = 0;
    tb_varint_put(address, index);
    size_t window_at = address->size;
    tb_window_encode(self->key_encoding.window, step->context.window, address);
    size_t key_at = address->size;
    TB_TRY(
        tb_encode_whole(step->stage->runner, self->key_encoding.element, *step->key, address, err));
    TB_TRY(tb_buffer_check(address, err));

    tb_table_entry *entry = tb_table_insert(&self->cells, tb_buffer_bytes(address));
    if (entry && !entry->value)
        entry->value = new_cell(step, &self->declarations[index],
                                tb_bytes_of(address->data + window_at, key_at - window_at),
                                tb_bytes_of(address->data + key_at, address->size - key_at));
    *out = entry ? entry->value : NULL;
    return *out ? TB_OK : tb_error_nomem(err);
}

/* Puts what the runner has before what was added since. */
static tb_status load(tb_step *step, cell *place, tb_error *err)
{
    if (place->is_whole)
        return TB_OK;
    const tb_runner *runner = step->stage->runner;
    tb_buffer token = {0}, page = {0}, whole = {0};
    tb_status status;
    do {
        status = runner->state_get(runner->self, place->state_key, &token, &page, err);
        tb_buffer_append(&whole, page.data, page.size);
    } while (status == TB_OK && token.size > 0);
    tb_buffer_deinit(&token);
    tb_buffer_deinit(&page);
    if (status != TB_OK) {
        tb_buffer_deinit(&whole);
        return status;
    }

    place->is_whole = true;
    place->sent_size = whole.size;
    step->state->content_bytes += whole.size;
    tb_buffer_append(&whole, place->contents.data, place->contents.size);
    tb_buffer_deinit(&place->contents);
    place->contents = whole;
    return tb_buffer_check(&place->contents, err);
}

static void clear(tb_step *step, cell *place)
{
    /* Clearing what is known to be empty needs no call to the runner. */
    place->is_cleared = place->is_cleared || !place->is_whole || place->sent_size > 0;
    place->is_whole = true;
    step->state->content_bytes -= place->contents.size;
    place->contents.size = place->sent_size = 0;
}

static tb_status append(tb_step *step, cell *place, tb_value value, tb_error *err)
{
    size_t size_before = place->contents.size;
    tb_status status =
        tb_encode_whole(step->stage->runner, place->declared->coder, value, &place->contents, err);
    if (status != TB_OK) {
        place->contents.size = size_before;
        return tb_error_wrap(err, status, "state '%s'", place->declared->spec->name);
    }
    step->state->content_bytes += place->contents.size - size_before;
    return tb_buffer_check(&place->contents, err);
}

/* Moves the live accumulator into the bag. */
static tb_status save_combined(tb_step *step, cell *place, tb_error *err)
{
    if (!place->has_combined)
        return TB_OK;
    tb_combine_fn *fn = &place->declared->fn;
    tb_value saved;
    TB_TRY(tb_combine_fn_save(fn, place->accumulator, &saved, err));
    TB_TRY(append(step, place, saved, err));
    forget_combined(place);
    return tb_step_settle(&fn->step, TB_OK, err);
}

static tb_status merge_bag(cell *place, tb_error *err)
{
    tb_combine_fn *fn = &place->declared->fn;
    place->has_combined = true;
    for (tb_bytes unread = tb_buffer_bytes(&place->contents); unread.size > 0;) {
        tb_value saved;
        TB_TRY(tb_coder_decode(place->declared->coder, &unread, tb_step_scratch(&fn->step), &saved,
                               err));
        TB_TRY(tb_combine_fn_merge(fn, place->accumulator, saved, err));
    }
    return TB_OK;
}

/* Also folds the bag into one accumulator, so that it does not grow from bundle to bundle. The
 * result comes from a copy, since `extract` may use its accumulator up. */
static tb_status read_combined(tb_step *step, cell *place, tb_value *out, tb_error *err)
{
    if (place->has_combined || place->contents.size > 0) {
        TB_TRY(merge_bag(place, err));
        clear(step, place);
        TB_TRY(save_combined(step, place, err));
    }
    tb_combine_fn *fn = &place->declared->fn;
    tb_status status = merge_bag(place, err);
    if (status == TB_OK)
        status = tb_combine_fn_extract(fn, place->accumulator, out, err);
    if (status == TB_OK &&
        !tb_value_keep(&place->declared->spec->result_type, out, tb_step_scratch(step)))
        status = tb_error_nomem(err);
    forget_combined(place);
    tb_step_release(&fn->step);
    return status;
}

tb_status tb_user_state_read(tb_context *ctx, uint32_t index, tb_value *out, tb_error *err)
{
    tb_step *step = tb_step_of(ctx);
    cell *place;
    TB_TRY(find_cell(step, index, &place, err));
    TB_TRY(load(step, place, err));
    const declaration *declared = place->declared;
    if (declared->spec->kind == TB_STATE_COMBINING)
        return read_combined(step, place, out, err);

    /* A copy, because the DoFn may change the state while it still holds what it read. */
    tb_arena *scratch = tb_step_scratch(step);
    size_t size = place->contents.size;
    tb_bytes encoded = tb_bytes_of(tb_arena_copy(scratch, place->contents.data, size), size);
    tb_stream *stream = tb_arena_alloc(scratch, sizeof *stream);
    if (!encoded.data || !stream)
        return tb_error_nomem(err);
    if (declared->spec->kind == TB_STATE_BAG) {
        *stream = (tb_stream){.element_coder = declared->coder, .encoded = encoded};
        *out = (tb_value){.stream = stream, .is_stream = true};
        return TB_OK;
    }
    *out = tb_null();
    return size > 0 ? tb_coder_decode(declared->coder, &encoded, scratch, out, err) : TB_OK;
}

tb_status tb_user_state_add(tb_context *ctx, uint32_t index, tb_value value, tb_error *err)
{
    tb_step *step = tb_step_of(ctx);
    cell *place;
    TB_TRY(find_cell(step, index, &place, err));
    declaration *declared = place->declared;
    TB_TRY(tb_value_check_shape(&declared->spec->type, value, err));
    if (declared->spec->kind == TB_STATE_VALUE)
        clear(step, place);
    if (declared->spec->kind != TB_STATE_COMBINING)
        return append(step, place, value, err);

    if (declared->fn.combiner->save)
        step->state->content_bytes += BYTES_PER_COMBINED_VALUE;
    place->has_combined = true;
    tb_status status = tb_combine_fn_add(&declared->fn, place->accumulator, value, err);
    tb_step_release(&declared->fn.step);
    return status;
}

tb_status tb_user_state_clear(tb_context *ctx, uint32_t index, tb_error *err)
{
    cell *place;
    TB_TRY(find_cell(tb_step_of(ctx), index, &place, err));
    forget_combined(place);
    clear(tb_step_of(ctx), place);
    return TB_OK;
}

static tb_status commit_cell(tb_step *step, cell *place, tb_error *err)
{
    const tb_runner *runner = step->stage->runner;
    TB_TRY(save_combined(step, place, err));
    if (place->is_cleared)
        TB_TRY(runner->state_clear(runner->self, place->state_key, err));
    if (place->contents.size == place->sent_size)
        return TB_OK;
    tb_bytes added = tb_bytes_of(place->contents.data + place->sent_size,
                                 place->contents.size - place->sent_size);
    return runner->state_append(runner->self, place->state_key, added, err);
}

tb_status tb_user_state_commit(tb_step *step, tb_error *err)
{
    if (!step->state)
        return TB_OK;
    const tb_table *cells = &step->state->cells;
    for (size_t i = 0; i < cells->count; i++)
        if (cells->entries[i].value)
            TB_TRY(commit_cell(step, cells->entries[i].value, err));
    forget_cells(step->state);
    return TB_OK;
}

tb_status tb_user_state_trim(tb_step *step, tb_error *err)
{
    const tb_user_state *self = step->state;
    /* One huge bag alone stays: dropping it would only have it fetched again. */
    if (!self || self->cells.count <= step->leaf->state_count ||
        self->content_bytes + self->arena.reserved_bytes <= MAX_CACHE_BYTES)
        return TB_OK;
    return tb_user_state_commit(step, err);
}
