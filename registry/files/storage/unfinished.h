/* Keeps readers from the files of a sink's commit that has begun and not ended. */
#ifndef TB_FILES_STORAGE_UNFINISHED_H
#define TB_FILES_STORAGE_UNFINISHED_H

#include "files/storage/visited.h"

/* Gives TB_EXISTS if an unfinished commit may have written or would remove one of `files`. */
TB_MUST_CHECK tb_status tb_check_commits_finished(const tb_volume *volume,
                                                  const tb_file_list *files,
                                                  const tb_visited *visited, tb_error *err);

#endif
