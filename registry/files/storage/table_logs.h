/* Folders whose own log says which of their files count. */
#ifndef TB_FILES_STORAGE_TABLE_LOGS_H
#define TB_FILES_STORAGE_TABLE_LOGS_H

#include "files/storage/visited.h"

bool tb_may_be_table_log(const char *name);

/* Refuses the data files of a Delta, Iceberg or Hudi table, and moves to `skipped` those that
 * Spark's streaming sink never committed. It looks in the folders down from the first `base_size`
 * bytes of the paths, and above that for as long as they seem to be a table's partitions. `files`
 * is sorted. */
TB_MUST_CHECK tb_status tb_apply_table_logs(const tb_volume *volume, const tb_visited *visited,
                                            size_t base_size, tb_file_list *files,
                                            tb_file_list *skipped, tb_error *err);

/* Refuses a folder that has a log, whose readers would never see a file that is just put there. */
TB_MUST_CHECK tb_status tb_check_has_no_log(const tb_volume *volume, const char *folder,
                                            const tb_file_list *entries, tb_error *err);

#endif
