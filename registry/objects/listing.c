#include "objects/listing.h"

#include "common/arena_printf.h"

const char *tb_listing_prefix(const tb_object_session *session, const char *path, tb_arena *arena)
{
    const char *key = tb_session_key(session, path);
    bool lacks_slash = *key && key[strlen(key) - 1] != '/';
    return tb_arena_printf(arena, "%s%s", key, lacks_slash ? "/" : "");
}

tb_status tb_listing_add(const char *prefix, const char *key, const tb_file_info *info,
                         tb_file_list *out, tb_error *err)
{
    if (!key || strncmp(key, prefix, strlen(prefix)) != 0)
        return tb_error_set(err, TB_INVALID, "the listing has an entry from another folder");
    char *name = strndup(key + strlen(prefix), strcspn(key + strlen(prefix), "/"));
    tb_status status = !name   ? tb_error_nomem(err)
                       : *name ? tb_file_list_add(out, name, info, err)
                               : TB_OK;
    free(name);
    return status;
}
