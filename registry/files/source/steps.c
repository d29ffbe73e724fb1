#include "files/source/steps.h"

#include "common/params.h"

static const tb_field piece_fields[TB_PIECE_FIELDS] = {
    [TB_PIECE_PATH] = {"path", {TB_BYTES}},
    [TB_PIECE_BASE_SIZE] = {"base_size", {TB_BIGINT}},
    [TB_PIECE_FILE_SIZE] = {"file_size", {TB_BIGINT}},
    [TB_PIECE_REVISION] = {"revision", {TB_BIGINT}},
    [TB_PIECE_START] = {"start", {TB_BIGINT}},
    [TB_PIECE_END] = {"end", {TB_BIGINT}},
};
static const tb_field piece = {"",
                               {TB_ROW, .field_count = TB_PIECE_FIELDS, .fields = piece_fields}};
static const tb_field pieces = {"pieces", {TB_ARRAY, .field_count = 1, .fields = &piece}};
const tb_type tb_task_type = {TB_ROW, .field_count = 1, .fields = &pieces};

enum {
    SPEC_VERSION = 2 /* Version 1 has no spellings. */
};

void tb_source_spec_save(tb_host *host, const tb_source_spec *spec, tb_buffer *out)
{
    tb_params_begin(out, SPEC_VERSION);
    tb_params_put_char(out, spec->is_inferred ? 'i' : 'd');
    tb_params_put_text(out, spec->format);
    tb_params_put_text(out, tb_type_text(host, &spec->type));
    tb_params_put_bytes(out, spec->spellings);
    tb_params_put_rest(out, spec->notes);
}

tb_status tb_source_spec_load(tb_host *host, tb_bytes params, tb_source_spec *out, tb_error *err)
{
    tb_params in = tb_params_open(params, 1, SPEC_VERSION);
    out->is_inferred = tb_params_char(&in) == 'i';
    out->format = tb_params_text(&in);
    const char *type = tb_params_text(&in);
    out->spellings = in.version > 1 ? tb_params_bytes(&in) : tb_bytes_of("", 0);
    out->notes = tb_params_rest(&in);
    TB_TRY(tb_params_check(&in, err));
    return tb_parse_type(host, type, &out->type, err);
}

tb_status tb_source_path_field(tb_host *host, const tb_source_options *options,
                               const tb_type *input, int32_t *field, tb_error *err)
{
    *field = -1;
    if (input->kind == TB_STRING && !options->path_field)
        return TB_OK;
    if (input->kind != TB_ROW)
        return tb_error_set(err, TB_INVALID,
                            "the input is %s; give strings, or rows and a `path_field`",
                            tb_type_text(host, input));
    uint32_t index = 0;
    if (options->path_field || input->field_count != 1) {
        const char *name = options->path_field ? options->path_field : "path";
        if (tb_find_field(host, input, name, &index, err) != TB_OK)
            return tb_error_wrap(err, TB_INVALID, "`path_field` must name the input's paths");
    }
    if (input->fields[index].type.kind != TB_STRING)
        return tb_error_set(err, TB_INVALID, "the paths in '%s' must be STRING, not %s",
                            input->fields[index].name,
                            tb_type_text(host, &input->fields[index].type));
    *field = (int32_t)index;
    return TB_OK;
}

tb_status tb_source_open(tb_storage *storage, const tb_source_options *options,
                         const tb_file_format *format, const tb_file_entry *file, tb_input **out,
                         tb_error *err)
{
    const tb_volume *volume;
    TB_TRY(tb_storage_find(storage, file->path, &volume, err));
    tb_input_spec spec = {format->flags, tb_source_compressions[options->compression],
                          options->encoding};
    return tb_input_open(volume, file, &spec, out, err);
}
