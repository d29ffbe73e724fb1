#include "kafka/commit/commit.h"
#include "kafka/read/read.h"
#include "kafka/write/write.h"

const tb_plugin tiebeam_plugin = {
    .struct_size = sizeof(tb_plugin),
    .abi_version = TB_ABI_VERSION,
    .name = "tiebeam",
    .transforms = (const tb_transform *const[]){&tb_read_kafka_transform, &tb_write_kafka_transform,
                                                &tb_commit_kafka_offsets_transform, NULL},
};
