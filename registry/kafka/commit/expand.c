/* commit_kafka_offsets' options and graph. The reader's cursors are flattened with what is left of
 * each writer's output, which is its watermark. */
#include "common/params.h"
#include "kafka/commit/commit.h"
#include "kafka/config.h"
#include "streams/positions.h"

enum {
    MAX_WRITTEN = 8,
    UNWINDOWED_PERIOD_MS = 1000
};

static const tb_option option_table[] = {
    TB_KAFKA_SERVERS_OPTION,
    TB_KAFKA_CLIENT_OPTIONS("consumer_config"),
    {0},
};

/* In any other windows, a record's effect has no one moment at which it is known to be written. */
static tb_status find_windows(const tb_graph *graph, tb_window_fn *out, tb_error *err)
{
    *out = (tb_window_fn){TB_WINDOWS_GLOBAL, UNWINDOWED_PERIOD_MS};
    for (size_t i = 1; i <= MAX_WRITTEN; i++) {
        const tb_collection *written = graph->inputs[i];
        if (!written || (written->window_fn.kind == TB_WINDOWS_GLOBAL && written->fires_once))
            continue;
        tb_window_fn fn = written->window_fn;
        bool differs = out->kind && (out->size_ms != fn.size_ms || out->offset_ms != fn.offset_ms);
        if (fn.kind != TB_WINDOWS_FIXED || differs || !written->fires_once ||
            written->allowed_lateness_ms > 0)
            return tb_error_set(
                err, TB_UNSUPPORTED,
                "a stream's offsets can be committed only if all that it writes is in the same "
                "fixed windows, or in none, with the default trigger and no allowed lateness");
        *out = fn;
    }
    return TB_OK;
}

static const tb_collection *merge(tb_graph *graph, tb_type pair)
{
    const tb_collection *all[MAX_WRITTEN + 1] = {tb_par_do(
        graph, "Cursors", graph->inputs[0], &(tb_par_do_spec){&tb_kafka_keep_cursors_dofn, pair})};
    size_t count = 1;
    for (size_t i = 1; i <= MAX_WRITTEN; i++) {
        if (!graph->inputs[i])
            continue;
        const tb_collection *nothing = tb_par_do(graph, "Await", graph->inputs[i],
                                                 &(tb_par_do_spec){&tb_kafka_await_dofn, pair});
        all[count++] = tb_window_into(graph, "AllWindows", nothing, (tb_window_fn){0});
    }
    return tb_flatten(graph, "Merge", all, count);
}

static tb_status expand(tb_graph *graph, tb_error *err)
{
    TB_TRY(tb_positions_check(graph->inputs[0], err));
    if (!tb_kafka_config_get(graph->options, "group.id"))
        return tb_error_set(err, TB_INVALID, "'consumer_config' needs a 'group.id'");
    TB_TRY(tb_kafka_config_check(graph->host, graph->options, TB_KAFKA_GROUP_CLIENT, err));
    tb_type pair;
    tb_par_do_spec commit = {&tb_kafka_commit_batch_dofn};
    TB_TRY(tb_parse_type(graph->host, "KV<BYTES NOT NULL, BYTES NOT NULL>", &pair, err));
    TB_TRY(tb_parse_schema(graph->host,
                           "topic STRING NOT NULL, partition INT NOT NULL, offset BIGINT NOT NULL",
                           &commit.output_type, err));
    const tb_collection *cursors = merge(graph, pair);
    if (cursors->unbounded && !graph->inputs[0]->unbounded)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "the read ends, but what is made from it does not, so there is no "
                            "moment at which to commit its offsets");
    if (!cursors->unbounded) {
        tb_set_output(
            graph, "output",
            tb_par_do(graph, "Commit", tb_group_by_key(graph, "Gather", cursors), &commit));
        return TB_OK;
    }

    tb_window_fn windows;
    TB_TRY(find_windows(graph, &windows, err));
    tb_buffer params = {0};
    tb_params_begin(&params, TB_KAFKA_COMMIT_PARAMS_VERSION);
    tb_params_put_integer(&params, windows.size_ms);
    tb_params_put_integer(&params, windows.offset_ms);
    commit.dofn = &tb_kafka_commit_stream_dofn;
    commit.params = tb_buffer_bytes(&params);
    commit.states = &(tb_state_spec){"ledger", TB_STATE_VALUE, {TB_BYTES}};
    commit.timers = &(tb_timer_spec){"written", TB_EVENT_TIME};
    commit.state_count = commit.timer_count = 1;
    tb_set_output(graph, "output", tb_par_do(graph, "Commit", cursors, &commit));
    tb_status status = tb_buffer_check(&params, err);
    tb_buffer_deinit(&params);
    return status;
}

const tb_transform tb_commit_kafka_offsets_transform = {
    .struct_size = sizeof(tb_transform),
    .name = "commit_kafka_offsets",
    .doc = "Commits a Kafka read's offsets to a consumer group, once all that was made from its "
           "records has been written. Takes the read's positions and the output of each writer, "
           "and outputs a row for each offset committed.",
    .inputs =
        (const char *const[]){"positions", "written", "written_2?", "written_3?", "written_4?",
                              "written_5?", "written_6?", "written_7?", "written_8?", NULL},
    TB_OPTIONS(option_table, tb_kafka_options),
    .expand = expand,
    .dofns =
        (const tb_dofn *const[]){&tb_kafka_keep_cursors_dofn, &tb_kafka_await_dofn,
                                 &tb_kafka_commit_batch_dofn, &tb_kafka_commit_stream_dofn, NULL},
};
