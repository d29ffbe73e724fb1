/* Gathers values of one type into an Arrow array. A builder owns the schema and array that it
 * gives, whose release callbacks free nothing. */
#ifndef TB_PARQUET_BUILDER_H
#define TB_PARQUET_BUILDER_H

#include "parquet/arrow/adapter.h"
#include "parquet/writer.h"

typedef struct tb_builder {
    const tb_type *type;
    tb_arrow_schema schema;
    tb_arrow_array array;
    struct tb_builder *children;

    size_t width; /* Of one value in `data`; 0 when values vary or have none. */
    tb_buffer validity;
    tb_buffer offsets;
    tb_buffer data;
    const void *buffers[3];
    char format[16];
} tb_builder;

/* For the layout's row. End it with tb_builder_deinit, even after a failure. */
TB_MUST_CHECK tb_status tb_builder_init(tb_builder *builder, const tb_parquet_layout *layout,
                                        tb_arena *arena, tb_error *err);
void tb_builder_deinit(tb_builder *builder);

TB_MUST_CHECK tb_status tb_builder_add_rows(tb_builder *builder, const tb_value *rows, size_t count,
                                            tb_error *err);

size_t tb_builder_bytes(const tb_builder *builder);

/* Completes `array`, which is valid until tb_builder_clear. */
TB_MUST_CHECK tb_status tb_builder_seal(tb_builder *builder, tb_error *err);
void tb_builder_clear(tb_builder *builder);

#endif
