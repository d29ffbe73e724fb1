#include <math.h>

#include "common/parse.h"
#include "files/json/plan.h"
#include "files/values/list.h"

/* One call's state. */
typedef struct decoding {
    tb_json_decoder *decoder;
    tb_json_cursor cursor;
    tb_arena *arena;
    tb_error *err;
} decoding;

static tb_status decode_any(decoding *job, tb_json_node *node, int depth, tb_value *out);

static tb_status null_for(decoding *job, const tb_json_node *node, tb_value *out)
{
    *out = tb_null();
    if (node->type->nullable)
        return TB_OK;
    return tb_error_set(job->err, TB_INVALID, "it is null or missing, but declared NOT NULL");
}

/* As a spreadsheet has them: "yes", "N". */
static bool is_short_boolean(tb_bytes text)
{
    return text.size <= 3 && text.data[0] != '0' && text.data[0] != '1';
}

/* Reads a scalar from the content of a string. */
static tb_status from_text(decoding *job, tb_json_node *node, tb_bytes text, tb_value *out)
{
    const tb_type *type = node->type;
    *out = tb_blob(text.data, text.size);
    if (type->kind == TB_STRING)
        return TB_OK;
    *out = tb_integer(0);
    /* In the sample, a string would have made this a STRING. Numbers that are not finite have no
     * other way into strict JSON. */
    if (job->decoder->style & TB_STYLE_GUESSED) {
        if (type->kind == TB_DOUBLE && tb_parse_double(text, &out->f64) && !isfinite(out->f64))
            return TB_OK;
        return tb_error_set(job->err, TB_INVALID,
                            "the string %s is not %s, as the values sampled were; give `schema` or "
                            "raise `sample_bytes`",
                            tb_excerpt_of(text).text, tb_kind_phrase(type->kind));
    }
    if (type->kind == TB_TIMESTAMP &&
        tb_quick_timestamp(text.data, text.size, &node->memo, &out->i64))
        return TB_OK;
    text = tb_trim(text);
    if (type->kind != TB_BYTES && text.size == 0)
        return null_for(job, node, out);
    if (tb_kind_is_nested(type->kind) || (type->kind == TB_BOOLEAN && is_short_boolean(text)))
        return tb_spelling_refuse(type, job->decoder->style, text, job->err);
    return tb_spelling_read(type, job->decoder->style, text, job->arena, out, job->err);
}

/* Takes a value of another shape than its type has: as text for a STRING, and else as an error. */
static tb_status from_other(decoding *job, tb_json_node *node, int depth, tb_value *out)
{
    const char *start = job->cursor.at;
    TB_TRY(tb_json_skip(&job->cursor, depth, job->err));
    tb_bytes text = tb_bytes_of(start, (size_t)(job->cursor.at - start));
    if (node->type->kind != TB_STRING)
        return tb_spelling_refuse(node->type, job->decoder->style, text, job->err);
    TB_TRY(tb_check_utf8(text, job->err));
    *out = tb_blob(text.data, text.size);
    return TB_OK;
}

static tb_status from_word(decoding *job, tb_json_node *node, tb_bytes word, tb_value *out)
{
    tb_kind found;
    TB_TRY(tb_json_word_kind(&job->cursor, word, &found, job->err));
    if (!found)
        return null_for(job, node, out);
    *out = tb_blob(word.data, word.size);
    if (node->type->kind == TB_STRING)
        return TB_OK;
    bool contradicts_sample = job->decoder->style & TB_STYLE_GUESSED &&
                              (found == TB_BOOLEAN) != (node->type->kind == TB_BOOLEAN);
    bool takes_word = node->type->kind <= TB_DECIMAL || node->type->kind == TB_TIMESTAMP;
    if (!takes_word || contradicts_sample)
        return tb_spelling_refuse(node->type, job->decoder->style, word, job->err);
    return tb_spelling_read(node->type, job->decoder->style, word, job->arena, out, job->err);
}

static inline tb_status decode_value(decoding *job, tb_json_node *node, int depth, tb_value *out)
{
    tb_json_cursor *cursor = &job->cursor;
    int byte = tb_json_peek(cursor);
    tb_kind kind = node->type->kind;
    if (byte == '"') {
        tb_bytes text;
        TB_TRY(tb_json_string(cursor, job->arena, &text, job->err));
        *out = tb_blob(text.data, text.size);
        return kind == TB_STRING ? TB_OK : from_text(job, node, text, out);
    }
    if (byte == '{' || byte == '[')
        return decode_any(job, node, depth, out);

    tb_bytes word = tb_json_word(cursor);
    *out = tb_integer(0);
    if (cursor->readable_end - cursor->at >= 8 &&
        (kind == TB_BIGINT ? tb_quick_integer(word.data, word.size, &out->i64)
         : kind == TB_DOUBLE
             ? tb_quick_double(word.data, word.size, &out->f64)
             : kind == TB_BOOLEAN && tb_quick_boolean(word.data, word.size, &out->i64)))
        return TB_OK;
    return from_word(job, node, word, out);
}

