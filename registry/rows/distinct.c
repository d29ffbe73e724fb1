/* distinct: an aggregate by the chosen fields, which carries the others of one row along. */
#include <inttypes.h>

#include "rows/aggregate/plan.h"

enum {
    GROUPING_OPTION_COUNT = 3
};

static const tb_option option_table[] = {
    {.name = "fields",
     .type = TB_OPT_STRINGS,
     .offset = offsetof(tb_aggregate_options, fields),
     .doc = "The fields that make rows the same; by default, all. The others come from any one of "
            "those rows."},
    TB_GROUPING_OPTIONS,
    {0},
};

/* Options for the transforms that do the work. Their texts follow each other in one buffer. */
typedef struct settings {
    tb_setting *items;
    uint32_t count;
    tb_buffer texts;
} settings;

static void begin_setting(settings *list, const char *option, const char *text)
{
    if (list->count)
        tb_buffer_append_byte(&list->texts, '\0');
    list->items[list->count++].name = option;
    tb_buffer_printf(&list->texts, "%s", text);
}

static void append_name(settings *list, const char *name)
{
    tb_buffer_append_byte(&list->texts, '"');
    for (; *name; name++) {
        if (*name == '"')
            tb_buffer_append_byte(&list->texts, '"');
        tb_buffer_append_byte(&list->texts, (uint8_t)*name);
    }
    tb_buffer_append_byte(&list->texts, '"');
}

/* Empties the list. */
static tb_status apply(tb_graph *graph, const char *step, const char *transform, settings *list,
                       const tb_collection **rows, tb_error *err)
{
    const char *text = tb_buffer_text(&list->texts);
    tb_status status = tb_buffer_check(&list->texts, err);
    for (uint32_t i = 0; status == TB_OK && i < list->count; i++, text += strlen(text) + 1)
        list->items[i].value = text;
    if (status == TB_OK)
        *rows = tb_apply(graph, step, &(tb_call){transform, list->items, list->count, rows, 1});
    list->texts.size = 0;
    list->count = 0;
    return status;
}

/* Keys are renamed by position, so that none can clash with `rest`. */
static void list_grouping(const tb_type *row, const bool *is_key, settings *list)
{
    for (uint32_t i = 0; i < row->field_count; i++) {
        if (!is_key[i])
            continue;
        begin_setting(list, "group_by", "");
        append_name(list, row->fields[i].name);
        tb_buffer_printf(&list->texts, " AS key%u", i);
    }
    begin_setting(list, "fields", "any_value(struct_pack(");
    const char *separator = "";
    for (uint32_t i = 0; i < row->field_count; i++) {
        if (is_key[i])
            continue;
        tb_buffer_printf(&list->texts, "%s", separator);
        append_name(list, row->fields[i].name);
        separator = ", ";
    }
    tb_buffer_printf(&list->texts, ")) AS rest");
}

static void list_grouping_options(const tb_aggregate_options *options, settings *list)
{
    begin_setting(list, "num_partitions", "");
    tb_buffer_printf(&list->texts, "%" PRId64, options->num_partitions);
    begin_setting(list, "memory_limit_bytes", "");
    tb_buffer_printf(&list->texts, "%" PRId64, options->memory_limit_bytes);
    if (options->spill_directory)
        begin_setting(list, "spill_directory", options->spill_directory);
}

static void list_original_fields(const tb_type *row, const bool *is_key, settings *list)
{
    for (uint32_t i = 0; i < row->field_count; i++) {
        begin_setting(list, "fields", is_key[i] ? "" : "rest.");
        if (is_key[i])
            tb_buffer_printf(&list->texts, "key%u AS ", i);
        append_name(list, row->fields[i].name);
    }
}

static tb_status expand(tb_graph *graph, tb_error *err)
{
    TB_TRY(tb_require_rows(graph, err));
    const tb_aggregate_options *options = graph->options;
    const tb_collection *rows = graph->inputs[0];
    const tb_type *row = &rows->type;
    uint32_t *keys;
    TB_TRY(tb_find_fields(graph->host, row, options->fields, &keys, err));
    bool *is_key = tb_alloc(graph->host, row->field_count + 1, sizeof *is_key);
    settings list = {.items = tb_alloc(graph->host, row->field_count + 1 + GROUPING_OPTION_COUNT,
                                       sizeof *list.items)};
    if (!is_key || !list.items)
        return tb_error_nomem(err);
    for (size_t i = 0; i < options->fields.count; i++)
        is_key[keys[i]] = true;

    bool whole_rows = options->fields.count == 0 || options->fields.count == row->field_count;
    if (whole_rows)
        begin_setting(&list, "group_by", "*");
    else
        list_grouping(row, is_key, &list);
    list_grouping_options(options, &list);
    tb_status status = apply(graph, "Group", "tiebeam:aggregate:v1", &list, &rows, err);
    if (status == TB_OK && !whole_rows) {
        list_original_fields(row, is_key, &list);
        status = apply(graph, "Unpack", "tiebeam:select:v1", &list, &rows, err);
    }
    tb_buffer_deinit(&list.texts);
    tb_set_output(graph, "output", rows);
    return status;
}

const tb_transform tb_distinct_transform = {
    .struct_size = sizeof(tb_transform),
    .name = "distinct",
    .doc = "Keeps one of each set of equal rows, in each window.",
    .inputs = tb_single_input,
    TB_OPTIONS(option_table, tb_aggregate_options),
    .expand = expand,
};
