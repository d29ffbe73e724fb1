#include "delta/transforms.h"
#include "ipc/transforms.h"
#include "objects/objects.h"
#include "parquet/format.h"

static const tb_transform *const transforms[] = {
    &tb_read_parquet,
    &tb_write_parquet,
    &tb_read_delta,
    &tb_write_delta,
    &tb_delta_detail,
    &tb_delta_history,
    &tb_delta_compact,
    &tb_delta_vacuum,
    &tb_to_arrow,
    &tb_from_arrow,
    NULL,
};

static const tb_extension extensions[] = {
    {TB_FILE_FORMAT, "parquet", &tb_parquet_format},
    {TB_FILE_SYSTEM, "s3", &tb_object_file_system},
    {TB_FILE_SYSTEM, "gs", &tb_object_file_system},
    {NULL},
};

const tb_plugin tiebeam_plugin = {
    .struct_size = sizeof(tb_plugin),
    .abi_version = TB_ABI_VERSION,
    .name = "tiebeam",
    .transforms = transforms,
    .extensions = extensions,
};
