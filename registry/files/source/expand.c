/* The source's subgraph, and `read_files`, which is the source with a plugin's format. */
#include <ctype.h>

#include "common/arena_printf.h"
#include "files/bounds.h"
#include "files/formats.h"
#include "files/source/steps.h"
#include "files/values/names.h"

const char *const tb_source_compressions[] = {"auto",  "none", "gzip", "zstd",
                                              "bzip2", "lz4",  "xz",   NULL};
const char *const tb_source_inputs[] = {"input?", NULL};
const tb_dofn *const tb_source_dofns[] = {&tb_plan_dofn, &tb_read_dofn, NULL};

static tb_status check_options(tb_graph *graph, const tb_file_format *format, tb_error *err)
{
    const tb_source_options *options = graph->options;
    if (!format->read)
        return tb_error_set(err, TB_UNSUPPORTED, "this format can only be written");
    if (options->max_record_bytes > TB_FILES_MAX_RECORD_BYTES)
        return tb_error_set(err, TB_INVALID, "`max_record_bytes` can be at most %d",
                            TB_FILES_MAX_RECORD_BYTES);
    if (options->columns.items && options->columns.count == 0)
        return tb_error_set(err, TB_INVALID, "`columns` is empty; leave it out to read them all");
    if (options->error_output && strcmp(options->error_output, "output") == 0)
        return tb_error_set(err, TB_INVALID, "`error_handling` needs a tag other than 'output'");
    int32_t field;
    if (graph->inputs[0])
        return tb_source_path_field(graph->host, options, &graph->inputs[0]->type, &field, err);
    if (!options->path || options->path_field)
        return tb_error_set(err, TB_INVALID, "%s",
                            options->path_field ? "`path_field` needs an input collection"
                                                : "the option `path` is required, unless an input "
                                                  "collection gives the paths");
    return TB_OK;
}

static tb_status find_type(tb_graph *graph, const tb_file_format *format, const char *usual_schema,
                           tb_source_files *files, tb_source_spec *spec, tb_error *err)
{
    const tb_source_options *options = graph->options;
    if (options->schema) {
        bool is_avro = strcmp(spec->format, "avro") == 0 &&
                       options->schema[strspn(options->schema, " \t\r\n")] == '{';
        tb_status status = is_avro
                               ? tb_source_declare(graph->host, options, format, spec, err)
                               : tb_parse_schema(graph->host, options->schema, &spec->type, err);
        return status == TB_OK ? TB_OK : tb_error_wrap(err, status, "in `schema`");
    }
    if (!format->survey)
        return tb_error_set(err, TB_INVALID, "this format needs `schema`");
    spec->is_inferred = true;
    tb_status status =
        options->path ? tb_source_infer(files, options, format, spec, err) : TB_NOT_FOUND;
    if (status != TB_NOT_FOUND)
        return status;
    if (usual_schema && (options->allow_empty_match || graph->inputs[0]))
        return tb_parse_schema(graph->host, usual_schema, &spec->type, err);
    if (!options->path)
        return tb_error_set(err, TB_INVALID,
                            "the input's files are unknown until the job runs; give `schema`, or "
                            "their folder as `path` to infer it from");
    return tb_error_set(err, TB_NOT_FOUND,
                        "no file matches %s; if the files will be made later, or only the workers "
                        "can see them, give `schema`",
                        options->path);
}

static tb_status add_file_name(tb_host *host, const char *name, tb_type *type, tb_error *err)
{
    if (tb_field_index(type, name) >= 0 || !*name)
        return tb_error_set(err, TB_INVALID, "`file_name_column` needs a new name, not '%s'", name);
    tb_field *fields = tb_alloc(host, type->field_count + 1, sizeof *fields);
    if (!fields)
        return tb_error_nomem(err);
    memcpy(fields, type->fields, type->field_count * sizeof *fields);
    fields[type->field_count] = (tb_field){name, tb_scalar_type(TB_STRING)};
    *type = tb_nested_type(TB_ROW, fields, type->field_count + 1);
    return TB_OK;
}

static int32_t find_alike(const tb_type *spelt, const char *name, tb_arena *arena)
{
    tb_bytes wanted = tb_name_bytes(name);
    const int32_t *found = tb_columns_match_by(TB_NAMES_FOUND, spelt, &wanted, 1, arena);
    return found ? found[0] : -1;
}

/* Finds a column by the name that the file has for it, or by the one that it is mapped to. It comes
 * out under the user's spelling, mapped likewise. */
