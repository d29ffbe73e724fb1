#include "environment.h"

#include <errno.h>
#include <limits.h>

#include "base/read_file.h"

enum {
    MAX_TOKEN_BYTES = 4096
};

tb_status tb_cli_environment(const tb_invocation *call, tb_arena *arena, tb_environment *out,
                             tb_error *err)
{
    /* Both in the order of tb_environment_kind. */
    static const char *const kinds[] = {"external", "process", "docker"};
    static const char *const flags[] = {"worker-endpoint", "worker-command", "image"};

    size_t kind;
    TB_TRY(tb_flag_choice(call, "environment", kinds, TB_COUNT(kinds), &kind, err));
    for (size_t i = 0; i < TB_COUNT(flags); i++)
        if (i != kind && tb_flag_is_set(call, flags[i]))
            return tb_error_set(err, TB_USAGE, "--%s needs --environment %s", flags[i], kinds[i]);

    *out = (tb_environment){.kind = (tb_environment_kind)kind,
                            .endpoint = tb_flag_text(call, "worker-endpoint"),
                            .command = tb_flag_text(call, "worker-command"),
                            .image = tb_flag_text(call, "image")};
    if (kind == TB_ENVIRONMENT_DOCKER && !out->image)
        return tb_error_set(err, TB_USAGE, "--environment docker needs --image");
    if (kind != TB_ENVIRONMENT_PROCESS || out->command)
        return TB_OK;

    char program[PATH_MAX];
    if (!realpath("/proc/self/exe", program))
        return tb_error_set(err, TB_IO, "cannot find this program (%s); give --worker-command",
                            strerror(errno));
    out->command = tb_arena_strdup(arena, program);
    return out->command ? TB_OK : tb_error_nomem(err);
}

static tb_status read_token_file(const char *path, tb_buffer *text, tb_error *err)
{
    TB_TRY(tb_read_file(path, MAX_TOKEN_BYTES, text, err));
    while (text->size && strchr(" \t\r\n", text->data[text->size - 1]))
        text->size--;
    bool is_printable = text->size > 0;
    for (size_t i = 0; i < text->size; i++)
        is_printable &= text->data[i] >= ' ' && text->data[i] <= '~';
    if (!is_printable)
        return tb_error_set(err, TB_INVALID, "%s must hold one line of printable ASCII", path);
    return TB_OK;
}

tb_status tb_cli_pool_token(const tb_invocation *call, tb_arena *arena, const char **out,
                            tb_error *err)
{
    *out = NULL;
    const char *path = tb_flag_text(call, "pool-token-file");
    if (!path)
        return TB_OK;
    tb_buffer text = {0};
    tb_status status = read_token_file(path, &text, err);
    *out = tb_arena_copy(arena, text.data, text.size);
    tb_buffer_deinit(&text);
    if (status != TB_OK)
        return tb_error_wrap(err, status, "--pool-token-file");
    return *out ? TB_OK : tb_error_nomem(err);
}
