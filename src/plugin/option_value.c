#include "plugin/option_value.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <strings.h>
#include <unistd.h>

#include "base/names.h"
#include "data/type_text.h"
#include "plugin/secrets.h"

static const tb_field strings[] = {{"", {TB_STRING}}, {"", {TB_STRING}}};
static const tb_field error_handling[] = {{"output", {TB_STRING}}};

static const struct {
    const char *described;
    size_t member_size;
    tb_type type;
} kinds[] = {
    [TB_OPT_STRING] = {"a string", sizeof(const char *), {TB_STRING}},
    [TB_OPT_BOOL] = {"a boolean", sizeof(bool), {TB_BOOLEAN}},
    [TB_OPT_INT] = {"an integer", sizeof(int64_t), {TB_BIGINT}},
    [TB_OPT_MAYBE_INT] = {"an integer", sizeof(tb_maybe_int), {TB_BIGINT}},
    [TB_OPT_DOUBLE] = {"a number", sizeof(double), {TB_DOUBLE}},
    [TB_OPT_STRINGS] = {"a string or a list of strings",
                        sizeof(tb_strings),
                        {TB_ARRAY, .field_count = 1, .fields = strings}},
    [TB_OPT_STRING_MAP] = {"a map from strings to strings",
                           sizeof(tb_string_map),
                           {TB_MAP, .field_count = 2, .fields = strings}},
    [TB_OPT_CHOICE] = {"a string", sizeof(uint32_t), {TB_STRING}},
    [TB_OPT_ERROR_HANDLING] = {"{output: TAG}",
                               sizeof(const char *),
                               {TB_ROW, .field_count = 1, .fields = error_handling}},
};

tb_type tb_option_type(const tb_option *option)
{
    return kinds[option->type < TB_COUNT(kinds) ? option->type : 0].type;
}

size_t tb_option_member_size(const tb_option *option)
{
    return kinds[option->type].member_size;
}

uint32_t tb_option_choice(const tb_option *option, const char *text)
{
    uint32_t index = 0;
    while (option->choices[index] && strcasecmp(option->choices[index], text) != 0)
        index++;
    return index;
}

bool tb_is_secret_reference(const char *text)
{
    return strncmp(text, "env:", 4) == 0 || strncmp(text, "file:", 5) == 0 ||
           tb_is_secret_handle(text);
}

static tb_status wrong_type(const tb_option *option, const tb_type *type, tb_error *err)
{
    tb_buffer text = {0};
    tb_type_print(type, &text);
    tb_error_format(err, "expected %s, but got %s", kinds[option->type].described,
                    tb_buffer_text(&text));
    tb_buffer_deinit(&text);
    return TB_INVALID;
}

bool tb_is_url(const char *path)
{
    size_t scheme = strspn(path, "abcdefghijklmnopqrstuvwxyz0123456789+-.");
    return scheme && strncmp(path + scheme, "://", 3) == 0;
}

static tb_status make_absolute(tb_value *path, tb_arena *arena, tb_error *err)
{
    if (!path->size)
        return tb_error_set(err, TB_INVALID, "the path is empty");
    if (path->data[0] == '/' || tb_is_url(path->data))
        return TB_OK;
    char folder[PATH_MAX];
    if (!getcwd(folder, sizeof folder))
        return tb_error_set(err, TB_IO, "cannot find the current folder: %s", strerror(errno));
    size_t size = strlen(folder) + path->size + 2;
    char *absolute = tb_arena_alloc(arena, size);
    if (!absolute)
        return tb_error_nomem(err);
    snprintf(absolute, size, "%s/%s", folder[1] ? folder : "",
             path->data + (strncmp(path->data, "./", 2) == 0 ? 2 : 0));
    *path = tb_text(absolute);
    return TB_OK;
}

/* Canonical strings are terminated, so that they can be bound as they are. */
static tb_status accept_string(const tb_option *option, const tb_type *type, tb_value given,
                               tb_arena *arena, tb_value *out, tb_error *err)
{
    char digits[24];
    if (option->flags & TB_OPT_NUMBER_AS_TEXT && tb_kind_is_integer(type->kind) && !given.is_null)
        given = tb_blob(digits, (size_t)snprintf(digits, sizeof digits, "%" PRId64, given.i64));
    else if (type->kind != TB_STRING)
        return wrong_type(option, type, err);
    if (given.is_null)
        return tb_error_set(err, TB_INVALID, "an item is null");
    if (given.size && memchr(given.data, '\0', given.size))
        return tb_error_set(err, TB_INVALID, "it holds a NUL character");
    *out = tb_blob(tb_arena_copy(arena, given.data, given.size), given.size);
    if (!out->data)
        return tb_error_nomem(err);
    bool reference = option->flags & TB_OPT_SECRET && tb_is_secret_reference(out->data);
    return option->flags & TB_OPT_PATH && !reference ? make_absolute(out, arena, err) : TB_OK;
}

