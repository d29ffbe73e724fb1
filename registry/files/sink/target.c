#include "files/sink/target.h"

#include "common/arena_printf.h"
#include "common/calendar.h"
#include "common/params.h"
#include "files/formats.h"
#include "files/storage/shard_name.h"
#include "files/storage/table_logs.h"

enum {
    PARAMS_VERSION = 2,
    MAX_PARTITION_DEPTH = 32
};

static tb_status choose_codec(tb_target *target, tb_error *err)
{
    const char *name = target->options->compression;
    if (!name || target->format.flags & TB_FORMAT_OWN_CODECS || strcmp(name, "none") == 0)
        return TB_OK;
    if (!(target->format.flags & TB_FORMAT_STREAM))
        return tb_error_set(err, TB_INVALID, "this format cannot be compressed");
    if ((target->codec = tb_codec_named(name)))
        return TB_OK;
    return tb_error_set(err, TB_INVALID, "unknown `compression` '%s'; use " TB_STREAM_COMPRESSIONS,
                        name);
}

tb_status tb_target_prepare(tb_target *target, const char *format, tb_error *err)
{
    const tb_sink_options *options = target->options;
    TB_TRY(tb_format_find(target->host, format, &target->format, err));
    if (!target->format.write)
        return tb_error_set(err, TB_UNSUPPORTED, "the format '%s' can only be read", format);
    TB_TRY(choose_codec(target, err));
    target->suffix = options->suffix ? options->suffix : target->format.suffix;
    if (!target->suffix)
        target->suffix = "";
    if (strchr(target->suffix, '/'))
        return tb_error_set(err, TB_INVALID, "`suffix` cannot hold a '/'");

    const char *path = options->path;
    const char *slash = strrchr(path + tb_path_scheme_size(path), '/');
    size_t folder_size = slash ? (size_t)(slash - path) + (slash == path) : strlen(path);
    target->folder = tb_arena_copy(&target->arena, path, folder_size);
    target->stem = slash && slash[1] ? slash + 1 : "part";
    return target->folder ? TB_OK : tb_error_nomem(err);
}

void tb_target_save(const tb_target *target, const char *format, tb_buffer *out)
{
    tb_params_begin(out, PARAMS_VERSION);
    tb_params_put_char(out, target->is_streaming ? 's' : target->is_windowed ? 'w' : 'b');
    tb_params_put_text(out, format);
    tb_params_put_text(out, tb_type_text(target->host, &target->file_type));
}

tb_status tb_target_open(tb_target *target, tb_context *ctx, tb_error *err)
{
    tb_params in = tb_params_open(ctx->params, PARAMS_VERSION, PARAMS_VERSION);
    char mode = tb_params_char(&in);
    const char *format = tb_params_text(&in);
    const char *file_type = tb_params_text(&in);
    TB_TRY(tb_params_check(&in, err));
    target->host = ctx->host;
    target->options = ctx->options;
    target->is_streaming = mode == 's';
    target->is_windowed = mode != 'b';
    target->storage = (tb_storage){ctx->host, &target->options->storage_options};
    TB_TRY(tb_parse_type(ctx->host, file_type, &target->file_type, err));
    TB_TRY(tb_target_prepare(target, format, err));
    TB_TRY(tb_storage_find(&target->storage, target->folder, &target->volume, err));
    const tb_file_system *calls = &target->volume->calls;
    if (!calls->create || !calls->append || !calls->finish || !calls->rename || !calls->remove)
        return tb_error_set(err, TB_UNSUPPORTED, "the file system '%s' can only be read",
                            target->volume->scheme);
    return TB_OK;
}

void tb_target_deinit(tb_target *target)
{
    tb_storage_deinit(&target->storage);
    tb_arena_deinit(&target->arena);
}

/* ISO 8601's basic form, which has no colon to upset a file system. */
static void append_time(tb_label *label, int64_t time_ms)
{
    int64_t days = tb_floor_div(time_ms, 86400000);
    int of_day = (int)(time_ms - days * 86400000);
    tb_civil_date date = tb_civil_from_days(days);
    char fraction[16] = "";
    if (of_day % 1000)
        snprintf(fraction, sizeof fraction, ".%03d", of_day % 1000);
    size_t used = strlen(label->text);
    snprintf(label->text + used, sizeof label->text - used, "-%04lld%02d%02dT%02d%02d%02d%sZ",
             (long long)date.year, date.month, date.day, of_day / 3600000, of_day / 60000 % 60,
             of_day / 1000 % 60, fraction);
}

