/* An expansion cut into rounds. Each round is one fused stage, and begins when those before it have
 * ended; only a GroupByKey or a side input calls for another. */
#ifndef TB_DIRECT_PLAN_H
#define TB_DIRECT_PLAN_H

#include "base/table.h"
#include "data/windowed.h"
#include "expansion/messages.h"
#include "proto/bundle.pb-c.h"
#include "proto/expansion.pb-c.h"

/* A PCollection. */
typedef struct tb_flow {
    const char *id;
    const Beam__PCollection *collection;
    const char *coder_id;
    const tb_coder *coder; /* Windowed. */
    const Beam__Coder *coder_message;
    bool merges_windows;
    size_t round;            /* The first in which it is available. */
    size_t due_round;        /* The last in which it may be computed, or SIZE_MAX. */
    size_t last_round;       /* That reads what is stored. */
    bool is_computed;        /* By an operator of that round. */
    struct tb_flow *grouped; /* The input of the GroupByKey that gives it, if one does. */
    tb_buffer stored;
} tb_flow;

typedef enum tb_port_kind {
    TB_PORT_LOAD,   /* A source of a stored flow. */
    TB_PORT_RESUME, /* A source of a splittable DoFn's residuals. */
    TB_PORT_STORE,
    TB_PORT_OUTPUT,
} tb_port_kind;

/* A data source or sink. */
typedef struct tb_port {
    tb_port_kind kind;
    size_t round;
    tb_flow *flow;
    const char *name;    /* An output's tag, or the id of the step that resumes. */
    tb_buffer residuals; /* Waiting to resume. */
} tb_port;

typedef struct tb_planned_step {
    size_t round;
    const Beam__PTransform *transform;
    const Beam__ParDoPayload *pardo; /* NULL in other steps. */
} tb_planned_step;

/* Tables are by id. Steps come after those that feed them. */
typedef struct tb_plan {
    tb_draft draft;
    const Beam__Components *components;
    Beam__ProcessBundleDescriptor shared; /* The coders and windowing strategies. */
    tb_table flows;
    tb_table steps;
    tb_table ports;
    size_t round_count;
} tb_plan;

/* `plan` is zeroed. Deinit it even after a failure. */
TB_MUST_CHECK tb_status tb_plan_init(tb_plan *plan, const Beam__ExpansionResponse *expansion,
                                     tb_arena *arena, tb_error *err);
void tb_plan_deinit(tb_plan *plan);

/* The value of `key`, added as `size` zeroed bytes of the plan's arena if new; or NULL. */
void *tb_plan_entry(tb_plan *plan, tb_table *table, tb_bytes key, size_t size);

TB_MUST_CHECK tb_status tb_plan_coder(tb_plan *plan, const char *id, const tb_coder **out,
                                      tb_error *err);

/* The serialised ProcessBundleDescriptor of a round, in `arena`. */
TB_MUST_CHECK tb_status tb_plan_descriptor(tb_plan *plan, size_t round, tb_arena *arena,
                                           tb_bytes *out, tb_error *err);

#endif
