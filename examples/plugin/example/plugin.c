#include "example.h"

const tb_plugin tiebeam_plugin = {
    .struct_size = sizeof(tb_plugin),
    .abi_version = TB_ABI_VERSION,
    .name = "example",
    .transforms = (const tb_transform *const[]){&example_batch, &example_primes, &example_scale,
                                                &example_spread, &example_tag_bundle, NULL},
    .extensions = (const tb_extension[]){{TB_FUNCTION, "luhn", &example_luhn}, {0}},
};
