#include "join/plan.h"

#include "exchange/varint.h"

enum {
    PLAN_VERSION = 1,
    MIN_KEY_BUCKETS = 4096,
    BUCKETS_PER_TASK = 16,
    MAX_TASKS = 1 << 24
};

uint32_t tb_join_key_buckets(const tb_join_options *options)
{
    uint32_t buckets = MIN_KEY_BUCKETS;
    while (options->num_partitions.present &&
           buckets < options->num_partitions.value * BUCKETS_PER_TASK)
        buckets *= 2;
    return buckets;
}

tb_status tb_join_plan_init(tb_join_plan *plan, tb_host *host, const tb_join_options *options,
                            tb_error *err)
{
    plan->key_buckets = tb_join_key_buckets(options);
    plan->grids = tb_alloc(host, plan->key_buckets + 2, sizeof *plan->grids);
    if (!plan->grids)
        return tb_error_nomem(err);
    tb_join_plan_clear(plan);
    return TB_OK;
}

void tb_join_plan_clear(tb_join_plan *plan)
{
    plan->broadcast_side = TB_NO_SIDE;
    plan->task_count = 1;
    for (uint32_t i = 0; i < plan->key_buckets + 2; i++)
        plan->grids[i] = (tb_join_grid){.pieces = {1, 1}};
}

void tb_join_plan_fix(tb_join_plan *plan, const tb_join_layout *layout, uint32_t task_count)
{
    bool is_salted = layout->options->strategy == TB_STRATEGY_SALTED;
    uint16_t left = is_salted ? (uint16_t)layout->options->salt_factor : 1;
    uint16_t right = layout->sides[TB_RIGHT].keys_only ? 1 : left;
    uint32_t grid_size = (uint32_t)left * right;
    uint32_t grid_count = task_count > grid_size ? task_count / grid_size : 1;
    for (uint32_t i = 0; i < plan->key_buckets; i++)
        plan->grids[i] = (tb_join_grid){i % grid_count * grid_size, {left, right}, is_salted};

    plan->task_count = grid_count * grid_size;
    uint16_t all = (uint16_t)plan->task_count;
    plan->grids[plan->key_buckets + TB_LEFT] = (tb_join_grid){.pieces = {all, 1}};
    plan->grids[plan->key_buckets + TB_RIGHT] = (tb_join_grid){.pieces = {1, all}};
}

/* Buckets that are as tb_join_plan_clear leaves them are left out. */
void tb_join_plan_encode(const tb_join_plan *plan, tb_buffer *out)
{
    tb_buffer_append_byte(out, PLAN_VERSION);
    tb_varint_put_signed(out, plan->broadcast_side);
    tb_varint_put(out, plan->task_count);
    for (uint32_t i = 0; i < plan->key_buckets + 2; i++) {
        const tb_join_grid *grid = &plan->grids[i];
        if (!grid->first_task && !grid->is_hot && grid->pieces[0] * grid->pieces[1] == 1)
            continue;
        tb_varint_put(out, i);
        tb_varint_put(out, grid->first_task);
        tb_varint_put(out, grid->pieces[TB_LEFT]);
        tb_varint_put(out, grid->pieces[TB_RIGHT]);
        tb_buffer_append_byte(out, grid->is_hot);
    }
}

static uint32_t read_between(tb_unread *in, uint32_t least, uint32_t most)
{
    uint64_t number = tb_unread_varint(in);
    in->failed |= number < least || number > most;
    return in->failed ? least : (uint32_t)number;
}

tb_status tb_join_plan_decode(tb_join_plan *plan, tb_bytes encoded, tb_error *err)
{
    tb_join_plan_clear(plan);
    tb_unread in = {encoded};
    read_between(&in, PLAN_VERSION, PLAN_VERSION);
    int64_t side = tb_unread_signed(&in);
    in.failed |= side < TB_NO_SIDE || side > TB_RIGHT;
    plan->task_count = read_between(&in, 1, MAX_TASKS);
    while (in.rest.size && !in.failed) {
        tb_join_grid *grid = &plan->grids[read_between(&in, 0, plan->key_buckets + 1)];
        grid->first_task = read_between(&in, 0, plan->task_count - 1);
        grid->pieces[TB_LEFT] = (uint16_t)read_between(&in, 1, UINT16_MAX);
        grid->pieces[TB_RIGHT] = (uint16_t)read_between(&in, 1, UINT16_MAX);
        grid->is_hot = tb_unread_byte(&in);
    }
    if (in.failed)
        return tb_error_set(err, TB_INVALID, "the join's plan is damaged, or from another release");
    plan->broadcast_side = (int)side;
    return TB_OK;
}
