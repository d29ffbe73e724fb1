#include "query/cut/exchanges.h"

#include <math.h>

#include "exchange/numbered.h"

static uint32_t count_tasks(const tb_planner *p, const tb_sending *sendings, size_t count)
{
    tb_exchange_settings settings = tb_step_settings(p);
    if (settings.num_partitions.present)
        return (uint32_t)settings.num_partitions.value;
    double bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += isfinite(sendings[i].bytes) ? sendings[i].bytes : 0;
    double wanted = bytes / (double)settings.target_task_bytes;
    return (uint32_t)fmin(fmax(wanted, TB_DEFAULT_PARTITIONS), TB_MAX_ROUTE_TASKS);
}

/* Adds a flow's steps to the exchange's inputs, and gives the fields that its blocks hold. */
static tb_attributes send(tb_planner *p, tb_plan_step *exchange, tb_sending sending, uint8_t tag)
{
    tb_flow *flow = sending.flow;
    tb_attributes carried = tb_flow_fields(p, flow), fields = carried;
    if (sending.route) {
        const char *type = exchange->kind == TB_STEP_SORT ? "BLOB" : "BIGINT";
        fields = tb_attributes_of(p, tb_flow_add(p, flow, type, sending.route));
        fields = tb_attributes_union(p, fields, carried);
    }
    if (exchange->kind == TB_STEP_PAIR)
        TB_PUSH(p, &exchange->inputs,
                (tb_step_input){tb_flow_close(p, flow, fields).step, tag, .rows = sending.rows,
                                .bytes = sending.bytes});
    else
        for (size_t i = 0; i < flow->branches.count; i++)
            TB_PUSH(p, &exchange->inputs,
                    (tb_step_input){tb_branch_close(p, flow->branches.items[i], fields), tag});
    return exchange->kind == TB_STEP_SHUFFLE ? carried : fields;
}

tb_flow tb_flows_exchange(tb_planner *p, tb_step_kind kind, const char *summary,
                          tb_sending *sendings, size_t count)
{
    if (count >= TB_TAG_WAKE)
        tb_planner_fail(p, TB_UNSUPPORTED, "one task of the query would read over %d tables",
                        TB_TAG_WAKE - 1);
    tb_plan_step spec = {kind, .summary = summary,
                         .task_count =
                             kind == TB_STEP_GATHER ? 1 : count_tasks(p, sendings, count)};
    tb_flow tasks = tb_flow_from(p, (tb_port){0}, (tb_attributes){0});
    tb_branch *branch = tasks.branches.items[0];
    for (size_t i = 0; i < count; i++) {
        tb_attributes wanted = sendings[i].flow->attributes;
        tb_attributes fields = send(p, &spec, sendings[i], (uint8_t)i);
        if (kind == TB_STEP_SORT)
            wanted = fields;
        sendings[i].table = tb_branch_feed(p, branch, TB_FEED_MESSAGES, fields, wanted);
        tasks.follows_shared |= sendings[i].flow->follows_shared;
        if (i == 0) {
            branch->table = sendings[i].table;
            tasks.attributes = wanted;
        }
    }
    branch->source.step = tb_step_add(p, spec);
    tasks.is_single = kind == TB_STEP_GATHER;
    return tasks;
}

tb_flow tb_flows_shuffle(tb_planner *p, tb_sending *sendings, const tb_attributes *keys,
                         size_t count)
{
    uint32_t task_count = count_tasks(p, sendings, count);
    /* Hashed twice, or all of a task's keys would fall in a few slots of DuckDB's own tables. */
    for (size_t i = 0; i < count; i++)
        sendings[i].route = tb_format(p, "CAST(hash(hash(%s)) %% %u AS BIGINT)",
                                      tb_attributes_names(p, keys[i]), task_count);
    const char *summary =
        tb_format(p, "into %u tasks by %s", task_count, tb_attributes_labels(p, keys[0]));
    tb_flow tasks = tb_flows_exchange(p, TB_STEP_SHUFFLE, summary, sendings, count);
    tasks.partitioning = keys[0];
    return tasks;
}

bool tb_flow_is_grouped(const tb_flow *flow, tb_attributes keys)
{
    return flow->is_single ||
           (flow->partitioning.count && tb_attributes_within(flow->partitioning, keys));
}

static tb_sending sending_of(tb_flow *flow, const tb_operator *op)
{
    return (tb_sending){flow, NULL, op->size.rows, tb_operator_bytes(op, flow->attributes)};
}

void tb_flow_group(tb_planner *p, tb_flow *flow, const tb_operator *op, tb_attributes keys,
                   const char *reason)
{
    tb_sort_keys order = flow->order;
    tb_sending sending = sending_of(flow, op);
    if (!tb_flow_is_grouped(flow, keys))
        *flow = keys.count ? tb_flows_shuffle(p, &sending, &keys, 1)
                           : tb_flows_exchange(p, TB_STEP_GATHER, reason, &sending, 1);
    flow->order = (tb_sort_keys){0};
    if (!order.count)
        return;
    tb_flow_select(p, flow,
                   (tb_selection){.kept = flow->attributes,
                                  .tail = tb_order_sql(p, order),
                                  .note = tb_format(p, "order by %s", tb_order_labels(p, order))});
    flow->is_sorted = flow->is_single;
}

void tb_flow_spread(tb_planner *p, tb_flow *flow, const tb_operator *op, const char *reason)
{
    tb_sending sending = sending_of(flow, op);
    *flow = tb_flows_exchange(p, TB_STEP_SPREAD, reason, &sending, 1);
}

void tb_flow_sort(tb_planner *p, tb_flow *flow)
{
    tb_texts arguments = {0};
    for (size_t i = 0; i < flow->order.count; i++)
        TB_PUSH(p, &arguments,
                tb_format(p, "%s, '%s'", flow->order.items[i].attribute->name,
                          flow->order.items[i].direction));
    /* Without a string among them, a key that fits in eight bytes would be a BIGINT. */
    TB_PUSH(p, &arguments, "'', 'ASC NULLS LAST'");
    tb_sending sending = {flow, tb_format(p, "create_sort_key(%s)", tb_joined(p, arguments, ", "))};
    const char *summary = tb_format(p, "into ranges of %s", tb_order_labels(p, flow->order));
    *flow = tb_flows_exchange(p, TB_STEP_SORT, summary, &sending, 1);
    tb_flow_select(
        p, flow,
        (tb_selection){.kept = flow->attributes,
                       .tail = tb_format(p, "ORDER BY %s", flow->attributes.items[0]->name),
                       .note = "order each range"});
}
