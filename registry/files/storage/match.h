/* The files that a path names. */
#ifndef TB_FILES_STORAGE_MATCH_H
#define TB_FILES_STORAGE_MATCH_H

#include "files/storage/storage.h"

/* Starts zeroed. The caller frees `files`. */
typedef struct tb_matches {
    tb_file_list files;   /* In the order of their paths. */
    size_t base_size;     /* Of the part that all of the paths share because it was spelt out. */
    bool is_listed;       /* They were not named one by one. */
    size_t skipped_count; /* What was passed over; a folder counts once. */
} tb_matches;

/* Replaces `out` with a file, all the files under a folder, or those of a glob with *, ?, [a-z],
 * {a,b} and **. Folders and wildcards pass over names that begin with '.' or '_', and heed
 * table_logs.h. The files of an unfinished commit are refused. */
TB_MUST_CHECK tb_status tb_match_files(tb_storage *storage, const char *pattern, tb_matches *out,
                                       tb_error *err);

#endif
