/* The log of Spark's streaming file sink. Each batch has a file, N, of a version line and then a
 * line of JSON for each data file; N.compact stands for all batches up to N. */
#ifndef TB_FILES_STORAGE_SPARK_LOG_H
#define TB_FILES_STORAGE_SPARK_LOG_H

#include "files/storage/storage.h"

/* Adds the bare names of the committed files, sorted. Each holds a UUID, and the log's whole paths
 * are wrong once the folder has been copied. */
TB_MUST_CHECK tb_status tb_spark_log_read(const tb_volume *volume, const char *log,
                                          tb_file_list *out, tb_error *err);

#endif
