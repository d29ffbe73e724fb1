/* The Read step: a splittable DoFn whose offsets run through a task's pieces, end to end. */
#include <strings.h>

#include "common/planned.h"
#include "files/formats.h"
#include "files/source/listing.h"
#include "files/storage/hive.h"
#include "files/values/charset.h"
#include "files/values/names.h"
#include "files/values/spelling.h"
#include "util/utf8.h"

enum {
    BATCH_VALUES = 8192,
    MIN_BATCH_ROWS = 8,
    SAMPLE_FILES = 16,
    SAMPLE_TEXT_BYTES = 256 << 10
};

typedef struct reader {
    union { /* First, so that it leads back here. */
        tb_read read;
        tb_source_read source;
    };
    tb_context *ctx;
    tb_file_format format;
    void *format_self;
    tb_storage storage;
    int32_t *usual_slots;
    int32_t *slots;
    tb_value *row_values;
    tb_type file_columns; /* Of one file, once a folder's name has called for them. */
    tb_bad_tally bad;
    tb_buffer last_file; /* Identifies the one that the format read last. */
    tb_stand_ins stand_ins;
    bool has_seen_head; /* Of that file. */
    bool has_sampled_files;
    bool is_sampling; /* The file in hand is read only for its names. */

    /* Of the piece in hand. Adding `shift` to an offset in its file gives one in the range. */
    tb_arena arena;
    int64_t shift;
    int64_t piece_end;
    int64_t claimed_end;
    bool owns_file;
    bool error_is_placed; /* It names the file already, or came from a later step. */
    int64_t rows_read;
} reader;

static int64_t claim_until(tb_read *read, int64_t end)
{
    reader *self = (reader *)read;
    if (self->is_sampling) {
        int64_t limit = self->format.flags & TB_FORMAT_TEXT ? SAMPLE_TEXT_BYTES : 0;
        return end < limit ? end : limit;
    }
    int64_t wanted = end < self->piece_end ? end : self->piece_end;
    if (wanted > self->claimed_end)
        self->claimed_end = tb_claim_until(self->ctx, wanted + self->shift) - self->shift;
    return self->owns_file || end < self->claimed_end ? end : self->claimed_end;
}

/* Whoever has the first byte reads it all, and claims the rest so that it is not split for nothing.
 */
static bool claim_file(tb_read *read)
{
    reader *self = (reader *)read;
    claim_until(read, self->piece_end);
    self->owns_file = read->start == 0;
    return self->owns_file;
}

static tb_status emit(tb_read *read, size_t count, tb_error *err)
{
    reader *self = (reader *)read;
    if (count == 0)
        return TB_OK;
    if (self->is_sampling)
        return tb_error_set(err, TB_UNSUPPORTED, "a sample ends with its first batch");
    self->rows_read += (int64_t)count;
    tb_batch batch = tb_batch_here(self->ctx, self->row_values, count);
    tb_status status = tb_emit_batch(self->ctx, 0, &batch, err);
    self->error_is_placed = status != TB_OK;
    return status;
}

static tb_status count_bad(reader *self, size_t bytes, size_t rows, bool takes_rest, tb_error *err)
{
    const tb_bad_limits *limits = &((const tb_source_options *)self->read.options)->bad_limits;
    if (limits->rows.present || limits->bytes.present)
        return tb_bad_tally_add(&self->bad, limits, rows, bytes, err);
    if (rows - 1 <= (takes_rest ? 0 : TB_MAX_SWALLOWED_ROWS))
        return TB_OK;
    return tb_error_wrap(err, TB_INVALID,
                         "one bad record runs on through %zu rows, which `error_handling` sets "
                         "aside only if `max_bad_rows` or `max_bad_bytes` allows it",
                         rows);
}

