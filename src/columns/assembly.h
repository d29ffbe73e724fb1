/* Puts a reader's batch together from the arrays of a file, and from fields that have one value all
 * through it. It belongs to one thread. */
#ifndef TB_COLUMNS_ASSEMBLY_H
#define TB_COLUMNS_ASSEMBLY_H

#include "columns/builder.h"

/* Set `row`, leave the rest zero, and do not move it. */
typedef struct tb_assembly {
    const tb_type *row;
    struct tb_assembly_field *fields;
    tb_arrow_array batch;
    tb_arrow_array absent;
    const void *no_validity;
    tb_arena arena;
} tb_assembly;

void tb_assembly_deinit(tb_assembly *assembly);

/* Says where each field comes from, until the next call. The two lists have `count` entries. A
 * field that `file_slots` names is given with each batch. One that only `all_slots` names has the
 * value at its place in `constants`, which is borrowed. Any other is absent. */
TB_MUST_CHECK tb_status tb_assembly_start(tb_assembly *assembly, const int32_t *file_slots,
                                          const int32_t *all_slots, size_t count,
                                          const tb_value *constants, tb_error *err);

/* Sets `batch`, which is valid until the next call. `arrays` has a place for each field. */
TB_MUST_CHECK tb_status tb_assembly_fill(tb_assembly *assembly, const tb_arrow_array *const *arrays,
                                         size_t rows, tb_error *err);

#endif
