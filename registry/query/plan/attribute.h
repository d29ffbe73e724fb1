/* Attributes: the columns of a plan. Each has a name of its own in all of the query's SQL, so an
 * expression means the same in whichever step computes it. */
#ifndef TB_QUERY_ATTRIBUTE_H
#define TB_QUERY_ATTRIBUTE_H

#include "query/plan/planner.h"

typedef TB_LIST(struct tb_attribute *) tb_attributes;

typedef struct tb_attribute {
    uint32_t number;
    const char *name;      /* "#12", with its quotes. */
    const char *label;     /* What the user would call it. */
    const char *type;      /* As DuckDB prints it. */
    const char *collation; /* Or NULL. */
    const char *prototype; /* An expression of that type and collation that reads no table. */
    double width_bytes;    /* An estimate, as tb_estimate counts. */
    /* Of a partial aggregate's state: the call that makes it, and what that reads. */
    const char *state_call;
    tb_attributes state_uses;
} tb_attribute;

enum {
    TB_FIELD_BYTES = 8
};

tb_attribute *tb_attribute_new(tb_planner *p, const char *label, const char *type,
                               const char *collation);

/* New ones that are otherwise the same. */
tb_attribute *tb_attribute_like(tb_planner *p, const tb_attribute *model);
tb_attributes tb_attributes_like(tb_planner *p, tb_attributes models);

/* The type in which it travels between steps: see engine/types.h. */
tb_type tb_attribute_carrier(tb_planner *p, const tb_attribute *attribute);

/* Its position, or -1. */
int32_t tb_attributes_find(tb_attributes list, const tb_attribute *attribute);

/* These take lists as sets, and give new ones. */
tb_attributes tb_attributes_of(tb_planner *p, tb_attribute *only);
tb_attributes tb_attributes_union(tb_planner *p, tb_attributes a, tb_attributes b);
tb_attributes tb_attributes_common(tb_planner *p, tb_attributes a, tb_attributes b);
bool tb_attributes_within(tb_attributes part, tb_attributes whole);

/* Each separated by commas. */
const char *tb_attributes_names(tb_planner *p, tb_attributes list);
const char *tb_attributes_labels(tb_planner *p, tb_attributes list);

/* A SELECT of one row that has these attributes. */
const char *tb_attributes_prototype(tb_planner *p, tb_attributes list);

/* The types of a query's columns. */
tb_texts tb_describe(tb_planner *p, const char *query);

#endif
