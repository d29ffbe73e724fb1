#include "rows/aggregate/plan.h"

#include "common/key.h"

/* Zeroed, and never NULL for lack of items. */
static void *new_array(tb_aggregate_plan *plan, size_t count, size_t item_size)
{
    return tb_arena_array(&plan->scope.arena, count + 1, item_size);
}

/* The output holds the keys until it is rewritten to read the results. */
static int32_t find_key(const tb_aggregate_plan *plan, const tb_expr *expr)
{
    tb_expr *const *keys = plan->exprs ? plan->exprs : plan->output.exprs;
    for (uint32_t i = 0; i < plan->key_count; i++)
        if (tb_expr_equal(keys[i], expr))
            return (int32_t)i;
    return -1;
}

/* Counts the aggregates in an output field, and refuses any input field outside them and the keys.
 */
static tb_status check_grouped(const tb_aggregate_plan *plan, const tb_expr *expr,
                               uint32_t *aggregates, tb_error *err)
{
    *aggregates += expr->kind == TB_EXPR_AGGREGATE;
    if (expr->kind == TB_EXPR_AGGREGATE || find_key(plan, expr) >= 0)
        return TB_OK;
    if (expr->kind == TB_EXPR_FIELD)
        return tb_expr_error(&plan->scope, expr->at, err,
                             "'%s' must be in group_by, or inside an aggregate such as any_value",
                             expr->name);
    for (uint32_t i = 0; i < expr->arg_count; i++)
        TB_TRY(check_grouped(plan, expr->args[i], aggregates, err));
    return TB_OK;
}

static tb_status compile_keys(tb_aggregate_plan *plan, tb_strings texts, tb_error *err)
{
    TB_TRY(tb_compile_option(&plan->output, &plan->scope, "group_by", texts, err));
    plan->key_count = plan->output.count;
    for (uint32_t i = 0; i < plan->key_count; i++) {
        const tb_field *key = &plan->output.fields[i];
        if (!tb_key_supports(&key->type))
            return tb_error_set(err, TB_INVALID, "cannot group by '%s': a MAP has no equality",
                                key->name);
    }
    return TB_OK;
}

static tb_status compile_fields(tb_aggregate_plan *plan, tb_strings texts, uint32_t *aggregates,
                                tb_error *err)
{
    plan->scope.allows_aggregates = true;
    plan->scope.aggregates_may_be_empty = plan->key_count == 0;
    for (size_t i = 0; i < texts.count; i++) {
        uint32_t checked = plan->output.count;
        tb_status status = tb_projection_add(&plan->output, &plan->scope, texts.items[i], err);
        for (; status == TB_OK && checked < plan->output.count; checked++)
            status = check_grouped(plan, plan->output.exprs[checked], aggregates, err);
        if (status != TB_OK)
            return tb_error_wrap(err, status, "fields[%zu]", i);
    }
    return plan->output.count ? TB_OK
                              : tb_error_set(err, TB_INVALID, "give group_by, fields or both");
}

/* Each of the next three adds what it is asked for unless the plan has it already. */

static uint32_t need_argument(tb_aggregate_plan *plan, tb_expr *expr)
{
    tb_expr **arguments = plan->exprs + plan->key_count;
    for (uint32_t i = 0; i < plan->argument_count; i++)
        if (tb_expr_equal(arguments[i], expr))
            return i;
    arguments[plan->argument_count] = expr;
    return plan->argument_count++;
}

static const tb_accumulator *need_accumulator(tb_aggregate_plan *plan, tb_aggregate aggregate,
                                              const tb_expr *call)
{
    uint32_t argument = need_argument(plan, call->args[0]);
    for (uint32_t i = 0; i < plan->accumulator_count; i++) {
        const tb_accumulator *known = &plan->accumulators[i];
        if (known->aggregate == aggregate && known->argument == argument &&
            known->distinct == call->distinct)
            return known;
    }
    plan->accumulators[plan->accumulator_count] =
        (tb_accumulator){aggregate, &call->args[0]->type, argument, call->distinct};
    return &plan->accumulators[plan->accumulator_count++];
}

static uint32_t need_result(tb_aggregate_plan *plan, const tb_expr *call)
{
    for (uint32_t i = 0; i < plan->result_count; i++)
        if (tb_expr_equal(plan->results[i].aggregate, call))
            return i;
    bool averages = call->aggregate == TB_AGGREGATE_AVG;
    tb_plan_result *result = &plan->results[plan->result_count];
    result->aggregate = call;
    result->accumulator =
        need_accumulator(plan, averages ? TB_AGGREGATE_SUM : call->aggregate, call);
    result->count = averages ? need_accumulator(plan, TB_AGGREGATE_COUNT, call) : NULL;
    return plan->result_count++;
}

