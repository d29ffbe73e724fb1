#include "files/storage/spark_log.h"

#include <jansson.h>

#include "common/parse.h"

static tb_status add_line(tb_bytes line, tb_file_list *out, tb_error *err)
{
    json_auto_t *entry = json_loadb(line.data, line.size, 0, NULL);
    const char *path = json_string_value(json_object_get(entry, "path"));
    const char *action = json_string_value(json_object_get(entry, "action"));
    if (!path || !action || strcmp(action, "add") != 0)
        return tb_error_set(err, TB_INVALID, "a line is not the adding of a file");
    const char *slash = strrchr(path, '/');
    return tb_file_list_add(out, slash ? slash + 1 : path, &(tb_file_info){0}, err);
}

static tb_status add_batch(const tb_volume *volume, const char *path, tb_buffer *text,
                           tb_file_list *out, tb_error *err)
{
    TB_TRY(tb_volume_read(volume, path, text, err));
    const char *line = tb_buffer_text(text);
    if (strcspn(line, "\r\n") != 2 || strncmp(line, "v1", 2) != 0)
        return tb_error_set(err, TB_UNSUPPORTED, "it does not begin with v1");
    for (line += 2; *(line += strspn(line, "\r\n")); line += strcspn(line, "\r\n"))
        TB_TRY(add_line(tb_bytes_of(line, strcspn(line, "\r\n")), out, err));
    return TB_OK;
}

/* The number of a batch whose name ends in `suffix`, or -1. */
static int64_t batch_of(const tb_file_entry *file, const char *suffix)
{
    size_t digits = strspn(file->name, "0123456789");
    int64_t batch;
    return strcmp(file->name + digits, suffix) == 0 &&
                   tb_parse_int64(tb_bytes_of(file->name, digits), &batch)
               ? batch
               : -1;
}

static tb_status add_batches(const tb_volume *volume, const tb_file_list *entries, tb_buffer *text,
                             tb_file_list *out, tb_error *err)
{
    int64_t compacted = -1;
    for (size_t i = 0; i < entries->count; i++)
        if (batch_of(&entries->items[i], ".compact") > compacted)
            compacted = batch_of(&entries->items[i], ".compact");
    int64_t latest = compacted, later_count = 0;
    for (size_t i = 0; i < entries->count; i++) {
        const tb_file_entry *file = &entries->items[i];
        int64_t batch = batch_of(file, "");
        if (batch <= compacted && (compacted < 0 || batch_of(file, ".compact") != compacted))
            continue;
        tb_status status = add_batch(volume, file->path, text, out, err);
        if (status != TB_OK)
            return tb_error_wrap(err, status, "batch %s", file->name);
        later_count += batch >= 0;
        latest = batch > latest ? batch : latest;
    }
    return latest - later_count == compacted ? TB_OK
                                             : tb_error_set(err, TB_INVALID, "a batch is missing");
}

tb_status tb_spark_log_read(const tb_volume *volume, const char *log, tb_file_list *out,
                            tb_error *err)
{
    tb_file_list entries = {0};
    tb_buffer text = {0};
    tb_status status = tb_volume_list(volume, log, &entries, err);
    if (status == TB_OK)
        status = add_batches(volume, &entries, &text, out, err);
    tb_file_list_sort(out);
    tb_file_list_deinit(&entries);
    tb_buffer_deinit(&text);
    /* TB_NOT_FOUND would pass for a path that matches no file. */
    return status == TB_OK ? TB_OK
                           : tb_error_wrap(err, status == TB_NOT_FOUND ? TB_IO : status,
                                           "in Spark's log %s", log);
}
