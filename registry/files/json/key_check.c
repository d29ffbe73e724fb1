/* Checking a user's schema against the keys that a file has. */
#include "files/json/plan.h"
#include "files/json/records.h"
#include "files/values/names.h"

/* A field has been seen once its `last_object` is set. */
typedef struct checker {
    tb_json_decoder *decoder;
    const int32_t *slots;
    size_t unseen;
    bool has_match;
    bool is_in_head; /* Only there are lookalikes sought, which costs more. */
    tb_excerpt first_key;
    tb_arena scratch;
} checker;

static tb_status note_stranger(checker *self, tb_json_node *row, tb_bytes key, tb_error *err)
{
    if (!self->first_key.text[0])
        self->first_key = tb_excerpt_of(key);
    for (uint32_t i = 0; self->is_in_head && i < row->type->field_count; i++) {
        tb_json_node *field = &row->children[i];
        if (!field->last_object && !field->lookalike && tb_names_one_slip(field->key, key) &&
            !(field->lookalike = tb_arena_strdup(&self->decoder->arena, tb_excerpt_of(key).text)))
            return tb_error_nomem(err);
    }
    return TB_OK;
}

static tb_status visit(checker *self, tb_json_node *node, const int32_t *slots,
                       tb_json_cursor *cursor, tb_error *err);

static tb_status visit_member(checker *self, tb_json_node *row, const int32_t *slots,
                              tb_json_cursor *cursor, tb_error *err)
{
    tb_bytes key;
    TB_TRY(tb_json_key(cursor, &self->scratch, &key, err));
    int32_t field = tb_json_match_key(self->decoder, row, key, &self->scratch).field;
    if (field < 0)
        TB_TRY(note_stranger(self, row, key, err));
    self->has_match |= field >= 0;
    if (field < 0 || (slots && slots[field] < 0))
        return tb_json_skip(cursor, 0, err);
    self->unseen -= !row->children[field].last_object;
    row->children[field].last_object = 1;
    return visit(self, &row->children[field], NULL, cursor, err);
}

static tb_status visit(checker *self, tb_json_node *node, const int32_t *slots,
                       tb_json_cursor *cursor, tb_error *err)
{
    tb_kind kind = node->type->kind;
    char close = kind == TB_ROW ? '}' : ']';
    if ((kind != TB_ROW && kind != TB_ARRAY) || !tb_json_take(cursor, kind == TB_ROW ? '{' : '['))
        return tb_json_skip(cursor, 0, err);
    for (bool has_more = !tb_json_take(cursor, close); has_more;) {
        TB_TRY(kind == TB_ROW ? visit_member(self, node, slots, cursor, err)
                              : visit(self, node->children, NULL, cursor, err));
        TB_TRY(tb_json_next(cursor, close, &has_more, err));
    }
    return TB_OK;
}

/* A bad record is left for reading to report. */
static tb_status take_record(void *opaque, tb_json_cursor *cursor, int64_t offset, tb_error *err)
{
    (void)offset;
    checker *self = opaque;
    tb_status status =
        self->unseen ? visit(self, &self->decoder->root, self->slots, cursor, err) : TB_INVALID;
    tb_arena_reset(&self->scratch);
    if (status != TB_INVALID)
        return status;
    cursor->at = cursor->end;
    return TB_OK;
}

/* Counts the fields that are read and not yet seen, and gives one that has a lookalike. */
static size_t count_unseen(const tb_json_node *node, const int32_t *slots,
                           const tb_json_node **suspect)
{
    size_t count = 0;
    for (uint32_t i = 0; node->type->kind != TB_MAP && i < node->type->field_count; i++) {
        const tb_json_node *child = &node->children[i];
        if (slots && slots[i] < 0)
            continue;
        if (!child->last_object && child->lookalike && !*suspect)
            *suspect = child;
        count += (node->type->kind == TB_ROW && !child->last_object) +
                 count_unseen(child, NULL, suspect);
    }
    return count;
}

/* Goes past the head only while it would refuse the file. */
static tb_status check(checker *self, tb_json_records *records, const tb_source_options *options,
                       int64_t offset, tb_error *err)
{
    const tb_json_node *suspect = NULL;
    self->unseen = count_unseen(&self->decoder->root, self->slots, &suspect);
    for (int64_t before = -1; before < offset; self->is_in_head = false) {
        before = offset;
        TB_TRY(tb_json_records_run(records, options, NULL, &offset, offset + TB_HEAD_BYTES, err));
        suspect = NULL;
        count_unseen(&self->decoder->root, self->slots, &suspect);
        if (!suspect && (self->has_match || !self->first_key.text[0]))
            return TB_OK;
    }
    if (suspect)
        return tb_error_set(err, TB_INVALID,
                            "no record has the key %s, but some have %s; correct `schema`, or set "
                            "`allow_missing_columns` to read nulls",
                            tb_excerpt_of(suspect->key).text, suspect->lookalike);
    return tb_error_set(
        err, TB_INVALID,
        "no record has any of the keys in `schema`, only others such as %s; correct "
        "it, or set `allow_missing_columns` to read nulls",
        self->first_key.text);
}

tb_status tb_json_check_keys(tb_json_records *records, tb_read *read, int64_t start, tb_error *err)
{
    checker self = {.slots = read->slots, .is_in_head = true};
    TB_TRY(tb_json_decoder_new(&(tb_json_spec){.type = &read->type}, &self.decoder, err));
    /* The buffers are borrowed, so that the head is read once. */
    tb_json_records borrowed = *records;
    borrowed.take = take_record;
    borrowed.flush = NULL;
    borrowed.self = &self;
    tb_status status = check(&self, &borrowed, read->options, start, err);
    records->scanner = borrowed.scanner;
    records->marks = borrowed.marks;
    tb_json_decoder_free(self.decoder);
    tb_arena_deinit(&self.scratch);
    return status;
}
