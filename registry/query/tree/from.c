/* The items of FROM. */
#include <math.h>

#include "query/plan/lexer.h"
#include "query/steps/fragment.h"
#include "query/tree/read.h"

enum {
    USUAL_FUNCTION_ROWS = 1000
};

static const char *function_of(const json_t *table)
{
    return tb_json_text(tb_part(table, "function"), "function_name");
}

static tb_texts describe_table(tb_planner *p, const json_t *table, tb_attributes uses)
{
    return tb_describe(p, tb_format(p, "SELECT described.* FROM (%s), (FROM %s) AS described",
                                    tb_attributes_prototype(p, uses), tb_print_table(p, table)));
}

tb_source *tb_find_source(tb_planner *p, const json_t *table)
{
    const char *function = function_of(table);
    if (tb_catalog_allows(function))
        return NULL;
    p->catalog->last_bound = NULL;
    if (strstr(function, TB_READER_PREFIX) || strcmp(function, TB_FEED_FUNCTION) == 0)
        describe_table(p, table, (tb_attributes){0});
    if (!p->catalog->last_bound)
        tb_planner_fail(p, TB_UNSUPPORTED,
                        "sql: a pipeline cannot call the table function %s. It reaches data only "
                        "through its inputs and Tiebeam's readers",
                        function);
    return p->catalog->last_bound;
}

static double count_local_rows(const json_t *table)
{
    const json_t *query = tb_part(tb_part(table, "subquery"), "node");
    if (query)
        return (double)json_array_size(tb_part(tb_part(query, "from_table"), "values"));
    const json_t *call = tb_part(table, "function");
    size_t count = json_array_size(tb_part(call, "arguments"));
    if (!tb_is_one_of(function_of(table), "range generate_series") || count > 3)
        return USUAL_FUNCTION_ROWS;
    int64_t start_stop_step[] = {0, 0, 1};
    for (size_t i = 0; i < count; i++)
        if (!tb_syntax_integer(tb_syntax_argument(call, i), &start_stop_step[i + (count == 1)]))
            return USUAL_FUNCTION_ROWS;
    double span = (double)start_stop_step[1] - (double)start_stop_step[0];
    return fmax(span / (double)start_stop_step[2], 0) + 1;
}

/* Makes an attribute for each column of VALUES or of a function, and has the table name them so. */
static tb_operator describe_local(tb_planner *p, const json_t *table, tb_attributes uses)
{
    tb_operator spec = {TB_OP_LOCAL, .size = {count_local_rows(table)}};
    tb_texts types = describe_table(p, table, uses);
    const char *function = function_of(table);
    json_t *names = tb_syntax_new(p, "[]");
    for (size_t i = 0; i < types.count; i++) {
        const char *label = function ? function : tb_format(p, "column %zu of VALUES", i + 1);
        TB_PUSH(p, &spec.made, tb_attribute_new(p, label, types.items[i], NULL));
        json_t *reference = tb_syntax_reference(p, spec.made.items[i]);
        if (json_array_extend(names, tb_part(reference, "column_names")) != 0)
            tb_planner_fail(p, TB_NOMEM, "out of memory");
    }
    spec.sql = tb_print_table(p, tb_syntax_with(p, table, "column_name_alias", names));
    spec.is_volatile = tb_syntax_is_volatile(p, table);
    return spec;
}

static tb_relation read_clock(tb_planner *p, tb_source *source)
{
    if (!source->clock) {
        tb_attribute *now = tb_attribute_new(p, "now()", "TIMESTAMP WITH TIME ZONE", NULL);
        tb_operator spec = {TB_OP_LOCAL, .made = tb_attributes_of(p, now),
                            .sql = tb_format(p, "(SELECT now() AS %s)", now->name), .size = {1},
                            .is_volatile = true};
        source->clock = tb_shared_new(p, tb_operator_new(p, spec, NULL));
    }
    tb_attributes columns = source->clock->root->made, made = tb_attributes_like(p, columns);
    return (tb_relation){tb_shared_read(p, source->clock, columns, made), made};
}

/* An estimate does not say which fields its bytes are in, so those that vary share them. */
static void share_bytes(tb_attributes fields, tb_estimate estimate)
{
    size_t varying = 0;
    for (size_t i = 0; i < fields.count; i++)
        varying += fields.items[i]->width_bytes > TB_FIELD_BYTES;
    double row_bytes = (double)estimate.bytes / fmax((double)estimate.rows, 1);
    double spare = fmax(row_bytes - (double)fields.count * TB_FIELD_BYTES, 0);
    for (size_t i = 0; i < fields.count; i++)
        if (fields.items[i]->width_bytes > TB_FIELD_BYTES)
            fields.items[i]->width_bytes = TB_FIELD_BYTES + spare / (double)varying;
}

static tb_relation read_source(tb_planner *p, const json_t *table, tb_source *source)
{
    const tb_collection *rows = source->rows;
    if (!rows)
        return read_clock(p, source);
    source->use_count++;
    tb_operator spec = {TB_OP_SCAN, .source = source,
                        .size = {rows->has_estimate ? (double)rows->estimate.rows : INFINITY}};
    tb_texts types = describe_table(p, table, (tb_attributes){0});
    for (uint32_t i = 0; i < rows->type.field_count && i < types.count; i++)
        TB_PUSH(p, &spec.made,
                tb_attribute_new(p, rows->type.fields[i].name, types.items[i], NULL));
    if (rows->has_estimate)
        share_bytes(spec.made, rows->estimate);
    return (tb_relation){tb_operator_new(p, spec, NULL), spec.made};
}