static tb_status choose_column(tb_host *host, const tb_type *all, const tb_type *spelt,
                               const char *name, tb_arena *arena, tb_field *out, uint32_t *index,
                               tb_error *err)
{
    const char *mapped = tb_column_name(tb_name_bytes(name), 0, arena);
    if (!mapped)
        return tb_error_nomem(err);
    int32_t found = tb_field_index(all, name);
    out->name = found >= 0 ? name : mapped;
    if (found < 0)
        found = tb_field_index(spelt, name);
    if (found < 0)
        found = find_alike(spelt, name, arena);
    if (found < 0 && strcmp(name, mapped) == 0)
        found = tb_column_find(all, tb_name_bytes(name));
    *index = (uint32_t)found;
    if (found < 0 && tb_find_field(host, all, name, index, err) != TB_OK)
        return tb_error_wrap(err, TB_INVALID, "in `columns`");
    if (tb_column_find(all, tb_name_bytes(out->name)) != (int32_t)*index)
        out->name = all->fields[*index].name;
    out->type = all->fields[*index].type;
    return TB_OK;
}

static tb_status choose_columns(tb_graph *graph, tb_source_spec spec, tb_arena *arena, tb_type *out,
                                tb_error *err)
{
    const tb_type *all = &spec.type;
    tb_type spelt = spec.type;
    const tb_source_options *options = graph->options;
    size_t count = options->columns.count;
    tb_field *fields = tb_arena_array(arena, count + 1, sizeof *fields);
    bool *is_chosen = tb_arena_array(arena, all->field_count, sizeof *is_chosen);
    if (!fields || !is_chosen || !tb_type_respell(graph->host, &spelt, &spec.spellings))
        return tb_error_nomem(err);
    for (size_t i = 0; i < count; i++) {
        const char *name = options->columns.items[i];
        uint32_t index;
        TB_TRY(choose_column(graph->host, all, &spelt, name, arena, &fields[i], &index, err));
        if (is_chosen[index])
            return tb_error_set(err, TB_INVALID, "`columns` names '%s' twice", name);
        is_chosen[index] = true;
    }
    if (options->file_name_column && !is_chosen[all->field_count - 1])
        fields[count++] = all->fields[all->field_count - 1];
    *out = tb_nested_type(TB_ROW, fields, count);
    return TB_OK;
}

static bool is_in_word(char byte)
{
    return isalnum((uint8_t)byte) || byte == '_' || byte & 0x80;
}

/* Errs towards yes, as for a name inside a string. */
static bool may_mention(const char *filter, const char *name)
{
    size_t size = strlen(name);
    for (const char *at = filter; size && (at = strcasestr(at, name)); at++)
        if ((at == filter || !is_in_word(at[-1])) && !is_in_word(at[size]))
            return true;
    return !size || strpbrk(name, "\"`");
}

/* The columns that are chosen or filtered on. */
static tb_status needed_columns(const tb_type *all, const tb_type *chosen, const char *filter,
                                tb_arena *arena, tb_type *out, tb_error *err)
{
    tb_field *fields = tb_arena_array(arena, all->field_count, sizeof *fields);
    bool *is_chosen = tb_arena_array(arena, all->field_count, sizeof *is_chosen);
    if (!fields || !is_chosen)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < chosen->field_count; i++)
        is_chosen[tb_column_find(all, tb_name_bytes(chosen->fields[i].name))] = true;
    *out = tb_nested_type(TB_ROW, fields, 0);
    for (uint32_t i = 0; i < all->field_count; i++)
        if (is_chosen[i] || may_mention(filter, all->fields[i].name))
            fields[out->field_count++] = all->fields[i];
    return TB_OK;
}

static tb_status check_readable(const tb_source_spec *spec, const tb_type *read, tb_error *err)
{
    for (uint32_t i = 0; i < spec->refusals.count; i++) {
        for (uint32_t j = 0; spec->refusals.items[i] && j < read->field_count; j++)
            if (tb_column_find(&spec->type, tb_name_bytes(read->fields[j].name)) == (int32_t)i)
                return tb_error_set(err, TB_UNSUPPORTED,
                                    "column '%s': %s; `columns` can leave it out",
                                    read->fields[j].name, spec->refusals.items[i]);
    }
    return TB_OK;
}

