#include "placeholders.h"

#include "data/type.h"

enum {
    COPIED_ROWS = 256
};

typedef struct placeholder {
    uint32_t field;
    tb_value value;
    tb_decimal room;
} placeholder;

struct tb_placeholders {
    uint32_t width;
    tb_value *fields;
    tb_value rows[COPIED_ROWS];
    uint32_t count;
    placeholder items[];
};

tb_status tb_placeholders_new(const tb_leaf *leaf, const tb_edge *edge, tb_arena *arena,
                              tb_placeholders **out, tb_error *err)
{
    const tb_type *row = &leaf->output_types[0];
    *out = NULL;
    if (!leaf->is_pruned || row->kind != TB_ROW)
        return TB_OK;
    tb_placeholders *self =
        tb_arena_array(arena, 1, sizeof *self + row->field_count * sizeof(placeholder));
    if (!self)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < row->field_count; i++) {
        placeholder *next = &self->items[self->count];
        next->field = i;
        self->count += !row->fields[i].type.nullable && tb_leaf_drops_field(leaf, 0, i) &&
                       tb_edge_reads_field(edge, i) &&
                       tb_type_placeholder(&row->fields[i].type, &next->room, &next->value);
    }
    if (!self->count)
        return TB_OK;
    self->width = row->field_count;
    self->fields = tb_arena_array(arena, COPIED_ROWS * (size_t)self->width, sizeof(tb_value));
    *out = self;
    return self->fields ? TB_OK : tb_error_nomem(err);
}

tb_status tb_placeholders_deliver(tb_placeholders *self, tb_edge *edge, const tb_batch *batch,
                                  tb_error *err)
{
    for (size_t first = 0; first < batch->count; first += COPIED_ROWS) {
        size_t end = batch->count - first < COPIED_ROWS ? batch->count : first + COPIED_ROWS;
        tb_batch slice = tb_batch_slice(batch, first, end);
        for (size_t i = 0; i < slice.count; i++) {
            tb_value *fields = self->fields + i * self->width;
            self->rows[i] = slice.values[i];
            if (self->rows[i].is_null)
                continue;
            memcpy(fields, self->rows[i].items, self->width * sizeof *fields);
            for (uint32_t j = 0; j < self->count; j++)
                fields[self->items[j].field] = self->items[j].value;
            self->rows[i].items = fields;
        }
        slice.values = self->rows;
        TB_TRY(tb_edge_deliver(edge, &slice, err));
    }
    return TB_OK;
}
