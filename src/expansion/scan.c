/* The host side of <tiebeam/table.h>. A scan is pushed in as options, so that workers, displays and
 * `tiebeam upgrade` see it as they see any other. */
#include "data/type.h"
#include "expansion/builder.h"

static const tb_option *find_flagged(const tb_entry *entry, uint32_t flag)
{
    for (size_t i = 0; i < entry->option_count; i++)
        if (entry->transform.options[i].flags & flag)
            return &entry->transform.options[i];
    return NULL;
}

static bool sets(const tb_setting *setting, const tb_option *option)
{
    return option && setting->name && setting->value && strcmp(setting->name, option->name) == 0;
}

static bool handles_errors(const tb_entry *entry, const tb_scan_spec *spec)
{
    for (size_t i = 0; i < entry->option_count; i++) {
        const tb_option *option = &entry->transform.options[i];
        for (uint32_t j = 0; option->type == TB_OPT_ERROR_HANDLING && j < spec->setting_count; j++)
            if (sets(&spec->settings[j], option))
                return true;
    }
    return false;
}

/* The options that take the scan's filter and columns. NULL for what is not pushed. */
typedef struct pushdown {
    const tb_option *filter;
    const tb_option *columns;
} pushdown;

/* With `error_handling`, which rows are bad must not depend on what is asked of the good ones. */
static pushdown choose_pushdown(const tb_entry *entry, const tb_scan_spec *spec)
{
    pushdown into = {0};
    if (handles_errors(entry, spec))
        return into;
    if (spec->filter)
        into.filter = find_flagged(entry, TB_OPT_SCAN_FILTER);
    if (spec->columns.count && (!spec->filter || into.filter))
        into.columns = find_flagged(entry, TB_OPT_SCAN_COLUMNS);
    return into;
}

static tb_status call_reader(tb_frame *frame, const char *name, const tb_scan_spec *spec,
                             pushdown into, tb_node **out, tb_error *err)
{
    tb_draft *draft = tb_place_draft(&frame->place);
    tb_setting *settings =
        tb_draft_array(draft, spec->setting_count + spec->columns.count + 1, sizeof *settings);
    if (!settings)
        return tb_error_nomem(err);
    tb_call call = {spec->reader, settings};
    const char *filter = spec->filter;
    for (const tb_setting *own = spec->settings; own < spec->settings + spec->setting_count;
         own++) {
        if (sets(own, into.filter)) /* A line break ends a trailing comment. */
            filter = tb_draft_text(draft, "(%s\n) AND (%s\n)", own->value, filter);
        else if (!sets(own, into.columns))
            settings[call.setting_count++] = *own;
    }
    if (into.filter)
        settings[call.setting_count++] = (tb_setting){into.filter->name, filter};
    for (size_t i = 0; into.columns && i < spec->columns.count; i++)
        settings[call.setting_count++] = (tb_setting){into.columns->name, spec->columns.items[i]};
    TB_TRY(tb_draft_check(draft, err));
    TB_TRY(tb_frame_call(frame, name, &call, out, err));
    if ((*out)->collection.type.kind != TB_ROW)
        return tb_error_set(err, TB_INVALID, "%s does not give rows", spec->reader);
    return TB_OK;
}

/* The reader's estimate stays as an upper bound, and its other outputs stay within reach. */
static tb_status follow_with(tb_frame *frame, const char *name, tb_call call, tb_node **rows,
                             tb_error *err)
{
    const tb_node *before = *rows;
    call.inputs = (const tb_collection *const[]){&before->collection};
    call.input_count = 1;
    TB_TRY(tb_frame_call(frame, name, &call, rows, err));
    if (before->collection.has_estimate && !(*rows)->collection.has_estimate)
        tb_node_set_estimate(*rows, before->collection.estimate);
    (*rows)->siblings = before->siblings;
    return TB_OK;
}