static tb_status decode_list(decoding *job, tb_json_node *node, int depth, tb_value *out)
{
    bool is_map = node->type->kind == TB_MAP;
    char close = is_map ? '}' : ']';
    tb_list list = {0};
    job->cursor.at++;
    for (bool has_more = !tb_json_take(&job->cursor, close); has_more;) {
        tb_value *item = tb_list_extend(&list, 1 + is_map, job->arena);
        if (!item)
            return tb_error_nomem(job->err);
        if (is_map) {
            tb_bytes key;
            TB_TRY(tb_json_key(&job->cursor, job->arena, &key, job->err));
            TB_TRY(from_text(job, &node->children[0], key, item));
        }
        TB_TRY(decode_value(job, &node->children[is_map], depth + 1, item + is_map));
        TB_TRY(tb_json_next(&job->cursor, close, &has_more, job->err));
    }
    *out = tb_nested(list.items, list.count);
    return TB_OK;
}

/* Reads a key that is not simply the next field's, and gives its field, or -1 to skip its value. */
static tb_status find_field(decoding *job, tb_json_node *row, const int32_t *slots, uint64_t object,
                            int32_t *field)
{
    tb_bytes key;
    TB_TRY(tb_json_key(&job->cursor, job->arena, &key, job->err));
    tb_json_match match = tb_json_match_key(job->decoder, row, key, job->arena);
    tb_json_node *child = match.field < 0 ? NULL : &row->children[match.field];
    bool is_repeat = child && child->last_object == object;
    if (is_repeat && match.is_exact == child->last_was_exact && (!slots || slots[match.field] >= 0))
        return tb_error_set(job->err, TB_INVALID, "the key %s comes twice in one object",
                            tb_excerpt_of(key).text);
    bool is_extra = !child || (is_repeat && match.is_exact != child->last_was_exact);
    bool refuses_extra = row == &job->decoder->root ? job->decoder->refuses_extra_keys
                                                    : job->decoder->refuses_extra_nested_keys;
    if (is_extra && refuses_extra && tb_json_peek(&job->cursor) != 'n')
        return tb_error_set(job->err, TB_INVALID,
                            "the key %s was not in the records sampled; give `schema`, raise "
                            "`sample_bytes` or set `ignore_extra_columns`",
                            tb_excerpt_of(key).text);
    *field = is_repeat && !match.is_exact ? -1 : match.field;
    if (child && *field >= 0)
        child->last_was_exact = match.is_exact;
    if (child && !match.is_exact && job->decoder->stand_ins &&
        (!slots || slots[match.field] >= 0)) {
        child->loose = match;
        child->loose_object = object;
        row->has_loose_keys = true;
    }
    return TB_OK;
}

/* Only an object's end tells whether a key stood in for a field's own, or beside it. */
static tb_status note_loose_keys(decoding *job, tb_json_node *row, uint64_t object)
{
    row->has_loose_keys = false;
    for (uint32_t i = 0; i < row->type->field_count; i++) {
        tb_json_node *child = &row->children[i];
        tb_name_use use = child->last_was_exact ? TB_NAME_STOOD_BESIDE : TB_NAME_STOOD_IN;
        if (child->loose_object != object || child->noted[use] == child->loose.key.data)
            continue;
        TB_TRY(tb_stand_ins_note(job->decoder->stand_ins, &row->type->fields[i], child->loose.key,
                                 use, job->err));
        if (child->loose.is_remembered)
            child->noted[use] = child->loose.key.data;
    }
    return TB_OK;
}

/* Keys nearly always come in the same order, so this looks for the next field's first. */
static inline bool take_opening(tb_json_cursor *cursor, tb_json_node *field, uint64_t object)
{
    size_t size = field->opening.size;
    tb_json_peek(cursor);
    if (size == 0 || size > (size_t)(cursor->end - cursor->at) || field->last_object == object ||
        memcmp(cursor->at, field->opening.data, size) != 0)
        return false;
    cursor->at += size;
    field->last_was_exact = true;
    return true;
}

static tb_status in_field(decoding *job, const tb_json_node *row, uint32_t field, int depth,
                          tb_status status)
{
    return tb_error_wrap(job->err, status, "%s '%s'", depth ? "field" : "column",
                         row->type->fields[field].name);
}

