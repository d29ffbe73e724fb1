#include "query/cut/flow.h"

#define CLAUSE(query) "%s AS NOT MATERIALIZED (" query ")"

static tb_flow start_flow(tb_planner *p, tb_attributes attributes)
{
    tb_flow flow = {.attributes = attributes};
    TB_PUSH(p, &flow.branches, tb_planner_alloc(p, 1, sizeof(tb_branch)));
    return flow;
}

tb_flow tb_flow_from(tb_planner *p, tb_port port, tb_attributes attributes)
{
    tb_flow flow = start_flow(p, attributes);
    flow.branches.items[0]->source = port;
    return flow;
}

tb_flow tb_flow_local(tb_planner *p, const char *query, tb_attributes attributes)
{
    tb_flow flow = start_flow(p, attributes);
    tb_branch *branch = flow.branches.items[0];
    branch->table = tb_branch_define(p, branch, NULL, query);
    return flow;
}

bool tb_flow_is_local(const tb_flow *flow)
{
    return flow->branches.count == 1 && !flow->branches.items[0]->source.step;
}

const char *tb_branch_define(tb_planner *p, tb_branch *branch, const char *name, const char *query)
{
    name = name ? name : tb_fresh_name(p);
    TB_PUSH(p, &branch->clauses, tb_format(p, CLAUSE("%s"), name, query));
    return name;
}

static tb_type carrier_row(tb_planner *p, tb_attributes attributes)
{
    tb_field *fields = tb_planner_alloc(p, attributes.count, sizeof *fields);
    for (size_t i = 0; i < attributes.count; i++)
        fields[i] = (tb_field){tb_format(p, "c%u", attributes.items[i]->number),
                               tb_attribute_carrier(p, attributes.items[i])};
    return tb_nested_type(TB_ROW, fields, attributes.count);
}

const char *tb_branch_feed(tb_planner *p, tb_branch *branch, tb_feed_origin origin,
                           tb_attributes fields, tb_attributes attributes)
{
    if (!attributes.count)
        attributes = tb_attributes_of(p, fields.items[0]);
    tb_feed feed = {origin, .columns = tb_attributes_prototype(p, attributes),
                    .fields = tb_planner_alloc(p, attributes.count, sizeof *feed.fields),
                    .field_count = attributes.count};
    if (origin != TB_FEED_ROWS)
        feed.row = carrier_row(p, fields);
    for (size_t i = 0; i < attributes.count; i++) {
        int32_t field = tb_attributes_find(fields, attributes.items[i]);
        if (field < 0)
            tb_planner_fail(p, TB_INTERNAL, "the plan has lost %s", attributes.items[i]->label);
        feed.fields[i] = (uint32_t)field;
    }
    TB_PUSH(p, &branch->feeds, feed);
    return tb_format(p, TB_FEED_FUNCTION "(%zu) AS feed%zu", branch->feeds.count - 1,
                     branch->feeds.count - 1);
}

void tb_branch_open(tb_planner *p, tb_branch *branch, tb_attributes attributes)
{
    if (!branch->table)
        branch->table = tb_branch_feed(p, branch, TB_FEED_ROWS, branch->source.fields, attributes);
}

void tb_branch_absorb(tb_planner *p, tb_branch *branch, const tb_branch *local)
{
    for (size_t i = 0; i < local->clauses.count; i++)
        TB_PUSH(p, &branch->clauses, local->clauses.items[i]);
    for (size_t i = 0; i < local->probes.count; i++)
        TB_PUSH(p, &branch->probes, local->probes.items[i]);
    for (size_t i = 0; i < local->notes.count; i++)
        TB_PUSH(p, &branch->notes, local->notes.items[i]);
}

static void add_probes(tb_planner *p, tb_branch *branch, tb_terms terms, const char *tail)
{
    for (size_t i = 0; i < terms.count; i++) {
        const tb_term *term = &terms.items[i];
        if (term->label)
            TB_PUSH(p, &branch->probes,
                    (tb_probe){tb_format(p, "SELECT max(hash(x)) FROM (SELECT %s AS x FROM %s %s)",
                                         term->sql, branch->table, tail),
                               term->label});
    }
}

