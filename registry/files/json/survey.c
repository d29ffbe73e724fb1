/* Inferring a schema from a sample of JSON records. */
#include "common/parse.h"
#include "files/bounds.h"
#include "files/json/key_index.h"
#include "files/json/records.h"
#include "files/values/digits.h"
#include "files/values/names.h"
#include "files/values/types.h"

enum {
    /* A nested object with more keys than this is a map. */
    MAX_STRUCT_KEYS = 1000
};

/* All that has been seen at one place in the records. */
typedef struct shape {
    tb_kind kind; /* 0 for nothing but nulls, and STRING for a mixture. */
    tb_digit_tally digits;
    struct shape *children;
    size_t count;
    size_t capacity;
    tb_key_index index; /* Of the children's keys. */

    /* For an object's member. */
    tb_bytes key;
    tb_bytes last_key; /* It may be spelt otherwise. */
    uint64_t last_object;
} shape;

typedef struct surveyor {
    const tb_source_options *options;
    shape root;
    size_t shape_count;
    int depth;
    tb_arena arena;
    uint64_t object_count;
    tb_buffer keys;
    tb_error first_fault;
} surveyor;

static void merge_kind(shape *self, tb_kind kind)
{
    bool are_numbers = (self->kind == TB_BIGINT || self->kind == TB_DOUBLE) &&
                       (kind == TB_BIGINT || kind == TB_DOUBLE);
    if (kind && kind != self->kind && !(kind == TB_ROW && self->kind == TB_MAP))
        self->kind = !self->kind ? kind : are_numbers ? TB_DOUBLE : TB_STRING;
}

static shape *add_child(surveyor *self, shape *parent, tb_bytes key)
{
    if (parent->count == parent->capacity) {
        shape *children = tb_arena_array(&self->arena, parent->count * 2 + 1, sizeof *children);
        if (!children)
            return NULL;
        if (parent->count)
            memcpy(children, parent->children, parent->count * sizeof *children);
        parent->children = children;
        parent->capacity = parent->count * 2 + 1;
    }
    self->shape_count++;
    shape *child = &parent->children[parent->count++];
    child->key = tb_bytes_of(tb_arena_copy(&self->arena, key.data, key.size), key.size);
    child->last_key = child->key;
    return child->key.data && tb_key_index_add(&parent->index, key, &self->arena) ? child : NULL;
}

/* One object's progress through its members. */
typedef struct visit {
    uint64_t object;
    size_t next;
} visit;

/* The member with this very key, or else the first that is alike and not yet in the object. */
static shape *look_up(const shape *row, const visit *progress, tb_bytes key)
{
    if (progress->next < row->count && tb_bytes_equal(row->children[progress->next].key, key))
        return &row->children[progress->next];
    shape *alike = NULL;
    tb_key_search search = tb_key_index_search(&row->index, key);
    for (int32_t i; (i = tb_key_search_next(&search)) >= 0;) {
        shape *member = &row->children[i];
        if (tb_bytes_equal(member->key, key))
            return member;
        if ((!alike || member < alike) && member->last_object != progress->object &&
            tb_keys_alike(member->key, key))
            alike = member;
    }
    return alike;
}

/* Keys that differ only in case or in how words are joined are one member, unless an object has
 * both. */
static shape *find_member(surveyor *self, shape *row, visit *progress, tb_bytes key)
{
    shape *member = look_up(row, progress, key);
    if (!member)
        return add_child(self, row, key);
    size_t at = (size_t)(member - row->children);
    progress->next = at + 1;
    if (!tb_bytes_equal(member->key, key)) {
        member->last_key = tb_bytes_of(tb_arena_copy(&self->arena, key.data, key.size), key.size);
        return member->last_key.data ? member : NULL;
    }
    bool is_taken =
        member->last_object == progress->object && !tb_bytes_equal(member->last_key, key);
    if (is_taken && !add_child(self, row, member->last_key))
        return NULL;
    row->children[at].last_key = row->children[at].key;
    return &row->children[at];
}

