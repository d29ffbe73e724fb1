#include "query/plan/syntax.h"

#include <errno.h>

#include "query/plan/lexer.h"

enum {
    /* DuckDB reads back 256 levels of JSON, which a sum of a hundred columns exceeds. */
    MAX_PRINTED_DEPTH = 240,
    PART_LEVELS = 32 /* Of expressions. Each is a few levels of JSON. */
};

bool tb_syntax_has(const json_t *node, const char *key, const char *text)
{
    const char *found = tb_json_text(node, key);
    return found && strcmp(found, text) == 0;
}

json_t *tb_syntax_new(tb_planner *p, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    json_t *node = json_vpack_ex(NULL, 0, format, args);
    va_end(args);
    return tb_planner_keep(p, node);
}

static void set_part(tb_planner *p, json_t *node, const char *key, const json_t *value)
{
    tb_planner_check(p, tb_json_set_take(node, key, json_incref((json_t *)value), p->err));
}

json_t *tb_syntax_with(tb_planner *p, const json_t *node, const char *key, const json_t *value)
{
    json_t *copy = tb_planner_keep(p, json_copy((json_t *)node));
    if (value)
        set_part(p, copy, key, value);
    else
        json_object_del(copy, key);
    return copy;
}

json_t *tb_syntax_rewrite(tb_planner *p, const json_t *tree, tb_syntax_replacer *replace,
                          void *self)
{
    json_t *node = (json_t *)tree;
    json_t *copy = json_is_object(node) && replace ? replace(p, node, self) : NULL;
    if (copy || !(json_is_array(node) || json_is_object(node)))
        return copy ? copy : node;
    copy = tb_planner_keep(p, json_is_array(node) ? json_array() : json_object());
    for (size_t i = 0; i < json_array_size(node); i++) {
        json_t *item = tb_syntax_rewrite(p, json_array_get(node, i), replace, self);
        tb_planner_check(p, tb_json_append_take(copy, json_incref(item), p->err));
    }
    for (void *at = json_object_iter(node); at; at = json_object_iter_next(node, at))
        if (strncmp(json_object_iter_key(at), "query_location", strlen("query_location")) != 0)
            set_part(p, copy, json_object_iter_key(at),
                     tb_syntax_rewrite(p, json_object_iter_value(at), replace, self));
    return copy;
}

size_t tb_syntax_count(const json_t *tree, const char *key, const char *text)
{
    size_t count = tb_syntax_has(tree, key, text);
    for (size_t i = 0; i < json_array_size(tree); i++)
        count += tb_syntax_count(json_array_get(tree, i), key, text);
    json_t *object = (json_t *)tree;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        count += tb_syntax_count(json_object_iter_value(at), key, text);
    return count;
}

json_t *tb_syntax_reference(tb_planner *p, const tb_attribute *attribute)
{
    return tb_syntax_new(p, "{ss ss s[s]}", "class", "COLUMN_REF", "type", "COLUMN_REF",
                         "column_names", tb_format(p, "#%u", attribute->number));
}

tb_attribute *tb_syntax_attribute(const tb_planner *p, const json_t *node)
{
    const json_t *names = tb_part(node, "column_names");
    const char *name = json_string_value(json_array_get(names, 0));
    if (json_array_size(names) != 1 || !name || *name != '#')
        return NULL;
    size_t number = strtoul(name + 1, NULL, 10);
    return number < p->attributes.count ? p->attributes.items[number] : NULL;
}

const json_t *tb_syntax_literal(const json_t *node)
{
    return tb_part(tb_syntax_is(node, "OPERATOR_CAST") ? tb_part(node, "child") : node, "literal");
}

bool tb_syntax_integer(const json_t *node, int64_t *out)
{
    const json_t *literal = tb_syntax_literal(node);
    if (!tb_syntax_has(literal, "kind", "INTEGER"))
        return false;
    errno = 0;
    *out = strtoll(tb_json_text(literal, "text"), NULL, 10);
    return errno == 0;
}

static size_t integer_rank(const char *type)
{
    static const char *const narrowest_first[] = {"TINYINT", "SMALLINT", "INTEGER", "BIGINT"};
    for (size_t i = 0; type && i < TB_COUNT(narrowest_first); i++)
        if (strcmp(type, narrowest_first[i]) == 0)
            return i + 1;
    return 0;
}

const json_t *tb_syntax_unwiden(const tb_planner *p, const json_t *node)
{
    const tb_attribute *operand = tb_syntax_attribute(p, tb_part(node, "child"));
    size_t from = operand ? integer_rank(operand->type) : 0;
    size_t to = integer_rank(tb_json_text(tb_part(node, "type_expr"), "type_name"));
    return from && from <= to ? tb_part(node, "child") : node;
}

const json_t *tb_syntax_argument(const json_t *call, size_t index)
{
    return tb_part(json_array_get(tb_part(call, "arguments"), index), "expression");
}

