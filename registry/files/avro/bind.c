/* Resolving a writer's schema against the type that is wanted. */
#include "files/avro/decoder.h"
#include "files/values/names.h"
#include "files/values/spelling.h"

typedef struct binder {
    tb_name_rule rule;
    bool refuses_extra_fields;
    tb_arena *arena;
    tb_error *err;
} binder;

static tb_status bind(binder *self, tb_avro_node *node, const tb_type *target);

static bool converts(const tb_avro_node *node, tb_kind kind)
{
    tb_kind own = tb_avro_node_kind(node);
    switch (node->kind) {
    case TB_AVRO_NULL:
        return true;
    case TB_AVRO_INT:
    case TB_AVRO_LONG:
        return kind == own || tb_kind_is_integer(kind) || (kind == TB_DOUBLE && !node->meaning) ||
               (kind == TB_TIMESTAMP && node->meaning == TB_AVRO_NANOS);
    case TB_AVRO_FLOAT:
        return kind == TB_FLOAT || kind == TB_DOUBLE;
    case TB_AVRO_BYTES:
    case TB_AVRO_FIXED:
        return kind == own || kind == TB_BYTES || kind == (node->meaning ? TB_DOUBLE : TB_STRING);
    case TB_AVRO_STRING:
    case TB_AVRO_ENUM:
        return !tb_kind_is_nested(kind);
    default:
        return kind == own;
    }
}

static tb_status check_missing(binder *self, const tb_avro_node *record, const int32_t *slots)
{
    const tb_type *row = record->target;
    bool *is_filled = tb_arena_array(self->arena, row->field_count, sizeof *is_filled);
    if (!is_filled)
        return tb_error_nomem(self->err);
    for (size_t i = 0; i < record->count; i++)
        if (record->children[i].field >= 0)
            is_filled[record->children[i].field] = true;
    for (uint32_t i = 0; i < row->field_count; i++)
        if (!is_filled[i] && !row->fields[i].type.nullable && (!slots || slots[i] >= 0))
            return tb_error_set(self->err, TB_INVALID,
                                "it has no field '%s'; give a `schema` in which that may be null",
                                row->fields[i].name);
    return TB_OK;
}

static tb_status bind_record(binder *self, tb_avro_node *record, const int32_t *slots)
{
    const tb_type *row = record->target;
    const int32_t *fields =
        tb_columns_match_by(self->rule, row, record->names, record->count, self->arena);
    if (!fields)
        return tb_error_nomem(self->err);
    TB_TRY(tb_columns_check(row, slots, record->names, fields, record->count, self->err));
    for (size_t i = 0; i < record->count; i++) {
        tb_avro_node *child = &record->children[i];
        child->field = fields[i] < 0 ? -1 : fields[i];
        if (child->field < 0 && self->refuses_extra_fields)
            return tb_error_set(self->err, TB_INVALID,
                                "it has a field '%s' that the files sampled lack; give `schema`, "
                                "or set `ignore_extra_columns`",
                                record->names[i].data);
        if (child->field < 0 || (slots && slots[child->field] < 0))
            continue;
        tb_status status = bind(self, child, &row->fields[child->field].type);
        if (status != TB_OK)
            return tb_error_wrap(self->err, status, "field '%s'", record->names[i].data);
    }
    return check_missing(self, record, slots);
}

static tb_status bind_union(binder *self, tb_avro_node *node, const tb_type *target)
{
    node->gives_members = target->kind == TB_ROW && !tb_avro_union_kind(node);
    uint32_t member = 0;
    for (size_t i = 0; i < node->count; i++) {
        tb_avro_node *branch = &node->children[i];
        bool is_member = node->gives_members && branch->kind != TB_AVRO_NULL;
        if (is_member && (member == target->field_count || !target->fields[member].type.nullable))
            return tb_error_set(self->err, TB_INVALID,
                                "a union needs a STRUCT with a nullable field for each branch");
        branch->field = is_member ? (int32_t)member++ : -1;
        TB_TRY(bind(self, branch, is_member ? &target->fields[branch->field].type : target));
    }
    return TB_OK;
}

static tb_status bind(binder *self, tb_avro_node *node, const tb_type *target)
{
    node->target = target;
    if (node->kind == TB_AVRO_UNION)
        return bind_union(self, node, target);
    if (!converts(node, target->kind))
        return tb_error_set(self->err, TB_INVALID, "the file has %s, which cannot be read as %s",
                            tb_kind_phrase(tb_avro_node_kind(node)), tb_kind_phrase(target->kind));
    if (node->kind == TB_AVRO_RECORD)
        return bind_record(self, node, NULL);
    for (size_t i = 0; node->kind >= TB_AVRO_ARRAY && i < node->count; i++)
        TB_TRY(bind(self, &node->children[i], &target->fields[i].type));
    return TB_OK;
}

tb_status tb_avro_bind(tb_avro_node *record, const tb_type *row, const int32_t *slots,
                       bool refuses_extra_fields, tb_arena *arena, tb_error *err)
{
    tb_avro_wish wish = {row, TB_NAMES_GIVEN, slots, refuses_extra_fields};
    return tb_avro_bind_wish(record, &wish, arena, err);
}

tb_status tb_avro_bind_wish(tb_avro_node *record, const tb_avro_wish *wish, tb_arena *arena,
                            tb_error *err)
{
    binder self = {wish->rule, wish->refuses_extra_fields, arena, err};
    record->target = wish->row;
    TB_TRY(bind_record(&self, record, wish->slots));
    for (size_t i = 0; i < record->count; i++)
        if (record->children[i].field >= 0)
            return TB_OK;
    return tb_error_set(err, TB_INVALID, "it has none of the schema's fields; its first is '%s'",
                        record->count ? record->names[0].data : "");
}