/* The filter may look at columns that are not output. Those that neither needs are never read. */
static tb_status apply_filter(tb_graph *graph, const tb_type *all, const tb_type *chosen,
                              tb_arena *arena, const tb_collection **rows, tb_error *err)
{
    const tb_source_options *options = graph->options;
    tb_setting keep = {"keep", options->filter};
    *rows = tb_apply(graph, "Filter", &(tb_call){"filter:v1", &keep, 1, rows, 1});
    if (!options->columns.items)
        return TB_OK;
    tb_setting *fields = tb_arena_array(arena, chosen->field_count, sizeof *fields);
    for (uint32_t i = 0; i < chosen->field_count; i++) {
        const char *name = chosen->fields[i].name;
        const char *stored = all->fields[tb_column_find(all, tb_name_bytes(name))].name;
        if (strchr(name, '"') || strchr(stored, '"'))
            return tb_error_set(err, TB_INVALID, "`filter` cannot go with the column %s", name);
        const char *field = tb_arena_printf(arena, "\"%s\" AS \"%s\"", stored, name);
        if (!fields || !field)
            return tb_error_nomem(err);
        fields[i] = (tb_setting){"fields", field};
    }
    *rows =
        tb_apply(graph, "Select", &(tb_call){"select:v1", fields, chosen->field_count, rows, 1});
    return TB_OK;
}

static const tb_collection *build(tb_graph *graph, tb_type output_type, tb_bytes params)
{
    const tb_source_options *options = graph->options;
    const tb_collection *paths = graph->inputs[0] ? graph->inputs[0] : tb_impulse(graph, "Impulse");
    tb_par_do_spec plan = {.dofn = &tb_plan_dofn, .output_type = tb_task_type, .params = params};
    const tb_collection *tasks =
        tb_reshuffle(graph, "Spread", tb_par_do(graph, "Plan", paths, &plan));
    tb_par_do_spec read = {.dofn = &tb_read_dofn, .output_type = output_type, .params = params};
    return tb_par_do_with_bad_rows(graph, "Read", tasks, read, options->error_output,
                                   tb_scalar_type(TB_STRING));
}

static tb_status expand_over(tb_graph *graph, const char *format_name, const char *usual_schema,
                             tb_source_files *files, tb_error *err)
{
    const tb_source_options *options = graph->options;
    tb_source_spec spec = {.format = format_name};
    tb_file_format format;
    TB_TRY(tb_format_find(graph->host, format_name, &format, err));
    TB_TRY(check_options(graph, &format, err));
    TB_TRY(find_type(graph, &format, usual_schema, files, &spec, err));
    if (spec.type.field_count > TB_FILES_MAX_COLUMNS)
        return tb_error_set(err, TB_UNSUPPORTED, "there are over %d columns", TB_FILES_MAX_COLUMNS);
    if (options->file_name_column)
        TB_TRY(add_file_name(graph->host, options->file_name_column, &spec.type, err));

    tb_arena arena = {0};
    tb_buffer params = {0};
    tb_type output_type = spec.type;
    tb_source_spec_save(graph->host, &spec, &params);
    tb_status status = tb_buffer_check(&params, err);
    if (status == TB_OK && options->columns.items)
        status = choose_columns(graph, spec, &arena, &output_type, err);
    tb_type read_type = output_type;
    if (status == TB_OK && options->columns.items && options->filter)
        status = needed_columns(&spec.type, &output_type, options->filter, &arena, &read_type, err);
    if (status == TB_OK)
        status = check_readable(&spec, &read_type, err);
    if (status == TB_OK) {
        const tb_collection *rows = build(graph, read_type, tb_buffer_bytes(&params));
        if (options->filter)
            status = apply_filter(graph, &spec.type, &output_type, &arena, &rows, err);
        if (status == TB_OK && !graph->inputs[0])
            status = tb_source_estimate(graph, files, &spec, &output_type, rows, err);
        tb_set_output(graph, "output", rows);
    }
    tb_buffer_deinit(&params);
    tb_arena_deinit(&arena);
    return status;
}

tb_status tb_source_expand(tb_graph *graph, const char *format, const char *usual_schema,
                           tb_error *err)
{
    const tb_source_options *options = graph->options;
    tb_source_files files = {{graph->host, &options->storage_options}};
    tb_status status = expand_over(graph, format, usual_schema, &files, err);
    tb_file_list_deinit(&files.found.files);
    tb_storage_deinit(&files.storage);
    return status;
}

static tb_status expand_read_files(tb_graph *graph, tb_error *err)
{
    const tb_source_options *options = graph->options;
    TB_TRY(tb_format_check_is_plugin(options->format, "read", err));
    return tb_source_expand(graph, options->format, NULL, err);
}

static const tb_option read_files_options[] = {
    TB_SOURCE_OPTIONS,
    TB_PLUGIN_FORMAT_OPTIONS(tb_source_options),
    TB_ENCODING_OPTION,
    TB_EXTRA_COLUMNS_OPTION,
    {NULL},
};

const tb_transform tb_read_files = {
    TB_SOURCE_TRANSFORM,
    .name = "read_files",
    .doc = "Reads files in a format that a plugin provides.",
    TB_OPTIONS(read_files_options, tb_source_options),
    .expand = expand_read_files,
};
