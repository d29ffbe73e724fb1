#include "worker/short_ids.h"

#include "data/proto.h"
#include "proto/bundle.pb-c.h"
#include "util/random.h"

typedef Beam__ProcessBundleResponse__MonitoringDataEntry data_entry;
typedef Beam__MonitoringInfosMetadataResponse__MonitoringInfoEntry info_entry;

enum {
    ID_BYTES = 40
};

tb_status tb_short_ids_init(tb_short_ids *ids, tb_error *err)
{
    *ids = (tb_short_ids){PTHREAD_MUTEX_INITIALIZER};
    /* Prism keeps one map of ids for all of a job's workers. */
    return tb_random_hex(ids->prefix, sizeof ids->prefix - 1, err);
}

void tb_short_ids_deinit(tb_short_ids *ids)
{
    tb_table_deinit(&ids->infos);
}

/* Strips `info` of its value. NULL when memory runs out. */
static data_entry *shorten_one(tb_short_ids *ids, Beam__MonitoringInfo *info, tb_arena *arena)
{
    data_entry *entry =
        tb_proto_new(&beam__process_bundle_response__monitoring_data_entry__descriptor, arena);
    if (!entry || !(entry->key = tb_arena_alloc(arena, ID_BYTES)))
        return NULL;
    entry->value = info->payload;
    info->payload = (ProtobufCBinaryData){0};
    info->start_time = NULL;
    ProtobufCBinaryData key = tb_proto_pack(info, arena);
    if (!key.data)
        return NULL;

    pthread_mutex_lock(&ids->lock);
    tb_table_entry *known = tb_table_insert(&ids->infos, tb_proto_bytes(key));
    if (known)
        snprintf(entry->key, ID_BYTES, "%s%td", ids->prefix, known - ids->infos.entries);
    pthread_mutex_unlock(&ids->lock);
    return known ? entry : NULL;
}

static bool is_element_count(const Beam__MonitoringInfo *info)
{
    return strcmp(info->urn, "beam:metric:element_count:v1") == 0 ||
           strcmp(info->urn, "beam:metric:data_channel:read_index:v1") == 0;
}

/* Both kinds of response number these two fields alike, and other fields pass through. */
static bool shorten_all(tb_short_ids *ids, tb_buffer *response, bool hide_counts, tb_arena *arena)
{
    Beam__ProcessBundleResponse *message = tb_proto_unpack(
        &beam__process_bundle_response__descriptor, tb_buffer_bytes(response), arena);
    if (!message)
        return false;
    size_t count = message->n_monitoring_infos;
    message->monitoring_data = tb_arena_array(arena, count, sizeof(data_entry *));
    if (!message->monitoring_data)
        return false;
    message->n_monitoring_data = 0;
    for (size_t i = 0; i < count; i++) {
        if (hide_counts && is_element_count(message->monitoring_infos[i]))
            continue;
        data_entry *entry = shorten_one(ids, message->monitoring_infos[i], arena);
        if (!entry)
            return false;
        message->monitoring_data[message->n_monitoring_data++] = entry;
    }
    message->n_monitoring_infos = 0;

    ProtobufCBinaryData packed = tb_proto_pack(message, arena);
    response->size = 0;
    tb_buffer_append(response, packed.data, packed.data ? packed.len : 0);
    return packed.data && !response->failed;
}

tb_status tb_short_ids_shorten(tb_short_ids *ids, tb_buffer *response, bool hide_counts,
                               tb_error *err)
{
    tb_arena arena = {0};
    bool done = !response->size || shorten_all(ids, response, hide_counts, &arena);
    tb_arena_deinit(&arena);
    return done ? TB_OK : tb_error_nomem(err);
}

/* Empty for an unknown id. Keys never move, so the result needs no lock. */
static tb_bytes info_of(tb_short_ids *ids, const char *id)
{
    tb_bytes info = {0};
    size_t skipped = strlen(ids->prefix);
    if (strncmp(id, ids->prefix, skipped) != 0)
        return info;
    size_t position = strtoull(id + skipped, NULL, 10);
    pthread_mutex_lock(&ids->lock);
    if (position < ids->infos.count)
        info = ids->infos.entries[position].key;
    pthread_mutex_unlock(&ids->lock);
    return info;
}

tb_status tb_short_ids_explain(tb_short_ids *ids,
                               const Beam__MonitoringInfosMetadataRequest *request, tb_arena *arena,
                               Beam__MonitoringInfosMetadataResponse **out, tb_error *err)
{
    Beam__MonitoringInfosMetadataResponse *response = *out =
        tb_proto_new(&beam__monitoring_infos_metadata_response__descriptor, arena);
    if (!response || !(response->monitoring_info = tb_arena_array(
                           arena, request->n_monitoring_info_id, sizeof(info_entry *))))
        return tb_error_nomem(err);
    for (size_t i = 0; i < request->n_monitoring_info_id; i++) {
        tb_bytes info = info_of(ids, request->monitoring_info_id[i]);
        if (!info.size)
            continue;
        info_entry *entry = tb_proto_new(
            &beam__monitoring_infos_metadata_response__monitoring_info_entry__descriptor, arena);
        if (!entry)
            return tb_error_nomem(err);
        entry->key = request->monitoring_info_id[i];
        entry->value = tb_proto_data(info);
        response->monitoring_info[response->n_monitoring_info++] = entry;
    }
    return TB_OK;
}
