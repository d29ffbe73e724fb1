#include "files/sink/output.h"

#include <zlib.h>

enum {
    FLUSH_BYTES = 128 << 10,
    /* Keeps a compressor's input within what its interface can count. */
    STEP_BYTES = 1 << 20
};

struct tb_output {
    tb_write write; /* First, so that it leads back here. */
    const tb_target *target;
    void *writer;
    void *compressor;
    tb_buffer pending;
    char *path;
    void *file;
    int64_t size;
    uint32_t checksum;
    bool is_finished;
};

static tb_status flush(tb_output *output, tb_error *err)
{
    TB_TRY(tb_buffer_check(&output->pending, err));
    tb_bytes bytes = tb_buffer_bytes(&output->pending);
    output->pending.size = 0;
    output->size += (int64_t)bytes.size;
    if (!output->file || bytes.size == 0)
        return TB_OK;
    output->checksum = (uint32_t)crc32_z(output->checksum, (const Bytef *)bytes.data, bytes.size);
    return output->target->volume->calls.append(output->file, bytes, err);
}

static tb_status append(tb_write *write, tb_bytes data, tb_error *err)
{
    tb_output *output = (tb_output *)write;
    for (size_t at = 0; at < data.size; at += STEP_BYTES) {
        size_t left = data.size - at;
        tb_bytes step = tb_bytes_of(data.data + at, left < STEP_BYTES ? left : STEP_BYTES);
        if (output->compressor)
            TB_TRY(tb_codec_compress(output->target->codec, output->compressor, step, false,
                                     &output->pending, err));
        else
            tb_buffer_append(&output->pending, step.data, step.size);
        if (output->pending.size >= FLUSH_BYTES)
            TB_TRY(flush(output, err));
    }
    return TB_OK;
}

static tb_status start(tb_output *output, const char *path, tb_error *err)
{
    const tb_target *target = output->target;
    if (!(output->writer = calloc(1, target->format.writer_size + 1)))
        return tb_error_nomem(err);
    if (path) {
        output->path = strdup(path);
        output->compressor = target->codec ? target->codec->open(true) : NULL;
        if (!output->path || (target->codec && !output->compressor))
            return tb_error_nomem(err);
        TB_TRY(target->volume->calls.create(target->volume->self, path, &output->file, err));
    }
    return target->format.begin ? target->format.begin(output->writer, &output->write, err) : TB_OK;
}

tb_status tb_output_open(const tb_target *target, const char *path, tb_output **out, tb_error *err)
{
    *out = NULL;
    tb_output *output = calloc(1, sizeof *output);
    if (!output)
        return tb_error_nomem(err);
    const tb_sink_options *options = target->options;
    output->target = target;
    output->write = (tb_write){
        .host = target->host,
        .options = options,
        .settings = options->format_options,
        .type = target->file_type,
        .compression = target->format.flags & TB_FORMAT_OWN_CODECS ? options->compression : NULL,
        .append = append,
    };
    tb_status status = start(output, path, err);
    if (status != TB_OK) {
        tb_output_close(output);
        return status;
    }
    *out = output;
    return TB_OK;
}

tb_status tb_output_write(tb_output *output, const tb_value *rows, size_t count, tb_error *err)
{
    return output->target->format.write(output->writer, &output->write, rows, count, err);
}

tb_status tb_output_write_columns(tb_output *output, const struct ArrowArray *rows, tb_error *err)
{
    return output->target->format.write_columns(output->writer, &output->write, rows, err);
}

tb_status tb_output_finish(tb_output *output, int64_t *size, tb_error *err)
{
    const tb_target *target = output->target;
    if (target->format.end)
        TB_TRY(target->format.end(output->writer, &output->write, err));
    if (output->compressor)
        TB_TRY(tb_codec_compress(target->codec, output->compressor, tb_bytes_of("", 0), true,
                                 &output->pending, err));
    TB_TRY(flush(output, err));
    TB_TRY(target->volume->calls.finish(output->file, err));
    output->is_finished = true;
    *size = output->size;
    return TB_OK;
}

uint32_t tb_output_checksum(const tb_output *output)
{
    return output->checksum;
}

void tb_output_close(tb_output *output)
{
    if (!output)
        return;
    const tb_target *target = output->target;
    if (output->writer && target->format.release_writer)
        target->format.release_writer(output->writer);
    if (output->compressor)
        target->codec->close(output->compressor, true);
    if (output->file) {
        target->volume->calls.close(output->file);
        tb_error ignored;
        if (!output->is_finished)
            target->volume->calls.remove(target->volume->self, output->path, &ignored);
    }
    tb_buffer_deinit(&output->pending);
    free(output->writer);
    free(output->path);
    free(output);
}
