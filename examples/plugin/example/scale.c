/* A DoFn on columns: `scale` multiplies the field `value`, and passes the other arrays on. */
#include <tiebeam/columns.h>

#include "example.h"

typedef struct options {
    double factor;
} options;

static const tb_option option_table[] = {
    {"factor", TB_OPT_DOUBLE, TB_OPT_REQUIRED, offsetof(options, factor), "The multiplier."},
    {0},
};

static tb_status process(void *self, tb_context *ctx, const tb_columns *input, tb_error *err)
{
    (void)self;
    struct ArrowArray rows = *input->array;
    int32_t field = tb_field_index(ctx->input_type, "value");
    struct ArrowArray column = *rows.children[field];
    int64_t first = column.offset + rows.offset, end = first + rows.length;
    double *scaled = tb_scratch(ctx, (size_t)end * sizeof *scaled);
    struct ArrowArray **children = tb_scratch(ctx, (size_t)rows.n_children * sizeof *children);
    if (!scaled || !children)
        return tb_error_nomem(err);
    const double *values = column.buffers[1];
    for (int64_t at = first; at < end; at++)
        scaled[at] = values[at] * ((const options *)ctx->options)->factor;

    column.buffers = (const void *[]){column.buffers[0], scaled};
    column.length = end - column.offset;
    column.null_count = -1;
    rows.children = memcpy(children, rows.children, (size_t)rows.n_children * sizeof *children);
    rows.children[field] = &column;
    tb_columns output = *input;
    output.array = &rows;
    return tb_emit_columns(ctx, 0, &output, err);
}

static const tb_dofn scale = {sizeof(tb_dofn), "scale", .process_columns = process};

static tb_status expand(tb_graph *graph, tb_error *err)
{
    const tb_type *input = &graph->inputs[0]->type;
    int32_t field = tb_field_index(input, "value");
    if (field < 0 || input->fields[field].type.kind != TB_DOUBLE)
        return tb_error_set(err, TB_INVALID, "the input needs a field `value` of type DOUBLE");
    tb_par_do_spec pardo = {.dofn = &scale};
    tb_set_output(graph, "output", tb_par_do(graph, "Scale", graph->inputs[0], &pardo));
    return TB_OK;
}

const tb_transform example_scale = {
    .struct_size = sizeof(tb_transform),
    .name = "scale",
    .doc = "Multiplies the field `value`.",
    .inputs = (const char *const[]){"input", NULL},
    TB_OPTIONS(option_table, options),
    .expand = expand,
    .dofns = (const tb_dofn *const[]){&scale, NULL},
};
