#include "join/matcher.h"

tb_status tb_matcher_init(tb_matcher *matcher, const tb_join_layout *layout, const bool *is_read,
                          tb_join_sink sink, tb_error *err)
{
    memset(matcher, 0, sizeof *matcher);
    matcher->layout = layout;
    return tb_join_output_init(&matcher->output, layout, is_read, sink, err);
}

void tb_matcher_clear(tb_matcher *matcher)
{
    tb_key_table_deinit(&matcher->table);
    tb_dense_table_deinit(&matcher->dense);
    matcher->has_one_row_a_key = true;
}

void tb_matcher_deinit(tb_matcher *matcher)
{
    tb_matcher_clear(matcher);
    tb_row_keys_deinit(&matcher->keys[TB_LEFT]);
    tb_row_keys_deinit(&matcher->keys[TB_RIGHT]);
    tb_join_output_deinit(&matcher->output);
}

tb_status tb_matcher_reset(tb_matcher *matcher, int side, tb_block_size expected,
                           uint64_t budget_bytes, tb_error *err)
{
    tb_matcher_clear(matcher);
    matcher->side = matcher->output.stored_side = side;
    return tb_key_table_reset(&matcher->table, tb_matcher_shape(matcher, side), expected,
                              budget_bytes, err);
}

/* Also starts loading the keys' slots, so that their cache misses overlap. */
static tb_status read_keys(tb_matcher *matcher, int side, const tb_value *rows, size_t count,
                           tb_error *err)
{
    tb_row_keys *keys = &matcher->keys[side];
    TB_TRY(tb_row_keys_read(keys, &matcher->layout->exchange, side, rows, count, err));
    for (size_t i = 0; i < count; i++) {
        matcher->starts[i] = tb_key_table_home(&matcher->table, keys->items[i].hash);
        __builtin_prefetch(matcher->starts[i], 0, 2);
    }
    return TB_OK;
}

static bool keep_values(tb_matcher *matcher, const tb_value *fields, tb_key_entry *entry)
{
    const tb_type *row = &matcher->layout->exchange.sides[matcher->side].row;
    for (uint32_t i = 0; i < matcher->output.kept_count[matcher->side]; i++) {
        uint32_t field = matcher->output.kept[matcher->side][i];
        entry->values[i] = fields[field];
        if (!tb_value_keep(&row->fields[field].type, &entry->values[i], &matcher->table.heap))
            return false;
    }
    return true;
}

tb_status tb_matcher_insert(tb_matcher *matcher, const tb_value *rows, size_t count,
                            bool are_bare_keys, size_t *taken, tb_error *err)
{
    tb_key_table *table = &matcher->table;
    const tb_exchange_side *side = &matcher->layout->exchange.sides[matcher->side];
    are_bare_keys |= side->keys_only;
    TB_TRY(read_keys(matcher, matcher->side, rows, count, err));
    for (*taken = 0; *taken < count; ++*taken) {
        const tb_row_key *key = &matcher->keys[matcher->side].items[*taken];
        tb_key_slot *slot = key->is_null ? NULL : tb_key_table_find(table, key);
        bool adds_nothing =
            slot ? are_bare_keys && slot->entry : are_bare_keys || !side->keeps_unmatched;
        if (adds_nothing)
            continue;
        if (tb_key_table_is_full(table))
            break;
        tb_key_entry *entry = tb_key_table_add(table, slot, key);
        if (!entry || (!are_bare_keys && !keep_values(matcher, rows[*taken].items, entry)))
            return tb_error_nomem(err);
        entry->is_bare_key = are_bare_keys;
        matcher->has_one_row_a_key &= entry->is_head && !are_bare_keys;
    }
    return TB_OK;
}

void tb_matcher_optimise(tb_matcher *matcher)
{
    if (matcher->has_one_row_a_key &&
        !tb_side_tracks_matches(&matcher->layout->exchange.sides[matcher->side]))
        tb_dense_table_fill(&matcher->dense, &matcher->table);
}

static void prefetch_entry(const tb_key_table *table, uint32_t number)
{
    const char *entry = (const char *)tb_key_table_entry(table, number);
    if (entry) {
        __builtin_prefetch(entry, 0, 2);
        __builtin_prefetch(entry + table->entry_size - 1, 0, 2); /* It may span two lines. */
    }
}

