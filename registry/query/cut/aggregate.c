/* Aggregates. If all of an operator's can be merged, each task first aggregates its own rows, which
 * also takes care of hot groups. Otherwise the rows themselves are shuffled. */
#include "query/cut/cut.h"
#include "query/plan/lexer.h"

#define COUNTS "count count_star"
#define MERGED_BY_THEMSELVES "sum min max bool_and bool_or bit_and bit_or bit_xor"
/* Only those that tests compare with DuckDB: it exports some states that do not merge. */
#define MERGED_BY_STATE                                                                       \
    "avg mean favg fsum kahan_sum sumkahan product count_if countif stddev stddev_samp "      \
    "stddev_pop variance var_samp var_pop sem skewness kurtosis kurtosis_pop corr covar_pop " \
    "covar_samp regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx "   \
    "regr_sxy regr_syy approx_count_distinct approx_quantile"
/* These are too, but which row they take may depend on the order of the rows. */
#define CHOOSERS                                                                  \
    "first last any_value arbitrary arg_min arg_max argmin argmax min_by max_by " \
    "arg_min_null arg_max_null arg_min_nulls_last arg_max_nulls_last"

static const char *name_of(tb_term call)
{
    return tb_json_text(call.syntax, "function_name");
}

static bool has_own_order(tb_term call)
{
    return tb_part(tb_part(call.syntax, "order_bys"), "orders") != NULL;
}

static bool follows_input_order(const tb_operator *op)
{
    for (size_t i = 0; i < op->terms.count; i++)
        if (!has_own_order(op->terms.items[i]) &&
            !tb_is_one_of(name_of(op->terms.items[i]),
                          COUNTS " " MERGED_BY_THEMSELVES " " MERGED_BY_STATE))
            return true;
    return false;
}

/* An aggregate in two phases. */
typedef struct phases {
    tb_selection partial;
    tb_selection merge;
} phases;

static bool has_state(tb_planner *p, tb_term exported)
{
    const char *query = tb_format(p, "DESCRIBE SELECT %s FROM (%s)", exported.sql,
                                  tb_attributes_prototype(p, exported.uses));
    tb_failure failure;
    return tb_try_asking(p, query, NULL, 0, NULL, &failure);
}

/* What a partial aggregate, which has no state of its own, gives for one row. */
static tb_term aggregate_one_row(tb_planner *p, tb_term call, const tb_attribute *partial)
{
    const json_t *argument = tb_syntax_argument(call.syntax, 0),
                 *filter = tb_part(call.syntax, "filter");
    const char *value = argument ? tb_term_of(p, argument).sql : "1";
    if (argument && tb_is_one_of(name_of(call), COUNTS))
        value = tb_format(p, "(%s) IS NOT NULL", value);
    if (filter)
        value = tb_format(p, "CASE WHEN %s THEN %s END", tb_term_of(p, filter).sql, value);
    return (tb_term){tb_format(p, "CAST(%s AS %s)", value, partial->type)};
}

static bool split(tb_planner *p, tb_term call, const tb_attribute *result, phases *into)
{
    const char *name = name_of(call);
    if (has_own_order(call) || json_is_true(tb_part(call.syntax, "distinct")) ||
        json_is_true(tb_part(call.syntax, "export_state")))
        return false;
    const char *before = "coalesce(sum(", *after = "), 0)";
    if (tb_is_one_of(name, MERGED_BY_STATE " " CHOOSERS)) {
        call = tb_term_of(p, tb_syntax_with(p, call.syntax, "export_state", json_true()));
        if (!has_state(p, call))
            return false;
        into->partial.may_skip_merging = false;
        before = "finalize(combine_aggr(", after = "))";
    } else if (tb_is_one_of(name, MERGED_BY_THEMSELVES) && !tb_syntax_argument(call.syntax, 1)) {
        before = tb_format(p, "%s(", name), after = ")";
    } else if (!tb_is_one_of(name, COUNTS)) {
        return false;
    }
    tb_attribute *partial = tb_terms_define(p, tb_terms_of(p, call)).items[0];
    if (json_is_true(tb_part(call.syntax, "export_state"))) {
        partial->state_call = call.sql;
        partial->state_uses = call.uses;
    }
    TB_PUSH(p, &into->partial.terms, call);
    TB_PUSH(p, &into->partial.made, partial);
    if (into->partial.may_skip_merging)
        TB_PUSH(p, &into->partial.unmerged, aggregate_one_row(p, call, partial));
    TB_PUSH(
        p, &into->merge.terms,
        (tb_term){tb_format(p, "CAST(%s%s%s AS %s)", before, partial->name, after, result->type),
                  .label = call.label});
    return true;
}

