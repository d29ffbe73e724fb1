/* The operators that have one input, but for aggregates. */
#include "query/cut/cut.h"

#include <inttypes.h>

#include "query/plan/lexer.h"

enum {
    TINY_ROWS = 10000
};

bool tb_is_tiny(const tb_planner *p, const tb_operator *op)
{
    return op->size.rows <= TINY_ROWS &&
           tb_operator_bytes(op, op->needed) < (double)p->options->broadcast_threshold_bytes;
}

static tb_flow cut_local(tb_planner *p, const tb_operator *op, bool keeps_order)
{
    tb_flow flow = tb_flow_local(p, tb_format(p, "FROM %s", op->sql), op->needed);
    flow.is_single = keeps_order || tb_is_tiny(p, op);
    return flow;
}

static void select_terms(tb_planner *p, tb_flow *flow, const tb_operator *op, const char *verb)
{
    const char *labels = tb_terms_labels(p, op->terms, ", ");
    tb_flow_select(p, flow,
                   (tb_selection){.kept = op->needed,
                                  .terms = op->terms,
                                  .made = op->made,
                                  .note = *labels ? tb_format(p, "%s %s", verb, labels) : NULL});
}

/* Tells a window under `rank <= n` so, if ranks are all that it computes. */
static void find_wanted_rank(tb_planner *p, const tb_operator *filter)
{
    tb_operator *window = filter->inputs.items[0];
    while (window->kind == TB_OP_PROJECT)
        window = window->inputs.items[0];
    if (window->kind != TB_OP_WINDOW || window->terms.count != 1 || window->is_volatile ||
        !tb_is_one_of(tb_json_text(window->terms.items[0].syntax, "function_name"),
                      "row_number rank dense_rank") ||
        tb_part(window->terms.items[0].syntax, "arg_orders"))
        return;
    for (size_t i = 0; i < filter->terms.count; i++) {
        const json_t *test = filter->terms.items[i].syntax;
        int64_t rank;
        if (tb_is_one_of(tb_syntax_comparator(test), "= < <=") &&
            tb_syntax_attribute(p, tb_part(test, "left")) == window->made.items[0] &&
            tb_syntax_integer(tb_part(test, "right"), &rank))
            window->wanted_rank = rank;
    }
}

static tb_flow cut_filter(tb_planner *p, tb_operator *op, bool keeps_order)
{
    find_wanted_rank(p, op);
    tb_flow flow = tb_cut(p, op->inputs.items[0], keeps_order);
    tb_flow_filter(p, &flow, op->terms, op->needed);
    return flow;
}

static tb_flow cut_project(tb_planner *p, tb_operator *op, bool keeps_order)
{
    tb_flow flow = tb_cut(p, op->inputs.items[0], keeps_order);
    if (op->kind == TB_OP_UNNEST && flow.order.count)
        tb_flow_group(p, &flow, op->inputs.items[0], (tb_attributes){0},
                      "an ordered subquery is unnested in order");
    if (op->terms.count)
        select_terms(p, &flow, op, "compute");
    return flow;
}

static tb_flow cut_lateral(tb_planner *p, tb_operator *op)
{
    tb_flow flow = tb_cut(p, op->inputs.items[0], false);
    tb_flow_select(p, &flow,
                   (tb_selection){.kept = op->needed,
                                  .brought = op->made,
                                  .tail = op->sql,
                                  .note = tb_format(p, "call %s", op->made.items[0]->label)});
    return flow;
}

static tb_flow cut_window(tb_planner *p, tb_operator *op, bool keeps_order)
{
    tb_operator *input = op->inputs.items[0];
    if (!op->terms.count)
        return tb_cut(p, input, keeps_order);
    bool follows_input_order = false;
    for (size_t i = 0; i < op->terms.count; i++)
        follows_input_order |= !tb_part(op->terms.items[i].syntax, "orders");
    tb_flow flow = tb_cut(p, input, follows_input_order);
    /* A row that ranks too low among some of its partition ranks too low among all. */
    if (op->wanted_rank && !flow.order.count && !tb_flow_is_grouped(&flow, op->keys))
        tb_flow_select(
            p, &flow,
            (tb_selection){.kept = flow.attributes,
                           .tail = tb_format(p, "QUALIFY %s <= %" PRId64, op->terms.items[0].sql,
                                             op->wanted_rank),
                           .note = tb_format(p, "keep the top %" PRId64 " so far", op->wanted_rank),
                           .is_partial = true});
    tb_flow_group(p, &flow, input, op->keys, "a window has no PARTITION BY");
    select_terms(p, &flow, op, "window");
    return flow;
}

