/* The blocks in which joins and aggregates shuffle rows: sound ones give their rows back, and
 * damaged ones are refused or give values that are safe to use. */
#include "common/key.h"
#include "common/print.h"
#include "data/type_text.h"
#include "exchange/block.h"
#include "support/values.h"

enum {
    PART_SCHEMA = 1,
    PART_CHOICES = 2, /* Decides the rows. */
    PART_DAMAGE = 3,  /* Pairs: a distance into their block, and bits to flip there. */
    PART_BLOCK = 4,   /* Read as it is. */
    MOST_VALUES = 1 << 13,
};

typedef struct reading {
    const tb_type *type;
    const tb_value *expected; /* NULL for a block that may be damaged. */
    size_t count;
    tb_buffer text;
} reading;

static tb_status visit(void *opaque, const tb_value *rows, size_t count, tb_error *err)
{
    reading *self = opaque;
    for (size_t i = 0; i < count; i++, self->count++) {
        if (self->expected) {
            require_same(self->type, self->expected[self->count], rows[i]);
        } else if (i < 8) {
            self->text.size = 0;
            tb_print_json(self->type, rows[i], &self->text);
            if (tb_key_supports(self->type))
                tb_key_append(self->type, rows[i], &self->text);
        }
    }
    bool has_enough = !self->expected && self->count * self->type->field_count > MOST_VALUES;
    return has_enough ? tb_error_set(err, TB_CANCELLED, "that is enough") : TB_OK;
}

static void read_unsound(tb_block_reader *reader, const tb_type *type, tb_bytes block)
{
    tb_error err;
    reading state = {type};
    tb_status status = tb_block_visit(reader, block, visit, &state, &err);
    require(status != TB_NOMEM, "%s", err.message);
    tb_buffer_deinit(&state.text);
}

static void round_trip(tb_block_reader *reader, const tb_type *type, tb_bytes choices,
                       tb_arena *arena, tb_buffer *block)
{
    tb_error err;
    tb_block_packer *packer = present(tb_block_packer_new(type, NULL));
    tb_block_rows waiting = {0};
    tb_buffer rows = {0};
    while (choices.size > 0 && waiting.count * (type->field_count + 1) < MOST_VALUES) {
        tb_value row = draw_value(type, &choices, arena);
        tb_buffer_append(&rows, &row, sizeof row);
        tb_block_add(packer, &waiting, row.items);
        if (choices.size < sizeof(uint64_t))
            break;
    }
    size_t count = waiting.count;
    require_ok(tb_block_pack(packer, &waiting, block, &err));
    reading state = {type, (const tb_value *)rows.data};
    require_ok(tb_block_visit(reader, tb_buffer_bytes(block), visit, &state, &err));
    require(state.count == count, "%zu rows became %zu", count, state.count);
    tb_buffer_deinit(&rows);
    tb_block_rows_deinit(&waiting);
    tb_block_packer_free(packer);
}

void fuzz(tb_bytes input, tb_arena *arena)
{
    tb_error err;
    tb_type type;
    if (tb_schema_parse(text_part(input, PART_SCHEMA, arena), arena, &type, &err) != TB_OK)
        return;
    tb_block_reader *reader = present(tb_block_reader_new(&type, NULL));
    tb_bytes choices = part(input, PART_CHOICES, arena);
    if (choices.size > 0) {
        tb_buffer block = {0};
        round_trip(reader, &type, choices, arena, &block);
        tb_bytes damage = part(input, PART_DAMAGE, arena);
        for (size_t i = 0, at = 0; i + 1 < damage.size; i += 2)
            block.data[(at += (uint8_t)damage.data[i]) % block.size] ^= damage.data[i + 1];
        read_unsound(reader, &type, tb_buffer_bytes(&block));
        tb_buffer_deinit(&block);
    }

    read_unsound(reader, &type, part(input, PART_BLOCK, arena));
    tb_block_reader_free(reader);
}
