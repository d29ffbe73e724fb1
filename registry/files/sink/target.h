/* Where and how a sink writes, and the names of its files. A target belongs to one thread. */
#ifndef TB_FILES_SINK_TARGET_H
#define TB_FILES_SINK_TARGET_H

#include "files/sink/sink.h"
#include "files/storage/storage.h"
#include "files/stream/codec.h"

/* Starts zeroed. */
typedef struct tb_target {
    tb_host *host;
    const tb_sink_options *options;
    tb_file_format format;
    const tb_codec *codec; /* For whole files, or NULL. */
    tb_type file_type;
    bool is_windowed;  /* Names hold a window's label. */
    bool is_streaming; /* Each window commits on its own. */

    /* From `path`: "/out" and "part". */
    const char *folder;
    const char *stem;
    const char *suffix;

    tb_storage storage;
    const tb_volume *volume;
    tb_arena arena;
} tb_target;

/* Needs `host`, `options` and `file_type`. It does not connect to the file system. */
TB_MUST_CHECK tb_status tb_target_prepare(tb_target *target, const char *format, tb_error *err);

/* The params from which each of the sink's steps opens the target. */
void tb_target_save(const tb_target *target, const char *format, tb_buffer *out);
TB_MUST_CHECK tb_status tb_target_open(tb_target *target, tb_context *ctx, tb_error *err);
void tb_target_deinit(tb_target *target);

/* "-START-END" for an interval window; empty for the global one. */
typedef struct tb_label {
    char text[64];
} tb_label;
tb_label tb_window_label(tb_window window);

/* These give paths in `arena`, or NULL. `partition` is "k=v/" any number of times. */
char *tb_target_file(const tb_target *target, const char *partition, const char *label,
                     size_t index, size_t count, tb_arena *arena);
char *tb_target_temporary(const tb_target *target, const char *label, const char *name,
                          tb_arena *arena);
char *tb_target_marker(const tb_target *target, const char *label, tb_arena *arena);

/* Lists the files that a sink with this prefix and suffix has written, with any partitions and
 * compression; for one window when streaming. */
TB_MUST_CHECK tb_status tb_target_list(const tb_target *target, const char *label,
                                       tb_file_list *out, tb_error *err);

#endif
