/* Size estimates for transforms that give at most a row for each row of their input. */
#include "exchange/block.h"
#include "rows/transforms.h"

enum {
    FIELD_BYTES = 8,
    /* For a string, decimal or nested value of which the input's estimate says nothing. */
    NEW_VALUE_BYTES = 32
};

static uint32_t count_heap_fields(const tb_type *row)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < row->field_count; i++)
        count += !tb_kind_is_number(row->fields[i].type.kind);
    return count;
}

tb_estimate tb_estimate_of_rows(const tb_type *row, int64_t count)
{
    int64_t each =
        (int64_t)row->field_count * FIELD_BYTES + (int64_t)count_heap_fields(row) * NEW_VALUE_BYTES;
    return (tb_estimate){count, each && count > INT64_MAX / each ? INT64_MAX : count * each};
}

void tb_estimate_from_input(tb_graph *graph, const tb_collection *input,
                            const tb_collection *output)
{
    if (!input->has_estimate)
        return;
    double rows = (double)input->estimate.rows;
    double bytes = rows * FIELD_BYTES * output->type.field_count;
    double heap = (double)input->estimate.bytes - rows * FIELD_BYTES * input->type.field_count;
    uint32_t before = count_heap_fields(&input->type), after = count_heap_fields(&output->type);
    /* Any one field might hold all of it. */
    if (after && heap > 0)
        bytes += heap;
    if (after > before)
        bytes += rows * NEW_VALUE_BYTES * (after - before);
    tb_set_estimate(
        graph, output,
        (tb_estimate){input->estimate.rows, bytes < 0x1p63 ? (int64_t)bytes : INT64_MAX});
}
