#include "files/source/binding.h"

#include <strings.h>

#include "common/planned.h"
#include "files/formats.h"
#include "files/storage/hive.h"
#include "files/values/charset.h"
#include "files/values/names.h"
#include "util/utf8.h"

enum {
    BATCH_VALUES = 8192,
    MIN_BATCH_ROWS = 8
};

static tb_status reject(tb_read *read, int64_t offset, tb_bytes record, tb_error *err)
{
    return tb_source_reject_rows(read, offset, record, 1, false, err);
}

static tb_status allocate_rows(tb_binding *self, tb_host *host, tb_error *err)
{
    tb_read *read = &self->read;
    size_t capacity = BATCH_VALUES / read->row_width;
    capacity = capacity < MIN_BATCH_ROWS ? MIN_BATCH_ROWS : capacity;
    read->row_capacity = capacity > TB_BATCH_ROWS ? TB_BATCH_ROWS : capacity;
    read->rows = tb_alloc(host, read->row_capacity * read->row_width, sizeof *read->rows);
    self->row_values = tb_alloc(host, read->row_capacity, sizeof *self->row_values);
    read->slots = self->slots = tb_alloc(host, read->type.field_count, sizeof *self->slots);
    self->usual_slots = tb_alloc(host, read->type.field_count, sizeof *self->slots);
    if (!read->rows || !self->row_values || !self->slots || !self->usual_slots)
        return tb_error_nomem(err);
    for (size_t i = 0; i < read->row_capacity * read->row_width; i++)
        read->rows[i] = tb_null();
    for (size_t i = 0; i < read->row_capacity; i++)
        self->row_values[i] = tb_nested(read->rows + i * read->row_width, read->row_width);
    return TB_OK;
}

static tb_status assign_slots(tb_binding *self, const tb_type *output, tb_error *err)
{
    const tb_source_options *options = self->read.options;
    const tb_type *all = &self->read.type;
    for (uint32_t i = 0; i < all->field_count; i++)
        self->usual_slots[i] = TB_SLOT_UNUSED;
    for (uint32_t slot = 0; slot < output->field_count; slot++) {
        const char *name = output->fields[slot].name;
        int32_t field =
            options->columns.items ? tb_column_find(all, tb_name_bytes(name)) : (int32_t)slot;
        if (field < 0 || (uint32_t)field >= all->field_count)
            return tb_error_set(err, TB_INTERNAL, "the output has an unknown column '%s'", name);
        TB_TRY(tb_check_planned(&output->fields[slot].type, &all->fields[field].type, err));
        self->usual_slots[field] = (int32_t)slot;
    }
    return TB_OK;
}

tb_status tb_binding_init(tb_binding *self, tb_host *host, const tb_source_options *options,
                          const tb_source_spec *spec, const tb_type *output, tb_error *err)
{
    TB_TRY(tb_format_find(host, spec->format, &self->format, err));
    self->read = (tb_read){
        .host = host,
        .options = options,
        .settings = options->format_options,
        .notes = spec->notes,
        .type = spec->type,
        .is_inferred = spec->is_inferred,
        .is_complete =
            spec->is_inferred && !options->columns.items && !options->ignore_extra_columns,
        .row_width = output->field_count,
        .reject = reject,
    };
    tb_bytes spellings = spec->spellings;
    self->source.spelt = spec->type;
    self->source.rule = spellings.size ? TB_NAMES_FOUND : TB_NAMES_GIVEN;
    if (!tb_type_respell(host, &self->source.spelt, &spellings))
        return tb_error_nomem(err);
    TB_TRY(allocate_rows(self, host, err));
    self->source.has_all_nested_fields = spec->is_inferred && !options->ignore_extra_columns;
    self->assembly.row = output;
    return assign_slots(self, output, err);
}

void tb_binding_deinit(tb_binding *self)
{
    if (self->filter)
        self->filter->release(self->filter);
    tb_assembly_deinit(&self->assembly);
    tb_arena_deinit(&self->arena);
}

tb_status tb_binding_take_filter(tb_binding *self, tb_error *err)
{
    tb_read *read = &self->read;
    const char *text = ((const tb_source_options *)read->options)->filter;
    if (!text)
        return TB_OK;
    if (!(read->bounds = tb_alloc(read->host, read->type.field_count, sizeof *read->bounds)))
        return tb_error_nomem(err);
    TB_TRY(tb_predicate_compile(read->host, &read->type, text, &self->filter, err));
    read->filter = self->filter;
    return TB_OK;
}

