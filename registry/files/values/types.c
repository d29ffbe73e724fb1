#include "files/values/types.h"

#include "files/values/names.h"
#include "files/values/spelling.h"

tb_kind tb_kind_holding(tb_kind a, tb_kind b)
{
    tb_kind low = a < b ? a : b;
    tb_kind high = a < b ? b : a;
    bool widens = (tb_kind_is_integer(low) && tb_kind_is_integer(high)) ||
                  (low == TB_FLOAT && high == TB_DOUBLE);
    return a == b || widens ? high : 0;
}

static tb_status merge_fields(const tb_sighting *seen, size_t count, tb_arena *arena, tb_type *out,
                              const char **path, tb_error *err)
{
    size_t total = 0, rows = 0;
    for (size_t i = 0; i < count; i++) {
        total += seen[i].type->field_count;
        rows += seen[i].type->kind != 0;
    }
    tb_bytes *names = tb_arena_array(arena, total, sizeof *names);
    size_t *files = tb_arena_array(arena, total, sizeof *files);
    size_t *places = tb_arena_array(arena, total, sizeof *places);
    size_t *next = tb_arena_array(arena, total, sizeof *next);
    tb_sighting *members = tb_arena_array(arena, count, sizeof *members);
    tb_field *fields = tb_arena_array(arena, total, sizeof *fields);
    if (!names || !files || !places || !next || !members || !fields)
        return tb_error_nomem(err);
    for (size_t i = 0, at = 0; i < count; i++) {
        for (uint32_t j = 0; j < seen[i].type->field_count; j++, at++) {
            names[at] = tb_name_bytes(out->kind == TB_ROW ? seen[i].type->fields[j].name
                                      : j                 ? "value"
                                                          : "key");
            files[at] = i;
            places[at] = j;
        }
    }
    const size_t *firsts = tb_columns_unite(names, files, total, arena);
    if (!firsts)
        return tb_error_nomem(err);
    for (size_t at = total; at-- > 0;) {
        if (firsts[at] != at) {
            next[at] = next[firsts[at]];
            next[firsts[at]] = at;
        }
    }
    out->fields = fields;
    out->field_count = 0;
    for (size_t first = 0; first < total; first++) {
        if (firsts[first] != first)
            continue;
        size_t size = 0;
        for (size_t at = first; size == 0 || at; at = next[at])
            members[size++] =
                (tb_sighting){&seen[files[at]].type->fields[places[at]].type, seen[files[at]].path};
        tb_field *field = &fields[out->field_count++];
        field->name = seen[files[first]].type->fields[places[first]].name;
        tb_status status = tb_types_merge(members, size, arena, &field->type, path, err);
        if (status != TB_OK)
            return out->kind == TB_ROW ? tb_error_wrap(err, status, "field '%s'", field->name)
                                       : status;
        field->type.nullable |= size < rows;
    }
    return TB_OK;
}

tb_status tb_types_merge(const tb_sighting *seen, size_t count, tb_arena *arena, tb_type *out,
                         const char **path, tb_error *err)
{
    *out = (tb_type){0};
    for (size_t i = 0; i < count; i++) {
        const tb_type *type = seen[i].type;
        bool nullable = out->nullable || type->nullable;
        if (!out->kind) {
            *out = *type;
        } else if (type->kind) {
            tb_kind kind = tb_kind_holding(out->kind, type->kind);
            if (!kind)
                return tb_error_set(
                    err, TB_INVALID,
                    "it is %s here, but %s in an earlier file; give a `schema` without it",
                    tb_kind_phrase(type->kind), tb_kind_phrase((*path = seen[i].path, out->kind)));
            out->kind = kind;
            if (out->precision != type->precision || out->scale != type->scale)
                out->precision = out->scale = 0;
        }
        out->nullable = nullable;
    }
    return tb_kind_is_nested(out->kind) ? merge_fields(seen, count, arena, out, path, err) : TB_OK;
}

bool tb_type_rename(tb_type *type, tb_arena *arena, tb_buffer *spellings)
{
    if (type->field_count == 0)
        return true;
    tb_field *fields = tb_arena_array(arena, type->field_count, sizeof *fields);
    tb_bytes *given = tb_arena_array(arena, type->field_count, sizeof *given);
    for (uint32_t i = 0; given && i < type->field_count; i++)
        given[i] = tb_name_bytes(type->fields[i].name ? type->fields[i].name : "");
    const char **names = fields && given ? tb_column_names(given, type->field_count, arena) : NULL;
    for (uint32_t i = 0; names && i < type->field_count; i++) {
        fields[i] = (tb_field){names[i], type->fields[i].type};
        if (spellings && type->kind == TB_ROW)
            tb_buffer_append(spellings, given[i].data, given[i].size + 1);
        if (!tb_type_rename(&fields[i].type, arena, spellings))
            return false;
    }
    type->fields = fields;
    return names != NULL;
}

bool tb_type_respell(tb_host *host, tb_type *type, tb_bytes *spellings)
{
    if (type->field_count == 0)
        return true;
    tb_field *fields = tb_alloc(host, type->field_count, sizeof *fields);
    for (uint32_t i = 0; fields && i < type->field_count; i++) {
        fields[i] = type->fields[i];
        size_t size = spellings->size ? strnlen(spellings->data, spellings->size) : 0;
        if (type->kind == TB_ROW && size < spellings->size) {
            fields[i].name = size ? spellings->data : fields[i].name;
            *spellings = tb_bytes_of(spellings->data + size + 1, spellings->size - size - 1);
        }
        if (!tb_type_respell(host, &fields[i].type, spellings))
            return false;
    }
    type->fields = fields;
    return fields != NULL;
}

bool tb_type_keep(tb_host *host, tb_type *type)
{
    if (type->field_count == 0)
        return true;
    tb_field *fields = tb_alloc(host, type->field_count, sizeof *fields);
    for (uint32_t i = 0; fields && i < type->field_count; i++) {
        const char *name = type->fields[i].name ? type->fields[i].name : "";
        char *copy = tb_alloc(host, strlen(name) + 1, 1);
        fields[i].type = type->fields[i].type;
        if (!copy || !tb_type_keep(host, &fields[i].type))
            return false;
        fields[i].name = memcpy(copy, name, strlen(name) + 1);
    }
    type->fields = fields;
    return fields != NULL;
}
