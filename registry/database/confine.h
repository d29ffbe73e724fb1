/* The files that a database URL names, under --allow-path. */
#ifndef TB_DATABASE_CONFINE_H
#define TB_DATABASE_CONFINE_H

#include <tiebeam/host.h>

#include "database/url.h"

/* Checks each file, and replaces its name with its real path, in `arena`. */
TB_MUST_CHECK tb_status tb_sql_url_confine(tb_sql_url *url, tb_host *host, tb_arena *arena,
                                           tb_error *err);

#endif
