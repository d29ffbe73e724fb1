#ifndef TB_QUERY_LABEL_H
#define TB_QUERY_LABEL_H

#include "query/plan/syntax.h"

/* An expression much as its user wrote it, for messages: with the names of their columns, without
 * the casts of constants, and cut short if it is long. */
const char *tb_label(tb_planner *p, const json_t *expression);

#endif
