/* A plugin that uses every call of <tiebeam/columns.h> and <tiebeam/table.h>. */
#include "tables.h"

const tb_plugin tiebeam_plugin = {
    sizeof(tb_plugin),
    TB_ABI_VERSION,
    "tables",
    (const tb_transform *const[]){&describe_table, &scan_table, &list_readers, &read_squares,
                                  &probe, NULL},
    (const tb_extension[]){{TB_FILE_FORMAT, "sorted", &sorted_format}, {0}},
};
