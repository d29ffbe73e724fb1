/* select: computes a new row from each row. */
#include "common/bad_rows.h"
#include "common/planned.h"
#include "rows/row_map.h"

typedef struct select_options {
    tb_strings fields;
    const char *error_output;
} select_options;

static const tb_option option_table[] = {
    {.name = "fields",
     .type = TB_OPT_STRINGS,
     .flags = TB_OPT_REQUIRED,
     .offset = offsetof(select_options, fields),
     .doc = "The output's fields, such as [\"*\", \"price * qty AS total\"]."},
    TB_ERROR_HANDLING_OPTION(select_options),
    {0},
};

/* A computed field is evaluated even if nothing reads it, so that whether a row is bad never
 * depends on which steps the runner fuses. */
static tb_status skip_unread(tb_row_map *map, tb_context *ctx, tb_error *err)
{
    static const tb_expr unread = {.kind = TB_EXPR_LITERAL, .value = {.is_null = true}};
    tb_projection *projection = &map->projection;
    for (uint32_t i = 0; i < projection->count; i++)
        if (projection->exprs[i]->kind == TB_EXPR_FIELD && !tb_field_is_read(ctx, 0, i))
            *projection->exprs[i] = unread;
    return tb_skip_unread_fields(ctx, projection->exprs, projection->count, false, err);
}

static tb_status setup(void *self, tb_context *ctx, tb_error *err)
{
    const select_options *options = ctx->options;
    tb_row_map *map = self;
    map->transform_name = "select";
    map->error_output = options->error_output;
    map->scope = (tb_expr_scope){.host = ctx->host, .row = ctx->input_type};
    TB_TRY(tb_compile_option(&map->projection, &map->scope, "fields", options->fields, err));
    tb_type planned = tb_nested_type(TB_ROW, map->projection.fields, map->projection.count);
    TB_TRY(tb_check_planned(&ctx->output_types[0], &planned, err));
    return tb_row_map_keeps_bad_rows(map, ctx) ? TB_OK : skip_unread(map, ctx, err);
}

static const tb_dofn select_dofn = {
    .struct_size = sizeof(tb_dofn),
    .name = "select",
    .self_size = sizeof(tb_row_map),
    .setup = setup,
    .process_batch = tb_row_map_process,
    .teardown = tb_row_map_teardown,
};

static tb_status declare_uses(tb_graph *graph, const tb_projection *projection,
                              tb_par_do_spec *spec, tb_error *err)
{
    tb_expr **computed = tb_alloc(graph->host, projection->count, sizeof *computed);
    if (!computed)
        return tb_error_nomem(err);
    size_t count = 0;
    for (uint32_t i = 0; i < projection->count; i++)
        if (projection->exprs[i]->kind != TB_EXPR_FIELD)
            computed[count++] = projection->exprs[i];
    TB_TRY(tb_declare_uses(graph, spec, computed, count, projection->count, err));
    for (uint32_t i = 0; i < projection->count; i++)
        if (projection->exprs[i]->kind == TB_EXPR_FIELD)
            tb_declare_copy(spec, projection->exprs[i]->field, i);
    return TB_OK;
}

static tb_status expand_in(tb_expr_scope *scope, tb_graph *graph, tb_error *err)
{
    const select_options *options = graph->options;
    const tb_collection *input = graph->inputs[0];
    tb_projection projection = {0};
    TB_TRY(tb_compile_option(&projection, scope, "fields", options->fields, err));
    if (projection.count == 0)
        return tb_error_set(err, TB_INVALID, "fields: select at least one field");

    tb_par_do_spec spec = {.dofn = &select_dofn,
                           .output_type =
                               tb_nested_type(TB_ROW, projection.fields, projection.count)};
    if (!options->error_output)
        TB_TRY(declare_uses(graph, &projection, &spec, err));
    const tb_collection *output =
        tb_par_do_with_bad_rows(graph, "Select", input, spec, options->error_output, input->type);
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

const tb_transform tb_select_transform = {
    .struct_size = sizeof(tb_transform),
    .name = "select",
    .doc = "Picks, renames and computes fields with SQL expressions.",
    .inputs = tb_single_input,
    TB_OPTIONS(option_table, select_options),
    .expand = expand,
    .dofns = (const tb_dofn *const[]){&select_dofn, NULL},
};
