/* Joins. One on equal keys is left to the transform `join`, which keeps a broadcast table between
 * bundles and can cut a hot key on both sides. DuckDB computes the others: with the right side
 * inlined, broadcast, or shuffled by the keys that there are. */
#include <math.h>

#include "exchange/planner.h"
#include "query/cut/cut.h"
#include "query/plan/lexer.h"

typedef struct join {
    tb_operator *op;
    tb_operator *sides[2];
    tb_flow flows[2];
    bool is_swapped;
    bool is_right_small;
    const char *summary;
} join;

static const struct {
    const char *name;
    const char *keywords;
} kinds[] = {
    [TB_JOIN_INNER] = {"inner", "JOIN"},
    [TB_JOIN_LEFT] = {"left", "LEFT JOIN"},
    [TB_JOIN_RIGHT] = {"right", "RIGHT JOIN"},
    [TB_JOIN_FULL] = {"full", "FULL JOIN"},
    [TB_JOIN_SEMI] = {"semi", "SEMI JOIN"},
    [TB_JOIN_ANTI] = {"anti", "ANTI JOIN"},
    [TB_JOIN_MARK] = {"mark", "JOIN BY (TYPE MARK)"},
    [TB_JOIN_SINGLE] = {"single", "JOIN BY (TYPE SINGLE)"},
};

const char *tb_join_kind_name(tb_join_kind kind)
{
    return kinds[kind].name;
}

static bool keeps_right_rows(const tb_operator *op)
{
    return op->join.kind == TB_JOIN_RIGHT || op->join.kind == TB_JOIN_FULL;
}

static double side_bytes(const tb_operator *side)
{
    return tb_operator_bytes(side, side->needed);
}

static bool is_small(tb_planner *p, const tb_operator *side)
{
    tb_exchange_spec spec = {.settings = tb_step_settings(p)};
    double bytes = side_bytes(side), field_bytes = (double)side->needed.count * TB_FIELD_BYTES;
    return bytes <= (double)spec.settings.broadcast_threshold_bytes &&
           tb_may_broadcast(
               &spec, (uint32_t)side->needed.count,
               (tb_block_size){(uint64_t)side->size.rows,
                               (uint64_t)fmax(bytes - side->size.rows * field_bytes, 0)});
}

static tb_term key_of(const join *self, size_t key, int side)
{
    return self->op->join.keys.items[key].sides[side ^ self->is_swapped];
}

/* FnApiRunner and Prism fuse all the readers of a collection, so two that each waited for a table
 * from the other would wait for ever. */
static void avoid_cycle(tb_planner *p, join *self)
{
    if (self->flows[0].shares_stage && self->flows[1].follows_shared)
        tb_flow_spread(p, &self->flows[0], self->sides[0], "to wait for a broadcast");
}

/* Whether the transform compares its values as DuckDB does. */
static bool is_plain_key(const tb_attribute *key)
{
    return !key->collation &&
           (tb_is_one_of(key->type, "BOOLEAN TINYINT SMALLINT INTEGER BIGINT UTINYINT USMALLINT "
                                    "UINTEGER UBIGINT HUGEINT FLOAT DOUBLE VARCHAR BLOB UUID DATE "
                                    "TIME TIMESTAMP") ||
            strcmp(key->type, "TIMESTAMP WITH TIME ZONE") == 0 ||
            (strncmp(key->type, "DECIMAL", 7) == 0 && !strchr(key->type, '[')));
}

/* A side's keys as attributes, and the terms for those that are not attributes yet. */
typedef struct side_keys {
    tb_attributes all;
    tb_selection computed;
} side_keys;

static bool list_plain_keys(tb_planner *p, const join *self, int side, side_keys *out)
{
    for (size_t i = 0; i < self->op->join.keys.count; i++) {
        tb_term term = key_of(self, i, side);
        tb_attribute *key = tb_syntax_attribute(p, tb_syntax_unwiden(p, term.syntax));
        if (!key) {
            key = tb_terms_define(p, tb_terms_of(p, term)).items[0];
            TB_PUSH(p, &out->computed.terms, term);
            TB_PUSH(p, &out->computed.made, key);
        }
        TB_PUSH(p, &out->all, key);
        if (self->op->join.keys.items[i].is_null_safe || !is_plain_key(key))
            return false;
    }
    return true;
}

