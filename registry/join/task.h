/* A hash join of blocks that arrive in any order, within a memory limit. After a failure, a task
 * can only be freed. */
#ifndef TB_JOIN_TASK_H
#define TB_JOIN_TASK_H

#include "join/matcher.h"

typedef struct tb_join_task tb_join_task;

/* See tb_matcher_init. */
TB_MUST_CHECK tb_status tb_join_task_new(const tb_join_layout *layout, const bool *is_read,
                                         tb_join_sink sink, tb_join_task **out, tb_error *err);
void tb_join_task_free(tb_join_task *task);

/* Forgets every row, and sets the limit for the next ones. */
TB_MUST_CHECK tb_status tb_join_task_reset(tb_join_task *task, uint64_t memory_limit_bytes,
                                           tb_error *err);

TB_MUST_CHECK tb_status tb_join_task_add(tb_join_task *task, int side, bool are_bare_keys,
                                         tb_bytes block, tb_error *err);

/* Outputs every pair, and the rows kept alone of each side whose bit is set in `owned_sides`. */
TB_MUST_CHECK tb_status tb_join_task_run(tb_join_task *task, unsigned owned_sides, tb_error *err);

/* The other way to use a task, for a broadcast: add the blocks of one side, pin it, and then send
 * any amount of the other side past it. That side is joined at once if the pinned
 * one fits in memory, and otherwise by the next tb_join_task_drain. */
TB_MUST_CHECK tb_status tb_join_task_pin(tb_join_task *task, int side, tb_error *err);
TB_MUST_CHECK tb_status tb_join_task_send_rows(tb_join_task *task, const tb_value *rows,
                                               size_t count, tb_error *err);
TB_MUST_CHECK tb_status tb_join_task_drain(tb_join_task *task, tb_error *err);

/* For a caller that looks rows up in a pinned side that fits, by itself, and counts them. */
const tb_matcher *tb_join_task_matcher(const tb_join_task *task);
void tb_join_task_count_rows(tb_join_task *task, size_t count);

/* Whether the pinned side did not fit, so that rows sent past it wait for a drain. */
bool tb_join_task_defers(const tb_join_task *task);

/* The fields that a side's rows must have. */
const bool *tb_join_task_columns(const tb_join_task *task, int side);

typedef struct tb_join_usage {
    uint64_t input_rows;
    uint64_t spilled_bytes;
} tb_join_usage;

/* Since the last call. */
tb_join_usage tb_join_task_take_usage(tb_join_task *task);

#endif