static void bind_columns(tb_planner *p, const json_t *table, const json_t *names,
                         tb_attributes columns, tb_bindings *bindings)
{
    const char *alias = tb_json_text(table, tb_part(table, "alias") ? "alias" : "table_name");
    if (tb_part(table, "column_name_alias"))
        names = tb_part(table, "column_name_alias");
    for (size_t i = 0; i < json_array_size(names) && i < columns.count; i++)
        TB_PUSH(p, bindings,
                (tb_binding){alias, json_string_value(json_array_get(names, i)), columns.items[i]});
}

static tb_operator *read_lateral(tb_planner *p, const json_t *join, tb_operator *left,
                                 const json_t *table, tb_bindings *bindings)
{
    if (tb_find_source(p, table) || !tb_is_one_of(tb_json_text(join, "join_type"), "INNER LEFT"))
        tb_planner_fail(p, TB_UNSUPPORTED, "sql: the arguments of %s must be constants here",
                        function_of(table));
    tb_attributes uses = tb_syntax_uses(p, table);
    tb_operator spec = describe_local(p, table, uses);
    bind_columns(p, table, NULL, spec.made, bindings);
    tb_terms_add_conjuncts(p, &spec.terms, tb_resolve(p, tb_part(join, "condition"), *bindings));
    spec.kind = TB_OP_LATERAL;
    spec.keys = uses;
    spec.sql = tb_format(p, "%s JOIN %s ON %s", tb_json_text(join, "join_type"), spec.sql,
                         tb_terms_conjunction(p, spec.terms));
    return tb_operator_new(p, spec, left);
}

static tb_operator *read_join(tb_planner *p, const json_t *join, tb_cte *ctes,
                              tb_bindings *bindings)
{
    static const struct {
        const char *names;
        tb_join_kind kind;
        bool is_swapped;
    } kinds[] = {
        {"INNER", TB_JOIN_INNER},
        {"LEFT", TB_JOIN_LEFT},
        {"RIGHT", TB_JOIN_RIGHT},
        {"FULL OUTER", TB_JOIN_FULL},
        {"SEMI", TB_JOIN_SEMI},
        {"ANTI", TB_JOIN_ANTI},
        {"RIGHT_SEMI", TB_JOIN_SEMI, true},
        {"RIGHT_ANTI", TB_JOIN_ANTI, true},
        {"MARK", TB_JOIN_MARK},
        {"SINGLE", TB_JOIN_SINGLE},
    };
    tb_operator *sides[2] = {tb_read_table(p, tb_part(join, "left"), ctes, bindings)};
    const json_t *right = tb_part(join, "right");
    const json_t *call = function_of(right) ? tb_resolve(p, right, *bindings) : NULL;
    if (tb_syntax_uses(p, call).count)
        return read_lateral(p, join, sides[0], call, bindings);
    sides[1] = tb_read_table(p, right, ctes, bindings);

    size_t at = 0;
    while (at < TB_COUNT(kinds) && !tb_is_one_of(tb_json_text(join, "join_type"), kinds[at].names))
        at++;
    if (at == TB_COUNT(kinds))
        tb_planner_fail(p, TB_INTERNAL, "the plan has a join of an unknown type");
    tb_terms conditions = {0};
    tb_terms_add_conjuncts(p, &conditions, tb_resolve(p, tb_part(join, "condition"), *bindings));
    tb_attribute *mark = NULL;
    tb_operator *op =
        tb_join_new(p, kinds[at].kind, tb_syntax_has(join, "ref_type", "ASOF"),
                    sides[kinds[at].is_swapped], sides[!kinds[at].is_swapped], conditions, &mark);
    if (mark)
        TB_PUSH(p, bindings, (tb_binding){NULL, TB_MARK_COLUMN, mark});
    return op;
}

tb_operator *tb_read_table(tb_planner *p, const json_t *table, tb_cte *ctes, tb_bindings *bindings)
{
    if (tb_syntax_is(table, "JOIN"))
        return read_join(p, table, ctes, bindings);
    if (tb_syntax_is(table, "EMPTY"))
        return tb_operator_new(p, (tb_operator){TB_OP_LOCAL, .sql = "(SELECT true)", .size = {1}},
                               NULL);

    const json_t *query = tb_part(tb_part(table, "subquery"), "node"), *names = NULL;
    tb_source *source = function_of(table) ? tb_find_source(p, table) : NULL;
    tb_relation relation;
    if (source) {
        relation = read_source(p, table, source);
    } else if (function_of(table) ||
               tb_syntax_is(tb_part(query, "from_table"), "EXPRESSION_LIST")) {
        relation.root = tb_operator_new(p, describe_local(p, table, (tb_attributes){0}), NULL);
        relation.columns = relation.root->made;
    } else if (query) {
        relation = tb_read_query(p, query, ctes);
    } else if (tb_syntax_is(table, "BASE_TABLE")) {
        relation = tb_read_cte(p, tb_json_text(table, "table_name"), ctes, &names);
    } else {
        tb_planner_fail(p, TB_INTERNAL, "the plan has a table of an unknown kind");
    }
    bind_columns(p, table, names, relation.columns, bindings);
    return relation.root;
}
