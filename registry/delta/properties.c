#include "delta/properties.h"

#include <strings.h>

#include "common/parse.h"

#define DAY_MS (24 * TB_DELTA_HOUR_MS)
#define CHECKPOINT_INTERVAL "delta.checkpointInterval"
#define INDEXED_COLUMNS "delta.dataSkippingNumIndexedCols"

enum {
    USUAL_INDEXED_COLUMNS = 32
};

const char *tb_delta_property(const json_t *metadata, const char *name)
{
    return tb_json_text(json_object_get(metadata, "configuration"), name);
}

bool tb_delta_property_is(const json_t *metadata, const char *name, const char *value)
{
    const char *text = tb_delta_property(metadata, name);
    return text && strcasecmp(text, value) == 0;
}

static tb_bytes take_word(const char **text)
{
    const char *start = *text + strspn(*text, " ");
    *text = start + strcspn(start, " ");
    return tb_bytes_of(start, (size_t)(*text - start));
}

static int64_t unit_ms(tb_bytes word)
{
    static const struct {
        const char *name;
        int64_t ms;
    } units[] = {{"millisecond", 1},         {"second", 1000}, {"minute", 60000},
                 {"hour", TB_DELTA_HOUR_MS}, {"day", DAY_MS},  {"week", 7 * DAY_MS}};
    if (word.size > 0 && (word.data[word.size - 1] | 0x20) == 's')
        word.size--;
    for (size_t i = 0; i < TB_COUNT(units); i++)
        if (tb_is_word(word, units[i].name))
            return units[i].ms;
    return 0;
}

static tb_status parse_duration(const char *name, const char *text, int64_t *out_ms, tb_error *err)
{
    const char *rest = text;
    tb_bytes word = take_word(&rest);
    if (tb_is_word(word, "interval"))
        word = take_word(&rest);
    *out_ms = 0;
    do {
        int64_t count, unit = unit_ms(take_word(&rest));
        if (!unit || !tb_parse_int64(word, &count) || count < 0 ||
            __builtin_mul_overflow(count, unit, &count) ||
            __builtin_add_overflow(*out_ms, count, out_ms))
            return tb_error_set(err, TB_INVALID, "%s is '%s', not a time such as 'interval 7 days'",
                                name, text);
    } while ((word = take_word(&rest)).size > 0);
    return TB_OK;
}

tb_status tb_delta_duration(const json_t *metadata, const char *name, int64_t fallback_ms,
                            int64_t *out_ms, tb_error *err)
{
    const char *text = tb_delta_property(metadata, name);
    *out_ms = fallback_ms;
    return text ? parse_duration(name, text, out_ms, err) : TB_OK;
}

tb_status tb_delta_file_retention(const json_t *metadata, int64_t *out_ms, tb_error *err)
{
    return tb_delta_duration(metadata, TB_DELTA_FILE_RETENTION, 7 * DAY_MS, out_ms, err);
}

static bool parse_positive(const char *text, int64_t *out)
{
    return text && tb_parse_int64(tb_bytes_of(text, strlen(text)), out) && *out > 0;
}

int64_t tb_delta_checkpoint_interval(const json_t *metadata)
{
    int64_t interval;
    return parse_positive(tb_delta_property(metadata, CHECKPOINT_INTERVAL), &interval) ? interval
                                                                                       : 10;
}

size_t tb_delta_stats_columns(const json_t *metadata)
{
    if (tb_delta_property(metadata, "delta.dataSkippingStatsColumns") ||
        tb_delta_property_is(metadata, INDEXED_COLUMNS, "-1"))
        return SIZE_MAX;
    int64_t count;
    bool is_set = parse_positive(tb_delta_property(metadata, INDEXED_COLUMNS), &count);
    return is_set && count > USUAL_INDEXED_COLUMNS ? (size_t)count : USUAL_INDEXED_COLUMNS;
}

static tb_status check_property(const char *name, const char *value, tb_error *err)
{
    int64_t number;
    if (strncasecmp(name, "delta.", 6) != 0)
        return TB_OK;
    if (strcmp(name, TB_DELTA_FILE_RETENTION) == 0 ||
        strcmp(name, TB_DELTA_TRANSACTION_RETENTION) == 0 ||
        strcmp(name, "delta.logRetentionDuration") == 0)
        return parse_duration(name, value, &number, err);
    if (strcmp(name, CHECKPOINT_INTERVAL) == 0)
        return parse_positive(value, &number)
                   ? TB_OK
                   : tb_error_set(err, TB_INVALID, "%s is '%s', not a count", name, value);
    if (strcmp(name, "delta.appendOnly") == 0)
        return strcmp(value, "true") == 0 || strcmp(value, "false") == 0
                   ? TB_OK
                   : tb_error_set(err, TB_INVALID, "%s is '%s', not true or false", name, value);
    return tb_error_set(err, TB_UNSUPPORTED, "Tiebeam cannot create a table with the property %s",
                        name);
}

tb_status tb_delta_check_properties(const tb_string_map *properties, tb_error *err)
{
    for (size_t i = 0; i < properties->count; i++)
        TB_TRY(check_property(properties->keys[i], properties->values[i], err));
    return TB_OK;
}
