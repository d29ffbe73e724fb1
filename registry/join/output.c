#include "join/output.h"

enum {
    /* The batches of a dozen fused joins then fit in the processor's cache together. */
    BATCH_BYTES = 32 << 10,
    MIN_BATCH_ROWS = 64
};

static void choose_columns(tb_join_output *output, const tb_join_layout *layout, int side,
                           const bool *is_read)
{
    const tb_exchange_spec *exchange = &layout->exchange;
    for (size_t i = 0; i < exchange->key_count; i++)
        output->columns[side][exchange->sides[side].keys[i]] = true;
    for (uint32_t column = 0; column < layout->source_count; column++) {
        int32_t field = layout->sources[column].field[side];
        if (!is_read[column] || field < 0)
            continue;
        uint32_t number = output->kept_count[side]++;
        output->columns[side][field] = true;
        output->kept[side][number] = (uint32_t)field;
        output->from_probing[side].items[number] = (tb_join_copy){(uint32_t)field, column};
        output->from_stored[side].items[number] = (tb_join_copy){number, column};
    }
    output->from_probing[side].count = output->from_stored[side].count = output->kept_count[side];
}

tb_status tb_join_output_init(tb_join_output *output, const tb_join_layout *layout,
                              const bool *is_read, tb_join_sink sink, tb_error *err)
{
    size_t width = layout->source_count;
    *output = (tb_join_output){sink, .width = layout->source_count, .capacity = TB_BATCH_ROWS};
    while (output->capacity > MIN_BATCH_ROWS &&
           output->capacity * width * sizeof(tb_value) > BATCH_BYTES)
        output->capacity /= 2;

    tb_arena *arena = &output->arena;
    for (int side = 0; side < 2; side++) {
        output->columns[side] =
            tb_arena_array(arena, layout->exchange.sides[side].row.field_count, sizeof(bool));
        output->kept[side] = tb_arena_array(arena, width, sizeof(uint32_t));
        output->from_probing[side].items = tb_arena_array(arena, width, sizeof(tb_join_copy));
        output->from_stored[side].items = tb_arena_array(arena, width, sizeof(tb_join_copy));
        if (!output->columns[side] || !output->kept[side] || !output->from_probing[side].items ||
            !output->from_stored[side].items)
            return tb_error_nomem(err);
        choose_columns(output, layout, side, is_read);
    }

    output->pairs = tb_arena_array(arena, output->capacity, sizeof(tb_join_pair));
    output->rows = tb_arena_array(arena, output->capacity, sizeof(tb_value));
    output->fields = tb_arena_array(arena, output->capacity * width, sizeof(tb_value));
    if (!output->pairs || !output->rows || !output->fields)
        return tb_error_nomem(err);
    for (size_t i = 0; i < output->capacity; i++)
        output->rows[i] = tb_nested(output->fields + i * width, layout->output.field_count);
    for (size_t i = 0; i < output->capacity * width; i++)
        output->fields[i] = tb_null();
    return TB_OK;
}

void tb_join_output_deinit(tb_join_output *output)
{
    tb_arena_deinit(&output->arena);
}

static inline void copy_values(tb_join_copies copies, const tb_value *from, tb_value *to)
{
    for (const tb_join_copy *copy = copies.items, *end = copy + copies.count; copy < end; copy++)
        to[copy->to] = from[copy->from];
}

static void set_null(tb_join_copies copies, tb_value *to)
{
    for (uint32_t i = 0; i < copies.count; i++)
        to[copies.items[i].to].is_null = true;
}

/* A key that both sides give is the left row's, if there is one. So the left is copied last. */
tb_status tb_join_output_flush(tb_join_output *output, tb_error *err)
{
    bool stores_left = output->stored_side == TB_LEFT;
    tb_join_copies from_left = (stores_left ? output->from_stored : output->from_probing)[TB_LEFT];
    tb_join_copies from_right =
        (stores_left ? output->from_probing : output->from_stored)[TB_RIGHT];
    size_t count = output->count, width = output->width;
    tb_value *row = output->fields;
    for (const tb_join_pair *pair = output->pairs, *end = pair + count; pair < end;
         pair++, row += width) {
        const tb_value *left = stores_left ? pair->stored : pair->probing;
        const tb_value *right = stores_left ? pair->probing : pair->stored;
        if (!left)
            set_null(from_left, row);
        if (right)
            copy_values(from_right, right, row);
        else
            set_null(from_right, row);
        if (left)
            copy_values(from_left, left, row);
    }
    output->count = 0;
    return count ? output->sink.emit(output->sink.self, output->rows, count, err) : TB_OK;
}
