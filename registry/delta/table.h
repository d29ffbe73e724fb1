/* A Delta table's folder: its paths, and access to its files. It belongs to one thread. */
#ifndef TB_DELTA_TABLE_H
#define TB_DELTA_TABLE_H

#include <tiebeam/file_format.h>

#include "common/json.h"
#include "files/options.h"
#include "files/storage/storage.h"

/* The first member of every Delta transform's options. */
typedef struct tb_delta_location {
    const char *path;
    tb_string_map storage_options;
} tb_delta_location;

// clang-format off
#define TB_DELTA_PATH_OPTION                                                                       \
    {TB_OPTION_OF(tb_delta_location, path, TB_OPT_STRING), .flags = TB_OPT_REQUIRED | TB_OPT_PATH, \
     .doc = "The table's folder or URL."}
// clang-format on
#define TB_DELTA_STORAGE_OPTION TB_STORAGE_OPTION(tb_delta_location)

typedef struct tb_delta_table {
    tb_host *host;
    const char *root; /* With no slash at the end. */
    tb_storage storage;
    const tb_volume *volume;
    tb_type checkpoint_type; /* Parsed on first use. */
    tb_arena arena;          /* For paths and the like. A step resets it between elements. */
} tb_delta_table;

/* Connects, and reads nothing. Deinit the table after a failure too. */
TB_MUST_CHECK tb_status tb_delta_table_init(tb_delta_table *table, tb_host *host,
                                            const tb_delta_location *location, tb_error *err);
void tb_delta_table_deinit(tb_delta_table *table);

/* Gives `status`, and names the table if that is a failure. */
tb_status tb_delta_blame(const tb_delta_table *table, tb_status status, tb_error *err);

/* The paths below are in the table's arena. A NULL one means that memory ran out, and the functions
 * that take a path report that. */

/* `name` within _delta_log. */
const char *tb_delta_log_path(tb_delta_table *table, const char *name);

/* Undoes the percent-encoding of a path in the log, once. */
char *tb_delta_decode(tb_arena *arena, const char *uri);
void tb_delta_encode(const char *path, tb_buffer *out);

bool tb_delta_is_absolute(const char *uri);

/* Where a path in the log leads: under `folder`, unless it is absolute. */
const char *tb_delta_resolve(tb_delta_table *table, const char *folder, const char *uri);

/* Close it with tb_input_close. */
TB_MUST_CHECK tb_status tb_delta_open(tb_delta_table *table, const char *path, tb_input **out,
                                      tb_error *err);

/* Replaces the content of `out` with the whole file. */
TB_MUST_CHECK tb_status tb_delta_read(tb_delta_table *table, const char *path, tb_buffer *out,
                                      tb_error *err);

/* Refuses a file system that cannot commit. */
TB_MUST_CHECK tb_status tb_delta_check_store(const tb_delta_table *table, tb_error *err);

#endif
