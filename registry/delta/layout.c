#include "delta/layout.h"

#include <strings.h>

#include "common/arena_printf.h"
#include "delta/schema.h"
#include "files/values/names.h"

typedef struct binder {
    tb_host *host;
    tb_delta_layout *layout;
    bool may_add;
    bool needs_check; /* Of the column in hand. */
    uint64_t signature;
} binder;

static void sign(binder *self, const char *text)
{
    self->signature = self->signature * 1000003 + tb_name_hash(tb_name_bytes(text));
}

/* A new column's type. All of it is nullable, and binding then fills its structs. */
static json_t *new_type(const tb_type *type)
{
    switch (type->kind) {
    case TB_ROW:
        return json_pack("{ss s[]}", "type", "struct", "fields");
    case TB_ARRAY:
        return json_pack("{ss so sb}", "type", "array", "elementType",
                         new_type(&type->fields[0].type), "containsNull", true);
    case TB_MAP:
        return json_pack("{ss so so sb}", "type", "map", "keyType", new_type(&type->fields[0].type),
                         "valueType", new_type(&type->fields[1].type), "valueContainsNull", true);
    case TB_DECIMAL:
        return type->precision ? json_sprintf("decimal(%d,%d)", type->precision, type->scale)
                               : json_string("decimal(38,18)");
    default:
        return json_string(tb_delta_kind_name(type->kind));
    }
}

static tb_status bind_type(binder *self, const char *column, json_t *target, bool is_nullable,
                           const tb_type *input, tb_type *out, tb_error *err);

static const char *member_name(const json_t *members, size_t at)
{
    return tb_json_text(json_array_get(members, at), "name");
}

/* Whether the input has NAME_2 and the table does not. Readers give that to a source's `_id` once
 * it gains an `id`, so NAME no longer stands for the same column. */
static bool has_new_twin(const char **shown, size_t shown_count, const tb_type *input,
                         const char *name)
{
    size_t size = strlen(name);
    for (size_t i = 0; i < shown_count; i++)
        if (strncmp(shown[i], name, size) == 0 && strcmp(shown[i] + size, "_2") == 0)
            return false;
    for (uint32_t i = 0; i < input->field_count; i++)
        if (strncmp(input->fields[i].name, name, size) == 0 &&
            strcmp(input->fields[i].name + size, "_2") == 0)
            return true;
    return false;
}

/* By its exact name; or else by that name in other letter case, or by the one that read_delta gives
 * a column which the input does not name itself. Gives `members`' size if there is none. */
static tb_status find_member(const json_t *members, const char **shown, size_t shown_count,
                             const tb_type *input, const char *name, size_t *out, tb_error *err)
{
    size_t count = json_array_size(members);
    size_t by_case = count, by_shown = count;
    for (size_t i = 0; i < count; i++) {
        const char *own = member_name(members, *out = i);
        if (strcmp(own, name) == 0)
            return TB_OK;
        if (strcasecmp(own, name) == 0)
            by_case = i;
        else if (i < shown_count && strcmp(shown[i], name) == 0 && tb_field_index(input, own) < 0)
            by_shown = i;
    }
    *out = by_shown < count ? by_shown : by_case;
    if (by_shown < count && by_case < count &&
        tb_field_index(input, member_name(members, by_case)) < 0)
        return tb_error_set(err, TB_INVALID,
                            "the input's '%s' could be the column '%s' or '%s'; rename it to the "
                            "one that is meant",
                            name, member_name(members, by_shown), member_name(members, by_case));
    if (by_shown < count && has_new_twin(shown, shown_count, input, name))
        return tb_error_set(err, TB_INVALID,
                            "the column '%s' could be the input's '%s' or '%s_2'; rename the one "
                            "that it is not, and call the other '%s'",
                            member_name(members, by_shown), name, name, name);
    return TB_OK;
}

static tb_status add_member(binder *self, const char *column, json_t *members,
                            const tb_field *field, tb_error *err)
{
    if (!self->may_add)
        return tb_error_set(err, TB_INVALID,
                            "it has no column '%s'; drop that, or set `merge_schema` to add it",
                            column);
    self->layout->changes_schema = true;
    return tb_json_append_take(members,
                               json_pack("{ss so sb s{}}", "name", field->name, "type",
                                         new_type(&field->type), "nullable", true, "metadata"),
                               err);
}

static bool allows_null(const json_t *object, const char *key)
{
    return !json_is_false(json_object_get(object, key));
}

