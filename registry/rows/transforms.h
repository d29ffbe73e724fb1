/* The transforms of this family, and what several of them need. */
#ifndef TB_ROWS_TRANSFORMS_H
#define TB_ROWS_TRANSFORMS_H

#include <tiebeam/plugin.h>

#include "expr/evaluate.h"

extern const tb_transform tb_filter_transform;
extern const tb_transform tb_select_transform;
extern const tb_transform tb_explode_transform;
extern const tb_transform tb_aggregate_transform;
extern const tb_transform tb_distinct_transform;
extern const tb_transform tb_union_transform;
extern const tb_transform tb_sequence_transform;

extern const char *const tb_single_input[];

TB_MUST_CHECK tb_status tb_require_rows(tb_graph *graph, tb_error *err);

/* Appends each of the expressions of an option, which errors name. */
TB_MUST_CHECK tb_status tb_compile_option(tb_projection *projection, tb_expr_scope *scope,
                                          const char *option, tb_strings texts, tb_error *err);

/* Positions of the input fields that an option names, in host memory. Refuses a repeated one. */
TB_MUST_CHECK tb_status tb_find_fields(tb_host *host, const tb_type *row, tb_strings names,
                                       uint32_t **positions, tb_error *err);

/* In setup: skips each input field that none of `exprs` reads, unless `passed_on` is set and a
 * later step reads the output field at its position. */
TB_MUST_CHECK tb_status tb_skip_unread_fields(tb_context *ctx, tb_expr *const *exprs, size_t count,
                                              bool passed_on, tb_error *err);

/* Sets a step's `uses`: each field that one of `exprs` reads, always. It leaves room for
 * `copy_count` calls of tb_declare_copy. */
TB_MUST_CHECK tb_status tb_declare_uses(tb_graph *graph, tb_par_do_spec *spec,
                                        tb_expr *const *exprs, size_t count, size_t copy_count,
                                        tb_error *err);
void tb_declare_copy(tb_par_do_spec *spec, uint32_t field, uint32_t output_field);

/* For so many rows of which only the type is known. */
tb_estimate tb_estimate_of_rows(const tb_type *row, int64_t count);
/* Gives `output` as many rows as `input` has, if that is known, and bytes to suit its fields. */
void tb_estimate_from_input(tb_graph *graph, const tb_collection *input,
                            const tb_collection *output);

#endif
