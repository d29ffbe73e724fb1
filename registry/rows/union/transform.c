/* union: its options and its graph. */
#include "rows/union/union.h"

typedef struct union_options {
    bool allow_missing_columns;
} union_options;

static const tb_option option_table[] = {
    {.name = "allow_missing_columns",
     .type = TB_OPT_BOOL,
     .fallback = "true",
     .offset = offsetof(union_options, allow_missing_columns),
     .doc = "A column that an input lacks is NULL in its rows. If false, that is an error."},
    {0},
};

static bool same_windows(tb_window_fn a, tb_window_fn b)
{
    return a.kind == b.kind && a.size_ms == b.size_ms && a.period_ms == b.period_ms &&
           a.offset_ms == b.offset_ms;
}

static tb_status check_input(tb_graph *graph, size_t input, tb_error *err)
{
    const tb_collection *rows = graph->inputs[input];
    if (rows->type.kind != TB_ROW || rows->type.nullable)
        return tb_error_set(err, TB_INVALID, "input '%s' must hold rows with a schema, not %s%s",
                            graph->input_tags[input], rows->type.nullable ? "a nullable " : "",
                            tb_type_text(graph->host, &rows->type));
    if (!same_windows(graph->inputs[0]->window_fn, rows->window_fn))
        return tb_error_set(err, TB_INVALID,
                            "inputs '%s' and '%s' are windowed differently; apply the same "
                            "WindowInto to each",
                            graph->input_tags[0], graph->input_tags[input]);
    return TB_OK;
}

static tb_status conform(tb_graph *graph, const tb_collection *input, const tb_type *type,
                         const tb_collection **out, tb_error *err)
{
    *out = input;
    if (tb_same_type(graph->host, &input->type, type))
        return TB_OK;
    uint32_t count = input->type.field_count;
    tb_field_use *uses = tb_alloc(graph->host, count + 1, sizeof *uses);
    if (!uses)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < count; i++) {
        const tb_field *field = &input->type.fields[i];
        TB_TRY(tb_find_field(graph->host, type, field->name, &uses[i].output_field, err));
        tb_type before = tb_nullable(field->type);
        tb_type after = tb_nullable(type->fields[uses[i].output_field].type);
        uses[i].field = i;
        uses[i].is_copy = tb_same_type(graph->host, &before, &after);
    }
    tb_par_do_spec spec = {&tb_conform_dofn, *type, .uses = uses, .use_count = count};
    *out = tb_par_do(graph, "Conform", input, &spec);
    tb_estimate_from_input(graph, input, *out);
    return TB_OK;
}

static tb_status expand(tb_graph *graph, tb_error *err)
{
    const union_options *options = graph->options;
    size_t count = graph->input_count;
    for (size_t i = 0; i < count; i++)
        TB_TRY(check_input(graph, i, err));
    tb_type type;
    TB_TRY(tb_union_type(graph, options->allow_missing_columns, &type, err));

    const tb_collection **parts = tb_alloc(graph->host, count, sizeof *parts);
    if (!parts)
        return tb_error_nomem(err);
    for (size_t i = 0; i < count; i++)
        TB_TRY(conform(graph, graph->inputs[i], &type, &parts[i], err));
    tb_set_output(graph, "output",
                  count == 1 ? parts[0] : tb_flatten(graph, "Flatten", parts, count));
    return TB_OK;
}

const tb_transform tb_union_transform = {
    .struct_size = sizeof(tb_transform),
    .name = "union",
    .doc = "Gives all rows of all its inputs, matching their columns by name.",
    .inputs = (const char *const[]){"*", NULL},
    TB_OPTIONS(option_table, union_options),
    .expand = expand,
    .dofns = (const tb_dofn *const[]){&tb_conform_dofn, NULL},
};
