#include "worker/dealer.h"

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
void tb_dealer_cut_portions(tb_dealer *dealer, const tb_descriptor *descriptor)
{
    tb_arena *arena = &dealer->arena;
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
    dealer->coder = coder;
    dealer->has_restrictions = descriptor->is_bounded_read && coder->type.kind == TB_KV &&
                               coder->type.fields[1].type.kind == TB_DOUBLE;
}

/* Consumes one element, and adds its work. False when `in` does not start with a whole one. */
static bool skip_element(tb_dealer *dealer, tb_bytes *in, double *work)
{
    tb_bytes after = *in;
    tb_envelope envelope;
    tb_value element;
    tb_error ignored;
    tb_arena_reset(&dealer->scratch);
    if (tb_envelope_decode(dealer->coder, &after, &dealer->scratch, &envelope, &ignored) != TB_OK ||
        tb_coder_decode(dealer->coder->components[0], &after, &dealer->scratch, &element,
                        &ignored) != TB_OK)
        return false;
    *work += (double)(in->size - after.size);
    if (dealer->has_restrictions && !element.is_null && !element.items[1].is_null)
        *work += element.items[1].f64;
    *in = after;
    return true;
}

static tb_bytes copied_bytes(const tb_dealer *dealer)
{
    size_t size = dealer->lookahead.size - dealer->lookahead_start;
    return tb_bytes_of(size ? dealer->lookahead.data + dealer->lookahead_start : NULL, size);
}

/* Starts a longer copy. False when there is no more to see, or no room. */
static bool look_further(tb_dealer *dealer)
{
    size_t seen = copied_bytes(dealer).size;
    size_t wanted = seen < PORTION_WORK ? 2 * PORTION_WORK : 2 * seen;
    tb_scatter start = dealer->rest.payload;
    if (seen == start.size || wanted > MAX_LOOKAHEAD_BYTES)
        return false;
    start.size = wanted < start.size ? wanted : start.size;
    dealer->lookahead.size = dealer->lookahead_start = 0;
    tb_scatter_append_to(start, &dealer->lookahead);
    return !dealer->lookahead.failed;
}

/* The size of the next portion. Damaged input has no boundaries, so it is dealt whole. */
static size_t measure_portion(tb_dealer *dealer, double *work)
{
    size_t size = 0;
    do {
        tb_bytes ahead = copied_bytes(dealer);
        size_t copied = ahead.size;
        *work = 0;
        while (ahead.size && *work < PORTION_WORK && skip_element(dealer, &ahead, work))
            continue;
        size = copied - ahead.size;
    } while (!size && look_further(dealer));

    if (size) {
        dealer->lookahead_start += size;
        return size;
    }
    tb_buffer_deinit(&dealer->lookahead);
    dealer->lookahead_start = 0;
    return dealer->rest.payload.size;
}

static tb_status take(tb_dealer *dealer, tb_elements_part *out, tb_error *err)
{
    if (dealer->refusal == TB_OK) {
        TB_TRY(tb_inbox_take(dealer->inbox, dealer->instruction_id, out, err));
        dealer->refusal = tb_flush_check_input(&dealer->flush_check, out, &dealer->reason);
    }
    if (dealer->refusal != TB_OK)
        *err = dealer->reason;
    return dealer->refusal;
}

tb_status tb_dealer_next(tb_dealer *dealer, tb_elements_part *out, tb_error *err)
{
    if (!dealer->coder)
        return take(dealer, out, err);
    tb_elements_part *rest = &dealer->rest;
    if (!tb_dealer_has_more(dealer) && !rest->is_last) {
        /* Other lanes ask again after a failure, which must leave nothing in hand. */
        TB_TRY(take(dealer, out, err));
        *rest = *out;
    }

    double work;
    *out = *rest;
    if (!tb_scatter_take(&rest->payload, measure_portion(dealer, &work), &out->payload))
        return tb_error_set(err, TB_INTERNAL, "a portion runs past the end of the input");
    out->is_last = rest->is_last && !tb_dealer_has_more(dealer);
    dealer->dealt_work += work;
    return TB_OK;
}

void tb_dealer_deinit(tb_dealer *dealer)
{
    tb_flush_check_deinit(&dealer->flush_check);
    tb_buffer_deinit(&dealer->lookahead);
    tb_arena_deinit(&dealer->arena);
    tb_arena_deinit(&dealer->scratch);
}
