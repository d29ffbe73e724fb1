#include "plugin/options.h"

#include "base/names.h"
#include "data/python_any.h"
#include "data/type.h"
#include "plugin/option_value.h"
#include "plugin/secrets.h"

static tb_status in_option(const tb_option *option, tb_status status, tb_error *err)
{
    return status == TB_OK ? TB_OK : tb_error_wrap(err, status, "option '%s'", option->name);
}

static tb_status read_fallback(const tb_option *option, tb_arena *arena, tb_value *out,
                               tb_error *err)
{
    const tb_type type = tb_option_type(option);
    tb_value read = tb_null();
    TB_TRY(tb_option_read_text(option, option->fallback, arena, &read, err));
    return tb_option_accept(option, &type, read, arena, out, err);
}

static tb_status check_declaration(const tb_option *option, size_t options_size, tb_arena *arena,
                                   tb_error *err)
{
    if (!tb_option_type(option).kind)
        return tb_error_set(err, TB_INVALID, "its type is not a TB_OPT_ constant");
    if (option->offset > options_size ||
        tb_option_member_size(option) > options_size - option->offset)
        return tb_error_set(err, TB_INVALID, "it lies outside the options struct");
    if (option->type == TB_OPT_CHOICE && (!option->choices || !option->choices[0]))
        return tb_error_set(err, TB_INVALID, "it has no choices");
    if ((option->flags & TB_OPT_SCAN_COLUMNS && option->type != TB_OPT_STRINGS) ||
        (option->flags & TB_OPT_SCAN_FILTER && option->type != TB_OPT_STRING))
        return tb_error_set(err, TB_INVALID,
                            "a scan's columns are strings, and its filter a string");
    tb_value fallback;
    tb_status status = option->fallback ? read_fallback(option, arena, &fallback, err) : TB_OK;
    return status == TB_OK ? TB_OK : tb_error_wrap(err, status, "its default");
}

tb_status tb_options_check_table(const tb_entry *entry, tb_error *err)
{
    tb_arena arena = {0};
    tb_status status = TB_OK;
    for (const tb_option *option = entry->transform.options; option->name && status == TB_OK;
         option++)
        status = in_option(
            option, check_declaration(option, entry->transform.options_size, &arena, err), err);
    tb_type schema;
    if (status == TB_OK)
        status = tb_options_schema(entry, &arena, &schema, err);
    if (status == TB_OK)
        status = tb_type_check(&schema, err);
    tb_arena_deinit(&arena);
    return status;
}

tb_status tb_options_schema(const tb_entry *entry, tb_arena *arena, tb_type *out, tb_error *err)
{
    tb_field *fields = tb_arena_array(arena, entry->option_count, sizeof *fields);
    if (!fields)
        return tb_error_nomem(err);
    for (size_t i = 0; i < entry->option_count; i++) {
        const tb_option *option = &entry->transform.options[i];
        fields[i] = (tb_field){option->name, tb_option_type(option)};
        fields[i].type.nullable = !(option->flags & TB_OPT_REQUIRED);
    }
    *out = tb_nested_type(TB_ROW, fields, entry->option_count);
    return TB_OK;
}

/* Starts a config whose options are all absent, and gives its values to fill in. */
static tb_status start_config(const tb_entry *entry, tb_arena *arena, tb_config *config,
                              tb_value **values, tb_error *err)
{
    TB_TRY(tb_options_schema(entry, arena, &config->type, err));
    *values = tb_arena_array(arena, entry->option_count, sizeof **values);
    if (!*values)
        return tb_error_nomem(err);
    for (size_t i = 0; i < entry->option_count; i++)
        (*values)[i] = tb_null();
    config->row = tb_nested(*values, entry->option_count);
    return TB_OK;
}

static tb_status find_option(const tb_type *schema, const char *name, tb_arena *arena,
                             size_t *index, tb_error *err)
{
    int32_t found = tb_field_index(schema, name);
    *index = (size_t)found;
    if (found >= 0)
        return TB_OK;
    const char **names = tb_arena_array(arena, schema->field_count, sizeof *names);
    if (!names)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < schema->field_count; i++)
        names[i] = schema->fields[i].name;
    return tb_names_unknown("option", name, names, schema->field_count, err);
}