/* `parent` is "" at the top, and otherwise ends with a dot. */
static tb_status bind_struct(binder *self, const char *parent, json_t *members,
                             const tb_type *input, tb_field *fields, tb_error *err)
{
    tb_arena *arena = &self->layout->arena;
    size_t known = json_array_size(members);
    const char **shown;
    TB_TRY(tb_delta_field_names(members, arena, &shown, err));
    bool *is_bound = tb_arena_array(arena, known + input->field_count, sizeof *is_bound);
    if (!is_bound || !parent)
        return tb_error_nomem(err);
    if (input->field_count == 0)
        return tb_error_set(err, TB_INVALID, "Parquet cannot hold a row with no fields");
    for (uint32_t i = 0; i < input->field_count; i++) {
        const tb_field *field = &input->fields[i];
        const char *column = tb_arena_printf(arena, "%s%s", parent, field->name);
        if (!column)
            return tb_error_nomem(err);
        size_t at;
        TB_TRY(find_member(members, shown, known, input, field->name, &at, err));
        if (at == json_array_size(members))
            TB_TRY(add_member(self, column, members, field, err));
        if (is_bound[at])
            return tb_error_set(err, TB_INVALID,
                                "the input has '%s' twice: Delta ignores letter case", column);
        is_bound[at] = true;
        json_t *member = json_array_get(members, at);
        fields[i].name = tb_json_text(member, "name");
        sign(self, fields[i].name);
        TB_TRY(bind_type(self, column, json_object_get(member, "type"),
                         allows_null(member, "nullable"), &field->type, &fields[i].type, err));
        if (!*parent) {
            self->layout->has_checks |= self->layout->is_checked[i] = self->needs_check;
            self->needs_check = false;
        }
    }
    for (size_t i = 0; i < known; i++)
        if (!is_bound[i] && !allows_null(json_array_get(members, i), "nullable"))
            return tb_error_set(err, TB_INVALID, "the input lacks '%s%s', which is NOT NULL",
                                parent, tb_json_text(json_array_get(members, i), "name"));
    return TB_OK;
}

static tb_status bind_nested(binder *self, const char *column, json_t *target, const tb_type *input,
                             tb_type *out, tb_error *err)
{
    tb_arena *arena = &self->layout->arena;
    tb_field *fields = tb_arena_array(arena, input->field_count, sizeof *fields);
    if (!fields)
        return tb_error_nomem(err);
    *out = tb_nested_type(input->kind, fields, input->field_count);
    if (input->kind == TB_ROW)
        return bind_struct(self, tb_arena_printf(arena, "%s.", column),
                           json_object_get(target, "fields"), input, fields, err);
    bool is_map = input->kind == TB_MAP;
    fields[0].name = "key";
    fields[is_map].name = is_map ? "value" : "element";
    if (is_map)
        TB_TRY(bind_type(self, column, json_object_get(target, "keyType"), false,
                         &input->fields[0].type, &fields[0].type, err));
    return bind_type(self, column, json_object_get(target, is_map ? "valueType" : "elementType"),
                     allows_null(target, is_map ? "valueContainsNull" : "containsNull"),
                     &input->fields[is_map].type, &fields[is_map].type, err);
}

static bool may_hold(tb_kind column, tb_kind input)
{
    return column == input || (tb_kind_is_integer(column) && tb_kind_is_integer(input)) ||
           (column == TB_DOUBLE && input == TB_FLOAT);
}

static tb_status bind_type(binder *self, const char *column, json_t *target, bool is_nullable,
                           const tb_type *input, tb_type *out, tb_error *err)
{
    const char *name =
        json_is_string(target) ? json_string_value(target) : tb_json_text(target, "type");
    if (!name)
        return tb_error_set(err, TB_INVALID, "the column '%s' has no type", column);
    sign(self, name);
    sign(self, is_nullable ? "?" : "!");
    *out = tb_delta_scalar(name);
    if (strcmp(name, input->kind == TB_ROW   ? "struct"
                     : input->kind == TB_MAP ? "map"
                                             : "array") == 0 &&
        tb_kind_is_nested(input->kind))
        TB_TRY(bind_nested(self, column, target, input, out, err));
    if (!may_hold(out->kind, input->kind))
        return tb_error_set(err, TB_INVALID, "the column '%s' is %s, but the input's is %s", column,
                            out->kind ? tb_type_text(self->host, out) : name,
                            tb_type_text(self->host, input));
    out->nullable = is_nullable;
    self->needs_check |= (input->nullable && !is_nullable) || out->kind < input->kind ||
                         (out->kind == TB_DECIMAL &&
                          (out->scale != input->scale || out->precision != input->precision));
    return TB_OK;
}

static tb_status name_partitions(tb_delta_layout *layout, tb_host *host, const tb_strings *wanted,
                                 const tb_type *input, tb_error *err)
{
    for (size_t i = 0; i < wanted->count; i++) {
        int32_t exact = tb_field_index(input, wanted->items[i]);
        uint32_t field = (uint32_t)exact;
        if (exact < 0 &&
            tb_find_field(host, &layout->row, wanted->items[i], &field, err) != TB_OK &&
            tb_find_field(host, input, wanted->items[i], &field, err) != TB_OK)
            return tb_error_wrap(err, TB_INVALID, "in `partition_by`");
        const char *name = layout->row.fields[field].name;
        if (tb_json_find(layout->partition_names, name) >= 0)
            return tb_error_set(err, TB_INVALID, "`partition_by` names '%s' twice", name);
        TB_TRY(tb_json_append_take(layout->partition_names, json_string(name), err));
    }
    return TB_OK;
}

