/* delta_compact. The plan leaves a note {"run", "schema", "sources"} for each file to be made, and
 * one with no sources so that there is always a summary. Rewriting gives a note its "add". */
#include <inttypes.h>

#include "delta/commit.h"
#include "delta/data_file.h"
#include "delta/properties.h"
#include "delta/scan.h"
#include "delta/steps.h"
#include "delta/transforms.h"
#include "delta/uuid.h"
#include "exchange/writer.h"

typedef struct compact_options {
    tb_delta_location location;
    uint32_t compression;
    int64_t target_file_size_bytes;
} compact_options;

static const tb_option option_table[] = {
    TB_DELTA_PATH_OPTION, TB_DELTA_FILE_OPTIONS(compact_options), TB_DELTA_STORAGE_OPTION, {0}};

static tb_status check_columns(tb_delta_step *step, tb_error *err)
{
    tb_delta_schema schema;
    TB_TRY(tb_delta_schema_read(step->snapshot.metadata, TB_DELTA_UNMAPPED, &step->table.arena,
                                &schema, err));
    for (uint32_t i = 0; i < schema.row.field_count; i++)
        TB_TRY(tb_delta_check_column(&schema, i, err));
    if (schema.has_void)
        return tb_error_set(err, TB_UNSUPPORTED, "a table with a void column cannot be compacted");
    return TB_OK;
}

/* Gives the small files of each partition, oldest first, so that rows keep their order. */
static tb_status group_small_files(json_t *files, int64_t target, json_t *groups, tb_error *err)
{
    for (void *at = json_object_iter(files); at; at = json_object_iter_next(files, at)) {
        json_t *add = json_object_iter_value(at), *values = json_object_get(add, "partitionValues");
        int64_t size = tb_json_integer(add, "size");
        if (size < 0 || size >= target || !json_is_object(values))
            continue;
        json_object_del(add, "stats");
        char *key = json_dumps(values, JSON_SORT_KEYS);
        if (key && !json_object_get(groups, key))
            json_object_set_new(groups, key, json_array());
        json_t *group = json_object_get(groups, key);
        free(key);
        TB_TRY(tb_json_append_take(group, json_incref(add), err));
    }
    return TB_OK;
}

/* Emits `note` with each run of two or more of `files` that fits the target. */
static tb_status emit_bins(tb_context *ctx, const json_t *files, int64_t target, json_t *note,
                           tb_error *err)
{
    json_t *sources = json_object_get(note, "sources");
    int64_t room = target;
    for (size_t i = 0; i <= json_array_size(files); i++) {
        json_t *add = json_array_get(files, i);
        if (!add || tb_json_integer(add, "size") > room) {
            if (json_array_size(sources) > 1)
                TB_TRY(tb_note_emit_take(ctx, ctx->window, json_incref(note), err));
            json_array_clear(sources);
            room = target;
        }
        room -= tb_json_integer(add, "size");
        if (add)
            TB_TRY(tb_json_append_take(sources, json_incref(add), err));
    }
    return TB_OK;
}

static tb_status plan(tb_delta_step *step, tb_context *ctx, tb_value impulse, tb_error *err)
{
    (void)impulse;
    int64_t target = ((const compact_options *)ctx->options)->target_file_size_bytes;
    tb_delta_log log;
    tb_uuid run;
    TB_TRY(tb_delta_check_store(&step->table, err));
    TB_TRY(tb_delta_load_existing(&step->table, TB_DELTA_ALL_FILES, &log, &step->snapshot, err));
    TB_TRY(tb_delta_check_writable(&step->snapshot, TB_DELTA_COMPACT, err));
    TB_TRY(check_columns(step, err));
    TB_TRY(tb_uuid_random(&run, err));

    json_auto_t *groups = json_object();
    json_auto_t *note = json_pack("{ss+ sO s[]}", "run", TB_DELTA_COMPACT_ID, run.text, "schema",
                                  step->snapshot.metadata, "sources");
    TB_TRY(tb_note_emit_take(ctx, ctx->window, json_incref(note), err));
    TB_TRY(group_small_files(step->snapshot.files, target, groups, err));
    for (void *at = json_object_iter(groups); at; at = json_object_iter_next(groups, at))
        TB_TRY(emit_bins(ctx, json_object_iter_value(at), target, note, err));
    return TB_OK;
}
TB_DELTA_STEP(plan);

