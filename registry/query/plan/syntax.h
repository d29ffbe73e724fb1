/* DuckDB's syntax trees, as json_serialize_sql gives them. What is built here belongs to the
 * planner. Every function takes NULL for a missing node. */
#ifndef TB_QUERY_SYNTAX_H
#define TB_QUERY_SYNTAX_H

#include "query/plan/attribute.h"

static inline json_t *tb_part(const json_t *node, const char *key)
{
    return json_object_get(node, key);
}

/* Whether the member is this string. */
bool tb_syntax_has(const json_t *node, const char *key, const char *text);

static inline bool tb_syntax_is(const json_t *node, const char *type)
{
    return tb_syntax_has(node, "type", type);
}

/* As json_pack. */
json_t *tb_syntax_new(tb_planner *p, const char *format, ...);

/* A copy of `node`, not of its parts, with another value for one member; NULL leaves it out. */
json_t *tb_syntax_with(tb_planner *p, const json_t *node, const char *key, const json_t *value);

/* Copies a tree, but puts in whatever `replace` gives for a node, unless that is NULL. Positions in
 * the text are left out, so that json_equal compares meanings. */
typedef json_t *tb_syntax_replacer(tb_planner *p, const json_t *node, void *self);
json_t *tb_syntax_rewrite(tb_planner *p, const json_t *tree, tb_syntax_replacer *replace,
                          void *self);

/* How many of the tree's nodes have this member. */
size_t tb_syntax_count(const json_t *tree, const char *key, const char *text);

json_t *tb_syntax_reference(tb_planner *p, const tb_attribute *attribute);

/* The attribute that a node refers to; NULL if it is anything else. */
tb_attribute *tb_syntax_attribute(const tb_planner *p, const json_t *node);

/* The literal of a constant, under any cast; NULL if it is anything else. */
const json_t *tb_syntax_literal(const json_t *node);

/* False unless the node is a constant integer. */
bool tb_syntax_integer(const json_t *node, int64_t *out);

/* The operand of a cast that only widens an integer attribute; otherwise the node itself. */
const json_t *tb_syntax_unwiden(const tb_planner *p, const json_t *node);

const json_t *tb_syntax_argument(const json_t *call, size_t index);

/* SQL's symbol for a comparison; NULL if the node is none. */
const char *tb_syntax_comparator(const json_t *node);

/* The SQL of a query, an expression, and an item of FROM. */
const char *tb_print_query(tb_planner *p, const json_t *query);
const char *tb_print_expression(tb_planner *p, const json_t *expression);
const char *tb_print_table(tb_planner *p, const json_t *table);

/* SELECT * FROM `table`. */
json_t *tb_syntax_select_all(tb_planner *p, const json_t *table);

/* A call with one argument, or none if that is NULL. */
json_t *tb_syntax_call(tb_planner *p, const char *function, const json_t *argument);

/* A table by its name. */
json_t *tb_syntax_table(tb_planner *p, const char *name);

#endif
