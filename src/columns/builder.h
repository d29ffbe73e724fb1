/* Gathers values of one type into an Arrow array. A builder owns the schema and array that it
 * gives, whose release callbacks free nothing. It belongs to one thread. */
#ifndef TB_COLUMNS_BUILDER_H
#define TB_COLUMNS_BUILDER_H

#include "columns/array.h"

#define TB_COLUMNS_HOLDER "a batch of columns"

typedef struct tb_builder {
    const tb_type *type;
    tb_arrow_schema schema;
    tb_arrow_array array;
    struct tb_builder *children;
    bool is_skipped; /* Its owner may set this on a field of the row, which then has the null type.
                      */

    const char *holder;
    size_t width; /* Of one value in `data`; 0 when values vary or have none. */
    tb_buffer validity;
    tb_buffer offsets;
    tb_buffer data;
    const void *buffers[3];
    char format[16];
} tb_builder;

/* Borrows `field`, and must not move. Errors say what `holder`, such as "Parquet", cannot hold. End
 * it with tb_builder_deinit, even after a failure. */
TB_MUST_CHECK tb_status tb_builder_init(tb_builder *builder, const tb_field *field,
                                        const char *holder, tb_arena *arena, tb_error *err);
/* The same, but a DECIMAL with no precision becomes a decimal256(76, 38), which holds them all. */
TB_MUST_CHECK tb_status tb_builder_init_wide(tb_builder *builder, const tb_field *field,
                                             const char *holder, tb_arena *arena, tb_error *err);
void tb_builder_deinit(tb_builder *builder);

/* Values that lie `stride` apart, which may be 0. */
TB_MUST_CHECK tb_status tb_builder_add_values(tb_builder *builder, const tb_value *values,
                                              size_t stride, size_t count, tb_error *err);

/* These two are for the builder of a batch. */
TB_MUST_CHECK tb_status tb_builder_add_rows(tb_builder *builder, const tb_value *rows, size_t count,
                                            tb_error *err);
TB_MUST_CHECK tb_status tb_builder_add_batch(tb_builder *builder, const tb_arrow_array *batch,
                                             tb_error *err);

size_t tb_builder_bytes(const tb_builder *builder);

/* Completes `array`, which is valid until tb_builder_clear. */
TB_MUST_CHECK tb_status tb_builder_seal(tb_builder *builder, tb_error *err);
void tb_builder_clear(tb_builder *builder);

/* The release callback of an array that something else owns. */
void tb_array_forget(tb_arrow_array *array);

#endif