tb_status tb_source_reject_rows(tb_read *read, int64_t offset, tb_bytes record, size_t rows,
                                bool takes_rest, tb_error *err)
{
    reader *self = (reader *)read;
    if (self->is_sampling)
        return TB_OK;
    const char *error_output = ((const tb_source_options *)read->options)->error_output;
    if (error_output && count_bad(self, record.size, rows, takes_rest, err) != TB_OK)
        error_output = NULL;
    tb_buffer text = {0};
    if (error_output)
        tb_charset_escape(record, &text);
    size_t record_size = text.size;
    /* Counting lines takes a second pass, which only a job that is failing can afford. */
    bool counts_lines = !error_output && self->format.flags & TB_FORMAT_TEXT;
    int64_t line = counts_lines ? tb_input_line_at(read->input, offset) : 0;
    tb_buffer_printf(&text, "%s, ", read->input->path);
    if (line)
        tb_buffer_printf(&text, "line %lld, ", (long long)line);
    tb_buffer_printf(&text, "byte %lld", (long long)offset);

    tb_status status = tb_buffer_check(&text, err);
    if (status == TB_OK)
        status = tb_bad_row(self->ctx, error_output, tb_blob(text.data, record_size),
                            text.data + record_size, self->ctx->timestamp_ms, err);
    self->error_is_placed = status != TB_OK;
    tb_buffer_deinit(&text);
    return status;
}

static tb_status reject(tb_read *read, int64_t offset, tb_bytes record, tb_error *err)
{
    return tb_source_reject_rows(read, offset, record, 1, false, err);
}

static tb_status allocate_rows(reader *self, tb_host *host, tb_error *err)
{
    tb_read *read = &self->read;
    size_t capacity = BATCH_VALUES / read->row_width;
    capacity = capacity < MIN_BATCH_ROWS ? MIN_BATCH_ROWS : capacity;
    read->row_capacity = capacity > TB_BATCH_ROWS ? TB_BATCH_ROWS : capacity;
    read->rows = tb_alloc(host, read->row_capacity * read->row_width, sizeof *read->rows);
    self->row_values = tb_alloc(host, read->row_capacity, sizeof *self->row_values);
    read->slots = self->slots = tb_alloc(host, read->type.field_count, sizeof *self->slots);
    self->usual_slots = tb_alloc(host, read->type.field_count, sizeof *self->slots);
    self->format_self = tb_alloc(host, 1, self->format.reader_size + 1);
    if (!read->rows || !self->row_values || !self->slots || !self->usual_slots ||
        !self->format_self)
        return tb_error_nomem(err);
    for (size_t i = 0; i < read->row_capacity * read->row_width; i++)
        read->rows[i] = tb_null();
    for (size_t i = 0; i < read->row_capacity; i++)
        self->row_values[i] = tb_nested(read->rows + i * read->row_width, read->row_width);
    return TB_OK;
}

/* With `error_handling` every column is parsed, so that which rows are bad does not depend on what
 * the runner fuses. */
static tb_status assign_slots(reader *self, tb_context *ctx, tb_error *err)
{
    const tb_source_options *options = ctx->options;
    const tb_type *all = &self->read.type;
    for (uint32_t i = 0; i < all->field_count; i++)
        self->usual_slots[i] = TB_SLOT_UNUSED;
    for (uint32_t slot = 0; slot < self->read.row_width; slot++) {
        const char *name = ctx->output_types[0].fields[slot].name;
        int32_t field =
            options->columns.items ? tb_column_find(all, tb_name_bytes(name)) : (int32_t)slot;
        if (field < 0 || (uint32_t)field >= all->field_count)
            return tb_error_set(err, TB_INTERNAL, "the output has an unknown column '%s'", name);
        TB_TRY(tb_check_planned(&ctx->output_types[0].fields[slot].type, &all->fields[field].type,
                                err));
        if (options->error_output || tb_field_is_read(ctx, 0, slot))
            self->usual_slots[field] = (int32_t)slot;
    }
    return TB_OK;
}

static tb_status read_setup(void *opaque, tb_context *ctx, tb_error *err)
{
    reader *self = opaque;
    const tb_source_options *options = ctx->options;
    tb_source_spec spec;
    TB_TRY(tb_source_spec_load(ctx->host, ctx->params, &spec, err));
    TB_TRY(tb_format_find(ctx->host, spec.format, &self->format, err));
    self->ctx = ctx;
    self->storage = (tb_storage){ctx->host, &options->storage_options};
    self->read = (tb_read){
        .host = ctx->host,
        .options = options,
        .settings = options->format_options,
        .notes = spec.notes,
        .type = spec.type,
        .is_inferred = spec.is_inferred,
        .is_complete =
            spec.is_inferred && !options->columns.items && !options->ignore_extra_columns,
        .row_width = ctx->output_types[0].field_count,
        .claim_until = claim_until,
        .claim_file = claim_file,
        .emit = emit,
        .reject = reject,
    };
    self->source.spelt = spec.type;
    self->source.rule = spec.spellings.size ? TB_NAMES_FOUND : TB_NAMES_GIVEN;
    if (!tb_type_respell(ctx->host, &self->source.spelt, &spec.spellings))
        return tb_error_nomem(err);
    TB_TRY(allocate_rows(self, ctx->host, err));
    self->source.has_all_nested_fields = spec.is_inferred && !options->ignore_extra_columns;
    self->source.stand_ins = spec.is_inferred ? NULL : &self->stand_ins;
    self->source.places = self->usual_slots;
    return assign_slots(self, ctx, err);
}

