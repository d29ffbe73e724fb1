#include "rpc/places.h"

tb_claim tb_places_claim(tb_places *places, tb_waiter *waiter)
{
    pthread_mutex_lock(&places->lock);
    size_t earlier = places->claims;
    tb_claim claim = earlier < places->place_count                         ? TB_CLAIM_GRANTED
                     : earlier < places->place_count + places->max_waiting ? TB_CLAIM_QUEUED
                                                                           : TB_CLAIM_REFUSED;
    places->claims += claim != TB_CLAIM_REFUSED;
    if (claim == TB_CLAIM_QUEUED) {
        waiter->next = NULL;
        *(places->first ? &places->last->next : &places->first) = waiter;
        places->last = waiter;
    }
    pthread_mutex_unlock(&places->lock);
    return claim;
}

tb_waiter *tb_places_release(tb_places *places)
{
    pthread_mutex_lock(&places->lock);
    places->claims--;
    tb_waiter *next = places->first;
    if (next)
        places->first = next->next;
    pthread_mutex_unlock(&places->lock);
    return next;
}
