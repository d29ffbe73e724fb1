#include "call.h"

/* Every user can read a process's arguments for as long as it runs. */
static void blot_out_secrets(const tb_entry *entry, const tb_setting *settings, size_t count)
{
    for (const tb_option *option = entry->transform.options; option->name; option++)
        for (size_t i = 0; option->flags & TB_OPT_SECRET && i < count; i++)
            if (strcmp(settings[i].name, option->name) == 0)
                memset((char *)settings[i].value, '*', strlen(settings[i].value));
}

tb_status tb_cli_read_options(const tb_invocation *call, const tb_entry *entry,
                              const tb_setting *own, size_t own_count, tb_arena *arena,
                              tb_config *config, tb_error *err)
{
    size_t count = call->argument_count - 1;
    tb_setting *settings = tb_arena_array(arena, count + own_count, sizeof *settings);
    if (!settings)
        return tb_error_nomem(err);

    for (size_t i = 0; i < count; i++) {
        const char *word = call->arguments[i + 1];
        const char *equals = strchr(word, '=');
        /* The word is not quoted: it may be a secret that lost its name. */
        if (!equals || equals == word)
            return tb_error_set(err, TB_USAGE, "argument %zu is not of the form OPTION=VALUE",
                                i + 2);
        settings[i] = (tb_setting){tb_arena_copy(arena, word, (size_t)(equals - word)), equals + 1};
        if (!settings[i].name)
            return tb_error_nomem(err);
    }
    for (size_t i = 0; i < own_count; i++)
        settings[count + i] = own[i];
    tb_status status = tb_options_parse(entry, settings, count + own_count, arena, config, err);
    blot_out_secrets(entry, settings, count);
    return status == TB_OK ? TB_OK : tb_error_wrap(err, status, "%s", entry->transform.name);
}

tb_status tb_cli_read_call(const tb_invocation *call, const tb_registry *registry, tb_arena *arena,
                           const tb_entry **entry, tb_config *config, tb_error *err)
{
    TB_TRY(tb_registry_find(registry, call->arguments[0], entry, err));
    return tb_cli_read_options(call, *entry, NULL, 0, arena, config, err);
}
