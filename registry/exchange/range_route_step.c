/* The second step of a range exchange: cuts the sampled keys into ranges, and sends its share of
 * the rows to them. Neither depends on the order in which messages come, so all route tasks agree.
 */
#include "exchange/key_sample.h"
#include "exchange/keys.h"
#include "exchange/range_steps.h"

enum {
    MAX_SAMPLED = 256 << 10
};

/* Where a range starts. Rows of this very key fall on either side, by a number dealt to each. */
typedef struct cut {
    tb_bytes key;
    uint64_t deal;
} cut;

typedef struct route_step {
    tb_context *ctx;
    tb_range_spec spec;
    tb_block_reader *rows_reader;
    tb_block_reader *samples_reader;
    tb_block_writer *rows;
    tb_sender sender;
    tb_buffer block;
    uint64_t deal; /* Starts afresh with each block. */

    /* Every route task has the same samples, so the first of a bundle plans for the rest. */
    bool has_plan;
    tb_key_sample sample;
    tb_buffer cuts;
} route_step;

static uint32_t count_ranges(const route_step *step)
{
    return (uint32_t)(step->cuts.size / sizeof(cut)) + 1;
}

static tb_status send_block(void *self, tb_window window, uint32_t range, tb_bytes block,
                            tb_error *err)
{
    route_step *step = self;
    tb_bytes message;
    TB_TRY(tb_sender_wrap(&step->sender, block, &message, err));
    return tb_send_to_range(&step->sender, window, range, count_ranges(step), message, err);
}

static tb_status setup(void *self, tb_context *ctx, tb_error *err)
{
    route_step *step = self;
    step->ctx = ctx;
    step->sender = (tb_sender){ctx, TB_RANGE_TAG_ROWS};
    step->sample.limit = MAX_SAMPLED;
    TB_TRY(tb_check_task_type(ctx->input_type, err));
    TB_TRY(tb_range_spec_read(ctx, &step->spec, err));
    step->rows_reader = tb_block_reader_new(&step->spec.row, NULL);
    step->samples_reader = tb_block_reader_new(&tb_sample_row, NULL);
    step->rows = tb_block_writer_new(
        &(tb_block_writer_spec){&step->spec.row, NULL, step->spec.waiting_bytes, send_block, step});
    return step->rows_reader && step->samples_reader && step->rows ? TB_OK : tb_error_nomem(err);
}

static tb_status visit(route_step *step, tb_message message, tb_block_reader *reader,
                       tb_block_visitor visitor, tb_error *err)
{
    tb_bytes block;
    TB_TRY(tb_message_open(step->ctx, message, &step->block, &block, err));
    step->deal = tb_hash_bytes(block);
    return tb_block_visit(reader, block, visitor, step, err);
}

static tb_status add_samples(void *self, const tb_value *rows, size_t count, tb_error *err)
{
    route_step *step = self;
    for (size_t i = 0; i < count; i++) {
        tb_value key = rows[i].items[TB_SAMPLE_KEY], weight = rows[i].items[TB_SAMPLE_WEIGHT];
        if (key.is_null || weight.is_null || weight.i64 < 1)
            return tb_error_set(err, TB_INVALID, "a sample of sort keys is damaged");
        tb_key_sample_add(&step->sample, tb_value_bytes(key), (uint64_t)weight.i64,
                          step->deal += TB_GOLDEN_STEP);
    }
    return TB_OK;
}

static tb_status read_samples(void *self, tb_message message, tb_error *err)
{
    route_step *step = self;
    if (message.tag != TB_RANGE_TAG_SAMPLES)
        return TB_OK;
    return visit(step, message, step->samples_reader, add_samples, err);
}

