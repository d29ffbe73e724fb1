/* Parquet as a format of the shared file source and sink, and its two transforms. */
#ifndef TB_PARQUET_FORMAT_H
#define TB_PARQUET_FORMAT_H

#include <tiebeam/file_format.h>
#include <tiebeam/plugin.h>

extern const tb_file_format tb_parquet_format;
extern const tb_transform tb_read_parquet, tb_write_parquet;

/* Its parts: survey.c and scan.c. */
tb_status tb_parquet_survey(tb_survey *survey, tb_error *err);
tb_status tb_parquet_scan(void *reader, tb_read *read, tb_error *err);
tb_status tb_parquet_estimate_scan(tb_read *read, tb_estimate *out, tb_error *err);

#endif
