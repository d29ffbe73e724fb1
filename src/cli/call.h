/* A transform and its options, as typed on the command line. */
#ifndef TB_CLI_CALL_H
#define TB_CLI_CALL_H

#include "command.h"
#include "plugin/options.h"

/* Reads the arguments NAME OPTION=VALUE..., of which there must be at least one. */
TB_MUST_CHECK tb_status tb_cli_read_call(const tb_invocation *call, const tb_registry *registry,
                                         tb_arena *arena, const tb_entry **entry, tb_config *config,
                                         tb_error *err);

/* The same for a command that names the transform itself. `own` are options that it sets, and its
 * arguments after the first are OPTION=VALUE. */
TB_MUST_CHECK tb_status tb_cli_read_options(const tb_invocation *call, const tb_entry *entry,
                                            const tb_setting *own, size_t own_count,
                                            tb_arena *arena, tb_config *config, tb_error *err);

#endif
