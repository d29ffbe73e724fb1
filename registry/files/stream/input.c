#include "files/stream/input.h"

#include "files/stream/layer.h"
#include "files/stream/zip.h"
#include "files/values/charset.h"

enum {
    PEEK_BYTES = 256,
    MAX_LINE_COUNT_BYTES = 256 << 20,
    /* Several blocks of any codec. */
    PROBED_STORED_BYTES = 512 << 10,
    MAX_PROBED_BYTES = 64 << 20
};

typedef struct opened_file {
    tb_input content; /* First, so that it leads back here. */
    tb_input stored;
    tb_input *top;
    tb_input *unzipped;
    tb_layer decompressor;
    tb_layer transcoder;
    const tb_volume *volume;
    void *handle;
    int64_t fetched_bytes;
} opened_file;

static tb_status read_stored(tb_input *input, int64_t offset, void *data, size_t size, size_t *got,
                             tb_error *err)
{
    opened_file *file = (opened_file *)((char *)input - offsetof(opened_file, stored));
    *got = 0;
    if (offset >= input->size)
        return TB_OK;
    if (size > (uint64_t)(input->size - offset))
        size = (size_t)(input->size - offset);
    TB_TRY(file->volume->calls.read_at(file->handle, offset, data, size, got, err));
    file->fetched_bytes += (int64_t)*got;
    return *got == size ? TB_OK : tb_error_set(err, TB_IO, "the file shrank while it was read");
}

static tb_status read_content(tb_input *input, int64_t offset, void *data, size_t size, size_t *got,
                              tb_error *err)
{
    tb_input *top = ((opened_file *)input)->top;
    return top->read_at(top, offset, data, size, got, err);
}

static tb_status peek(opened_file *file, char *room, tb_bytes *head, tb_error *err)
{
    head->data = room;
    return file->top->read_at(file->top, 0, room, PEEK_BYTES, &head->size, err);
}

static tb_status add_layer(opened_file *file, tb_layer *layer, const tb_layer_calls *calls,
                           const void *method, tb_error *err)
{
    TB_TRY(tb_layer_init(layer, file->top, calls, method, err));
    file->top = &layer->input;
    return TB_OK;
}

/* Names the binary files that people most often hand to a text reader. */
static tb_status check_is_text(tb_bytes head, tb_error *err)
{
    static const struct {
        const char *magic, *advice;
    } others[] = {
        {TB_ZIP_MAGIC, "a ZIP archive or an Excel workbook; unpack it, or save it as CSV"},
        {"\xd0\xcf\x11\xe0", "an Excel workbook or another Office file; save it as CSV"},
        {"Obj\x01", "an Avro file; use read_avro"},
        {"PAR1\x15", "a Parquet file; use read_parquet"},
        {"\x02\x21\x4c\x18", "in LZ4's legacy format; compress it again without -l"},
    };
    for (size_t i = 0; i < TB_COUNT(others); i++) {
        size_t size = strlen(others[i].magic);
        if (head.size >= size && memcmp(head.data, others[i].magic, size) == 0)
            return tb_error_set(err, TB_INVALID, "this is %s", others[i].advice);
    }
    return TB_OK;
}

static tb_status detect_codec(const tb_input *stored, tb_bytes head, const tb_codec **codec,
                              tb_error *err)
{
    const char *suffix = strrchr(stored->path, '.');
    if ((*codec = tb_codec_detect(head)) || !suffix)
        return TB_OK;
    if (strcmp(suffix, tb_zlib.suffix) == 0)
        *codec = &tb_zlib;
    /* A compressed file that was cut inside its magic number would pass for a little text. */
    const tb_codec *named = tb_codec_with_suffix(suffix);
    if (!named || stored->size >= TB_CODEC_MAGIC_BYTES)
        return TB_OK;
    return tb_error_set(err, TB_INVALID,
                        "the %s data is truncated; if it is plain, set `compression` to none",
                        named->name);
}

