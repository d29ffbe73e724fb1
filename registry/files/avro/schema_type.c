/* The types that hold an Avro schema's values. */
#include "common/arena_printf.h"
#include "files/avro/schema.h"
#include "files/bounds.h"
#include "files/values/types.h"

/* For a union: the branch whose type holds all the others but null, or NULL if none does. */
static const tb_avro_node *widest_branch(const tb_avro_node *node)
{
    static const tb_avro_node null = {TB_AVRO_NULL};
    const tb_avro_node *widest = &null;
    for (size_t i = 0; i < node->count; i++) {
        const tb_avro_node *branch = &node->children[i];
        if (branch->kind == TB_AVRO_NULL)
            continue;
        tb_kind kind = tb_avro_node_kind(branch);
        tb_kind common = widest == &null ? kind : tb_kind_holding(tb_avro_node_kind(widest), kind);
        if (!common || (widest != &null && (tb_kind_is_nested(kind) || kind == TB_DECIMAL)))
            return NULL;
        widest = common == kind ? branch : widest;
    }
    return widest;
}

tb_stored tb_avro_stored(const tb_avro_node *node)
{
    static const tb_kind kinds[] = {TB_STRING, TB_BOOLEAN, TB_INT,    TB_BIGINT, TB_FLOAT,
                                    TB_DOUBLE, TB_BYTES,   TB_STRING, TB_BYTES,  TB_STRING,
                                    TB_ARRAY,  TB_MAP,     TB_ROW,    TB_ROW,    TB_ROW};
    static const tb_stored meanings[] = {
        [TB_AVRO_DATE] = TB_STORED_DATE(1),
        [TB_AVRO_MILLIS] = TB_STORED_INSTANT(1000),
        [TB_AVRO_MICROS] = TB_STORED_INSTANT(1000000),
        /* Text, because a TIMESTAMP would drop some digits. */
        [TB_AVRO_NANOS] = {{TB_STRING}, TB_MEANS_INSTANT, TB_NANOS_PER_SECOND},
        [TB_AVRO_TIME_MILLIS] = TB_STORED_TIME_OF_DAY(1000),
        [TB_AVRO_TIME_MICROS] = TB_STORED_TIME_OF_DAY(1000000),
        [TB_AVRO_DURATION] = {{TB_STRING}, TB_MEANS_INTERVAL},
        [TB_AVRO_UUID] = {{TB_BYTES}, TB_MEANS_UUID},
        [TB_AVRO_DECIMAL_TEXT] = {{TB_DECIMAL}},
    };
    if (node->meaning == TB_AVRO_DECIMAL)
        return tb_stored_decimal(node->precision ? node->precision : INT32_MAX, node->scale);
    return node->meaning ? meanings[node->meaning] : (tb_stored){{kinds[node->kind]}};
}

tb_kind tb_avro_node_kind(const tb_avro_node *node)
{
    const tb_avro_node *widest = node->kind == TB_AVRO_UNION ? widest_branch(node) : NULL;
    return tb_avro_stored(widest ? widest : node).type.kind;
}

/* Their aliases say which of Avro's promotions may join two, and can be no type's name. */
tb_label tb_avro_branch(const tb_avro_node *node)
{
    static const char *const whole[] = {"an integer", "a number"};
    static const char *const real[] = {"a real", "a number"};
    static const char *const text[] = {"some text"};
    static const char *const moment[] = {"a moment"};
    static const tb_label kinds[] = {{"null"},
                                     {"boolean"},
                                     {"int", whole, 2},
                                     {"long", whole, 2},
                                     {"float", real, 2},
                                     {"double", real, 2},
                                     {"bytes", text, 1},
                                     {"string", text, 1},
                                     [TB_AVRO_ARRAY] = {"array"},
                                     {"map"},
                                     {"record"}};
    static const tb_label meanings[] = {[TB_AVRO_DATE] = {"date", moment, 1},
                                        [TB_AVRO_MILLIS] = {"timestamp", moment, 1},
                                        [TB_AVRO_MICROS] = {"timestamp", moment, 1},
                                        [TB_AVRO_NANOS] = {"timestamp", moment, 1},
                                        [TB_AVRO_TIME_MILLIS] = {"time"},
                                        [TB_AVRO_TIME_MICROS] = {"time"},
                                        [TB_AVRO_DECIMAL] = {"decimal"},
                                        [TB_AVRO_DECIMAL_TEXT] = {"decimal"}};
    if (node->type_name.name)
        return node->type_name;
    return node->meaning ? meanings[node->meaning] : kinds[node->kind];
}

