/* A source's schema, from a sample of its files and from the names of their folders. */
#include <strings.h>

#include "files/bounds.h"
#include "files/source/listing.h"
#include "files/storage/hive.h"
#include "files/values/folder.h"
#include "files/values/names.h"
#include "files/values/types.h"

enum {
    SAMPLE_LOCAL_SCHEMAS = 2000,
    SAMPLE_REMOTE_SCHEMAS = 128, /* Each takes a few requests, one after another. */
    MAX_FOLDER_COLUMNS = 32
};

typedef struct inference {
    tb_source_survey source; /* First, so that it leads back here. */
    const tb_file_format *format;
    tb_storage *storage;
    tb_file_list files; /* Borrowed. */
    size_t base_size;
    tb_input *input;
    tb_arena arena;
} inference;

/* The sample is spread from the first file to the last. */
static tb_status open_sample(tb_survey *survey, size_t index, tb_input **input, tb_error *err)
{
    inference *self = (inference *)survey;
    if (index >= survey->file_count)
        return tb_error_set(err, TB_INTERNAL, "the format asked for a file outside its sample");
    tb_input_close(self->input);
    self->input = NULL;
    size_t at = index ? index * (self->files.count - 1) / (survey->file_count - 1) : 0;
    /* An empty file shows nothing, so the next that is not stands in for it. */
    size_t filled = at;
    while (filled < self->files.count && self->files.items[filled].info.size == 0)
        filled++;
    bool is_sampled = survey->file_count < self->files.count;
    const tb_file_entry *file =
        &self->files.items[is_sampled && filled < self->files.count ? filled : at];
    self->source.path = file->path;
    TB_TRY(tb_source_open(self->storage, survey->options, self->format, file, &self->input, err));
    *input = self->input;
    return TB_OK;
}

void tb_source_sample_widely(tb_survey *survey)
{
    const tb_file_list *files = &((inference *)survey)->files;
    size_t most = files->count && strstr(files->items[0].path, "://") ? SAMPLE_REMOTE_SCHEMAS
                                                                      : SAMPLE_LOCAL_SCHEMAS;
    survey->file_count = files->count < most ? files->count : most;
}

void tb_source_sample_small_files(tb_survey *survey)
{
    const tb_file_list *files = &((inference *)survey)->files;
    int64_t largest = 1;
    for (size_t i = 0; i < files->count; i++)
        largest = files->items[i].info.size > largest ? files->items[i].info.size : largest;
    const tb_source_options *options = survey->options;
    size_t fitting = (size_t)(options->sample_bytes / largest);
    /* Rare columns are not sought for one who would ignore them. */
    if (fitting <= survey->file_count || options->ignore_extra_columns)
        return;
    tb_source_sample_widely(survey);
    survey->file_count = fitting < survey->file_count ? fitting : survey->file_count;
}

/* Gives the survey `type`, which is under the files' own names. */
static tb_status set_type(tb_source_survey *source, tb_type type, tb_arena *arena, tb_error *err)
{
    tb_host *host = source->survey.host;
    tb_buffer spellings = {0};
    bool is_done = tb_type_rename(&type, arena, &spellings) && !spellings.failed;
    char *kept =
        is_done && tb_type_keep(host, &type) ? tb_alloc(host, spellings.size + 1, 1) : NULL;
    if (kept && spellings.size)
        source->spellings =
            tb_bytes_of(memcpy(kept, spellings.data, spellings.size), spellings.size);
    source->survey.type = type;
    tb_buffer_deinit(&spellings);
    return kept ? TB_OK : tb_error_nomem(err);
}

tb_status tb_source_conclude(tb_survey *survey, const tb_shape *merged, tb_arena *arena,
                             tb_error *err)
{
    tb_source_survey *source = (tb_source_survey *)survey;
    tb_type type;
    const char **refusals = tb_alloc(survey->host, merged->type.field_count + 1, sizeof *refusals);
    if (!refusals || !tb_shape_type(merged, arena, &type))
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < type.field_count; i++) {
        const char *refusal = merged->children[i].refusal;
        char *kept = refusal ? tb_alloc(survey->host, strlen(refusal) + 1, 1) : NULL;
        if (refusal && !kept)
            return tb_error_nomem(err);
        refusals[i] = kept ? memcpy(kept, refusal, strlen(refusal) + 1) : NULL;
    }
    source->refusals = (tb_strings){.items = refusals, .count = type.field_count};
    return set_type(source, type, arena, err);
}

typedef struct folder_columns {
    tb_field keys[MAX_FOLDER_COLUMNS];
    tb_folder_guess guesses[MAX_FOLDER_COLUMNS];
    size_t count;
} folder_columns;

static tb_status add_part(folder_columns *columns, const tb_hive_part *part, tb_arena *arena,
                          tb_error *err)
{
    size_t i = 0;
    while (i < columns->count &&
           (strlen(columns->keys[i].name) != part->key.size ||
            strncasecmp(columns->keys[i].name, part->key.data, part->key.size) != 0))
        i++;
    if (i == MAX_FOLDER_COLUMNS)
        return tb_error_set(err, TB_INVALID,
                            "the folders name over %d columns; set `hive_partitioning` to false",
                            MAX_FOLDER_COLUMNS);
    if (i == columns->count && !(columns->keys[columns->count++].name =
                                     tb_arena_copy(arena, part->key.data, part->key.size)))
        return tb_error_nomem(err);
    if (!part->is_null && part->value.size > 0)
        tb_folder_guess_add(&columns->guesses[i], part->value);
    return TB_OK;
}