static tb_status add_layers(opened_file *file, const tb_input_spec *spec, tb_error *err)
{
    if (!(spec->format_flags & (TB_FORMAT_STREAM | TB_FORMAT_TEXT)))
        return TB_OK;
    char room[PEEK_BYTES];
    tb_bytes head;
    TB_TRY(peek(file, room, &head, err));
    const tb_codec *codec = NULL;
    if (spec->format_flags & TB_FORMAT_STREAM && strcmp(spec->compression, "auto") != 0) {
        codec = tb_codec_named(spec->compression);
    } else if (spec->format_flags & TB_FORMAT_STREAM) {
        if (head.size >= 4 && memcmp(head.data, TB_ZIP_MAGIC, 4) == 0) {
            TB_TRY(tb_zip_open(&file->stored, &file->unzipped, err));
            file->top = file->unzipped;
            TB_TRY(peek(file, room, &head, err));
        }
        TB_TRY(detect_codec(&file->stored, head, &codec, err));
    }
    if (codec && head.size == 0)
        return tb_error_set(err, TB_INVALID, "the %s data is truncated", codec->name);
    if (codec)
        TB_TRY(add_layer(file, &file->decompressor, &tb_decompressing_layer, codec, err));
    if (!(spec->format_flags & TB_FORMAT_TEXT))
        return TB_OK;

    if (codec)
        TB_TRY(peek(file, room, &head, err));
    TB_TRY(check_is_text(head, err));
    const char *encoding = tb_charset_to_convert(spec->encoding, head);
    /* iconv would take it as little-endian, and find one line of Chinese with no error. */
    if (encoding && head.size > 0 && head.data[0] == '\0' &&
        strcmp(tb_charset_bare_name(encoding).text, "utf16") == 0)
        return tb_error_set(err, TB_INVALID,
                            "it has no byte-order mark; set `encoding` to utf-16be or utf-16le");
    return encoding ? add_layer(file, &file->transcoder, &tb_transcoding_layer, encoding, err)
                    : TB_OK;
}

static tb_status check_unchanged(const tb_volume *volume, const tb_file_entry *entry, tb_error *err)
{
    tb_file_info now = {0};
    TB_TRY(volume->calls.stat(volume->self, entry->path, &now, err));
    if (now.size != entry->info.size || now.revision != entry->info.revision)
        return tb_error_set(err, TB_INVALID, "the file changed after the job listed it");
    return TB_OK;
}

tb_status tb_input_open(const tb_volume *volume, const tb_file_entry *entry,
                        const tb_input_spec *spec, tb_input **out, tb_error *err)
{
    *out = NULL;
    TB_TRY(check_unchanged(volume, entry, err));
    opened_file *file = calloc(1, sizeof *file);
    if (!file)
        return tb_error_nomem(err);
    file->volume = volume;
    file->stored = (tb_input){entry->path, entry->info.size, read_stored};
    file->top = &file->stored;
    tb_status status = volume->calls.open(volume->self, entry->path, &file->handle, err);
    /* It may have been replaced between the two calls. */
    if (status == TB_OK)
        status = check_unchanged(volume, entry, err);
    if (status == TB_OK)
        status = add_layers(file, spec, err);
    if (status != TB_OK) {
        tb_input_close(&file->content);
        return status;
    }
    file->content = (tb_input){entry->path, file->top->size, read_content};
    *out = &file->content;
    return TB_OK;
}

int64_t tb_input_line_at(tb_input *input, int64_t offset)
{
    if (offset > MAX_LINE_COUNT_BYTES)
        return 0;
    int64_t line = 1;
    char previous = 0;
    for (int64_t at = 0; at < offset;) {
        char block[32768];
        size_t size = (uint64_t)(offset - at) < sizeof block ? (size_t)(offset - at) : sizeof block;
        tb_error ignored;
        if (input->read_at(input, at, block, size, &size, &ignored) != TB_OK || size == 0)
            return 0;
        for (size_t i = 0; i < size; previous = block[i++])
            line += block[i] == '\r' || (block[i] == '\n' && previous != '\r');
        at += (int64_t)size;
    }
    return line;
}

tb_status tb_input_estimate_size(tb_input *input, int64_t *out, tb_error *err)
{
    opened_file *file = (opened_file *)input;
    if ((*out = input->size) >= 0)
        return TB_OK;
    file->fetched_bytes = 0;
    for (*out = 0; *out < MAX_PROBED_BYTES;) {
        char block[32768];
        size_t got;
        int64_t used = file->fetched_bytes;
        TB_TRY(input->read_at(input, *out, block, sizeof block, &got, err));
        *out += (int64_t)got;
        if (got < sizeof block)
            return TB_OK;
        /* A decoder fetches more only once it has used up what it had. */
        if (file->fetched_bytes > used && used >= PROBED_STORED_BYTES) {
            double size = (double)*out * (double)file->stored.size / (double)used;
            *out = tb_estimate_of(0, size).bytes;
            return TB_OK;
        }
    }
    return tb_error_set(err, TB_UNSUPPORTED, "it is compressed too far to tell its size");
}

void tb_input_close(tb_input *input)
{
    opened_file *file = (opened_file *)input;
    if (!file)
        return;
    tb_layer_deinit(&file->transcoder);
    tb_layer_deinit(&file->decompressor);
    tb_zip_close(file->unzipped);
    if (file->handle)
        file->volume->calls.close(file->handle);
    free(file);
}
