#include "files/avro/guide.h"

#include "common/print.h"
#include "files/avro/bind.h"
#include "files/avro/decoder.h"
#include "files/avro/default_value.h"

typedef struct author {
    tb_arena *arena;
    tb_buffer encoded;
    tb_buffer text;
    tb_error *err;
    bool is_readers; /* Of the one schema that the user gave. */
} author;

static bool add_key(json_t *guide, const char *list, const char *key)
{
    if (!json_object_get(guide, list) && json_object_set_new(guide, list, json_object()) != 0)
        return false;
    return json_object_set_new(json_object_get(guide, list), key, json_true()) == 0;
}

static bool add_labels(json_t *guide, const tb_shape *merged, bool is_branch)
{
    for (size_t i = 0; i < merged->seen_count; i++) {
        const tb_label *label = is_branch ? &merged->seen[i]->branch : &merged->seen[i]->field;
        bool is_news = is_branch || strcmp(label->name, merged->field.name) != 0;
        if (is_news && !add_key(guide, "names", label->name))
            return false;
        for (size_t j = 0; j < label->alias_count; j++)
            if (!add_key(guide, "aliases", label->aliases[j]))
                return false;
    }
    return true;
}

static bool add_symbols(json_t *guide, const tb_avro_node *node)
{
    if (node->kind == TB_AVRO_UNION && node->count == 2 &&
        (node->children[0].kind == TB_AVRO_NULL || node->children[1].kind == TB_AVRO_NULL))
        node = &node->children[node->children[0].kind == TB_AVRO_NULL];
    if (!node->default_symbol)
        return true;
    for (size_t i = 0; i < node->count; i++)
        if (!add_key(guide, "symbols", node->names[i].data))
            return false;
    return json_object_set_new(guide, "default_symbol", json_string(node->default_symbol)) == 0;
}

/* Leaves in `text` the field's default as a value of `type`. TB_INVALID if it is none. */
static tb_status print_default(author *self, tb_avro_node *field, const tb_type *type,
                               const json_t *guide)
{
    self->encoded.size = self->text.size = 0;
    TB_TRY(tb_avro_default_encode(field, &self->encoded, self->err));
    tb_avro_binder binder = {TB_NAMES_FOUND, .arena = self->arena, .err = self->err};
    tb_avro_node *copy = tb_arena_alloc(self->arena, sizeof *copy);
    if (!copy || !tb_avro_node_copy(field, self->arena, copy))
        return tb_error_nomem(self->err);
    TB_TRY(tb_avro_bind_node(&binder, copy, type, guide));
    tb_value value;
    TB_TRY(tb_avro_decode_value(copy, tb_buffer_bytes(&self->encoded), self->arena, &value,
                                self->err));
    tb_print_json(type, value, &self->text);
    return tb_buffer_check(&self->text, self->err);
}

/* Writers seldom check that a default has its field's type, so one that does not is passed over. */
static tb_status add_default(author *self, json_t *guide, const tb_shape *merged,
                             const tb_type *type)
{
    for (size_t i = 0; i < merged->seen_count; i++) {
        tb_avro_node *field = merged->seen[i]->origin;
        tb_status status = field->fallback ? print_default(self, field, type, guide) : TB_INVALID;
        if (status == TB_NOMEM)
            return status;
        if (status != TB_OK)
            continue;
        json_t *value = json_stringn(self->text.data, self->text.size);
        const json_t *earlier = json_object_get(guide, "default");
        if (value && earlier && !json_equal(earlier, value)) {
            json_decref(value);
            value = json_false();
        }
        if (json_object_set_new(guide, "default", value) != 0)
            return tb_error_nomem(self->err);
    }
    return TB_OK;
}

static tb_status describe(author *self, const tb_shape *merged, const tb_type *type, json_t *guide)
{
    if (type->field_count == 0)
        return TB_OK;
    json_t *children = json_array();
    if (json_object_set_new(guide, "children", children) != 0 ||
        (merged->is_union && json_object_set_new(guide, "union", json_true()) != 0))
        return tb_error_nomem(self->err);
    for (uint32_t i = 0; i < type->field_count; i++) {
        const tb_shape *shape = &merged->children[i];
        json_t *child = json_object();
        if (json_array_append_new(children, child) != 0 ||
            (type->kind == TB_ROW && !add_labels(child, shape, merged->is_union)) ||
            (self->is_readers && !add_symbols(child, shape->seen[0]->origin)))
            return tb_error_nomem(self->err);
        TB_TRY(describe(self, shape, &type->fields[i].type, child));
        if (type->kind == TB_ROW && !merged->is_union && !shape->refusal)
            TB_TRY(add_default(self, child, shape, &type->fields[i].type));
    }
    return TB_OK;
}

static int append(const char *text, size_t size, void *out)
{
    tb_buffer_append(out, text, size);
    return 0;
}

tb_status tb_avro_guide_print(const tb_shape *merged, bool is_readers, tb_arena *arena,
                              tb_buffer *out, tb_error *err)
{
    author self = {arena, .err = err, .is_readers = is_readers};
    tb_type type;
    json_auto_t *guide = json_object();
    tb_status status = guide && tb_shape_type(merged, arena, &type)
                           ? describe(&self, merged, &type, guide)
                           : tb_error_nomem(err);
    if (status == TB_OK &&
        (json_dump_callback(guide, append, out, JSON_COMPACT) != 0 || out->failed))
        status = tb_error_nomem(err);
    tb_buffer_deinit(&self.encoded);
    tb_buffer_deinit(&self.text);
    return status;
}
