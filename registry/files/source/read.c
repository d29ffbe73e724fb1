/* The Read step: a splittable DoFn whose offsets run through a task's pieces, end to end. */
#include "files/source/binding.h"
#include "files/source/listing.h"
#include "files/values/charset.h"

enum {
    SAMPLE_FILES = 16,
    SAMPLE_TEXT_BYTES = 256 << 10
};

typedef struct reader {
    union { /* First, so that it leads back here. */
        tb_read read;
        tb_source_read source;
        tb_binding binding;
    };
    tb_context *ctx;
    void *format_self;
    tb_storage storage;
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
        int64_t limit = self->binding.format.flags & TB_FORMAT_TEXT ? SAMPLE_TEXT_BYTES : 0;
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
    tb_batch batch = tb_batch_here(self->ctx, self->binding.row_values, count);
    tb_status status = tb_emit_batch(self->ctx, 0, &batch, err);
    self->error_is_placed = status != TB_OK;
    return status;
}

static tb_status emit_columns(tb_read *read, const tb_arrow_array *const *arrays, size_t count,
                              tb_error *err)
{
    reader *self = (reader *)read;
    if (count == 0 || self->is_sampling)
        return emit(read, count, err);
    TB_TRY(tb_assembly_fill(&self->binding.assembly, arrays, count, err));
    self->rows_read += (int64_t)count;
    tb_columns columns = tb_columns_here(self->ctx, &self->binding.assembly.batch);
    tb_status status = tb_emit_columns(self->ctx, 0, &columns, err);
    self->error_is_placed = status != TB_OK;
    read->wants_columns = tb_wants_columns(self->ctx, 0);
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

static tb_status reject_rows(tb_read *read, int64_t offset, tb_bytes record, size_t rows,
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
    bool counts_lines = !error_output && self->binding.format.flags & TB_FORMAT_TEXT;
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

/* With `error_handling` every column is parsed, so that which rows are bad does not depend on what
 * the runner fuses. */
static tb_status read_setup(void *opaque, tb_context *ctx, tb_error *err)
{
    reader *self = opaque;
    const tb_source_options *options = ctx->options;
    tb_source_spec spec;
    TB_TRY(tb_source_spec_load(ctx->host, ctx->params, &spec, err));
    self->ctx = ctx;
    self->storage = (tb_storage){ctx->host, &options->storage_options};
    TB_TRY(tb_binding_init(&self->binding, ctx->host, options, &spec, ctx->output_types, err));
    for (uint32_t i = 0; !options->error_output && i < spec.type.field_count; i++) {
        int32_t *slot = &self->binding.usual_slots[i];
        if (*slot >= 0 && !tb_field_is_read(ctx, 0, (uint32_t)*slot))
            *slot = TB_SLOT_UNUSED;
    }
    TB_TRY(tb_binding_take_filter(&self->binding, err));
    self->read.claim_until = claim_until;
    self->read.claim_file = claim_file;
    self->read.emit = emit;
    self->read.emit_columns = emit_columns;
    self->read.wants_columns = tb_wants_columns(ctx, 0);
    self->source.reject_rows = reject_rows;
    self->source.stand_ins = spec.is_inferred ? NULL : &self->stand_ins;
    self->format_self = tb_alloc(ctx->host, 1, self->binding.format.reader_size + 1);
    return self->format_self ? TB_OK : tb_error_nomem(err);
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
    TB_TRY(tb_binding_enter_file(&self->binding, file, base_size, err));
    if (read->filter && !read->filter->may_match(read->filter, read->bounds))
        return TB_OK;
    TB_TRY(tb_source_open(&self->storage, options, &self->binding.format, file, &read->input, err));
    tb_status status = TB_OK;
    if (read->input->size >= 0 || claim_file(read)) {
        read->continues_file =
            !self->is_sampling && remember_file(self, file, base_size) && read->start > 0;
        status = self->binding.format.read(format_self, read, err);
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
    void *format_self = calloc(1, self->binding.format.reader_size + 1);
    if (!format_self)
        return tb_error_nomem(err);
    self->is_sampling = true;
    self->read.start = 0;
    tb_status status = forgive(self, read_file(self, format_self, file, base_size, err));
    self->is_sampling = false;
    if (self->binding.format.release_reader)
        self->binding.format.release_reader(format_self);
    free(format_self);
    return status == TB_OK ? TB_OK : tb_error_wrap(err, status, "%s", file->path);
}

/* Other workers may have the part of the data that shows a stand-in to be a column of its own. So
 * each that meets one also looks at the same sample, from the first file to the last. */
static tb_status sample_names(reader *self, const tb_file_entry *file, size_t base_size,
                              tb_error *err)
{
    const tb_source_options *options = self->read.options;
    if (!self->has_seen_head && self->binding.format.flags & TB_FORMAT_TEXT)
        TB_TRY(sample_file(self, file, base_size, err));
    self->has_seen_head = true;
    if (self->has_sampled_files || !options->path)
        return TB_OK;
    tb_matches found = {0};
    tb_status status = forgive(self, tb_source_match(&self->storage, options, &self->binding.format,
                                                     options->path, &found, err));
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
    if (self->format_self && self->binding.format.release_reader)
        self->binding.format.release_reader(self->format_self);
    tb_binding_deinit(&self->binding);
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