/* In passes, so that the cache misses of many keys overlap. */
static tb_status find_heads(tb_matcher *matcher, const tb_value *rows, size_t count, tb_error *err)
{
    const tb_key_table *table = &matcher->table;
    const tb_row_key *keys = matcher->keys[!matcher->side].items;
    TB_TRY(read_keys(matcher, !matcher->side, rows, count, err));
    for (size_t i = 0; i < count; i++) {
        matcher->starts[i] = tb_key_table_candidate(table, matcher->starts[i], keys[i].hash);
        prefetch_entry(table, matcher->starts[i]->entry);
    }
    for (size_t i = 0; i < count; i++)
        matcher->heads[i] =
            keys[i].is_null
                ? NULL
                : tb_key_table_entry(
                      table, tb_key_table_find_from(table, matcher->starts[i], &keys[i])->entry);
    return TB_OK;
}

static inline tb_status output_chain(tb_matcher *matcher, const tb_value *probing,
                                     const tb_key_entry *entry, tb_error *err)
{
    for (; entry; entry = tb_key_table_entry(&matcher->table, entry->next))
        if (!entry->is_bare_key)
            TB_TRY(tb_join_output_add(&matcher->output, probing, entry->values, err));
    return TB_OK;
}

static bool is_kept(const tb_exchange_side *side, bool is_matched)
{
    return is_matched ? side->keeps_matched : side->keeps_unmatched;
}

/* The usual lookup, in a loop that takes no branch on what it found. */
static tb_status output_single_partners(tb_matcher *matcher, const tb_value *rows, size_t count,
                                        bool keeps_unmatched, tb_error *err)
{
    tb_join_output *output = &matcher->output;
    for (size_t i = 0; i < count;) {
        size_t end = count - i < output->capacity ? count : i + output->capacity;
        tb_join_pair *pair = output->pairs;
        for (; i < end; i++) {
            *pair = (tb_join_pair){rows[i].items, matcher->partners[i]};
            pair += matcher->partners[i] || keeps_unmatched;
        }
        output->count = (size_t)(pair - output->pairs);
        TB_TRY(tb_join_output_flush(output, err));
    }
    return TB_OK;
}

tb_status tb_matcher_probe(tb_matcher *matcher, const tb_value *rows, size_t count,
                           unsigned outputs, tb_error *err)
{
    const tb_exchange_side *sides = matcher->layout->exchange.sides;
    int side = !matcher->side;
    bool pairs = outputs & TB_PROBE_PAIRS && !sides[TB_RIGHT].keys_only;
    bool outputs_alone = outputs & TB_PROBE_ALONE && tb_side_tracks_matches(&sides[side]);
    bool marks = tb_side_tracks_matches(&sides[matcher->side]);

    if (matcher->dense.values) {
        tb_dense_table_find(&matcher->dense, rows, count, sides[side].keys[0], matcher->partners);
        return output_single_partners(matcher, rows, count, outputs_alone, err);
    }
    TB_TRY(find_heads(matcher, rows, count, err));
    if (pairs && !marks && matcher->has_one_row_a_key) {
        for (size_t i = 0; i < count; i++)
            matcher->partners[i] = matcher->heads[i] ? matcher->heads[i]->values : NULL;
        return output_single_partners(matcher, rows, count, outputs_alone, err);
    }
    for (size_t i = 0; i < count; i++) {
        tb_key_entry *head = matcher->heads[i];
        if (head && marks)
            head->is_matched = true;
        if (pairs)
            TB_TRY(output_chain(matcher, rows[i].items, head, err));
        if (outputs_alone && is_kept(&sides[side], head != NULL))
            TB_TRY(tb_join_output_add(&matcher->output, rows[i].items, NULL, err));
    }
    return tb_join_output_flush(&matcher->output, err);
}

tb_status tb_matcher_finish_table(tb_matcher *matcher, tb_error *err)
{
    const tb_exchange_side *side = &matcher->layout->exchange.sides[matcher->side];
    for (uint32_t number = matcher->table.count; number > 0; number--) {
        const tb_key_entry *entry = tb_key_table_entry(&matcher->table, number);
        if (entry->is_head && is_kept(side, entry->is_matched))
            TB_TRY(output_chain(matcher, NULL, entry, err));
    }
    return tb_join_output_flush(&matcher->output, err);
}
