#include "worker/timed_flush.h"

#include <pthread.h>

#include "data/proto.h"
#include "data/windowed.h"
#include "proto/bundle.pb-c.h"
#include "util/clock.h"

enum {
    FLUSH_PERIOD_MS = 1000,
    /* Beam Python ends a chunk with the element that takes it past this. */
    PYTHON_CHUNK_BYTES = 10 << 20
};

typedef struct input {
    size_t bytes;
    size_t message_count;
    bool ends_with_full_chunk;
} input;

/* Guards the list, and every watch on it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static tb_flush_watch *watches;

void tb_flush_watch_init(tb_flush_watch *watch, const char *runner)
{
    pthread_mutex_lock(&lock);
    *watch = (tb_flush_watch){watches, runner, tb_clock_steady_ms()};
    watches = watch;
    pthread_mutex_unlock(&lock);
}

void tb_flush_watch_deinit(tb_flush_watch *watch)
{
    if (!watch->runner)
        return;
    pthread_mutex_lock(&lock);
    tb_flush_watch **at = &watches;
    while (*at != watch)
        at = &(*at)->next;
    *at = watch->next;
    pthread_mutex_unlock(&lock);
    tb_table_deinit(&watch->written);
    tb_table_deinit(&watch->runs);
    tb_arena_deinit(&watch->arena);
}

/* The runner deals the chunks out among several workers, so none can tell what it should get. */
static bool has_peers(const tb_flush_watch *watch)
{
    for (const tb_flush_watch *other = watches; other; other = other->next)
        if (other != watch && strcmp(other->runner, watch->runner) == 0)
            return true;
    return false;
}

/* A buffer's sinks are NAME/Write or NAME/Write/TAG, and its source is NAME/Read. */
static tb_bytes buffer_name(const char *port, const char *verb)
{
    const char *last = port + strlen(port);
    for (const char *at = port; (at = strstr(at, verb)); at++)
        last = at;
    return tb_bytes_of(port, (size_t)(last - port));
}

static void *find_or_add(tb_table *table, tb_bytes key, tb_arena *arena, size_t size)
{
    tb_table_entry *entry = tb_table_insert(table, key);
    if (entry && !entry->value)
        entry->value = tb_arena_array(arena, 1, size);
    return entry ? entry->value : NULL;
}

tb_status tb_flush_watch_output(tb_flush_watch *watch, const tb_elements_part *part, tb_error *err)
{
    if (!watch->runner || *part->timer_family)
        return TB_OK;
    pthread_mutex_lock(&lock);
    size_t *bytes = find_or_add(&watch->written, buffer_name(part->transform_id, "/Write"),
                                &watch->arena, sizeof *bytes);
    if (bytes)
        *bytes += part->payload.size;
    pthread_mutex_unlock(&lock);
    return bytes ? TB_OK : tb_error_nomem(err);
}

void tb_flush_check_init(tb_flush_check *check, tb_flush_watch *watch)
{
    if (!watch->runner)
        return;
    pthread_mutex_lock(&lock);
    *check = (tb_flush_check){watch};
    check->had_time_to_flush = tb_clock_steady_ms() - watch->idle_since_ms >= FLUSH_PERIOD_MS;
    pthread_mutex_unlock(&lock);
}

void tb_flush_check_deinit(tb_flush_check *check)
{
    if (!check->watch)
        return;
    pthread_mutex_lock(&lock);
    check->watch->idle_since_ms = tb_clock_steady_ms();
    pthread_mutex_unlock(&lock);
    tb_table_deinit(&check->inputs);
    tb_arena_deinit(&check->arena);
}

/* NULL if the descriptor is damaged, which the executor reports. */
static const tb_coder *source_coder(tb_flush_check *check, const char *id)
{
    tb_arena *arena = &check->arena;
    const Beam__ProcessBundleDescriptor *stage = tb_proto_unpack(
        &beam__process_bundle_descriptor__descriptor, check->descriptor->bytes, arena);
    const Beam__ProcessBundleDescriptor__TransformsEntry *source =
        stage ? tb_proto_map_entry(stage->transforms, stage->n_transforms, id) : NULL;
    const Beam__RemoteGrpcPort *port =
        source && source->value && source->value->spec
            ? tb_proto_unpack(&beam__remote_grpc_port__descriptor,
                              tb_proto_bytes(source->value->spec->payload), arena)
            : NULL;
    const tb_coder *coder;
    tb_error ignored;
    bool loaded = port && tb_coder_load(port->coder_id, tb_coder_map_lookup,
                                        &(tb_coder_map){stage->coders, stage->n_coders}, arena,
                                        &coder, &ignored) == TB_OK;
    return loaded && coder->kind == TB_CODER_WINDOWED_VALUE ? coder : NULL;
}

/* Groups are one chunk, in bytes other than those that were written. */
static bool is_grouped(const tb_coder *coder)
{
    return coder->type.kind == TB_KV && coder->type.fields[1].type.kind == TB_ITERABLE;
}