tb_status tb_options_check(const tb_entry *entry, const tb_config *given, tb_arena *arena,
                           tb_config *out, tb_error *err)
{
    const tb_option *options = entry->transform.options;
    tb_config checked;
    tb_value *values;
    TB_TRY(start_config(entry, arena, &checked, &values, err));

    for (uint32_t i = 0; i < given->type.field_count; i++) {
        const tb_field *field = &given->type.fields[i];
        const tb_type *type = &field->type;
        tb_value value = given->row.items[i];
        tb_python_any_unwrap(&type, &value);
        /* A newer shim sends the options that it does not use as nulls, known here or not. */
        if (value.is_null)
            continue;
        size_t at;
        TB_TRY(find_option(&checked.type, field->name, arena, &at, err));
        tb_status status = tb_option_accept(&options[at], type, value, arena, &values[at], err);
        TB_TRY(in_option(&options[at], status, err));
    }
    for (size_t i = 0; i < entry->option_count; i++) {
        if (values[i].is_null && options[i].fallback)
            TB_TRY(read_fallback(&options[i], arena, &values[i], err));
        if (values[i].is_null && options[i].flags & TB_OPT_REQUIRED)
            return tb_error_set(err, TB_INVALID, "missing the required option '%s'. %s",
                                options[i].name, options[i].doc);
    }
    *out = checked;
    return TB_OK;
}

tb_status tb_options_parse(const tb_entry *entry, const tb_setting *settings, size_t count,
                           tb_arena *arena, tb_config *out, tb_error *err)
{
    tb_config typed;
    tb_value *values;
    TB_TRY(start_config(entry, arena, &typed, &values, err));
    for (size_t i = 0; i < count; i++) {
        size_t at;
        TB_TRY(find_option(&typed.type, settings[i].name, arena, &at, err));
        const tb_option *option = &entry->transform.options[at];
        if (settings[i].value)
            TB_TRY(in_option(
                option, tb_option_read_text(option, settings[i].value, arena, &values[at], err),
                err));
    }
    return tb_options_check(entry, &typed, arena, out, err);
}

static bool holds_only_references(const tb_type *type, tb_value value)
{
    if (value.is_null)
        return true;
    if (type->kind == TB_STRING)
        return tb_is_secret_reference(value.data);
    /* A map's keys are not secret. */
    size_t step = type->kind == TB_MAP ? 2 : 1;
    for (size_t i = step - 1; tb_kind_is_nested(type->kind) && i < value.size; i += step)
        if (!tb_is_secret_reference(value.items[i].data))
            return false;
    return tb_kind_is_nested(type->kind);
}

tb_status tb_options_require_references(const tb_entry *entry, const tb_config *config,
                                        tb_error *err)
{
    for (size_t i = 0; i < entry->option_count; i++) {
        const tb_option *option = &entry->transform.options[i];
        if (option->flags & TB_OPT_SECRET &&
            !holds_only_references(&config->type.fields[i].type, config->row.items[i]))
            return tb_error_set(err, TB_INVALID,
                                "option '%s' is secret, so it can be saved only as a reference: "
                                "env:NAME or file:PATH",
                                option->name);
    }
    return TB_OK;
}

static tb_status hold_strings(const tb_type *type, tb_value *value, tb_arena *arena, tb_error *err)
{
    if (value->is_null)
        return TB_OK;
    if (type->kind == TB_STRING && !tb_is_secret_reference(value->data)) {
        const char *handle;
        TB_TRY(tb_secrets_hold(value->data, arena, &handle, err));
        *value = tb_text(handle);
    }
    if (!tb_kind_is_nested(type->kind))
        return TB_OK;
    tb_value *items = tb_arena_array(arena, value->size, sizeof *items);
    if (!items)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < value->size; i++) {
        items[i] = value->items[i];
        if (type->kind != TB_MAP || i % 2)
            TB_TRY(hold_strings(tb_item_type(type, i), &items[i], arena, err));
    }
    value->items = items;
    return TB_OK;
}

tb_status tb_options_hold_secrets(const tb_entry *entry, tb_config *config, tb_arena *arena,
                                  tb_error *err)
{
    tb_value *values = tb_arena_array(arena, entry->option_count, sizeof *values);
    if (!values)
        return tb_error_nomem(err);
    for (size_t i = 0; i < entry->option_count; i++) {
        const tb_option *option = &entry->transform.options[i];
        values[i] = config->row.items[i];
        if (option->flags & TB_OPT_SECRET && option->type != TB_OPT_CHOICE)
            TB_TRY(hold_strings(&config->type.fields[i].type, &values[i], arena, err));
    }
    config->row.items = values;
    return TB_OK;
}
