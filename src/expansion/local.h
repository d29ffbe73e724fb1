/* Expanding a transform outside any pipeline, for the command line. */
#ifndef TB_EXPANSION_LOCAL_H
#define TB_EXPANSION_LOCAL_H

#include "expansion/expansion.h"
#include "plugin/options.h"
#include "proto/expansion.pb-c.h"

/* Begins every id of a local expansion, so that a shim can put its own namespace there. */
#define TB_LOCAL_NAMESPACE "@@@@@@@TIEBEAM_NAMESPACE@@@@@@@@"

/* An input with the default trigger and no allowed lateness. */
typedef struct tb_local_input {
    const char *tag;
    tb_type type;
    tb_window_fn window_fn;
    bool unbounded;
} tb_local_input;

typedef struct tb_local_call {
    const tb_entry *entry;
    tb_config config; /* From tb_options_parse. */
    const tb_local_input *inputs;
    size_t input_count;
} tb_local_call;

/* The response lives in `arena`, and its `error` is empty. Each transform in its components comes
 * after those whose outputs it reads, and a composite comes before its parts. An expander with an
 * empty environment gives leaves that only this process can run. */
TB_MUST_CHECK tb_status tb_expand_local(const tb_expander *expander, const tb_local_call *call,
                                        tb_arena *arena, Beam__ExpansionResponse **out,
                                        tb_error *err);

/* Appends a precompiled expansion, in the format of docs/precompiled.md. Every secret must be a
 * reference. */
TB_MUST_CHECK tb_status tb_expand_precompiled(const tb_registry *registry,
                                              const tb_local_call *call, tb_buffer *out,
                                              tb_error *err);

/* Appends the expansion that this release gives for the transform, options and inputs of a
 * precompiled one. Fails if an output would change. */
TB_MUST_CHECK tb_status tb_upgrade_precompiled(const tb_registry *registry, tb_bytes file,
                                               tb_buffer *out, tb_error *err);

#endif