static const char *select_list(tb_planner *p, tb_attributes kept, tb_terms terms,
                               tb_attributes made)
{
    tb_texts items = {0};
    for (size_t i = 0; i < kept.count; i++)
        TB_PUSH(p, &items, kept.items[i]->name);
    for (size_t i = 0; i < made.count; i++)
        TB_PUSH(p, &items, tb_format(p, "%s AS %s", terms.items[i].sql, made.items[i]->name));
    return items.count ? tb_joined(p, items, ", ") : "true";
}

void tb_flow_select(tb_planner *p, tb_flow *flow, tb_selection selection)
{
    tb_attributes wanted =
        tb_attributes_union(p, selection.kept, tb_sort_attributes(p, flow->order));
    tb_attributes kept = tb_attributes_common(
        p, wanted, tb_attributes_union(p, flow->attributes, selection.brought));
    const char *list = select_list(p, kept, selection.terms, selection.made);
    const char *tail = selection.tail ? selection.tail : "";

    for (size_t i = 0; i < flow->branches.count; i++) {
        tb_branch *branch = flow->branches.items[i];
        tb_branch_open(p, branch, flow->attributes);
        add_probes(p, branch, selection.tested, "");
        add_probes(p, branch, selection.terms, tail);
        const char *input = branch->table;
        branch->table = tb_branch_define(p, branch, NULL,
                                         tb_format(p, "SELECT %s %s FROM %s %s",
                                                   selection.head ? selection.head : "", list,
                                                   branch->table, tail));
        if (selection.may_skip_merging) {
            const char *unmerged = select_list(p, kept, selection.unmerged, selection.made);
            branch->unmerged.at = branch->clauses.count - 1;
            branch->unmerged.clause =
                tb_format(p, CLAUSE("SELECT %s FROM %s"), branch->table, unmerged, input);
        }
        branch->is_partial |= selection.is_partial;
        if (selection.note)
            TB_PUSH(p, &branch->notes, selection.note);
    }
    flow->attributes = tb_attributes_union(p, kept, selection.made);
}

void tb_flow_filter(tb_planner *p, tb_flow *flow, tb_terms conditions, tb_attributes kept)
{
    tb_flow_select(
        p, flow,
        (tb_selection){.kept = kept,
                       .tail = tb_format(p, "WHERE %s", tb_terms_conjunction(p, conditions)),
                       .tested = conditions,
                       .note = tb_format(p, "filter %s", tb_terms_labels(p, conditions, " AND "))});
}

tb_attribute *tb_flow_add(tb_planner *p, tb_flow *flow, const char *type, const char *sql)
{
    tb_attribute *added = tb_attribute_new(p, "?", type, NULL);
    tb_flow_select(p, flow,
                   (tb_selection){.kept = flow->attributes,
                                  .terms = tb_terms_of(p, (tb_term){sql}),
                                  .made = tb_attributes_of(p, added)});
    return added;
}

void tb_flow_number_rows(tb_planner *p, tb_flow *flow)
{
    if (!flow->is_single || flow->order.count)
        return;
    tb_attribute *place = tb_flow_add(p, flow, "BIGINT", "row_number() OVER ()");
    place->label = "their places";
    TB_PUSH(p, &flow->order, (tb_sort_key){place, "ASC NULLS LAST"});
}

void tb_flow_rename(tb_planner *p, tb_flow *flow, tb_attributes operands, tb_attributes made)
{
    tb_terms terms = {0};
    for (size_t i = 0; i < made.count; i++) {
        const char *name = operands.items[i]->name, *collation = made.items[i]->collation;
        TB_PUSH(p, &terms,
                (tb_term){collation ? tb_format(p, "%s COLLATE %s", name, collation) : name});
    }
    flow->order = (tb_sort_keys){0};
    flow->partitioning = (tb_attributes){0};
    tb_flow_select(p, flow, (tb_selection){.terms = terms, .made = made});
}

