#include "delta/schema.h"

#include <inttypes.h>
#include <strings.h>

#include "common/arena_printf.h"
#include "files/values/names.h"

static const char *const kind_names[] = {
    [TB_BOOLEAN] = "boolean", [TB_TINYINT] = "byte",       [TB_SMALLINT] = "short",
    [TB_INT] = "integer",     [TB_BIGINT] = "long",        [TB_FLOAT] = "float",
    [TB_DOUBLE] = "double",   [TB_STRING] = "string",      [TB_BYTES] = "binary",
    [TB_DATE] = "date",       [TB_TIMESTAMP] = "timestamp"};

const char *tb_delta_kind_name(tb_kind kind)
{
    return kind_names[kind];
}

static tb_type decimal_type(const char *digits)
{
    char *end;
    long precision = strtol(digits, &end, 10);
    long scale = *end == ',' ? strtol(end + 1, &end, 10) : 0;
    if (strcmp(end, ")") != 0 || precision < 1 || precision > TB_MAX_DECIMAL_DIGITS || scale < 0 ||
        scale > precision)
        return (tb_type){0};
    return (tb_type){TB_DECIMAL, .precision = (uint8_t)precision, .scale = (uint8_t)scale};
}

tb_type tb_delta_scalar(const char *name)
{
    for (tb_kind kind = 0; kind < TB_COUNT(kind_names); kind++)
        if (kind_names[kind] && strcmp(name, kind_names[kind]) == 0)
            return tb_scalar_type(kind);
    if (strcmp(name, "timestamp_ntz") == 0)
        return (tb_type){TB_TIMESTAMP, .scale = 1};
    return strncmp(name, "decimal(", 8) == 0 ? decimal_type(name + 8) : (tb_type){0};
}

tb_status tb_delta_field_names(const json_t *fields, tb_arena *arena, const char ***out,
                               tb_error *err)
{
    size_t count = json_array_size(fields);
    tb_bytes *names = tb_arena_array(arena, count, sizeof *names);
    for (size_t i = 0; names && i < count; i++) {
        names[i] = tb_json_bytes(json_object_get(json_array_get(fields, i), "name"));
        if (!names[i].data)
            return tb_error_set(err, TB_INVALID, "a column has no name");
    }
    *out = names ? tb_column_names(names, count, arena) : NULL;
    return *out ? TB_OK : tb_error_nomem(err);
}

typedef struct view {
    tb_arena *arena;
    bool is_row;
    tb_delta_mapping mapping;
    bool has_void;
} view;

static tb_status convert(view *self, const json_t *json, int depth, tb_type *out, tb_error *err);

static tb_status name_field(view *self, const json_t *field, const char **out, tb_error *err)
{
    const json_t *metadata = json_object_get(field, "metadata");
    const json_t *id = json_object_get(metadata, "delta.columnMapping.id");
    const char *name = tb_json_text(field, "name");
    const char *physical = tb_json_text(metadata, "delta.columnMapping.physicalName");
    if (self->mapping == TB_DELTA_BY_ID ? !json_is_integer(id)
                                        : self->mapping == TB_DELTA_BY_NAME && !physical)
        return tb_error_set(err, TB_INVALID, "the column '%s' has no column mapping", name);
    if (self->mapping == TB_DELTA_BY_ID)
        *out = tb_arena_printf(self->arena, "%" PRId64, (int64_t)json_integer_value(id));
    else
        *out = tb_arena_strdup(self->arena, self->mapping == TB_DELTA_BY_NAME ? physical : name);
    return *out ? TB_OK : tb_error_nomem(err);
}

static tb_status convert_struct(view *self, const json_t *json, int depth, tb_type *out,
                                tb_error *err)
{
    const json_t *members = json_object_get(json, "fields");
    size_t count = json_array_size(members);
    tb_field *fields = tb_arena_array(self->arena, count, sizeof *fields);
    if (!fields)
        return tb_error_nomem(err);
    const char **names;
    TB_TRY(tb_delta_field_names(members, self->arena, &names, err));
    for (size_t i = 0; i < count; i++) {
        const json_t *member = json_array_get(members, i);
        fields[i].name = names[i];
        if (!self->is_row)
            TB_TRY(name_field(self, member, &fields[i].name, err));
        TB_TRY(convert(self, json_object_get(member, "type"), depth + 1, &fields[i].type, err));
        fields[i].type.nullable |= !json_is_false(json_object_get(member, "nullable"));
    }
    *out = tb_nested_type(TB_ROW, fields, count);
    return TB_OK;
}

