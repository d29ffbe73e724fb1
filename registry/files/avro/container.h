/* Avro's object container: a header, then compressed blocks that each end in the file's marker. */
#ifndef TB_FILES_AVRO_CONTAINER_H
#define TB_FILES_AVRO_CONTAINER_H

#include "files/avro/schema.h"
#include "files/stream/scanner.h"

enum {
    TB_AVRO_SYNC_BYTES = 16
};

#define TB_AVRO_CODECS "none, deflate, snappy, zstd, bzip2 or xz"

typedef struct tb_avro_codec tb_avro_codec;

/* By the name in a header, or by the one that users know it under. */
TB_MUST_CHECK tb_status tb_avro_codec_find(tb_bytes name, const tb_avro_codec **out, tb_error *err);

typedef struct tb_avro_header {
    tb_avro_node *schema;
    const tb_avro_codec *codec;
    char sync[TB_AVRO_SYNC_BYTES];
    int64_t size;
    tb_bytes schema_text; /* In the scanner. */
    tb_spark_marks spark;
} tb_avro_header;

/* The schema is in `arena`. */
TB_MUST_CHECK tb_status tb_avro_header_read(tb_scanner *scanner, tb_arena *arena,
                                            tb_avro_header *out, tb_error *err);
void tb_avro_header_write(const tb_avro_header *header, tb_bytes schema, tb_buffer *out);

typedef struct tb_avro_block {
    int64_t count;
    tb_bytes records;
    int64_t end; /* Where the next begins. */
} tb_avro_block;

/* Reads the block at `offset`; `end` is `offset` if the file ends there. The records are in the
 * scanner or in `expanded`, and are at most `limit` bytes. */
TB_MUST_CHECK tb_status tb_avro_block_read(tb_scanner *scanner, const tb_avro_header *header,
                                           int64_t offset, size_t limit, tb_buffer *expanded,
                                           tb_avro_block *out, tb_error *err);
TB_MUST_CHECK tb_status tb_avro_block_write(const tb_avro_header *header, int64_t count,
                                            tb_bytes records, tb_buffer *out, tb_error *err);

#endif
