/* A source's size: what a few of its files hold, scaled by the stored size of the rest. Where the
 * files disagree it errs on the high side, since a join keeps in memory what it takes for small. */
#include "columns/to_rows.h"
#include "files/source/binding.h"
#include "files/source/listing.h"
#include "files/stream/codec.h"

enum {
    /* Measured from the first file to the last, beside the largest ones. */
    SPREAD_FILES = 3,
    SPREAD_LOCAL_FOOTERS = 16,
    SAMPLE_BYTES = 256 << 10,
    /* Of records so long that they say little about the rest. */
    MAX_SAMPLE_BYTES = 8 << 20
};

typedef struct sampler {
    tb_binding binding; /* First, so that it leads back here. */
    const tb_type *output;
    tb_storage *storage;
    size_t base_size;

    /* Of the file in hand. */
    tb_input *content;
    tb_input limited; /* The content, until enough of it has been seen. */
    tb_estimate seen;
    bool has_just_emitted;
    int64_t end; /* Of the sample, once it has one. */
} sampler;

static tb_status read_limited(tb_input *input, int64_t offset, void *data, size_t size, size_t *got,
                              tb_error *err)
{
    sampler *self = (sampler *)((char *)input - offsetof(sampler, limited));
    if (!self->end && self->has_just_emitted && offset >= SAMPLE_BYTES)
        self->end = offset;
    self->has_just_emitted = false;
    if (self->end || offset > MAX_SAMPLE_BYTES || size > MAX_SAMPLE_BYTES)
        return tb_error_set(err, TB_CANCELLED, "the sample is over");
    return self->content->read_at(self->content, offset, data, size, got, err);
}

static int64_t claim_until(tb_read *read, int64_t end)
{
    int64_t size = read->input->size;
    return size >= 0 && end > size ? size : end;
}

static bool claim_file(tb_read *read)
{
    (void)read;
    return true;
}

static tb_status count_rows(void *opaque, const tb_value *rows, size_t count, tb_error *err)
{
    sampler *self = opaque;
    /* A few bytes may stand for any number of empty rows. */
    if (self->seen.rows > MAX_SAMPLE_BYTES)
        return tb_error_set(err, TB_CANCELLED, "the sample is over");
    for (size_t row = 0; row < count; row++)
        for (uint32_t i = 0; i < self->output->field_count; i++)
            self->seen.bytes += tb_plain_bytes(&self->output->fields[i].type, rows[row].items[i]);
    self->seen.rows += (int64_t)count;
    self->has_just_emitted |= count > 0;
    return TB_OK;
}

static tb_status emit(tb_read *read, size_t count, tb_error *err)
{
    return count_rows(read, ((sampler *)read)->binding.row_values, count, err);
}

static tb_status emit_columns(tb_read *read, const tb_arrow_array *const *arrays, size_t count,
                              tb_error *err)
{
    tb_assembly *assembly = &((sampler *)read)->binding.assembly;
    TB_TRY(tb_assembly_fill(assembly, arrays, count, err));
    TB_TRY(tb_batch_check_columns(assembly->row, NULL, &assembly->batch, err));
    return tb_batch_visit_rows(assembly->row, NULL, &assembly->batch, count_rows, read, err);
}

static tb_status reject_rows(tb_read *read, int64_t offset, tb_bytes record, size_t rows,
                             bool takes_rest, tb_error *err)
{
    (void)offset, (void)record, (void)rows, (void)takes_rest, (void)err;
    return ((const tb_source_options *)read->options)->error_output ? TB_OK : TB_INVALID;
}

typedef struct size {
    double rows;
    double bytes;
} size;

static tb_status read_sample(sampler *self, size *out, tb_error *err)
{
    const tb_file_format *format = &self->binding.format;
    self->limited = (tb_input){self->content->path, self->content->size, read_limited};
    self->binding.read.input = &self->limited;
    self->seen = (tb_estimate){0};
    self->has_just_emitted = false;
    self->end = 0;
    void *reader = calloc(1, format->reader_size + 1);
    if (!reader)
        return tb_error_nomem(err);
    tb_status status = format->read(reader, &self->binding.read, err);
    if (format->release_reader)
        format->release_reader(reader);
    free(reader);

    int64_t whole = 0;
    bool was_cut_short = self->end && status != TB_NOMEM;
    TB_TRY(was_cut_short ? tb_input_estimate_size(self->content, &whole, err) : status);
    double scale = self->end ? (double)whole / (double)self->end : 1;
    *out = (size){scale * (double)self->seen.rows, scale * (double)self->seen.bytes};
    return TB_OK;
}

static tb_status ask_format(sampler *self, size *out, tb_error *err)
{
    tb_read *read = &self->binding.read;
    tb_estimate found = {0};
    read->input = self->content;
    TB_TRY(self->binding.format.estimate(read, &found, err));
    if (found.rows < 0 || found.bytes < 0)
        return tb_error_set(err, TB_INVALID, "the format's estimate is negative");
    *out = (size){(double)found.rows, (double)found.bytes};
    for (uint32_t i = 0; i < read->type.field_count; i++) {
        int32_t place = self->binding.usual_slots[i];
        if (read->slots[i] == TB_SLOT_SUPPLIED && place >= 0)
            out->bytes +=
                out->rows * (double)tb_plain_bytes(&read->type.fields[i].type, read->rows[place]);
    }
    return TB_OK;
}

