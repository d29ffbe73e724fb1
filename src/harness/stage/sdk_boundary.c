#include "sdk_boundary.h"

#include <inttypes.h>

#include "data/inexact.h"
#include "descriptor.h"

#define PYTHON_COLLECTION_PREFIX "ref_PCollection_"
/* The tiebeam package ends a collection's name so when the Python workers have its coders. */
#define EXACT_MARK " [tiebeam:exact]"
#define SDK_VERSION_PREFIX "beam:version:sdk_base:"
#define PYTHON_REMEDY                                                                             \
    "`import tiebeam` in the pipeline's program, and give Python workers that run apart from it " \
    "the package and --beam_plugins=tiebeam"

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *collection_name(const Beam__ProcessBundleDescriptor *stage, const char *id)
{
    const Beam__ProcessBundleDescriptor__PcollectionsEntry *entry =
        tb_proto_map_entry(stage->pcollections, stage->n_pcollections, id);
    return entry && entry->value ? entry->value->unique_name : "";
}

/* Whether an environment names that SDK at Beam 2.`minor` or later. Prism shows none. */
static bool has_sdk_since(const Beam__ProcessBundleDescriptor *stage, const char *sdk, long minor)
{
    for (size_t i = 0; i < stage->n_environments; i++) {
        const Beam__Environment *environment = stage->environments[i]->value;
        for (size_t j = 0; environment && j < environment->n_capabilities; j++) {
            const char *capability = environment->capabilities[j];
            if (!starts_with(capability, SDK_VERSION_PREFIX) || !strstr(capability, sdk))
                continue;
            char *rest;
            long major = strtol(strrchr(capability, ':') + 1, &rest, 10);
            return major > 2 || (major == 2 && *rest == '.' && strtol(rest + 1, NULL, 10) >= minor);
        }
    }
    return false;
}

/* A runner may put a Flatten of its own, under new names, between a step and its sink. */
static const char *before_flatten(const Beam__ProcessBundleDescriptor *stage, const char *id)
{
    for (size_t i = 0; i < stage->n_transforms; i++) {
        const Beam__PTransform *step = stage->transforms[i]->value;
        if (step && step->spec && strcmp(step->spec->urn, "beam:transform:flatten:v1") == 0 &&
            step->n_inputs && step->n_outputs && strcmp(step->outputs[0]->value, id) == 0)
            return step->inputs[0]->value;
    }
    return id;
}

static bool is_read_by(const Beam__ProcessBundleDescriptor *stage, const char *id, const char *name)
{
    for (size_t i = 0; i < stage->n_transforms; i++) {
        const Beam__PTransform *step = stage->transforms[i]->value;
        if (step && step->n_inputs && strcmp(step->inputs[0]->value, id) == 0 &&
            strstr(step->unique_name, name))
            return true;
    }
    return false;
}

static unsigned inexact_beyond(const Beam__ProcessBundleDescriptor *stage, const char *id,
                               bool is_inbound)
{
    const char *name = collection_name(stage, id);
    if (starts_with(id, PYTHON_COLLECTION_PREFIX) && !strstr(name, EXACT_MARK))
        return has_sdk_since(stage, "beam_python", 79) ? TB_INEXACT_TINYINT : TB_INEXACT_IN_PYTHON;
    bool meets_go = is_inbound ? is_read_by(stage, id, "/" TB_FROM_GO_STEP)
                               : strstr(name, "/" TB_TO_GO_STEP) != NULL;
    return meets_go && !has_sdk_since(stage, "beam_go", 78) ? TB_INEXACT_SMALLINT : 0;
}

/* The fields belong to a coder that was loaded for this alone. */
static void forget_precision(const tb_type *type)
{
    for (uint32_t i = 0; i < type->field_count; i++) {
        tb_type *part = (tb_type *)&type->fields[i].type;
        part->precision = part->scale = 0;
        forget_precision(part);
    }
}

tb_status tb_sdk_boundary_init(tb_sdk_boundary *boundary, tb_operator *port, tb_error *err)
{
    const Beam__ProcessBundleDescriptor *stage = port->stage->descriptor;
    const Beam__PTransform *transform = port->transform;
    if (!transform->n_outputs && !transform->n_inputs)
        return TB_OK;
    boundary->is_inbound = transform->n_outputs > 0;
    const char *id = boundary->is_inbound ? transform->outputs[0]->value
                                          : before_flatten(stage, transform->inputs[0]->value);
    unsigned inexact = inexact_beyond(stage, id, boundary->is_inbound);
    if (!inexact)
        return TB_OK;
    TB_TRY(tb_operator_port_coder(port, &boundary->coder, err));
    boundary->inexact = inexact & tb_inexact_parts(&boundary->coder->type);
    forget_precision(&boundary->coder->type);
    return TB_OK;
}

