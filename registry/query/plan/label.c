#include "query/plan/label.h"

#include <ctype.h>

enum {
    MAX_LABEL_BYTES = 200
};

static const char *label_part(tb_planner *p, const json_t *node, const char *key)
{
    return tb_label(p, tb_part(node, key));
}

static const char *label_all(tb_planner *p, const json_t *nodes, size_t from, const char *separator)
{
    tb_texts labels = {0};
    for (size_t i = from; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i), *inner = tb_part(node, "expression");
        TB_PUSH(p, &labels, tb_label(p, inner ? inner : node));
    }
    return tb_joined(p, labels, separator);
}

static bool is_operator_call(const json_t *node)
{
    const char *name = tb_json_text(node, "function_name");
    return name && !isalpha((unsigned char)*name) && *name != '_';
}

static const char *label_operand(tb_planner *p, const json_t *node, const json_t *parent)
{
    bool is_looser = tb_syntax_has(node, "class", "CONJUNCTION") &&
                     !tb_syntax_is(parent, tb_json_text(node, "type"));
    bool continues_chain =
        node == tb_syntax_argument(parent, 0) &&
        json_equal(tb_part(node, "function_name"), tb_part(parent, "function_name"));
    bool is_enclosed =
        is_looser || (is_operator_call(node) && is_operator_call(parent) && !continues_chain);
    return tb_format(p, is_enclosed ? "(%s)" : "%s", tb_label(p, node));
}

static const char *label_call(tb_planner *p, const json_t *call, const char *name)
{
    const json_t *arguments = tb_part(call, "arguments");
    if (is_operator_call(call) && json_array_size(arguments) == 2)
        return tb_format(p, "%s %s %s", label_operand(p, tb_syntax_argument(call, 0), call),
                         strcmp(name, "~~") == 0 ? "LIKE" : name,
                         label_operand(p, tb_syntax_argument(call, 1), call));
    if (strcmp(name, "count_star") == 0)
        return "count(*)";
    return tb_format(p, "%s(%s%s)%s", name,
                     json_is_true(tb_part(call, "distinct")) ? "DISTINCT " : "",
                     label_all(p, arguments, 0, ", "),
                     tb_syntax_has(call, "class", "WINDOW") ? " OVER (...)" : "");
}

static const char *label_operator(tb_planner *p, const json_t *node)
{
    static const char *const forms[][3] = {
        {"OPERATOR_NOT", "NOT ", ""},
        {"OPERATOR_IS_NULL", "", " IS NULL"},
        {"OPERATOR_IS_NOT_NULL", "", " IS NOT NULL"},
        {"OPERATOR_COALESCE", "coalesce(", ")"},
        {"OPERATOR_TRY", "TRY(", ")"},
        {"GROUPING_FUNCTION", "GROUPING(", ")"},
    };
    const json_t *children = tb_part(node, "children"), *first = json_array_get(children, 0);
    for (size_t i = 0; i < TB_COUNT(forms); i++)
        if (tb_syntax_is(node, forms[i][0]))
            return tb_format(p, "%s%s%s", forms[i][1],
                             json_array_size(children) == 1 ? label_operand(p, first, node)
                                                            : label_all(p, children, 0, ", "),
                             forms[i][2]);
    if (tb_syntax_is(node, "COMPARE_IN") || tb_syntax_is(node, "COMPARE_NOT_IN"))
        return tb_format(p, "%s%s IN (%s)", tb_label(p, first),
                         tb_syntax_is(node, "COMPARE_IN") ? "" : " NOT",
                         label_all(p, children, 1, ", "));
    if (!tb_syntax_has(node, "class", "CONJUNCTION"))
        return tb_format(p, "%s[%s]", tb_label(p, first), label_all(p, children, 1, ":"));
    tb_texts operands = {0};
    for (size_t i = 0; i < json_array_size(children); i++)
        TB_PUSH(p, &operands, label_operand(p, json_array_get(children, i), node));
    return tb_joined(p, operands, tb_syntax_is(node, "CONJUNCTION_AND") ? " AND " : " OR ");
}

static const char *label_cast(tb_planner *p, const json_t *cast)
{
    const json_t *child = tb_part(cast, "child");
    /* The plan restates the type of each aggregate. */
    const char *function = tb_json_text(child, "function_name");
    bool is_restated = tb_syntax_has(child, "class", "WINDOW") ||
                       (function && json_is_true(tb_part(p->aggregate_names, function)));
    if (is_restated || tb_syntax_unwiden(p, cast) != cast)
        return tb_label(p, child);
    return tb_format(p, "%sCAST(%s AS %s)", json_is_true(tb_part(cast, "try_cast")) ? "TRY_" : "",
                     tb_label(p, child), label_part(p, cast, "type_expr"));
}

static const char *label_case(tb_planner *p, const json_t *node)
{
    tb_texts parts = {0};
    const json_t *checks = tb_part(node, "case_checks");
    for (size_t i = 0; i < json_array_size(checks); i++)
        TB_PUSH(p, &parts,
                tb_format(p, "WHEN %s THEN %s",
                          label_part(p, json_array_get(checks, i), "when_expr"),
                          label_part(p, json_array_get(checks, i), "then_expr")));
    return tb_format(p, "CASE %s ELSE %s END", tb_joined(p, parts, " "),
                     label_part(p, node, "else_expr"));
}

static const char *label_whole(tb_planner *p, const json_t *node)
{
    const tb_attribute *attribute = tb_syntax_attribute(p, node);
    const json_t *literal = tb_syntax_literal(node), *children = tb_part(node, "children");
    const char *text = tb_json_text(literal, "text"), *type = tb_json_text(node, "type_name");
    const char *name = json_string_value(json_array_get(tb_part(node, "column_names"), 0));
    const char *function = tb_json_text(node, "function_name");
    if (attribute || name)
        return attribute ? attribute->label : name;
    if (tb_syntax_has(literal, "kind", "STRING"))
        return tb_quoted(p, '\'', text ? text : "");
    if (literal)
        return text && *text ? text : "NULL";
    if (type)
        return children ? tb_format(p, "%s(%s)", type, label_all(p, children, 0, ", ")) : type;
    if (tb_syntax_is(node, "OPERATOR_CAST"))
        return label_cast(p, node);
    if (function)
        return label_call(p, node, function);
    if (tb_syntax_comparator(node))
        return tb_format(p, "%s %s %s", label_operand(p, tb_part(node, "left"), node),
                         tb_syntax_comparator(node),
                         label_operand(p, tb_part(node, "right"), node));
    if (tb_syntax_is(node, "COMPARE_BETWEEN"))
        return tb_format(p, "%s BETWEEN %s AND %s", label_part(p, node, "input"),
                         label_part(p, node, "lower"), label_part(p, node, "upper"));
    if (tb_syntax_is(node, "LAMBDA"))
        return tb_format(p, "lambda %s: %s", label_part(p, node, "lhs"),
                         label_part(p, node, "expr"));
    if (tb_syntax_is(node, "COLLATE"))
        return label_part(p, node, "child");
    if (tb_part(node, "case_checks"))
        return label_case(p, node);
    return children ? label_operator(p, node) : "...";
}

const char *tb_label(tb_planner *p, const json_t *expression)
{
    const char *label = label_whole(p, expression);
    size_t size = MAX_LABEL_BYTES;
    if (strlen(label) <= size)
        return label;
    while ((label[size] & 0xc0) == 0x80)
        size--;
    return tb_format(p, "%.*s...", (int)size, label);
}
