#include "expand_inputs.h"

#include "base/names.h"
#include "data/type_text.h"
#include "window_text.h"

/* The length of the TAG of a text that begins with "TAG=", or SIZE_MAX. */
static size_t tag_length(const char *text)
{
    size_t length = strcspn(text, "= \"`");
    return text[length] == '=' ? length : SIZE_MAX;
}

/* Takes any "TAG=" from the front of `*text`. The position is SIZE_MAX if there is none. */
static tb_status take_tag(const tb_entry *entry, const char **text, tb_arena *arena,
                          size_t *position, tb_error *err)
{
    if (entry->input_count == 0)
        return tb_error_set(err, TB_INVALID, "%s takes no input", entry->transform.name);
    *position = SIZE_MAX;
    size_t length = tag_length(*text);
    if (length == SIZE_MAX)
        return TB_OK;
    const char *tag = tb_arena_copy(arena, *text, length);
    if (!tag)
        return tb_error_nomem(err);
    *text += length + 1;
    for (*position = 0; *position < entry->input_count; ++*position)
        if (strcmp(entry->input_tags[*position], tag) == 0)
            return TB_OK;
    return tb_names_unknown("input", tag, entry->input_tags, entry->input_count, err);
}

/* `inputs` has a place for each of the entry's; one that is not given has no tag. */
typedef tb_status flag_reader(const tb_entry *entry, const char *text, tb_arena *arena,
                              tb_local_input *inputs, tb_error *err);

static tb_status declare(const tb_entry *entry, const char **text, tb_arena *arena,
                         tb_local_input *inputs, tb_local_input **out, tb_error *err)
{
    size_t position;
    TB_TRY(take_tag(entry, text, arena, &position, err));
    if (position == SIZE_MAX) {
        position = 0;
        while (entry->caller_names_inputs && inputs[position].tag)
            position++;
    }
    *out = &inputs[position];
    if ((*out)->tag)
        return tb_error_set(err, TB_INVALID,
                            "the input '%s' is given twice; begin each with TAG=", (*out)->tag);
    (*out)->tag = entry->input_tags[position];
    return TB_OK;
}

static tb_status read_schema(const tb_entry *entry, const char *text, tb_arena *arena,
                             tb_local_input *inputs, tb_error *err)
{
    tb_local_input *input;
    TB_TRY(declare(entry, &text, arena, inputs, &input, err));
    return tb_schema_parse(text, arena, &input->type, err);
}

static tb_status read_type(const tb_entry *entry, const char *text, tb_arena *arena,
                           tb_local_input *inputs, tb_error *err)
{
    tb_local_input *input;
    TB_TRY(declare(entry, &text, arena, inputs, &input, err));
    return tb_type_parse(text, arena, &input->type, err);
}

static tb_status read_window(const tb_entry *entry, const char *text, tb_arena *arena,
                             tb_local_input *inputs, tb_error *err)
{
    size_t position;
    tb_window_fn fn;
    TB_TRY(take_tag(entry, &text, arena, &position, err));
    if (!tb_window_text_parse(text, &fn))
        return tb_error_set(err, TB_INVALID,
                            "'%s' is not " TB_WINDOW_FORMS ", with lengths such as 500ms, 30s, 5m, "
                            "1h or 7d",
                            text);
    for (size_t i = 0; i < entry->input_count; i++)
        if (position == SIZE_MAX || position == i)
            inputs[i].window_fn = fn;
    return TB_OK;
}

static tb_status read_unbounded(const tb_entry *entry, const char *tag, tb_arena *arena,
                                tb_local_input *inputs, tb_error *err)
{
    (void)arena;
    for (size_t i = 0; i < entry->input_count; i++) {
        if (strcmp(entry->input_tags[i], tag) == 0) {
            inputs[i].unbounded = true;
            return TB_OK;
        }
    }
    return tb_names_unknown("input", tag, entry->input_tags, entry->input_count, err);
}

/* Gives the entry an input for each flag that declares one. One with no tag takes its position. */
static tb_status name_inputs(const tb_invocation *call, tb_arena *arena, const tb_entry **entry,
                             tb_error *err)
{
    static const char *const flags[] = {"input", "input-type"};
    size_t count = 0;
    for (size_t i = 0; i < TB_COUNT(flags); i++)
        for (size_t n = 0; tb_flag_item(call, flags[i], n); n++)
            count++;
    const char **tags = tb_arena_array(arena, count, sizeof *tags);
    if (!tags)
        return tb_error_nomem(err);

    count = 0;
    for (size_t i = 0; i < TB_COUNT(flags); i++) {
        const char *text;
        for (size_t n = 0; (text = tb_flag_item(call, flags[i], n)); n++, count++) {
            char digits[24];
            snprintf(digits, sizeof digits, "%zu", count);
            size_t length = tag_length(text);
            tags[count] = length == SIZE_MAX ? tb_arena_strdup(arena, digits)
                                             : tb_arena_copy(arena, text, length);
            if (!tags[count])
                return tb_error_nomem(err);
        }
    }
    if (tb_entry_with_inputs(*entry, tags, count, arena, entry, err) != TB_OK)
        return tb_error_wrap(err, TB_USAGE, "--input");
    return TB_OK;
}

tb_status tb_cli_read_inputs(const tb_invocation *call, tb_arena *arena, tb_local_call *local,
                             tb_error *err)
{
    static const struct {
        const char *flag;
        flag_reader *read;
    } readers[] = {{"input", read_schema},
                   {"input-type", read_type},
                   {"window", read_window},
                   {"unbounded", read_unbounded}};

    const tb_entry *entry = local->entry;
    if (entry->caller_names_inputs)
        TB_TRY(name_inputs(call, arena, &entry, err));
    tb_local_input *inputs = tb_arena_array(arena, entry->input_count, sizeof *inputs);
    if (!inputs)
        return tb_error_nomem(err);
    for (size_t i = 0; i < TB_COUNT(readers); i++) {
        const char *text;
        for (size_t n = 0; (text = tb_flag_item(call, readers[i].flag, n)); n++)
            if (readers[i].read(entry, text, arena, inputs, err) != TB_OK)
                return tb_error_wrap(err, TB_USAGE, "--%s", readers[i].flag);
    }

    local->inputs = inputs;
    local->input_count = 0;
    for (size_t i = 0; i < entry->input_count; i++) {
        if (inputs[i].tag)
            inputs[local->input_count++] = inputs[i];
        else if (!entry->input_is_optional[i])
            return tb_error_set(err, TB_USAGE, "%s needs --input '%s=SCHEMA'",
                                entry->transform.name, entry->input_tags[i]);
    }
    return TB_OK;
}
