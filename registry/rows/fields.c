/* Binding options to the fields of the input. */
#include "rows/transforms.h"

const char *const tb_single_input[] = {"input", NULL};

tb_status tb_require_rows(tb_graph *graph, tb_error *err)
{
    const tb_type *type = &graph->inputs[0]->type;
    if (type->kind == TB_ROW && !type->nullable)
        return TB_OK;
    return tb_error_set(err, TB_INVALID, "the input must hold rows with a schema, not %s%s",
                        type->nullable ? "a nullable " : "", tb_type_text(graph->host, type));
}

tb_status tb_compile_option(tb_projection *projection, tb_expr_scope *scope, const char *option,
                            tb_strings texts, tb_error *err)
{
    for (size_t i = 0; i < texts.count; i++) {
        tb_status status = tb_projection_add(projection, scope, texts.items[i], err);
        if (status != TB_OK)
            return tb_error_wrap(err, status, "%s[%zu]", option, i);
    }
    return TB_OK;
}

tb_status tb_find_fields(tb_host *host, const tb_type *row, tb_strings names, uint32_t **positions,
                         tb_error *err)
{
    uint32_t *found = *positions = tb_alloc(host, names.count + 1, sizeof *found);
    if (!found)
        return tb_error_nomem(err);
    for (size_t i = 0; i < names.count; i++) {
        TB_TRY(tb_find_field(host, row, names.items[i], &found[i], err));
        for (size_t earlier = 0; earlier < i; earlier++)
            if (found[earlier] == found[i])
                return tb_error_set(err, TB_INVALID, "'%s' is listed twice", names.items[i]);
    }
    return TB_OK;
}

/* A flag for each field of the row; NULL when memory runs out. */
static bool *mark_fields(tb_host *host, const tb_type *row, tb_expr *const *exprs, size_t count)
{
    bool *read = tb_alloc(host, row->field_count + 1, sizeof *read);
    for (size_t i = 0; read && i < count; i++)
        tb_expr_mark_fields(exprs[i], read);
    return read;
}

tb_status tb_skip_unread_fields(tb_context *ctx, tb_expr *const *exprs, size_t count,
                                bool passed_on, tb_error *err)
{
    const bool *read = mark_fields(ctx->host, ctx->input_type, exprs, count);
    if (!read)
        return tb_error_nomem(err);
    for (uint32_t field = 0; field < ctx->input_type->field_count; field++)
        if (!read[field] && !(passed_on && tb_field_is_read(ctx, 0, field)))
            tb_skip_field(ctx, field);
    return TB_OK;
}

tb_status tb_declare_uses(tb_graph *graph, tb_par_do_spec *spec, tb_expr *const *exprs,
                          size_t count, size_t copy_count, tb_error *err)
{
    const tb_type *row = &graph->inputs[0]->type;
    const bool *read = mark_fields(graph->host, row, exprs, count);
    tb_field_use *uses = tb_alloc(graph->host, row->field_count + copy_count + 1, sizeof *uses);
    if (!read || !uses)
        return tb_error_nomem(err);
    spec->uses = uses;
    for (uint32_t field = 0; field < row->field_count; field++)
        if (read[field])
            uses[spec->use_count++] = (tb_field_use){.field = field, .output_field = TB_ALWAYS};
    return TB_OK;
}

void tb_declare_copy(tb_par_do_spec *spec, uint32_t field, uint32_t output_field)
{
    ((tb_field_use *)spec->uses)[spec->use_count++] =
        (tb_field_use){.field = field, .output_field = output_field, .is_copy = true};
}
