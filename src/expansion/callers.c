/* Steps that only one SDK's pipelines need. */
#include "data/inexact.h"
#include "expansion/builder.h"

/* Only Python's namespaces begin so. Java's have a capital, and Go's are random letters. */
bool tb_caller_is_python(const tb_place *place)
{
    return strncmp(tb_place_subgraph(place)->namespace, "external_", strlen("external_")) == 0;
}

/* Go calls every external transform so, unless the shim names it. */
static bool caller_is_stock_go(const Beam__ExpansionRequest *request)
{
    return strcmp(request->transform->unique_name, "External") == 0;
}

/* Workers stop a value that the SDK would change, where one of its collections reaches the runner.
 * A plain step fuses with the Tiebeam step before it, so a value that passes between them never
 * does. */
tb_status tb_caller_take(const tb_place *place, const Beam__ExpansionRequest *request,
                         tb_node **input, tb_error *err)
{
    unsigned inexact = tb_inexact_parts(&(*input)->collection.type);
    if (inexact & TB_INEXACT_IN_PYTHON && tb_caller_is_python(place))
        return tb_step_identity(place, "Take", *input, NULL, input, err);
    if (inexact & TB_INEXACT_SMALLINT && caller_is_stock_go(request))
        return tb_step_identity(place, TB_FROM_GO_STEP, *input, NULL, input, err);
    return TB_OK;
}

tb_status tb_caller_give(const tb_place *place, const Beam__ExpansionRequest *request,
                         tb_node **output, tb_error *err)
{
    unsigned inexact = tb_inexact_parts(&(*output)->collection.type);
    if (inexact & TB_INEXACT_SMALLINT && caller_is_stock_go(request))
        return tb_step_identity(place, TB_TO_GO_STEP, *output, (*output)->coder, output, err);
    /* Inside the transform, others may read the same collection across a shuffle. */
    if (inexact & TB_INEXACT_IN_PYTHON && tb_caller_is_python(place))
        return tb_step_identity(place, "Give", *output, (*output)->coder, output, err);
    return TB_OK;
}

/* FnApiRunner runs a stage that has no step of its own in any environment, which may be Python's.
 */
tb_status tb_caller_keep_out(const tb_place *place, tb_node **node, tb_error *err)
{
    if ((*node)->meets_runner_step && tb_caller_is_python(place) &&
        tb_inexact_parts(&(*node)->collection.type) & TB_INEXACT_IN_PYTHON)
        return tb_step_identity(place, "Keep", *node, NULL, node, err);
    return TB_OK;
}
