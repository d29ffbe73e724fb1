#include "exchange/plan.h"

enum {
    MIN_KEY_BUCKETS = 4096,
    BUCKETS_PER_TASK = 16
};

uint32_t tb_exchange_key_buckets(const tb_exchange_settings *settings)
{
    uint32_t buckets = MIN_KEY_BUCKETS;
    while (settings->num_partitions.present &&
           buckets < settings->num_partitions.value * BUCKETS_PER_TASK)
        buckets *= 2;
    return buckets;
}

tb_status tb_exchange_plan_init(tb_exchange_plan *plan, tb_host *host,
                                const tb_exchange_settings *settings, tb_error *err)
{
    plan->key_buckets = tb_exchange_key_buckets(settings);
    plan->grids = tb_alloc(host, plan->key_buckets + 2, sizeof *plan->grids);
    if (!plan->grids)
        return tb_error_nomem(err);
    tb_exchange_plan_clear(plan);
    return TB_OK;
}

void tb_exchange_plan_clear(tb_exchange_plan *plan)
{
    plan->broadcast_side = TB_NO_SIDE;
    plan->stays_home = false;
    plan->task_count = 1;
    for (uint32_t i = 0; i < plan->key_buckets + 2; i++)
        plan->grids[i] = (tb_grid){.pieces = {1, 1}};
}

void tb_exchange_plan_fix(tb_exchange_plan *plan, const tb_exchange_spec *spec)
{
    tb_maybe_int wanted = spec->settings.num_partitions;
    uint32_t task_count = wanted.present ? (uint32_t)wanted.value : TB_DEFAULT_PARTITIONS;
    bool is_salted = spec->settings.strategy == TB_STRATEGY_SALTED;
    uint16_t left = is_salted ? (uint16_t)spec->settings.salt_factor : 1;
    uint16_t right = spec->sides[TB_RIGHT].keys_only ? 1 : left;
    uint32_t grid_size = (uint32_t)left * right;
    uint32_t grid_count = task_count > grid_size ? task_count / grid_size : 1;
    for (uint32_t i = 0; i < plan->key_buckets; i++)
        plan->grids[i] = (tb_grid){i % grid_count * grid_size, {left, right}, is_salted};

    plan->task_count = grid_count * grid_size;
    uint16_t all = (uint16_t)plan->task_count;
    plan->grids[plan->key_buckets + TB_LEFT] = (tb_grid){.pieces = {all, 1}};
    plan->grids[plan->key_buckets + TB_RIGHT] = (tb_grid){.pieces = {1, all}};
}
