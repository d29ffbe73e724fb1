#include "database/read.h"
#include "database/write.h"

const tb_plugin tiebeam_plugin = {
    .struct_size = sizeof(tb_plugin),
    .abi_version = TB_ABI_VERSION,
    .name = "tiebeam",
    .transforms =
        (const tb_transform *const[]){&tb_read_sql_transform, &tb_write_sql_transform, NULL},
};
