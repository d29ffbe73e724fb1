/* Conditions that a reader applies itself, and so can skip files and row groups by. Its language is
 * not DuckDB's, so only what means exactly the same in both is restated in it: comparisons of a
 * column with a constant, and AND and OR of those. */
#include "query/plan/lexer.h"
#include "query/tree/read.h"

static const tb_field *field_of(tb_planner *p, const tb_operator *scan, const json_t *node)
{
    int32_t at = tb_attributes_find(scan->made, tb_syntax_attribute(p, tb_syntax_unwiden(p, node)));
    return at < 0 ? NULL : &scan->source->rows->type.fields[at];
}

static const char *restate_constant(tb_planner *p, const tb_type *type, const json_t *node)
{
    const json_t *literal = tb_syntax_literal(node);
    const char *text = tb_json_text(literal, "text"), *kind = tb_json_text(literal, "kind");
    if (!text)
        return NULL;
    bool is_exact = tb_kind_is_integer(type->kind) || (type->kind == TB_DECIMAL && type->precision);
    if ((is_exact && tb_is_one_of(kind, "INTEGER NUMERIC") && !strpbrk(text, "eE")) ||
        (type->kind == TB_BOOLEAN && tb_is_one_of(kind, "BOOLEAN")))
        return text;
    if (!tb_is_one_of(kind, "STRING") || (type->kind != TB_STRING && strchr(text, '(')))
        return NULL;
    const char *prefix = type->kind == TB_DATE        ? "DATE "
                         : type->kind == TB_TIMESTAMP ? "TIMESTAMP "
                         : type->kind == TB_STRING    ? ""
                                                      : NULL;
    return prefix ? tb_format(p, "%s%s", prefix, tb_quoted(p, '\'', text)) : NULL;
}

/* `column <verb> <before>constant<separator>constant...<after>`, from a list of those nodes. */
static const char *restate_test(tb_planner *p, const tb_operator *scan, const json_t *nodes,
                                const char *verb, const char *separator, const char *after)
{
    const tb_field *field = field_of(p, scan, json_array_get(nodes, 0));
    tb_texts constants = {0};
    for (size_t i = 1; field && i < json_array_size(nodes); i++) {
        TB_PUSH(p, &constants, restate_constant(p, &field->type, json_array_get(nodes, i)));
        if (!constants.items[i - 1])
            return NULL;
    }
    return field ? tb_format(p, "%s %s%s%s", tb_quoted(p, '"', field->name), verb,
                             tb_joined(p, constants, separator), after)
                 : NULL;
}

static const char *restate(tb_planner *p, const tb_operator *scan, const json_t *node)
{
    const json_t *children = tb_part(node, "children");
    if (tb_syntax_comparator(node))
        return restate_test(p, scan,
                            tb_syntax_new(p, "[OO]", tb_part(node, "left"), tb_part(node, "right")),
                            tb_format(p, "%s ", tb_syntax_comparator(node)), "", "");
    if (tb_syntax_is(node, "COMPARE_BETWEEN"))
        return restate_test(p, scan,
                            tb_syntax_new(p, "[OOO]", tb_part(node, "input"),
                                          tb_part(node, "lower"), tb_part(node, "upper")),
                            "BETWEEN ", " AND ", "");
    if (tb_syntax_is(node, "COMPARE_IN"))
        return restate_test(p, scan, children, "IN (", ", ", ")");
    if (tb_syntax_is(node, "OPERATOR_IS_NULL"))
        return restate_test(p, scan, children, "IS NULL", "", "");
    if (tb_syntax_is(node, "OPERATOR_IS_NOT_NULL"))
        return restate_test(p, scan, children, "IS NOT NULL", "", "");
    if (!tb_syntax_has(node, "class", "CONJUNCTION"))
        return NULL;
    tb_texts operands = {0};
    for (size_t i = 0; i < json_array_size(children); i++) {
        TB_PUSH(p, &operands, restate(p, scan, json_array_get(children, i)));
        if (!operands.items[i])
            return NULL;
    }
    return tb_format(
        p, "(%s)",
        tb_joined(p, operands, tb_syntax_is(node, "CONJUNCTION_AND") ? " AND " : " OR "));
}

/* A date may be one that only DuckDB has, such as infinity, or the condition may be too long. */
static bool push_down(tb_planner *p, tb_operator *scan, tb_term condition)
{
    const char *restated = restate(p, scan, condition.syntax);
    if (!restated)
        return false;
    const char *all = scan->sql ? tb_format(p, "%s AND %s", scan->sql, restated) : restated;
    tb_predicate *predicate;
    tb_error ignored;
    if (tb_predicate_compile(p->graph->host, &scan->source->rows->type, all, &predicate,
                             &ignored) != TB_OK)
        return false;
    predicate->release(predicate);
    scan->sql = all;
    return true;
}

tb_operator *tb_filter_new(tb_planner *p, tb_operator *input, tb_terms conditions)
{
    tb_operator spec = {TB_OP_FILTER};
    bool is_reader = input->kind == TB_OP_SCAN && input->source->scan.reader;
    for (size_t i = 0; i < conditions.count; i++)
        if (!is_reader || !push_down(p, input, conditions.items[i]))
            TB_PUSH(p, &spec.terms, conditions.items[i]);
    return spec.terms.count ? tb_operator_new(p, spec, input) : input;
}
