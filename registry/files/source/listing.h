/* Which files a source reads, and which of their folders give columns. */
#ifndef TB_FILES_SOURCE_LISTING_H
#define TB_FILES_SOURCE_LISTING_H

#include "files/source/steps.h"
#include "files/storage/match.h"

/* As tb_match_files, less the empty files that Hive and Hadoop leave among Parquet and Avro ones.
 * `format` may be NULL. */
TB_MUST_CHECK tb_status tb_source_match(tb_storage *storage, const tb_source_options *options,
                                        const tb_file_format *format, const char *pattern,
                                        tb_matches *out, tb_error *err);

/* Gives the length of the part of the paths in which folders are not columns. That is the spelt-out
 * part, up to the first key=value folder whose column `schema` names and the files lack. */
TB_MUST_CHECK tb_status tb_source_base_size(tb_host *host, const tb_source_options *options,
                                            const tb_file_format *format, const tb_type *schema,
                                            const tb_matches *found, size_t *out, tb_error *err);

#endif
