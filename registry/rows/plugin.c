#include "rows/transforms.h"

static const tb_transform *const transforms[] = {
    &tb_filter_transform,   &tb_select_transform, &tb_explode_transform,  &tb_aggregate_transform,
    &tb_distinct_transform, &tb_union_transform,  &tb_sequence_transform, NULL,
};

const tb_plugin tb_rows_plugin = {
    .struct_size = sizeof(tb_plugin),
    .abi_version = TB_ABI_VERSION,
    .name = "tiebeam",
    .transforms = transforms,
};
