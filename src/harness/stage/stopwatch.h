/* Divides a stage's time among its operators. The clock is the kernel's coarse one, which costs a
 * few nanoseconds to read: each tick goes to whoever runs then, as with Beam's own sampler. */
#ifndef TB_STAGE_STOPWATCH_H
#define TB_STAGE_STOPWATCH_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

/* The time of one activity in a bundle. Read it with tb_stopwatch_read. */
typedef struct tb_time_spent {
    int64_t ms;
} tb_time_spent;

/* Starts zeroed, but for `lock`. */
typedef struct tb_stopwatch {
    pthread_mutex_t *lock; /* Guards `since_ms` and the times. */
    tb_time_spent *_Atomic current;
    int64_t since_ms;
} tb_stopwatch;

/* From now on, time goes to `next`, or nowhere if that is NULL. Returns where it went before. For
 * the driving thread, which must not hold the lock. */
tb_time_spent *tb_stopwatch_switch(tb_stopwatch *watch, tb_time_spent *next);

/* From any thread, with the lock held. Includes the stretch that is under way. */
int64_t tb_stopwatch_read(const tb_stopwatch *watch, const tb_time_spent *spent);

#endif
