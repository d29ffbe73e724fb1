/* Where flows start: readers, inputs, and rows that several operators share. */
#include "query/cut/cut.h"

/* With no column asked for, a reader would give them all. */
static tb_attributes narrowest(tb_planner *p, tb_attributes fields)
{
    tb_attribute *best = fields.items[0];
    for (size_t i = 1; i < fields.count; i++)
        if (fields.items[i]->width_bytes < best->width_bytes)
            best = fields.items[i];
    return tb_attributes_of(p, best);
}

static const char *describe_read(tb_planner *p, const tb_scan_spec *scan)
{
    for (uint32_t i = 0; i < scan->setting_count; i++)
        if (!strcmp(scan->settings[i].name, "path") || !strcmp(scan->settings[i].name, "table"))
            return tb_format(p, "%s(%s)", scan->reader,
                             tb_quoted(p, '\'', scan->settings[i].value));
    return scan->reader;
}

static tb_port add_read(tb_planner *p, const tb_operator *op)
{
    tb_attributes fields = op->needed.count ? op->needed : narrowest(p, op->made);
    tb_texts names = {0};
    for (size_t i = 0; i < fields.count; i++)
        TB_PUSH(p, &names, fields.items[i]->label);
    tb_plan_step spec = {TB_STEP_READ, .summary = describe_read(p, &op->source->scan),
                         .scan = op->source->scan};
    spec.scan.columns = (tb_strings){names.items, names.count};
    spec.scan.filter = op->sql;
    TB_PUSH(p, &spec.notes, tb_format(p, "columns %s", tb_joined(p, names, ", ")));
    if (op->sql)
        TB_PUSH(p, &spec.notes, tb_format(p, "filter %s", op->sql));
    return (tb_port){tb_step_add(p, spec), fields};
}

tb_flow tb_cut_scan(tb_planner *p, const tb_operator *op)
{
    tb_source *source = op->source;
    if (source->scan.reader)
        return tb_flow_from(p, add_read(p, op), op->needed);
    if (!source->step)
        source->step = tb_step_add(
            p, (tb_plan_step){TB_STEP_INPUT, .summary = source->name, .source = source});
    tb_flow flow = tb_flow_from(p, (tb_port){source->step, op->made}, op->needed);
    flow.shares_stage = flow.follows_shared = source->use_count > 1;
    return flow;
}

typedef struct tb_shared_rows {
    tb_port port;
    tb_sort_keys order;
} shared_rows;

static shared_rows *cut_once(tb_planner *p, tb_shared *shared)
{
    if (shared->rows)
        return shared->rows;
    shared_rows *rows = shared->rows = tb_planner_alloc(p, 1, sizeof *rows);
    tb_flow flow = tb_cut(p, shared->root, true);
    if (flow.is_sorted || tb_flow_is_local(&flow))
        tb_flow_number_rows(p, &flow);
    rows->order = flow.order;
    /* A runner may compute a collection again for each of its readers. */
    if (shared->root->is_volatile)
        tb_flow_spread(p, &flow, shared->root, "so that all readers see the same values");
    rows->port = tb_flow_port(p, &flow);
    return rows;
}

tb_flow tb_cut_shared(tb_planner *p, const tb_operator *op, bool keeps_order)
{
    const shared_rows *rows = cut_once(p, op->shared);
    tb_attributes operands = op->operands.items[0], fields = rows->port.fields;
    tb_port port = {rows->port.step, tb_attributes_like(p, fields)};
    /* Two columns that are one attribute there need a copy here. */
    tb_selection copies = {0};
    for (size_t i = 0; i < operands.count; i++) {
        tb_attribute **own = &port.fields.items[tb_attributes_find(fields, operands.items[i])];
        if (tb_attributes_find(operands, operands.items[i]) == (int32_t)i) {
            TB_PUSH(p, &copies.kept, *own = op->made.items[i]);
        } else {
            TB_PUSH(p, &copies.terms, (tb_term){(*own)->name});
            TB_PUSH(p, &copies.made, op->made.items[i]);
        }
    }
    tb_sort_keys order = {0};
    for (size_t i = 0; keeps_order && i < rows->order.count; i++) {
        tb_sort_key key = rows->order.items[i];
        key.attribute = port.fields.items[tb_attributes_find(fields, key.attribute)];
        TB_PUSH(p, &order, key);
    }
    tb_flow flow =
        tb_flow_from(p, port, tb_attributes_union(p, copies.kept, tb_sort_attributes(p, order)));
    flow.order = order;
    if (copies.made.count)
        tb_flow_select(p, &flow, copies);
    flow.shares_stage = flow.follows_shared = true;
    return flow;
}