/* The size of the chunk that Python would cut from the start of `rest`; 0 if it is not full. */
static size_t measure_chunk(const tb_coder *coder, tb_scatter rest, tb_buffer *copy)
{
    tb_arena scratch = {0};
    tb_error ignored;
    size_t size = 0;
    for (size_t seen = 0, wanted = PYTHON_CHUNK_BYTES + (1 << 20);
         size <= PYTHON_CHUNK_BYTES && seen < rest.size && !copy->failed; wanted *= 2) {
        tb_scatter start = rest;
        start.size = seen = wanted < rest.size ? wanted : rest.size;
        copy->size = 0;
        tb_scatter_append_to(start, copy);
        tb_envelope envelope;
        tb_value element;
        tb_bytes in = tb_buffer_bytes(copy);
        for (size = 0; size <= PYTHON_CHUNK_BYTES; size = copy->size - in.size) {
            tb_arena_reset(&scratch);
            if (tb_envelope_decode(coder, &in, &scratch, &envelope, &ignored) != TB_OK ||
                tb_coder_decode(coder->components[0], &in, &scratch, &element, &ignored) != TB_OK)
                break;
        }
    }
    tb_arena_deinit(&scratch);
    return size > PYTHON_CHUNK_BYTES ? size : 0;
}

static tb_status ends_with_full_chunk(const tb_coder *coder, tb_scatter rest, bool *out,
                                      tb_error *err)
{
    tb_buffer copy = {0};
    tb_scatter chunk;
    for (size_t size; (size = measure_chunk(coder, rest, &copy));)
        if (!tb_scatter_take(&rest, size, &chunk))
            break;
    *out = rest.size == 0;
    tb_status status = tb_buffer_check(&copy, err);
    tb_buffer_deinit(&copy);
    return status;
}

typedef struct expectation {
    size_t bytes; /* At least this many, which are all unless Python or a peer wrote too. */
    bool is_shared;
} expectation;

static expectation expect(const tb_flush_check *check, const tb_elements_part *part)
{
    pthread_mutex_lock(&lock);
    const size_t *bytes =
        tb_table_get(&check->watch->written, buffer_name(part->transform_id, "/Read"));
    expectation expected = {bytes ? *bytes : 0, has_peers(check->watch)};
    pthread_mutex_unlock(&lock);
    return expected;
}

static bool may_have_lost(tb_flush_check *check, const tb_elements_part *part, const input *seen)
{
    if (*part->timer_family)
        return seen->message_count > 1;
    expectation expected = expect(check, part);
    if (seen->bytes == expected.bytes)
        return false;
    if (seen->message_count > 1)
        return true;
    if (!check->had_time_to_flush || expected.is_shared)
        return false;
    const tb_coder *coder = source_coder(check, part->transform_id);
    if (!coder || is_grouped(coder))
        return !seen->bytes;
    return seen->bytes < expected.bytes || seen->ends_with_full_chunk;
}

/* Whether this source has run before, and so now gets what its stage left for later. Stages that
 * read the same buffer give their sources the same id. */
static tb_status is_rerun(tb_flush_check *check, const char *source, bool *out, tb_error *err)
{
    tb_buffer key = {0};
    tb_buffer_printf(&key, "%s %s", source, check->descriptor->steps);
    pthread_mutex_lock(&lock);
    size_t *runs = key.failed ? NULL
                              : find_or_add(&check->watch->runs, tb_buffer_bytes(&key),
                                            &check->watch->arena, sizeof *runs);
    *out = runs && (*runs)++;
    pthread_mutex_unlock(&lock);
    tb_buffer_deinit(&key);
    return runs ? TB_OK : tb_error_nomem(err);
}

tb_status tb_flush_check_input(tb_flush_check *check, const tb_elements_part *part, tb_error *err)
{
    if (!check->watch)
        return TB_OK;
    const char *key = *part->timer_family ? part->timer_family : part->transform_id;
    input *seen = find_or_add(&check->inputs, tb_key(key), &check->arena, sizeof *seen);
    if (!seen)
        return tb_error_nomem(err);
    seen->bytes += part->payload.size;
    seen->message_count += part->payload.size > 0;
    if (check->had_time_to_flush && part->payload.size > PYTHON_CHUNK_BYTES &&
        !*part->timer_family && seen->bytes > expect(check, part).bytes) {
        const tb_coder *coder = source_coder(check, part->transform_id);
        if (coder && !is_grouped(coder))
            TB_TRY(ends_with_full_chunk(coder, part->payload, &seen->ends_with_full_chunk, err));
    }
    if (!part->is_last)
        return TB_OK;

    bool reruns = false;
    if (!*part->timer_family)
        TB_TRY(is_rerun(check, part->transform_id, &reruns, err));
    if (reruns ? seen->message_count <= 1 : !may_have_lost(check, part, seen))
        return TB_OK;
    return tb_error_set(err, TB_IO,
                        "FnApiRunner may have dropped part of the input '%s': its timed flush does "
                        "that when a copy takes over a second. `import tiebeam` in the pipeline's "
                        "program, which turns that flush off, or use another runner",
                        part->transform_id);
}
