/* The schema of a set of Avro files, from their headers or from the reader's own Avro schema. */
#include "files/avro/survey.h"

#include "files/avro/container.h"
#include "files/avro/guide.h"
#include "files/source/source.h"

typedef struct surveyor {
    tb_source_survey *source;
    tb_scanner scanner;
    tb_arena arena;
    tb_arena scratch;
    tb_buffer guide;
    tb_bytes *texts; /* Of the distinct schemas. */
    const tb_shape **shapes;
    size_t count;
} surveyor;

static tb_status add_schema(surveyor *self, tb_bytes text, const char *path, tb_error *err)
{
    for (size_t i = self->count; i-- > 0;)
        if (tb_bytes_equal(self->texts[i], text))
            return TB_OK;
    tb_avro_node *record;
    TB_TRY(tb_avro_schema_parse(text, &self->arena, &record, err));
    tb_shape *shape = tb_arena_alloc(&self->arena, sizeof *shape);
    text.data = tb_arena_copy(&self->arena, text.data, text.size);
    if (!shape || !text.data || !tb_avro_shape(record, path, &self->arena, shape))
        return tb_error_nomem(err);
    if (((const tb_source_options *)self->source->survey.options)->times.truncate_timestamps)
        tb_shape_drop_nanos(shape);
    self->texts[self->count] = text;
    self->shapes[self->count++] = shape;
    return TB_OK;
}

static tb_status add_file(surveyor *self, size_t index, tb_error *err)
{
    tb_input *input;
    tb_avro_header header;
    TB_TRY(self->source->survey.open(&self->source->survey, index, &input, err));
    tb_scanner_attach(&self->scanner, input);
    tb_arena_reset(&self->scratch);
    TB_TRY(tb_avro_header_read(&self->scanner, &self->scratch, &header, err));
    return add_schema(self, header.schema_text, self->source->path, err);
}

static tb_status run(surveyor *self, tb_error *err)
{
    tb_survey *survey = &self->source->survey;
    tb_source_sample_widely(survey);
    self->texts = tb_arena_array(&self->arena, survey->file_count + 1, sizeof *self->texts);
    self->shapes = tb_arena_array(&self->arena, survey->file_count + 1, sizeof *self->shapes);
    if (!self->texts || !self->shapes)
        return tb_error_nomem(err);
    for (size_t i = 0; i < survey->file_count; i++)
        TB_TRY(add_file(self, i, err));
    const tb_source_options *options = survey->options;
    if (survey->file_count == 0)
        TB_TRY(add_schema(self, tb_name_bytes(options->schema), "`schema`", err));

    tb_shape merged;
    if (!tb_shapes_merge(self->shapes, self->count, &self->arena, &merged))
        return tb_error_nomem(err);
    TB_TRY(tb_avro_guide_print(&merged, survey->file_count == 0, &self->arena, &self->guide, err));
    char *notes = tb_alloc(survey->host, self->guide.size, 1);
    if (!notes)
        return tb_error_nomem(err);
    survey->notes =
        tb_bytes_of(memcpy(notes, self->guide.data, self->guide.size), self->guide.size);
    return tb_source_conclude(survey, &merged, &self->arena, err);
}

tb_status tb_avro_survey(tb_survey *survey, tb_error *err)
{
    surveyor self = {(tb_source_survey *)survey};
    tb_status status = run(&self, err);
    tb_scanner_deinit(&self.scanner);
    tb_arena_deinit(&self.arena);
    tb_arena_deinit(&self.scratch);
    tb_buffer_deinit(&self.guide);
    return status;
}
