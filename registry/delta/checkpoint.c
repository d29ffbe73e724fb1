#include "delta/checkpoint.h"

#include <inttypes.h>

#include "common/arena_printf.h"
#include "delta/commit.h"
#include "delta/properties.h"
#include "delta/uuid.h"
#include "files/stream/input.h"
#include "parquet/file.h"
#include "parquet/writer.h"
#include "util/clock.h"

#define KEEP_MINTED_IDS_MS (TB_DELTA_HOUR_MS * 24 * 30)
#define STRING_MAP "MAP<STRING NOT NULL, STRING>"
#define FILE_FIELDS                                                                             \
    "path STRING, partitionValues " STRING_MAP ", size BIGINT, dataChange BOOLEAN, "            \
    "deletionVector STRUCT<storageType STRING, pathOrInlineDv STRING, offset INT, sizeInBytes " \
    "INT, cardinality BIGINT>"

enum {
    TXN,
    METADATA,
    PROTOCOL,
    DOMAIN_METADATA,
    ADD,
    REMOVE,
    SIDECAR, /* Read, never written. */
    COLUMNS,
    BATCH_ROWS = 256
};

static const char checkpoint_schema[] =
    "txn STRUCT<appId STRING, version BIGINT, lastUpdated BIGINT>, "
    "metaData STRUCT<id STRING, name STRING, description STRING, format STRUCT<provider STRING, "
    "options " STRING_MAP ">, schemaString STRING, partitionColumns ARRAY<STRING>, "
    "configuration " STRING_MAP ", createdTime BIGINT>, "
    "protocol STRUCT<minReaderVersion INT, minWriterVersion INT, readerFeatures ARRAY<STRING>, "
    "writerFeatures ARRAY<STRING>>, "
    "domainMetadata STRUCT<domain STRING, configuration STRING, removed BOOLEAN>, "
    "add STRUCT<" FILE_FIELDS ", modificationTime BIGINT, stats STRING, tags " STRING_MAP ">, "
    "remove STRUCT<" FILE_FIELDS ", deletionTimestamp BIGINT, extendedFileMetadata BOOLEAN>, "
    "sidecar STRUCT<path STRING>";

static tb_status prepare_type(tb_delta_table *table, tb_error *err)
{
    if (table->checkpoint_type.kind)
        return TB_OK;
    return tb_parse_schema(table->host, checkpoint_schema, &table->checkpoint_type, err);
}

typedef struct reader {
    tb_delta_table *table;
    int32_t slots[COLUMNS];
    tb_delta_visitor visit;
    void *visitor;
    json_t *sidecars;
} reader;

static tb_status route(void *opaque, const char *kind, json_t *action, tb_error *err)
{
    reader *self = opaque;
    if (strcmp(kind, "sidecar") != 0)
        return self->visit(self->visitor, kind, action, err);
    if (!tb_json_text(action, "path"))
        return tb_error_set(err, TB_INVALID, "a sidecar has no path");
    return tb_json_append_take(self->sidecars, json_incref(action), err);
}

static tb_status visit_rows(reader *self, tb_parquet_file *file, tb_error *err)
{
    const tb_type *type = &self->table->checkpoint_type;
    tb_value rows[BATCH_ROWS * COLUMNS];
    for (size_t i = 0; i < TB_COUNT(rows); i++)
        rows[i] = tb_null();
    TB_TRY(tb_parquet_select(file, type, self->slots, (tb_parquet_wish){TB_NAMES_STRICT}, err));
    for (size_t group = 0; group < tb_parquet_group_count(file); group++) {
        TB_TRY(tb_parquet_start_group(file, group, err));
        for (size_t count = 1; count > 0;) {
            TB_TRY(tb_parquet_read(file, rows, COLUMNS, BATCH_ROWS, &count, err));
            for (size_t i = 0; i < count; i++) {
                json_auto_t *line =
                    tb_json_from_value(type, tb_nested(rows + i * COLUMNS, COLUMNS));
                TB_TRY(line ? tb_delta_visit_line(line, route, self, err) : tb_error_nomem(err));
            }
        }
    }
    return TB_OK;
}

