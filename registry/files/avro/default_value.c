#include "files/avro/default_value.h"

#include <errno.h>
#include <jansson.h>

#include "files/avro/binary.h"
#include "files/avro/encoder.h"

/* Unions are tried branch by branch, which nested ones could make take very long. */
enum {
    MAX_STEPS = 1 << 20
};

typedef struct writer {
    tb_buffer *out;
    size_t steps;
} writer;

/* Each returns false if the JSON is not of the node's type. */
static bool put(writer *self, const tb_avro_node *node, json_t *json);

static bool put_fallback(writer *self, const tb_avro_node *field)
{
    errno = 0;
    json_auto_t *json = field->fallback
                            ? json_loads(field->fallback, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL)
                            : NULL;
    self->out->failed |= !json && errno == ENOMEM;
    return json && put(self, field, json);
}

/* Bytes are spelt as the code points up to 255. */
static bool put_bytes(writer *self, const tb_avro_node *node, tb_bytes text)
{
    const uint8_t *bytes = (const uint8_t *)text.data;
    size_t size = 0;
    for (size_t i = 0; i < text.size; i += 1 + (bytes[i] >= 0x80), size++)
        if (bytes[i] > 0xc3)
            return false;
    if (node->kind == TB_AVRO_BYTES)
        tb_avro_put_long((int64_t)size, self->out);
    for (size_t i = 0; i < text.size; i += 1 + (bytes[i] >= 0x80))
        tb_buffer_append_byte(self->out, bytes[i] < 0x80
                                             ? bytes[i]
                                             : (uint8_t)(bytes[i] << 6 | (bytes[i + 1] & 0x3f)));
    return node->kind == TB_AVRO_BYTES || size == node->size;
}

static bool put_text(writer *self, const tb_avro_node *node, tb_bytes text)
{
    if (node->kind == TB_AVRO_STRING) {
        tb_avro_put_bytes(text, self->out);
        return true;
    }
    if (node->kind != TB_AVRO_ENUM)
        return put_bytes(self, node, text);
    size_t symbol = 0;
    while (symbol < node->count && !tb_bytes_equal(node->names[symbol], text))
        symbol++;
    tb_avro_put_long((int64_t)symbol, self->out);
    return symbol < node->count;
}

static bool put_real(writer *self, const tb_avro_node *node, const json_t *json)
{
    tb_error ignored;
    const char *word = json_string_value(json);
    char *end = NULL;
    double number = word ? strtod(word, &end) : json_number_value(json);
    return (word ? *word && !*end : json_is_number(json)) &&
           tb_avro_encode(&(tb_type){node->kind == TB_AVRO_FLOAT ? TB_FLOAT : TB_DOUBLE},
                          tb_real(number), self->out, &ignored) == TB_OK;
}

static bool put_list(writer *self, const tb_avro_node *node, json_t *json)
{
    size_t count = json_array_size(json) + json_object_size(json);
    if (count)
        tb_avro_put_long((int64_t)count, self->out);
    for (size_t i = 0; i < json_array_size(json); i++)
        if (!put(self, node->children, json_array_get(json, i)))
            return false;
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
        tb_avro_put_bytes(tb_name_bytes(json_object_iter_key(at)), self->out);
        if (!put(self, &node->children[1], json_object_iter_value(at)))
            return false;
    }
    tb_avro_put_long(0, self->out);
    return true;
}

static bool put_record(writer *self, const tb_avro_node *node, const json_t *json)
{
    for (size_t i = 0; i < node->count; i++) {
        json_t *value = json_object_get(json, node->names[i].data);
        if (value ? !put(self, &node->children[i], value) : !put_fallback(self, &node->children[i]))
            return false;
    }
    return true;
}

/* The specification gives it to the first branch that it matches. */
static bool put_union(writer *self, const tb_avro_node *node, json_t *json)
{
    for (size_t i = 0, start = self->out->size; i < node->count; i++) {
        self->out->size = start;
        tb_avro_put_long((int64_t)i, self->out);
        if (put(self, &node->children[i], json))
            return true;
    }
    return false;
}

static bool put(writer *self, const tb_avro_node *node, json_t *json)
{
    if (++self->steps > MAX_STEPS)
        return false;
    switch (node->kind) {
    case TB_AVRO_NULL:
        return json_is_null(json);
    case TB_AVRO_BOOLEAN:
        tb_buffer_append_byte(self->out, json_is_true(json));
        return json_is_boolean(json);
    case TB_AVRO_INT:
    case TB_AVRO_LONG:
        tb_avro_put_long(json_integer_value(json), self->out);
        return json_is_integer(json);
    case TB_AVRO_FLOAT:
    case TB_AVRO_DOUBLE:
        return put_real(self, node, json);
    case TB_AVRO_ARRAY:
        return json_is_array(json) && put_list(self, node, json);
    case TB_AVRO_MAP:
        return json_is_object(json) && put_list(self, node, json);
    case TB_AVRO_RECORD:
        return json_is_object(json) && put_record(self, node, json);
    case TB_AVRO_UNION:
        return put_union(self, node, json);
    case TB_AVRO_ANCESTOR:
        return false;
    default:
        return json_is_string(json) &&
               put_text(self, node, tb_bytes_of(json_string_value(json), json_string_length(json)));
    }
}

tb_status tb_avro_default_encode(const tb_avro_node *field, tb_buffer *out, tb_error *err)
{
    bool fits = put_fallback(&(writer){out}, field);
    TB_TRY(tb_buffer_check(out, err));
    return fits ? TB_OK : tb_error_set(err, TB_INVALID, "its default is not of its type");
}
