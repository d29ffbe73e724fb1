/* An instance of a combiner, for the combine operators and for combining state. Its calls return
 * the combiner's own errors, and leave their results in the step's scratch memory or in the
 * accumulator: use a result, then settle the step. */
#ifndef TB_STAGE_COMBINE_FN_H
#define TB_STAGE_COMBINE_FN_H

#include "step.h"

typedef struct tb_combine_fn {
    tb_step step;
    const tb_combiner *combiner;
    bool needs_teardown;
} tb_combine_fn;

/* Finds the leaf's combiner and sets it up. `fn` is zeroed, and must not move. */
TB_MUST_CHECK tb_status tb_combine_fn_init(tb_combine_fn *fn, tb_operator *op, const tb_leaf *leaf,
                                           tb_error *err);
/* Accepts a zeroed one. */
void tb_combine_fn_deinit(tb_combine_fn *fn);

/* An empty accumulator, or NULL. Release it before `arena` is reset. */
void *tb_combine_fn_create(const tb_combine_fn *fn, tb_arena *arena);
/* Leaves the accumulator empty. */
void tb_combine_fn_release(tb_combine_fn *fn, void *accumulator);

TB_MUST_CHECK tb_status tb_combine_fn_add(tb_combine_fn *fn, void *accumulator, tb_value value,
                                          tb_error *err);
TB_MUST_CHECK tb_status tb_combine_fn_merge(tb_combine_fn *fn, void *accumulator, tb_value saved,
                                            tb_error *err);
TB_MUST_CHECK tb_status tb_combine_fn_save(tb_combine_fn *fn, void *accumulator, tb_value *saved,
                                           tb_error *err);
TB_MUST_CHECK tb_status tb_combine_fn_extract(tb_combine_fn *fn, void *accumulator,
                                              tb_value *result, tb_error *err);

#endif
