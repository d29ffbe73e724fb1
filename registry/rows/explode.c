/* explode: a row for each element of an array, or each entry of a map. */
#include "common/planned.h"
#include "rows/transforms.h"

typedef struct explode_options {
    tb_strings fields;
    bool cross_product;
    bool keep_empty;
} explode_options;

static const tb_option option_table[] = {
    {.name = "fields",
     .type = TB_OPT_STRINGS,
     .flags = TB_OPT_REQUIRED,
     .offset = offsetof(explode_options, fields),
     .doc = "ARRAY fields to replace by an element, or MAP fields by a STRUCT of key and value."},
    {.name = "cross_product",
     .type = TB_OPT_BOOL,
     .fallback = "true",
     .offset = offsetof(explode_options, cross_product),
     .doc = "With several fields, gives every combination. Otherwise they advance side by side, "
            "and the shorter ones are padded with NULL."},
    {.name = "keep_empty",
     .type = TB_OPT_BOOL,
     .fallback = "false",
     .offset = offsetof(explode_options, keep_empty),
     .doc = "Treats an empty or NULL field as one NULL element, instead of dropping the row."},
    {0},
};

typedef struct exploder {
    const explode_options *options;
    const tb_type *row_type;
    uint32_t *fields;
    uint32_t *indices; /* Into each exploded field. */
    tb_value *cells;
    tb_value rows[TB_BATCH_ROWS];
    int64_t timestamps_ms[TB_BATCH_ROWS];
    tb_batch output;
} exploder;

static tb_status explode_type(tb_host *host, tb_field *field, tb_error *err)
{
    const tb_type *type = &field->type;
    if (type->kind == TB_ARRAY) {
        field->type = type->fields[0].type;
        return TB_OK;
    }
    if (type->kind != TB_MAP)
        return tb_error_set(err, TB_INVALID, "fields: '%s' is %s, not an ARRAY or a MAP",
                            field->name, tb_type_text(host, type));
    tb_field *entry = tb_alloc(host, 2, sizeof *entry);
    if (!entry)
        return tb_error_nomem(err);
    entry[0] = (tb_field){"key", type->fields[0].type};
    entry[1] = (tb_field){"value", type->fields[1].type};
    field->type = tb_nested_type(TB_ROW, entry, 2);
    return TB_OK;
}

static tb_status plan_output(tb_host *host, const explode_options *options, const tb_type *input,
                             uint32_t **exploded, tb_type *out, tb_error *err)
{
    if (options->fields.count == 0)
        return tb_error_set(err, TB_INVALID, "fields: name at least one field");
    TB_TRY(tb_find_fields(host, input, options->fields, exploded, err));

    tb_field *fields = tb_alloc(host, input->field_count, sizeof *fields);
    if (!fields)
        return tb_error_nomem(err);
    memcpy(fields, input->fields, input->field_count * sizeof *fields);
    bool pads = options->keep_empty || (!options->cross_product && options->fields.count > 1);
    for (size_t i = 0; i < options->fields.count; i++) {
        TB_TRY(explode_type(host, &fields[(*exploded)[i]], err));
        fields[(*exploded)[i]].type.nullable |= pads;
    }
    *out = tb_nested_type(TB_ROW, fields, input->field_count);
    return TB_OK;
}

static tb_status setup(void *self, tb_context *ctx, tb_error *err)
{
    exploder *e = self;
    e->options = ctx->options;
    e->row_type = ctx->input_type;
    tb_type planned;
    TB_TRY(plan_output(ctx->host, e->options, e->row_type, &e->fields, &planned, err));
    TB_TRY(tb_check_planned(&ctx->output_types[0], &planned, err));
    e->indices = tb_alloc(ctx->host, e->options->fields.count, sizeof *e->indices);
    e->cells =
        tb_alloc(ctx->host, (size_t)TB_BATCH_ROWS * e->row_type->field_count, sizeof *e->cells);
    if (!e->indices || !e->cells)
        return tb_error_nomem(err);

    for (uint32_t field = 0; field < e->row_type->field_count; field++) {
        bool is_read = tb_field_is_read(ctx, 0, field);
        for (size_t i = 0; i < e->options->fields.count; i++)
            is_read |= e->fields[i] == field;
        if (!is_read)
            tb_skip_field(ctx, field);
    }
    return TB_OK;
}

static bool is_map(const exploder *e, size_t i)
{
    return e->row_type->fields[e->fields[i]].type.kind == TB_MAP;
}

static uint32_t length_of(const exploder *e, tb_value row, size_t i)
{
    tb_value field = row.items[e->fields[i]];
    return field.is_null ? 0 : field.size / (is_map(e, i) ? 2 : 1);
}

