/* Reads DuckDB's flat vectors. What comes out points into them, and into the arena. Both functions
 * give false when memory runs out. */
#ifndef TB_QUERY_FROM_VECTORS_H
#define TB_QUERY_FROM_VECTORS_H

#include "columns/array.h"
#include "query/engine/types.h"

/* Puts `count` values, from row `start`, into `out`, `stride` apart. */
TB_MUST_CHECK bool tb_vector_to_values(const tb_layout *layout, duckdb_vector vector, idx_t start,
                                       size_t count, tb_value *out, size_t stride, tb_arena *arena);

/* For a layout that is not nested. */
TB_MUST_CHECK bool tb_vector_to_array(const tb_layout *layout, duckdb_vector vector, size_t count,
                                      tb_arrow_array *out, tb_arena *arena);

#endif