static tb_status select_columns(tb_frame *frame, const char *name, tb_strings columns,
                                tb_node **rows, tb_error *err)
{
    tb_draft *draft = tb_place_draft(&frame->place);
    const tb_type *row = &(*rows)->collection.type;
    tb_setting *fields = tb_draft_array(draft, columns.count, sizeof *fields);
    bool is_done = columns.count == row->field_count;
    for (size_t i = 0; fields && i < columns.count; i++) {
        uint32_t index;
        TB_TRY(tb_type_find_field(row, columns.items[i], &index, err));
        is_done &= index == i;
        const char *own = row->fields[index].name;
        const char *quote = strchr(own, '"') ? "`" : "\"";
        fields[i] = (tb_setting){"fields", tb_draft_text(draft, "%s%s%s", quote, own, quote)};
    }
    const char *step = tb_draft_text(draft, "%sSelect", name);
    TB_TRY(tb_draft_check(draft, err));
    tb_call call = {"select:v1", fields, (uint32_t)columns.count};
    return is_done ? TB_OK : follow_with(frame, step, call, rows, err);
}

tb_status tb_scan_apply(tb_frame *frame, const char *name, const tb_scan_spec *spec, tb_node **out,
                        tb_error *err)
{
    bool is_whole = spec->reader && (spec->settings || !spec->setting_count) &&
                    (spec->columns.items || !spec->columns.count);
    if (!is_whole)
        return tb_error_set(err, TB_INVALID,
                            "the tb_scan_spec names no reader, or has a count but no array");
    const tb_entry *entry;
    TB_TRY(tb_registry_find(frame->build->scope.registry, spec->reader, &entry, err));
    pushdown into = choose_pushdown(entry, spec);
    TB_TRY(call_reader(frame, name, spec, into, out, err));
    if (spec->filter && !into.filter) {
        const char *step = tb_draft_text(tb_place_draft(&frame->place), "%sFilter", name);
        tb_setting keep = {"keep", spec->filter};
        TB_TRY(follow_with(frame, step, (tb_call){"filter:v1", &keep, 1}, out, err));
    }
    return spec->columns.count ? select_columns(frame, name, spec->columns, out, err) : TB_OK;
}

static tb_status describe_in(tb_build *trial, const tb_frame *frame, const tb_scan_spec *spec,
                             tb_collection *out, tb_error *err)
{
    tb_frame root = {
        .build = trial, .entry = frame->entry, .config = frame->config, .depth = frame->depth};
    root.place = frame->place;
    root.place.frame = &root;
    root.place.composite = tb_proto_new(&beam__ptransform__descriptor, trial->subgraph.draft.arena);
    if (!root.place.composite)
        return tb_error_nomem(err);
    tb_node *rows;
    TB_TRY(tb_scan_apply(&root, "Scan", spec, &rows, err));
    *out = rows->collection;
    return tb_type_copy(&rows->collection.type, frame->build->subgraph.draft.arena, &out->type,
                        err);
}

tb_status tb_scan_describe(const tb_frame *frame, const tb_scan_spec *spec,
                           const tb_collection **out, tb_error *err)
{
    tb_build *build = frame->build;
    tb_collection *kept = tb_draft_array(&build->subgraph.draft, 1, sizeof *kept);
    if (!kept)
        return tb_error_nomem(err);
    tb_arena arena = {0};
    tb_build trial = {.references_only = build->references_only};
    tb_scope_init(&trial.scope, build->scope.registry);
    tb_status status = tb_subgraph_init(&trial.subgraph, build->subgraph.namespace,
                                        tb_bytes_of("", 0), &arena, err);
    if (status == TB_OK)
        status = describe_in(&trial, frame, spec, kept, err);
    if (status == TB_OK)
        *out = kept;
    tb_table_deinit(&trial.nodes);
    tb_subgraph_deinit(&trial.subgraph);
    tb_scope_deinit(&trial.scope);
    tb_arena_deinit(&arena);
    return status;
}

static bool is_reader(const tb_registry *registry, const tb_entry *entry)
{
    for (size_t i = 0; i < entry->input_count; i++)
        if (!entry->input_is_optional[i])
            return false;
    const tb_entry *meant;
    tb_error ignored;
    return strncmp(entry->transform.name, "read_", strlen("read_")) == 0 &&
           tb_registry_find(registry, entry->transform.name, &meant, &ignored) == TB_OK &&
           meant == entry;
}

const tb_transform *tb_scan_reader_at(const tb_registry *registry, size_t index)
{
    const tb_entry *entry;
    for (size_t i = 0; (entry = tb_registry_entry(registry, i)); i++)
        if (is_reader(registry, entry) && index-- == 0)
            return &entry->transform;
    return NULL;
}