static tb_status fill_missing(decoding *job, tb_json_node *row, uint64_t object,
                              const int32_t *slots, int depth, tb_value *items)
{
    for (uint32_t i = 0; i < row->type->field_count; i++) {
        int32_t slot = slots ? slots[i] : (int32_t)i;
        if (slot >= 0 && row->children[i].last_object != object &&
            null_for(job, &row->children[i], &items[slot]) != TB_OK)
            return in_field(job, row, i, depth, TB_INVALID);
    }
    return TB_OK;
}

/* Whether the object has `key` after the value at `start`. */
static bool has_key(const decoding *job, const char *start, tb_bytes key, int depth)
{
    tb_json_cursor cursor = job->cursor;
    tb_error ignored;
    tb_bytes next;
    bool has_more;
    cursor.at = start;
    while (tb_json_skip(&cursor, depth + 1, &ignored) == TB_OK &&
           tb_json_next(&cursor, '}', &has_more, &ignored) == TB_OK && has_more &&
           tb_json_key(&cursor, job->arena, &next, &ignored) == TB_OK)
        if (tb_bytes_equal(next, key))
            return true;
    return false;
}

static tb_status decode_members(decoding *job, tb_json_node *row, const int32_t *slots, int depth,
                                tb_value *items)
{
    tb_json_cursor *cursor = &job->cursor;
    const uint64_t object = ++job->decoder->object_count;
    const uint32_t count = row->type->field_count;
    uint32_t next = 0;
    uint32_t seen = 0;
    cursor->at++;
    for (bool has_more = !tb_json_take(cursor, '}'); has_more;) {
        int32_t field = (int32_t)next;
        if (next == count || !take_opening(cursor, &row->children[next], object))
            TB_TRY(find_field(job, row, slots, object, &field));
        int32_t slot = field >= 0 && slots ? slots[field] : field;
        const char *start = cursor->at;
        tb_status status = slot < 0
                               ? tb_json_skip(cursor, depth + 1, job->err)
                               : decode_value(job, &row->children[field], depth + 1, &items[slot]);
        if (status == TB_INVALID && field >= 0 && !row->children[field].last_was_exact &&
            has_key(job, start, row->children[field].key, depth)) {
            /* The field belongs to a later key, which has its very name. */
            cursor->at = start;
            status = tb_json_skip(cursor, depth + 1, job->err);
        }
        if (status != TB_OK)
            return field < 0 ? status : in_field(job, row, (uint32_t)field, depth, status);
        if (field >= 0) {
            seen += row->children[field].last_object != object;
            row->children[field].last_object = object;
            next = (uint32_t)field + 1;
        }
        TB_TRY(tb_json_next(cursor, '}', &has_more, job->err));
    }
    if (row->has_loose_keys)
        TB_TRY(note_loose_keys(job, row, object));
    return seen == count ? TB_OK : fill_missing(job, row, object, slots, depth, items);
}

/* Decodes the array or object at the cursor. */
static tb_status decode_any(decoding *job, tb_json_node *node, int depth, tb_value *out)
{
    const tb_type *type = node->type;
    bool is_object = *job->cursor.at == '{';
    if (type->kind == (is_object ? TB_MAP : TB_ARRAY))
        return decode_list(job, node, depth, out);
    if (!is_object || type->kind != TB_ROW)
        return from_other(job, node, depth, out);
    tb_value *items = tb_arena_alloc(job->arena, type->field_count * sizeof *items);
    *out = tb_nested(items, type->field_count);
    return items ? decode_members(job, node, NULL, depth, items) : tb_error_nomem(job->err);
}

tb_status tb_json_decode(tb_json_decoder *decoder, tb_bytes text, tb_arena *arena, tb_value *out,
                         tb_error *err)
{
    decoding job = {decoder, tb_json_cursor_of(text), arena, err};
    TB_TRY(decode_value(&job, &decoder->root, 0, out));
    return tb_json_peek(&job.cursor) < 0 ? TB_OK : tb_json_expected(&job.cursor, "the end", err);
}

tb_status tb_json_decode_row(tb_json_decoder *decoder, tb_json_cursor *cursor, const int32_t *slots,
                             tb_arena *arena, tb_value *row, tb_error *err)
{
    if (tb_json_peek(cursor) != '{')
        return tb_json_expected(cursor, "an object", err);
    decoding job = {decoder, *cursor, arena, err};
    tb_status status = decode_members(&job, &decoder->root, slots, 0, row);
    cursor->at = job.cursor.at;
    return status;
}
