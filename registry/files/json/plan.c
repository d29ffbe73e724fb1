#include "files/json/plan.h"

#include "files/values/names.h"

enum {
    /* Keys that the schema lacks are remembered too, as these sizes allow. An inferred type may
     * have very many nested rows. */
    ROOT_MATCHES = 256,
    NESTED_MATCHES = 16,
    MAX_REMEMBERED_KEY_BYTES = 256
};

static tb_json_match *slot_for(const tb_json_node *row, tb_bytes key)
{
    size_t mask = row->match_capacity - 1;
    size_t at = tb_name_hash(key) & mask;
    while (row->matches[at].key.data && !tb_bytes_equal(row->matches[at].key, key))
        at = (at + 1) & mask;
    return &row->matches[at];
}

static void remember(tb_json_node *row, tb_json_match match)
{
    tb_json_match *slot = slot_for(row, match.key);
    if (!slot->key.data) {
        *slot = match;
        row->match_count++;
    }
}

/* The only field whose key is alike; or -1. */
static int32_t find_alike(const tb_json_node *row, tb_bytes key, bool (*alike)(tb_bytes, tb_bytes))
{
    int32_t found = -1;
    size_t count = 0;
    tb_key_search search = tb_key_index_search(&row->index, key);
    for (int32_t i; (i = tb_key_search_next(&search)) >= 0;) {
        if (tb_bytes_equal(row->children[i].key, key))
            return i;
        if (alike(row->children[i].key, key) && count++ == 0)
            found = i;
    }
    return count == 1 ? found : -1;
}

static int32_t find_by_name(const tb_json_node *row, tb_bytes key, tb_arena *scratch)
{
    int32_t found = find_alike(row, key, tb_column_names_alike);
    const char *mapped = found < 0 ? tb_column_name(key, 0, scratch) : NULL;
    return mapped ? find_alike(row, tb_name_bytes(mapped), tb_column_names_alike) : found;
}

tb_json_match tb_json_match_key(tb_json_decoder *decoder, tb_json_node *row, tb_bytes key,
                                tb_arena *scratch)
{
    const tb_json_match *known = slot_for(row, key);
    if (known->key.data)
        return *known;
    /* An inferred field takes only the keys that the survey would have given it. */
    bool is_inferred = decoder->style & TB_STYLE_GUESSED;
    tb_json_match match = {
        key, is_inferred ? find_alike(row, key, tb_keys_alike) : find_by_name(row, key, scratch),
        false};
    bool has_room =
        row->match_count < row->match_capacity / 2 && key.size <= MAX_REMEMBERED_KEY_BYTES;
    const char *kept = has_room ? tb_arena_copy(&decoder->arena, key.data, key.size) : NULL;
    if (kept) {
        match.key.data = kept;
        match.is_remembered = true;
        remember(row, match);
    }
    return match;
}

static bool name_field(tb_json_node *field, const char *name, tb_bytes *keys, tb_arena *arena)
{
    const char *end = keys->size ? memchr(keys->data, '\0', keys->size) : NULL;
    field->key = tb_name_bytes(end ? keys->data : name);
    if (end)
        *keys = tb_bytes_of(end + 1, keys->size - field->key.size - 1);
    tb_json_cursor text = tb_json_cursor_of(field->key);
    if (tb_json_plain_end(&text, text.at) != text.end)
        return true;
    size_t size = field->key.size + 3;
    char *opening = tb_arena_alloc(arena, size + 1);
    if (opening)
        snprintf(opening, size + 1, "\"%s\":", field->key.data);
    field->opening = tb_bytes_of(opening, size);
    return opening != NULL;
}

static bool build(tb_json_node *node, const tb_type *type, size_t least_matches, tb_bytes *keys,
                  tb_arena *arena)
{
    node->type = type;
    if (!(node->children = tb_arena_array(arena, type->field_count, sizeof *node->children)))
        return false;
    bool is_row = type->kind == TB_ROW;
    if (is_row) {
        node->match_capacity = least_matches;
        while (node->match_capacity < 4 * (size_t)type->field_count)
            node->match_capacity *= 2;
        if (!(node->matches = tb_arena_array(arena, node->match_capacity, sizeof *node->matches)))
            return false;
    }
    for (uint32_t i = 0; i < type->field_count; i++) {
        tb_json_node *child = &node->children[i];
        if (is_row && (!name_field(child, type->fields[i].name, keys, arena) ||
                       !tb_key_index_add(&node->index, child->key, arena)))
            return false;
        if (is_row)
            remember(node, (tb_json_match){child->key, (int32_t)i, true, true});
        if (!build(child, &type->fields[i].type, NESTED_MATCHES, keys, arena))
            return false;
    }
    return true;
}

tb_status tb_json_decoder_new(const tb_json_spec *spec, tb_json_decoder **out, tb_error *err)
{
    *out = NULL;
    tb_json_decoder *decoder = calloc(1, sizeof *decoder);
    tb_bytes keys = spec->keys;
    if (!decoder || !build(&decoder->root, spec->type, ROOT_MATCHES, &keys, &decoder->arena)) {
        tb_json_decoder_free(decoder);
        return tb_error_nomem(err);
    }
    decoder->style = (spec->is_inferred ? TB_STYLE_GUESSED : 0) | tb_time_style(&spec->times);
    decoder->refuses_extra_keys = spec->refuses_extra_keys;
    decoder->refuses_extra_nested_keys = spec->refuses_extra_nested_keys;
    if (!spec->is_inferred)
        decoder->stand_ins = spec->stand_ins ? spec->stand_ins : &decoder->own_stand_ins;
    *out = decoder;
    return TB_OK;
}

void tb_json_decoder_free(tb_json_decoder *decoder)
{
    if (!decoder)
        return;
    tb_stand_ins_deinit(&decoder->own_stand_ins);
    tb_arena_deinit(&decoder->arena);
    free(decoder);
}
