/* Plugins' functions, as DuckDB calls them. */
#ifndef TB_QUERY_FUNCTIONS_H
#define TB_QUERY_FUNCTIONS_H

#include "query/engine/database.h"

/* Adds to the database each function whose name is free in it. */
TB_MUST_CHECK tb_status tb_functions_register(tb_host *host, duckdb_connection connection,
                                              tb_error *err);

/* Says whose host is given to the functions that this thread binds from now on. That host must
 * outlive the statements. */
void tb_functions_use_host(tb_host *host);

#endif
