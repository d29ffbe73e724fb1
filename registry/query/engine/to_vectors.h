/* Copies Tiebeam's values into DuckDB's vectors, from row `at` on. The vector's rows from there on
 * are still unwritten, and tb_layout_holds is true of the layout and the type. */
#ifndef TB_QUERY_TO_VECTORS_H
#define TB_QUERY_TO_VECTORS_H

#include "columns/array.h"
#include "query/engine/types.h"

typedef struct tb_vector_writer {
    uint64_t written_bytes; /* Only grows; the owner may reset it. */
    tb_arena scratch;
} tb_vector_writer;

/* One field of each row. */
TB_MUST_CHECK tb_status tb_vector_write_field(tb_vector_writer *writer, const tb_layout *layout,
                                              duckdb_vector vector, idx_t at, const tb_value *rows,
                                              uint32_t field, size_t count, tb_error *err);

TB_MUST_CHECK tb_status tb_vector_write_value(tb_vector_writer *writer, const tb_layout *layout,
                                              duckdb_vector vector, idx_t at, tb_value value,
                                              tb_error *err);

/* `start` counts from the array's offset. */
TB_MUST_CHECK tb_status tb_vector_write_array(tb_vector_writer *writer, const tb_layout *layout,
                                              duckdb_vector vector, idx_t at, const tb_type *type,
                                              const tb_arrow_array *array, int64_t start,
                                              size_t count, tb_error *err);

#endif
