/* The --allow-user flag. */
#ifndef TB_CLI_USERS_H
#define TB_CLI_USERS_H

#include "command.h"
#include "rpc/gate.h"

/* The ids live in `arena`. Call it before any thread starts. */
TB_MUST_CHECK tb_status tb_cli_read_users(const tb_invocation *call, tb_arena *arena, tb_users *out,
                                          tb_error *err);

#endif
