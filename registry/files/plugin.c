#include "expr/prune.h"
#include "files/formats.h"

static const tb_transform *const transforms[] = {
    &tb_read_text, &tb_read_csv,   &tb_read_json,  &tb_read_avro,   &tb_read_files, &tb_write_text,
    &tb_write_csv, &tb_write_json, &tb_write_avro, &tb_write_files, NULL,
};

const tb_plugin tb_files_plugin = {
    .struct_size = sizeof(tb_plugin),
    .abi_version = TB_ABI_VERSION,
    .name = "tiebeam",
    .transforms = transforms,
    .extensions = (const tb_extension[]){{TB_PREDICATE_LANGUAGE, "sql", &tb_sql_predicates}, {0}},
};
