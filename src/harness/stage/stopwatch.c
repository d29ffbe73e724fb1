#include "stopwatch.h"

#include <time.h>

static int64_t coarse_clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

tb_time_spent *tb_stopwatch_switch(tb_stopwatch *watch, tb_time_spent *next)
{
    tb_time_spent *before = atomic_load_explicit(&watch->current, memory_order_relaxed);
    int64_t now_ms = coarse_clock_ms();
    if (now_ms != watch->since_ms) {
        pthread_mutex_lock(watch->lock);
        if (before)
            before->ms += now_ms - watch->since_ms;
        watch->since_ms = now_ms;
        pthread_mutex_unlock(watch->lock);
    }
    atomic_store_explicit(&watch->current, next, memory_order_relaxed);
    return before;
}

int64_t tb_stopwatch_read(const tb_stopwatch *watch, const tb_time_spent *spent)
{
    return spent->ms + (watch->current == spent ? coarse_clock_ms() - watch->since_ms : 0);
}
