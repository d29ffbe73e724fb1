#include "plugin/leaf.h"

#include <inttypes.h>

#include "data/row_coder.h"
#include "data/type.h"
#include "data/window_fn.h"
#include "data/wire.h"

/* A payload is this version, then the members of tb_leaf in order. Numbers are varints; strings,
 * bytes and types have a varint size; lists have a varint count; the options are their type and
 * their row, or two empty strings. Saved expansions hold payloads, so every version must stay
 * readable. Version 1 ends after `finalizes`, and has no hoisted tags. */
enum {
    LEAF_VERSION = 2
};

static void write_text(tb_buffer *out, const char *text)
{
    tb_wire_write_sized(out, tb_value_bytes(tb_text(text ? text : "")));
}

static void write_part(tb_buffer *out, tb_buffer *part)
{
    tb_wire_write_sized(out, tb_buffer_bytes(part));
    out->failed |= part->failed;
    tb_buffer_deinit(part);
}

/* A type that was left zero is empty. */
static void write_type(tb_buffer *out, const tb_type *type)
{
    tb_buffer part = {0};
    if (type->kind)
        tb_type_encode(type, &part);
    write_part(out, &part);
}

static void write_side(tb_buffer *out, const tb_leaf_side *side)
{
    write_type(out, &side->type);
    tb_varint_put(out, side->window_fn.kind);
    tb_varint_put(out, (uint64_t)side->window_fn.size_ms);
    tb_varint_put(out, (uint64_t)side->window_fn.period_ms);
    tb_varint_put(out, (uint64_t)side->window_fn.offset_ms);
    tb_varint_put(out, side->multimap);
    write_text(out, side->hoisted_tag);
}

static void write_state(tb_buffer *out, const tb_leaf_state *state)
{
    write_text(out, state->name);
    tb_varint_put(out, state->kind);
    write_type(out, &state->type);
    write_text(out, state->combiner);
    write_type(out, &state->result_type);
}

static void write_field_list(tb_buffer *out, tb_field_list list)
{
    tb_varint_put(out, list.count);
    for (uint32_t i = 0; i < list.count; i++)
        tb_varint_put(out, list.items[i]);
}

static void write_field_uses(tb_buffer *out, const tb_leaf *leaf)
{
    tb_varint_put(out, leaf->uses != NULL);
    tb_varint_put(out, leaf->use_count);
    for (uint32_t i = 0; leaf->uses && i < leaf->use_count; i++) {
        tb_varint_put(out, leaf->uses[i].input);
        tb_varint_put(out, leaf->uses[i].field);
        tb_varint_put(out, (uint32_t)(leaf->uses[i].output_field + 1));
        tb_varint_put(out, leaf->uses[i].is_copy);
    }
    write_field_list(out, leaf->partitioned_by);
    write_field_list(out, leaf->grouped_by);
    tb_varint_put(out, leaf->is_pruned);
    tb_wire_write_sized(out, leaf->read_fields);
}

bool tb_leaf_is_current(tb_bytes payload)
{
    return payload.size && payload.data[0] == LEAF_VERSION;
}

tb_status tb_leaf_encode(const tb_leaf *leaf, tb_buffer *out, tb_error *err)
{
    tb_varint_put(out, LEAF_VERSION);
    write_text(out, leaf->transform_urn);
    write_text(out, leaf->function);
    write_text(out, leaf->label);

    tb_buffer row = {0};
    tb_status status = leaf->config.type.kind
                           ? tb_row_encode(&leaf->config.type, leaf->config.row, &row, err)
                           : TB_OK;
    write_type(out, &leaf->config.type);
    write_part(out, &row);
    tb_wire_write_sized(out, leaf->params);

    write_type(out, &leaf->input_type);
    tb_varint_put(out, leaf->output_count);
    for (uint32_t i = 0; i < leaf->output_count; i++)
        write_type(out, &leaf->output_types[i]);
    tb_varint_put(out, leaf->side_count);
    for (uint32_t i = 0; i < leaf->side_count; i++)
        write_side(out, &leaf->sides[i]);
    tb_varint_put(out, leaf->state_count);
    for (uint32_t i = 0; i < leaf->state_count; i++)
        write_state(out, &leaf->states[i]);
    tb_varint_put(out, leaf->timer_count);
    for (uint32_t i = 0; i < leaf->timer_count; i++) {
        write_text(out, leaf->timers[i].name);
        tb_varint_put(out, leaf->timers[i].clock);
    }
    tb_varint_put(out, leaf->unbounded);
    tb_varint_put(out, leaf->finalizes);
    write_field_uses(out, leaf);
    return status == TB_OK ? tb_buffer_check(out, err) : status;
}

/* After a failure, reads give empty results and `status` keeps the first cause. */
typedef struct reader {
    tb_bytes rest;
    tb_arena *arena;
    tb_status status;
    tb_error *err;
    uint64_t version;
} reader;

static bool require(reader *r, bool holds)
{
    if (!holds && r->status == TB_OK)
        r->status = tb_error_set(r->err, TB_INVALID, "a step's payload is corrupt");
    return r->status == TB_OK;
}

static uint64_t read_number(reader *r, uint64_t most)
{
    uint64_t number = 0;
    return require(r, tb_varint_take(&r->rest, &number) && number <= most) ? number : 0;
}

static void *allocated(reader *r, void *memory)
{
    if (!memory && r->status == TB_OK)
        r->status = tb_error_nomem(r->err);
    return memory;
}