static bool is_long(tb_int128 unscaled)
{
    tb_int128 limit = tb_power_of_ten(TB_PYTHON_DECIMAL_DIGITS);
    return unscaled >= limit || unscaled <= -limit;
}

/* Python pads what it has rounded with zeros. */
static tb_status check_decimal(const tb_sdk_boundary *boundary, const tb_decimal *decimal,
                               tb_error *err)
{
    tb_int128 digits = tb_decimal_unscaled(decimal);
    if (!is_long(digits))
        return TB_OK;
    while (digits % 10 == 0)
        digits /= 10;
    if (is_long(digits) == boundary->is_inbound)
        return TB_OK;
    return tb_error_set(err, TB_UNSUPPORTED,
                        "Beam's Python SDK %s this DECIMAL to %d digits. Pass it as a STRING, use "
                        "Beam 2.79 or later, or " PYTHON_REMEDY,
                        boundary->is_inbound ? "may have rounded" : "would round",
                        TB_PYTHON_DECIMAL_DIGITS);
}

static tb_status check_tinyint(const tb_sdk_boundary *boundary, int64_t number, tb_error *err)
{
    if (number >= 0)
        return TB_OK;
    if (boundary->is_inbound)
        return tb_error_set(err, TB_INVALID,
                            "Beam's Python SDK wrote %" PRId64 ", which does not fit a TINYINT. "
                            "Declare a wider type, or " PYTHON_REMEDY,
                            number + 256);
    return tb_error_set(err, TB_UNSUPPORTED,
                        "Beam's Python SDK would read the TINYINT %" PRId64 " as %" PRId64
                        ". CAST it to SMALLINT, or " PYTHON_REMEDY,
                        number, number + 256);
}

static tb_status check_value(const tb_sdk_boundary *boundary, const tb_type *type, tb_value value,
                             tb_arena *arena, tb_error *err);

static tb_status check_stream(const tb_sdk_boundary *boundary, const tb_stream *stream,
                              tb_arena *arena, tb_error *err)
{
    for (tb_bytes rest = stream->encoded; rest.size;) {
        tb_value item;
        TB_TRY(tb_coder_decode(stream->element_coder, &rest, arena, &item, err));
        TB_TRY(check_value(boundary, &stream->element_coder->type, item, arena, err));
    }
    return TB_OK;
}

static tb_status check_value(const tb_sdk_boundary *boundary, const tb_type *type, tb_value value,
                             tb_arena *arena, tb_error *err)
{
    if (value.is_null)
        return TB_OK;
    if (value.is_stream)
        return check_stream(boundary, value.stream, arena, err);
    if (type->kind == TB_TINYINT && boundary->inexact & TB_INEXACT_TINYINT)
        return check_tinyint(boundary, value.i64, err);
    if (type->kind == TB_DECIMAL && boundary->inexact & TB_INEXACT_DECIMAL)
        return check_decimal(boundary, value.decimal, err);
    for (uint32_t i = 0; type->field_count && i < value.size; i++) {
        tb_status status = check_value(boundary, tb_item_type(type, i), value.items[i], arena, err);
        if (status != TB_OK)
            return type->kind == TB_ROW
                       ? tb_error_wrap(err, status, "field '%s'", type->fields[i].name)
                       : status;
    }
    return TB_OK;
}

static tb_status check_element(const tb_sdk_boundary *boundary, tb_bytes *in, tb_arena *arena,
                               tb_error *err)
{
    tb_envelope envelope;
    tb_value element;
    tb_arena_reset(arena);
    TB_TRY(tb_envelope_decode(boundary->coder, in, arena, &envelope, err));
    TB_TRY(tb_coder_decode(boundary->coder->components[0], in, arena, &element, err));
    return check_value(boundary, &boundary->coder->type, element, arena, err);
}

tb_status tb_sdk_boundary_check(const tb_sdk_boundary *boundary, tb_bytes elements, tb_error *err)
{
    if (!boundary->inexact || !elements.size)
        return TB_OK;
    if (boundary->inexact & TB_INEXACT_SMALLINT)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "before 2.78, Beam's Go SDK encodes a SMALLINT (int16) unlike every "
                            "other SDK. Use INT (int32), or call Tiebeam through its Go shim");
    tb_arena arena = {0};
    tb_status status = TB_OK;
    while (elements.size && status == TB_OK)
        status = check_element(boundary, &elements, &arena, err);
    tb_arena_deinit(&arena);
    return status;
}