/* See tree/grouping.c. */
static void add_seeds(tb_planner *p, tb_flow *flow, const tb_operator *op)
{
    for (size_t i = 0; i < op->grouping.empty_sets.count; i++) {
        tb_texts items = {0};
        for (size_t j = 0; j < flow->attributes.count; j++) {
            const tb_attribute *attribute = flow->attributes.items[j];
            const char *value =
                attribute == op->grouping.set_number
                    ? tb_format(p, "CAST(%zu AS BIGINT)", op->grouping.empty_sets.items[i])
                    : attribute->prototype;
            TB_PUSH(p, &items, tb_format(p, "%s AS %s", value, attribute->name));
        }
        const char *seed = tb_format(p, "SELECT %s", tb_joined(p, items, ", "));
        if (flow->is_single) {
            tb_branch *branch = flow->branches.items[0];
            branch->table = tb_branch_define(p, branch, NULL,
                                             tb_format(p, "SELECT %s FROM %s UNION ALL %s",
                                                       tb_attributes_names(p, flow->attributes),
                                                       branch->table, seed));
        } else {
            tb_flow row = tb_flow_local(p, seed, flow->attributes);
            tb_flow_unite(p, flow, &row);
        }
    }
}

static const char *describe(tb_planner *p, const char *verb, const tb_operator *op)
{
    return tb_format(p, "%s %s%s%s", verb, tb_terms_labels(p, op->terms, ", "),
                     !op->keys.count   ? ""
                     : op->terms.count ? " by "
                                       : "by ",
                     tb_attributes_labels(p, op->keys));
}

tb_flow tb_cut_aggregate(tb_planner *p, tb_operator *op)
{
    tb_operator *input = op->inputs.items[0];
    tb_flow flow = tb_cut(p, input, follows_input_order(op));
    add_seeds(p, &flow, op);
    const char *tail =
        tb_format(p, "GROUP BY %s", op->keys.count ? tb_attributes_names(p, op->keys) : "()");
    phases two = {
        {.kept = op->keys,
         .tail = tail,
         .note = describe(p, "partial aggregate", op),
         .is_partial = true,
         .may_skip_merging = op->keys.count > 0},
        {.kept = op->needed, .made = op->made, .tail = tail, .note = describe(p, "aggregate", op)}};

    const char *reason = flow.order.count ? "an aggregate follows the order of a subquery" : NULL;
    bool is_grouped = tb_flow_is_grouped(&flow, op->keys);
    for (size_t i = 0; !is_grouped && !reason && i < op->terms.count; i++)
        if (!split(p, op->terms.items[i], op->made.items[i], &two))
            reason = tb_format(p, "%s needs all the rows", op->terms.items[i].label);
    if (is_grouped || reason)
        two.merge.terms = op->terms;
    else
        tb_flow_select(p, &flow, two.partial);
    tb_flow_group(p, &flow, input, op->keys,
                  reason ? reason : "an aggregate with no GROUP BY merges the partial ones");
    tb_flow_select(p, &flow, two.merge);
    flow.is_sorted = false;
    return flow;
}
