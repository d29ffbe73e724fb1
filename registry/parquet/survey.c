/* The schema of a set of Parquet files, from their footers. */
#include "files/source/source.h"
#include "parquet/file.h"
#include "parquet/format.h"

enum {
    /* Beside their footers, these many files have their first timestamps looked at. */
    PROBED_FILES = 8
};

typedef struct surveyor {
    tb_source_survey *source;
    tb_arena arena;
    tb_arena scratch;
    const tb_shape **shapes; /* The distinct ones. */
    size_t count;
} surveyor;

static bool are_equal(const tb_shape *a, const tb_shape *b)
{
    bool equal = a->type.kind == b->type.kind && a->type.precision == b->type.precision &&
                 a->type.scale == b->type.scale && a->type.field_count == b->type.field_count &&
                 a->meaning == b->meaning && a->is_empty == b->is_empty &&
                 a->refusal == b->refusal && strcmp(a->field.name, b->field.name) == 0;
    for (uint32_t i = 0; equal && i < a->type.field_count; i++)
        equal = are_equal(&a->children[i], &b->children[i]);
    return equal;
}

/* False when memory runs out. */
static bool keep(tb_shape *shape, const char *path, tb_arena *arena)
{
    uint32_t count = shape->type.field_count;
    tb_shape *children = tb_arena_array(arena, count, sizeof *children);
    for (uint32_t i = 0; children && i < count; i++) {
        children[i] = shape->children[i];
        if (!keep(&children[i], path, arena))
            return false;
    }
    shape->children = children;
    shape->path = path;
    shape->field.name = tb_arena_strdup(arena, shape->field.name);
    return children && shape->field.name;
}

static tb_status add_shape(surveyor *self, tb_parquet_file *file, bool probes, tb_error *err)
{
    tb_shape shape;
    tb_arena_reset(&self->scratch);
    TB_TRY(tb_parquet_shape(file, probes, &self->scratch, &shape, err));
    if (((const tb_source_options *)self->source->survey.options)->times.truncate_timestamps)
        tb_shape_drop_nanos(&shape);
    for (size_t i = self->count; i-- > 0;)
        if (are_equal(self->shapes[i], &shape))
            return TB_OK;
    tb_shape *kept = tb_arena_alloc(&self->arena, sizeof *kept);
    if (!kept || !keep(&shape, self->source->path, &self->arena))
        return tb_error_nomem(err);
    *kept = shape;
    self->shapes[self->count++] = kept;
    return TB_OK;
}

static tb_status run(surveyor *self, tb_error *err)
{
    tb_survey *survey = &self->source->survey;
    tb_source_sample_widely(survey);
    if (!(self->shapes = tb_arena_array(&self->arena, survey->file_count, sizeof *self->shapes)))
        return tb_error_nomem(err);
    size_t stride = (survey->file_count + PROBED_FILES - 1) / PROBED_FILES;
    for (size_t i = 0; i < survey->file_count; i++) {
        tb_input *input;
        tb_parquet_file *file;
        TB_TRY(survey->open(survey, i, &input, err));
        TB_TRY(tb_parquet_open(input, &file, err));
        tb_status status = add_shape(self, file, i % stride == 0, err);
        tb_parquet_close(file);
        TB_TRY(status);
    }
    tb_shape merged;
    if (!tb_shapes_merge(self->shapes, self->count, &self->arena, &merged))
        return tb_error_nomem(err);
    return tb_source_conclude(survey, &merged, &self->arena, err);
}

tb_status tb_parquet_survey(tb_survey *survey, tb_error *err)
{
    surveyor self = {(tb_source_survey *)survey};
    tb_status status = run(&self, err);
    tb_arena_deinit(&self.arena);
    tb_arena_deinit(&self.scratch);
    return status;
}