/* Keys that `columns` does not ask for must not use up the fields that a type may have. */
static bool is_passed_over(const surveyor *self, const shape *row, tb_bytes key)
{
    const tb_strings *columns = &self->options->columns;
    if (row != &self->root || !columns->items || self->shape_count < TB_FILES_MAX_COLUMNS / 2 ||
        columns->count > TB_FILES_MAX_COLUMNS / 20)
        return false;
    for (size_t i = 0; i < columns->count; i++)
        if (tb_column_names_alike(tb_name_bytes(columns->items[i]), key))
            return false;
    return true;
}

static tb_status observe(surveyor *self, shape *place, tb_json_cursor *cursor, tb_error *err);

static tb_status observe_member(surveyor *self, shape *row, visit *progress, tb_json_cursor *cursor,
                                tb_error *err)
{
    tb_bytes key;
    TB_TRY(tb_json_key(cursor, &self->arena, &key, err));
    if (is_passed_over(self, row, key))
        return tb_json_skip(cursor, 0, err);
    shape *member = find_member(self, row, progress, key);
    if (!member)
        return tb_error_nomem(err);
    if (row->count > TB_FILES_MAX_COLUMNS && row == &self->root)
        return tb_error_set(err, TB_UNSUPPORTED, "there are over %d keys; give `columns`",
                            TB_FILES_MAX_COLUMNS);
    member->last_object = progress->object;
    return observe(self, member, cursor, err);
}

static tb_status observe_object(surveyor *self, shape *row, tb_json_cursor *cursor, tb_error *err)
{
    visit progress = {++self->object_count, 0};
    cursor->at++;
    for (bool has_more = !tb_json_take(cursor, '}'); has_more;) {
        TB_TRY(observe_member(self, row, &progress, cursor, err));
        TB_TRY(tb_json_next(cursor, '}', &has_more, err));
    }
    if (row->count > MAX_STRUCT_KEYS && row != &self->root)
        row->kind = TB_MAP;
    return TB_OK;
}

static tb_status observe_array(surveyor *self, shape *array, tb_json_cursor *cursor, tb_error *err)
{
    if (array->count == 0 && !add_child(self, array, tb_bytes_of("", 0)))
        return tb_error_nomem(err);
    cursor->at++;
    for (bool has_more = !tb_json_take(cursor, ']'); has_more;) {
        TB_TRY(observe(self, array->children, cursor, err));
        TB_TRY(tb_json_next(cursor, ']', &has_more, err));
    }
    return TB_OK;
}

/* What nests deeper than a type can is kept as text. */
static tb_status observe(surveyor *self, shape *place, tb_json_cursor *cursor, tb_error *err)
{
    int byte = tb_json_peek(cursor);
    if (byte == '{' || byte == '[' || byte == '"') {
        bool is_text = byte == '"' || self->depth >= TB_FILES_MAX_DEPTH;
        merge_kind(place, is_text ? TB_STRING : byte == '{' ? TB_ROW : TB_ARRAY);
        if (place->kind != TB_ROW && place->kind != TB_ARRAY)
            return tb_json_skip(cursor, 0, err);
        self->depth++;
        tb_status status = (byte == '{' ? observe_object : observe_array)(self, place, cursor, err);
        self->depth--;
        return status;
    }
    tb_bytes word = tb_json_word(cursor);
    tb_kind kind;
    int64_t integer;
    TB_TRY(tb_json_word_kind(cursor, word, &kind, err));
    /* An integer too long for a BIGINT keeps its digits as text. */
    merge_kind(place, kind == TB_BIGINT && !tb_parse_int64(word, &integer) ? TB_STRING : kind);
    if (kind == TB_BIGINT || kind == TB_DOUBLE)
        tb_digit_tally_add(&place->digits, word);
    return TB_OK;
}

