#include "rows/aggregate/results.h"

#include "common/print.h"

static const char *sum_type_text(tb_kind summand)
{
    if (summand == TB_FLOAT || summand == TB_DOUBLE)
        return "DOUBLE";
    return summand == TB_DECIMAL ? "DECIMAL"
                                 : "BIGINT (cast its argument to DECIMAL(38,0) or DOUBLE)";
}

static tb_status overflow(const tb_groups *groups, const tb_expr *aggregate, const tb_value *keys,
                          tb_error *err)
{
    tb_type key_row = tb_nested_type(TB_ROW, groups->keys, groups->key_count);
    tb_buffer group = {0};
    if (key_row.field_count) {
        tb_buffer_printf(&group, ", in the group ");
        tb_print_json(&key_row, tb_nested(keys, key_row.field_count), &group);
    }
    tb_error_format(err, "overflow: `%.*s` does not fit in a %s%s", (int)aggregate->source.size,
                    aggregate->source.data, sum_type_text(aggregate->args[0]->type.kind),
                    tb_buffer_text(&group));
    tb_buffer_deinit(&group);
    return TB_INVALID;
}

/* Fills `row` with a group's keys and results. `decimals` has room for each result. */
static tb_status finish_group(const tb_aggregate_plan *plan, const tb_groups *groups,
                              uint32_t group, tb_value *row, tb_decimal *decimals, tb_error *err)
{
    const tb_value *cells = tb_group_cells(groups, group);
    const tb_value *states = cells + plan->key_count;
    memcpy(row, cells, plan->key_count * sizeof *row);
    for (uint32_t i = 0; i < plan->result_count; i++) {
        const tb_plan_result *result = &plan->results[i];
        tb_value *out = &row[plan->key_count + i];
        if (result->count ? !tb_accumulator_average(result->accumulator, result->count, states, out)
                          : !tb_accumulator_result(result->accumulator, states, &decimals[i], out))
            return overflow(groups, result->aggregate, cells, err);
    }
    return TB_OK;
}

tb_status tb_emit_results(tb_context *ctx, const tb_aggregate_plan *plan, const tb_groups *groups,
                          tb_evaluation *scratch, tb_evaluation *output, tb_error *err)
{
    size_t width = plan->key_count + plan->result_count;
    for (uint32_t done = 0; done < groups->count; done += TB_BATCH_ROWS) {
        size_t count = tb_evaluation_start(scratch, NULL, groups->count - done).count;
        tb_value *rows = tb_evaluation_alloc(scratch, count * (width + 1) * sizeof *rows);
        tb_decimal *decimals =
            tb_evaluation_alloc(scratch, count * plan->result_count * sizeof *decimals);
        if (!rows || !decimals)
            return tb_error_nomem(err);
        for (size_t i = 0; i < count; i++) {
            tb_value *cells = rows + count + i * width;
            rows[i] = tb_nested(cells, width);
            TB_TRY(finish_group(plan, groups, done + (uint32_t)i, cells,
                                decimals + i * plan->result_count, err));
        }
        tb_selection all = tb_evaluation_start(output, rows, count);
        tb_batch batch =
            tb_batch_here(ctx, tb_projection_evaluate(&plan->output, output, all), count);
        TB_TRY(tb_evaluation_check(output, err));
        TB_TRY(tb_emit_batch(ctx, 0, &batch, err));
    }
    return TB_OK;
}
