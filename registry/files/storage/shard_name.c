#include "files/storage/shard_name.h"

#include <string.h>

static bool take(const char **at, const char *text)
{
    size_t size = strlen(text);
    bool is_there = strncmp(*at, text, size) == 0;
    *at += is_there ? size : 0;
    return is_there;
}

static bool take_number(const char **at)
{
    size_t digits = strspn(*at, "0123456789");
    *at += digits;
    return digits >= 5;
}

static bool take_time(const char **at)
{
    if (!take(at, "-") || !take_number(at) || !take(at, "T"))
        return false;
    *at += strspn(*at, "0123456789.");
    return take(at, "Z");
}

bool tb_shard_name_parse(const char *name, tb_shard_name *out)
{
    /* A stem may itself look like a shard's name, so the last numbering counts. */
    *out = (tb_shard_name){0};
    for (const char *dash = name; (dash = strchr(dash, '-')); dash++) {
        const char *at = dash + 1;
        if (take_number(&at) && take(&at, "-of-") && take_number(&at))
            *out = (tb_shard_name){(size_t)(dash - name), (size_t)(dash - name), at};
    }
    for (const char *dash = name; out->suffix && (dash = strchr(dash, '-')); dash++) {
        const char *at = dash;
        bool has_start = take_time(&at);
        if (has_start && take_time(&at) && at == name + out->prefix_size)
            out->stem_size = (size_t)(dash - name);
    }
    return out->suffix != NULL;
}