static bool make_shape(const tb_avro_node *node, const char *path, int depth, tb_arena *arena,
                       tb_shape *out);

static bool make_children(const tb_avro_node *node, int depth, tb_arena *arena, tb_shape *out)
{
    if (!(out->children = tb_arena_array(arena, node->count, sizeof *out->children)))
        return false;
    for (size_t i = 0; i < node->count; i++) {
        tb_avro_node *part = &node->children[i];
        if (out->is_union && part->kind == TB_AVRO_NULL)
            continue;
        tb_shape *child = &out->children[out->type.field_count++];
        if (!make_shape(part, out->path, depth + 1, arena, child))
            return false;
        const char *name = node->kind == TB_AVRO_RECORD ? node->names[i].data : i ? "value" : "key";
        child->field = (tb_label){name, part->aliases, part->alias_count};
        child->origin = part;
    }
    return true;
}

static bool make_shape(const tb_avro_node *node, const char *path, int depth, tb_arena *arena,
                       tb_shape *out)
{
    bool is_nullable = node->kind == TB_AVRO_NULL;
    if (node->kind == TB_AVRO_UNION) {
        for (size_t i = 0; i < node->count; i++)
            is_nullable |= node->children[i].kind == TB_AVRO_NULL;
        node = widest_branch(node) ? widest_branch(node) : node;
    }
    tb_stored stored = tb_avro_stored(node);
    *out = (tb_shape){.type = node->kind == TB_AVRO_NULL ? (tb_type){0} : stored.type,
                      .meaning = stored.meaning,
                      .is_union = node->kind == TB_AVRO_UNION,
                      .path = path};
    out->type.nullable = is_nullable;
    if (!out->is_union)
        out->branch = tb_avro_branch(node);
    if (node->kind != TB_AVRO_ANCESTOR && depth <= TB_FILES_MAX_DEPTH)
        return !tb_kind_is_nested(out->type.kind) || make_children(node, depth, arena, out);
    out->is_union = false;
    out->branch.name = out->branch.name ? out->branch.name : "union";
    out->refusal = node->kind == TB_AVRO_ANCESTOR
                       ? tb_arena_printf(arena,
                                         "the Avro type '%s' contains itself, which no Beam schema "
                                         "can (a `schema` may read it to a fixed depth)",
                                         node->type_name.name)
                       : tb_arena_printf(arena, "it nests over %d deep", TB_FILES_MAX_DEPTH);
    return out->refusal != NULL;
}

bool tb_avro_shape(const tb_avro_node *record, const char *path, tb_arena *arena, tb_shape *out)
{
    return make_shape(record, path, 0, arena, out);
}

tb_status tb_avro_schema_type(const tb_avro_node *record, tb_arena *arena, tb_type *out,
                              tb_error *err)
{
    tb_shape shape, merged;
    const tb_shape *seen = &shape;
    if (!tb_avro_shape(record, "the schema", arena, &shape) ||
        !tb_shapes_merge(&seen, 1, arena, &merged) || !tb_shape_type(&merged, arena, out) ||
        !tb_type_rename(out, arena, NULL))
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < out->field_count; i++)
        if (merged.children[i].refusal)
            return tb_error_set(err, TB_UNSUPPORTED, "field '%s': %s",
                                merged.children[i].field.name, merged.children[i].refusal);
    return TB_OK;
}