static tb_status accept_choice(const tb_option *option, const tb_type *type, tb_value given,
                               tb_arena *arena, tb_value *out, tb_error *err)
{
    TB_TRY(accept_string(option, type, given, arena, out, err));
    uint32_t index = tb_option_choice(option, out->data);
    if (!option->choices[index])
        return tb_names_unknown("value", out->data, option->choices, index, err);
    *out = tb_text(option->choices[index]);
    return TB_OK;
}

static tb_status accept_number(const tb_option *option, const tb_type *type, tb_value given,
                               tb_value *out, tb_error *err)
{
    bool real = type->kind == TB_FLOAT || type->kind == TB_DOUBLE;
    if (!tb_kind_is_integer(type->kind) && !(real && option->type == TB_OPT_DOUBLE))
        return wrong_type(option, type, err);
    double number = real ? given.f64 : (double)given.i64;
    if (option->flags & TB_OPT_POSITIVE && !(number > 0))
        return tb_error_set(err, TB_INVALID, "it must be positive, but is %.17g", number);
    if (option->flags & TB_OPT_NOT_NEGATIVE && !(number >= 0))
        return tb_error_set(err, TB_INVALID, "it must not be negative, but is %.17g", number);
    *out = option->type == TB_OPT_DOUBLE ? tb_real(number) : tb_integer(given.i64);
    return TB_OK;
}

static tb_status accept_list(const tb_option *option, const tb_type *type, tb_value given,
                             tb_arena *arena, tb_value *out, tb_error *err)
{
    bool single = type->kind != TB_ARRAY;
    size_t count = single ? 1 : given.size;
    tb_value *items = tb_arena_array(arena, count, sizeof *items);
    if (!items)
        return tb_error_nomem(err);
    for (size_t i = 0; i < count; i++)
        TB_TRY(accept_string(option, single ? type : &type->fields[0].type,
                             single ? given : given.items[i], arena, &items[i], err));
    *out = tb_nested(items, count);
    return TB_OK;
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const tb_value *)a)->data, ((const tb_value *)b)->data);
}

/* SDKs send a dictionary as a map or as a row. Sorting gives equal options equal bytes. */
static tb_status accept_map(const tb_option *option, const tb_type *type, tb_value given,
                            tb_arena *arena, tb_value *out, tb_error *err)
{
    static const tb_option plain_key = {.type = TB_OPT_STRING_MAP};
    bool row = type->kind == TB_ROW;
    if (!row && type->kind != TB_MAP)
        return wrong_type(option, type, err);
    tb_value *items = tb_arena_array(arena, 2 * (size_t)given.size, sizeof *items);
    if (!items)
        return tb_error_nomem(err);
    size_t count = 0;
    for (size_t i = !row; i < given.size; i += row ? 1 : 2) {
        if (given.items[i].is_null)
            continue;
        TB_TRY(accept_string(&plain_key, row ? &strings[0].type : &type->fields[0].type,
                             row ? tb_text(type->fields[i].name) : given.items[i - 1], arena,
                             &items[count], err));
        TB_TRY(accept_string(option, tb_item_type(type, i), given.items[i], arena,
                             &items[count + 1], err));
        count += 2;
    }
    qsort(items, count / 2, 2 * sizeof *items, compare_keys);
    for (size_t i = 2; i < count; i += 2)
        if (compare_keys(&items[i - 2], &items[i]) == 0)
            return tb_error_set(err, TB_INVALID, "the key '%s' is given twice", items[i].data);
    *out = tb_nested(items, count);
    return TB_OK;
}

static tb_status accept_error_handling(const tb_option *option, const tb_type *type, tb_value given,
                                       tb_arena *arena, tb_value *out, tb_error *err)
{
    if (type->kind == TB_STRING) {
        TB_TRY(accept_list(option, type, given, arena, out, err));
    } else {
        tb_value map;
        TB_TRY(accept_map(option, type, given, arena, &map, err));
        if (map.size != 2 || strcmp(map.items[0].data, "output") != 0)
            return tb_error_set(err, TB_INVALID, "expected {output: TAG}, with no other key");
        *out = tb_nested(&map.items[1], 1);
    }
    if (!out->items[0].size || strcmp(out->items[0].data, "output") == 0)
        return tb_error_set(err, TB_INVALID, "the tag must not be empty or 'output', the main tag");
    return TB_OK;
}

tb_status tb_option_accept(const tb_option *option, const tb_type *type, tb_value given,
                           tb_arena *arena, tb_value *out, tb_error *err)
{
    switch (option->type) {
    case TB_OPT_STRING:
        return accept_string(option, type, given, arena, out, err);
    case TB_OPT_CHOICE:
        return accept_choice(option, type, given, arena, out, err);
    case TB_OPT_STRINGS:
        return accept_list(option, type, given, arena, out, err);
    case TB_OPT_STRING_MAP:
        return accept_map(option, type, given, arena, out, err);
    case TB_OPT_ERROR_HANDLING:
        return accept_error_handling(option, type, given, arena, out, err);
    case TB_OPT_BOOL:
        *out = given;
        return type->kind == TB_BOOLEAN ? TB_OK : wrong_type(option, type, err);
    default:
        return accept_number(option, type, given, out, err);
    }
}
