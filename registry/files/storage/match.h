/* The files that a path names. */
#ifndef TB_FILES_STORAGE_MATCH_H
#define TB_FILES_STORAGE_MATCH_H

#include "files/storage/storage.h"

/* Empties `out`, and adds a file, all the files under a folder, or those of a glob with *, ?,
 * [a-z], {a,b} and **, in the order of their paths. Folders and wildcards pass over names that
 * begin with '.' or '_'.
 * `*base_size` is the length of the part that all of the paths share because it was spelt out.
 * Refuses the files of a commit that is unfinished. */
TB_MUST_CHECK tb_status tb_match_files(tb_storage *storage, const char *pattern, tb_file_list *out,
                                       size_t *base_size, tb_error *err);

#endif
