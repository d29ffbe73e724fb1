/* Clocks, and waiting. Safe from any thread. */
#ifndef TB_UTIL_CLOCK_H
#define TB_UTIL_CLOCK_H

#include <stdint.h>

/* Since 1970. It may step back. */
int64_t tb_clock_wall_ms(void);
/* For measuring how long something takes. */
int64_t tb_clock_steady_ms(void);

/* A signal may cut it short. */
void tb_clock_sleep_ms(int64_t duration_ms);

#endif
