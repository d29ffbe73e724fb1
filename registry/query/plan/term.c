#include "query/plan/term.h"

#include "query/plan/label.h"
#include "query/plan/lexer.h"

static void inspect(tb_planner *p, const json_t *node, tb_term *term)
{
    tb_attribute *attribute = tb_syntax_attribute(p, node);
    if (attribute && tb_attributes_find(term->uses, attribute) < 0)
        TB_PUSH(p, &term->uses, attribute);
    term->is_volatile |= tb_is_one_of(tb_json_text(node, "function_name"),
                                      "random uuid gen_random_uuid uuidv4 uuidv7");
    for (size_t i = 0; i < json_array_size(node); i++)
        inspect(p, json_array_get(node, i), term);
    json_t *object = (json_t *)node;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        inspect(p, json_object_iter_value(at), term);
}

tb_term tb_term_of(tb_planner *p, const json_t *syntax)
{
    const tb_attribute *plain = tb_syntax_attribute(p, syntax);
    tb_term term = {plain ? plain->name : tb_print_expression(p, syntax), .syntax = syntax,
                    .label = tb_label(p, syntax)};
    inspect(p, syntax, &term);
    return term;
}

tb_attributes tb_syntax_uses(tb_planner *p, const json_t *syntax)
{
    tb_term term = {0};
    inspect(p, syntax, &term);
    return term.uses;
}

bool tb_syntax_is_volatile(tb_planner *p, const json_t *syntax)
{
    tb_term term = {0};
    inspect(p, syntax, &term);
    return term.is_volatile;
}

tb_terms tb_terms_of(tb_planner *p, tb_term only)
{
    tb_terms terms = {0};
    TB_PUSH(p, &terms, only);
    return terms;
}

void tb_terms_add_conjuncts(tb_planner *p, tb_terms *terms, const json_t *condition)
{
    if (!tb_syntax_is(condition, "CONJUNCTION_AND")) {
        if (condition)
            TB_PUSH(p, terms, tb_term_of(p, condition));
        return;
    }
    const json_t *operands = tb_part(condition, "children");
    for (size_t i = 0; i < json_array_size(operands); i++)
        tb_terms_add_conjuncts(p, terms, json_array_get(operands, i));
}

tb_attributes tb_terms_uses(tb_planner *p, tb_terms terms)
{
    tb_attributes uses = {0};
    for (size_t i = 0; i < terms.count; i++)
        for (size_t j = 0; j < terms.items[i].uses.count; j++)
            if (tb_attributes_find(uses, terms.items[i].uses.items[j]) < 0)
                TB_PUSH(p, &uses, terms.items[i].uses.items[j]);
    return uses;
}

const char *tb_terms_conjunction(tb_planner *p, tb_terms terms)
{
    tb_texts operands = {0};
    for (size_t i = 0; i < terms.count; i++)
        TB_PUSH(p, &operands, tb_format(p, "(%s)", terms.items[i].sql));
    return terms.count ? tb_joined(p, operands, " AND ") : "true";
}

const char *tb_terms_labels(tb_planner *p, tb_terms terms, const char *separator)
{
    tb_texts labels = {0};
    for (size_t i = 0; i < terms.count; i++)
        if (terms.items[i].label)
            TB_PUSH(p, &labels, terms.items[i].label);
    return tb_joined(p, labels, separator);
}

/* The plan states the collation of every expression that has one. */
static const char *collation_of(tb_planner *p, const json_t *syntax)
{
    const tb_attribute *plain = tb_syntax_attribute(p, syntax);
    const char *stated = tb_json_text(syntax, "collation");
    return plain ? plain->collation : stated ? tb_quoted(p, '"', stated) : NULL;
}

tb_attributes tb_terms_define(tb_planner *p, tb_terms terms)
{
    tb_attributes made = {0};
    if (!terms.count)
        return made;
    tb_texts items = {0};
    for (size_t i = 0; i < terms.count; i++)
        TB_PUSH(p, &items, terms.items[i].sql);
    tb_texts types = tb_describe(p, tb_format(p, "SELECT %s FROM (%s)", tb_joined(p, items, ", "),
                                              tb_attributes_prototype(p, tb_terms_uses(p, terms))));
    if (types.count != terms.count)
        tb_planner_fail(p, TB_INTERNAL, "an expression gives several columns");
    for (size_t i = 0; i < terms.count; i++) {
        const tb_term *term = &terms.items[i];
        tb_attribute *attribute = tb_attribute_new(p, term->label ? term->label : "?",
                                                   types.items[i], collation_of(p, term->syntax));
        /* The state of an aggregate has a type that no text names. */
        if (strstr(attribute->type, "AGGREGATE_STATE"))
            attribute->prototype = tb_format(p, "(SELECT %s FROM (%s))", term->sql,
                                             tb_attributes_prototype(p, term->uses));
        TB_PUSH(p, &made, attribute);
    }
    return made;
}

bool tb_is_aggregate_call(tb_planner *p, const json_t *node)
{
    const char *name = tb_json_text(node, "function_name");
    if (!name || !tb_syntax_has(node, "class", "FUNCTION"))
        return false;
    if (!tb_part(p->aggregate_names, name)) {
        bool is_one = tb_database_function_kind(p->connection, name) == TB_AGGREGATE_FUNCTION;
        tb_planner_check(p,
                         tb_json_set_take(p->aggregate_names, name, json_boolean(is_one), p->err));
    }
    return json_is_true(tb_part(p->aggregate_names, name));
}
