/* Stops a value that the SDK on the other side of a source or sink would change, or may have.
 *
 * A stage cannot see who reads its outputs. But an expansion starts with a step that always fuses
 * wherever such a value may come in, so a collection of the SDK's own that reaches the runner is on
 * its way to a step that is not Tiebeam's. */
#ifndef TB_STAGE_SDK_BOUNDARY_H
#define TB_STAGE_SDK_BOUNDARY_H

#include "operator.h"

typedef struct tb_sdk_boundary {
    unsigned inexact; /* Of tb_inexact; 0 when there is nothing to check. */
    bool is_inbound;
    const tb_coder *coder; /* The port's, but keeping each decimal's digits as they were sent. */
} tb_sdk_boundary;

/* `port` is a data source or sink. */
TB_MUST_CHECK tb_status tb_sdk_boundary_init(tb_sdk_boundary *boundary, tb_operator *port,
                                             tb_error *err);

/* `elements` are whole, in the port's coder. */
TB_MUST_CHECK tb_status tb_sdk_boundary_check(const tb_sdk_boundary *boundary, tb_bytes elements,
                                              tb_error *err);

#endif
