/* Whether a record batch is what a schema says. A program made both, so this is stricter than the
 * reading of files: names are exact, and a value keeps its meaning. Safe from any thread. */
#ifndef TB_IPC_MATCH_H
#define TB_IPC_MATCH_H

#include "parquet/column.h"

/* Plans the conversion of `batch` to the type of `out`, or names the column that differs. */
TB_MUST_CHECK tb_status tb_ipc_match(const tb_column_planner *planner,
                                     const tb_arrow_schema *schema, const tb_arrow_array *batch,
                                     tb_column *out, tb_error *err);

#endif
