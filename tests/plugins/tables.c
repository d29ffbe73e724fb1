/* Calls readers as a query engine would. */
#include <tiebeam/plugin.h>

typedef struct options {
    const char *reader;
    tb_string_map settings;
} options;

static const tb_option option_table[] = {
    {"reader", TB_OPT_STRING, TB_OPT_REQUIRED, offsetof(options, reader), "The reader to call."},
    {"settings", TB_OPT_STRING_MAP, 0, offsetof(options, settings), "Its options."},
    {0},
};

static tb_status make_call(tb_graph *graph, tb_call *out, tb_error *err)
{
    const options *given = graph->options;
    tb_setting *settings = tb_alloc(graph->host, given->settings.count + 1, sizeof *settings);
    if (!settings)
        return tb_error_nomem(err);
    for (size_t i = 0; i < given->settings.count; i++)
        settings[i] = (tb_setting){given->settings.keys[i], given->settings.values[i]};
    *out = (tb_call){given->reader, settings, (uint32_t)given->settings.count};
    return TB_OK;
}

static tb_status tell(void *self, tb_context *ctx, tb_value impulse, tb_error *err)
{
    (void)self, (void)impulse;
    return tb_emit(ctx, tb_nested(&(tb_value[]){tb_blob(ctx->params.data, ctx->params.size)}[0], 1),
                   err);
}

static const tb_dofn tell_dofn = {sizeof(tb_dofn), "tell", .process = tell};

static tb_status expand_describe(tb_graph *graph, tb_error *err)
{
    tb_call call;
    TB_TRY(make_call(graph, &call, err));
    const tb_collection *table = tb_apply(graph, "Read", &call);
    tb_par_do_spec spec = {.dofn = &tell_dofn};
    TB_TRY(tb_parse_schema(graph->host, "json STRING NOT NULL", &spec.output_type, err));
    char text[4096];
    snprintf(text, sizeof text, "{\"type\":\"%s\",\"estimate\":[%lld,%lld],\"has_estimate\":%d}",
             tb_type_text(graph->host, &table->type), (long long)table->estimate.rows,
             (long long)table->estimate.bytes, table->has_estimate);
    spec.params = tb_bytes_of(text, strlen(text));
    tb_set_output(graph, "output", tb_par_do(graph, "Tell", tb_impulse(graph, "Start"), &spec));
    return TB_OK;
}

static const tb_transform describe_table = {
    .struct_size = sizeof(tb_transform),
    .name = "describe_table",
    .doc = "Gives one row of JSON: the type and the estimate of a reader's rows.",
    TB_OPTIONS(option_table, options),
    .expand = expand_describe,
    .dofns = (const tb_dofn *const[]){&tell_dofn, NULL},
};

const tb_plugin tiebeam_plugin = {sizeof(tb_plugin), TB_ABI_VERSION, "tables",
                                  .transforms =
                                      (const tb_transform *const[]){&describe_table, NULL}};
