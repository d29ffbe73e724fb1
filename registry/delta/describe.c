/* delta_detail and delta_history. */
#include "delta/history.h"
#include "delta/steps.h"
#include "delta/transforms.h"

static json_t *time_or_null(int64_t time_ms)
{
    return time_ms ? json_integer(time_ms) : json_null();
}

static tb_status detail(tb_delta_step *step, tb_context *ctx, tb_value impulse, tb_error *err)
{
    (void)impulse;
    tb_delta_log log;
    const tb_delta_snapshot *snapshot = &step->snapshot;
    TB_TRY(tb_delta_load_existing(&step->table, TB_DELTA_ALL_FILES, &log, &step->snapshot, err));
    tb_delta_timeline timeline = tb_delta_timeline_of(&step->table, snapshot, &log);
    int64_t modified_ms = 0;
    if (log.commit_count)
        TB_TRY(tb_delta_commit_time(&timeline, log.commit_count - 1, &modified_ms, err));
    uint64_t size = 0;
    json_t *files = snapshot->files;
    for (void *at = json_object_iter(files); at; at = json_object_iter_next(files, at))
        size += (uint64_t)tb_json_integer(json_object_iter_value(at), "size");

    const json_t *metadata = snapshot->metadata, *protocol = snapshot->protocol;
    // clang-format off
    json_t *row = json_pack("{ss sO? sO? sO? ss sI sO? so sO? sI sI sO? sO? sO? sO? sO?}",
        "format", "delta",
        "id", json_object_get(metadata, "id"),
        "name", json_object_get(metadata, "name"),
        "description", json_object_get(metadata, "description"),
        "location", step->table.root,
        "version", (json_int_t)snapshot->version,
        "created_at", json_object_get(metadata, "createdTime"),
        "last_modified", time_or_null(modified_ms),
        "partition_columns", json_object_get(metadata, "partitionColumns"),
        "num_files", (json_int_t)json_object_size(files),
        "size_in_bytes", (json_int_t)size,
        "properties", json_object_get(metadata, "configuration"),
        "min_reader_version", json_object_get(protocol, "minReaderVersion"),
        "min_writer_version", json_object_get(protocol, "minWriterVersion"),
        "reader_features", json_object_get(protocol, "readerFeatures"),
        "writer_features", json_object_get(protocol, "writerFeatures"));
    // clang-format on
    return tb_delta_emit_row_take(ctx, row, err);
}
TB_DELTA_STEP(detail);

static tb_status expand_detail(tb_graph *graph, tb_error *err)
{
    return tb_delta_expand_step(
        graph, "Describe", &detail_dofn,
        "format STRING NOT NULL, id STRING, name STRING, description STRING, "
        "location STRING NOT NULL, version BIGINT NOT NULL, created_at TIMESTAMP, "
        "last_modified TIMESTAMP, partition_columns ARRAY<STRING>, num_files BIGINT NOT NULL, "
        "size_in_bytes BIGINT NOT NULL, properties MAP<STRING NOT NULL, STRING>, "
        "min_reader_version BIGINT, min_writer_version BIGINT, reader_features ARRAY<STRING>, "
        "writer_features ARRAY<STRING>",
        err);
}

static const tb_option detail_options[] = {TB_DELTA_PATH_OPTION, TB_DELTA_STORAGE_OPTION, {0}};

const tb_transform tb_delta_detail = {
    .struct_size = sizeof(tb_transform),
    .name = "delta_detail",
    .doc = "Describes the latest version of a Delta Lake table, in one row.",
    TB_OPTIONS(detail_options, tb_delta_location),
    .expand = expand_detail,
    .dofns = (const tb_dofn *const[]){&detail_dofn, NULL},
};

typedef struct history_options {
    tb_delta_location location;
    int64_t limit;
} history_options;

static tb_status emit_commit(const tb_delta_timeline *timeline, size_t position, tb_context *ctx,
                             tb_error *err)
{
    tb_delta_commit_file commit = timeline->log->commits[position];
    json_auto_t *info = NULL;
    TB_TRY(tb_delta_commit_info(timeline->table, commit.version, &info, err));
    if (position >= timeline->first_dated)
        commit.time_ms = tb_json_integer(info, "inCommitTimestamp");
    // clang-format off
    json_t *row = json_pack("{sI so sO? sO? sO? sO? sO? sO? sO?}",
        "version", (json_int_t)commit.version,
        "timestamp", time_or_null(commit.time_ms),
        "operation", json_object_get(info, "operation"),
        "operation_parameters", json_object_get(info, "operationParameters"),
        "operation_metrics", json_object_get(info, "operationMetrics"),
        "read_version", json_object_get(info, "readVersion"),
        "is_blind_append", json_object_get(info, "isBlindAppend"),
        "user_name", json_object_get(info, "userName"),
        "engine_info", json_object_get(info, "engineInfo"));
    // clang-format on
    return tb_delta_emit_row_take(ctx, row, err);
}

static tb_status history(tb_delta_step *step, tb_context *ctx, tb_value impulse, tb_error *err)
{
    (void)impulse;
    size_t limit = (size_t)((const history_options *)ctx->options)->limit;
    tb_delta_log log;
    TB_TRY(tb_delta_load_existing(&step->table, TB_DELTA_NO_FILES, &log, &step->snapshot, err));
    tb_delta_timeline timeline = tb_delta_timeline_of(&step->table, &step->snapshot, &log);
    size_t oldest = limit && limit < log.commit_count ? log.commit_count - limit : 0;
    for (size_t i = log.commit_count; i-- > oldest;)
        TB_TRY(emit_commit(&timeline, i, ctx, err));
    return TB_OK;
}
TB_DELTA_STEP(history);

static tb_status expand_history(tb_graph *graph, tb_error *err)
{
    return tb_delta_expand_step(
        graph, "List", &history_dofn,
        "version BIGINT NOT NULL, timestamp TIMESTAMP, operation STRING, "
        "operation_parameters MAP<STRING NOT NULL, STRING>, "
        "operation_metrics MAP<STRING NOT NULL, STRING>, read_version BIGINT, "
        "is_blind_append BOOLEAN, user_name STRING, engine_info STRING",
        err);
}

static const tb_option history_option_table[] = {
    TB_DELTA_PATH_OPTION,
    {TB_OPTION_OF(history_options, limit, TB_OPT_INT), .flags = TB_OPT_POSITIVE,
     .doc = "How many of the newest commits to list. All that the log holds by default."},
    TB_DELTA_STORAGE_OPTION,
    {0},
};

const tb_transform tb_delta_history = {
    .struct_size = sizeof(tb_transform),
    .name = "delta_history",
    .doc = "Lists the commits of a Delta Lake table, newest first.",
    TB_OPTIONS(history_option_table, history_options),
    .expand = expand_history,
    .dofns = (const tb_dofn *const[]){&history_dofn, NULL},
};
