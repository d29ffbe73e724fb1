#include "query/cut/step.h"

enum {
    MAX_STEPS = 2000
};

tb_plan_step *tb_step_add(tb_planner *p, tb_plan_step spec)
{
    if (p->steps.count == MAX_STEPS)
        tb_planner_fail(p, TB_UNSUPPORTED, "the query needs over %d steps. Split it in two",
                        MAX_STEPS);
    tb_plan_step *step = tb_planner_alloc(p, 1, sizeof *step);
    *step = spec;
    TB_PUSH(p, &p->steps, step);
    step->number = p->steps.count;
    return step;
}

tb_exchange_settings tb_step_settings(const tb_planner *p)
{
    return (tb_exchange_settings){.strategy = TB_STRATEGY_AUTO,
                                  .num_partitions = p->options->num_partitions,
                                  .broadcast_threshold_bytes =
                                      p->options->broadcast_threshold_bytes,
                                  .memory_limit_bytes = p->options->memory_limit_bytes,
                                  .skew_factor = 1.25,
                                  .min_task_rows = 64,
                                  .target_task_bytes = 64 << 20,
                                  .salt_factor = 1};
}