typedef struct rewriter {
    tb_delta_schema schema;
    tb_type file_type;
    tb_delta_scan scan;
    tb_delta_data_file *file;
} rewriter;

static tb_status choose_columns(rewriter *self, tb_delta_table *table, tb_error *err)
{
    const tb_type *all = &self->schema.physical;
    int32_t *slots = tb_arena_array(&table->arena, all->field_count, sizeof *slots);
    tb_field *fields = tb_arena_array(&table->arena, all->field_count, sizeof *fields);
    if (!slots || !fields)
        return tb_error_nomem(err);
    uint32_t count = 0;
    for (uint32_t i = 0; i < all->field_count; i++) {
        slots[i] = self->schema.is_partition[i] ? -1 : (int32_t)count;
        if (slots[i] >= 0)
            fields[count++] = all->fields[i];
    }
    self->file_type = tb_nested_type(TB_ROW, fields, count);
    self->scan =
        (tb_delta_scan){table, &self->schema, slots, &self->file_type, .gives_columns = true};
    return TB_OK;
}

static tb_status copy_rows(void *file, tb_value *rows, size_t count, tb_error *err)
{
    return tb_delta_data_file_write(file, rows, count, err);
}

static tb_status copy_columns(void *file, const tb_arrow_array *rows, tb_error *err)
{
    return tb_delta_data_file_write_columns(file, rows, err);
}

/* In the order of the table's partition columns, which is that of the folders. */
static json_t *partition_values(const tb_delta_schema *schema, const json_t *add)
{
    json_auto_t *values = json_object();
    for (uint32_t i = 0; i < schema->partition_count; i++) {
        const char *name = schema->physical.fields[schema->partitions[i]].name;
        json_t *value = json_object_get(json_object_get(add, "partitionValues"), name);
        if (json_object_set(values, name, value ? value : json_null()) != 0)
            return NULL;
    }
    return json_incref(values);
}

static tb_status merge_sources(rewriter *self, tb_delta_table *table,
                               const compact_options *options, json_t *note, tb_error *err)
{
    const json_t *sources = json_object_get(note, "sources");
    TB_TRY(tb_delta_schema_read(json_object_get(note, "schema"), TB_DELTA_UNMAPPED, &table->arena,
                                &self->schema, err));
    TB_TRY(choose_columns(self, table, err));
    json_auto_t *values = partition_values(&self->schema, json_array_get(sources, 0));
    if (!values)
        return tb_error_nomem(err);
    tb_delta_file_spec spec = {options->compression, options->target_file_size_bytes,
                               tb_delta_stats_columns(json_object_get(note, "schema"))};
    TB_TRY(tb_delta_data_file_new(table, &self->file_type, values, &spec, &self->file, err));
    for (size_t i = 0; i < json_array_size(sources); i++) {
        TB_TRY(tb_delta_scan_open(&self->scan, json_array_get(sources, i), err));
        for (size_t group = 0; group < tb_parquet_group_count(self->scan.file); group++)
            TB_TRY(tb_delta_scan_group(
                &self->scan, group, &(tb_delta_taker){copy_rows, copy_columns}, self->file, err));
        tb_delta_scan_close(&self->scan);
    }
    if (tb_delta_data_file_rows(self->file) == 0)
        return TB_OK;
    json_t *add;
    TB_TRY(tb_delta_data_file_finish(self->file, false, &add, err));
    return tb_json_set_take(note, "add", add, err);
}

static tb_status rewrite(tb_delta_step *step, tb_context *ctx, tb_value pair, tb_error *err)
{
    json_auto_t *note = NULL;
    TB_TRY(tb_json_parse(tb_value_bytes(pair.items[1]), &note, err));
    if (json_array_size(json_object_get(note, "sources")) > 0) {
        rewriter self = {0};
        tb_status status = merge_sources(&self, &step->table, ctx->options, note, err);
        tb_delta_scan_close(&self.scan);
        tb_delta_data_file_free(self.file);
        TB_TRY(status);
    }
    json_object_del(note, "schema");
    return tb_note_emit_take(ctx, ctx->window, json_incref(note), err);
}
TB_DELTA_STEP(rewrite);

typedef struct compaction {
    tb_delta_transaction transaction; /* First, so that it leads back here. */
    json_t *sources;
    json_t *adds;
} compaction;