static tb_type folder_type(const tb_folder_guess *guess)
{
    return tb_nullable(tb_scalar_type(tb_folder_guess_kind(guess)));
}

/* A folder stands for a column of the files only if it has the same name, in any letter case. */
static tb_status join_folder_columns(inference *self, const folder_columns *columns, tb_error *err)
{
    tb_type type = self->source.survey.type;
    tb_bytes spellings = self->source.spellings;
    tb_bytes keys[MAX_FOLDER_COLUMNS];
    for (size_t i = 0; i < columns->count; i++)
        keys[i] = tb_name_bytes(columns->keys[i].name);
    if (!tb_type_respell(self->source.survey.host, &type, &spellings))
        return tb_error_nomem(err);
    int32_t *known =
        tb_columns_match_by(TB_NAMES_STRICT, &type, keys, columns->count, &self->arena);
    tb_field *fields =
        tb_arena_array(&self->arena, type.field_count + columns->count, sizeof *fields);
    if (!known || !fields)
        return tb_error_nomem(err);
    type.fields = memcpy(fields, type.fields, type.field_count * sizeof *fields);
    for (size_t i = 0; i < columns->count; i++)
        if (known[i] < 0)
            fields[type.field_count++] =
                (tb_field){columns->keys[i].name, folder_type(&columns->guesses[i])};
    return set_type(&self->source, type, &self->arena, err);
}

static tb_status add_folder_columns(inference *self, tb_error *err)
{
    folder_columns columns = {0};
    for (size_t i = 0; i < self->files.count; i++) {
        const char *below = self->files.items[i].path + self->base_size;
        tb_hive_part *parts;
        size_t count = 0;
        if (strchr(below, '='))
            TB_TRY(tb_hive_parse(below, &self->arena, &parts, &count, err));
        for (size_t j = 0; j < count; j++)
            TB_TRY(add_part(&columns, &parts[j], &self->arena, err));
    }
    return columns.count ? join_folder_columns(self, &columns, err) : TB_OK;
}

static tb_status infer(inference *self, const tb_source_options *options, tb_error *err)
{
    tb_survey *survey = &self->source.survey;
    if (self->files.count == 0)
        return tb_error_set(err, TB_NOT_FOUND, "no file matches %s", options->path);

    survey->file_count = self->files.count < TB_SAMPLE_FILES ? self->files.count : TB_SAMPLE_FILES;
    self->source.path = self->files.items[0].path;
    tb_status status = self->format->survey(survey, err);
    if (status != TB_OK)
        return tb_error_wrap(err, status == TB_NOT_FOUND ? TB_IO : status, "%s", self->source.path);
    if (survey->type.kind != TB_ROW || survey->type.field_count == 0)
        return tb_error_set(err, TB_INVALID,
                            "%s is empty, so its columns are unknown; give `schema`",
                            options->path);
    return options->hive_partitioning ? add_folder_columns(self, err) : TB_OK;
}

static void take_findings(const tb_source_survey *source, tb_source_spec *spec)
{
    spec->type = source->survey.type;
    spec->notes = source->survey.notes;
    spec->spellings = source->spellings;
    spec->refusals = source->refusals;
}

tb_status tb_source_declare(tb_host *host, const tb_source_options *options,
                            const tb_file_format *format, tb_source_spec *spec, tb_error *err)
{
    inference self = {.source.survey = {host, options, options->format_options, 0, open_sample}};
    tb_status status = format->survey(&self.source.survey, err);
    take_findings(&self.source, spec);
    return status;
}

tb_status tb_source_infer(tb_source_files *files, const tb_source_options *options,
                          const tb_file_format *format, tb_source_spec *spec, tb_error *err)
{
    tb_storage *storage = &files->storage;
    TB_TRY(tb_source_match(storage, options, format, options->path, &files->found, err));
    inference self = {
        .source.survey = {storage->host, options, options->format_options, .open = open_sample},
        .format = format,
        .storage = storage,
        .files = files->found.files,
        .base_size = files->found.base_size,
    };
    tb_status status = infer(&self, options, err);
    take_findings(&self.source, spec);
    tb_input_close(self.input);
    tb_arena_deinit(&self.arena);
    return status;
}

tb_status tb_source_file_columns(tb_host *host, const tb_source_options *options,
                                 const tb_file_format *format, tb_file_entry file, tb_type *out,
                                 tb_error *err)
{
    tb_storage storage = {host, &options->storage_options};
    inference self = {
        .source.survey = {host, options, options->format_options, 1, open_sample},
        .format = format,
        .storage = &storage,
        .files = {.items = &file, .count = 1},
    };
    tb_status status = format->survey(&self.source.survey, err);
    *out = self.source.survey.type;
    if (status == TB_OK && !tb_type_respell(host, out, &self.source.spellings))
        status = tb_error_nomem(err);
    tb_input_close(self.input);
    tb_storage_deinit(&storage);
    return status;
}
