#include "combine_fn.h"

#include <inttypes.h>

#include "shape.h"

static tb_status set_up(tb_combine_fn *fn, tb_error *err)
{
    tb_step *step = &fn->step;
    const char *name = step->leaf->function;
    const tb_combiner *combiner = step->entry ? tb_entry_combiner(step->entry, name) : NULL;
    if (!combiner || step->leaf->output_count != 1)
        return tb_error_set(err, TB_NOT_FOUND,
                            "this worker's plugin has no combiner '%s'; it is not the build that "
                            "expanded the pipeline, so expand it again: for a precompiled file, "
                            "with `tiebeam upgrade`",
                            name);
    step->self = tb_arena_array(&step->scope.arena, 1, combiner->self_size);
    if (!step->self)
        return tb_error_nomem(err);
    fn->combiner = combiner;
    fn->needs_teardown = combiner->teardown != NULL;
    return combiner->setup ? combiner->setup(step->self, &step->context, err) : TB_OK;
}

tb_status tb_combine_fn_init(tb_combine_fn *fn, tb_operator *op, const tb_leaf *leaf, tb_error *err)
{
    TB_TRY(tb_step_init(&fn->step, op, leaf, err));
    const char *before = tb_step_switch(leaf->label);
    tb_status status = set_up(fn, err);
    tb_step_switch(before);
    return tb_step_settle(&fn->step, status, err);
}

void tb_combine_fn_deinit(tb_combine_fn *fn)
{
    if (fn->needs_teardown)
        fn->combiner->teardown(fn->step.self);
    tb_step_deinit(&fn->step);
}

void *tb_combine_fn_create(const tb_combine_fn *fn, tb_arena *arena)
{
    return tb_arena_array(arena, 1, fn->combiner->accumulator_size);
}

void tb_combine_fn_release(tb_combine_fn *fn, void *accumulator)
{
    if (fn->combiner->release)
        fn->combiner->release(fn->step.self, accumulator);
    memset(accumulator, 0, fn->combiner->accumulator_size);
}

tb_status tb_combine_fn_add(tb_combine_fn *fn, void *accumulator, tb_value value, tb_error *err)
{
    return fn->combiner->add(fn->step.self, &fn->step.context, accumulator, value, err);
}

tb_status tb_combine_fn_merge(tb_combine_fn *fn, void *accumulator, tb_value saved, tb_error *err)
{
    const tb_combiner *combiner = fn->combiner;
    if (!combiner->save && saved.size != combiner->accumulator_size)
        return tb_error_set(err, TB_INVALID,
                            "an accumulator has %" PRIu32 " bytes, but combiner '%s' uses %zu",
                            saved.size, combiner->name, combiner->accumulator_size);
    return combiner->merge(fn->step.self, &fn->step.context, accumulator, tb_value_bytes(saved),
                           err);
}

tb_status tb_combine_fn_save(tb_combine_fn *fn, void *accumulator, tb_value *saved, tb_error *err)
{
    const tb_combiner *combiner = fn->combiner;
    tb_bytes bytes = tb_bytes_of(accumulator, combiner->accumulator_size);
    if (combiner->save)
        TB_TRY(combiner->save(fn->step.self, &fn->step.context, accumulator, &bytes, err));
    if (bytes.size > INT32_MAX)
        return tb_error_set(err, TB_UNSUPPORTED, "an accumulator has grown past 2 GiB");
    *saved = tb_blob(bytes.data, bytes.size);
    return TB_OK;
}

tb_status tb_combine_fn_extract(tb_combine_fn *fn, void *accumulator, tb_value *result,
                                tb_error *err)
{
    tb_step *step = &fn->step;
    *result = tb_null();
    TB_TRY(fn->combiner->extract(step->self, &step->context, accumulator, result, err));
    return tb_value_check_shape(step->leaf->output_types, *result, err);
}
