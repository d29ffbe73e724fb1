/* The join's DoFns, and what passes between them. plugin.c shows how they connect.
 *
 * A parcel is a tag byte and then a block. A task's key is a byte of flags, and then whatever tells
 * it from other tasks. */
#ifndef TB_JOIN_STEPS_H
#define TB_JOIN_STEPS_H

#include <tiebeam/dofn.h>

#include "exchange/writer.h"
#include "join/layout.h"

enum {
    TB_PARCEL_SIDE = 1,
    TB_PARCEL_WITNESSES = 2
};

enum {
    TB_TASK_JUDGES_BOTH = 3, /* A bit for each side whose verdicts the task gives. */
    TB_TASK_UNSHUFFLED = 4,  /* No task: one parcel, to be joined to the broadcast side. */
    TB_TASK_JOINED = 8       /* No task: one block of output rows, with no tag. */
};

/* Rows to statistics, and to parcels that wait for the plan. */
extern const tb_dofn tb_join_measure_step;
enum {
    TB_MEASURE_STATISTICS,
    TB_MEASURE_PARCELS
};

/* A window's statistics to its plan, and to an empty parcel: some runners wait for ever on a side
 * input that has no element. */
extern const tb_dofn tb_join_plan_step;
enum {
    TB_PLAN_PLAN,
    TB_PLAN_EMPTY_PARCEL
};

/* Both sides' parcels to where the plan, their side input, sends them. As one step it feeds the
 * shuffle directly: a Flatten there would cost some runners another pass over the data. */
extern const tb_dofn tb_join_route_step;
enum {
    TB_ROUTE_SHUFFLED,
    TB_ROUTE_UNSHUFFLED,
    TB_ROUTE_BROADCAST
};

/* Rows to keyed parcels: by a fixed plan, or for merging windows by each row's own key. */
extern const tb_dofn tb_join_partition_step;
extern const tb_dofn tb_join_session_step;

/* Tasks to tasks: Flink and Spark cannot flatten a GroupByKey's output with a DoFn's. */
extern const tb_dofn tb_join_relay_step;

/* Tasks to output rows. The broadcast parcels, if the plan may have any, are its side input. */
extern const tb_dofn tb_join_match_step;

/* A table's rows to parcels; an impulse to an empty parcel; and rows, with those parcels as side
 * input, to output rows that keep their timestamps, windows and panes. */
extern const tb_dofn tb_join_table_step;
extern const tb_dofn tb_join_table_start_step;
extern const tb_dofn tb_join_lookup_step;

/* Every step's parameters: the side that it works on, and both inputs' types. */
TB_MUST_CHECK tb_status tb_join_params_write(tb_host *host, const tb_join_layout *layout, int side,
                                             tb_bytes *out, tb_error *err);
TB_MUST_CHECK tb_status tb_join_params_read(tb_context *ctx, tb_join_layout *layout, int *side,
                                            tb_error *err);

/* In the setup of a step that packs one side's rows: checks them, and skips unused fields. */
TB_MUST_CHECK tb_status tb_join_accept_rows(tb_context *ctx, const tb_join_side *side,
                                            tb_error *err);

/* Builds a parcel in the spare room of `parcel`, valid until the next call. */
TB_MUST_CHECK tb_status tb_join_parcel_wrap(tb_buffer *parcel, uint8_t tag, tb_bytes block,
                                            tb_value *out, tb_error *err);

/* Emits a task of one parcel, whose key is only its flags. */
TB_MUST_CHECK tb_status tb_join_emit_alone(tb_context *ctx, uint32_t output, uint8_t flags,
                                           tb_value parcel, tb_error *err);

static inline unsigned tb_join_task_flags(tb_value task)
{
    return task.items[0].size ? (uint8_t)task.items[0].data[0] : 0;
}

/* Reads an ITERABLE a page at a time. */
TB_MUST_CHECK tb_status tb_join_for_each(tb_context *ctx, tb_value iterable,
                                         tb_status (*visit)(void *self, tb_bytes, tb_error *),
                                         void *self, tb_error *err);

#endif