/* A copy of `expr` that reads the row of keys and results; NULL when memory runs out. */
static tb_expr *over_results(tb_aggregate_plan *plan, const tb_expr *expr)
{
    tb_expr *copy = tb_arena_alloc(&plan->scope.arena, sizeof *copy);
    tb_expr **args = new_array(plan, expr->arg_count, sizeof *args);
    if (!copy || !args)
        return NULL;
    int32_t field = expr->kind == TB_EXPR_AGGREGATE
                        ? (int32_t)(plan->key_count + need_result(plan, expr))
                    : expr->kind == TB_EXPR_LITERAL ? -1
                                                    : find_key(plan, expr);
    if (field >= 0) {
        *copy = (tb_expr){.kind = TB_EXPR_FIELD, .type = expr->type, .field = (uint32_t)field};
        return copy;
    }
    *copy = *expr;
    copy->args = args;
    for (uint32_t i = 0; i < expr->arg_count; i++)
        if (!(args[i] = over_results(plan, expr->args[i])))
            return NULL;
    return copy;
}

/* A row of the keys, with room for more fields; NULL when memory runs out. */
static tb_field *new_key_fields(tb_aggregate_plan *plan, size_t more)
{
    tb_field *fields = new_array(plan, plan->key_count + more, sizeof *fields);
    for (uint32_t i = 0; fields && i < plan->key_count; i++)
        fields[i] = plan->output.fields[i];
    return fields;
}

static tb_status add_table_of_states(tb_aggregate_plan *plan, tb_error *err)
{
    tb_field *fields = new_key_fields(plan, (size_t)plan->accumulator_count * TB_MAX_STATE_CELLS);
    if (!fields)
        return tb_error_nomem(err);
    uint32_t count = plan->key_count;
    for (uint32_t i = 0; i < plan->accumulator_count; i++) {
        plan->accumulators[i].cell = count - plan->key_count;
        count += tb_accumulator_cells(&plan->accumulators[i], fields + count);
    }
    plan->tables[plan->table_count++] =
        (tb_plan_table){tb_nested_type(TB_ROW, fields, count), plan->key_count};
    return TB_OK;
}

static tb_status need_table_of_values(tb_aggregate_plan *plan, const tb_accumulator *accumulator,
                                      tb_error *err)
{
    for (uint32_t i = TB_STATES + 1; i < plan->table_count; i++)
        if (plan->tables[i].argument == accumulator->argument)
            return TB_OK;
    tb_field *fields = new_key_fields(plan, 1);
    if (!fields)
        return tb_error_nomem(err);
    uint32_t count = plan->key_count + 1;
    fields[count - 1] = (tb_field){"value", *accumulator->type};
    plan->tables[plan->table_count++] =
        (tb_plan_table){tb_nested_type(TB_ROW, fields, count), count, accumulator->argument};
    return TB_OK;
}

tb_status tb_aggregate_plan_init(tb_aggregate_plan *plan, tb_host *host, const tb_type *input,
                                 const tb_aggregate_options *options, tb_error *err)
{
    plan->scope = (tb_expr_scope){.host = host, .row = input};
    uint32_t aggregates = 0;
    TB_TRY(compile_keys(plan, options->group_by, err));
    TB_TRY(compile_fields(plan, options->fields, &aggregates, err));

    plan->exprs = new_array(plan, (size_t)plan->key_count + aggregates, sizeof *plan->exprs);
    plan->tables = new_array(plan, 1 + (size_t)aggregates, sizeof *plan->tables);
    plan->accumulators = new_array(plan, 2 * (size_t)aggregates, sizeof *plan->accumulators);
    plan->results = new_array(plan, aggregates, sizeof *plan->results);
    if (!plan->exprs || !plan->tables || !plan->accumulators || !plan->results)
        return tb_error_nomem(err);
    memcpy(plan->exprs, plan->output.exprs, plan->key_count * sizeof *plan->exprs);
    for (uint32_t i = 0; i < plan->output.count; i++)
        if (!(plan->output.exprs[i] = over_results(plan, plan->output.exprs[i])))
            return tb_error_nomem(err);

    TB_TRY(add_table_of_states(plan, err));
    for (uint32_t i = 0; i < plan->accumulator_count; i++)
        if (plan->accumulators[i].distinct)
            TB_TRY(need_table_of_values(plan, &plan->accumulators[i], err));
    return TB_OK;
}

void tb_aggregate_plan_deinit(tb_aggregate_plan *plan)
{
    tb_expr_scope_deinit(&plan->scope);
}
