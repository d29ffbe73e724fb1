#include "delta/steps.h"

tb_status tb_delta_step_setup(void *step, tb_context *ctx, tb_error *err)
{
    return tb_delta_table_init(&((tb_delta_step *)step)->table, ctx->host, ctx->options, err);
}

void tb_delta_step_teardown(void *opaque)
{
    tb_delta_step *step = opaque;
    tb_delta_snapshot_deinit(&step->snapshot);
    tb_delta_table_deinit(&step->table);
}

tb_status tb_delta_step_done(tb_delta_step *step, tb_status status, tb_error *err)
{
    tb_delta_snapshot_deinit(&step->snapshot);
    tb_arena_reset(&step->table.arena);
    return tb_delta_blame(&step->table, status, err);
}

tb_status tb_delta_expand_step(tb_graph *graph, const char *name, const tb_dofn *dofn,
                               const char *schema, tb_error *err)
{
    tb_par_do_spec spec = {dofn};
    TB_TRY(tb_storage_check(graph->host, ((const tb_delta_location *)graph->options)->path, err));
    TB_TRY(tb_parse_schema(graph->host, schema, &spec.output_type, err));
    tb_set_output(graph, "output", tb_par_do(graph, name, tb_impulse(graph, "Start"), &spec));
    return TB_OK;
}

tb_status tb_delta_emit_row_take(tb_context *ctx, json_t *row, tb_error *err)
{
    tb_arena arena = {0};
    tb_value value;
    tb_status status = row && tb_json_to_value(&ctx->output_types[0], row, &arena, &value)
                           ? tb_emit(ctx, value, err)
                           : tb_error_nomem(err);
    tb_arena_deinit(&arena);
    json_decref(row);
    return status;
}
