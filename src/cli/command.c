#include "command.h"

#include <assert.h>
#include <errno.h>

#include "base/names.h"
#include "base/table.h"
#include "config_file.h"

enum {
    MAX_FLAG_NAME_BYTES = 64
};

static const tb_flag plugin_flags[] = {
    {.name = "plugin", .value = "FILE", .doc = "Load a plugin; repeatable.", .repeats = true},
    {.name = "plugin-dir",
     .value = "DIR",
     .doc = "Load each *.so in a folder; repeatable. See also TIEBEAM_PLUGIN_PATH.",
     .repeats = true},
};

const tb_flag *tb_command_flag(const tb_command *command, size_t index)
{
    size_t own = 0;
    while (command->flags && command->flags[own].name)
        own++;
    if (index < own)
        return &command->flags[index];
    index -= own;
    return command->takes_plugins && index < TB_COUNT(plugin_flags) ? &plugin_flags[index] : NULL;
}

bool tb_flag_is_named(const tb_flag *flag, tb_bytes name)
{
    bool matches = name.size == strlen(flag->name);
    for (size_t i = 0; matches && i < name.size; i++)
        matches = flag->name[i] == (name.data[i] == '_' ? '-' : name.data[i]);
    return matches;
}

static const tb_flag *find_flag(const tb_command *command, const char *name)
{
    const tb_flag *flag;
    for (size_t i = 0; (flag = tb_command_flag(command, i)); i++)
        if (tb_flag_is_named(flag, tb_key(name)))
            break;
    return flag;
}

static tb_status keep_unknown_flag(tb_invocation *call, const char *name, tb_error *err)
{
    const char **end = call->unknown_flags;
    while (*end)
        end++;
    *end = tb_arena_strdup(&call->arena, name);
    return *end ? TB_OK : tb_error_nomem(err);
}

static tb_status unknown_flag(const tb_command *command, const char *name, tb_error *err)
{
    const char *names[TB_MAX_FLAGS];
    size_t count = 0;
    for (const tb_flag *flag; count < TB_MAX_FLAGS && (flag = tb_command_flag(command, count));)
        names[count++] = flag->name;
    const char *nearest = tb_names_nearest(name, names, count);
    if (nearest)
        return tb_error_set(err, TB_USAGE, "unknown flag --%s; did you mean --%s?", name, nearest);
    return tb_error_set(err, TB_USAGE, "unknown flag --%s", name);
}

tb_status tb_invocation_add(tb_invocation *call, const tb_flag *flag, const char *value,
                            tb_error *err)
{
    tb_flag_value *values = reallocarray(call->values, call->value_count + 1, sizeof *values);
    if (!values)
        return tb_error_nomem(err);
    call->values = values;
    values[call->value_count++] = (tb_flag_value){flag, value};
    return TB_OK;
}

/* Reads the flag at words[*at], and moves `at` to the last word used. */
static tb_status parse_flag(tb_invocation *call, char **words, size_t count, size_t *at,
                            tb_error *err)
{
    const char *word = words[*at] + 2;
    size_t length = strcspn(word, "=");
    const char *value = word[length] ? word + length + 1 : NULL;
    char name[MAX_FLAG_NAME_BYTES];
    snprintf(name, sizeof name, "%.*s", (int)length, word);

    const tb_flag *flag = find_flag(call->command, name);
    if (!flag && !call->command->keeps_unknown_flags)
        return unknown_flag(call->command, name, err);
    if (!flag) {
        bool value_follows = !value && *at + 1 < count && words[*at + 1][0] != '-';
        *at += value_follows;
        return keep_unknown_flag(call, name, err);
    }
    if (!flag->value && value)
        return tb_error_set(err, TB_USAGE, "--%s takes no value", name);
    if (flag->value && !value) {
        if (*at + 1 == count)
            return tb_error_set(err, TB_USAGE, "--%s needs a value: %s", name, flag->value);
        value = words[++*at];
    }
    return tb_invocation_add(call, flag, value ? value : "", err);
}

/* SQL may begin with a comment, which a line break must then end. */
static bool is_flag(const char *word)
{
    bool is_comment = strchr(word, '\n') && strcspn(word, " \t\r\n") < strcspn(word, "=");
    return strncmp(word, "--", 2) == 0 && !is_comment;
}