static tb_status visit_file(reader *self, const char *path, tb_error *err)
{
    if (!path)
        return tb_error_nomem(err);
    const char *suffix = strrchr(path, '.');
    if (suffix && strcmp(suffix, ".json") == 0)
        return tb_delta_visit_json(self->table, path, route, self, err);
    tb_input *input;
    tb_parquet_file *file = NULL;
    TB_TRY(tb_delta_open(self->table, path, &input, err));
    tb_status status = tb_parquet_open(input, &file, err);
    if (status == TB_OK)
        status = visit_rows(self, file, err);
    tb_parquet_close(file);
    tb_input_close(input);
    return status == TB_OK ? TB_OK : tb_error_wrap(err, status, "%s", path);
}

tb_status tb_delta_checkpoint_visit(tb_delta_table *table, const tb_delta_checkpoint *checkpoint,
                                    tb_delta_extent extent, tb_delta_visitor visit, void *self,
                                    tb_error *err)
{
    TB_TRY(prepare_type(table, err));
    json_auto_t *sidecars = json_array();
    reader in = {table, {0}, visit, self, sidecars};
    for (int32_t i = 0; i < COLUMNS; i++)
        in.slots[i] = i < ADD || extent != TB_DELTA_NO_FILES ? i : -1;
    for (size_t i = 0; i < checkpoint->part_count; i++)
        TB_TRY(visit_file(&in, checkpoint->parts[i], err));

    const char *folder = tb_delta_log_path(table, "_sidecars");
    size_t count = extent != TB_DELTA_NO_FILES ? json_array_size(sidecars) : 0;
    for (size_t i = 0; i < count; i++) {
        const char *uri = tb_json_text(json_array_get(sidecars, i), "path");
        TB_TRY(visit_file(&in, tb_delta_resolve(table, folder, uri), err));
    }
    return TB_OK;
}

typedef struct writer {
    tb_delta_table *table;
    tb_delta_snapshot snapshot;
    tb_parquet_layout layout;
    tb_parquet_writer *parquet;
    tb_arena row_arena;
    tb_buffer content;
    int64_t actions;
} writer;

static tb_status append_content(void *content, tb_bytes data, tb_error *err)
{
    tb_buffer_append(content, data.data, data.size);
    return tb_buffer_check(content, err);
}

static tb_status write_action(writer *self, uint32_t column, json_t *action, tb_error *err)
{
    if (column >= ADD)
        TB_TRY(tb_json_set_take(action, "dataChange", json_false(), err));
    tb_value fields[SIDECAR];
    for (size_t i = 0; i < SIDECAR; i++)
        fields[i] = tb_null();
    tb_arena_reset(&self->row_arena);
    if (!tb_json_to_value(&self->layout.row.fields[column].type, action, &self->row_arena,
                          &fields[column]))
        return tb_error_nomem(err);
    self->actions++;
    tb_value row = tb_nested(fields, SIDECAR);
    return tb_parquet_write(self->parquet, &row, 1, err);
}

static bool is_before(const json_t *action, const char *time, int64_t limit_ms)
{
    const json_t *when = time ? json_object_get(action, time) : NULL;
    return json_is_integer(when) && json_integer_value(when) < limit_ms;
}

/* Leaves out the actions whose member `time` is before `expired_ms`. */
static tb_status write_all(writer *self, uint32_t column, json_t *actions, const char *time,
                           int64_t expired_ms, tb_error *err)
{
    for (void *at = json_object_iter(actions); at; at = json_object_iter_next(actions, at))
        if (!is_before(json_object_iter_value(at), time, expired_ms))
            TB_TRY(write_action(self, column, json_object_iter_value(at), err));
    return TB_OK;
}

static bool is_minted(const char *id)
{
    return strncmp(id, TB_DELTA_RUN_ID, strlen(TB_DELTA_RUN_ID)) == 0 ||
           strncmp(id, TB_DELTA_COMPACT_ID, strlen(TB_DELTA_COMPACT_ID)) == 0;
}

/* Delta keeps ids for ever unless the table says otherwise. But a minted id serves only the retries
 * of its own run, and a stream mints one for every window. */
static tb_status write_transactions(writer *self, int64_t now, tb_error *err)
{
    const json_t *metadata = self->snapshot.metadata;
    json_t *ids = self->snapshot.transactions;
    if (json_object_size(ids) == 0)
        return TB_OK;
    int64_t minted_ms, others_ms;
    TB_TRY(tb_delta_duration(metadata, TB_DELTA_TRANSACTION_RETENTION, KEEP_MINTED_IDS_MS,
                             &minted_ms, err));
    TB_TRY(tb_delta_duration(metadata, TB_DELTA_TRANSACTION_RETENTION, now, &others_ms, err));
    for (void *at = json_object_iter(ids); at; at = json_object_iter_next(ids, at)) {
        int64_t keep_ms = is_minted(json_object_iter_key(at)) ? minted_ms : others_ms;
        if (!is_before(json_object_iter_value(at), "lastUpdated", now - keep_ms))
            TB_TRY(write_action(self, TXN, json_object_iter_value(at), err));
    }
    return TB_OK;
}

