/* Passes its input on, and counts the rows that came in each form. */
#include "tables.h"

enum {
    EITHER,
    COLUMNS,
    SHORT_COLUMN
};

static const tb_option option_table[] = {
    {"takes", TB_OPT_CHOICE, 0, 0,
     "Whatever the next step wants; only columns; or only columns, of which it spoils one.",
     "either", (const char *const[]){"either", "columns", "short_column", NULL}},
    {0},
};

static tb_status follow_next_step(void *self, tb_context *ctx, tb_error *err)
{
    (void)self, (void)err;
    if (!tb_wants_columns(ctx, 0))
        tb_decline_columns(ctx);
    return TB_OK;
}

static tb_status take_rows(void *self, tb_context *ctx, const tb_batch *batch, tb_error *err)
{
    (void)self;
    tb_counter_add(ctx, "as_rows", (int64_t)batch->count);
    return tb_emit_batch(ctx, 0, batch, err);
}

static tb_status take_columns(void *self, tb_context *ctx, const tb_columns *columns, tb_error *err)
{
    tb_columns output = *columns;
    struct ArrowArray rows = *columns->array;
    rows.length += *(const uint32_t *)ctx->options == SHORT_COLUMN;
    output.array = &rows;
    tb_counter_add(ctx, "as_columns", rows.length);
    TB_TRY(tb_emit_columns(ctx, 0, &output, err));
    return follow_next_step(self, ctx, err);
}

static const tb_dofn either = {sizeof(tb_dofn), "either", .setup = follow_next_step,
                               .process_batch = take_rows, .process_columns = take_columns};
static const tb_dofn only_columns = {sizeof(tb_dofn), "columns", .process_columns = take_columns};

static tb_status expand(tb_graph *graph, tb_error *err)
{
    (void)err;
    tb_par_do_spec spec = {*(const uint32_t *)graph->options == EITHER ? &either : &only_columns};
    tb_set_output(graph, "output", tb_par_do(graph, "Probe", graph->inputs[0], &spec));
    return TB_OK;
}

const tb_transform probe = {
    .struct_size = sizeof(tb_transform),
    .name = "probe",
    .doc = "Counts the rows that come as rows, and those that come as columns.",
    .inputs = (const char *const[]){"input", NULL},
    TB_OPTIONS(option_table, uint32_t),
    .expand = expand,
    .dofns = (const tb_dofn *const[]){&either, &only_columns, NULL},
};
