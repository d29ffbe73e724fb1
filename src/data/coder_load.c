#include "data/coder.h"

#include "data/proto.h"
#include "data/schema.h"
#include "data/type.h"
#include "data/type_text.h"
#include "data/windowed.h"
#include "proto/pipeline.pb-c.h"
#include "proto/schema.pb-c.h"

/* Java's SchemaCoder: a row coder whose payload also says how Java builds its own class. */
#define SCHEMA_CODER_URN "beam:coder:schema:v1"

/* Components may be shared, so a small graph can describe a huge tree. */
enum {
    MOST_CODERS = 4096,
    MOST_PAYLOAD_BYTES = 16 << 20
};

static const struct {
    const char *urn;
    size_t component_count;
    tb_kind carries; /* 0 when that is its first component's type, or nothing. */
} standard[] = {
    [TB_CODER_BYTES] = {"beam:coder:bytes:v1", 0, TB_BYTES},
    [TB_CODER_STRING] = {"beam:coder:string_utf8:v1", 0, TB_STRING},
    [TB_CODER_BOOL] = {"beam:coder:bool:v1", 0, TB_BOOLEAN},
    [TB_CODER_VARINT] = {"beam:coder:varint:v1", 0, TB_BIGINT},
    [TB_CODER_DOUBLE] = {"beam:coder:double:v1", 0, TB_DOUBLE},
    [TB_CODER_ROW] = {"beam:coder:row:v1", 0, TB_ROW},
    [TB_CODER_KV] = {"beam:coder:kv:v1", 2, TB_KV},
    [TB_CODER_ITERABLE] = {"beam:coder:iterable:v1", 1, TB_ITERABLE},
    [TB_CODER_STATE_BACKED_ITERABLE] = {"beam:coder:state_backed_iterable:v1", 1, TB_ITERABLE},
    [TB_CODER_NULLABLE] = {"beam:coder:nullable:v1", 1},
    [TB_CODER_LENGTH_PREFIX] = {"beam:coder:length_prefix:v1", 1},
    [TB_CODER_SHARDED_KEY] = {"beam:coder:sharded_key:v1", 1, TB_KV},
    [TB_CODER_OPAQUE] = {NULL, 0, TB_BYTES},
    [TB_CODER_GLOBAL_WINDOW] = {"beam:coder:global_window:v1", 0, TB_ROW},
    [TB_CODER_INTERVAL_WINDOW] = {"beam:coder:interval_window:v1", 0},
    [TB_CODER_CUSTOM_WINDOW] = {"beam:coder:custom_window:v1", 1},
    [TB_CODER_WINDOWED_VALUE] = {"beam:coder:windowed_value:v1", 2},
    [TB_CODER_PARAM_WINDOWED_VALUE] = {"beam:coder:param_windowed_value:v1", 2},
    [TB_CODER_TIMER] = {"beam:coder:timer:v1", 2},
};

typedef struct loader {
    tb_coder_lookup *lookup;
    const void *coders;
    size_t loaded;
    tb_arena *arena;
    tb_error *err;
    size_t payload_bytes;
} loader;

bool tb_coder_map_lookup(const void *coders, const char *id, tb_coder_spec *out)
{
    const tb_coder_map *map = coders;
    const ProtobufCMessage *entry = tb_proto_map_entry(map->entries, map->count, id);
    if (!entry)
        return false;
    size_t value_offset = entry->descriptor->fields[1].offset;
    const Beam__Coder *coder = *(Beam__Coder *const *)((const char *)entry + value_offset);
    if (!coder || !coder->spec)
        return false;
    *out = (tb_coder_spec){coder->spec->urn, tb_proto_bytes(coder->spec->payload),
                           coder->component_coder_ids, coder->n_component_coder_ids};
    return true;
}

static tb_coder_kind kind_of_urn(const char *urn)
{
    for (size_t kind = 0; kind < TB_COUNT(standard); kind++)
        if (standard[kind].urn && strcmp(standard[kind].urn, urn) == 0)
            return (tb_coder_kind)kind;
    return strcmp(urn, SCHEMA_CODER_URN) == 0 ? TB_CODER_ROW : TB_CODER_OPAQUE;
}

static tb_status derive_row_type(tb_coder *coder, tb_arena *arena, tb_error *err)
{
    tb_bytes schema = coder->payload;
    if (strcmp(coder->urn, SCHEMA_CODER_URN) == 0) {
        const Beam__SchemaCoderPayload *payload =
            tb_proto_unpack(&beam__schema_coder_payload__descriptor, schema, arena);
        if (!payload)
            return tb_error_set(err, TB_INVALID, "a schema coder's payload is malformed");
        schema = tb_proto_bytes(payload->schema);
    }
    return tb_schema_from_beam(schema, arena, &coder->type, err);
}

