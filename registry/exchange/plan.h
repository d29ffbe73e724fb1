/* Where each key's rows go. Keys hash into buckets, many more than there are tasks, and a plan
 * gives each bucket a grid of tasks. One more bucket for each side holds its NULL keys. */
#ifndef TB_EXCHANGE_PLAN_H
#define TB_EXCHANGE_PLAN_H

#include "exchange/keys.h"

/* Each left row joins one of the left pieces, and each right row one of the right pieces. There is
 * a task for every pair of pieces, so every pair of rows meets once. Most grids are one by one. */
typedef struct tb_grid {
    uint32_t first_task;
    uint16_t pieces[2];
    bool is_hot;
} tb_grid;

typedef struct tb_exchange_plan {
    int broadcast_side; /* Goes whole to every task, and the grids are unused; or TB_NO_SIDE. */
    bool may_stay_home; /* Set it before planning, alike in every route task. */
    bool stays_home;    /* Each bucket is joined in its tb_home_task. */
    uint32_t task_count;
    uint32_t key_buckets;
    tb_grid *grids; /* key_buckets + 2 of them. */
} tb_exchange_plan;

/* A power of two. */
uint32_t tb_exchange_key_buckets(const tb_exchange_settings *settings);

static inline uint32_t tb_key_bucket(uint32_t key_buckets, int side, const tb_row_key *key)
{
    return key->is_null ? key_buckets + (uint32_t)side : key->hash & (key_buckets - 1);
}

/* The route task that a bucket's rows are sent to, unless there are many of them. */
static inline uint32_t tb_home_task(uint32_t bucket, uint32_t route_tasks)
{
    return bucket % route_tasks;
}

/* The task where piece `own` of `side` meets piece `other` of the other side. */
static inline uint32_t tb_grid_task(const tb_grid *grid, int side, uint32_t own, uint32_t other)
{
    uint32_t left = side == TB_LEFT ? own : other;
    uint32_t right = side == TB_LEFT ? other : own;
    return grid->first_task + left * grid->pieces[TB_RIGHT] + right;
}

/* The rows of a piece are in several tasks, and one alone owns it: the task that it shares with
 * this piece of the other side. */
static inline uint32_t tb_grid_owner(const tb_grid *grid, int side, uint32_t own)
{
    return own % grid->pieces[!side];
}

/* The grids live in the host's memory. */
TB_MUST_CHECK tb_status tb_exchange_plan_init(tb_exchange_plan *plan, tb_host *host,
                                              const tb_exchange_settings *settings, tb_error *err);

/* Sends every bucket to task 0, and broadcasts nothing. */
void tb_exchange_plan_clear(tb_exchange_plan *plan);

/* A plan that needs no statistics: salted if that is the strategy, or else a plain shuffle. */
void tb_exchange_plan_fix(tb_exchange_plan *plan, const tb_exchange_spec *spec);

#endif
