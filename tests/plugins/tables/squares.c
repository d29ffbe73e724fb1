/* A reader that takes a scan's filter: it skips blocks by their bounds, and emits columns. */
#include "tables.h"

enum {
    BLOCK_ROWS = 100
};

typedef struct options {
    int64_t blocks;
    const char *where;
} options;

static const tb_option option_table[] = {
    {"blocks", TB_OPT_INT, TB_OPT_POSITIVE, offsetof(options, blocks), "Of 100 rows.", "10"},
    {"where", TB_OPT_STRING, TB_OPT_SCAN_FILTER, offsetof(options, where), "A SQL condition."},
    {0},
};

static tb_status setup(void *self, tb_context *ctx, tb_error *err)
{
    const char *where = ((const options *)ctx->options)->where;
    return where ? tb_predicate_compile(ctx->host, ctx->output_types, where, self, err) : TB_OK;
}

static void teardown(void *self)
{
    tb_predicate *predicate = *(tb_predicate **)self;
    if (predicate)
        predicate->release(predicate);
}

static tb_status emit_block(tb_context *ctx, int64_t first, tb_error *err)
{
    int64_t numbers[BLOCK_ROWS], squares[BLOCK_ROWS];
    for (int64_t i = 0; i < BLOCK_ROWS; i++) {
        numbers[i] = first + i;
        squares[i] = numbers[i] * numbers[i];
    }
    bigints n, square;
    struct ArrowArray *children[] = {bigints_init(&n, numbers, BLOCK_ROWS),
                                     bigints_init(&square, squares, BLOCK_ROWS)};
    struct ArrowArray rows = {BLOCK_ROWS, .n_buffers = 1, 2, (const void *[]){NULL}, children};
    tb_columns columns = tb_columns_here(ctx, &rows);
    columns.timestamps_ms = numbers;
    tb_counter_add(ctx, "blocks_read", 1);
    return tb_emit_columns(ctx, 0, &columns, err);
}

static tb_status process(void *self, tb_context *ctx, tb_value impulse, tb_error *err)
{
    (void)impulse;
    const tb_predicate *predicate = *(tb_predicate **)self;
    int64_t end = ((const options *)ctx->options)->blocks * BLOCK_ROWS;
    for (int64_t first = 0; first < end; first += BLOCK_ROWS) {
        tb_bounds bounds[2] = {{0}};
        if (predicate && predicate->reads[0])
            bounds[0] =
                (tb_bounds){true, true, tb_integer(first), tb_integer(first + BLOCK_ROWS - 1)};
        if (!predicate || predicate->may_match(predicate, bounds))
            TB_TRY(emit_block(ctx, first, err));
    }
    return TB_OK;
}

static const tb_dofn read_dofn = {sizeof(tb_dofn),        "read",
                                  sizeof(tb_predicate *), setup,
                                  .process = process,     .teardown = teardown};

static tb_status expand(tb_graph *graph, tb_error *err)
{
    const options *given = graph->options;
    tb_par_do_spec spec = {&read_dofn};
    TB_TRY(
        tb_parse_schema(graph->host, "n BIGINT NOT NULL, square BIGINT", &spec.output_type, err));
    const tb_collection *rows = tb_par_do(graph, "Read", tb_impulse(graph, "Start"), &spec);
    if (given->where)
        rows = tb_apply(graph, "Filter",
                        &(tb_call){"filter", &(tb_setting){"keep", given->where}, 1, &rows, 1});
    double count = (double)given->blocks * BLOCK_ROWS;
    tb_set_estimate(graph, rows, tb_estimate_of(count, 16 * count));
    tb_set_output(graph, "output", rows);
    return TB_OK;
}

const tb_transform read_squares = {
    .struct_size = sizeof(tb_transform),
    .name = "read_squares",
    .doc = "Gives numbers and their squares, each at its own millisecond.",
    TB_OPTIONS(option_table, options),
    .expand = expand,
    .dofns = (const tb_dofn *const[]){&read_dofn, NULL},
};
