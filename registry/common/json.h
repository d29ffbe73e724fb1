/* Shorthand for jansson. Every function takes NULL for a missing value. */
#ifndef TB_COMMON_JSON_H
#define TB_COMMON_JSON_H

#include <jansson.h>
#include <tiebeam/value.h>

/* NULL unless the member is a string. */
static inline const char *tb_json_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

/* 0 unless the member is an integer. */
static inline int64_t tb_json_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static inline tb_bytes tb_json_bytes(const json_t *string)
{
    return tb_bytes_of(json_string_value(string), json_string_length(string));
}

/* The position of `text` in an array of strings, or -1. */
int32_t tb_json_find(const json_t *strings, const char *text);

/* These two consume `value`, and take NULL for a failure to make it. */
TB_MUST_CHECK static inline tb_status tb_json_set_take(json_t *object, const char *key,
                                                       json_t *value, tb_error *err)
{
    return json_object_set_new(object, key, value) == 0 ? TB_OK : tb_error_nomem(err);
}

TB_MUST_CHECK static inline tb_status tb_json_append_take(json_t *array, json_t *value,
                                                          tb_error *err)
{
    return json_array_append_new(array, value) == 0 ? TB_OK : tb_error_nomem(err);
}

TB_MUST_CHECK tb_status tb_json_parse(tb_bytes text, json_t **out, tb_error *err);

/* Appends one line, without its end. */
void tb_json_print(const json_t *value, tb_buffer *out);

/* The same line as a JSON string; NULL when memory runs out. */
json_t *tb_json_quote(const json_t *value);

/* For rows, maps, arrays, strings, integers and booleans. A row's null fields are left out. NULL
 * when memory runs out or a string is not UTF-8. */
json_t *tb_json_from_value(const tb_type *type, tb_value value);

/* The reverse, with TIMESTAMP from milliseconds. What is missing or of another type is null, but
 * that any JSON may stand for a STRING. The value points into `json` and `arena`; false when memory
 * runs out. */
TB_MUST_CHECK bool tb_json_to_value(const tb_type *type, json_t *json, tb_arena *arena,
                                    tb_value *out);

#endif
