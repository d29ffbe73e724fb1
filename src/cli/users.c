#include "users.h"

#include <pwd.h>

#include "base/log.h"

/* A number needs no account, since the user may be another container's. */
static tb_status find_user(const char *name, uid_t *out, tb_error *err)
{
    bool is_number = *name && !name[strspn(name, "0123456789")];
    unsigned long long id = is_number ? strtoull(name, NULL, 10) : UINT32_MAX;
    const struct passwd *account = is_number ? NULL : getpwnam(name);
    if (!account && id >= UINT32_MAX)
        return tb_error_set(err, TB_USAGE,
                            "--" TB_ALLOW_USER_FLAG ": there is no user '%s'; give a name, an id "
                            "or `" TB_ANY_USER "`",
                            name);
    *out = account ? account->pw_uid : (uid_t)id;
    return TB_OK;
}

static tb_status read_list(char *list, tb_arena *arena, tb_users *out, tb_error *err)
{
    uid_t *ids = tb_arena_array(arena, strlen(list) + 1, sizeof *ids);
    if (!(out->ids = ids))
        return tb_error_nomem(err);
    for (const char *name; (name = strsep(&list, ","));) {
        if (strcmp(name, TB_ANY_USER) == 0)
            out->is_anyone = true;
        else
            TB_TRY(find_user(name, &ids[out->count++], err));
    }
    return TB_OK;
}

tb_status tb_cli_read_users(const tb_invocation *call, tb_arena *arena, tb_users *out,
                            tb_error *err)
{
    *out = (tb_users){0};
    const char *last = tb_flag_text(call, TB_ALLOW_USER_FLAG);
    if (!last)
        return TB_OK;
    tb_buffer list = {0};
    for (size_t i = 0; tb_flag_item(call, TB_ALLOW_USER_FLAG, i + 1); i++)
        tb_buffer_printf(&list, "%s,", tb_flag_item(call, TB_ALLOW_USER_FLAG, i));
    tb_buffer_printf(&list, "%s", last);
    tb_status status = tb_buffer_check(&list, err);
    if (status == TB_OK)
        status = read_list(list.data, arena, out, err);
    tb_buffer_deinit(&list);
    if (out->is_anyone)
        tb_log_stderr(TB_LOG_WARNING, "--" TB_ALLOW_USER_FLAG " " TB_ANY_USER
                                      ": every user of this machine can act as this one");
    return status;
}
