#include "common/bad_rows.h"

#include "util/utf8.h"

enum {
    MESSAGE_FIELD,
    FAILED_ROW_FIELD,
    SOURCE_FIELD,
    FIELD_COUNT
};

tb_status tb_bad_tally_add(tb_bad_tally *tally, const tb_bad_limits *limits, size_t rows,
                           size_t bytes, tb_error *err)
{
    tally->rows += (int64_t)rows;
    tally->bytes += (int64_t)bytes;
    if (limits->rows.present && tally->rows > limits->rows.value)
        return tb_error_wrap(err, TB_INVALID, "%lld bad rows are more than `max_bad_rows` (%lld)",
                             (long long)tally->rows, (long long)limits->rows.value);
    if (limits->bytes.present && tally->bytes > limits->bytes.value)
        return tb_error_wrap(err, TB_INVALID, "%lld bad bytes are more than `max_bad_bytes` (%lld)",
                             (long long)tally->bytes, (long long)limits->bytes.value);
    return TB_OK;
}

const tb_collection *tb_par_do_with_bad_rows(tb_graph *graph, const char *name,
                                             const tb_collection *input, tb_par_do_spec spec,
                                             const char *error_output, tb_type failed_row_type)
{
    if (!error_output)
        return tb_par_do(graph, name, input, &spec);

    const tb_field fields[FIELD_COUNT] = {
        [MESSAGE_FIELD] = {"error_message", {TB_STRING}},
        [FAILED_ROW_FIELD] = {"failed_row", failed_row_type},
        [SOURCE_FIELD] = {"source", {TB_STRING}},
    };
    tb_type types[2] = {tb_nested_type(TB_ROW, fields, FIELD_COUNT)};
    if (spec.extra_output_count)
        types[1] = *spec.extra_output_types;
    spec.extra_output_types = types;
    spec.extra_output_count = spec.extra_output_count ? 2 : 1;

    const tb_collection *main = tb_par_do(graph, name, input, &spec);
    tb_set_output(graph, error_output, tb_extra_output(graph, main, 1));
    return main;
}

/* Messages quote raw input, and SDKs refuse a STRING that is not UTF-8. */
static void append_well_formed(tb_bytes text, tb_buffer *out)
{
    while (text.size) {
        size_t valid = tb_utf8_valid_prefix(text);
        tb_buffer_append(out, text.data, valid);
        if (valid == text.size)
            break;
        tb_utf8_append(0xfffd, out);
        text = tb_bytes_of(text.data + valid + 1, text.size - valid - 1);
    }
}

tb_status tb_bad_row(tb_context *ctx, const char *error_output, tb_value failed_row,
                     const char *source, int64_t timestamp_ms, tb_error *err)
{
    if (!error_output)
        return *source ? tb_error_wrap(err, TB_INVALID, "%s", source) : TB_INVALID;

    tb_buffer text = {0};
    append_well_formed(tb_value_bytes(tb_text(err->message)), &text);
    size_t message_size = text.size;
    append_well_formed(tb_value_bytes(tb_text(source)), &text);
    const char *start = tb_buffer_text(&text);

    tb_status status = tb_buffer_check(&text, err);
    if (status == TB_OK) {
        const tb_value fields[FIELD_COUNT] = {
            [MESSAGE_FIELD] = tb_blob(start, message_size),
            [FAILED_ROW_FIELD] = failed_row,
            [SOURCE_FIELD] = tb_blob(start + message_size, text.size - message_size),
        };
        tb_counter_add(ctx, "bad_rows", 1);
        status = tb_emit_at(ctx, 1, tb_nested(fields, FIELD_COUNT), timestamp_ms, err);
    }
    tb_buffer_deinit(&text);
    return status;
}
