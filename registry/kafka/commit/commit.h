/* commit_kafka_offsets: moves a consumer group past the records whose effects have been written. */
#ifndef TB_KAFKA_COMMIT_COMMIT_H
#define TB_KAFKA_COMMIT_COMMIT_H

#include <tiebeam/plugin.h>

extern const tb_transform tb_commit_kafka_offsets_transform;

/* Positions to cursors, all under one key. */
extern const tb_dofn tb_kafka_keep_cursors_dofn;
/* Anything to nothing of that type: only its watermark matters. */
extern const tb_dofn tb_kafka_await_dofn;
/* Grouped cursors to a row for each offset. */
extern const tb_dofn tb_kafka_commit_batch_dofn;
/* The same for a stream's, with one state and one timer. Its params are the windows' size and
 * offset. */
extern const tb_dofn tb_kafka_commit_stream_dofn;
enum {
    TB_KAFKA_COMMIT_PARAMS_VERSION = 1
};

#endif