static tb_status encode(writer *self, tb_error *err)
{
    const tb_delta_snapshot *snapshot = &self->snapshot;
    int64_t now = tb_clock_wall_ms(), keep_files_ms;
    TB_TRY(tb_delta_file_retention(snapshot->metadata, &keep_files_ms, err));
    self->layout = (tb_parquet_layout){
        .row = tb_nested_type(TB_ROW, self->table->checkpoint_type.fields, SIDECAR),
        .append = append_content,
        .target = &self->content,
    };
    TB_TRY(tb_parquet_writer_new(&self->layout, &self->parquet, err));
    TB_TRY(write_action(self, PROTOCOL, snapshot->protocol, err));
    TB_TRY(write_action(self, METADATA, snapshot->metadata, err));
    TB_TRY(write_transactions(self, now, err));
    TB_TRY(write_all(self, DOMAIN_METADATA, snapshot->domains, NULL, 0, err));
    TB_TRY(write_all(self, ADD, snapshot->files, NULL, 0, err));
    TB_TRY(write_all(self, REMOVE, snapshot->tombstones, "deletionTimestamp", now - keep_files_ms,
                     err));
    return tb_parquet_finish(self->parquet, err);
}

static bool points_at_later(writer *self, const char *pointer)
{
    tb_error ignored;
    json_auto_t *last = NULL;
    return tb_delta_read(self->table, pointer, &self->content, &ignored) == TB_OK &&
           tb_json_parse(tb_buffer_bytes(&self->content), &last, &ignored) == TB_OK &&
           tb_json_integer(last, "version") > self->snapshot.version;
}

static tb_status write_pointer(writer *self, tb_error *err)
{
    tb_delta_table *table = self->table;
    tb_uuid id;
    TB_TRY(tb_uuid_random(&id, err));
    const char *pointer = tb_delta_log_path(table, "_last_checkpoint");
    const char *draft =
        tb_arena_printf(&table->arena, "%s/_delta_log/.%s.tmp", table->root, id.text);
    if (!pointer || !draft)
        return tb_error_nomem(err);
    char text[192];
    int size = snprintf(text, sizeof text,
                        "{\"version\":%" PRId64 ",\"size\":%" PRId64
                        ",\"sizeInBytes\":%zu,\"numOfAddFiles\":%zu}\n",
                        self->snapshot.version, self->actions, self->content.size,
                        json_object_size(self->snapshot.files));
    if (points_at_later(self, pointer))
        return TB_OK;
    const tb_volume *volume = table->volume;
    TB_TRY(volume->calls.put_if_absent(volume->self, draft, tb_bytes_of(text, (size_t)size), err));
    return volume->calls.rename(volume->self, draft, pointer, true, err);
}

static tb_status publish(writer *self, int64_t version, tb_error *err)
{
    tb_delta_table *table = self->table;
    tb_delta_log log;
    TB_TRY(prepare_type(table, err));
    TB_TRY(tb_delta_log_list(table, &log, err));
    TB_TRY(tb_delta_load_version(table, &log, version, TB_DELTA_ALL_FILES, &self->snapshot, err));
    TB_TRY(encode(self, err));

    char name[48];
    snprintf(name, sizeof name, "%020" PRId64 ".checkpoint.parquet", version);
    const char *path = tb_delta_log_path(table, name);
    if (!path)
        return tb_error_nomem(err);
    TB_TRY(table->volume->calls.put_if_absent(table->volume->self, path,
                                              tb_buffer_bytes(&self->content), err));
    return write_pointer(self, err);
}

tb_status tb_delta_checkpoint_write(tb_delta_table *table, int64_t version, tb_error *err)
{
    writer self = {table};
    tb_status status = publish(&self, version, err);
    tb_parquet_writer_free(self.parquet);
    tb_delta_snapshot_deinit(&self.snapshot);
    tb_arena_deinit(&self.row_arena);
    tb_buffer_deinit(&self.content);
    return status;
}
