/* What lies directly in a folder of a bucket. Paths are "bucket/key". */
#ifndef TB_OBJECTS_LISTING_H
#define TB_OBJECTS_LISTING_H

#include "objects/session.h"

/* These add bare names. */
TB_MUST_CHECK tb_status tb_session_list_gcs(tb_object_session *session, const char *path,
                                            tb_file_list *out, tb_error *err);
TB_MUST_CHECK tb_status tb_session_list_s3(tb_object_session *session, const char *path,
                                           tb_file_list *out, tb_error *err);

/* As tb_file_system.stat. */
TB_MUST_CHECK tb_status tb_session_stat_s3(tb_object_session *session, const char *path,
                                           tb_file_info *info, tb_error *err);

/* A listing and a header spell one ETag differently, and this is the same for both. 0 for none. */
int64_t tb_s3_revision(const char *etag);

/* What the keys in a folder begin with; NULL when memory runs out. */
const char *tb_listing_prefix(const tb_object_session *session, const char *path, tb_arena *arena);

/* Adds the name that `key` has in the folder, unless it is the folder's own marker. */
TB_MUST_CHECK tb_status tb_listing_add(const char *prefix, const char *key,
                                       const tb_file_info *info, tb_file_list *out, tb_error *err);

#endif
