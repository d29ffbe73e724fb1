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

tb_flow tb_cut_shared(tb_planner *p, const tb_operator *op)
{
    tb_shared *shared = op->shared;
    if (!shared->port) {
        tb_flow rows = tb_cut(p, shared->root, false);
        /* A runner may compute a collection again for each of its readers. */
        if (shared->root->is_volatile)
            tb_flow_spread(p, &rows, shared->root, "so that all readers see the same values");
        tb_port port = tb_flow_port(p, &rows);
        shared->port = memcpy(tb_planner_alloc(p, 1, sizeof port), &port, sizeof port);
    }
    /* Two columns that are the same attribute need a field each. */
    tb_attributes operands = op->operands.items[0];
    tb_port port = {shared->port->step, tb_attributes_like(p, shared->port->fields)};
    bool is_one_to_one =
        tb_attributes_union(p, operands, (tb_attributes){0}).count == operands.count;
    tb_attributes own = {0};
    for (size_t i = 0; i < operands.count; i++) {
        int32_t field = tb_attributes_find(shared->port->fields, operands.items[i]);
        if (is_one_to_one)
            port.fields.items[field] = op->made.items[i];
        TB_PUSH(p, &own, port.fields.items[field]);
    }
    tb_flow flow = tb_flow_from(p, port, tb_attributes_union(p, own, (tb_attributes){0}));
    if (!is_one_to_one)
        tb_flow_rename(p, &flow, own, op->made);
    flow.shares_stage = flow.follows_shared = true;
    return flow;
}
