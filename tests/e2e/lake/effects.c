/* `sequence_writer` is a whole job that `tiebeam run` starts in milliseconds: it writes the rows
 * (n, job, p, q) with any sink. `acknowledger` is a source that has a side effect of each kind. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include <tiebeam/plugin.h>

typedef struct writer_options {
    const char *sink;
    const char *job;
    tb_string_map settings;
    tb_string_map storage_options;
} writer_options;

static const tb_option writer_table[] = {
    {"sink", TB_OPT_STRING, TB_OPT_REQUIRED, offsetof(writer_options, sink), "A transform."},
    {"job", TB_OPT_STRING, TB_OPT_REQUIRED, offsetof(writer_options, job), "The job column."},
    {"settings", TB_OPT_STRING_MAP, 0, offsetof(writer_options, settings), "The sink's options."},
    {"storage_options", TB_OPT_STRING_MAP, 0, offsetof(writer_options, storage_options),
     "The sink's."},
    {0},
};

static tb_status expand_writer(tb_graph *graph, tb_error *err)
{
    const writer_options *options = graph->options;
    const tb_setting end = {"end", "12"};
    const tb_setting fields[] = {{"fields", "value AS n"},
                                 {"fields", options->job},
                                 {"fields", "value % 2 AS p"},
                                 {"fields", "value % 3 AS q"}};
    const tb_string_map *plain = &options->settings, *storage = &options->storage_options;
    size_t count = plain->count + storage->count;
    tb_setting *settings = tb_alloc(graph->host, count, sizeof *settings);
    char(*entries)[256] = tb_alloc(graph->host, count, sizeof *entries);
    if (!settings || !entries)
        return tb_error_nomem(err);
    for (size_t i = 0; i < plain->count; i++)
        settings[i] = (tb_setting){plain->keys[i], plain->values[i]};
    for (size_t i = 0; i < storage->count; i++) {
        snprintf(entries[i], sizeof *entries, "%s=%s", storage->keys[i], storage->values[i]);
        settings[plain->count + i] = (tb_setting){"storage_options", entries[i]};
    }
    const tb_collection *rows =
        tb_apply(graph, "Numbers", &(tb_call){"generate_sequence", &end, 1});
    rows = tb_apply(graph, "Select", &(tb_call){"select", fields, TB_COUNT(fields), &rows, 1});
    tb_set_output(graph, "output",
                  tb_apply(graph, "Write", &(tb_call){options->sink, settings, count, &rows, 1}));
    return TB_OK;
}

static const tb_transform writer = {
    sizeof(tb_transform), "sequence_writer", .doc = "Writes twelve rows.",
    TB_OPTIONS(writer_table, writer_options), .expand = expand_writer};

typedef struct acknowledger_options {
    const char *path;
} acknowledger_options;

static const tb_option acknowledger_table[] = {
    {"path", TB_OPT_STRING, TB_OPT_PATH, offsetof(acknowledger_options, path), "A file to make."},
    {0},
};

static tb_status take(void *self, tb_context *ctx, tb_value impulse, tb_error *err)
{
    (void)self, (void)impulse;
    const char *path = ((const acknowledger_options *)ctx->options)->path;
    if (path) {
        int fd;
        TB_TRY(tb_open_path(ctx->host, path, O_WRONLY | O_CREAT, &fd, err));
        close(fd);
    }
    TB_TRY(tb_emit(ctx, tb_text(tb_is_preview(ctx->host) ? "previewed" : "taken"), err));
    return tb_request_finalize(ctx, tb_bytes_of("", 0), err);
}

static tb_status acknowledge(tb_host *host, const void *options, tb_bytes token, tb_error *err)
{
    (void)host, (void)options, (void)token, (void)err;
    fputs("acknowledged\n", stderr);
    return TB_OK;
}

static const tb_dofn take_dofn = {sizeof(tb_dofn), "take", .process = take,
                                  .finalize = acknowledge};

static tb_status expand_acknowledger(tb_graph *graph, tb_error *err)
{
    (void)err;
    tb_par_do_spec spec = {.dofn = &take_dofn, .output_type = {TB_STRING}, .finalizes = true};
    tb_set_output(graph, "output", tb_par_do(graph, "Take", tb_impulse(graph, "Start"), &spec));
    return TB_OK;
}

static const tb_transform acknowledger = {
    sizeof(tb_transform),           "acknowledger",
    .doc = "Acknowledges one row.", TB_OPTIONS(acknowledger_table, acknowledger_options),
    .expand = expand_acknowledger,  .dofns = (const tb_dofn *const[]){&take_dofn, NULL}};

const tb_plugin tiebeam_plugin = {sizeof(tb_plugin), TB_ABI_VERSION, "effects",
                                  .transforms =
                                      (const tb_transform *const[]){&writer, &acknowledger, NULL}};
