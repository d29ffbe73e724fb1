/* Calls readers as a query engine would. */
#include "tables.h"

typedef struct options {
    const char *reader;
    tb_string_map settings;
    tb_strings columns;
    const char *filter;
} options;

static const tb_option option_table[] = {
    {"reader", TB_OPT_STRING, TB_OPT_REQUIRED, offsetof(options, reader), "The reader to call."},
    {"settings", TB_OPT_STRING_MAP, 0, offsetof(options, settings), "Its options."},
    {"columns", TB_OPT_STRINGS, 0, offsetof(options, columns), "The scan's columns."},
    {"filter", TB_OPT_STRING, 0, offsetof(options, filter), "The scan's condition."},
    {0},
};

static tb_status make_scan(tb_graph *graph, tb_scan_spec *out, tb_error *err)
{
    const options *given = graph->options;
    tb_setting *settings = tb_alloc(graph->host, given->settings.count + 1, sizeof *settings);
    if (!settings)
        return tb_error_nomem(err);
    for (size_t i = 0; i < given->settings.count; i++)
        settings[i] = (tb_setting){given->settings.keys[i], given->settings.values[i]};
    *out = (tb_scan_spec){given->reader, settings, (uint32_t)given->settings.count, given->columns,
                          given->filter};
    return TB_OK;
}

static tb_status tell(void *self, tb_context *ctx, tb_value impulse, tb_error *err)
{
    (void)self, (void)impulse;
    tb_value text = tb_blob(ctx->params.data, ctx->params.size);
    return tb_emit(ctx, tb_nested(&text, 1), err);
}

static const tb_dofn tell_dofn = {sizeof(tb_dofn), "tell", .process = tell};

/* Makes `json` the one row of the output, and frees it. */
static tb_status give(tb_graph *graph, tb_buffer *json, tb_error *err)
{
    static const tb_field field = {"json", {TB_STRING}};
    tb_par_do_spec spec = {&tell_dofn, tb_nested_type(TB_ROW, &field, 1), tb_buffer_bytes(json)};
    tb_set_output(graph, "output", tb_par_do(graph, "Tell", tb_impulse(graph, "Start"), &spec));
    tb_status status = tb_buffer_check(json, err);
    tb_buffer_deinit(json);
    return status;
}

static void print_schema(const struct ArrowSchema *schema, tb_buffer *out)
{
    tb_buffer_printf(out, "%s:%s%s", schema->name, schema->format,
                     schema->flags & ARROW_FLAG_NULLABLE ? "?" : "");
    for (int64_t i = 0; i < schema->n_children; i++) {
        tb_buffer_printf(out, "%s", i ? " " : "(");
        print_schema(schema->children[i], out);
    }
    tb_buffer_printf(out, "%s", schema->n_children ? ")" : "");
}

static tb_status expand_describe(tb_graph *graph, tb_error *err)
{
    tb_scan_spec scan;
    const tb_collection *table;
    struct ArrowSchema schema;
    TB_TRY(make_scan(graph, &scan, err));
    TB_TRY(tb_describe_scan(graph, &scan, &table, err));
    TB_TRY(tb_arrow_schema_of(graph->host, &table->type, &schema, err));
    tb_buffer json = {0};
    tb_buffer_printf(&json, "{\"arrow\":\"");
    print_schema(&schema, &json);
    tb_buffer_printf(&json, "\",\"estimate\":");
    if (table->has_estimate)
        tb_buffer_printf(&json, "[%lld,%lld]}", (long long)table->estimate.rows,
                         (long long)table->estimate.bytes);
    else
        tb_buffer_printf(&json, "null}");
    return give(graph, &json, err);
}

static tb_status expand_scan(tb_graph *graph, tb_error *err)
{
    tb_scan_spec scan;
    TB_TRY(make_scan(graph, &scan, err));
    tb_set_output(graph, "output", tb_apply_scan(graph, "Scan", &scan));
    return TB_OK;
}

static tb_status expand_list(tb_graph *graph, tb_error *err)
{
    tb_buffer json = {0};
    const tb_transform *reader;
    for (size_t i = 0; (reader = tb_reader_at(graph, i)); i++)
        tb_buffer_printf(&json, "%c\"%s\":\"%s\"", i ? ',' : '{', reader->name,
                         reader->options[0].name);
    tb_buffer_printf(&json, "}");
    return give(graph, &json, err);
}

const tb_transform describe_table = {
    .struct_size = sizeof(tb_transform),
    .name = "describe_table",
    .doc = "Gives one row of JSON: the Arrow schema and the estimate of a scan.",
    TB_OPTIONS(option_table, options),
    .expand = expand_describe,
    .dofns = (const tb_dofn *const[]){&tell_dofn, NULL},
};

const tb_transform scan_table = {
    .struct_size = sizeof(tb_transform),
    .name = "scan_table",
    .doc = "Gives the rows of a scan.",
    TB_OPTIONS(option_table, options),
    .expand = expand_scan,
};

const tb_transform list_readers = {
    .struct_size = sizeof(tb_transform),
    .name = "list_readers",
    .doc = "Gives one row of JSON: the first option of each reader.",
    .expand = expand_list,
    .dofns = (const tb_dofn *const[]){&tell_dofn, NULL},
};
