/* union: each input is conformed to one common type, and the results are flattened. */
#ifndef TB_ROWS_UNION_H
#define TB_ROWS_UNION_H

#include "rows/transforms.h"

/* The type that holds every value of two that are not nested, or false if there is none. */
bool tb_widen(const tb_type *a, const tb_type *b, tb_type *out);

/* The row type that holds every row of the graph's inputs, in which tb_find_field finds the place
 * of each of their fields, at any depth. An error names a column and the inputs. */
TB_MUST_CHECK tb_status tb_union_type(tb_graph *graph, bool allows_missing, tb_type *out,
                                      tb_error *err);

/* Turns rows of one input into that type. */
extern const tb_dofn tb_conform_dofn;

#endif
