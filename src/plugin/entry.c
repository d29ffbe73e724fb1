#include "plugin/entry.h"

#include "plugin/options.h"

enum {
    MAX_NAMED_INPUTS = 4096
};

void tb_struct_widen(void *to, size_t to_size, const void *from, size_t from_size)
{
    memset(to, 0, to_size);
    memcpy(to, from, from_size < to_size ? from_size : to_size);
}

bool tb_is_plain_name(const char *name, const char *also)
{
    if (!name || *name < 'a' || *name > 'z')
        return false;
    for (; *name; name++)
        if (!(*name >= 'a' && *name <= 'z') && !(*name >= '0' && *name <= '9') &&
            !strchr(also, *name))
            return false;
    return true;
}

static tb_status copy_inputs(tb_entry *entry, tb_arena *arena, tb_error *err)
{
    static const char *const none[] = {NULL};
    const char *const *inputs = entry->transform.inputs ? entry->transform.inputs : none;
    while (inputs[entry->input_count])
        entry->input_count++;
    const char **tags = tb_arena_array(arena, entry->input_count + 1, sizeof *tags);
    bool *optional = tb_arena_array(arena, entry->input_count, sizeof *optional);
    if (!tags || !optional)
        return tb_error_nomem(err);
    for (size_t i = 0; inputs[i]; i++) {
        size_t size = strlen(inputs[i]);
        optional[i] = size && inputs[i][size - 1] == '?';
        tags[i] = tb_arena_copy(arena, inputs[i], size - optional[i]);
        if (!tags[i])
            return tb_error_nomem(err);
        entry->caller_names_inputs = strcmp(tags[i], "*") == 0;
        if (entry->caller_names_inputs && entry->input_count > 1)
            return tb_error_set(err, TB_INVALID, "the input tag '*' must be the only one");
        if (!entry->caller_names_inputs && !tb_is_plain_name(tags[i], "_"))
            return tb_error_set(err, TB_INVALID, "input tag '%s' is not in snake_case", tags[i]);
        for (size_t j = 0; j < i; j++)
            if (strcmp(tags[j], tags[i]) == 0)
                return tb_error_set(err, TB_INVALID, "two inputs are tagged '%s'", tags[i]);
    }
    entry->transform.inputs = inputs;
    entry->input_tags = tags;
    entry->input_is_optional = optional;
    return TB_OK;
}

tb_status tb_entry_check_input_count(const tb_entry *entry, size_t count, tb_error *err)
{
    if (count == 0 && !entry->input_is_optional[0])
        return tb_error_set(err, TB_INVALID, "it needs at least one input");
    if (count > MAX_NAMED_INPUTS)
        return tb_error_set(err, TB_INVALID, "it takes at most %d inputs, not %zu",
                            MAX_NAMED_INPUTS, count);
    return TB_OK;
}

tb_status tb_entry_with_inputs(const tb_entry *entry, const char *const *tags, size_t count,
                               tb_arena *arena, const tb_entry **out, tb_error *err)
{
    TB_TRY(tb_entry_check_input_count(entry, count, err));
    for (size_t i = 0; i < count; i++) {
        if (!tags[i])
            return tb_error_set(err, TB_INVALID, "input %zu has no tag", i);
        for (size_t j = 0; j < i; j++)
            if (strcmp(tags[j], tags[i]) == 0)
                return tb_error_set(err, TB_INVALID, "the input '%s' is given twice", tags[i]);
    }
    tb_entry *copy = tb_arena_alloc(arena, sizeof *copy);
    const bool *is_optional = tb_arena_array(arena, count, sizeof *is_optional);
    if (!copy || !is_optional)
        return tb_error_nomem(err);
    *copy = *entry;
    copy->input_count = count;
    copy->input_tags = tags;
    copy->input_is_optional = is_optional;
    *out = copy;
    return TB_OK;
}

static tb_status copy_options(tb_entry *entry, tb_arena *arena, tb_error *err)
{
    tb_transform *transform = &entry->transform;
    const char *rows = (const char *)transform->options;
    size_t stride = transform->option_row_size;
    if (rows && stride < offsetof(tb_option, doc))
        return tb_error_set(err, TB_INVALID, "option_row_size is not set; use TB_OPTIONS");
    while (rows && ((const tb_option *)(rows + entry->option_count * stride))->name)
        entry->option_count++;

    tb_option *options = tb_arena_array(arena, entry->option_count + 1, sizeof *options);
    if (!options)
        return tb_error_nomem(err);
    for (size_t i = 0; rows && i < entry->option_count; i++) {
        tb_struct_widen(&options[i], sizeof *options, rows + i * stride, stride);
        options[i].doc = options[i].doc ? options[i].doc : "";
        if (!tb_is_plain_name(options[i].name, "_"))
            return tb_error_set(err, TB_INVALID, "option '%s' is not in snake_case",
                                options[i].name);
    }
    transform->options = options;
    transform->option_row_size = sizeof *options;
    return tb_options_check_table(entry, err);
}

