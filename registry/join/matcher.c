#include "join/matcher.h"

static void choose_columns(tb_matcher *matcher, const bool *is_read)
{
    const tb_join_layout *layout = matcher->layout;
    for (uint32_t column = 0; column < layout->source_count; column++) {
        if (is_read && !is_read[column])
            continue;
        const int32_t *field = layout->sources[column].field;
        for (int side = 0; side < 2; side++) {
            tb_join_pick pick = {column, {field[TB_LEFT], field[TB_RIGHT]}};
            if (field[side] >= 0) {
                pick.value[side] = (int32_t)matcher->kept_count[side];
                matcher->kept[side][matcher->kept_count[side]++] = (uint32_t)field[side];
                matcher->columns[side][field[side]] = true;
            }
            matcher->picks[side][matcher->pick_count] = pick;
        }
        matcher->pick_count++;
    }
}

tb_status tb_matcher_init(tb_matcher *matcher, const tb_join_layout *layout, const bool *is_read,
                          tb_join_sink sink, tb_error *err)
{
    memset(matcher, 0, sizeof *matcher);
    matcher->layout = layout;
    matcher->sink = sink;
    tb_arena *arena = &matcher->arena;
    size_t width = layout->source_count;
    for (int side = 0; side < 2; side++) {
        size_t field_count = layout->exchange.sides[side].row.field_count;
        matcher->columns[side] = tb_arena_array(arena, field_count, sizeof(bool));
        matcher->kept[side] = tb_arena_array(arena, width, sizeof(uint32_t));
        matcher->picks[side] = tb_arena_array(arena, width, sizeof(tb_join_pick));
        if (!matcher->columns[side] || !matcher->kept[side] || !matcher->picks[side])
            return tb_error_nomem(err);
        memcpy(matcher->columns[side], layout->exchange.sides[side].is_key,
               field_count * sizeof(bool));
    }
    choose_columns(matcher, is_read);

    matcher->rows = tb_arena_array(arena, TB_BATCH_ROWS, sizeof(tb_value));
    matcher->fields = tb_arena_array(arena, TB_BATCH_ROWS * width, sizeof(tb_value));
    if (!matcher->rows || !matcher->fields)
        return tb_error_nomem(err);
    for (size_t i = 0; i < TB_BATCH_ROWS; i++)
        matcher->rows[i] = tb_nested(matcher->fields + i * width, layout->output.field_count);
    for (size_t i = 0; i < TB_BATCH_ROWS * width; i++)
        matcher->fields[i] = tb_null();
    return TB_OK;
}

void tb_matcher_deinit(tb_matcher *matcher)
{
    tb_key_table_deinit(&matcher->table);
    tb_row_keys_deinit(&matcher->keys[TB_LEFT]);
    tb_row_keys_deinit(&matcher->keys[TB_RIGHT]);
    tb_arena_deinit(&matcher->arena);
}

tb_status tb_matcher_reset(tb_matcher *matcher, int side, tb_block_size expected,
                           uint64_t budget_bytes, tb_error *err)
{
    matcher->side = side;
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

/* Likewise for the entries that the keys will most likely find. One may span two cache lines. */
static void find_candidates(tb_matcher *matcher, const tb_row_key *keys, size_t count)
{
    const tb_key_table *table = &matcher->table;
    for (size_t i = 0; i < count; i++) {
        matcher->starts[i] = tb_key_table_candidate(table, matcher->starts[i], keys[i].hash);
        const char *entry = (const char *)tb_key_table_entry(table, matcher->starts[i]->entry);
        if (entry) {
            __builtin_prefetch(entry, 0, 2);
            __builtin_prefetch(entry + table->entry_size - 1, 0, 2);
        }
    }
}

static bool keep_values(tb_matcher *matcher, const tb_value *fields, tb_key_entry *entry)
{
    const tb_type *row = &matcher->layout->exchange.sides[matcher->side].row;
    for (uint32_t i = 0; i < matcher->kept_count[matcher->side]; i++) {
        uint32_t field = matcher->kept[matcher->side][i];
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
    }
    return TB_OK;
}

static tb_status flush(tb_matcher *matcher, tb_error *err)
{
    size_t count = matcher->row_count;
    matcher->row_count = 0;
    return count ? matcher->sink.emit(matcher->sink.self, matcher->rows, count, err) : TB_OK;
}

/* Either row may be NULL. */
static inline tb_status output(tb_matcher *matcher, const tb_value *probing, const tb_value *stored,
                               tb_error *err)
{
    const tb_value *left = matcher->side == TB_LEFT ? stored : probing;
    const tb_value *right = matcher->side == TB_LEFT ? probing : stored;
    tb_value *out = matcher->fields + matcher->row_count * matcher->layout->source_count;
    const tb_join_pick *pick = matcher->picks[matcher->side];
    for (const tb_join_pick *end = pick + matcher->pick_count; pick < end; pick++) {
        if (left && pick->value[TB_LEFT] >= 0)
            out[pick->column] = left[pick->value[TB_LEFT]];
        else if (right && pick->value[TB_RIGHT] >= 0)
            out[pick->column] = right[pick->value[TB_RIGHT]];
        else
            out[pick->column].is_null = true;
    }
    return ++matcher->row_count == TB_BATCH_ROWS ? flush(matcher, err) : TB_OK;
}

static inline tb_status output_chain(tb_matcher *matcher, const tb_value *probing,
                                     const tb_key_entry *entry, tb_error *err)
{
    for (; entry; entry = tb_key_table_entry(&matcher->table, entry->next))
        if (!entry->is_bare_key)
            TB_TRY(output(matcher, probing, entry->values, err));
    return TB_OK;
}

static bool is_kept(const tb_exchange_side *side, bool is_matched)
{
    return is_matched ? side->keeps_matched : side->keeps_unmatched;
}

tb_status tb_matcher_probe(tb_matcher *matcher, const tb_value *rows, size_t count,
                           unsigned outputs, tb_error *err)
{
    const tb_key_table *table = &matcher->table;
    const tb_exchange_side *sides = matcher->layout->exchange.sides;
    int side = !matcher->side;
    const tb_row_key *keys = matcher->keys[side].items;
    bool pairs = outputs & TB_PROBE_PAIRS && !sides[TB_RIGHT].keys_only;
    bool outputs_alone = outputs & TB_PROBE_ALONE && tb_side_tracks_matches(&sides[side]);
    bool marks = tb_side_tracks_matches(&sides[matcher->side]);

    TB_TRY(read_keys(matcher, side, rows, count, err));
    find_candidates(matcher, keys, count);
    for (size_t i = 0; i < count; i++) {
        uint32_t number = keys[i].is_null
                              ? 0
                              : tb_key_table_find_from(table, matcher->starts[i], &keys[i])->entry;
        tb_key_entry *head = tb_key_table_entry(table, number);
        if (head && marks)
            head->is_matched = true;
        if (pairs)
            TB_TRY(output_chain(matcher, rows[i].items, head, err));
        if (outputs_alone && is_kept(&sides[side], head != NULL))
            TB_TRY(output(matcher, rows[i].items, NULL, err));
    }
    return flush(matcher, err);
}

tb_status tb_matcher_finish_table(tb_matcher *matcher, tb_error *err)
{
    const tb_exchange_side *side = &matcher->layout->exchange.sides[matcher->side];
    for (uint32_t number = matcher->table.count; number > 0; number--) {
        const tb_key_entry *entry = tb_key_table_entry(&matcher->table, number);
        if (entry->is_head && is_kept(side, entry->is_matched))
            TB_TRY(output_chain(matcher, NULL, entry, err));
    }
    return flush(matcher, err);
}