static bool suits_transform(const tb_operator *op)
{
    tb_join_kind kind = op->join.kind;
    return op->join.keys.count && !op->join.is_asof && kind != TB_JOIN_MARK &&
           kind != TB_JOIN_SINGLE && (kind == TB_JOIN_INNER || !op->join.others.count);
}

static tb_field_numbers number_fields(tb_planner *p, tb_port port, tb_attributes attributes)
{
    tb_field_numbers numbers = {0};
    for (size_t i = 0; i < attributes.count; i++)
        TB_PUSH(p, &numbers, (uint32_t)tb_attributes_find(port.fields, attributes.items[i]));
    return numbers;
}

static tb_port prepare_side(tb_planner *p, join *self, int side, side_keys keys, tb_attributes kept)
{
    tb_flow *flow = &self->flows[side];
    keys.computed.kept = tb_attributes_union(p, kept, keys.all);
    if (keys.computed.terms.count)
        tb_flow_select(p, flow, keys.computed);
    flow->attributes = tb_attributes_common(p, flow->attributes, keys.computed.kept);
    tb_port port = tb_flow_port(p, flow);
    bool is_looked_up = side == TB_LEFT && self->is_right_small;
    if (is_looked_up || port.fields.count == flow->attributes.count)
        return port;
    tb_plan_step pick = {TB_STEP_PICK};
    TB_PUSH(p, &pick.inputs,
            (tb_step_input){port.step, .keys = number_fields(p, port, flow->attributes)});
    TB_PUSH(p, &pick.notes, tb_format(p, "keep %s", tb_attributes_labels(p, flow->attributes)));
    return (tb_port){tb_step_add(p, pick), flow->attributes};
}

static tb_flow join_by_transform(tb_planner *p, join *self, side_keys keys[2])
{
    const tb_operator *op = self->op;
    tb_terms others = op->join.others;
    tb_attributes kept = tb_attributes_union(p, op->needed, tb_terms_uses(p, others)), fields = {0};
    if (self->is_right_small)
        avoid_cycle(p, self);
    tb_plan_step spec = {TB_STEP_JOIN, .summary = self->summary, .join = op->join.kind};
    TB_PUSH(p, &spec.notes,
            self->is_right_small ? "broadcast the second, and look rows up in it"
                                 : "shuffle, and spread hot keys");
    for (int side = 0; side < 2; side++) {
        tb_port port = prepare_side(p, self, side, keys[side], kept);
        TB_PUSH(p, &spec.inputs,
                (tb_step_input){port.step, .keys = number_fields(p, port, keys[side].all),
                                .rows = self->sides[side]->size.rows,
                                .bytes = side_bytes(self->sides[side])});
        if (side == TB_LEFT || (spec.join != TB_JOIN_SEMI && spec.join != TB_JOIN_ANTI))
            for (size_t i = 0; i < port.fields.count; i++)
                TB_PUSH(p, &fields, port.fields.items[i]);
    }
    tb_flow flow = tb_flow_from(p, (tb_port){tb_step_add(p, spec), fields}, kept);
    flow.shares_stage = self->is_right_small && self->flows[0].shares_stage;
    if (others.count)
        tb_flow_filter(p, &flow, others, op->needed);
    return flow;
}

/* DuckDB 2.0.1 may never finish an ASOF join that keeps the right rows, if some have no left rows
 * near them. So those that nothing chose are added to the pairs. */
static void add_unchosen_rows(tb_planner *p, const tb_operator *op, tb_branch *branch,
                              const char *right)
{
    const char *number = tb_fresh_name(p), *numbered = tb_fresh_name(p), *pairs = tb_fresh_name(p);
    TB_PUSH(p, &branch->clauses,
            tb_format(p, "%s AS MATERIALIZED (SELECT *, row_number() OVER () AS %s FROM %s)",
                      numbered, number, right));
    TB_PUSH(p, &branch->clauses,
            tb_format(p, "%s AS MATERIALIZED (FROM %s ASOF %s %s ON %s)", pairs, branch->table,
                      op->join.kind == TB_JOIN_FULL ? "LEFT JOIN" : "JOIN", numbered,
                      tb_terms_conjunction(p, op->terms)));
    branch->table =
        tb_branch_define(p, branch, NULL,
                         tb_format(p, "FROM %s UNION ALL BY NAME FROM %s ANTI JOIN %s USING (%s)",
                                   pairs, numbered, pairs, number));
}

