/* The commands, in the order that --help lists them. Each NAME.c defines tb_NAME_command. */
#ifndef TB_CLI_COMMANDS_H
#define TB_CLI_COMMANDS_H

#include "command.h"

#define TB_COMMANDS(X) \
    X(serve) X(worker) X(list) X(describe) X(expand) X(upgrade) X(preview) X(query) X(run) X(health)

#define TB_DECLARE_COMMAND(name) extern const tb_command tb_##name##_command;
TB_COMMANDS(TB_DECLARE_COMMAND)

#endif
