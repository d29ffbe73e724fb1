/* What passes between the sink's steps.
 *
 *   input -> Write ----------------------> receipts -> Gather -> Commit -> summaries
 *              \-> Shuffle -> WriteShard -/
 *   Impulse -> Begin --------------------/  (not when streaming)
 *   input -> Digest -> Describe ---------/  (only when streaming)
 *
 * Write puts rows straight into files of its own. It sends them round by the shuffle when the
 * number of shards is fixed, or when it has too many files open. */
#ifndef TB_FILES_SINK_STEPS_H
#define TB_FILES_SINK_STEPS_H

#include "files/sink/target.h"

extern const tb_dofn tb_write_dofn, tb_shard_dofn, tb_write_shard_dofn;
extern const tb_dofn tb_begin_dofn, tb_describe_dofn, tb_commit_dofn;

/* A receipt tells of one finished temporary file. Its key names the commit that it belongs to. */
typedef struct tb_receipt {
    const char *name; /* From tb_receipt_name. */
    const char *partition;
    const char *label;
    int64_t rows; /* TB_NO_FILE from Begin, whose name only gives the commit an id. */
    int64_t size;
    uint32_t checksum; /* CRC-32. */
    int64_t position;  /* Of its first row: see position.h. */
} tb_receipt;

enum {
    TB_NO_FILE = -1,
    TB_DESCRIPTION = -2 /* From Describe: `partition` is a note of streams/contents.h. */
};

extern const tb_type tb_receipt_type;

/* The fields of a block of rows on its way to a shard. */
enum {
    TB_SHARD_ROWS,
    TB_SHARD_POSITION,
    TB_SHARD_FIELDS
};

/* Mints a random name. A bundle's id would not do, because several sinks can share a bundle. */
TB_MUST_CHECK tb_status tb_receipt_name(tb_arena *arena, const char **out, tb_error *err);

TB_MUST_CHECK tb_status tb_receipt_emit(tb_context *ctx, const tb_target *target,
                                        const tb_receipt *receipt, tb_window window, tb_error *err);

/* Copies the value of a receipt's element; false when memory runs out. */
TB_MUST_CHECK bool tb_receipt_read(tb_value value, tb_arena *arena, tb_receipt *out);

/* Orders the input's fields: those for the file, then those of `partition_by`. The list is the
 * host's. */
TB_MUST_CHECK tb_status tb_sink_order_fields(tb_host *host, const tb_sink_options *options,
                                             const tb_type *row, uint32_t **order, tb_error *err);

#endif
