/* Literal secrets that a service keeps back from the pipelines that it expands. A pipeline gets a
 * handle, which tells nothing of the value, and the service gives its executors those that their
 * stages name. Like the environment, which secrets also come from, the store belongs to the
 * process. Safe from any thread. */
#ifndef TB_PLUGIN_SECRETS_H
#define TB_PLUGIN_SECRETS_H

#include <tiebeam/arena.h>
#include <tiebeam/buffer.h>

enum {
    /* A secret stays until others of at least this size have been used since it was, and the store
     * holds about twice this much. */
    TB_SECRETS_GENERATION_BYTES = 16 << 20
};

bool tb_is_secret_handle(const char *text);

/* Equal values get equal handles from one process. The handle lives in `arena`. */
TB_MUST_CHECK tb_status tb_secrets_hold(const char *value, tb_arena *arena, const char **handle,
                                        tb_error *err);
/* Copies the value into `arena`. TB_NOT_FOUND says why it may be missing. */
TB_MUST_CHECK tb_status tb_secrets_find(const char *handle, tb_arena *arena, const char **value,
                                        tb_error *err);

/* Appends the held secrets whose handles occur in `message`, for another process to import. */
void tb_secrets_export(tb_bytes message, tb_buffer *out);
TB_MUST_CHECK tb_status tb_secrets_import(tb_bytes exported, tb_error *err);

#endif
