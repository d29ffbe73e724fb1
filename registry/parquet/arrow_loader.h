/* Loads the Arrow adapter when it is first needed. Safe from any thread. */
#ifndef TB_PARQUET_ARROW_LOADER_H
#define TB_PARQUET_ARROW_LOADER_H

#include "parquet/arrow/adapter.h"

/* It then stays for the life of the process. */
TB_MUST_CHECK tb_status tb_arrow_load(const tb_arrow **out, tb_error *err);

#endif
