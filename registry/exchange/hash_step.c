/* The step that sends one side's rows to tasks by a plan that needs no statistics. */
#include "exchange/graphs.h"
#include "exchange/router.h"

typedef struct hash_step {
    tb_exchange_spec spec;
    tb_exchange_plan plan;
    tb_router *router;
} hash_step;

static tb_status setup(void *self, tb_context *ctx, tb_error *err)
{
    hash_step *step = self;
    int side;
    TB_TRY(tb_exchange_start_sending(ctx, &step->spec, &side, err));
    TB_TRY(tb_exchange_accept_rows(ctx, &step->spec.sides[side], err));
    TB_TRY(tb_exchange_plan_init(&step->plan, ctx->host, &step->spec.settings, err));
    tb_exchange_plan_fix(&step->plan, &step->spec);
    step->router = tb_router_new(ctx, &step->spec, side);
    return step->router ? TB_OK : tb_error_nomem(err);
}

static tb_status process_batch(void *self, tb_context *ctx, const tb_batch *batch, tb_error *err)
{
    (void)ctx;
    hash_step *step = self;
    for (size_t done = 0; done < batch->count; done += TB_BATCH_ROWS)
        TB_TRY(tb_router_add(step->router, &step->plan, batch->window, batch->values + done,
                             tb_next_batch_size(done, batch->count), err));
    return TB_OK;
}

static tb_status finish_bundle(void *self, tb_context *ctx, tb_error *err)
{
    (void)ctx;
    return tb_router_flush(((hash_step *)self)->router, err);
}

static void teardown(void *self)
{
    tb_router_free(((hash_step *)self)->router);
}

const tb_dofn tb_exchange_hash_step = {
    .struct_size = sizeof(tb_dofn),
    .name = "exchange_hash",
    .self_size = sizeof(hash_step),
    .setup = setup,
    .process_batch = process_batch,
    .finish_bundle = finish_bundle,
    .teardown = teardown,
};
