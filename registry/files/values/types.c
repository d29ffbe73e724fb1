#include "files/values/types.h"

#include "files/values/names.h"

tb_kind tb_kind_holding(tb_kind a, tb_kind b)
{
    tb_kind low = a < b ? a : b;
    tb_kind high = a < b ? b : a;
    bool widens = (tb_kind_is_integer(low) && tb_kind_is_integer(high)) ||
                  (low == TB_FLOAT && high == TB_DOUBLE);
    return a == b || widens ? high : 0;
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
