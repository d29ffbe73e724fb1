/* write_delta's options and steps.
 *
 * Writers leave a note for each data file: {"add", "rows", "layout", "seen"}, where "seen" is the
 * table's version when the writer looked. A batch also has one note {"run", "seen"}, so that empty
 * input commits too. An overwrite has a note {"table", "seen"} for each table that its input was
 * read from. A stream, and an append that has positions, also have notes of their contents. */
#ifndef TB_DELTA_WRITE_H
#define TB_DELTA_WRITE_H

#include "delta/steps.h"

typedef struct tb_delta_write_options {
    tb_delta_location location;
    uint32_t mode;
    tb_strings partition_by;
    const char *commit_id;
    tb_maybe_int read_version;
    bool merge_schema;
    bool overwrite_schema;
    tb_string_map table_properties;
    int64_t num_shards;
    uint32_t compression;
    int64_t target_file_size_bytes;
} tb_delta_write_options;

enum {
    TB_DELTA_MODE_APPEND,
    TB_DELTA_MODE_OVERWRITE
};

/* The params of the steps that write and commit are the input's type, as text. A NUL and one more
 * text may follow: a stream's own id, or the version after which every change conflicts with an
 * overwrite. */
TB_MUST_CHECK tb_status tb_delta_write_params(tb_context *ctx, tb_type *input, const char **extra,
                                              tb_error *err);

/* Rows to notes, and to blocks in a first output if it has two. */
extern const tb_dofn tb_delta_write_dofn;
/* Grouped blocks to notes. */
extern const tb_dofn tb_delta_write_blocks_dofn;
/* An impulse to the note of the run. */
extern const tb_dofn tb_delta_begin_dofn;
/* Positions to notes of the tables that were read. */
extern const tb_dofn tb_delta_note_read_dofn;
/* Grouped notes to a summary, for a batch and for a window of a stream. */
extern const tb_dofn tb_delta_commit_dofn, tb_delta_commit_window_dofn;

#endif