const char *tb_syntax_comparator(const json_t *node)
{
    static const char *const symbols[][2] = {
        {"COMPARE_EQUAL", "="},
        {"COMPARE_NOTEQUAL", "<>"},
        {"COMPARE_LESSTHAN", "<"},
        {"COMPARE_GREATERTHAN", ">"},
        {"COMPARE_LESSTHANOREQUALTO", "<="},
        {"COMPARE_GREATERTHANOREQUALTO", ">="},
        {"COMPARE_DISTINCT_FROM", "IS DISTINCT FROM"},
        {"COMPARE_NOT_DISTINCT_FROM", "IS NOT DISTINCT FROM"},
    };
    for (size_t i = 0; i < TB_COUNT(symbols); i++)
        if (tb_syntax_is(node, symbols[i][0]))
            return symbols[i][1];
    return NULL;
}

static const char *print_whole(tb_planner *p, const json_t *query)
{
    json_t *statements = tb_syntax_new(p, "{sb s[{sO}]}", "error", 0, "statements", "node", query);
    json_t *text = tb_planner_keep(p, tb_json_quote(statements));
    return tb_ask(p, "SELECT json_deserialize_sql(CAST(? AS JSON))", json_string_value(text), 0)
        .items[0];
}

static size_t depth_of(const json_t *tree)
{
    size_t deepest = 0, depth;
    json_t *object = (json_t *)tree;
    for (size_t i = 0; i < json_array_size(tree); i++)
        if ((depth = depth_of(json_array_get(tree, i))) > deepest)
            deepest = depth;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        if ((depth = depth_of(json_object_iter_value(at))) > deepest)
            deepest = depth;
    return deepest + 1;
}

/* Expressions that are printed apart, and the name that holds the place of each. */
typedef struct parts {
    const char *name; /* It is nowhere else in the query. */
    tb_texts texts;
    size_t levels_above;
} parts;

static json_t *take_deep_part(tb_planner *p, const json_t *node, void *self)
{
    parts *found = self;
    if (!tb_is_one_of(tb_json_text(node, "class"), "FUNCTION OPERATOR CASE CAST CONJUNCTION") ||
        tb_part(node, "alias"))
        return NULL;
    if (found->levels_above == PART_LEVELS) {
        const char *name = tb_format(p, "%s%zu", found->name, found->texts.count);
        TB_PUSH(p, &found->texts, tb_print_expression(p, node));
        return tb_syntax_new(p, "{ss ss s[s]}", "class", "COLUMN_REF", "type", "COLUMN_REF",
                             "column_names", name);
    }
    found->levels_above++;
    json_t *copy =
        tb_syntax_rewrite(p, tb_syntax_with(p, node, "class", NULL), take_deep_part, self);
    found->levels_above--;
    return tb_syntax_with(p, copy, "class", tb_part(node, "class"));
}

const char *tb_print_query(tb_planner *p, const json_t *query)
{
    if (depth_of(query) <= MAX_PRINTED_DEPTH)
        return print_whole(p, query);
    const char *all = json_string_value(tb_planner_keep(p, tb_json_quote(query)));
    parts found = {0};
    do
        found.name = tb_format(p, "%s part ", tb_fresh_name(p));
    while (strstr(all, found.name));
    const char *sql = print_whole(p, tb_syntax_rewrite(p, query, take_deep_part, &found));
    for (size_t i = 0; i < found.texts.count; i++) {
        const char *name = tb_format(p, "\"%s%zu\"", found.name, i), *at = strstr(sql, name);
        if (at)
            sql = tb_format(p, "%.*s(%s)%s", (int)(at - sql), sql, found.texts.items[i],
                            at + strlen(name));
    }
    return sql;
}

static json_t *new_select(tb_planner *p, const json_t *item, const json_t *table)
{
    return tb_syntax_new(p, "{ss s{} s[O] sO ss}", "type", "SELECT_NODE", "cte_map", "select_list",
                         item, "from_table", table, "aggregate_handling", "STANDARD_HANDLING");
}

json_t *tb_syntax_select_all(tb_planner *p, const json_t *table)
{
    return new_select(p, tb_syntax_new(p, "{ss ss}", "class", "STAR", "type", "STAR"), table);
}

json_t *tb_syntax_call(tb_planner *p, const char *function, const json_t *argument)
{
    json_t *call = tb_syntax_new(p, "{ss ss ss s{ss} s{s[s]}}", "class", "FUNCTION", "type",
                                 "FUNCTION", "function_name", function, "order_bys", "type",
                                 "ORDER_MODIFIER", "qualified_name", "path", function);
    if (argument)
        set_part(p, call, "arguments", tb_syntax_new(p, "[{sO}]", "expression", argument));
    return call;
}

json_t *tb_syntax_table(tb_planner *p, const char *name)
{
    return tb_syntax_new(p, "{ss ss s{s[s]}}", "type", "BASE_TABLE", "table_name", name,
                         "qualified_name", "path", name);
}

const char *tb_print_expression(tb_planner *p, const json_t *expression)
{
    json_t *query = new_select(p, expression, tb_syntax_new(p, "{ss}", "type", "EMPTY"));
    return tb_print_query(p, query) + strlen("SELECT ");
}

const char *tb_print_table(tb_planner *p, const json_t *table)
{
    return tb_print_query(p, tb_syntax_select_all(p, table)) + strlen("SELECT * FROM ");
}
