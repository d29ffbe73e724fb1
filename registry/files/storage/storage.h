/* Paths and URLs to their file systems. A tb_storage belongs to one thread. */
#ifndef TB_FILES_STORAGE_STORAGE_H
#define TB_FILES_STORAGE_STORAGE_H

#include <tiebeam/file_system.h>

#include "files/storage/file_list.h"
#include "files/storage/path.h"

extern const tb_file_system tb_local_file_system;

/* A connected file system. */
typedef struct tb_volume {
    tb_file_system calls;
    void *self;
    char scheme[32];
    struct tb_volume *next;
} tb_volume;

/* Set the first two members and leave the rest zero. */
typedef struct tb_storage {
    tb_host *host;
    const tb_string_map *settings;
    tb_volume *volumes;
} tb_storage;

/* Connects on first use. The volume is valid until tb_storage_deinit. */
TB_MUST_CHECK tb_status tb_storage_find(tb_storage *storage, const char *path,
                                        const tb_volume **out, tb_error *err);
void tb_storage_deinit(tb_storage *storage);

/* Checks, without connecting, that some file system takes `path`. */
TB_MUST_CHECK tb_status tb_storage_check(tb_host *host, const char *path, tb_error *err);

/* Adds what lies directly in `folder`: nothing if it does not exist. */
TB_MUST_CHECK tb_status tb_volume_list(const tb_volume *volume, const char *folder,
                                       tb_file_list *out, tb_error *err);

/* Replaces the content of `out` with a whole file. */
TB_MUST_CHECK tb_status tb_volume_read(const tb_volume *volume, const char *path, tb_buffer *out,
                                       tb_error *err);

/* Makes or replaces a small file. */
TB_MUST_CHECK tb_status tb_volume_write(const tb_volume *volume, const char *path, tb_bytes content,
                                        tb_error *err);

/* Removes what it can of the listed files, and frees the list. */
void tb_volume_discard(const tb_volume *volume, tb_file_list *files);

#endif
