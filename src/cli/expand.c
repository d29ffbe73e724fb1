/* tiebeam expand */
#include <unistd.h>

#include "base/log.h"
#include "base/read_file.h"
#include "call.h"
#include "catalog.h"
#include "commands.h"
#include "environment.h"
#include "expand_inputs.h"
#include "expansion/artifacts.h"
#include "expansion/pipeline.h"
#include "graph_view.h"
#include "window_text.h"

enum {
    MAX_PIPELINE_BYTES = INT32_MAX /* The limit of a protobuf message. */
};

enum {
    FORMAT_TREE,
    FORMAT_DOT,
    FORMAT_JSON,
    FORMAT_PB
};

/* What one run of the command holds. */
typedef struct job {
    const tb_invocation *call;
    tb_registry *registry;
    tb_arena arena;
    tb_artifacts artifacts;
    tb_buffer environment;
    tb_buffer pipeline;
    tb_buffer result;
} job;

static tb_status check_mode(const tb_invocation *call, tb_error *err)
{
    static const char *const transform_flags[] = {"format", "input",     "input-type",
                                                  "window", "unbounded", NULL};
    static const char *const pipeline_flags[] = {"environment", "worker-endpoint", "worker-command",
                                                 "image",       "pool-token-file", NULL};
    bool whole = tb_flag_is_set(call, "pipeline");
    if (whole == (call->argument_count > 0))
        return tb_error_set(err, TB_USAGE,
                            "expected either NAME [OPTION=VALUE]... or --pipeline FILE");
    for (const char *const *flag = whole ? transform_flags : pipeline_flags; *flag; flag++)
        if (tb_flag_is_set(call, *flag))
            return tb_error_set(err, TB_USAGE, "--%s %s", *flag,
                                whole ? "does not apply to --pipeline"
                                      : "applies only to --pipeline; a precompiled expansion gets "
                                        "its environment when it is embedded");
    return TB_OK;
}

static tb_status write_binary(const tb_buffer *result, tb_error *err)
{
    if (isatty(STDOUT_FILENO))
        return tb_error_set(err, TB_USAGE, "the output is binary; redirect it with > FILE");
    fwrite(result->data, 1, result->size, stdout);
    return TB_OK;
}

static tb_status expand_transform(job *work, tb_error *err)
{
    static const char *const formats[] = {"tree", "dot", "json", "pb"};
    size_t format;
    tb_local_call local = {0};
    TB_TRY(tb_flag_choice(work->call, "format", formats, TB_COUNT(formats), &format, err));
    TB_TRY(tb_cli_read_call(work->call, work->registry, &work->arena, &local.entry, &local.config,
                            err));
    TB_TRY(tb_cli_read_inputs(work->call, &work->arena, &local, err));
    if (format == FORMAT_PB) {
        TB_TRY(tb_expand_precompiled(work->registry, &local, &work->result, err));
        return write_binary(&work->result, err);
    }

    tb_expander expander = {.registry = work->registry};
    Beam__ExpansionResponse *response;
    json_t *view;
    TB_TRY(tb_expand_local(&expander, &local, &work->arena, &response, err));
    TB_TRY(tb_graph_view_new(response, &view, err));
    if (format == FORMAT_JSON)
        return tb_cli_print_json_take(view, err);
    if (format == FORMAT_DOT)
        tb_graph_view_print_dot(view);
    else
        tb_graph_view_print_tree(view);
    json_decref(view);
    return TB_OK;
}

static tb_status pack_environment(job *work, tb_error *err)
{
    tb_environment environment;
    TB_TRY(tb_cli_environment(work->call, &work->arena, &environment, err));
    TB_TRY(tb_cli_pool_token(work->call, &work->arena, &environment.token, err));
    if (environment.kind != TB_ENVIRONMENT_EXTERNAL && environment.token)
        return tb_error_set(err, TB_USAGE, "--pool-token-file needs --environment external");
    if (environment.kind == TB_ENVIRONMENT_EXTERNAL && !(environment.endpoint && environment.token))
        return tb_error_set(err, TB_USAGE,
                            "give --worker-endpoint and --pool-token-file of a running `tiebeam "
                            "serve`, or choose --environment process or docker");
    TB_TRY(tb_artifacts_init(&work->artifacts, work->registry, err));
    environment.dependencies = work->artifacts.dependencies;
    environment.dependency_count = work->artifacts.count;
    return tb_environment_pack(&environment, &work->environment, err);
}

static tb_status expand_pipeline(job *work, tb_error *err)
{
    const char *path = tb_flag_text(work->call, "pipeline");
    TB_TRY(pack_environment(work, err));
    TB_TRY(tb_read_file(path, MAX_PIPELINE_BYTES, &work->pipeline, err));

    tb_expander expander = {work->registry, tb_buffer_bytes(&work->environment)};
    size_t count;
    tb_status status =
        tb_expand_pipeline(&expander, tb_buffer_bytes(&work->pipeline), &work->result, &count, err);
    if (status != TB_OK)
        return tb_error_wrap(err, status, "%s", path);
    tb_log_stderr(count ? TB_LOG_INFO : TB_LOG_WARNING, "expanded %zu Tiebeam transform%s of %s",
                  count, count == 1 ? "" : "s", path);
    return write_binary(&work->result, err);
}

static tb_status run(const tb_invocation *call, tb_error *err)
{
    job work = {.call = call};
    TB_TRY(check_mode(call, err));
    TB_TRY(tb_cli_open_registry(call, &work.registry, err));
    tb_status status =
        call->argument_count ? expand_transform(&work, err) : expand_pipeline(&work, err);
    tb_buffer_deinit(&work.result);
    tb_buffer_deinit(&work.pipeline);
    tb_buffer_deinit(&work.environment);
    tb_artifacts_deinit(&work.artifacts);
    tb_arena_deinit(&work.arena);
    tb_registry_free(work.registry);
    return status;
}

static const tb_flag flags[] = {
    {.name = "format",
     .value = "tree|dot|json|pb",
     .fallback = "tree",
     .doc = "pb is a precompiled expansion, for a pipeline to embed."},
    {.name = "input",
     .value = "[TAG=]SCHEMA",
     .doc = "An input of rows, such as 'id BIGINT NOT NULL, name STRING'; repeatable."},
    {.name = "input-type",
     .value = "[TAG=]TYPE",
     .doc = "An input of other elements, such as 'STRING NOT NULL'; repeatable."},
    {.name = "window",
     .value = "[TAG=]WINDOWS",
     .doc = TB_WINDOW_FORMS "; without TAG, of every input."},
    {.name = "unbounded", .value = "TAG", .doc = "This input is a stream; repeatable."},
    {.name = "pipeline",
     .value = "FILE",
     .doc = "Expand the Tiebeam transforms of a serialised pipeline again, and print the new one. "
            "The flags below, up to --plugin, apply only to this."},
    TB_ENVIRONMENT_FLAGS,
    {.name = "pool-token-file", .value = "FILE", .doc = "external: holds the worker pool's token."},
    {0},
};

const tb_command tb_expand_command = {
    .name = "expand",
    .summary = "Show or save a transform's subgraph, or expand a saved pipeline again.",
    .arguments = "[NAME [OPTION=VALUE]...]",
    .max_arguments = SIZE_MAX,
    .flags = flags,
    .takes_plugins = true,
    .run = run,
};
