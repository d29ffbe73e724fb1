/* Beam's expansion service without its transport: serialised messages in and out. Any number of
 * threads may use one expander. */
#ifndef TB_EXPANSION_EXPANSION_H
#define TB_EXPANSION_EXPANSION_H

#include "plugin/registry.h"

/* Its members are borrowed. */
typedef struct tb_expander {
    const tb_registry *registry;
    tb_bytes environment; /* From tb_environment_pack. Every leaf runs in it. */
    bool holds_secrets;   /* This process runs the leaves, so they need only handles to secrets. */
} tb_expander;

/* Appends the ExpansionResponse to an ExpansionRequest. A fault in the request becomes the
 * response's `error`, and its kind is returned; only a lack of memory shows in tb_buffer_check. */
tb_status tb_expand(const tb_expander *expander, tb_bytes request, tb_buffer *response);

/* Appends a DiscoverSchemaTransformResponse, and fails in the same way. Python is given other
 * types for some options, so that it sends them as they were written. */
void tb_discover(const tb_registry *registry, bool for_python, tb_buffer *response);

#endif