/* Gives a field one value for the whole file. */
static tb_status supply(reader *self, uint32_t field, tb_bytes text, bool is_null, tb_error *err)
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
static tb_status yield_to_file(reader *self, const tb_file_entry *file, tb_bytes key,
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

static tb_status supply_folders(reader *self, const tb_file_entry *file, const char *folders,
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
        tb_status status =
            fields[i] < 0 ? TB_OK : supply(self, fields[i], parts[i].value, parts[i].is_null, err);
        if (status != TB_OK)
            return tb_error_wrap(err, status, "folder column '%s'", type->fields[fields[i]].name);
    }
    return TB_OK;
}

/* Returns whether it was the last file too. */
static bool remember_file(reader *self, const tb_file_entry *file, size_t base_size)
{
    tb_buffer identity = {0};
    tb_buffer_printf(&identity, "%lld %lld %zu %s", (long long)file->info.size,
                     (long long)file->info.revision, base_size, file->path);
    bool is_same = !identity.failed &&
                   tb_bytes_equal(tb_buffer_bytes(&identity), tb_buffer_bytes(&self->last_file));
    tb_buffer_deinit(&self->last_file);
    self->last_file = identity;
    self->has_seen_head = (is_same && self->has_seen_head) || self->read.start == 0;
    return is_same;
}

static tb_status read_file(reader *self, void *format_self, const tb_file_entry *file,
                           size_t base_size, tb_error *err)
{
    tb_read *read = &self->read;
    const tb_source_options *options = read->options;
    memcpy(self->slots, self->usual_slots, read->type.field_count * sizeof *self->slots);
    if (options->file_name_column)
        TB_TRY(supply(self, read->type.field_count - 1, tb_name_bytes(file->path), false, err));
    if (options->hive_partitioning && base_size < strlen(file->path))
        TB_TRY(supply_folders(self, file, file->path + base_size, err));

    TB_TRY(tb_source_open(&self->storage, options, &self->format, file, &read->input, err));
    tb_status status = TB_OK;
    if (read->input->size >= 0 || claim_file(read)) {
        read->continues_file =
            !self->is_sampling && remember_file(self, file, base_size) && read->start > 0;
        status = self->format.read(format_self, read, err);
    }
    tb_input_close(read->input);
    read->input = NULL;
    return status;
}

/* A fault in a sampled file is for whoever reads that file to report. */
static tb_status forgive(const reader *self, tb_status status)
{
    bool is_files_fault =
        status == TB_INVALID || status == TB_UNSUPPORTED || status == TB_NOT_FOUND;
    return is_files_fault && !self->stand_ins.has_conflict ? TB_OK : status;
}

static tb_status sample_file(reader *self, const tb_file_entry *file, size_t base_size,
                             tb_error *err)
{
    void *format_self = calloc(1, self->format.reader_size + 1);
    if (!format_self)
        return tb_error_nomem(err);
    self->is_sampling = true;
    self->read.start = 0;
    tb_status status = forgive(self, read_file(self, format_self, file, base_size, err));
    self->is_sampling = false;
    if (self->format.release_reader)
        self->format.release_reader(format_self);
    free(format_self);
    return status == TB_OK ? TB_OK : tb_error_wrap(err, status, "%s", file->path);
}

/* Other workers may have the part of the data that shows a stand-in to be a column of its own. So
 * each that meets one also looks at the same sample, from the first file to the last. */
