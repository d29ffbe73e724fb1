/* What passes between the source's expansion and its two steps. */
#ifndef TB_FILES_SOURCE_STEPS_H
#define TB_FILES_SOURCE_STEPS_H

#include "files/source/source.h"
#include "files/storage/match.h"
#include "files/stream/input.h"

extern const tb_dofn tb_plan_dofn, tb_read_dofn;

/* Plan gives Read tasks: rows whose one field lists pieces of files. */
enum {
    TB_PIECE_PATH,
    TB_PIECE_BASE_SIZE, /* Of the part of the path in which folders are not columns. */
    TB_PIECE_FILE_SIZE,
    TB_PIECE_REVISION,
    TB_PIECE_START,
    TB_PIECE_END,
    TB_PIECE_FIELDS
};
extern const tb_type tb_task_type;

/* Read's params. */
typedef struct tb_source_spec {
    const char *format;
    tb_type type; /* The files' fields, then any from their paths. */
    bool is_inferred;
    tb_bytes notes;
    tb_bytes spellings;  /* Of an inferred type: see tb_source_survey. */
    tb_strings refusals; /* Likewise, and only at expansion. */
} tb_source_spec;

void tb_source_spec_save(tb_host *host, const tb_source_spec *spec, tb_buffer *out);
/* Borrows `params`. */
TB_MUST_CHECK tb_status tb_source_spec_load(tb_host *host, tb_bytes params, tb_source_spec *out,
                                            tb_error *err);

/* The files at the `path` option, as expansion finds them. Set `storage`, and leave the rest zero.
 */
typedef struct tb_source_files {
    tb_storage storage;
    tb_matches found;
} tb_source_files;

/* Lists the files, and sets the type and notes of `spec` from them. Gives TB_NOT_FOUND when there
 * are none. */
TB_MUST_CHECK tb_status tb_source_infer(tb_source_files *files, const tb_source_options *options,
                                        const tb_file_format *format, tb_source_spec *spec,
                                        tb_error *err);

/* The same from `schema`, where that is in the format's own language. */
TB_MUST_CHECK tb_status tb_source_declare(tb_host *host, const tb_source_options *options,
                                          const tb_file_format *format, tb_source_spec *spec,
                                          tb_error *err);

/* Gives `rows` the size of the columns of `output` in all the files, if that can be told quickly.
 * It lists them if `schema` made that needless so far. Fails only when memory runs out. */
TB_MUST_CHECK tb_status tb_source_estimate(tb_graph *graph, tb_source_files *files,
                                           const tb_source_spec *spec, const tb_type *output,
                                           const tb_collection *rows, tb_error *err);

/* The names of one file's columns, as a row in the host's memory. */
TB_MUST_CHECK tb_status tb_source_file_columns(tb_host *host, const tb_source_options *options,
                                               const tb_file_format *format, tb_file_entry file,
                                               tb_type *out, tb_error *err);

/* Finds the input's field that holds paths; -1 when its elements are plain strings. */
TB_MUST_CHECK tb_status tb_source_path_field(tb_host *host, const tb_source_options *options,
                                             const tb_type *input, int32_t *field, tb_error *err);

TB_MUST_CHECK tb_status tb_source_open(tb_storage *storage, const tb_source_options *options,
                                       const tb_file_format *format, const tb_file_entry *file,
                                       tb_input **out, tb_error *err);

#endif
