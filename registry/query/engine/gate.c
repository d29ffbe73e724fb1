#include "query/engine/gate.h"

static _Thread_local tb_gate *own;

void tb_gate_use(tb_gate *gate)
{
    own = gate;
}

bool tb_gate_enter(void)
{
    if (own)
        pthread_mutex_lock(&own->lock);
    return !own || !own->is_closed;
}

void tb_gate_leave(void)
{
    if (own)
        pthread_mutex_unlock(&own->lock);
}