tb_attributes tb_flow_fields(tb_planner *p, tb_flow *flow)
{
    if (!flow->attributes.count)
        tb_flow_add(p, flow, "BOOLEAN", "true");
    return flow->attributes;
}

static const char *join_clauses(tb_planner *p, const tb_branch *branch, bool is_unmerged)
{
    if (!branch->clauses.count || (is_unmerged && !branch->unmerged.clause))
        return "";
    tb_texts clauses = {0};
    for (size_t i = 0; i < branch->clauses.count; i++)
        TB_PUSH(p, &clauses,
                is_unmerged && i == branch->unmerged.at ? branch->unmerged.clause
                                                        : branch->clauses.items[i]);
    return tb_format(p, "WITH %s", tb_joined(p, clauses, ",\n"));
}

tb_plan_step *tb_branch_close(tb_planner *p, tb_branch *branch, tb_attributes fields)
{
    if (branch->clauses.count > TB_MAX_CLAUSES)
        tb_planner_fail(p, TB_UNSUPPORTED,
                        "one step of the query needs over %d operators. Split the query in two",
                        TB_MAX_CLAUSES);
    tb_branch_open(p, branch, fields);
    tb_plan_step *source = branch->source.step;
    tb_plan_step spec = {TB_STEP_COMPUTE, .notes = branch->notes, .row = carrier_row(p, fields)};
    spec.fragment = (tb_fragment){
        .clauses = join_clauses(p, branch, false),
        .unmerged_clauses = join_clauses(p, branch, true),
        .select = tb_format(p, "SELECT %s FROM %s", tb_attributes_names(p, fields), branch->table),
        .feeds = branch->feeds.items,
        .feed_count = branch->feeds.count,
        .probes = branch->probes.items,
        .probe_count = branch->probes.count,
        .is_partial = branch->is_partial,
        .is_gather = source && source->kind == TB_STEP_GATHER};
    if (source)
        TB_PUSH(p, &spec.inputs, (tb_step_input){source});
    if (branch->side)
        TB_PUSH(p, &spec.inputs, (tb_step_input){branch->side});
    return tb_step_add(p, spec);
}

tb_port tb_flow_close(tb_planner *p, tb_flow *flow, tb_attributes fields)
{
    tb_plan_step all = {TB_STEP_UNION};
    for (size_t i = 0; i < flow->branches.count; i++)
        TB_PUSH(p, &all.inputs,
                (tb_step_input){tb_branch_close(p, flow->branches.items[i], fields)});
    return (tb_port){all.inputs.count == 1 ? all.inputs.items[0].step : tb_step_add(p, all),
                     fields};
}

tb_port tb_flow_port(tb_planner *p, tb_flow *flow)
{
    if (flow->branches.count == 1 && !flow->branches.items[0]->table)
        return flow->branches.items[0]->source;
    tb_attributes fields = tb_flow_fields(p, flow);
    return tb_flow_close(p, flow, fields);
}

const char *tb_order_sql(tb_planner *p, tb_sort_keys order)
{
    tb_texts items = {0};
    for (size_t i = 0; i < order.count; i++)
        TB_PUSH(p, &items,
                tb_format(p, "%s %s", order.items[i].attribute->name, order.items[i].direction));
    return order.count ? tb_format(p, "ORDER BY %s", tb_joined(p, items, ", ")) : "";
}

const char *tb_order_labels(tb_planner *p, tb_sort_keys order)
{
    tb_texts items = {0};
    for (size_t i = 0; i < order.count; i++)
        TB_PUSH(p, &items,
                tb_format(p, "%s%s", order.items[i].attribute->label,
                          *order.items[i].direction == 'D' ? " DESC" : ""));
    return tb_joined(p, items, ", ");
}
