/* What can be decided only once a pipeline is whole. Just before it runs, a shim sends its
 * transforms in an ExpansionRequest with this URN, and gets back those that should change. */
#ifndef TB_EXPANSION_OPTIMIZER_H
#define TB_EXPANSION_OPTIMIZER_H

#include <tiebeam/arena.h>
#include <tiebeam/error.h>

#include "proto/expansion.pb-c.h"

#define TB_OPTIMIZE_URN "tiebeam:optimize:v1"
/* The payload by which a shim allows more than leaves' payloads to change, and vouches that its
 * runner fuses a chain of our steps. */
#define TB_OPTIMIZE_REWIRE "rewire"
/* The payload by which it allows only that a leaf gains a side input. */
#define TB_OPTIMIZE_ADD_INPUTS "add_inputs"

/* Changes the request. The response lives in `arena`, and points into the request. */
TB_MUST_CHECK tb_status tb_optimize(Beam__ExpansionRequest *request, tb_arena *arena,
                                    Beam__ExpansionResponse **out, tb_error *err);

#endif