/* `right` is a table that each of the flow's branches has. */
static void select_joined(tb_planner *p, const join *self, tb_flow *flow, const char *right)
{
    const tb_operator *op = self->op;
    bool adds_unchosen = op->join.is_asof && keeps_right_rows(op);
    const char *tail = tb_format(p, "%s%s %s ON %s", op->join.is_asof ? "ASOF " : "",
                                 kinds[adds_unchosen ? TB_JOIN_LEFT : op->join.kind].keywords,
                                 right, tb_terms_conjunction(p, op->terms));
    for (size_t i = 0; op->terms.count && i < flow->branches.count; i++) {
        tb_branch *branch = flow->branches.items[i];
        TB_PUSH(p, &branch->probes,
                (tb_probe){tb_format(p, "SELECT count(*) FROM %s %s", branch->table, tail),
                           tb_terms_labels(p, op->terms, " AND ")});
        if (adds_unchosen)
            add_unchosen_rows(p, op, branch, right);
    }
    tb_flow_select(p, flow,
                   (tb_selection){.kept = op->needed,
                                  .brought = self->sides[1]->needed,
                                  .terms = tb_terms_of(p, (tb_term){TB_MARK_COLUMN}),
                                  .made = op->made,
                                  .tail = adds_unchosen ? NULL : tail,
                                  .note = tb_format(p, "join %s", self->summary)});
    flow->is_sorted = false;
}

static tb_flow join_inlined(tb_planner *p, join *self)
{
    tb_flow flow = self->flows[0];
    const tb_branch *local = self->flows[1].branches.items[0];
    for (size_t i = 0; i < flow.branches.count; i++) {
        tb_branch_open(p, flow.branches.items[i], flow.attributes);
        tb_branch_absorb(p, flow.branches.items[i], local);
    }
    select_joined(p, self, &flow, local->table);
    return flow;
}

static tb_flow join_broadcast(tb_planner *p, join *self)
{
    avoid_cycle(p, self);
    tb_flow flow = self->flows[0];
    tb_attributes fields = tb_flow_fields(p, &self->flows[1]);
    tb_plan_step spec = {TB_STEP_BROADCAST, .summary = "to every worker"};
    TB_PUSH(p, &spec.inputs, (tb_step_input){tb_flow_close(p, &self->flows[1], fields).step});
    tb_plan_step *broadcast = tb_step_add(p, spec);

    /* Only a fragment that takes rows can have a side input, and only one. */
    const char *right = NULL;
    tb_attributes own = tb_flow_fields(p, &flow);
    for (size_t i = 0; i < flow.branches.count; i++) {
        tb_branch *branch = flow.branches.items[i];
        bool takes_rows = !branch->table || (branch->feeds.count == 1 &&
                                             branch->feeds.items[0].origin == TB_FEED_ROWS);
        if (!takes_rows)
            *branch = (tb_branch){{tb_branch_close(p, branch, own), own}};
        tb_branch_open(p, branch, own);
        branch->side = broadcast;
        right = tb_branch_feed(p, branch, TB_FEED_SIDE_INPUT, fields, fields);
    }
    flow.is_single = false;
    flow.partitioning = (tb_attributes){0};
    select_joined(p, self, &flow, right);
    return flow;
}

/* NULL for a row that can have no partner, which the exchange then need not bring to any. */
static const char *hash_keys(tb_planner *p, const join *self, int side)
{
    tb_texts keys = {0}, tests = {0};
    TB_PUSH(p, &tests, "true");
    for (size_t i = 0; i < self->op->join.keys.count; i++) {
        TB_PUSH(p, &keys, key_of(self, i, side).sql);
        if (!self->op->join.keys.items[i].is_null_safe)
            TB_PUSH(p, &tests, tb_format(p, "(%s) IS NOT NULL", keys.items[i]));
    }
    return tb_format(p, "CASE WHEN %s THEN CAST(hash(%s) >> 1 AS BIGINT) END",
                     tb_joined(p, tests, " AND "), tb_joined(p, keys, ", "));
}

