/* Limits how many calls run at once: some slots, and a bounded queue of those who wait for one.
 * Safe from any thread. */
#ifndef TB_RPC_LIMITER_H
#define TB_RPC_LIMITER_H

#include <pthread.h>
#include <stddef.h>

/* The first member of whatever waits. */
typedef struct tb_waiter {
    struct tb_waiter *next;
} tb_waiter;

/* Starts zeroed, but for the two limits. */
typedef struct tb_limiter {
    size_t slot_count;
    size_t max_waiting;
    pthread_mutex_t lock;
    size_t claims; /* Those with a slot, and those who wait. */
    tb_waiter *first;
    tb_waiter *last;
} tb_limiter;

typedef enum tb_claim {
    TB_CLAIM_GRANTED,
    TB_CLAIM_QUEUED,
    TB_CLAIM_REFUSED
} tb_claim;

tb_claim tb_limiter_claim(tb_limiter *limiter, tb_waiter *waiter);

/* Gives up a slot. Returns the waiter who has it now, or NULL. */
tb_waiter *tb_limiter_release(tb_limiter *limiter);

#endif
