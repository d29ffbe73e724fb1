/* A function that runs on a stack of its own, and on the thread that resumes it. It lets DuckDB,
 * which pulls its rows, wait for a DoFn to be pushed them. */
#ifndef TB_QUERY_FIBER_H
#define TB_QUERY_FIBER_H

#include <stdbool.h>
#include <tiebeam/error.h>

typedef struct tb_fiber tb_fiber;

/* The body does not begin until it is resumed. */
TB_MUST_CHECK tb_status tb_fiber_new(void (*body)(void *self), void *self, tb_fiber **out,
                                     tb_error *err);

/* Its body must have returned, or not begun. */
void tb_fiber_free(tb_fiber *fiber);

/* Runs the body until it pauses, or else returns, which gives false. */
bool tb_fiber_resume(tb_fiber *fiber);

/* From within the body. */
void tb_fiber_pause(tb_fiber *fiber);

#endif