static tb_bytes read_bytes(reader *r)
{
    tb_bytes bytes = {0};
    const char *copy = require(r, tb_wire_read_sized(&r->rest, &bytes))
                           ? allocated(r, tb_arena_copy(r->arena, bytes.data, bytes.size))
                           : NULL;
    return copy ? tb_bytes_of(copy, bytes.size) : tb_bytes_of("", 0);
}

static tb_type read_optional_type(reader *r)
{
    tb_type type = {0};
    tb_bytes bytes = read_bytes(r);
    if (bytes.size)
        r->status = tb_type_decode(bytes, r->arena, &type, r->err);
    return type;
}

static tb_type read_type(reader *r)
{
    tb_type type = read_optional_type(r);
    require(r, type.kind != 0);
    return type;
}

static void *read_list(reader *r, size_t item_size, uint32_t *count)
{
    size_t wanted = read_number(r, r->rest.size < UINT16_MAX ? r->rest.size : UINT16_MAX);
    void *items = allocated(r, tb_arena_array(r->arena, wanted, item_size));
    *count = items ? (uint32_t)wanted : 0;
    return items;
}

static void read_config(reader *r, tb_config *config)
{
    config->type = read_optional_type(r);
    tb_bytes row = read_bytes(r);
    if (config->type.kind && require(r, config->type.kind == TB_ROW))
        r->status = tb_row_decode(&config->type, &row, r->arena, &config->row, r->err);
}

static void read_side(reader *r, tb_leaf_side *side)
{
    side->type = read_type(r);
    side->window_fn.kind = (uint32_t)read_number(r, TB_WINDOWS_SESSIONS);
    side->window_fn.size_ms = (int64_t)read_number(r, UINT64_MAX);
    side->window_fn.period_ms = (int64_t)read_number(r, UINT64_MAX);
    side->window_fn.offset_ms = (int64_t)read_number(r, UINT64_MAX);
    side->multimap = read_number(r, 1);
    side->hoisted_tag = r->version > 1 ? read_bytes(r).data : "";
    if (require(r, !side->multimap || side->type.kind == TB_KV))
        r->status = tb_window_fn_check(side->window_fn, r->err);
}

static void read_state(reader *r, tb_leaf_state *state)
{
    state->name = read_bytes(r).data;
    state->kind = (uint32_t)read_number(r, TB_STATE_COMBINING);
    state->type = read_type(r);
    state->combiner = read_bytes(r).data;
    state->result_type = read_optional_type(r);
}

static void read_lists(reader *r, tb_leaf *out)
{
    tb_type *outputs = read_list(r, sizeof *outputs, &out->output_count);
    for (uint32_t i = 0; i < out->output_count; i++)
        outputs[i] = read_type(r);
    tb_leaf_side *sides = read_list(r, sizeof *sides, &out->side_count);
    for (uint32_t i = 0; i < out->side_count; i++)
        read_side(r, &sides[i]);
    tb_leaf_state *states = read_list(r, sizeof *states, &out->state_count);
    for (uint32_t i = 0; i < out->state_count; i++)
        read_state(r, &states[i]);
    tb_timer_spec *timers = read_list(r, sizeof *timers, &out->timer_count);
    for (uint32_t i = 0; i < out->timer_count; i++) {
        timers[i].name = read_bytes(r).data;
        timers[i].clock = (uint32_t)read_number(r, TB_PROCESSING_TIME);
    }
    out->output_types = outputs;
    out->sides = sides;
    out->states = states;
    out->timers = timers;
}

static void read_field_list(reader *r, tb_field_list *out)
{
    uint32_t *fields = read_list(r, sizeof *fields, &out->count);
    for (uint32_t i = 0; i < out->count; i++)
        fields[i] = (uint32_t)read_number(r, UINT32_MAX);
    out->items = fields;
}

static void read_field_uses(reader *r, tb_leaf *out)
{
    bool has_uses = read_number(r, 1);
    size_t count = read_number(r, has_uses ? r->rest.size / 4 : 0);
    tb_field_use *uses = allocated(r, tb_arena_array(r->arena, count + 1, sizeof *uses));
    for (size_t i = 0; uses && i < count; i++) {
        uses[i].input = (uint32_t)read_number(r, out->side_count);
        uses[i].field = (uint32_t)read_number(r, TB_MAX_USED_FIELD);
        uses[i].output_field = (uint32_t)read_number(r, UINT32_MAX) - 1;
        uses[i].is_copy = read_number(r, 1);
    }
    out->uses = has_uses ? uses : NULL;
    out->use_count = (uint32_t)count;
    read_field_list(r, &out->partitioned_by);
    read_field_list(r, &out->grouped_by);
    out->is_pruned = read_number(r, 1);
    out->read_fields = read_bytes(r);
}

tb_status tb_leaf_decode(tb_bytes payload, tb_arena *arena, tb_leaf *out, tb_error *err)
{
    reader r = {payload, arena, TB_OK, err};
    uint64_t version = r.version = read_number(&r, UINT64_MAX);
    if (version > LEAF_VERSION)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "this step was expanded by a newer Tiebeam (payload version %" PRIu64
                            "; this worker reads up to %d); upgrade the worker",
                            version, LEAF_VERSION);
    require(&r, version > 0);

    *out = (tb_leaf){0};
    out->transform_urn = read_bytes(&r).data;
    out->function = read_bytes(&r).data;
    out->label = read_bytes(&r).data;
    read_config(&r, &out->config);
    out->params = read_bytes(&r);
    out->input_type = read_type(&r);
    read_lists(&r, out);
    out->unbounded = read_number(&r, 1);
    out->finalizes = read_number(&r, 1);
    if (version > 1)
        read_field_uses(&r, out);
    require(&r, r.rest.size == 0);
    return r.status;
}
