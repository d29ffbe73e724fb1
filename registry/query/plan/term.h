/* Terms: expressions over attributes. */
#ifndef TB_QUERY_TERM_H
#define TB_QUERY_TERM_H

#include "query/plan/syntax.h"

typedef struct tb_term {
    const char *sql;
    tb_attributes uses;
    const json_t *syntax; /* NULL for one that the planner wrote, which cannot fail. */
    const char *label;    /* Likewise. */
    bool is_volatile;     /* It calls random(), say. */
} tb_term;

typedef TB_LIST(tb_term) tb_terms;

/* The syntax names attributes as tb_syntax_reference does. */
tb_term tb_term_of(tb_planner *p, const json_t *syntax);

/* The attributes that an expression names. */
tb_attributes tb_syntax_uses(tb_planner *p, const json_t *syntax);

bool tb_syntax_is_volatile(tb_planner *p, const json_t *syntax);

tb_terms tb_terms_of(tb_planner *p, tb_term only);

/* Adds a term for each operand of AND. */
void tb_terms_add_conjuncts(tb_planner *p, tb_terms *terms, const json_t *condition);

tb_attributes tb_terms_uses(tb_planner *p, tb_terms terms);
const char *tb_terms_conjunction(tb_planner *p, tb_terms terms);
const char *tb_terms_labels(tb_planner *p, tb_terms terms, const char *separator);

/* A new attribute for the value of each. They must be fit to stand in one select list. */
tb_attributes tb_terms_define(tb_planner *p, tb_terms terms);

bool tb_is_aggregate_call(tb_planner *p, const json_t *node);

#endif
