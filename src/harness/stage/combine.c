/* The parts into which a runner lifts a CombinePerKey, and the one that it runs when it does not.
 */
#include "combine_fn.h"
#include "descriptor.h"
#include "edge_types.h"
#include "iterable.h"
#include "pardo.h"

/* When a precombine sends its accumulators on. It cannot see what one with pointers holds, so it
 * counts the values that went in. */
enum {
    MAX_TABLE_BYTES = 32 << 20,
    MAX_VALUES_BEHIND_POINTERS = 1 << 20,
};

typedef tb_status fold_call(tb_combine_fn *, void *accumulator, tb_value, tb_error *);
typedef tb_status result_call(tb_combine_fn *, void *accumulator, tb_value *, tb_error *);

/* How an element's value goes into a fresh accumulator, and what then comes out. */
typedef struct recipe {
    bool is_grouped;
    fold_call *fold;
    result_call *result;
} recipe;

typedef struct group {
    tb_window window;
    int64_t timestamp_ms;
    void *accumulator;
} group;

typedef struct combine {
    tb_operator op;
    tb_combine_fn fn;
    const tb_leaf *leaf;
    tb_edge *output;

    recipe recipe;
    void *accumulator;
    tb_cursor cursor;

    tb_encoding key_encoding;
    tb_table groups; /* By key and window. */
    tb_arena arena;
    tb_buffer address;
    size_t value_count;
} combine;

static tb_status fold_all(combine *self, tb_value values, tb_error *err)
{
    const tb_value *page;
    size_t count;
    TB_TRY(tb_cursor_start(&self->cursor, self->op.stage->runner, values, err));
    do {
        TB_TRY(tb_cursor_read(&self->cursor, &page, &count, err));
        for (size_t i = 0; i < count; i++) {
            tb_status status = self->recipe.fold(&self->fn, self->accumulator, page[i], err);
            TB_TRY(tb_step_settle(&self->fn.step, status, err));
        }
    } while (count > 0);
    return TB_OK;
}

static tb_status follow_recipe(combine *self, const tb_batch *batch, tb_value pair, tb_error *err)
{
    TB_TRY(self->recipe.is_grouped
               ? fold_all(self, pair.items[1], err)
               : self->recipe.fold(&self->fn, self->accumulator, pair.items[1], err));
    tb_value items[2] = {pair.items[0]};
    TB_TRY(self->recipe.result(&self->fn, self->accumulator, &items[1], err));
    TB_TRY(tb_edge_deliver_one(self->output, tb_nested(items, 2),
                               self->fn.step.context.timestamp_ms, batch, err));
    tb_combine_fn_release(&self->fn, self->accumulator);
    return TB_OK;
}

static tb_status send_group(combine *self, const tb_table_entry *entry, tb_error *err)
{
    const group *each = entry->value;
    tb_step *step = &self->fn.step;
    tb_bytes address = entry->key;
    tb_value items[2];
    TB_TRY(tb_coder_decode(self->key_encoding.element, &address, tb_step_scratch(step), &items[0],
                           err));
    TB_TRY(tb_combine_fn_save(&self->fn, each->accumulator, &items[1], err));
    tb_batch origin = {.window = each->window, .pane = tb_no_pane()};
    return tb_edge_deliver_one(self->output, tb_nested(items, 2), each->timestamp_ms, &origin, err);
}

static void forget_groups(combine *self)
{
    for (size_t i = 0; i < self->groups.count; i++) {
        const group *each = self->groups.entries[i].value;
        if (each)
            tb_combine_fn_release(&self->fn, each->accumulator);
    }
    tb_table_deinit(&self->groups);
    tb_arena_reset(&self->arena);
    self->value_count = 0;
}

static tb_status send_groups(combine *self, tb_error *err)
{
    for (size_t i = 0; i < self->groups.count; i++)
        TB_TRY(
            tb_step_settle(&self->fn.step, send_group(self, &self->groups.entries[i], err), err));
    forget_groups(self);
    return TB_OK;
}

static bool is_full(const combine *self)
{
    size_t bytes = self->arena.reserved_bytes + self->groups.keys.reserved_bytes +
                   self->groups.count * sizeof(tb_table_entry);
    return bytes > MAX_TABLE_BYTES ||
           (self->fn.combiner->save && self->value_count > MAX_VALUES_BEHIND_POINTERS);
}

static tb_status find_group(combine *self, tb_value key, group **out, tb_error *err)
{
    const tb_context *ctx = &self->fn.step.context;
    self->address.size = 0;
    TB_TRY(tb_encode_whole(self->op.stage->runner, self->key_encoding.element, key, &self->address,
                           err));
    tb_window_encode(self->key_encoding.window, ctx->window, &self->address);
    TB_TRY(tb_buffer_check(&self->address, err));
    tb_table_entry *entry = tb_table_insert(&self->groups, tb_buffer_bytes(&self->address));
    if (!entry)
        return tb_error_nomem(err);
    if (!entry->value) {
        group *added = tb_arena_alloc(&self->arena, sizeof *added);
        void *accumulator = tb_combine_fn_create(&self->fn, &self->arena);
        if (!added || !accumulator)
            return tb_error_nomem(err);
        *added = (group){ctx->window, ctx->timestamp_ms, accumulator};
        entry->value = added;
    }
    *out = entry->value;
    return TB_OK;
}

static tb_status precombine(combine *self, tb_value pair, tb_error *err)
{
    group *found;
    TB_TRY(find_group(self, pair.items[0], &found, err));
    int64_t timestamp_ms = self->fn.step.context.timestamp_ms;
    bool wants_latest =
        self->key_encoding.strategy->output_time == BEAM__OUTPUT_TIME__ENUM__LATEST_IN_PANE;
    if (wants_latest == (timestamp_ms > found->timestamp_ms))
        found->timestamp_ms = timestamp_ms;
    TB_TRY(tb_combine_fn_add(&self->fn, found->accumulator, pair.items[1], err));
    self->value_count++;
    return is_full(self) ? send_groups(self, err) : TB_OK;
}