static tb_value current_element(const exploder *e, tb_value row, size_t i)
{
    size_t index = e->indices[i];
    if (index >= length_of(e, row, i))
        return tb_null();
    const tb_value *items = row.items[e->fields[i]].items;
    return is_map(e, i) ? tb_nested(items + 2 * index, 2) : items[index];
}

/* Each of the next two tells whether the indices now stand for an output row. */
static bool start_row(exploder *e, tb_value row)
{
    size_t count = e->options->fields.count;
    size_t filled = 0;
    for (size_t i = 0; i < count; i++) {
        e->indices[i] = 0;
        filled += length_of(e, row, i) > 0;
    }
    return e->options->keep_empty || (e->options->cross_product ? filled == count : filled > 0);
}

static bool advance(exploder *e, tb_value row)
{
    bool has_more = false;
    for (size_t i = e->options->fields.count; i-- > 0;) {
        has_more |= ++e->indices[i] < length_of(e, row, i);
        if (!e->options->cross_product)
            continue;
        if (has_more)
            break;
        e->indices[i] = 0;
    }
    return has_more;
}

static tb_status flush(exploder *e, tb_context *ctx, tb_error *err)
{
    tb_status status = e->output.count ? tb_emit_batch(ctx, 0, &e->output, err) : TB_OK;
    e->output.count = 0;
    return status;
}

static void append_row(exploder *e, tb_value row, int64_t timestamp_ms)
{
    size_t width = e->row_type->field_count;
    tb_value *cells = e->cells + e->output.count * width;
    memcpy(cells, row.items, width * sizeof *cells);
    for (size_t i = 0; i < e->options->fields.count; i++)
        cells[e->fields[i]] = current_element(e, row, i);
    e->rows[e->output.count] = tb_nested(cells, width);
    e->timestamps_ms[e->output.count++] = timestamp_ms;
}

static tb_status process_batch(void *self, tb_context *ctx, const tb_batch *batch, tb_error *err)
{
    exploder *e = self;
    e->output = tb_batch_here(ctx, e->rows, 0);
    e->output.timestamps_ms = e->timestamps_ms;
    for (size_t i = 0; i < batch->count; i++) {
        tb_value row = batch->values[i];
        for (bool more = start_row(e, row); more; more = advance(e, row)) {
            append_row(e, row,
                       batch->timestamps_ms ? batch->timestamps_ms[i] : batch->timestamp_ms);
            if (e->output.count == TB_BATCH_ROWS)
                TB_TRY(flush(e, ctx, err));
        }
    }
    return flush(e, ctx, err);
}

static const tb_dofn explode_dofn = {
    .struct_size = sizeof(tb_dofn),
    .name = "explode",
    .self_size = sizeof(exploder),
    .setup = setup,
    .process_batch = process_batch,
};

static tb_status declare_uses(tb_graph *graph, const uint32_t *exploded, tb_par_do_spec *spec,
                              tb_error *err)
{
    const explode_options *options = graph->options;
    uint32_t count = graph->inputs[0]->type.field_count;
    tb_field_use *uses = tb_alloc(graph->host, count, sizeof *uses);
    if (!uses)
        return tb_error_nomem(err);
    for (uint32_t field = 0; field < count; field++)
        uses[field] = (tb_field_use){.field = field, .output_field = field, .is_copy = true};
    for (size_t i = 0; i < options->fields.count; i++)
        uses[exploded[i]] = (tb_field_use){.field = exploded[i], .output_field = TB_ALWAYS};
    spec->uses = uses;
    spec->use_count = count;
    return TB_OK;
}

static tb_status expand(tb_graph *graph, tb_error *err)
{
    TB_TRY(tb_require_rows(graph, err));
    uint32_t *exploded;
    tb_par_do_spec spec = {.dofn = &explode_dofn};
    TB_TRY(plan_output(graph->host, graph->options, &graph->inputs[0]->type, &exploded,
                       &spec.output_type, err));
    TB_TRY(declare_uses(graph, exploded, &spec, err));
    tb_set_output(graph, "output", tb_par_do(graph, "Explode", graph->inputs[0], &spec));
    return TB_OK;
}

const tb_transform tb_explode_transform = {
    .struct_size = sizeof(tb_transform),
    .name = "explode",
    .doc = "Gives a row for each element of an array, or each entry of a map.",
    .inputs = tb_single_input,
    TB_OPTIONS(option_table, explode_options),
    .expand = expand,
    .dofns = (const tb_dofn *const[]){&explode_dofn, NULL},
};