static tb_status make_plan(route_step *step, tb_value messages, tb_error *err)
{
    tb_key_sample *sample = &step->sample;
    tb_key_sample_clear(sample);
    TB_TRY(tb_receive(step->ctx, messages, read_samples, step, err));
    TB_TRY(tb_key_sample_finish(sample, err));

    const tb_sampled_key *items = tb_key_sample_items(sample);
    uint32_t ranges = tb_range_count(&step->spec, sample->seen_weight), range = 1;
    uint64_t passed = 0;
    step->cuts.size = 0;
    for (size_t i = 0; i < tb_key_sample_count(sample); passed += items[i++].weight) {
        for (; range < ranges; range++) {
            uint64_t within = tb_share_of(sample->kept_weight, range, ranges) - passed;
            if (within >= items[i].weight)
                break;
            cut start = {tb_sampled_key_bytes(sample, &items[i]),
                         tb_share_of(UINT64_MAX, within, items[i].weight)};
            tb_buffer_append(&step->cuts, &start, sizeof start);
        }
    }
    step->has_plan = true;
    return tb_buffer_check(&step->cuts, err);
}

static uint32_t find_range(const route_step *step, tb_bytes key, uint64_t deal)
{
    const cut *cuts = (const cut *)(const void *)step->cuts.data;
    size_t low = 0, high = step->cuts.size / sizeof *cuts;
    while (low < high) {
        size_t middle = (low + high) / 2;
        int order = tb_sort_key_compare(key, cuts[middle].key);
        if (order < 0 || (order == 0 && deal < cuts[middle].deal))
            high = middle;
        else
            low = middle + 1;
    }
    return (uint32_t)low;
}

static tb_status route_rows(void *self, const tb_value *rows, size_t count, tb_error *err)
{
    route_step *step = self;
    for (size_t i = 0; i < count; i++) {
        const tb_value *fields = rows[i].items;
        if (fields[0].is_null)
            return tb_error_set(err, TB_INVALID, "a sort key is null");
        uint32_t range = find_range(step, tb_value_bytes(fields[0]), step->deal += TB_GOLDEN_STEP);
        TB_TRY(tb_block_writer_add(step->rows, step->ctx->window, range, fields, err));
    }
    return TB_OK;
}

static tb_status route_message(void *self, tb_message message, tb_error *err)
{
    route_step *step = self;
    if (message.tag != TB_RANGE_TAG_ROWS)
        return TB_OK;
    if (!step->cuts.size)
        return tb_send_to_range(&step->sender, step->ctx->window, 0, 1, message.whole, err);
    return visit(step, message, step->rows_reader, route_rows, err);
}

static tb_status process(void *self, tb_context *ctx, tb_value task, tb_error *err)
{
    route_step *step = self;
    if (!step->has_plan)
        TB_TRY(make_plan(step, task.items[1], err));
    if (tb_task_number(task) == 0)
        tb_counter_add(ctx, "sort_ranges", count_ranges(step));
    return tb_receive(ctx, task.items[1], route_message, step, err);
}

static tb_status finish_bundle(void *self, tb_context *ctx, tb_error *err)
{
    route_step *step = self;
    step->has_plan = false;
    TB_TRY(tb_block_writer_flush(step->rows, err));
    tb_counter_add(ctx, "sort_shuffled_bytes", (int64_t)step->sender.sent_bytes);
    step->sender.sent_bytes = 0;
    return TB_OK;
}

static void teardown(void *self)
{
    route_step *step = self;
    tb_block_reader_free(step->rows_reader);
    tb_block_reader_free(step->samples_reader);
    tb_block_writer_free(step->rows);
    tb_sender_deinit(&step->sender);
    tb_buffer_deinit(&step->block);
    tb_buffer_deinit(&step->cuts);
    tb_key_sample_deinit(&step->sample);
}

const tb_dofn tb_range_route_step = {
    .struct_size = sizeof(tb_dofn),
    .name = "range_route",
    .self_size = sizeof(route_step),
    .setup = setup,
    .process = process,
    .finish_bundle = finish_bundle,
    .teardown = teardown,
};