tb_label tb_window_label(tb_window window)
{
    tb_label label = {""};
    if (!tb_window_equal(window, tb_global_window())) {
        append_time(&label, window.start_ms);
        append_time(&label, window.end_ms);
    }
    return label;
}

static char *in_folder(const tb_target *target, const char *name, tb_arena *arena)
{
    return name ? tb_path_join(arena, target->folder, name) : NULL;
}

char *tb_target_file(const tb_target *target, const char *partition, const char *label,
                     size_t index, size_t count, tb_arena *arena)
{
    return in_folder(target,
                     tb_arena_printf(arena, "%s%s%s-%05zu-of-%05zu%s%s", partition, target->stem,
                                     label, index, count, target->suffix,
                                     target->codec ? target->codec->suffix : ""),
                     arena);
}

char *tb_target_temporary(const tb_target *target, const char *label, const char *name,
                          tb_arena *arena)
{
    return in_folder(target,
                     tb_arena_printf(arena, TB_STAGING_PREFIX "%s%s%s%s%s", target->stem,
                                     target->is_streaming ? label : "", target->suffix,
                                     *name ? "/" : "", name),
                     arena);
}

char *tb_target_marker(const tb_target *target, const char *label, tb_arena *arena)
{
    return in_folder(target,
                     tb_arena_printf(arena, TB_MARKER_NAME "%s", target->is_streaming ? label : ""),
                     arena);
}

static bool is_output(const tb_target *target, const char *label, const char *name)
{
    tb_shard_name shard;
    if (!tb_shard_name_parse(name, &shard))
        return false;
    size_t stem_size = strlen(target->stem), suffix_size = strlen(target->suffix);
    if (strncmp(name, target->stem, stem_size) != 0 ||
        strncmp(shard.suffix, target->suffix, suffix_size) != 0)
        return false;
    bool has_window = target->is_streaming
                          ? stem_size + strlen(label) == shard.prefix_size &&
                                strncmp(name + stem_size, label, strlen(label)) == 0
                          : stem_size == shard.prefix_size || stem_size == shard.stem_size;
    return has_window &&
           (!shard.suffix[suffix_size] || tb_codec_with_suffix(shard.suffix + suffix_size));
}

static bool holds_marker(const tb_file_list *entries)
{
    for (size_t i = 0; i < entries->count; i++)
        if (tb_file_is_named(&entries->items[i], TB_MARKER_NAME))
            return true;
    return false;
}

static tb_status list_in(const tb_target *target, const char *folder, const char *label, int depth,
                         tb_file_list *out, tb_error *err)
{
    size_t count_before = out->count;
    tb_file_list entries = {0};
    tb_status status = tb_volume_list(target->volume, folder, &entries, err);
    if (status == TB_OK)
        status = tb_check_has_no_log(target->volume, folder, &entries, err);
    for (size_t i = 0; status == TB_OK && i < entries.count; i++) {
        const tb_file_entry *entry = &entries.items[i];
        if (!entry->info.is_folder && is_output(target, label, entry->name))
            status = tb_file_list_add(out, entry->path, &entry->info, err);
        if (entry->info.is_folder && strchr(entry->name, '=') && depth < MAX_PARTITION_DEPTH)
            status = list_in(target, entry->path, label, depth + 1, out, err);
    }
    /* Replacing those files might lose rows, and leaving them might repeat some. */
    if (status == TB_OK && depth > 0 && target->options->partition_by.count == 0 &&
        out->count > count_before && holds_marker(&entries))
        status =
            tb_error_set(err, TB_EXISTS,
                         "%s holds the output of a separate write, which would be read along with "
                         "this one; remove it, or choose another `path`",
                         folder);
    tb_file_list_deinit(&entries);
    return status;
}

tb_status tb_target_list(const tb_target *target, const char *label, tb_file_list *out,
                         tb_error *err)
{
    TB_TRY(list_in(target, target->folder, label, 0, out, err));
    tb_file_list_sort(out);
    return TB_OK;
}
