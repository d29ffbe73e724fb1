#include "columns/assembly.h"

typedef struct tb_assembly_field {
    bool is_given;
    const tb_value *constant;
    tb_builder repeats; /* Of the constant. Zeroed until it is needed. */
} tb_assembly_field;

void tb_assembly_deinit(tb_assembly *assembly)
{
    for (uint32_t i = 0; assembly->fields && i < assembly->row->field_count; i++)
        tb_builder_deinit(&assembly->fields[i].repeats);
    tb_arena_deinit(&assembly->arena);
    *assembly = (tb_assembly){assembly->row};
}

static tb_status allocate(tb_assembly *assembly, tb_error *err)
{
    uint32_t width = assembly->row->field_count;
    assembly->absent = (tb_arrow_array){.release = tb_array_forget};
    assembly->batch = (tb_arrow_array){
        .n_buffers = 1,
        .n_children = width,
        .buffers = &assembly->no_validity,
        .children = tb_arena_array(&assembly->arena, width, sizeof(void *)),
        .release = tb_array_forget,
    };
    if (assembly->batch.children)
        assembly->fields = tb_arena_array(&assembly->arena, width, sizeof *assembly->fields);
    return assembly->fields ? TB_OK : tb_error_nomem(err);
}

tb_status tb_assembly_start(tb_assembly *assembly, const int32_t *file_slots,
                            const int32_t *all_slots, size_t count, const tb_value *constants,
                            tb_error *err)
{
    if (!assembly->fields)
        TB_TRY(allocate(assembly, err));
    for (uint32_t i = 0; i < assembly->row->field_count; i++) {
        tb_assembly_field *field = &assembly->fields[i];
        field->is_given = false;
        field->constant = NULL;
        tb_builder_clear(&field->repeats);
    }
    for (size_t i = 0; i < count; i++) {
        if (file_slots[i] >= 0)
            assembly->fields[file_slots[i]].is_given = true;
        else if (all_slots[i] >= 0)
            assembly->fields[all_slots[i]].constant = &constants[all_slots[i]];
    }
    return TB_OK;
}

/* A child may be longer than its batch, so one array serves all of a file's. */
static tb_status repeat(tb_assembly *assembly, uint32_t index, size_t rows, tb_error *err)
{
    tb_assembly_field *field = &assembly->fields[index];
    if (!field->repeats.type)
        TB_TRY(tb_builder_init(&field->repeats, &assembly->row->fields[index], TB_COLUMNS_HOLDER,
                               &assembly->arena, err));
    if (field->repeats.array.length >= (int64_t)rows)
        return TB_OK;
    tb_builder_clear(&field->repeats);
    TB_TRY(tb_builder_add_values(&field->repeats, field->constant, 0, rows, err));
    return tb_builder_seal(&field->repeats, err);
}

tb_status tb_assembly_fill(tb_assembly *assembly, const tb_arrow_array *const *arrays, size_t rows,
                           tb_error *err)
{
    assembly->batch.length = assembly->absent.length = assembly->absent.null_count = (int64_t)rows;
    for (uint32_t i = 0; i < assembly->row->field_count; i++) {
        tb_assembly_field *field = &assembly->fields[i];
        if (field->constant)
            TB_TRY(repeat(assembly, i, rows, err));
        assembly->batch.children[i] = field->is_given   ? (tb_arrow_array *)arrays[i]
                                      : field->constant ? &field->repeats.array
                                                        : &assembly->absent;
    }
    return TB_OK;
}
