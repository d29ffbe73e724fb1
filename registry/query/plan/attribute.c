#include "query/plan/attribute.h"

#include "query/engine/types.h"
#include "query/plan/lexer.h"

enum {
    USUAL_HEAP_BYTES = 24
};

tb_attribute *tb_attribute_like(tb_planner *p, const tb_attribute *model)
{
    tb_attribute *attribute = tb_planner_alloc(p, 1, sizeof *attribute);
    *attribute = *model;
    attribute->number = (uint32_t)p->attributes.count;
    attribute->name = tb_format(p, "\"#%u\"", attribute->number);
    TB_PUSH(p, &p->attributes, attribute);
    return attribute;
}

tb_attributes tb_attributes_like(tb_planner *p, tb_attributes models)
{
    tb_attributes made = {0};
    for (size_t i = 0; i < models.count; i++)
        TB_PUSH(p, &made, tb_attribute_like(p, models.items[i]));
    return made;
}

tb_attribute *tb_attribute_new(tb_planner *p, const char *label, const char *type,
                               const char *collation)
{
    tb_attribute model = {.label = label, .type = type, .collation = collation};
    model.prototype = tb_format(p, "CAST(NULL AS %s)%s%s", type, collation ? " COLLATE " : "",
                                collation ? collation : "");
    bool has_heap = strpbrk(type, "([") || tb_is_one_of(type, "VARCHAR BLOB JSON");
    model.width_bytes = TB_FIELD_BYTES + (has_heap ? USUAL_HEAP_BYTES : 0);
    return tb_attribute_like(p, &model);
}

tb_type tb_attribute_carrier(tb_planner *p, const tb_attribute *attribute)
{
    for (size_t i = 0; i < p->carriers.count; i++)
        if (strcmp(p->carriers.items[i].name, attribute->prototype) == 0)
            return p->carriers.items[i].type;
    const char *query = tb_format(p, "SELECT %s", attribute->prototype);
    duckdb_prepared_statement statement;
    tb_failure failure;
    tb_layout row;
    bool is_known = tb_database_prepare(p->connection, query, &statement, &failure) == TB_OK &&
                    tb_layout_of_result(p->graph->host, statement, &row, p->err) == TB_OK;
    tb_duck.destroy_prepare(&statement);
    if (!is_known)
        tb_planner_fail(p, TB_UNSUPPORTED, "%s is of type %s, which cannot pass between steps",
                        attribute->label, attribute->type);
    TB_PUSH(p, &p->carriers, (tb_field){attribute->prototype, row.children[0].carrier});
    return row.children[0].carrier;
}

int32_t tb_attributes_find(tb_attributes list, const tb_attribute *attribute)
{
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i] == attribute)
            return (int32_t)i;
    return -1;
}

tb_attributes tb_attributes_of(tb_planner *p, tb_attribute *only)
{
    tb_attributes list = {0};
    TB_PUSH(p, &list, only);
    return list;
}

tb_attributes tb_attributes_union(tb_planner *p, tb_attributes a, tb_attributes b)
{
    tb_attributes all = {0};
    for (size_t i = 0; i < a.count + b.count; i++) {
        tb_attribute *next = i < a.count ? a.items[i] : b.items[i - a.count];
        if (tb_attributes_find(all, next) < 0)
            TB_PUSH(p, &all, next);
    }
    return all;
}

tb_attributes tb_attributes_common(tb_planner *p, tb_attributes a, tb_attributes b)
{
    tb_attributes common = {0};
    for (size_t i = 0; i < a.count; i++)
        if (tb_attributes_find(b, a.items[i]) >= 0)
            TB_PUSH(p, &common, a.items[i]);
    return common;
}

bool tb_attributes_within(tb_attributes part, tb_attributes whole)
{
    for (size_t i = 0; i < part.count; i++)
        if (tb_attributes_find(whole, part.items[i]) < 0)
            return false;
    return true;
}

const char *tb_attributes_names(tb_planner *p, tb_attributes list)
{
    tb_texts names = {0};
    for (size_t i = 0; i < list.count; i++)
        TB_PUSH(p, &names, list.items[i]->name);
    return tb_joined(p, names, ", ");
}

const char *tb_attributes_labels(tb_planner *p, tb_attributes list)
{
    tb_texts labels = {0};
    for (size_t i = 0; i < list.count; i++)
        TB_PUSH(p, &labels, list.items[i]->label);
    return tb_joined(p, labels, ", ");
}

const char *tb_attributes_prototype(tb_planner *p, tb_attributes list)
{
    tb_texts items = {0};
    tb_attributes uses = {0};
    for (size_t i = 0; i < list.count; i++) {
        /* A subquery for each of many states would be more than DuckDB can plan. */
        const tb_attribute *next = list.items[i];
        const char *value = next->state_call ? next->state_call : next->prototype;
        TB_PUSH(p, &items, tb_format(p, "%s AS %s", value, next->name));
        if (!tb_attributes_within(next->state_uses, uses))
            uses = tb_attributes_union(p, uses, next->state_uses);
    }
    const char *select = tb_format(p, "SELECT %s", list.count ? tb_joined(p, items, ", ") : "true");
    return uses.count ? tb_format(p, "%s FROM (%s)", select, tb_attributes_prototype(p, uses))
                      : select;
}

tb_texts tb_describe(tb_planner *p, const char *query)
{
    return tb_ask(p, tb_format(p, "DESCRIBE %s", query), NULL, 1);
}