static tb_status convert_list(view *self, const json_t *json, bool is_map, int depth, tb_type *out,
                              tb_error *err)
{
    tb_field *fields = tb_arena_array(self->arena, 2, sizeof *fields);
    if (!fields)
        return tb_error_nomem(err);
    fields[0].name = is_map ? "key" : "element";
    fields[1].name = "value";
    if (is_map)
        TB_TRY(convert(self, json_object_get(json, "keyType"), depth + 1, &fields[0].type, err));
    tb_type *item = &fields[is_map].type;
    TB_TRY(convert(self, json_object_get(json, is_map ? "valueType" : "elementType"), depth + 1,
                   item, err));
    item->nullable |=
        !json_is_false(json_object_get(json, is_map ? "valueContainsNull" : "containsNull"));
    *out = tb_nested_type(is_map ? TB_MAP : TB_ARRAY, fields, 1 + is_map);
    return TB_OK;
}

static tb_status convert(view *self, const json_t *json, int depth, tb_type *out, tb_error *err)
{
    const char *name = json_is_string(json) ? json_string_value(json) : tb_json_text(json, "type");
    if (!name || depth >= TB_MAX_TYPE_DEPTH)
        return tb_error_set(err, TB_INVALID, "a type is malformed or nested too deeply");
    if (strcmp(name, "struct") == 0) {
        TB_TRY(convert_struct(self, json, depth, out, err));
    } else if (strcmp(name, "array") == 0 || strcmp(name, "map") == 0) {
        TB_TRY(convert_list(self, json, *name == 'm', depth, out, err));
    } else if (strcmp(name, "void") == 0) {
        *out = tb_nullable(tb_scalar_type(TB_STRING));
        self->has_void = true;
    } else {
        *out = tb_delta_scalar(name);
    }
    if (self->is_row && out->kind == TB_TIMESTAMP)
        out->scale = 0;
    for (uint32_t i = 0; depth > 0 && i < out->field_count; i++)
        if (!out->fields[i].type.kind)
            *out = (tb_type){0};
    return TB_OK;
}

static tb_status find_partitions(const json_t *names, tb_arena *arena, tb_delta_schema *schema,
                                 tb_error *err)
{
    uint32_t count = schema->row.field_count;
    schema->partition_count = (uint32_t)json_array_size(names);
    schema->partitions = tb_arena_array(arena, schema->partition_count, sizeof(uint32_t));
    schema->is_partition = tb_arena_array(arena, count, sizeof(bool));
    if (!schema->partitions || !schema->is_partition)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < schema->partition_count; i++) {
        const char *name = json_string_value(json_array_get(names, i));
        uint32_t column = 0;
        while (name && column < count && strcasecmp(name, schema->names[column]) != 0)
            column++;
        if (!name || column == count || schema->is_partition[column] ||
            tb_kind_is_nested(schema->row.fields[column].type.kind))
            return tb_error_set(err, TB_INVALID, "it cannot be partitioned by '%s'",
                                name ? name : "");
        schema->is_partition[schema->partitions[i] = column] = true;
    }
    return TB_OK;
}

static tb_status read_views(const json_t *metadata, tb_arena *arena, tb_delta_schema *out,
                            tb_error *err)
{
    json_auto_t *json = NULL;
    TB_TRY(tb_json_parse(tb_json_bytes(json_object_get(metadata, "schemaString")), &json, err));
    view row = {arena, true};
    TB_TRY(convert(&row, json, 0, &out->row, err));
    if (out->row.kind != TB_ROW || out->row.field_count == 0)
        return tb_error_set(err, TB_INVALID, "it has no columns");
    out->has_void = row.has_void;
    tb_delta_mapping by_name = out->mapping ? TB_DELTA_BY_NAME : TB_DELTA_UNMAPPED;
    TB_TRY(convert(&(view){arena, false, by_name}, json, 0, &out->physical, err));
    TB_TRY(convert(&(view){arena, false, out->mapping}, json, 0, &out->stored, err));

    if (!(out->names = tb_arena_array(arena, out->row.field_count, sizeof *out->names)))
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < out->row.field_count; i++) {
        const json_t *field = json_array_get(json_object_get(json, "fields"), i);
        TB_TRY(name_field(&row, field, &out->names[i], err));
    }
    return find_partitions(json_object_get(metadata, "partitionColumns"), arena, out, err);
}

tb_status tb_delta_schema_read(const json_t *metadata, tb_delta_mapping mapping, tb_arena *arena,
                               tb_delta_schema *out, tb_error *err)
{
    *out = (tb_delta_schema){.mapping = mapping};
    tb_status status = read_views(metadata, arena, out, err);
    return status == TB_OK ? TB_OK : tb_error_wrap(err, status, "in its schema");
}

tb_status tb_delta_check_column(const tb_delta_schema *schema, uint32_t column, tb_error *err)
{
    if (schema->row.fields[column].type.kind)
        return TB_OK;
    return tb_error_set(err, TB_UNSUPPORTED,
                        "the column '%s' holds a variant or another type that Tiebeam lacks",
                        schema->names[column]);
}
