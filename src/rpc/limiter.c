#include "rpc/limiter.h"

tb_claim tb_limiter_claim(tb_limiter *limiter, tb_waiter *waiter)
{
    pthread_mutex_lock(&limiter->lock);
    size_t earlier = limiter->claims;
    tb_claim claim = earlier < limiter->slot_count                          ? TB_CLAIM_GRANTED
                     : earlier < limiter->slot_count + limiter->max_waiting ? TB_CLAIM_QUEUED
                                                                            : TB_CLAIM_REFUSED;
    limiter->claims += claim != TB_CLAIM_REFUSED;
    if (claim == TB_CLAIM_QUEUED) {
        waiter->next = NULL;
        *(limiter->first ? &limiter->last->next : &limiter->first) = waiter;
        limiter->last = waiter;
    }
    pthread_mutex_unlock(&limiter->lock);
    return claim;
}

tb_waiter *tb_limiter_release(tb_limiter *limiter)
{
    pthread_mutex_lock(&limiter->lock);
    limiter->claims--;
    tb_waiter *next = limiter->first;
    if (next)
        limiter->first = next->next;
    pthread_mutex_unlock(&limiter->lock);
    return next;
}