static const char *dofn_fault(const tb_dofn *dofn)
{
    if (!dofn->process == !dofn->process_batch && (dofn->process || !dofn->process_columns))
        return "needs exactly one of process and process_batch";
    if (dofn->initial_range && dofn->process_columns)
        return "is splittable, so it cannot have process_columns";
    if (dofn->initial_range && !dofn->process)
        return "is splittable, which needs process, not process_batch";
    if (dofn->watermark > TB_WATERMARK_WALL_TIME)
        return "has an unknown kind of watermark";
    return NULL;
}

static tb_status copy_dofns(tb_entry *entry, tb_arena *arena, tb_error *err)
{
    const tb_dofn *const *given = entry->transform.dofns;
    size_t count = 0;
    while (given && given[count])
        count++;
    tb_dofn *dofns = tb_arena_array(arena, count, sizeof *dofns);
    const tb_dofn **list = tb_arena_array(arena, count + 1, sizeof *list);
    if (!dofns || !list)
        return tb_error_nomem(err);
    entry->transform.dofns = list;
    for (size_t i = 0; i < count; i++) {
        tb_struct_widen(&dofns[i], sizeof *dofns, given[i], given[i]->struct_size);
        if (!dofns[i].name)
            return tb_error_set(err, TB_INVALID, "DoFn %zu needs a struct_size and a name", i + 1);
        const char *fault =
            tb_entry_dofn(entry, dofns[i].name) ? "is listed twice" : dofn_fault(&dofns[i]);
        if (fault)
            return tb_error_set(err, TB_INVALID, "DoFn '%s' %s", dofns[i].name, fault);
        list[i] = &dofns[i];
    }
    return TB_OK;
}

static tb_status copy_combiners(tb_entry *entry, tb_arena *arena, tb_error *err)
{
    const tb_combiner *const *given = entry->transform.combiners;
    size_t count = 0;
    while (given && given[count])
        count++;
    tb_combiner *combiners = tb_arena_array(arena, count, sizeof *combiners);
    const tb_combiner **list = tb_arena_array(arena, count + 1, sizeof *list);
    if (!combiners || !list)
        return tb_error_nomem(err);
    entry->transform.combiners = list;
    for (size_t i = 0; i < count; i++) {
        tb_combiner *combiner = &combiners[i];
        tb_struct_widen(combiner, sizeof *combiner, given[i], given[i]->struct_size);
        if (!combiner->name || !combiner->add || !combiner->merge || !combiner->extract)
            return tb_error_set(err, TB_INVALID,
                                "combiner %zu needs a struct_size, a name, add, merge and extract",
                                i + 1);
        if (tb_entry_combiner(entry, combiner->name))
            return tb_error_set(err, TB_INVALID, "combiner '%s' is listed twice", combiner->name);
        list[i] = combiner;
    }
    return TB_OK;
}

static tb_status copy_parts(tb_entry *entry, tb_arena *arena, tb_error *err)
{
    if (!entry->transform.expand)
        return tb_error_set(err, TB_INVALID, "it has no expand function");
    TB_TRY(copy_inputs(entry, arena, err));
    TB_TRY(copy_options(entry, arena, err));
    TB_TRY(copy_dofns(entry, arena, err));
    return copy_combiners(entry, arena, err);
}

tb_status tb_entry_init(tb_entry *entry, const char *plugin_name, const tb_transform *transform,
                        tb_arena *arena, tb_error *err)
{
    *entry = (tb_entry){.plugin_name = plugin_name};
    tb_transform *copy = &entry->transform;
    tb_struct_widen(copy, sizeof *copy, transform, transform->struct_size);
    if (!tb_is_plain_name(copy->name, "_"))
        return tb_error_set(err, TB_INVALID,
                            "a transform needs a struct_size and a snake_case name");
    copy->version = copy->version ? copy->version : 1;
    copy->doc = copy->doc ? copy->doc : "";

    size_t size = sizeof TB_URN_PREFIX + strlen(plugin_name) + strlen(copy->name) + 16;
    char *urn = tb_arena_alloc(arena, size);
    if (!urn)
        return tb_error_nomem(err);
    snprintf(urn, size, TB_URN_PREFIX "%s:%s:v%u", plugin_name, copy->name, copy->version);
    entry->urn = urn;

    tb_status status = copy_parts(entry, arena, err);
    return status == TB_OK ? TB_OK : tb_error_wrap(err, status, "transform '%s'", copy->name);
}

const tb_dofn *tb_entry_dofn(const tb_entry *entry, const char *name)
{
    const tb_dofn *const *dofn = entry->transform.dofns;
    while (*dofn && strcmp((*dofn)->name, name) != 0)
        dofn++;
    return *dofn;
}

const tb_combiner *tb_entry_combiner(const tb_entry *entry, const char *name)
{
    const tb_combiner *const *combiner = entry->transform.combiners;
    while (*combiner && strcmp((*combiner)->name, name) != 0)
        combiner++;
    return *combiner;
}
