/* A place that holds files. Register one as a tb_extension of kind TB_FILE_SYSTEM, named for its
 * URL scheme ("s3"), and every file transform takes its URLs.
 *
 * Paths are whole URLs, with '/' between folders and none at the end. An error names its path. A
 * connection, and the files opened through it, are used by one thread at a time. */
#ifndef TIEBEAM_FILE_SYSTEM_H
#define TIEBEAM_FILE_SYSTEM_H

#include <tiebeam/host.h>
#include <tiebeam/option.h>

#define TB_FILE_SYSTEM "file_system"

typedef struct tb_file_info {
    bool is_folder;
    int64_t size;
    /* Changes when the file does: a modification time, say. `stat` and `list` must agree on it, or
     * else leave it 0. */
    int64_t revision;
    /* When the file was written, in milliseconds since 1970; 0 if that is not known. Delta tables
     * need it for time travel and for vacuum. */
    int64_t modified_ms;
    bool is_link; /* In a listing: a symbolic link, of whose target the rest speaks. */
} tb_file_info;

/* `name` is the last part of the entry's path, and is valid during the call. */
typedef tb_status (*tb_file_visitor)(void *visitor, const char *name, const tb_file_info *info,
                                     tb_error *err);

/* Grows only at the end. */
typedef struct tb_file_system {
    uint32_t struct_size;

    /* Optional. `settings` is the transform's `storage_options`. Without `connect`, `self` is NULL.
     */
    tb_status (*connect)(tb_host *host, const tb_string_map *settings, void **self, tb_error *err);
    void (*disconnect)(void *self);

    /* These five are required. `stat` and `list` give TB_NOT_FOUND for what does not exist. */
    tb_status (*stat)(void *self, const char *path, tb_file_info *info, tb_error *err);
    /* Visits what lies directly in a folder, in any order. The visitor makes no calls here. */
    tb_status (*list)(void *self, const char *folder, tb_file_visitor visit, void *visitor,
                      tb_error *err);
    tb_status (*open)(void *self, const char *path, void **file, tb_error *err);
    /* Gives fewer than `size` bytes only at the end of the file. Most reads are of 128 KiB or less
     * and follow one another, so a remote store should read ahead. All reads of one open file must
     * see one version of it, or else fail. */
    tb_status (*read_at)(void *file, int64_t offset, void *data, size_t size, size_t *got,
                         tb_error *err);
    /* For the files of `open` and of `create`. One that was not finished may be discarded. */
    void (*close)(void *file);

    /* A file system that cannot be written leaves these five out. `create` replaces any file at
     * `path`; it and `rename` make the folders that they need. */
    tb_status (*create)(void *self, const char *path, void **file, tb_error *err);
    tb_status (*append)(void *file, tb_bytes data, tb_error *err);
    /* Makes the file whole and durable. */
    tb_status (*finish)(void *file, tb_error *err);
    /* The file must appear at `to` whole or not at all. Gives TB_NOT_FOUND when `from` is missing,
     * and otherwise TB_EXISTS when `to` exists and `replace` is false. */
    tb_status (*rename)(void *self, const char *from, const char *to, bool replace, tb_error *err);
    /* Removes a file, or a folder if it is empty. What does not exist is no error. */
    tb_status (*remove)(void *self, const char *path, tb_error *err);

    /* Optional; Delta tables cannot be written without it. Makes a small file appear whole and
     * durable, but only if nothing is at `path`: of any number of racing callers, exactly one
     * succeeds, and the others get TB_EXISTS. Give TB_UNSUPPORTED if the store cannot promise that.
     *
     * A put whose answer is lost may have succeeded. So after TB_EXISTS or TB_IO the caller reads
     * the file to learn whose it is, and an implementation may simply try again. */
    tb_status (*put_if_absent)(void *self, const char *path, tb_bytes content, tb_error *err);
} tb_file_system;

#endif
