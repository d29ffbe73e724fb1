/* Which files and environment variables a job may name. This is the operator's rule for the whole
 * process, so it is global: set it before any thread starts, and read it from any thread after.
 * Until a folder is allowed, the process is not confined and everything is. */
#ifndef TB_PLUGIN_ACCESS_H
#define TB_PLUGIN_ACCESS_H

#include <tiebeam/host.h>

#define TB_ALLOW_PATH_FLAG "allow-path"
#define TB_ALLOW_ENV_FLAG "allow-env"

/* `real_path` is absolute, with no link, "." or ".." in it, and is copied. */
TB_MUST_CHECK tb_status tb_access_allow_folder(const char *real_path, tb_error *err);
TB_MUST_CHECK tb_status tb_access_allow_variable(const char *name, tb_error *err);

/* What is allowed: NULL once `index` is past the last. */
const char *tb_access_folder(size_t index);
const char *tb_access_variable(size_t index);

bool tb_access_is_confined(void);

/* From now on, transforms may change nothing. See tb_is_preview. */
void tb_access_begin_preview(void);
bool tb_access_is_preview(void);

/* As tb_check_path and tb_open_path. */
TB_MUST_CHECK tb_status tb_access_check_path(const char *path, tb_real_path *out, tb_error *err);
TB_MUST_CHECK tb_status tb_access_open(const char *path, int flags, int *fd, tb_error *err);

TB_MUST_CHECK tb_status tb_access_check_variable(const char *name, tb_error *err);

#endif
