/* s3:// and gs:// as one file system. */
#ifndef TB_OBJECTS_OBJECTS_H
#define TB_OBJECTS_OBJECTS_H

#include "parquet/arrow/adapter.h"

extern const tb_file_system tb_object_file_system;

/* Fills `out`, but for its name, from `storage_options` and the environment. It borrows from both.
 */
TB_MUST_CHECK tb_status tb_objects_read_settings(const tb_string_map *settings, bool is_gcs,
                                                 tb_arrow_bucket *out, tb_error *err);

#endif