static tb_status adopt_partitions(tb_delta_layout *layout, json_t *existing, tb_error *err)
{
    if (json_array_size(layout->partition_names) == 0)
        return !json_is_array(existing) || json_array_extend(layout->partition_names, existing) == 0
                   ? TB_OK
                   : tb_error_nomem(err);
    if (json_equal(layout->partition_names, existing))
        return TB_OK;
    json_auto_t *text = tb_json_quote(existing);
    return tb_error_set(err, TB_INVALID, "`partition_by` differs from its partition columns, %s",
                        text ? json_string_value(text) : "[]");
}

static tb_status order_fields(binder *self, tb_error *err)
{
    tb_delta_layout *layout = self->layout;
    const tb_type *row = &layout->row;
    size_t partitions = json_array_size(layout->partition_names);
    tb_field *fields = tb_arena_array(&layout->arena, row->field_count, sizeof *fields);
    layout->order = tb_arena_array(&layout->arena, row->field_count + partitions, sizeof(uint32_t));
    if (!fields || !layout->order)
        return tb_error_nomem(err);
    uint32_t count = 0;
    /* Statistics cover a file's first columns, and readers look for those of the table's first. */
    const json_t *members = json_object_get(layout->schema, "fields");
    for (size_t i = 0; i < json_array_size(members) && count < row->field_count; i++) {
        const char *name = tb_json_text(json_array_get(members, i), "name");
        int32_t field = tb_field_index(row, name);
        if (field >= 0 && tb_json_find(layout->partition_names, name) < 0) {
            layout->is_reordered |= (uint32_t)field != count;
            fields[count] = row->fields[field];
            layout->order[count++] = (uint32_t)field;
        }
    }
    layout->file = tb_nested_type(TB_ROW, fields, count);
    for (size_t i = 0; i < partitions; i++) {
        const char *name = json_string_value(json_array_get(layout->partition_names, i));
        int32_t field = name ? tb_field_index(row, name) : -1;
        if (field < 0)
            return tb_error_set(err, TB_INVALID, "the input lacks the partition column '%s'",
                                name ? name : "");
        const tb_type *type = &row->fields[field].type;
        if (tb_kind_is_nested(type->kind) || type->kind == TB_BYTES)
            return tb_error_set(err, TB_UNSUPPORTED, "cannot partition by '%s', which is %s", name,
                                tb_type_text(self->host, type));
        layout->order[count + i] = (uint32_t)field;
        sign(self, name);
    }
    if (count + partitions != row->field_count)
        return tb_error_set(err, TB_INVALID, "its partition columns repeat");
    return count ? TB_OK : tb_error_set(err, TB_INVALID, "the input has only partition columns");
}

tb_status tb_delta_layout_make(tb_delta_layout *layout, tb_host *host,
                               const tb_delta_write_options *options, const tb_type *input,
                               const tb_delta_snapshot *snapshot, tb_error *err)
{
    tb_delta_layout_deinit(layout);
    TB_TRY(tb_delta_check_writable(snapshot, tb_delta_change_of(options), err));
    const json_t *kept = options->overwrite_schema ? NULL : snapshot->metadata;
    if (kept)
        TB_TRY(tb_json_parse(tb_json_bytes(json_object_get(kept, "schemaString")), &layout->schema,
                             err));
    else
        layout->schema = new_type(input);
    layout->partition_names = json_array();
    layout->is_checked = tb_arena_array(&layout->arena, input->field_count, sizeof(bool));
    tb_field *fields = tb_arena_array(&layout->arena, input->field_count, sizeof *fields);
    if (!layout->schema || !layout->partition_names || !layout->is_checked || !fields)
        return tb_error_nomem(err);
    layout->row = tb_nested_type(TB_ROW, fields, input->field_count);

    binder self = {host, layout, !kept || options->merge_schema};
    TB_TRY(bind_struct(&self, "", json_object_get(layout->schema, "fields"), input, fields, err));
    TB_TRY(name_partitions(layout, host, &options->partition_by, input, err));
    if (kept)
        TB_TRY(adopt_partitions(layout, json_object_get(kept, "partitionColumns"), err));
    TB_TRY(order_fields(&self, err));
    layout->signature = (int64_t)(self.signature & INT64_MAX);
    return TB_OK;
}

void tb_delta_layout_deinit(tb_delta_layout *layout)
{
    json_decref(layout->schema);
    json_decref(layout->partition_names);
    tb_arena_deinit(&layout->arena);
    *layout = (tb_delta_layout){0};
}
