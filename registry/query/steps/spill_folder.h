/* The private folder that a database spills to. DuckDB names its files, so unlike Tiebeam's own
 * they can outlive a process that is killed. The folder therefore stands only while it is in use,
 * and is locked, so that a later process can tell that it was left behind. */
#ifndef TB_QUERY_SPILL_FOLDER_H
#define TB_QUERY_SPILL_FOLDER_H

#include <limits.h>
#include <tiebeam/error.h>

typedef struct tb_spill_folder {
    char path[PATH_MAX];
    int lock; /* -1 while it does not stand. */
} tb_spill_folder;

/* Chooses a name within `parent`, and removes the folders there that were left behind. */
TB_MUST_CHECK tb_status tb_spill_folder_init(tb_spill_folder *folder, const char *parent,
                                             tb_error *err);

TB_MUST_CHECK tb_status tb_spill_folder_make(tb_spill_folder *folder, tb_error *err);
void tb_spill_folder_remove(tb_spill_folder *folder);

#endif