static tb_status derive_type(tb_coder *coder, tb_arena *arena, tb_error *err)
{
    if (coder->kind == TB_CODER_ROW)
        return derive_row_type(coder, arena, err);
    const tb_coder *first = coder->components[0];
    coder->type = tb_scalar_type(standard[coder->kind].carries);
    if (!first)
        return TB_OK;
    if (!coder->type.kind) {
        coder->type = coder->kind == TB_CODER_NULLABLE ? tb_nullable(first->type) : first->type;
        return TB_OK;
    }

    tb_field *fields = tb_arena_array(arena, 2, sizeof *fields);
    if (!fields)
        return tb_error_nomem(err);
    bool sharded = coder->kind == TB_CODER_SHARDED_KEY;
    const tb_coder *second = sharded ? first : coder->components[1];
    fields[0] = (tb_field){"", sharded ? tb_scalar_type(TB_BYTES) : first->type};
    if (second)
        fields[1] = (tb_field){"", !sharded && tb_coder_is_window(second) ? tb_window_type()
                                                                          : second->type};
    coder->type = tb_nested_type(coder->type.kind, fields, second ? 2 : 1);
    return TB_OK;
}

static tb_status load(loader *l, const char *id, int depth, bool length_prefixed,
                      const tb_coder **out)
{
    tb_coder_spec spec;
    if (depth > TB_MAX_TYPE_DEPTH || ++l->loaded > MOST_CODERS)
        return tb_error_set(l->err, TB_UNSUPPORTED,
                            "coder '%s' nests too deeply: the limits are %d levels and %d parts",
                            id, TB_MAX_TYPE_DEPTH, MOST_CODERS);
    if (!l->lookup(l->coders, id, &spec))
        return tb_error_set(l->err, TB_INVALID, "coder '%s' is not defined", id);
    l->payload_bytes += strlen(spec.urn) + spec.payload.size;
    if (l->payload_bytes > MOST_PAYLOAD_BYTES)
        return tb_error_set(l->err, TB_UNSUPPORTED,
                            "coder '%s' makes its whole coder larger than %d MiB", id,
                            MOST_PAYLOAD_BYTES >> 20);
    tb_coder_kind kind = kind_of_urn(spec.urn);
    if (kind == TB_CODER_OPAQUE && !length_prefixed)
        return tb_error_set(l->err, TB_UNSUPPORTED, "%s is not one of Beam's standard coders",
                            spec.urn);
    if (kind != TB_CODER_OPAQUE && spec.component_count != standard[kind].component_count)
        return tb_error_set(l->err, TB_INVALID, "coder '%s' (%s) has %zu components", id, spec.urn,
                            spec.component_count);

    tb_coder *coder = tb_arena_array(l->arena, 1, sizeof *coder);
    const char *urn = tb_arena_strdup(l->arena, spec.urn);
    const char *payload = tb_arena_copy(l->arena, spec.payload.data, spec.payload.size);
    if (!coder || !urn || !payload)
        return tb_error_nomem(l->err);
    *coder = (tb_coder){kind, urn, {payload, spec.payload.size}};
    for (size_t i = 0; i < standard[kind].component_count; i++)
        TB_TRY(load(l, spec.component_ids[i], depth + 1, kind == TB_CODER_LENGTH_PREFIX,
                    &coder->components[i]));
    *out = coder;
    return derive_type(coder, l->arena, l->err);
}

tb_status tb_coder_load(const char *id, tb_coder_lookup *lookup, const void *coders,
                        tb_arena *arena, const tb_coder **out, tb_error *err)
{
    loader l = {lookup, coders, 0, arena, err};
    return load(&l, id, 0, false, out);
}

static tb_status needs_a_row(const tb_type *type, tb_error *err)
{
    tb_buffer text = {0};
    tb_type_print(type, &text);
    tb_error_format(err, "Beam has no standard coder for a bare %s; put it in a row",
                    tb_buffer_text(&text));
    tb_buffer_deinit(&text);
    return TB_UNSUPPORTED;
}

/* `type` already lives in the arena. */
static tb_status make(const tb_type *type, tb_arena *arena, const tb_coder **out, tb_error *err)
{
    tb_coder *coder = tb_arena_array(arena, 1, sizeof *coder);
    if (!coder)
        return tb_error_nomem(err);
    while (coder->kind < TB_CODER_NULLABLE &&
           (type->nullable || standard[coder->kind].carries != type->kind))
        coder->kind++;
    if (coder->kind == TB_CODER_NULLABLE && !type->nullable)
        return needs_a_row(type, err);
    coder->urn = standard[coder->kind].urn;
    coder->type = *type;
    *out = coder;

    if (type->nullable) {
        tb_type present = *type;
        present.nullable = false;
        return make(&present, arena, &coder->components[0], err);
    }
    if (type->kind == TB_ROW)
        return tb_schema_to_beam(type, arena, &coder->payload, err);
    for (size_t i = 0; i < standard[coder->kind].component_count; i++)
        TB_TRY(make(&type->fields[i].type, arena, &coder->components[i], err));
    return TB_OK;
}

tb_status tb_coder_for_type(const tb_type *type, tb_arena *arena, const tb_coder **out,
                            tb_error *err)
{
    tb_type copy;
    TB_TRY(tb_type_copy(type, arena, &copy, err));
    return make(&copy, arena, out, err);
}

const tb_coder *tb_coder_find_opaque(const tb_coder *coder)
{
    if (!coder || coder->kind == TB_CODER_OPAQUE)
        return coder;
    const tb_coder *found = tb_coder_find_opaque(coder->components[0]);
    return found ? found : tb_coder_find_opaque(coder->components[1]);
}
