/* read_kafka's options and graph. */
#include "common/bad_rows.h"
#include "kafka/read/decoder.h"
#include "kafka/read/position.h"
#include "kafka/read/topics.h"
#include "streams/positions.h"

#define AT(member) offsetof(tb_kafka_read_options, member)

static const tb_option option_table[] = {
    TB_KAFKA_SERVERS_OPTION,
    {"topics", TB_OPT_STRINGS, 0, AT(topics), "The topics to read."},
    {"topic_pattern", TB_OPT_STRING, 0, AT(topic_pattern),
     "A regular expression for the whole names of the topics to read."},
    {"starting_offsets", TB_OPT_STRING, 0, AT(starting_offsets),
     "earliest, latest, committed, a time, or JSON offsets by topic and partition.", "earliest"},
    {"ending_offsets", TB_OPT_STRING, 0, AT(ending_offsets),
     "Where to stop: latest, a time, or JSON offsets. Without it, the output is unbounded."},
    TB_KAFKA_FORMAT_OPTIONS("For json, the fields to read. For avro, the writer's schema, as JSON.",
                            "The id that every framed value must have. Required for avro."),
    {"metadata", TB_OPT_STRINGS, 0, AT(metadata),
     "Fields to add: key, value, headers, topic, partition, offset or timestamp."},
    {"metadata_prefix", TB_OPT_STRING, 0, AT(metadata_prefix),
     "Goes before the names of those fields."},
    {"key_format", TB_OPT_CHOICE, 0, AT(key_format),
     "The key's type. With auto, it is a string only if the format is string.", "auto",
     (const char *const[]){"auto", "raw", "string", NULL}},
    {"skip_tombstones", TB_OPT_BOOL, 0, AT(skip_tombstones),
     "Whether to drop records whose value is null.", "false"},
    {"num_readers", TB_OPT_INT, TB_OPT_POSITIVE, AT(num_readers),
     "The most consumers that read at once. By default, one for each partition."},
    {"allow_data_loss", TB_OPT_BOOL, 0, AT(allow_data_loss),
     "Whether to read on when offsets were deleted before they were read.", "false"},
    {"commit_offsets", TB_OPT_BOOL, 0, AT(commit_offsets),
     "Whether to commit offsets to the group.id once all that is made from the rows has been "
     "written. It needs the Python package: elsewhere, use commit_kafka_offsets.",
     "false"},
    {"max_delay_seconds", TB_OPT_INT, TB_OPT_NOT_NEGATIVE, AT(max_delay_seconds),
     "How far the watermark stays behind a partition's latest timestamp.", "5"},
    {"idle_seconds", TB_OPT_INT, TB_OPT_POSITIVE, AT(idle_seconds),
     "How long a partition must have nothing to read before its watermark follows the clock.",
     "15"},
    {"discovery_seconds", TB_OPT_INT, TB_OPT_NOT_NEGATIVE, AT(discovery_seconds),
     "How often a stream looks for new partitions and topics; 0 for never.", "5"},
    TB_KAFKA_CLIENT_OPTIONS("consumer_config"),
    TB_ERROR_HANDLING_OPTION(tb_kafka_read_options),
    TB_POSITIONS_OPTION(tb_kafka_read_options),
    TB_BAD_LIMIT_OPTIONS(tb_kafka_read_options),
    TB_TIME_OPTIONS(tb_kafka_read_options),
    {0},
};

static const tb_field failed_fields[] = {{"key", {TB_BYTES, true}}, {"value", {TB_BYTES, true}}};

static void build(tb_graph *graph, tb_type row_type)
{
    const tb_kafka_read_options *options = graph->options;
    bool is_stream = !options->ending_offsets;
    const tb_par_do_spec dealing = {is_stream ? &tb_kafka_watch_dofn : &tb_kafka_deal_dofn,
                                    .unbounded = is_stream};
    const tb_type position = tb_positions_type();
    const tb_par_do_spec reading = {is_stream ? &tb_kafka_stream_dofn : &tb_kafka_range_dofn,
                                    row_type, .extra_output_types = &position,
                                    .extra_output_count = options->positions_output != NULL,
                                    .unbounded = is_stream};
    const tb_collection *tasks = tb_par_do(graph, "Plan", tb_impulse(graph, "Start"),
                                           &(tb_par_do_spec){&tb_kafka_plan_dofn});
    tasks = tb_reshuffle(graph, "Spread", tb_par_do(graph, "Deal", tasks, &dealing));
    const tb_collection *rows =
        tb_par_do_with_bad_rows(graph, "Read", tasks, reading, options->error_output,
                                tb_nested_type(TB_ROW, failed_fields, 2));
    tb_set_output(graph, "output", rows);
    if (options->positions_output)
        tb_set_output(graph, options->positions_output,
                      tb_extra_output(graph, rows, options->error_output ? 2 : 1));
}

static tb_status expand(tb_graph *graph, tb_error *err)
{
    const tb_kafka_read_options *options = graph->options;
    if (options->commit_offsets)
        return tb_error_set(
            err, TB_UNSUPPORTED,
            "`commit_offsets` needs Tiebeam's Python package, which can see when the "
            "rows have been written. Without it, set `positions_output`, and give "
            "that output and each writer's to commit_kafka_offsets");
    TB_TRY(tb_kafka_check_topics(options, err));
    TB_TRY(tb_kafka_check_positions(options, err));
    TB_TRY(tb_kafka_check_format(&options->kafka, err));
    TB_TRY(tb_kafka_config_check(graph->host, &options->kafka, TB_KAFKA_GROUP_CLIENT, err));
    tb_kafka_decoder decoder = {0};
    tb_status status = tb_kafka_decoder_init(&decoder, graph->host, options, NULL, err);
    if (status == TB_OK)
        build(graph, decoder.row_type);
    tb_kafka_decoder_deinit(&decoder);
    return status;
}

const tb_transform tb_read_kafka_transform = {
    .struct_size = sizeof(tb_transform),
    .name = "read_kafka",
    .doc = "Reads Kafka topics, as a stream or up to given offsets.",
    TB_OPTIONS(option_table, tb_kafka_read_options),
    .expand = expand,
    .dofns =
        (const tb_dofn *const[]){&tb_kafka_plan_dofn, &tb_kafka_deal_dofn, &tb_kafka_watch_dofn,
                                 &tb_kafka_range_dofn, &tb_kafka_stream_dofn, NULL},
};
