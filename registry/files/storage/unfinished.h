/* Keeps readers from the files of a sink's commit that has begun and not ended. */
#ifndef TB_FILES_STORAGE_UNFINISHED_H
#define TB_FILES_STORAGE_UNFINISHED_H

#include "files/storage/storage.h"

/* What a search for files has seen. Starts zeroed. */
typedef struct tb_sightings {
    tb_file_list listed;  /* The folders that it listed. */
    tb_file_list staging; /* The sinks' hidden folders in those. */
} tb_sightings;

/* Notes the listing of one folder. */
TB_MUST_CHECK tb_status tb_sightings_add(tb_sightings *seen, const char *folder,
                                         const tb_file_list *entries, tb_error *err);
void tb_sightings_deinit(tb_sightings *seen);

/* Gives TB_EXISTS if an unfinished commit may have written or would remove one of `files`. */
TB_MUST_CHECK tb_status tb_check_commits_finished(const tb_volume *volume,
                                                  const tb_file_list *files, tb_sightings *seen,
                                                  tb_error *err);

#endif
