#include "config_file.h"

#include <jansson.h>

#include "base/names.h"
#include "base/read_file.h"

enum {
    MAX_FILE_BYTES = 1 << 20
};

typedef struct reader {
    tb_invocation *call;
    const char *path;
    bool is_seen[TB_MAX_FLAGS];
    tb_error *err;
} reader;

/* A relative path starts at the file's own folder, so it means the same wherever the service is
 * started. */
static tb_status add_text(reader *r, const tb_flag *flag, const char *text)
{
    bool is_path = strcmp(flag->value, "FILE") == 0 || strcmp(flag->value, "DIR") == 0;
    const char *slash = is_path && *text != '/' ? strrchr(r->path, '/') : NULL;
    tb_buffer whole = {0};
    tb_buffer_printf(&whole, "%.*s%s", slash ? (int)(slash + 1 - r->path) : 0, r->path, text);
    char *kept = whole.failed ? NULL : tb_arena_strdup(&r->call->arena, whole.data);
    tb_buffer_deinit(&whole);
    return kept ? tb_invocation_add(r->call, flag, kept, r->err) : tb_error_nomem(r->err);
}

static tb_status add_value(reader *r, const tb_flag *flag, const json_t *value)
{
    if (strcmp(flag->value, "N") == 0 && json_is_number(value)) {
        char digits[32];
        snprintf(digits, sizeof digits, "%.15g", json_number_value(value));
        return add_text(r, flag, digits);
    }
    if (!json_string_length(value))
        return tb_error_set(r->err, TB_USAGE, "it takes %s (%s)%s",
                            strcmp(flag->value, "N") == 0 ? "a number"
                                                          : "a string that is not empty",
                            flag->value, flag->repeats ? ", or a list of them" : "");
    return add_text(r, flag, json_string_value(value));
}

static tb_status add_setting(reader *r, const tb_flag *flag, const json_t *value)
{
    if (!flag->value && !json_is_boolean(value))
        return tb_error_set(r->err, TB_USAGE, "it takes true or false");
    if (!flag->value)
        return json_is_true(value) ? tb_invocation_add(r->call, flag, "", r->err) : TB_OK;
    if (!flag->repeats || !json_is_array(value))
        return add_value(r, flag, value);
    if (flag->restricts && !json_array_size(value))
        return tb_error_set(
            r->err, TB_USAGE,
            "an empty list would allow everything; to mean that, leave the key out");
    for (size_t i = 0; i < json_array_size(value); i++)
        TB_TRY(add_value(r, flag, json_array_get(value, i)));
    return TB_OK;
}

static tb_status find_key(reader *r, const char *key, const tb_flag **out)
{
    const char *names[TB_MAX_FLAGS];
    size_t count = 0;
    for (; count < TB_MAX_FLAGS && (*out = tb_command_flag(r->call->command, count)); count++) {
        names[count] = (*out)->name;
        if (!tb_flag_is_named(*out, tb_bytes_of(key, strlen(key))))
            continue;
        if (strcmp((*out)->name, TB_CONFIG_FLAG) == 0)
            return tb_error_set(r->err, TB_USAGE, "one configuration file cannot name another");
        if (r->is_seen[count])
            return tb_error_set(r->err, TB_USAGE, "the key '%s' is given twice", (*out)->name);
        r->is_seen[count] = true;
        return TB_OK;
    }
    tb_names_unknown("key", key, names, count, r->err);
    return TB_USAGE;
}

static tb_status add_settings(reader *r, json_t *settings)
{
    if (!json_is_object(settings))
        return tb_error_set(r->err, TB_USAGE, "it must hold one JSON object");
    const char *key;
    json_t *value;
    json_object_foreach (settings, key, value) {
        const tb_flag *flag;
        TB_TRY(find_key(r, key, &flag));
        if (json_is_null(value) || tb_flag_is_set(r->call, flag->name))
            continue;
        tb_status status = add_setting(r, flag, value);
        if (status != TB_OK)
            return tb_error_wrap(r->err, status, "key '%s'", key);
    }
    return TB_OK;
}

static tb_status parse(reader *r, tb_bytes text)
{
    static const tb_bytes byte_order_mark = {"\xef\xbb\xbf", 3};
    if (text.size >= 3 && tb_bytes_equal(tb_bytes_of(text.data, 3), byte_order_mark))
        text = tb_bytes_of(text.data + 3, text.size - 3);
    if (memchr(text.data, '\0', text.size))
        return tb_error_set(r->err, TB_USAGE, "it is UTF-16, or not text; save it as UTF-8");

    json_error_t fault;
    json_t *settings = json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES, &fault);
    if (!settings)
        return tb_error_set(r->err, TB_USAGE,
                            "line %d, column %d: %s; it must be plain JSON in UTF-8", fault.line,
                            fault.column, fault.text);
    tb_status status = add_settings(r, settings);
    json_decref(settings);
    return status;
}

tb_status tb_config_file_apply(tb_invocation *call, const char *path, tb_error *err)
{
    tb_buffer text = {0};
    tb_status status = tb_read_file(path, MAX_FILE_BYTES, &text, err);
    if (status == TB_OK) {
        status = parse(&(reader){call, path, .err = err}, tb_buffer_bytes(&text));
        if (status != TB_OK)
            tb_error_prefix(err, "%s", path);
    }
    tb_buffer_deinit(&text);
    return status;
}