/* So that an error in routing a row names the key that caused it. */
static void test_keys(tb_planner *p, join *self, int side)
{
    tb_selection same = {.kept = self->flows[side].attributes};
    for (size_t i = 0; i < self->op->join.keys.count; i++)
        if (!tb_syntax_attribute(p, key_of(self, i, side).syntax))
            TB_PUSH(p, &same.tested, key_of(self, i, side));
    if (same.tested.count)
        tb_flow_select(p, &self->flows[side], same);
}

static tb_flow join_in_tasks(tb_planner *p, join *self)
{
    const tb_operator *op = self->op;
    bool has_keys = op->join.keys.count > 0;
    tb_sending sendings[2];
    for (int side = 0; side < 2; side++) {
        test_keys(p, self, side);
        sendings[side] =
            (tb_sending){&self->flows[side], has_keys ? hash_keys(p, self, side) : NULL,
                         self->sides[side]->size.rows, side_bytes(self->sides[side])};
    }
    tb_flow flow = tb_flows_exchange(
        p, has_keys ? TB_STEP_PAIR : TB_STEP_GATHER,
        has_keys ? "by the join's keys, and spread hot ones"
                 : "an ASOF join with no equal keys keeps the right rows that have no partner",
        sendings, 2);
    /* Which row is nearest depends on all of a key's right rows, as it does whether any matches. */
    bool is_asof_inner = op->join.is_asof && op->join.kind == TB_JOIN_INNER;
    flow.branches.items[0]->source.step->join = is_asof_inner          ? TB_JOIN_LEFT
                                                : keeps_right_rows(op) ? TB_JOIN_FULL
                                                                       : op->join.kind;
    select_joined(p, self, &flow, sendings[1].table);
    return flow;
}

static tb_flow choose_and_join(tb_planner *p, join *self)
{
    const tb_operator *op = self->op;
    const tb_flow *left = &self->flows[0], *right = &self->flows[1];
    bool is_one_task = left->is_single && right->is_single;
    bool may_repeat_right = !keeps_right_rows(op) && !self->sides[1]->is_volatile;
    side_keys keys[2] = {0};
    if (tb_flow_is_local(right) &&
        (is_one_task || (may_repeat_right && tb_is_tiny(p, self->sides[1]))))
        return join_inlined(p, self);
    if (suits_transform(op) && list_plain_keys(p, self, 0, &keys[0]) &&
        list_plain_keys(p, self, 1, &keys[1]))
        return join_by_transform(p, self, keys);
    if (self->is_right_small || (!op->join.keys.count && !keeps_right_rows(op)))
        return join_broadcast(p, self);
    return join_in_tasks(p, self);
}

/* In DuckDB, rows that are looked up in a table stay in order, and users rely on that. Here the
 * order passes through the join as attributes. */
static tb_sort_keys take_order(tb_planner *p, join *self)
{
    tb_flow *left = &self->flows[0];
    if (left->is_sorted)
        tb_flow_number_rows(p, left);
    tb_sort_keys order = left->order;
    left->order = (tb_sort_keys){0};
    self->op->needed = tb_attributes_union(p, self->op->needed, tb_sort_attributes(p, order));
    return order;
}

tb_flow tb_cut_join(tb_planner *p, tb_operator *op, bool keeps_order)
{
    join self = {op};
    self.is_swapped = op->join.kind == TB_JOIN_INNER && !op->join.is_asof &&
                      side_bytes(op->inputs.items[0]) < side_bytes(op->inputs.items[1]);
    for (int side = 0; side < 2; side++)
        self.sides[side] = op->inputs.items[side ^ self.is_swapped];
    self.is_right_small = !keeps_right_rows(op) && is_small(p, self.sides[1]);
    bool is_lookup = self.is_right_small || self.sides[1]->size.rows <= 1;
    self.flows[0] = tb_cut(p, self.sides[0], keeps_order && is_lookup && !keeps_right_rows(op));
    self.flows[1] = tb_cut(p, self.sides[1], false);
    self.summary =
        tb_format(p, "%s%s%s%s", op->join.is_asof ? "asof " : "", kinds[op->join.kind].name,
                  op->terms.count ? " on " : "", tb_terms_labels(p, op->terms, " AND "));
    bool follows_shared = self.flows[0].follows_shared || self.flows[1].follows_shared;
    tb_sort_keys order = keeps_order && is_lookup ? take_order(p, &self) : (tb_sort_keys){0};
    tb_flow flow = choose_and_join(p, &self);
    flow.follows_shared = follows_shared;
    flow.order = order;
    return flow;
}
