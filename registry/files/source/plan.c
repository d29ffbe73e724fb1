/* The Plan step: lists the files when the job runs, and cuts or packs them into tasks. */
#include "files/formats.h"
#include "files/source/listing.h"

enum {
    /* A plan cannot see how many workers there are, so it makes enough tasks for many. */
    WANTED_TASKS = 32,
    MIN_TASK_BYTES = 4 << 20,
    MAX_TASK_BYTES = 128 << 20,
    /* Opening a file costs about as much as reading this much of it. */
    OPEN_COST_BYTES = 16 << 10,
    MAX_PIECES = 512
};

typedef struct planner {
    tb_storage storage;
    int32_t path_field;
    tb_arena arena;
    tb_source_spec spec; /* Zeroed, as is `format`, if the step has no params. */
    tb_file_format format;
    tb_matches found;
    bool has_base_size;
    size_t base_size;
    tb_value pieces[MAX_PIECES];
    tb_value piece_fields[MAX_PIECES][TB_PIECE_FIELDS];
    size_t piece_count;
} planner;

static tb_status plan_setup(void *self, tb_context *ctx, tb_error *err)
{
    planner *plan = self;
    const tb_source_options *options = ctx->options;
    plan->storage = (tb_storage){ctx->host, &options->storage_options};
    if (ctx->params.size) {
        TB_TRY(tb_source_spec_load(ctx->host, ctx->params, &plan->spec, err));
        TB_TRY(tb_format_find(ctx->host, plan->spec.format, &plan->format, err));
    }
    if (ctx->input_type->kind == TB_BYTES)
        return TB_OK;
    return tb_source_path_field(ctx->host, options, ctx->input_type, &plan->path_field, err);
}

static tb_status emit_task(planner *plan, tb_context *ctx, tb_error *err)
{
    tb_value pieces = tb_nested(plan->pieces, plan->piece_count);
    plan->piece_count = 0;
    return pieces.size ? tb_emit(ctx, tb_nested(&pieces, 1), err) : TB_OK;
}

static void add_piece(planner *plan, const tb_file_entry *file, int64_t start, int64_t end)
{
    tb_value *fields = plan->piece_fields[plan->piece_count];
    fields[TB_PIECE_PATH] = tb_text(file->path);
    fields[TB_PIECE_BASE_SIZE] = tb_integer((int64_t)plan->base_size);
    fields[TB_PIECE_FILE_SIZE] = tb_integer(file->info.size);
    fields[TB_PIECE_REVISION] = tb_integer(file->info.revision);
    fields[TB_PIECE_START] = tb_integer(start);
    fields[TB_PIECE_END] = tb_integer(end);
    plan->pieces[plan->piece_count++] = tb_nested(fields, TB_PIECE_FIELDS);
}

static int64_t task_size(const planner *plan, const tb_source_options *options)
{
    if (options->bundle_size_bytes.present)
        return options->bundle_size_bytes.value;
    int64_t total = 0;
    for (size_t i = 0; i < plan->found.files.count; i++)
        total += plan->found.files.items[i].info.size + OPEN_COST_BYTES;
    int64_t size = total / WANTED_TASKS;
    return size < MIN_TASK_BYTES ? MIN_TASK_BYTES : size > MAX_TASK_BYTES ? MAX_TASK_BYTES : size;
}

static tb_status emit_cut(planner *plan, tb_context *ctx, const tb_file_entry *file, int64_t limit,
                          tb_error *err)
{
    int64_t size = file->info.size;
    int64_t count = (size - 1) / limit + 1;
    int64_t even_size = (size - 1) / count + 1;
    for (int64_t start = 0; start < size; start += even_size) {
        add_piece(plan, file, start, size - start > even_size ? start + even_size : size);
        TB_TRY(emit_task(plan, ctx, err));
    }
    return TB_OK;
}