static tb_status measure(sampler *self, const tb_file_entry *file, size *out, tb_error *err)
{
    tb_binding *binding = &self->binding;
    TB_TRY(tb_binding_enter_file(binding, file, self->base_size, err));
    TB_TRY(tb_source_open(self->storage, binding->read.options, &binding->format, file,
                          &self->content, err));
    tb_status status = (binding->format.estimate ? ask_format : read_sample)(self, out, err);
    tb_input_close(self->content);
    return status == TB_OK ? TB_OK : tb_error_wrap(err, status, "%s", file->path);
}

static bool seems_compressed(const tb_file_entry *file)
{
    const char *suffix = strrchr(file->name, '.');
    return suffix && (tb_codec_with_suffix(suffix) || strcmp(suffix, tb_zlib.suffix) == 0 ||
                      strcmp(suffix, ".zip") == 0);
}

/* Of the files that seem compressed, or of the others. SIZE_MAX if there is none. */
static size_t find_largest(const tb_file_list *files, bool is_compressed)
{
    size_t largest = SIZE_MAX;
    for (size_t i = 0; i < files->count; i++)
        if (seems_compressed(&files->items[i]) == is_compressed &&
            (largest == SIZE_MAX || files->items[i].info.size > files->items[largest].info.size))
            largest = i;
    return largest;
}

static tb_status measure_all(sampler *self, const tb_file_list *files, size *total, tb_error *err)
{
    bool is_cheap = self->binding.format.estimate && !strstr(files->items[0].path, "://");
    size_t spread = is_cheap ? SPREAD_LOCAL_FOOTERS : SPREAD_FILES, taken = 0;
    size_t largest[] = {find_largest(files, false), find_largest(files, true)};
    size densest = {0};
    double unmeasured_bytes = 0;
    for (size_t i = 0; i < files->count; i++) {
        double stored = (double)files->items[i].info.size;
        bool is_due = i >= taken * (files->count - 1) / (spread - 1);
        taken += is_due;
        if (stored == 0 || (!is_due && i != largest[0] && i != largest[1])) {
            unmeasured_bytes += stored;
            continue;
        }
        size found;
        TB_TRY(measure(self, &files->items[i], &found, err));
        *total = (size){total->rows + found.rows, total->bytes + found.bytes};
        densest.rows = found.rows / stored > densest.rows ? found.rows / stored : densest.rows;
        densest.bytes = found.bytes / stored > densest.bytes ? found.bytes / stored : densest.bytes;
    }
    if (unmeasured_bytes > 0 && densest.rows == 0)
        return tb_error_set(err, TB_INVALID, "the sampled files have no rows");
    total->rows += unmeasured_bytes * densest.rows;
    total->bytes += unmeasured_bytes * densest.bytes;
    return TB_OK;
}

static tb_status estimate(sampler *self, tb_source_files *files, const tb_source_options *options,
                          const tb_source_spec *spec, size *out, tb_error *err)
{
    tb_host *host = files->storage.host;
    tb_binding *binding = &self->binding;
    TB_TRY(tb_binding_init(binding, host, options, spec, self->output, err));
    if (!binding->format.estimate && !(binding->format.flags & TB_FORMAT_SAMPLED))
        return tb_error_set(err, TB_UNSUPPORTED, "the format gives none");
    binding->read.claim_until = claim_until;
    binding->read.claim_file = claim_file;
    binding->read.emit = emit;
    binding->read.emit_columns = emit_columns;
    binding->source.reject_rows = reject_rows;

    /* `schema` is how a user keeps the service from a store that only the workers can reach. */
    if (options->schema && tb_path_scheme_size(options->path) &&
        strncmp(options->path, "file://", strlen("file://")) != 0)
        return tb_error_set(err, TB_UNSUPPORTED, "it would take a connection");
    if (options->schema)
        TB_TRY(tb_source_match(self->storage, options, &binding->format, options->path,
                               &files->found, err));
    if (files->found.files.count == 0)
        return tb_error_set(err, TB_NOT_FOUND, "there are no files yet");
    TB_TRY(tb_source_base_size(host, options, &binding->format, &spec->type, &files->found,
                               &self->base_size, err));
    return measure_all(self, &files->found.files, out, err);
}

tb_status tb_source_estimate(tb_graph *graph, tb_source_files *files, const tb_source_spec *spec,
                             const tb_type *output, const tb_collection *rows, tb_error *err)
{
    sampler self = {.output = output, .storage = &files->storage};
    size total = {0};
    tb_status status = estimate(&self, files, graph->options, spec, &total, err);
    tb_binding_deinit(&self.binding);
    if (status == TB_NOMEM)
        return status;
    if (status == TB_OK)
        tb_set_estimate(graph, rows, tb_estimate_of(total.rows, total.bytes));
    else
        tb_log(graph->host, TB_LOG_DEBUG, "no estimate of the size: %s", err->message);
    return TB_OK;
}
