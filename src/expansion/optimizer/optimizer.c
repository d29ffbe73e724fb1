#include "expansion/optimizer/optimizer.h"

#include "expansion/builder.h"
#include "expansion/optimizer/dataflow.h"
#include "expansion/urns.h"

static tb_status list_changes(tb_dataflow *graph, Beam__Components *changes, tb_error *err)
{
    tb_draft *draft = &graph->draft;
    for (size_t i = 0; i < graph->step_count; i++) {
        tb_primitive *step = graph->steps[i];
        if (!step->is_changed)
            continue;
        TB_TRY(tb_leaf_spec(draft, TB_DOFN_URN, step->leaf, &step->payload->do_fn, err));
        TB_TRY(tb_draft_check(draft, err));
        step->transform->spec =
            tb_draft_spec(draft, TB_URN_PARDO, tb_draft_pack(draft, step->payload));
        tb_draft_put(draft, changes, "transforms", step->id, step->transform);
    }
    return tb_draft_check(draft, err);
}

static tb_status run_passes(tb_dataflow *graph, const Beam__ExpansionRequest *request,
                            Beam__Components *changes, tb_error *err)
{
    TB_TRY(tb_dataflow_load(graph, request->components, err));
    tb_prune_fields(graph);
    tb_bytes mode = tb_proto_bytes(request->transform->spec->payload);
    bool may_rewire = tb_bytes_equal(mode, tb_key(TB_OPTIMIZE_REWIRE));
    if (may_rewire) {
        tb_hoist_side_inputs(graph);
        tb_keep_partitions(graph);
    }
    if (may_rewire || tb_bytes_equal(mode, tb_key(TB_OPTIMIZE_ADD_INPUTS)))
        tb_break_stage_cycles(graph);
    TB_TRY(tb_draft_check(&graph->draft, err));
    return list_changes(graph, changes, err);
}

tb_status tb_optimize(Beam__ExpansionRequest *request, tb_arena *arena,
                      Beam__ExpansionResponse **out, tb_error *err)
{
    *out = tb_proto_new(&beam__expansion_response__descriptor, arena);
    Beam__Components *changes = tb_proto_new(&beam__components__descriptor, arena);
    if (!*out || !changes)
        return tb_error_nomem(err);
    (*out)->components = changes;
    (*out)->transform = request->transform;
    tb_dataflow graph = {{arena}};
    tb_status status = run_passes(&graph, request, changes, err);
    tb_dataflow_deinit(&graph);
    return status;
}
