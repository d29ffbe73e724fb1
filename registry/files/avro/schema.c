#include "files/avro/schema.h"

#include <errno.h>
#include <jansson.h>

#include "files/bounds.h"
#include "files/values/time_text.h"

/* Named types that use each other twice over would otherwise double the tree at each level. */
enum {
    MAX_NODES = 10 * TB_FILES_MAX_COLUMNS,
    /* More than a type can have, since a field that is not asked for is only skipped. */
    MAX_DEPTH = 4 * TB_FILES_MAX_DEPTH
};

static const char *const kind_names[] = {"null",   "boolean", "int",    "long",  "float",
                                         "double", "bytes",   "string", "fixed", "enum",
                                         "array",  "map",     "record"};

typedef struct parser {
    tb_arena *arena;
    json_t *named;                           /* Full names to their definitions. */
    const tb_avro_node *open[MAX_DEPTH + 1]; /* The records being parsed. */
    size_t open_count;
    size_t nodes;
    tb_error *err;
} parser;

static tb_status parse(parser *self, json_t *json, const char *space, int depth, tb_avro_node *out);

static const char *text_of(json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static tb_status malformed(parser *self, const char *problem)
{
    return tb_error_set(self->err, TB_INVALID, "the Avro schema is malformed: %s", problem);
}

static char *full_name(parser *self, const char *space, const char *name)
{
    bool is_full = strchr(name, '.') || !*space;
    size_t size = strlen(space) + strlen(name) + 2;
    char *full = tb_arena_alloc(self->arena, size);
    if (full)
        snprintf(full, size, "%s%s%s", is_full ? "" : space, is_full ? "" : ".", name);
    return full;
}

static const char *space_of(parser *self, const char *full)
{
    const char *dot = strrchr(full, '.');
    return tb_arena_copy(self->arena, full, dot ? (size_t)(dot - full) : 0);
}

static tb_status add_children(parser *self, tb_avro_node *node, size_t count)
{
    if ((self->nodes += count) > MAX_NODES)
        return tb_error_set(self->err, TB_UNSUPPORTED, "the Avro schema has over %d parts",
                            MAX_NODES);
    node->count = count;
    node->children = tb_arena_array(self->arena, count, sizeof *node->children);
    node->names = tb_arena_array(self->arena, count, sizeof *node->names);
    return node->children && node->names ? TB_OK : tb_error_nomem(self->err);
}

static tb_status set_name(parser *self, tb_avro_node *node, size_t index, const char *name)
{
    if (!name)
        return malformed(self, "a field or symbol has no name");
    node->names[index] = tb_bytes_of(tb_arena_strdup(self->arena, name), strlen(name));
    return node->names[index].data ? TB_OK : tb_error_nomem(self->err);
}

static const char *simple_name(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

/* Lists `own`, unless that is NULL, and the aliases of a field or type, without namespaces. */
static tb_status list_aliases(parser *self, const json_t *json, const char *own,
                              const char *const **out, size_t *count)
{
    const json_t *aliases = json_object_get(json, "aliases");
    if (!own && !aliases)
        return TB_OK;
    const char **names = tb_arena_array(self->arena, json_array_size(aliases) + 1, sizeof *names);
    if (!(*out = names))
        return tb_error_nomem(self->err);
    if (own)
        names[(*count)++] = simple_name(own);
    for (size_t i = 0; i < json_array_size(aliases); i++) {
        const char *alias = json_string_value(json_array_get(aliases, i));
        if (alias &&
            !(names[(*count)++] = tb_arena_strdup(self->arena, own ? simple_name(alias) : alias)))
            return tb_error_nomem(self->err);
    }
    self->nodes += *count;
    return TB_OK;
}

static tb_status parse_field(parser *self, json_t *json, const char *space, int depth,
                             tb_avro_node *out)
{
    TB_TRY(parse(self, json_object_get(json, "type"), space, depth, out));
    TB_TRY(list_aliases(self, json, NULL, &out->aliases, &out->alias_count));
    const json_t *fallback = json_object_get(json, "default");
    if (!fallback)
        return TB_OK;
    size_t size = json_dumpb(fallback, NULL, 0, JSON_ENCODE_ANY | JSON_COMPACT);
    char *text = size ? tb_arena_array(self->arena, size + 1, 1) : NULL;
    if (!text || json_dumpb(fallback, text, size, JSON_ENCODE_ANY | JSON_COMPACT) != size)
        return tb_error_nomem(self->err);
    out->fallback = text;
    self->nodes += size / sizeof *out;
    return TB_OK;
}

static tb_status parse_named(parser *self, json_t *json, const char *space, int depth,
                             tb_avro_node *out)
{
    const char *name = text_of(json, "name");
    const char *own_space = text_of(json, "namespace");
    const char *full = full_name(self, own_space ? own_space : space, name ? name : "");
    if (!full || !(space = space_of(self, full)) || json_object_set(self->named, full, json) != 0)
        return tb_error_nomem(self->err);
    out->type_name.name = full;
    TB_TRY(list_aliases(self, json, full, &out->type_name.aliases, &out->type_name.alias_count));
    if (out->kind == TB_AVRO_FIXED) {
        json_t *size = json_object_get(json, "size");
        out->size = (size_t)json_integer_value(size);
        if ((out->meaning == TB_AVRO_DURATION && out->size != TB_INTERVAL_BYTES) ||
            (out->meaning == TB_AVRO_UUID && out->size != 16))
            out->meaning = TB_AVRO_PLAIN;
        return json_is_integer(size) && out->size <= INT32_MAX
                   ? TB_OK
                   : malformed(self, "a fixed has no size");
    }
    bool is_enum = out->kind == TB_AVRO_ENUM;
    json_t *list = json_object_get(json, is_enum ? "symbols" : "fields");
    if (!json_is_array(list))
        return malformed(self, is_enum ? "an enum has no symbols" : "a record has no fields");
    TB_TRY(add_children(self, out, json_array_size(list)));
    const char *symbol = is_enum ? text_of(json, "default") : NULL;
    if (symbol && !(out->default_symbol = tb_arena_strdup(self->arena, symbol)))
        return tb_error_nomem(self->err);
    self->nodes += symbol ? strlen(symbol) / sizeof *out : 0;
    self->open[self->open_count++] = out;
    for (size_t i = 0; i < out->count; i++) {
        json_t *item = json_array_get(list, i);
        TB_TRY(set_name(self, out, i, is_enum ? json_string_value(item) : text_of(item, "name")));
        if (!is_enum)
            TB_TRY(parse_field(self, item, space, depth + 1, &out->children[i]));
    }
    self->open_count--;
    return TB_OK;
}

static tb_status parse_reference(parser *self, const char *name, const char *space, int depth,
                                 tb_avro_node *out)
{
    const char *full = full_name(self, space, name);
    if (full && !json_object_get(self->named, full))
        full = name;
    if (!full || !(space = space_of(self, full)))
        return tb_error_nomem(self->err);
    json_t *definition = json_object_get(self->named, full);
    if (!definition)
        return tb_error_set(self->err, TB_INVALID, "the Avro schema uses an unknown type, '%s'",
                            name);
    for (size_t i = 0; i < self->open_count; i++) {
        if (strcmp(self->open[i]->type_name.name, full) == 0) {
            *out = (tb_avro_node){TB_AVRO_ANCESTOR, .size = (size_t)depth,
                                  .ancestor = self->open[i], .type_name = self->open[i]->type_name};
            return TB_OK;
        }
    }
    return parse(self, definition, space, depth, out);
}

/* The specification has readers ignore a logical type that is unknown or misused. */
static void parse_meaning(json_t *json, tb_avro_node *out)
{
    static const struct {
        const char *name;
        tb_avro_kind kind;
        tb_avro_meaning meaning;
    } meanings[] = {
        {"date", TB_AVRO_INT, TB_AVRO_DATE},
        {"timestamp-millis", TB_AVRO_LONG, TB_AVRO_MILLIS},
        {"timestamp-micros", TB_AVRO_LONG, TB_AVRO_MICROS},
        {"timestamp-nanos", TB_AVRO_LONG, TB_AVRO_NANOS},
        {"time-millis", TB_AVRO_INT, TB_AVRO_TIME_MILLIS},
        {"time-micros", TB_AVRO_LONG, TB_AVRO_TIME_MICROS},
        {"duration", TB_AVRO_FIXED, TB_AVRO_DURATION},
        {"uuid", TB_AVRO_FIXED, TB_AVRO_UUID},
        {"decimal", TB_AVRO_BYTES, TB_AVRO_DECIMAL},
        {"decimal", TB_AVRO_FIXED, TB_AVRO_DECIMAL},
        {"decimal-text", TB_AVRO_STRING, TB_AVRO_DECIMAL_TEXT},
    };
    const char *name = text_of(json, "logicalType");
    out->is_local = name && strncmp(name, "local-", 6) == 0;
    if (out->is_local)
        name += 6;
    for (size_t i = 0; name && i < TB_COUNT(meanings); i++)
        if (meanings[i].kind == out->kind && strcmp(meanings[i].name, name) == 0)
            out->meaning = meanings[i].meaning;
    if (out->meaning != TB_AVRO_DECIMAL)
        return;
    json_int_t precision = json_integer_value(json_object_get(json, "precision"));
    json_int_t scale = json_integer_value(json_object_get(json, "scale"));
    if (precision < 1 || scale < 0 || scale > precision || scale > INT32_MAX)
        out->meaning = TB_AVRO_PLAIN;
    out->precision = (uint8_t)(precision > TB_MAX_DECIMAL_DIGITS ? 0 : precision);
    out->scale = (int32_t)scale;
}

static tb_status parse_union(parser *self, json_t *json, const char *space, int depth,
                             tb_avro_node *out)
{
    out->kind = TB_AVRO_UNION;
    TB_TRY(add_children(self, out, json_array_size(json)));
    size_t members = 0;
    for (size_t i = 0; i < out->count; i++) {
        const char *name = json_string_value(json_array_get(json, i));
        members += !name || strcmp(name, "null") != 0;
    }
    for (size_t i = 0; i < out->count; i++) {
        if (json_is_array(json_array_get(json, i)))
            return malformed(self, "a union holds a union");
        TB_TRY(
            parse(self, json_array_get(json, i), space, depth + (members > 1), &out->children[i]));
        if (out->children[i].kind == TB_AVRO_UNION)
            return malformed(self, "a union holds a union");
    }
    return TB_OK;
}

static tb_status parse(parser *self, json_t *json, const char *space, int depth, tb_avro_node *out)
{
    if (depth > MAX_DEPTH)
        return tb_error_set(self->err, TB_UNSUPPORTED, "the Avro schema nests over %d deep",
                            MAX_DEPTH);
    if (json_is_array(json))
        return parse_union(self, json, space, depth, out);
    json_t *type = json_is_object(json) ? json_object_get(json, "type") : json;
    if (json_is_object(type) || json_is_array(type))
        return parse(self, type, space, depth + 1, out);
    const char *name = json_string_value(type);
    if (!name)
        return malformed(self, "a type is missing");
    size_t kinds = json_is_object(json) ? TB_COUNT(kind_names) : TB_AVRO_FIXED;
    size_t kind = 0;
    while (kind < kinds && strcmp(kind_names[kind], name) != 0)
        kind++;
    if (kind == kinds)
        return parse_reference(self, name, space, depth, out);

    out->kind = (tb_avro_kind)kind;
    parse_meaning(json, out);
    if (kind < TB_AVRO_FIXED)
        return TB_OK;
    if (kind != TB_AVRO_ARRAY && kind != TB_AVRO_MAP)
        return parse_named(self, json, space, depth, out);
    bool is_map = kind == TB_AVRO_MAP;
    TB_TRY(add_children(self, out, 1 + is_map));
    out->children[0].kind = is_map ? TB_AVRO_STRING : TB_AVRO_NULL;
    return parse(self, json_object_get(json, is_map ? "values" : "items"), space, depth + 1,
                 &out->children[is_map]);
}

static tb_status parse_root(parser *self, json_t *json, tb_avro_node **out)
{
    tb_avro_node *wrapper = tb_arena_array(self->arena, 1, sizeof *wrapper);
    if (!wrapper || !self->named)
        return tb_error_nomem(self->err);
    wrapper->kind = TB_AVRO_RECORD;
    TB_TRY(add_children(self, wrapper, 1));
    TB_TRY(set_name(self, wrapper, 0, "value"));
    TB_TRY(parse(self, json, "", 0, wrapper->children));
    *out = wrapper->children->kind == TB_AVRO_RECORD ? wrapper->children : wrapper;
    if ((*out)->count > TB_FILES_MAX_COLUMNS)
        return tb_error_set(self->err, TB_UNSUPPORTED, "there are over %d columns",
                            TB_FILES_MAX_COLUMNS);
    return TB_OK;
}

tb_status tb_avro_schema_parse(tb_bytes text, tb_arena *arena, tb_avro_node **out, tb_error *err)
{
    parser self = {arena, json_object(), .err = err};
    json_error_t problem;
    errno = 0; /* Jansson does not always say when it was memory that failed. */
    json_t *json = json_loadb(text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &problem);
    tb_status status = json              ? parse_root(&self, json, out)
                       : errno == ENOMEM ? tb_error_nomem(err)
                                         : malformed(&self, problem.text);
    json_decref(json);
    json_decref(self.named);
    return status;
}

bool tb_avro_node_copy(const tb_avro_node *node, tb_arena *arena, tb_avro_node *out)
{
    if (node->is_implied)
        node = node->children;
    *out = *node;
    out->target = NULL;
    out->misfit = NULL;
    if (node->ancestor) {
        out->kind = TB_AVRO_ANCESTOR;
        out->count = 0;
    }
    if (out->kind == TB_AVRO_ENUM || out->count == 0)
        return true;
    out->children = tb_arena_array(arena, node->count, sizeof *out->children);
    for (size_t i = 0; out->children && i < node->count; i++)
        if (!tb_avro_node_copy(&node->children[i], arena, &out->children[i]))
            return false;
    return out->children != NULL;
}