static tb_status consume(tb_operator *op, const tb_batch *batch, tb_error *err)
{
    combine *self = (combine *)op;
    tb_step *step = &self->fn.step;
    tb_pardo_enter_batch(step, batch);
    const char *before = tb_step_switch(self->leaf->label);
    tb_status status = TB_OK;
    for (size_t i = 0; i < batch->count && status == TB_OK; i++) {
        tb_value pair = batch->values[i];
        tb_pardo_enter_element(step, pair, batch->timestamps_ms[i]);
        status =
            self->recipe.fold ? follow_recipe(self, batch, pair, err) : precombine(self, pair, err);
        status = tb_step_settle(step, status, err);
    }
    tb_step_switch(before);
    return status;
}

static tb_status finish(tb_operator *op, tb_error *err)
{
    combine *self = (combine *)op;
    tb_step_begin(&self->fn.step, "at the end of its bundle");
    self->fn.step.position = 0;
    const char *before = tb_step_switch(self->leaf->label);
    tb_status status = send_groups(self, err);
    tb_step_switch(before);
    return status;
}

static tb_status setup(tb_operator *op, tb_error *err)
{
    combine *self = (combine *)op;
    TB_TRY(tb_operator_key_encoding(op, &self->key_encoding, err));
    TB_TRY(tb_combine_fn_init(&self->fn, op, self->leaf, err));
    self->accumulator = tb_combine_fn_create(&self->fn, &op->stage->arena);
    return self->accumulator ? TB_OK : tb_error_nomem(err);
}

static tb_status check_input(tb_operator *op, const tb_type *type, tb_error *err)
{
    const combine *self = (combine *)op;
    const recipe *how = &self->recipe;
    tb_type key = self->key_encoding.element->type;
    tb_type saved = tb_scalar_type(TB_BYTES);
    tb_field value = {"", how->fold == tb_combine_fn_merge ? saved : self->leaf->input_type};
    tb_field fields[2];
    tb_type pair = tb_pair_type(
        key, how->is_grouped ? tb_nested_type(TB_ITERABLE, &value, 1) : value.type, fields);
    TB_TRY(tb_expect_layout(type, &pair, err));
    if (type->nullable || (how->is_grouped && type->fields[1].type.nullable))
        return tb_error_set(err, TB_INVALID, "it cannot combine pairs or groups that may be null");
    pair = tb_pair_type(
        key, how->result == tb_combine_fn_extract ? *self->leaf->output_types : saved, fields);
    return tb_edge_offer(self->output, &pair, err);
}

static void deinit(tb_operator *op)
{
    combine *self = (combine *)op;
    if (self->accumulator)
        tb_combine_fn_release(&self->fn, self->accumulator);
    forget_groups(self);
    tb_arena_deinit(&self->arena);
    tb_buffer_deinit(&self->address);
    tb_cursor_deinit(&self->cursor);
    tb_combine_fn_deinit(&self->fn);
}

static tb_status init(tb_operator *op, recipe how, tb_error *err)
{
    static const tb_operator_ops ops = {.setup = setup,
                                        .check_input = check_input,
                                        .consume = consume,
                                        .finish = finish,
                                        .deinit = deinit};
    combine *self = (combine *)op;
    op->ops = &ops;
    self->recipe = how;
    self->output = tb_operator_output(op, NULL);
    if (strcmp(op->transform->spec->urn, TB_PARDO_URN) == 0) {
        const Beam__ParDoPayload *pardo;
        TB_TRY(tb_operator_payload(op, &beam__par_do_payload__descriptor, &pardo, err));
        return tb_leaf_from_spec(op, pardo->do_fn, TB_COMBINER_URN, &self->leaf, err);
    }
    const Beam__CombinePayload *payload;
    TB_TRY(tb_operator_payload(op, &beam__combine_payload__descriptor, &payload, err));
    return tb_leaf_from_spec(op, payload->combine_fn, TB_COMBINER_URN, &self->leaf, err);
}

static tb_status init_precombine(tb_operator *op, tb_error *err)
{
    return init(op, (recipe){0}, err);
}

static tb_status init_convert(tb_operator *op, tb_error *err)
{
    return init(op, (recipe){false, tb_combine_fn_add, tb_combine_fn_save}, err);
}

static tb_status init_merge(tb_operator *op, tb_error *err)
{
    return init(op, (recipe){true, tb_combine_fn_merge, tb_combine_fn_save}, err);
}

static tb_status init_extract(tb_operator *op, tb_error *err)
{
    return init(op, (recipe){false, tb_combine_fn_merge, tb_combine_fn_extract}, err);
}

static tb_status init_grouped(tb_operator *op, tb_error *err)
{
    return init(op, (recipe){true, tb_combine_fn_add, tb_combine_fn_extract}, err);
}

const tb_operator_kind tb_combine_kinds[] = {
    {"beam:transform:combine_per_key_precombine:v1", sizeof(combine), init_precombine},
    {"beam:transform:combine_per_key_convert_to_accumulators:v1", sizeof(combine), init_convert},
    {"beam:transform:combine_per_key_merge_accumulators:v1", sizeof(combine), init_merge},
    {"beam:transform:combine_per_key_extract_outputs:v1", sizeof(combine), init_extract},
    {"beam:transform:combine_grouped_values:v1", sizeof(combine), init_grouped},
    {TB_COMBINER_URN, sizeof(combine), init_grouped},
    {0},
};