/* Appends do not disturb it; only a change to one of its sources does. */
static tb_status prepare(tb_delta_transaction *transaction, tb_delta_snapshot *snapshot,
                         json_t *info, json_t *lines, tb_error *err)
{
    const compaction *self = (const compaction *)transaction;
    for (size_t i = 0; i < json_array_size(self->sources); i++) {
        const json_t *source = json_array_get(self->sources, i);
        bool is_live;
        TB_TRY(tb_delta_is_live(snapshot, source, &is_live, err));
        if (!is_live)
            return tb_error_set(err, TB_INVALID,
                                "conflict: another writer removed or changed %s while it was being "
                                "compacted, so nothing was committed",
                                tb_json_text(source, "path"));
        TB_TRY(tb_delta_add_removal(lines, source, false, err));
    }
    for (size_t i = 0; i < json_array_size(self->adds); i++)
        TB_TRY(tb_delta_add_line(lines, "add", json_array_get(self->adds, i), err));
    if (json_object_update_new(info, json_pack("{ss s{} sb}", "operation", "OPTIMIZE",
                                               "operationParameters", "isBlindAppend", false)) != 0)
        return tb_error_nomem(err);
    TB_TRY(tb_delta_add_metric(info, "numAddedFiles", (int64_t)json_array_size(self->adds), err));
    return tb_delta_add_metric(info, "numRemovedFiles", (int64_t)json_array_size(self->sources),
                               err);
}

static tb_status commit(tb_delta_step *step, tb_context *ctx, tb_value grouped, tb_error *err)
{
    json_auto_t *notes = json_array();
    json_auto_t *sources = json_array();
    json_auto_t *adds = json_array();
    TB_TRY(tb_notes_read(ctx, grouped, notes, err));
    for (size_t i = 0; i < json_array_size(notes); i++) {
        const json_t *note = json_array_get(notes, i);
        json_t *add = json_object_get(note, "add");
        if (json_array_extend(sources, json_object_get(note, "sources")) != 0 ||
            (add && json_array_append(adds, add) != 0))
            return tb_error_nomem(err);
    }
    tb_delta_log log;
    TB_TRY(tb_delta_load_existing(&step->table, TB_DELTA_ALL_FILES, &log, &step->snapshot, err));
    const char *run = tb_json_text(json_array_get(notes, 0), "run");
    compaction self = {
        {run, TB_DELTA_COMPACT, prepare, .version = step->snapshot.version}, sources, adds};
    if (json_array_size(sources) > 0)
        TB_TRY(tb_delta_commit(&step->table, &step->snapshot, &self.transaction, err));
    const tb_value summary[] = {tb_text(step->table.root), tb_integer(self.transaction.version),
                                tb_integer((int64_t)json_array_size(sources)),
                                tb_integer((int64_t)json_array_size(adds))};
    return tb_emit(ctx, tb_nested(summary, TB_COUNT(summary)), err);
}
TB_DELTA_STEP(commit);

static tb_status expand(tb_graph *graph, tb_error *err)
{
    if (tb_is_preview(graph->host))
        return tb_error_set(err, TB_INVALID,
                            "a preview changes nothing; compact with `tiebeam run delta_compact`");
    tb_type summary, note = tb_keyed_block_type();
    TB_TRY(tb_storage_check(graph->host, ((const tb_delta_location *)graph->options)->path, err));
    TB_TRY(tb_parse_schema(graph->host,
                           "path STRING NOT NULL, version BIGINT NOT NULL, "
                           "files_removed BIGINT NOT NULL, files_added BIGINT NOT NULL",
                           &summary, err));
    const tb_collection *notes =
        tb_par_do(graph, "Plan", tb_impulse(graph, "Start"), &(tb_par_do_spec){&plan_dofn, note});
    notes = tb_par_do(graph, "Rewrite", tb_reshuffle(graph, "Spread", notes),
                      &(tb_par_do_spec){&rewrite_dofn, note});
    tb_set_output(graph, "output",
                  tb_par_do(graph, "Commit", tb_group_by_key(graph, "Gather", notes),
                            &(tb_par_do_spec){&commit_dofn, summary}));
    return TB_OK;
}

const tb_transform tb_delta_compact = {
    .struct_size = sizeof(tb_transform),
    .name = "delta_compact",
    .doc = "Merges the small files of a Delta Lake table, without changing its rows.",
    TB_OPTIONS(option_table, compact_options),
    .expand = expand,
    .dofns = (const tb_dofn *const[]){&plan_dofn, &rewrite_dofn, &commit_dofn, NULL},
};