/* A bad record says nothing about types; reading will report it. */
static tb_status take_record(void *opaque, tb_json_cursor *cursor, int64_t offset, tb_error *err)
{
    surveyor *self = opaque;
    tb_json_cursor checked = *cursor;
    tb_status status = tb_json_peek(cursor) == '{' ? tb_json_skip(&checked, 0, err)
                                                   : tb_json_expected(cursor, "an object", err);
    if (status == TB_OK)
        status = observe(self, &self->root, cursor, err);
    if (status != TB_INVALID)
        return status;
    if (!self->first_fault.message[0]) {
        self->first_fault = *err;
        tb_error_prefix(&self->first_fault, "byte %lld", (long long)offset);
    }
    cursor->at = cursor->end;
    return TB_OK;
}

static tb_field *name_children(const shape *place, tb_arena *arena)
{
    tb_bytes *keys = tb_arena_array(arena, place->count, sizeof *keys);
    for (size_t i = 0; keys && i < place->count; i++)
        keys[i] = place->children[i].key;
    const char **names = keys ? tb_column_names(keys, place->count, arena) : NULL;
    tb_field *fields = names ? tb_arena_array(arena, place->count, sizeof *fields) : NULL;
    for (size_t i = 0; fields && i < place->count; i++)
        fields[i].name = names[i];
    return fields;
}

/* Also lists the keys, in the order that the decoder wants them. */
static bool type_of(surveyor *self, const shape *place, tb_type *out)
{
    static const tb_field text_pair[] = {{"key", {TB_STRING}}, {"value", {TB_STRING, true}}};
    bool is_vague = !place->kind || (place->kind == TB_ROW && place->count == 0);
    bool is_lossy = place->kind == TB_DOUBLE && tb_digit_tally_has_loss(&place->digits);
    *out = tb_nullable(tb_scalar_type(is_vague || is_lossy ? TB_STRING : place->kind));
    if (out->kind == TB_MAP)
        *out = tb_nullable(tb_nested_type(TB_MAP, text_pair, 2));
    if (out->kind != TB_ROW && out->kind != TB_ARRAY)
        return true;

    tb_field *fields = name_children(place, &self->arena);
    if (!fields)
        return false;
    for (size_t i = 0; i < place->count; i++) {
        const char *key = place->children[i].key.data;
        if (out->kind == TB_ROW)
            tb_buffer_append(&self->keys, key, strlen(key) + 1);
        if (!type_of(self, &place->children[i], &fields[i].type))
            return false;
    }
    *out = tb_nullable(tb_nested_type(out->kind, fields, place->count));
    return true;
}

static tb_status survey_with(surveyor *self, tb_json_records *records, tb_survey *survey,
                             tb_error *err)
{
    for (size_t i = 0; i < survey->file_count; i++) {
        tb_input *input;
        int64_t start;
        TB_TRY(survey->open(survey, i, &input, err));
        TB_TRY(tb_json_records_open(records, input, survey->options, &start, err));
        TB_TRY(tb_json_records_run(records, survey->options, NULL, &start,
                                   tb_source_sample_end(survey, start), err));
        if (self->root.count == 0 && self->first_fault.message[0])
            return tb_error_set(err, TB_INVALID, "%s", self->first_fault.message);
    }
    if (!type_of(self, &self->root, &survey->type) || self->keys.failed ||
        !tb_type_keep(survey->host, &survey->type))
        return tb_error_nomem(err);
    survey->type.nullable = false;
    char *keys = tb_alloc(survey->host, self->keys.size + 1, 1);
    if (keys && self->keys.size)
        survey->notes =
            tb_bytes_of(memcpy(keys, self->keys.data, self->keys.size), self->keys.size);
    ((tb_source_survey *)survey)->spellings = survey->notes;
    return keys ? TB_OK : tb_error_nomem(err);
}

tb_status tb_json_survey(tb_survey *survey, tb_error *err)
{
    surveyor self = {.options = survey->options};
    tb_json_records records = {.take = take_record, .self = &self};
    tb_source_sample_small_files(survey);
    tb_status status = survey_with(&self, &records, survey, err);
    tb_json_records_deinit(&records);
    tb_buffer_deinit(&self.keys);
    tb_arena_deinit(&self.arena);
    return status;
}
