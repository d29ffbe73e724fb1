/* DuckDB cannot be stopped within one call of a function, so an expansion that runs out of time
 * leaves its planning thread behind. A gate keeps that thread from the host, which is then gone. */
#ifndef TB_QUERY_GATE_H
#define TB_QUERY_GATE_H

#include <pthread.h>
#include <stdbool.h>

typedef struct tb_gate {
    pthread_mutex_t lock; /* Recursive. */
    bool is_closed;
} tb_gate;

/* Gives this thread a gate. One with none may always enter. */
void tb_gate_use(tb_gate *gate);

/* The gate stays as it is until it is left. False if it is closed, but leave it all the same. */
bool tb_gate_enter(void);
void tb_gate_leave(void);

#endif
