/* The second step of an adaptive exchange: plans from a window's statistics, and sends its share of
 * the rows on by that plan. */
#include "exchange/graphs.h"
#include "exchange/router.h"
#include "exchange/statistics.h"

typedef struct route_step {
    tb_context *ctx;
    tb_exchange_spec spec;
    tb_router *routers[2];
    tb_block_reader *readers[2];
    tb_block_reader *statistics_reader;
    tb_sender forwarder;
    tb_buffer block;

    /* Of the route task in hand. */
    uint32_t number;
    uint32_t turn;
    bool has_rows;
    tb_statistics statistics;
    tb_exchange_plan plan;
    int side; /* Of the block in hand. */
} route_step;

static tb_status setup(void *self, tb_context *ctx, tb_error *err)
{
    route_step *step = self;
    step->ctx = step->forwarder.ctx = ctx;
    TB_TRY(tb_check_task_type(ctx->input_type, err));
    TB_TRY(tb_exchange_start_sending(ctx, &step->spec, &step->side, err));
    for (int side = 0; side < 2; side++) {
        const tb_exchange_side *own = &step->spec.sides[side];
        step->routers[side] = tb_router_new(ctx, &step->spec, side);
        step->readers[side] = tb_block_reader_new(&own->row, own->is_carried);
        if (!step->routers[side] || !step->readers[side])
            return tb_error_nomem(err);
    }
    if (!step->spec.route_tasks)
        return tb_error_set(err, TB_INVALID, "the step's parameters name no task");
    step->statistics_reader = tb_block_reader_new(&tb_statistics_row, NULL);
    if (!step->statistics_reader)
        return tb_error_nomem(err);
    TB_TRY(tb_exchange_plan_init(&step->plan, ctx->host, &step->spec.settings, err));
    return tb_statistics_init(&step->statistics, ctx->host, step->plan.key_buckets, err);
}

static tb_status add_statistics(void *self, tb_message message, tb_error *err)
{
    route_step *step = self;
    step->has_rows |= message.tag != TB_TAG_STATISTICS;
    if (message.tag != TB_TAG_STATISTICS)
        return TB_OK;
    /* Flink joins one task's consecutive messages into a record, which must fit its sort buffer. So
     * blocks stay together only if they go by reference. Every route task gets this same message.
     */
    step->plan.may_stay_home |= tb_message_is_reference(message);
    tb_bytes block;
    TB_TRY(tb_message_open(step->ctx, message, &step->block, &block, err));
    return tb_block_visit(step->statistics_reader, block, tb_statistics_add, &step->statistics,
                          err);
}

/* The first route task speaks for all. */
static tb_status make_plan(route_step *step, tb_error *err)
{
    tb_buffer summary = {0};
    uint32_t hot_keys;
    tb_statistics_finish(&step->statistics);
    tb_status status = tb_exchange_plan_choose(&step->plan, &step->spec, step->statistics.buckets,
                                               &hot_keys, &summary, err);
    if (status == TB_OK && step->number == 0) {
        tb_log(step->ctx->host, TB_LOG_INFO, "%s", tb_buffer_text(&summary));
        tb_exchange_count(step->ctx, &step->spec, "hot_keys", hot_keys);
        tb_exchange_count(step->ctx, &step->spec, "broadcasts",
                          step->plan.broadcast_side != TB_NO_SIDE);
    }
    tb_buffer_deinit(&summary);
    return status;
}

/* Under a broadcast, no block is opened. The other side's go to the tasks in turn. */
static tb_status forward(route_step *step, tb_message message, tb_error *err)
{
    bool is_broadcast = step->side == step->plan.broadcast_side;
    uint32_t first = is_broadcast ? 0 : (step->number + step->turn++) % step->plan.task_count;
    uint32_t end = is_broadcast ? step->plan.task_count : first + 1;
    for (uint32_t task = first; task < end; task++)
        TB_TRY(tb_send_message(&step->forwarder, step->ctx->window,
                               tb_task_key(task, 1U << !step->plan.broadcast_side), message.whole,
                               err));
    return TB_OK;
}

static tb_status route_rows(void *self, const tb_value *rows, size_t count, tb_error *err)
{
    route_step *step = self;
    return tb_router_add(step->routers[step->side], &step->plan, step->ctx->window, rows, count,
                         err);
}

static tb_status route_message(void *self, tb_message message, tb_error *err)
{
    route_step *step = self;
    if (message.tag == TB_TAG_STATISTICS)
        return TB_OK;
    step->side = message.tag & TB_TAG_SIDE;
    if (step->plan.broadcast_side != TB_NO_SIDE)
        return forward(step, message, err);
    if (step->plan.stays_home && !(message.tag & TB_TAG_DEALT))
        return tb_send_message(&step->forwarder, step->ctx->window,
                               tb_task_key(step->number, TB_BOTH_SIDES), message.whole, err);
    tb_bytes block;
    TB_TRY(tb_message_open(step->ctx, message, &step->block, &block, err));
    return tb_block_visit(step->readers[step->side], block, route_rows, step, err);
}

static tb_status process(void *self, tb_context *ctx, tb_value task, tb_error *err)
{
    route_step *step = self;
    step->number = tb_task_number(task);
    step->has_rows = step->plan.may_stay_home = false;
    step->turn = 0;
    tb_statistics_clear(&step->statistics);
    TB_TRY(tb_receive(ctx, task.items[1], add_statistics, step, err));
    if (!step->has_rows && step->number > 0)
        return TB_OK;
    TB_TRY(make_plan(step, err));
    return tb_receive(ctx, task.items[1], route_message, step, err);
}

static tb_status finish_bundle(void *self, tb_context *ctx, tb_error *err)
{
    route_step *step = self;
    tb_exchange_count(ctx, &step->spec, "shuffled_bytes", step->forwarder.sent_bytes);
    step->forwarder.sent_bytes = 0;
    TB_TRY(tb_router_flush(step->routers[TB_LEFT], err));
    return tb_router_flush(step->routers[TB_RIGHT], err);
}

static void teardown(void *self)
{
    route_step *step = self;
    for (int side = 0; side < 2; side++) {
        tb_router_free(step->routers[side]);
        tb_block_reader_free(step->readers[side]);
    }
    tb_block_reader_free(step->statistics_reader);
    tb_sender_deinit(&step->forwarder);
    tb_buffer_deinit(&step->block);
}

const tb_dofn tb_exchange_route_step = {
    .struct_size = sizeof(tb_dofn),
    .name = "exchange_route",
    .self_size = sizeof(route_step),
    .setup = setup,
    .process = process,
    .finish_bundle = finish_bundle,
    .teardown = teardown,
};
