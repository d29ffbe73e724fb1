/* Emits DuckDB's chunks from a step, as rows or as columns. */
#ifndef TB_QUERY_OUTPUT_H
#define TB_QUERY_OUTPUT_H

#include <tiebeam/context.h>

#include "query/engine/types.h"

typedef struct tb_output {
    tb_context *ctx;
    const tb_layout *layout;
    bool is_result; /* Then a value that only DuckDB has is refused. */
    tb_pane pane;
    tb_arena *arena; /* Reset for each chunk. */
} tb_output;

TB_MUST_CHECK tb_status tb_output_emit(const tb_output *output, duckdb_data_chunk chunk,
                                       tb_error *err);

#endif
