#include "files/source/steps.h"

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

/* A version and the origin of the type; the format and the type, with terminators; since version 2
 * the size of the spellings, with a terminator, and those; then the notes. */
enum {
    SPEC_VERSION = '2'
};

void tb_source_spec_save(tb_host *host, const tb_source_spec *spec, tb_buffer *out)
{
    tb_buffer_printf(out, "%c%c%s%c%s%c%zu%c", SPEC_VERSION, spec->is_inferred ? 'i' : 'd',
                     spec->format, '\0', tb_type_text(host, &spec->type), '\0',
                     spec->spellings.size, '\0');
    tb_buffer_append(out, spec->spellings.data, spec->spellings.size);
    tb_buffer_append(out, spec->notes.data, spec->notes.size);
}

/* Consumes a string and its terminator; NULL if there is none. */
static const char *take_text(tb_bytes *rest)
{
    const char *text = rest->data;
    const char *end = rest->size ? memchr(text, '\0', rest->size) : NULL;
    if (end)
        *rest = tb_bytes_of(end + 1, rest->size - (size_t)(end + 1 - text));
    return end ? text : NULL;
}

tb_status tb_source_spec_load(tb_host *host, tb_bytes params, tb_source_spec *out, tb_error *err)
{
    const char *head = take_text(&params);
    const char *type = take_text(&params);
    bool is_known = type && strlen(head) > 2 && head[0] >= '1' && head[0] <= SPEC_VERSION;
    const char *size_text = is_known && head[0] > '1' ? take_text(&params) : "0";
    size_t size = size_text ? strtoul(size_text, NULL, 10) : SIZE_MAX;
    if (!is_known || size > params.size)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "this read was expanded by another version of Tiebeam");
    out->is_inferred = head[1] == 'i';
    out->format = head + 2;
    out->spellings = tb_bytes_of(params.data, size);
    out->notes = tb_bytes_of(params.data + size, params.size - size);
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
