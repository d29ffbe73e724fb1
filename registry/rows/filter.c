/* filter: keeps the rows for which a condition is true. */
#include "common/bad_rows.h"
#include "rows/row_map.h"

typedef struct filter_options {
    const char *keep;
    const char *error_output;
} filter_options;

static const tb_option option_table[] = {
    {.name = "keep",
     .type = TB_OPT_STRING,
     .flags = TB_OPT_REQUIRED,
     .offset = offsetof(filter_options, keep),
     .doc = "A SQL condition, such as \"clicked AND cost > 10\". False and NULL drop the row."},
    TB_ERROR_HANDLING_OPTION(filter_options),
    {0},
};

static tb_status compile(tb_expr_scope *scope, const filter_options *options, tb_expr **condition,
                         tb_error *err)
{
    tb_status status = tb_expr_compile_condition(scope, options->keep, condition, err);
    return status == TB_OK ? TB_OK : tb_error_wrap(err, status, "keep");
}

static tb_status setup(void *self, tb_context *ctx, tb_error *err)
{
    const filter_options *options = ctx->options;
    tb_row_map *map = self;
    map->transform_name = "filter";
    map->error_output = options->error_output;
    map->scope = (tb_expr_scope){.host = ctx->host, .row = ctx->input_type};
    TB_TRY(compile(&map->scope, options, &map->condition, err));
    if (tb_row_map_keeps_bad_rows(map, ctx))
        return TB_OK;
    return tb_skip_unread_fields(ctx, &map->condition, 1, true, err);
}

static const tb_dofn filter_dofn = {
    .struct_size = sizeof(tb_dofn),
    .name = "filter",
    .self_size = sizeof(tb_row_map),
    .setup = setup,
    .process_batch = tb_row_map_process,
    .teardown = tb_row_map_teardown,
};

static tb_status expand_in(tb_expr_scope *scope, tb_graph *graph, tb_error *err)
{
    const filter_options *options = graph->options;
    const tb_collection *input = graph->inputs[0];
    tb_expr *condition;
    TB_TRY(compile(scope, options, &condition, err));

    tb_par_do_spec spec = {.dofn = &filter_dofn};
    if (!options->error_output) {
        TB_TRY(tb_declare_uses(graph, &spec, &condition, 1, input->type.field_count, err));
        for (uint32_t field = 0; field < input->type.field_count; field++)
            tb_declare_copy(&spec, field, field);
    }
    const tb_collection *output =
        tb_par_do_with_bad_rows(graph, "Filter", input, spec, options->error_output, input->type);
    tb_estimate_from_input(graph, input, output);
    tb_set_output(graph, "output", output);
    return TB_OK;
}

static tb_status expand(tb_graph *graph, tb_error *err)
{
    TB_TRY(tb_require_rows(graph, err));
    tb_expr_scope scope = {.host = graph->host, .row = &graph->inputs[0]->type};
    tb_status status = expand_in(&scope, graph, err);
    tb_expr_scope_deinit(&scope);
    return status;
}

const tb_transform tb_filter_transform = {
    .struct_size = sizeof(tb_transform),
    .name = "filter",
    .doc = "Keeps the rows for which a SQL condition is true.",
    .inputs = tb_single_input,
    TB_OPTIONS(option_table, filter_options),
    .expand = expand,
    .dofns = (const tb_dofn *const[]){&filter_dofn, NULL},
};