static tb_flow cut_distinct(tb_planner *p, tb_operator *op)
{
    bool has_choice = !tb_attributes_within(op->needed, op->keys);
    tb_flow flow = tb_cut(p, op->inputs.items[0], has_choice && !op->order.count);
    tb_sort_keys order = !has_choice ? (tb_sort_keys){0} : op->order.count ? op->order : flow.order;
    const char *labels = tb_attributes_labels(p, op->keys);
    tb_selection distinct = {
        .head = tb_format(p, "DISTINCT ON (%s)", tb_attributes_names(p, op->keys)),
        .kept = tb_attributes_union(p, tb_attributes_union(p, op->needed, op->keys),
                                    tb_sort_attributes(p, order)),
        .tail = tb_order_sql(p, order),
        .note = tb_format(p, "partial distinct %s", labels),
        .may_skip_merging = true,
        .is_partial = true};
    flow.order = (tb_sort_keys){0};
    if (!tb_flow_is_grouped(&flow, op->keys)) {
        tb_flow_select(p, &flow, distinct);
        tb_flow_group(p, &flow, op->inputs.items[0], op->keys, NULL);
    }
    distinct.is_partial = distinct.may_skip_merging = false;
    distinct.kept = op->needed;
    distinct.note = tb_format(p, "distinct %s", labels);
    tb_flow_select(p, &flow, distinct);
    flow.is_sorted = false;
    return flow;
}

static tb_flow cut_order(tb_planner *p, tb_operator *op, bool keeps_order)
{
    tb_flow flow = tb_cut(p, op->inputs.items[0], false);
    if (!keeps_order)
        return flow;
    flow.order = op->order;
    if (flow.is_single)
        tb_flow_group(p, &flow, op, (tb_attributes){0}, NULL);
    return flow;
}

static tb_flow cut_limit(tb_planner *p, tb_operator *op)
{
    tb_flow flow = tb_cut(p, op->inputs.items[0], true);
    int64_t count = op->limit.count, offset = op->limit.offset, most;
    if (!flow.is_single && count >= 0 && !__builtin_add_overflow(count, offset, &most))
        tb_flow_select(
            p, &flow,
            (tb_selection){.kept = op->needed,
                           .tail =
                               tb_format(p, "%s LIMIT %" PRId64, tb_order_sql(p, flow.order), most),
                           .note = tb_format(p, "keep the first %" PRId64 " so far", most)});
    tb_flow_group(p, &flow, op, (tb_attributes){0},
                  count >= 0 ? "LIMIT takes the first of the rows that each task kept"
                             : "OFFSET counts rows");
    const char *tail = count >= 0 ? tb_format(p, "LIMIT %" PRId64, count) : "";
    if (offset)
        tail = tb_format(p, "%s%sOFFSET %" PRId64, tail, *tail ? " " : "", offset);
    tb_flow_select(p, &flow, (tb_selection){.kept = op->needed, .tail = tail, .note = tail});
    return flow;
}

static tb_flow cut_by_kind(tb_planner *p, tb_operator *op, bool keeps_order)
{
    switch (op->kind) {
    case TB_OP_SCAN:
        return tb_cut_scan(p, op);
    case TB_OP_LOCAL:
        return cut_local(p, op, keeps_order);
    case TB_OP_SHARED:
        return tb_cut_shared(p, op, keeps_order);
    case TB_OP_FILTER:
        return cut_filter(p, op, keeps_order);
    case TB_OP_PROJECT:
    case TB_OP_UNNEST:
        return cut_project(p, op, keeps_order);
    case TB_OP_LATERAL:
        return cut_lateral(p, op);
    case TB_OP_WINDOW:
        return cut_window(p, op, keeps_order);
    case TB_OP_AGGREGATE:
        return tb_cut_aggregate(p, op);
    case TB_OP_DISTINCT:
        return cut_distinct(p, op);
    case TB_OP_ORDER:
        return cut_order(p, op, keeps_order);
    case TB_OP_LIMIT:
        return cut_limit(p, op);
    case TB_OP_JOIN:
        return tb_cut_join(p, op, keeps_order);
    case TB_OP_UNION:
        return tb_cut_union(p, op);
    case TB_OP_SET:
        return tb_cut_set(p, op);
    default:
        return tb_cut_opaque(p, op);
    }
}

tb_flow tb_cut(tb_planner *p, tb_operator *op, bool keeps_order)
{
    tb_flow flow = cut_by_kind(p, op, keeps_order);
    flow.attributes = tb_attributes_union(p, op->needed, tb_sort_attributes(p, flow.order));
    return flow;
}
