#include "worker/descriptors.h"

#include "proto/bundle.pb-c.h"
#include "proto/control.pb-c.h"
#include "rpc/methods.h"
#include "stage/urns.h"

enum {
    FETCH_TIMEOUT_MS = 120000
};

static const char *url_of(const Beam__ApiServiceDescriptor *service)
{
    return service && *service->url ? service->url : NULL;
}

static bool is_port(const Beam__FunctionSpec *spec)
{
    return spec && (strcmp(spec->urn, TB_SOURCE_URN) == 0 || strcmp(spec->urn, TB_SINK_URN) == 0);
}

static tb_status note_data_address(const char *address, tb_descriptor *out, tb_error *err)
{
    if (address && out->data_address && strcmp(address, out->data_address) != 0)
        return tb_error_set(err, TB_UNSUPPORTED, "one stage names two data services, %s and %s",
                            out->data_address, address);
    if (address)
        out->data_address = address;
    return TB_OK;
}

static bool is_bounded_read(const Beam__ProcessBundleDescriptor *message)
{
    for (size_t i = 0; i < message->n_pcollections; i++) {
        const Beam__PCollection *collection = message->pcollections[i]->value;
        if (collection && collection->is_bounded == BEAM__IS_BOUNDED__ENUM__UNBOUNDED)
            return false;
    }
    for (size_t i = 0; i < message->n_transforms; i++) {
        const Beam__PTransform *transform = message->transforms[i]->value;
        if (transform && transform->spec && strcmp(transform->spec->urn, TB_SPLITTABLE_URN) == 0)
            return true;
    }
    return false;
}

/* The addresses point into `message` and `scratch`. */
static tb_status summarise(const Beam__ProcessBundleDescriptor *message, tb_arena *scratch,
                           tb_descriptor *out, tb_buffer *steps, tb_error *err)
{
    out->is_bounded_read = is_bounded_read(message);
    out->state_address = url_of(message->state_api_service_descriptor);
    for (size_t i = 0; i < message->n_transforms; i++) {
        const Beam__PTransform *transform = message->transforms[i]->value;
        if (transform && is_port(transform->spec)) {
            const Beam__RemoteGrpcPort *port =
                tb_proto_unpack(&beam__remote_grpc_port__descriptor,
                                tb_proto_bytes(transform->spec->payload), scratch);
            TB_TRY(note_data_address(port ? url_of(port->api_service_descriptor) : NULL, out, err));
        } else if (transform) {
            tb_buffer_printf(steps, "%s%s", steps->size ? ", " : "", transform->unique_name);
        }
    }
    TB_TRY(note_data_address(url_of(message->timer_api_service_descriptor), out, err));
    return tb_buffer_check(steps, err);
}

static bool keep_text(tb_arena *arena, const char **text)
{
    return !*text || (*text = tb_arena_strdup(arena, *text));
}

static tb_status store(tb_descriptors *cache, const char *id, tb_descriptor found, tb_error *err)
{
    tb_arena *arena = &cache->arena;
    pthread_mutex_lock(&cache->lock);
    tb_table_entry *entry = tb_table_insert(&cache->by_id, tb_key(id));
    tb_descriptor *copy = entry && !entry->value ? tb_arena_alloc(arena, sizeof *copy) : NULL;
    if (copy && (found.bytes.data = tb_arena_copy(arena, found.bytes.data, found.bytes.size)) &&
        keep_text(arena, &found.data_address) && keep_text(arena, &found.state_address) &&
        keep_text(arena, &found.steps)) {
        *copy = found;
        entry->value = copy;
    }
    bool is_stored = entry && entry->value;
    pthread_mutex_unlock(&cache->lock);
    return is_stored ? TB_OK : tb_error_nomem(err);
}

/* Under its own id, when `id` is NULL. */
static tb_status add(tb_descriptors *cache, const char *id, tb_bytes bytes, tb_error *err)
{
    tb_arena scratch = {0};
    tb_buffer steps = {0};
    tb_descriptor found = {bytes};
    const Beam__ProcessBundleDescriptor *message =
        tb_proto_unpack(&beam__process_bundle_descriptor__descriptor, bytes, &scratch);
    tb_status status = message ? summarise(message, &scratch, &found, &steps, err)
                               : tb_error_set(err, TB_INVALID, "malformed ProcessBundleDescriptor");
    found.steps = tb_buffer_text(&steps);
    if (status == TB_OK)
        status = store(cache, id ? id : message->id, found, err);
    tb_buffer_deinit(&steps);
    tb_arena_deinit(&scratch);
    return status;
}

tb_status tb_descriptors_add(tb_descriptors *cache, tb_bytes bytes, tb_error *err)
{
    return add(cache, NULL, bytes, err);
}

const tb_descriptor *tb_descriptors_find(tb_descriptors *cache, const char *id)
{
    pthread_mutex_lock(&cache->lock);
    const tb_descriptor *descriptor = tb_table_get(&cache->by_id, tb_key(id));
    pthread_mutex_unlock(&cache->lock);
    return descriptor;
}

tb_status tb_descriptors_get(tb_descriptors *cache, tb_rpc_channel *control, const char *id,
                             const tb_descriptor **out, tb_error *err)
{
    if ((*out = tb_descriptors_find(cache, id)))
        return TB_OK;
    Beam__GetProcessBundleDescriptorRequest request =
        BEAM__GET_PROCESS_BUNDLE_DESCRIPTOR_REQUEST__INIT;
    request.process_bundle_descriptor_id = (char *)id;
    tb_buffer response = {0};
    tb_status status =
        tb_rpc_unary(control, TB_METHOD_GET_DESCRIPTOR, &request, FETCH_TIMEOUT_MS, &response, err);
    if (status == TB_OK)
        status = add(cache, id, tb_buffer_bytes(&response), err);
    tb_buffer_deinit(&response);
    *out = tb_descriptors_find(cache, id);
    return status == TB_OK ? TB_OK : tb_error_wrap(err, status, "fetching stage '%s'", id);
}

void tb_descriptors_deinit(tb_descriptors *cache)
{
    tb_table_deinit(&cache->by_id);
    tb_arena_deinit(&cache->arena);
}