static tb_status emit_tasks(planner *plan, tb_context *ctx, tb_error *err)
{
    int64_t limit = task_size(plan, ctx->options);
    int64_t packed = 0;
    for (size_t i = 0; i < plan->found.files.count; i++) {
        const tb_file_entry *file = &plan->found.files.items[i];
        int64_t size = file->info.size;
        if (size > limit - packed || plan->piece_count == MAX_PIECES) {
            TB_TRY(emit_task(plan, ctx, err));
            packed = 0;
        }
        if (size > limit) {
            TB_TRY(emit_cut(plan, ctx, file, limit, err));
        } else {
            /* An empty file takes up one offset, so that it too is claimed and looked at. */
            add_piece(plan, file, 0, size ? size : 1);
            packed += size + (limit >= MIN_TASK_BYTES ? OPEN_COST_BYTES : 0);
        }
    }
    return emit_task(plan, ctx, err);
}

static bool lies_in(const char *path, const char *folder)
{
    size_t size = strlen(folder);
    if (strncmp(path, folder, size) != 0 || (folder[size - 1] != '/' && path[size] != '/'))
        return false;
    return !strstr(path + size - 1, "/../");
}

static tb_status match(planner *plan, tb_context *ctx, const char *pattern, tb_error *err)
{
    return tb_source_match(&plan->storage, ctx->options, plan->spec.format ? &plan->format : NULL,
                           pattern, &plan->found, err);
}

static tb_status match_from_input(planner *plan, tb_context *ctx, tb_value element,
                                  const char **pattern, tb_error *err)
{
    const char *folder = ((const tb_source_options *)ctx->options)->path;
    tb_value given = plan->path_field < 0 ? element : element.items[plan->path_field];
    if (given.is_null || given.size == 0 || memchr(given.data, '\0', given.size))
        return tb_error_set(err, TB_INVALID, "a path in the input is null, empty or holds a NUL");
    tb_arena *arena = &plan->arena;
    tb_arena_reset(arena);
    const char *path = tb_arena_copy(arena, given.data, given.size);
    if (path && path[0] != '/' && !tb_path_scheme_size(path)) {
        if (!folder)
            return tb_error_set(err, TB_INVALID,
                                "the input's path '%s' is relative; set `path` to its folder",
                                path);
        path = tb_path_join(arena, folder, path);
    }
    if (!path)
        return tb_error_nomem(err);
    *pattern = path;
    const char *outside = folder && !lies_in(path, folder) ? path : NULL;
    if (!outside)
        TB_TRY(match(plan, ctx, path, err));
    for (size_t i = 0; folder && !outside && i < plan->found.files.count; i++)
        if (!lies_in(plan->found.files.items[i].path, folder))
            outside = plan->found.files.items[i].path;
    if (outside)
        return tb_error_set(err, TB_INVALID, "the input's path %s is outside `path`, which is %s",
                            outside, folder);
    /* Each element may name one file, whose folders still give its columns. */
    plan->found.base_size = folder ? strlen(folder) : 0;
    return TB_OK;
}

static tb_status plan_process(void *self, tb_context *ctx, tb_value element, tb_error *err)
{
    planner *plan = self;
    const tb_source_options *options = ctx->options;
    const char *pattern = options->path;
    if (ctx->input_type->kind == TB_BYTES)
        TB_TRY(match(plan, ctx, pattern, err));
    else
        TB_TRY(match_from_input(plan, ctx, element, &pattern, err));
    if (plan->found.files.count == 0 && !options->allow_empty_match)
        return tb_error_set(err, TB_NOT_FOUND,
                            "no file matches %s; set `allow_empty_match` if that is expected",
                            pattern);
    tb_counter_add(ctx, "files_skipped", (int64_t)plan->found.skipped_count);
    /* With an input this depends only on the options, and it may take a look inside the files. */
    if (!plan->has_base_size && plan->found.files.count) {
        TB_TRY(tb_source_base_size(ctx->host, options, &plan->format, &plan->spec.type,
                                   &plan->found, &plan->base_size, err));
        plan->has_base_size = ctx->input_type->kind != TB_BYTES;
    }
    return emit_tasks(plan, ctx, err);
}

static void plan_teardown(void *self)
{
    planner *plan = self;
    tb_file_list_deinit(&plan->found.files);
    tb_arena_deinit(&plan->arena);
    tb_storage_deinit(&plan->storage);
}

const tb_dofn tb_plan_dofn = {
    .struct_size = sizeof(tb_dofn),
    .name = "plan",
    .self_size = sizeof(planner),
    .setup = plan_setup,
    .process = plan_process,
    .teardown = plan_teardown,
};