static tb_status sample_names(reader *self, const tb_file_entry *file, size_t base_size,
                              tb_error *err)
{
    const tb_source_options *options = self->read.options;
    if (!self->has_seen_head && self->format.flags & TB_FORMAT_TEXT)
        TB_TRY(sample_file(self, file, base_size, err));
    self->has_seen_head = true;
    if (self->has_sampled_files || !options->path)
        return TB_OK;
    tb_matches found = {0};
    tb_status status = forgive(
        self, tb_source_match(&self->storage, options, &self->format, options->path, &found, err));
    size_t count = found.files.count < SAMPLE_FILES ? found.files.count : SAMPLE_FILES;
    for (size_t i = 0; status == TB_OK && i < count; i++) {
        const tb_file_entry *other =
            &found.files.items[i ? i * (found.files.count - 1) / (count - 1) : 0];
        if (other->info.size > 0 && strcmp(other->path, file->path) != 0)
            status = sample_file(self, other, base_size, err);
    }
    tb_file_list_deinit(&found.files);
    self->has_sampled_files = status == TB_OK;
    return status;
}

static tb_status read_piece(reader *self, const tb_value *piece, tb_error *err)
{
    tb_arena_reset(&self->arena);
    tb_file_entry file = {
        .path = tb_arena_copy(&self->arena, piece[TB_PIECE_PATH].data, piece[TB_PIECE_PATH].size),
        .info = {.size = piece[TB_PIECE_FILE_SIZE].i64, .revision = piece[TB_PIECE_REVISION].i64},
    };
    if (!file.path)
        return tb_error_nomem(err);
    self->owns_file = false;
    self->rows_read = self->source.blank_rows = 0;
    size_t base_size = (size_t)piece[TB_PIECE_BASE_SIZE].i64;
    tb_status status = read_file(self, self->format_self, &file, base_size, err);
    if (status != TB_OK)
        return self->error_is_placed ? status : tb_error_wrap(err, status, "%s", file.path);

    /* Each stored byte is counted once, by whoever claims it. */
    claim_until(&self->read, self->piece_end);
    int64_t end = self->claimed_end;
    tb_counter_add(self->ctx, "rows_read", self->rows_read);
    if (self->source.blank_rows)
        tb_counter_add(self->ctx, "skipped_blank_rows", self->source.blank_rows);
    tb_counter_add(self->ctx, "bytes_read",
                   (end < file.info.size ? end : file.info.size) - self->read.start);
    return self->stand_ins.count ? sample_names(self, &file, base_size, err) : TB_OK;
}

static tb_status read_start_bundle(void *self, tb_context *ctx, tb_error *err)
{
    (void)ctx, (void)err;
    ((reader *)self)->bad = (tb_bad_tally){0};
    return TB_OK;
}

static tb_status read_process(void *opaque, tb_context *ctx, tb_value task, tb_error *err)
{
    reader *self = opaque;
    int64_t range_start = tb_restriction(ctx).start;
    int64_t base = 0;
    for (uint32_t i = 0; i < task.items[0].size; i++) {
        const tb_value *piece = task.items[0].items[i].items;
        int64_t start = piece[TB_PIECE_START].i64;
        self->shift = base - start;
        self->piece_end = piece[TB_PIECE_END].i64;
        base = self->piece_end + self->shift;
        if (base <= range_start)
            continue;
        if (start + self->shift < range_start)
            start = range_start - self->shift;
        if (!tb_claim(ctx, start + self->shift))
            break;
        self->read.start = start;
        self->claimed_end = start + 1;
        TB_TRY(read_piece(self, piece, err));
    }
    return TB_OK;
}

static tb_status read_range(void *self, tb_context *ctx, tb_value task, tb_range *range,
                            int64_t *piece_size, tb_error *err)
{
    (void)self, (void)ctx, (void)piece_size, (void)err;
    *range = (tb_range){0, 0};
    for (uint32_t i = 0; i < task.items[0].size; i++) {
        const tb_value *piece = task.items[0].items[i].items;
        range->end += piece[TB_PIECE_END].i64 - piece[TB_PIECE_START].i64;
    }
    return TB_OK;
}

static void read_teardown(void *opaque)
{
    reader *self = opaque;
    if (self->format_self && self->format.release_reader)
        self->format.release_reader(self->format_self);
    tb_storage_deinit(&self->storage);
    tb_arena_deinit(&self->arena);
    tb_buffer_deinit(&self->last_file);
    tb_stand_ins_deinit(&self->stand_ins);
}

const tb_dofn tb_read_dofn = {
    .struct_size = sizeof(tb_dofn),
    .name = "read",
    .self_size = sizeof(reader),
    .setup = read_setup,
    .start_bundle = read_start_bundle,
    .process = read_process,
    .teardown = read_teardown,
    .initial_range = read_range,
};
