#include "delta/commit.h"

#include <inttypes.h>

#include "delta/checkpoint.h"
#include "delta/properties.h"
#include "delta/uuid.h"
#include "util/clock.h"
#include "util/random.h"

enum {
    MAX_LOST_RACES = 500,
    MAX_PUTS = 4,
    MAX_PAUSE_MS = 512
};

tb_status tb_delta_add_line(json_t *lines, const char *kind, json_t *action, tb_error *err)
{
    return tb_json_append_take(lines, json_pack("{sO}", kind, action), err);
}

tb_status tb_delta_add_removal(json_t *lines, const json_t *add, bool changes_data, tb_error *err)
{
    json_t *vector = json_object_get(add, "deletionVector");
    json_auto_t *remove = json_pack(
        "{sO sI sb sb sO* sO* sO*}", "path", json_object_get(add, "path"), "deletionTimestamp",
        (json_int_t)tb_clock_wall_ms(), "dataChange", changes_data, "extendedFileMetadata", true,
        "partitionValues", json_object_get(add, "partitionValues"), "size",
        json_object_get(add, "size"), "deletionVector", json_is_object(vector) ? vector : NULL);
    return tb_delta_add_line(lines, "remove", remove, err);
}

tb_status tb_delta_add_metric(json_t *info, const char *name, int64_t value, tb_error *err)
{
    return tb_json_set_take(json_object_get(info, "operationMetrics"), name,
                            json_sprintf("%" PRId64, value), err);
}

/* For a random time, so that writers who collided do not again. */
static tb_status back_off(int failures, tb_error *err)
{
    uint32_t chance;
    TB_TRY(tb_random_bytes(&chance, sizeof chance, err));
    long most_ms = failures < 7 ? 4L << failures : MAX_PAUSE_MS;
    tb_clock_sleep_ms(chance % most_ms);
    return TB_OK;
}

typedef struct committer {
    tb_delta_table *table;
    tb_delta_snapshot *snapshot;
    tb_delta_transaction *transaction;
    tb_buffer content;
    tb_buffer found;
} committer;

static tb_status date_commit(committer *self, json_t *info, int64_t now_ms, tb_error *err)
{
    if (self->snapshot->version < tb_delta_first_dated_version(self->snapshot))
        return TB_OK;
    json_auto_t *previous = NULL;
    TB_TRY(tb_delta_commit_info(self->table, self->snapshot->version, &previous, err));
    int64_t before_ms = tb_json_integer(previous, "inCommitTimestamp");
    if (before_ms >= now_ms && before_ms < INT64_MAX)
        now_ms = before_ms + 1;
    return tb_json_set_take(info, "inCommitTimestamp", json_integer(now_ms), err);
}

/* The txnId makes the content unlike that of any other attempt. The txn action's version is the
 * table's, so that a retry can tell where the first try landed. */
static tb_status compose(committer *self, tb_error *err)
{
    tb_uuid attempt;
    TB_TRY(tb_uuid_random(&attempt, err));
    json_int_t now_ms = tb_clock_wall_ms(), version = self->snapshot->version + 1;
    json_auto_t *info = json_pack("{sI ss ss s{}}", "timestamp", now_ms, "engineInfo", "Tiebeam",
                                  "txnId", attempt.text, "operationMetrics");
    json_auto_t *lines =
        json_pack("[{sO} {s{ss sI sI}}]", "commitInfo", info, "txn", "appId", self->transaction->id,
                  "version", version, "lastUpdated", now_ms);
    if (!lines)
        return tb_error_nomem(err);
    if (version > 0)
        TB_TRY(tb_json_set_take(info, "readVersion", json_integer(version - 1), err));
    TB_TRY(date_commit(self, info, now_ms, err));
    TB_TRY(self->transaction->prepare(self->transaction, self->snapshot, info, lines, err));
    self->content.size = 0;
    for (size_t i = 0; i < json_array_size(lines); i++) {
        tb_json_print(json_array_get(lines, i), &self->content);
        tb_buffer_append_byte(&self->content, '\n');
    }
    return tb_buffer_check(&self->content, err);
}

/* Gives TB_EXISTS only when the version is another writer's. A put that seems to have failed may
 * have lost only its answer, so the file itself decides. */
static tb_status put(committer *self, int64_t version, tb_error *err)
{
    const tb_volume *volume = self->table->volume;
    const char *path = tb_delta_commit_path(self->table, version);
    if (!path)
        return tb_error_nomem(err);
    tb_bytes content = tb_buffer_bytes(&self->content);
    for (int tries = 1;; tries++) {
        tb_status status = volume->calls.put_if_absent(volume->self, path, content, err);
        if (status != TB_EXISTS && status != TB_IO)
            return status;
        tb_error unread;
        if (tb_delta_read(self->table, path, &self->found, &unread) == TB_OK)
            return tb_bytes_equal(tb_buffer_bytes(&self->found), content) ? TB_OK : TB_EXISTS;
        if (tries == MAX_PUTS)
            return tb_error_wrap(err, TB_IO,
                                 "cannot tell whether version %" PRId64 " was committed", version);
        TB_TRY(back_off(tries + 4, err));
    }
}

static tb_status race(committer *self, tb_error *err)
{
    tb_delta_transaction *transaction = self->transaction;
    tb_delta_snapshot *snapshot = self->snapshot;
    for (int losses = 0; losses < MAX_LOST_RACES; losses++) {
        const json_t *done = json_object_get(snapshot->transactions, transaction->id);
        bool is_repeat = done != NULL;
        transaction->version = tb_json_integer(done, "version");
        if (done && transaction->is_repeat)
            TB_TRY(transaction->is_repeat(transaction, snapshot, transaction->version, &is_repeat,
                                          err));
        if (is_repeat)
            return TB_OK;
        TB_TRY(tb_delta_check_writable(snapshot, transaction->change, err));
        TB_TRY(compose(self, err));
        transaction->version = snapshot->version + 1;
        tb_status status = put(self, transaction->version, err);
        transaction->is_new = status == TB_OK;
        if (status != TB_EXISTS)
            return status;
        TB_TRY(back_off(losses, err));
        TB_TRY(tb_delta_catch_up(self->table, snapshot, err));
    }
    return tb_error_set(err, TB_IO, "other writers committed first %d times", MAX_LOST_RACES);
}

/* The commit stands whatever happens here. A table that wants its checkpoints' statistics as
 * structs is left to the writers that can give it that. */
static void checkpoint_if_due(tb_delta_table *table, const json_t *metadata, int64_t version)
{
    if (version == 0 || version % tb_delta_checkpoint_interval(metadata) != 0 ||
        tb_delta_property_is(metadata, "delta.checkpoint.writeStatsAsStruct", "true") ||
        tb_delta_property_is(metadata, "delta.checkpoint.writeStatsAsJson", "false"))
        return;
    tb_error err;
    if (tb_delta_checkpoint_write(table, version, &err) != TB_OK)
        tb_log(table->host, TB_LOG_WARNING,
               "version %" PRId64 " of %s is committed, but its checkpoint failed: %s", version,
               table->root, err.message);
}

tb_status tb_delta_commit(tb_delta_table *table, tb_delta_snapshot *snapshot,
                          tb_delta_transaction *transaction, tb_error *err)
{
    TB_TRY(tb_delta_check_store(table, err));
    committer self = {table, snapshot, transaction};
    tb_status status = race(&self, err);
    tb_buffer_deinit(&self.content);
    tb_buffer_deinit(&self.found);
    if (transaction->is_new)
        checkpoint_if_due(table, snapshot->metadata, transaction->version);
    return status;
}
