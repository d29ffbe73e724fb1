/* A file's content, decompressed and brought to UTF-8 as it is read. It belongs to one thread. */
#ifndef TB_FILES_STREAM_INPUT_H
#define TB_FILES_STREAM_INPUT_H

#include <tiebeam/file_format.h>

#include "files/storage/storage.h"

typedef struct tb_input_spec {
    uint32_t format_flags;
    const char *compression; /* A codec, "none", or "auto" to tell by the content. */
    const char *encoding;    /* Of a file with no byte-order mark; NULL for UTF-8. */
} tb_input_spec;

/* Borrows `volume` and `file->path`. Fails if the file is no longer as `file` describes it. */
TB_MUST_CHECK tb_status tb_input_open(const tb_volume *volume, const tb_file_entry *file,
                                      const tb_input_spec *spec, tb_input **out, tb_error *err);

/* The number, from 1, of the line that holds `offset`; 0 if that is too far in to count quickly. */
int64_t tb_input_line_at(tb_input *input, int64_t offset);

/* The size of the content. That of a long compressed file is judged from its start. */
TB_MUST_CHECK tb_status tb_input_estimate_size(tb_input *input, int64_t *out, tb_error *err);

void tb_input_close(tb_input *input);

#endif
