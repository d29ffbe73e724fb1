/* The types that hold an Avro schema's values. */
#include "files/avro/schema.h"
#include "files/values/names.h"
#include "files/values/types.h"

tb_kind tb_avro_union_kind(const tb_avro_node *node)
{
    tb_kind common = 0;
    for (size_t i = 0; i < node->count; i++) {
        if (node->children[i].kind == TB_AVRO_NULL)
            continue;
        tb_kind kind = tb_avro_node_kind(&node->children[i]);
        if (common && (tb_kind_is_nested(kind) || kind == TB_DECIMAL))
            return 0;
        if (!(common = common ? tb_kind_holding(common, kind) : kind))
            return 0;
    }
    return common ? common : TB_STRING;
}

tb_kind tb_avro_node_kind(const tb_avro_node *node)
{
    static const tb_kind kinds[] = {TB_STRING, TB_BOOLEAN, TB_INT,    TB_BIGINT, TB_FLOAT,
                                    TB_DOUBLE, TB_BYTES,   TB_STRING, TB_BYTES,  TB_STRING,
                                    TB_ARRAY,  TB_MAP,     TB_ROW};
    /* Nanoseconds stay a number, because a TIMESTAMP would drop some. */
    static const tb_kind meanings[] = {0,         TB_DATE,    TB_TIMESTAMP, TB_TIMESTAMP,
                                       TB_BIGINT, TB_DECIMAL, TB_DECIMAL};
    if (node->kind != TB_AVRO_UNION)
        return node->meaning ? meanings[node->meaning] : kinds[node->kind];
    tb_kind kind = tb_avro_union_kind(node);
    return kind ? kind : TB_ROW;
}

static bool union_type(const tb_avro_node *node, tb_arena *arena, tb_type *out)
{
    tb_field *members = tb_arena_array(arena, node->count + 1, sizeof *members);
    size_t count = 0;
    for (size_t i = 0; members && i < node->count; i++) {
        if (node->children[i].kind == TB_AVRO_NULL)
            continue;
        char name[32];
        snprintf(name, sizeof name, "member%zu", count);
        tb_field *member = &members[count++];
        if (!(member->name = tb_arena_strdup(arena, name)) ||
            !tb_avro_spelt_type(&node->children[i], arena, &member->type))
            return false;
        member->type.nullable = true;
    }
    if (!members)
        return false;
    tb_kind kind = tb_avro_union_kind(node);
    *out = !kind        ? tb_nested_type(TB_ROW, members, count)
           : count == 1 ? members[0].type
                        : tb_scalar_type(kind);
    out->nullable = count < node->count || count == 0;
    return true;
}

bool tb_avro_spelt_type(const tb_avro_node *node, tb_arena *arena, tb_type *out)
{
    if (node->kind == TB_AVRO_UNION)
        return union_type(node, arena, out);
    *out = tb_scalar_type(tb_avro_node_kind(node));
    out->nullable = node->kind == TB_AVRO_NULL;
    if (out->kind == TB_DECIMAL && node->precision) {
        out->precision = node->precision;
        out->scale = node->scale;
    }
    if (!tb_kind_is_nested(out->kind))
        return true;
    tb_field *fields = tb_arena_array(arena, node->count, sizeof *fields);
    for (size_t i = 0; fields && i < node->count; i++) {
        fields[i].name = node->kind == TB_AVRO_RECORD ? node->names[i].data : "";
        if (!tb_avro_spelt_type(&node->children[i], arena, &fields[i].type))
            return false;
    }
    *out = tb_nested_type(out->kind, fields, node->count);
    return fields != NULL;
}

bool tb_avro_schema_type(const tb_avro_node *node, tb_arena *arena, tb_type *out)
{
    return tb_avro_spelt_type(node, arena, out) && tb_type_rename(out, arena, NULL);
}
