#include "common/json.h"

#include <errno.h>

int32_t tb_json_find(const json_t *strings, const char *text)
{
    for (size_t i = 0; i < json_array_size(strings); i++) {
        const char *item = json_string_value(json_array_get(strings, i));
        if (item && strcmp(item, text) == 0)
            return (int32_t)i;
    }
    return -1;
}

tb_status tb_json_parse(tb_bytes text, json_t **out, tb_error *err)
{
    json_error_t problem;
    errno = 0; /* Jansson does not always say when it was memory that failed. */
    *out = json_loadb(text.size ? text.data : "", text.size, JSON_ALLOW_NUL, &problem);
    if (*out)
        return TB_OK;
    if (errno == ENOMEM)
        return tb_error_nomem(err);
    return tb_error_set(err, TB_INVALID, "damaged JSON: %s", problem.text);
}

static int append_piece(const char *piece, size_t size, void *buffer)
{
    tb_buffer_append(buffer, piece, size);
    return 0;
}

void tb_json_print(const json_t *value, tb_buffer *out)
{
    if (json_dump_callback(value, append_piece, out, JSON_COMPACT | JSON_ENCODE_ANY) != 0)
        out->failed = true;
}

json_t *tb_json_quote(const json_t *value)
{
    tb_buffer text = {0};
    tb_json_print(value, &text);
    json_t *string = text.failed ? NULL : json_stringn(text.data, text.size);
    tb_buffer_deinit(&text);
    return string;
}

static json_t *string_from(tb_value value)
{
    return json_stringn(value.size ? value.data : "", value.size);
}

static json_t *from_items(const tb_type *type, tb_value value)
{
    json_auto_t *out = type->kind == TB_ARRAY ? json_array() : json_object();
    bool is_map = type->kind == TB_MAP;
    for (uint32_t i = is_map; i < value.size; i += 1 + is_map) {
        if (type->kind == TB_ROW && value.items[i].is_null)
            continue;
        json_t *item = tb_json_from_value(tb_item_type(type, i), value.items[i]);
        int failed;
        if (type->kind == TB_ARRAY) {
            failed = json_array_append_new(out, item);
        } else if (is_map) {
            tb_value key = value.items[i - 1].is_null ? tb_text("") : value.items[i - 1];
            failed = json_object_setn_new(out, key.size ? key.data : "", key.size, item);
        } else {
            failed = json_object_set_new_nocheck(out, type->fields[i].name, item);
        }
        if (failed)
            return NULL;
    }
    return json_incref(out);
}

json_t *tb_json_from_value(const tb_type *type, tb_value value)
{
    if (value.is_null)
        return json_null();
    if (tb_kind_is_nested(type->kind))
        return from_items(type, value);
    if (type->kind == TB_STRING)
        return string_from(value);
    return type->kind == TB_BOOLEAN ? json_boolean(value.i64) : json_integer(value.i64);
}

static bool to_items(const tb_type *type, json_t *json, tb_arena *arena, tb_value *out)
{
    size_t count = type->kind == TB_ROW   ? type->field_count
                   : type->kind == TB_MAP ? 2 * json_object_size(json)
                                          : json_array_size(json);
    tb_value *items = tb_arena_array(arena, count, sizeof *items);
    if (!items)
        return false;
    void *entry = json_object_iter(json);
    for (size_t i = 0; i < count; i++) {
        json_t *item;
        if (type->kind == TB_MAP) {
            items[i++] = tb_text(json_object_iter_key(entry));
            item = json_object_iter_value(entry);
            entry = json_object_iter_next(json, entry);
        } else {
            item = type->kind == TB_ROW ? json_object_get(json, type->fields[i].name)
                                        : json_array_get(json, i);
        }
        if (!tb_json_to_value(tb_item_type(type, i), item, arena, &items[i]))
            return false;
    }
    *out = tb_nested(items, count);
    return true;
}

static bool to_string(const tb_type *type, json_t *json, tb_arena *arena, tb_value *out)
{
    if (json_is_string(json)) {
        *out = tb_blob(json_string_value(json), json_string_length(json));
        return true;
    }
    json_auto_t *text = tb_json_quote(json);
    *out = tb_blob(json_string_value(text), json_string_length(text));
    return text && tb_value_keep(type, out, arena);
}

bool tb_json_to_value(const tb_type *type, json_t *json, tb_arena *arena, tb_value *out)
{
    *out = tb_null();
    if (!json || json_is_null(json))
        return true;
    if (type->kind == TB_STRING)
        return to_string(type, json, arena, out);
    if (type->kind == TB_ARRAY ? json_is_array(json)
                               : tb_kind_is_nested(type->kind) && json_is_object(json))
        return to_items(type, json, arena, out);
    int64_t micros;
    if (type->kind == TB_BOOLEAN && json_is_boolean(json))
        *out = tb_integer(json_is_true(json));
    else if (tb_kind_is_integer(type->kind) && json_is_integer(json))
        *out = tb_integer(json_integer_value(json));
    else if (type->kind == TB_TIMESTAMP && json_is_integer(json) &&
             !__builtin_mul_overflow(json_integer_value(json), 1000, &micros))
        *out = tb_integer(micros);
    return true;
}