static tb_status check_arguments(const tb_invocation *call, tb_error *err)
{
    const tb_command *command = call->command;
    if (call->argument_count < command->min_arguments)
        return tb_error_set(err, TB_USAGE, "expected %s", command->arguments);
    if (call->argument_count > command->max_arguments)
        return tb_error_set(err, TB_USAGE, "unexpected argument '%s'",
                            call->arguments[command->max_arguments]);
    return TB_OK;
}

tb_status tb_invocation_init(tb_invocation *call, const tb_command *command, char **words,
                             size_t count, tb_error *err)
{
    *call = (tb_invocation){.command = command,
                            .arguments = calloc(count + 1, sizeof *call->arguments),
                            .unknown_flags = calloc(count + 1, sizeof *call->unknown_flags)};
    if (!call->arguments || !call->unknown_flags)
        return tb_error_nomem(err);

    bool flags_ended = false;
    for (size_t i = 0; i < count; i++) {
        if (!flags_ended && (strcmp(words[i], "--help") == 0 || strcmp(words[i], "-h") == 0))
            call->wants_help = true;
        else if (flags_ended || !is_flag(words[i]))
            call->arguments[call->argument_count++] = words[i];
        else if (words[i][2] == '\0')
            flags_ended = true;
        else
            TB_TRY(parse_flag(call, words, count, &i, err));
    }
    if (call->wants_help)
        return TB_OK;
    if (tb_flag_item(call, TB_CONFIG_FLAG, 1))
        return tb_error_set(err, TB_USAGE, "--" TB_CONFIG_FLAG " can be given only once");
    if (tb_flag_is_set(call, TB_CONFIG_FLAG))
        TB_TRY(tb_config_file_apply(call, tb_flag_text(call, TB_CONFIG_FLAG), err));
    return check_arguments(call, err);
}

void tb_invocation_deinit(tb_invocation *call)
{
    free(call->arguments);
    free(call->values);
    free(call->unknown_flags);
    tb_arena_deinit(&call->arena);
}

void tb_command_print_help(const tb_command *command, FILE *out)
{
    fprintf(out, "Usage: tiebeam %s%s%s%s\n\n%s\n", command->name,
            tb_command_flag(command, 0) ? " [FLAGS]" : "", command->arguments ? " " : "",
            command->arguments ? command->arguments : "", command->summary);
    const tb_flag *flag;
    for (size_t i = 0; (flag = tb_command_flag(command, i)); i++) {
        if (!flag->doc)
            continue;
        fprintf(out, "%s  --%s%s%s\n      %s", i ? "" : "\nFlags:\n", flag->name,
                flag->value ? " " : "", flag->value ? flag->value : "", flag->doc);
        if (flag->fallback)
            fprintf(out, " Default: %s.", flag->fallback);
        if (flag->variable)
            fprintf(out, " Also %s.", flag->variable);
        fputc('\n', out);
    }
}

const char *tb_flag_item(const tb_invocation *call, const char *name, size_t index)
{
    for (size_t i = 0; i < call->value_count; i++)
        if (strcmp(call->values[i].flag->name, name) == 0 && index-- == 0)
            return call->values[i].value;
    return NULL;
}

const char *tb_flag_text(const tb_invocation *call, const char *name)
{
    const tb_flag *flag = find_flag(call->command, name);
    assert(flag);
    const char *value = flag->variable ? getenv(flag->variable) : NULL;
    if (!value || !*value)
        value = flag->fallback;
    for (size_t i = 0; i < call->value_count; i++)
        if (call->values[i].flag == flag)
            value = call->values[i].value;
    return value;
}

bool tb_flag_is_set(const tb_invocation *call, const char *name)
{
    return tb_flag_item(call, name, 0) != NULL;
}

tb_status tb_flag_count(const tb_invocation *call, const char *name, int64_t *out, tb_error *err)
{
    const char *text = tb_flag_text(call, name);
    char *end;
    errno = 0;
    *out = strtoll(text, &end, 10);
    if (end == text || *end || errno || *out < 0)
        return tb_error_set(err, TB_USAGE, "--%s needs a whole number from 0 up, not '%s'", name,
                            text);
    return TB_OK;
}

tb_status tb_flag_choice(const tb_invocation *call, const char *name, const char *const *choices,
                         size_t count, size_t *out, tb_error *err)
{
    const char *text = tb_flag_text(call, name);
    for (*out = 0; *out < count; ++*out)
        if (strcmp(choices[*out], text) == 0)
            return TB_OK;
    tb_names_unknown("value", text, choices, count, err);
    return tb_error_wrap(err, TB_USAGE, "--%s", name);
}
