#include "worker/dispatcher.h"

#include "data/proto.h"
#include "data/windowed.h"
#include "proto/bundle.pb-c.h"
#include "stage/urns.h"

enum {
    /* Stays in the processor's cache, and is far more work than asking for it. */
    PORTION_WORK = 256 << 10,
    /* Rather than copy a larger element to find its end, deal all that is left with it. */
    MAX_LOOKAHEAD_BYTES = 32 << 20
};

static bool has_urn(const Beam__PTransform *transform, const char *urn)
{
    return strcmp(transform->spec->urn, urn) == 0;
}

static bool ties_elements_together(const Beam__PTransform *transform, tb_arena *arena)
{
    if (!has_urn(transform, TB_PARDO_URN) && !has_urn(transform, TB_SPLITTABLE_URN))
        return false;
    const Beam__ParDoPayload *payload = tb_proto_unpack(
        &beam__par_do_payload__descriptor, tb_proto_bytes(transform->spec->payload), arena);
    return !payload || payload->n_state_specs || payload->n_timer_family_specs ||
           payload->requests_finalization;
}

/* NULL when the elements cannot run apart. */
static const Beam__PTransform *only_source(const Beam__ProcessBundleDescriptor *stage,
                                           tb_arena *arena)
{
    const Beam__PTransform *source = NULL;
    for (size_t i = 0; i < stage->n_transforms; i++) {
        const Beam__PTransform *transform = stage->transforms[i]->value;
        if (!transform || !transform->spec || ties_elements_together(transform, arena))
            return NULL;
        if (!has_urn(transform, TB_SOURCE_URN))
            continue;
        if (source)
            return NULL;
        source = transform;
    }
    return source;
}

/* Whatever is wrong with a descriptor is left for the executor to report. */
void tb_dispatcher_cut_portions(tb_dispatcher *dispatcher, const tb_descriptor *descriptor)
{
    tb_arena *arena = &dispatcher->arena;
    const Beam__ProcessBundleDescriptor *stage =
        tb_proto_unpack(&beam__process_bundle_descriptor__descriptor, descriptor->bytes, arena);
    const Beam__PTransform *source = stage ? only_source(stage, arena) : NULL;
    const Beam__RemoteGrpcPort *port =
        source ? tb_proto_unpack(&beam__remote_grpc_port__descriptor,
                                 tb_proto_bytes(source->spec->payload), arena)
               : NULL;
    const tb_coder *coder;
    tb_error ignored;
    if (!port ||
        tb_coder_load(port->coder_id, tb_coder_map_lookup,
                      &(tb_coder_map){stage->coders, stage->n_coders}, arena, &coder,
                      &ignored) != TB_OK ||
        coder->kind != TB_CODER_WINDOWED_VALUE)
        return;
    dispatcher->coder = coder;
    dispatcher->has_restrictions = descriptor->is_bounded_read && coder->type.kind == TB_KV &&
                                   coder->type.fields[1].type.kind == TB_DOUBLE;
}

/* Consumes one element, and adds its work. False when `in` does not start with a whole one. */
static bool skip_element(tb_dispatcher *dispatcher, tb_bytes *in, double *work)
{
    tb_bytes after = *in;
    tb_envelope envelope;
    tb_value element;
    tb_error ignored;
    tb_arena_reset(&dispatcher->scratch);
    if (tb_envelope_decode(dispatcher->coder, &after, &dispatcher->scratch, &envelope, &ignored) !=
            TB_OK ||
        tb_coder_decode(dispatcher->coder->components[0], &after, &dispatcher->scratch, &element,
                        &ignored) != TB_OK)
        return false;
    tb_bytes encoded = tb_bytes_of(in->data, in->size - after.size);
    *work += (double)encoded.size;
    if (dispatcher->stash)
        *work += (double)tb_stash_file_referred_bytes(dispatcher->stash, encoded);
    if (dispatcher->has_restrictions && !element.is_null && !element.items[1].is_null)
        *work += element.items[1].f64;
    *in = after;
    return true;
}

static tb_bytes copied_bytes(const tb_dispatcher *dispatcher)
{
    size_t size = dispatcher->lookahead.size - dispatcher->lookahead_start;
    return tb_bytes_of(size ? dispatcher->lookahead.data + dispatcher->lookahead_start : NULL,
                       size);
}

/* Starts a longer copy. False when there is no more to see, or no room. */
static bool look_further(tb_dispatcher *dispatcher)
{
    size_t seen = copied_bytes(dispatcher).size;
    size_t wanted = seen < PORTION_WORK ? 2 * PORTION_WORK : 2 * seen;
    tb_scatter start = dispatcher->rest.payload;
    if (seen == start.size || wanted > MAX_LOOKAHEAD_BYTES)
        return false;
    start.size = wanted < start.size ? wanted : start.size;
    dispatcher->lookahead.size = dispatcher->lookahead_start = 0;
    tb_scatter_append_to(start, &dispatcher->lookahead);
    return !dispatcher->lookahead.failed;
}

/* The size of the next portion. Damaged input has no boundaries, so it is passed on whole. */
static size_t measure_portion(tb_dispatcher *dispatcher, double *work)
{
    size_t size = 0;
    do {
        tb_bytes ahead = copied_bytes(dispatcher);
        size_t copied = ahead.size;
        *work = 0;
        while (ahead.size && *work < PORTION_WORK && skip_element(dispatcher, &ahead, work))
            continue;
        size = copied - ahead.size;
    } while (!size && look_further(dispatcher));

    if (size) {
        dispatcher->lookahead_start += size;
        return size;
    }
    tb_buffer_deinit(&dispatcher->lookahead);
    dispatcher->lookahead_start = 0;
    return dispatcher->rest.payload.size;
}

static tb_status take(tb_dispatcher *dispatcher, tb_elements_part *out, tb_error *err)
{
    if (dispatcher->refusal == TB_OK) {
        TB_TRY(tb_inbox_take(dispatcher->inbox, dispatcher->instruction_id, out, err));
        dispatcher->refusal =
            tb_flush_check_input(&dispatcher->flush_check, out, &dispatcher->reason);
    }
    if (dispatcher->refusal != TB_OK)
        *err = dispatcher->reason;
    return dispatcher->refusal;
}

tb_status tb_dispatcher_next(tb_dispatcher *dispatcher, tb_elements_part *out, tb_error *err)
{
    if (!dispatcher->coder)
        return take(dispatcher, out, err);
    tb_elements_part *rest = &dispatcher->rest;
    if (!tb_dispatcher_has_more(dispatcher) && !rest->is_last) {
        /* Other lanes ask again after a failure, which must leave nothing in hand. */
        TB_TRY(take(dispatcher, out, err));
        *rest = *out;
    }

    double work;
    *out = *rest;
    if (!tb_scatter_take(&rest->payload, measure_portion(dispatcher, &work), &out->payload))
        return tb_error_set(err, TB_INTERNAL, "a portion runs past the end of the input");
    out->is_last = rest->is_last && !tb_dispatcher_has_more(dispatcher);
    dispatcher->dispatched_work += work;
    return TB_OK;
}

void tb_dispatcher_deinit(tb_dispatcher *dispatcher)
{
    tb_flush_check_deinit(&dispatcher->flush_check);
    tb_buffer_deinit(&dispatcher->lookahead);
    tb_arena_deinit(&dispatcher->arena);
    tb_arena_deinit(&dispatcher->scratch);
}