/* Gives a field one value for the whole file. */
static tb_status supply(tb_binding *self, uint32_t field, tb_bytes text, bool is_null,
                        tb_error *err)
{
    tb_read *read = &self->read;
    const tb_type *type = &read->type.fields[field].type;
    int32_t slot = self->slots[field];
    self->slots[field] = TB_SLOT_SUPPLIED;
    if (slot < 0)
        return TB_OK;
    tb_value value = tb_null();
    if (tb_kind_is_nested(type->kind))
        return tb_error_set(err, TB_INVALID, "it cannot be %s", tb_kind_phrase(type->kind));
    if (!is_null && type->kind == TB_STRING) {
        if (tb_utf8_valid_prefix(text) < text.size)
            return tb_error_set(err, TB_INVALID, "the name %s is not UTF-8",
                                tb_excerpt_of(text).text);
        value = tb_blob(text.data, text.size);
    } else if (!is_null && (text.size > 0 || type->kind == TB_BYTES)) {
        tb_style style = tb_time_style(&((const tb_source_options *)read->options)->times);
        TB_TRY(tb_spelling_read(type, style, text, &self->arena, &value, err));
    }
    if (value.is_null && !type->nullable)
        return tb_error_set(err, TB_INVALID, "it is null, but declared NOT NULL");
    for (size_t i = 0; i < read->row_capacity; i++)
        read->rows[i * read->row_width + slot] = value;
    return TB_OK;
}

/* A folder `_id=1` fills the `id` of a schema, unless the files have an `id` of their own. */
static tb_status yield_to_file(tb_binding *self, const tb_file_entry *file, tb_bytes key,
                               int32_t *field, tb_error *err)
{
    const char *name = self->source.spelt.fields[*field].name;
    if (!self->format.survey ||
        (strlen(name) == key.size && strncasecmp(name, key.data, key.size) == 0))
        return TB_OK;
    tb_type *columns = &self->file_columns;
    if (!columns->kind) {
        /* What cannot be surveyed may yet be read with the schema. */
        tb_status status = tb_source_file_columns(self->read.host, self->read.options,
                                                  &self->format, *file, columns, err);
        if (status == TB_INVALID || status == TB_UNSUPPORTED)
            *columns = tb_nested_type(TB_ROW, NULL, 0);
        else
            TB_TRY(status);
    }
    for (uint32_t i = 0; i < columns->field_count; i++)
        if (strcasecmp(columns->fields[i].name, name) == 0)
            *field = -1;
    return TB_OK;
}

static tb_status check_repeats(const tb_hive_part *parts, size_t count, size_t index, tb_error *err)
{
    const tb_hive_part *part = &parts[index];
    for (size_t i = 0; i < count; i++)
        if (tb_bytes_equal(parts[i].key, part->key) && !tb_bytes_equal(parts[i].value, part->value))
            return tb_error_set(err, TB_INVALID,
                                "two folders give '%s' different values; begin `path` below the "
                                "outer one, or leave the column out with `columns`",
                                part->key.data);
    return TB_OK;
}

static tb_status supply_folders(tb_binding *self, const tb_file_entry *file, const char *folders,
                                tb_error *err)
{
    tb_hive_part *parts;
    size_t count;
    TB_TRY(tb_hive_parse(folders, &self->arena, &parts, &count, err));
    tb_bytes *keys = tb_arena_array(&self->arena, count, sizeof *keys);
    for (size_t i = 0; keys && i < count; i++)
        keys[i] = parts[i].key;
    const tb_type *type = &self->read.type;
    const tb_type *spelt = &self->source.spelt;
    tb_name_rule rule = self->source.rule == TB_NAMES_FOUND ? TB_NAMES_STRICT : TB_NAMES_GIVEN;
    int32_t *fields = keys ? tb_columns_match_by(rule, spelt, keys, count, &self->arena) : NULL;
    if (!fields)
        return tb_error_nomem(err);
    TB_TRY(tb_columns_check(spelt, self->slots, keys, fields, count, err));
    for (size_t i = 0; i < count; i++) {
        if (fields[i] >= 0)
            TB_TRY(yield_to_file(self, file, keys[i], &fields[i], err));
        if (fields[i] >= 0 && self->slots[fields[i]] >= 0)
            TB_TRY(check_repeats(parts, count, i, err));
        tb_status status =
            fields[i] < 0 ? TB_OK : supply(self, fields[i], parts[i].value, parts[i].is_null, err);
        if (status != TB_OK)
            return tb_error_wrap(err, status, "folder column '%s'", type->fields[fields[i]].name);
    }
    return TB_OK;
}

tb_status tb_binding_enter_file(tb_binding *self, const tb_file_entry *file, size_t base_size,
                                tb_error *err)
{
    const tb_source_options *options = self->read.options;
    uint32_t count = self->read.type.field_count;
    tb_arena_reset(&self->arena);
    memcpy(self->slots, self->usual_slots, count * sizeof *self->slots);
    if (options->file_name_column)
        TB_TRY(supply(self, count - 1, tb_name_bytes(file->path), false, err));
    if (options->hive_partitioning && base_size < strlen(file->path))
        TB_TRY(supply_folders(self, file, file->path + base_size, err));
    for (uint32_t i = 0; self->filter && i < count; i++) {
        bool is_known = self->slots[i] == TB_SLOT_SUPPLIED && self->usual_slots[i] >= 0;
        self->read.bounds[i] =
            is_known ? tb_bounds_of(self->read.rows[self->usual_slots[i]]) : (tb_bounds){0};
    }
    return tb_assembly_start(&self->assembly, self->slots, self->usual_slots, count,
                             self->read.rows, err);
}
