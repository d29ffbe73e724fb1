/* DiscoverSchemaTransform. What a Beam schema cannot say about an option travels as Field.options,
 * which the generator of the shims reads. */
#include <inttypes.h>
#include <xxhash.h>

#include "data/python_any.h"
#include "data/schema.h"
#include "expansion/expansion.h"
#include "expansion/messages.h"
#include "plugin/options.h"
#include "proto/expansion.pb-c.h"
#include "proto/schema.pb-c.h"

static ProtobufCBinaryData atomic_value(tb_draft *draft, Beam__AtomicTypeValue *atomic)
{
    Beam__FieldValue value = BEAM__FIELD_VALUE__INIT;
    value.field_value_case = BEAM__FIELD_VALUE__FIELD_VALUE_ATOMIC_VALUE;
    value.atomic_value = atomic;
    return tb_draft_pack(draft, &value);
}

static ProtobufCBinaryData string_value(tb_draft *draft, const char *text)
{
    Beam__AtomicTypeValue atomic = BEAM__ATOMIC_TYPE_VALUE__INIT;
    atomic.value_case = BEAM__ATOMIC_TYPE_VALUE__VALUE_STRING;
    atomic.string = (char *)text;
    return atomic_value(draft, &atomic);
}

/* `owner` is a Field or a Schema. */
static void add_option(tb_draft *draft, void *owner, const char *name, tb_type type,
                       ProtobufCBinaryData value)
{
    tb_error ignored; /* With these types, only memory can run out. */
    tb_bytes field_type = {0};
    draft->failed |= tb_field_type_to_beam(&type, draft->arena, &field_type, &ignored) != TB_OK;
    Beam__Option option = BEAM__OPTION__INIT;
    option.name = (char *)name;
    option.type = tb_proto_data(field_type);
    option.value = value;
    tb_draft_append(draft, owner, "options", tb_draft_keep(draft, &option));
}

static void add_flag(tb_draft *draft, void *owner, const char *name)
{
    Beam__AtomicTypeValue atomic = BEAM__ATOMIC_TYPE_VALUE__INIT;
    atomic.value_case = BEAM__ATOMIC_TYPE_VALUE__VALUE_BOOLEAN;
    atomic.boolean = true;
    add_option(draft, owner, name, tb_scalar_type(TB_BOOLEAN), atomic_value(draft, &atomic));
}

/* `items` ends with NULL. */
static void add_strings(tb_draft *draft, void *owner, const char *name, const char *const *items)
{
    /* An ArrayTypeValue is laid out as a Row is: one repeated FieldValue. */
    Beam__Row array = BEAM__ROW__INIT;
    while (items[array.n_values])
        array.n_values++;
    array.values = tb_draft_array(draft, array.n_values, sizeof *array.values);
    if (!array.values)
        return;
    for (size_t i = 0; i < array.n_values; i++)
        array.values[i] = string_value(draft, items[i]);

    Beam__FieldValue value = BEAM__FIELD_VALUE__INIT;
    value.field_value_case = BEAM__FIELD_VALUE__FIELD_VALUE_ARRAY_VALUE;
    value.array_value = tb_draft_pack(draft, &array);
    tb_field element = {"element", tb_scalar_type(TB_STRING)};
    add_option(draft, owner, name, tb_nested_type(TB_ARRAY, &element, 1),
               tb_draft_pack(draft, &value));
}

static void describe_option(tb_draft *draft, const tb_option *option, Beam__Field *field)
{
    field->description = (char *)option->doc;
    field->n_options = 0;
    if (option->flags & TB_OPT_PATH)
        add_flag(draft, field, "tiebeam:path");
    if (option->flags & TB_OPT_SECRET)
        add_flag(draft, field, "tiebeam:secret");
    if (option->fallback)
        add_option(draft, field, "tiebeam:default", tb_scalar_type(TB_STRING),
                   string_value(draft, option->fallback));
    if (option->choices)
        add_strings(draft, field, "tiebeam:choices", option->choices);
}

/* Beam's list holds only the required inputs: Beam YAML refuses a source that lists any. */
static void describe_inputs(tb_draft *draft, const tb_entry *entry, Beam__Schema *schema,
                            Beam__SchemaTransformConfig *config)
{
    const char **optional = tb_draft_array(draft, entry->input_count + 1, sizeof *optional);
    char **required = tb_draft_array(draft, entry->input_count + 1, sizeof *required);
    size_t optional_count = 0;
    size_t required_count = 0;
    for (size_t i = 0; optional && required && i < entry->input_count; i++) {
        if (entry->input_is_optional[i])
            optional[optional_count++] = entry->input_tags[i];
        else
            required[required_count++] = (char *)entry->input_tags[i];
    }
    config->input_pcollection_names = required;
    config->n_input_pcollection_names = required_count;
    schema->n_options = 0;
    if (optional_count)
        add_strings(draft, schema, "tiebeam:optional_inputs", optional);
}

/* Python keeps one class for each schema id, descriptions included, so the id covers them too. */
static char *content_uuid(tb_draft *draft, const Beam__Schema *schema)
{
    ProtobufCBinaryData packed = tb_draft_pack(draft, schema);
    XXH128_hash_t hash = XXH3_128bits(packed.data, packed.len);
    return tb_draft_text(draft,
                         "%08" PRIx64 "-%04" PRIx64 "-8%03" PRIx64 "-8%03" PRIx64 "-%012" PRIx64,
                         hash.high64 >> 32, hash.high64 >> 16 & 0xffff, hash.high64 & 0xfff,
                         hash.low64 >> 52, hash.low64 & 0xffffffffffff);
}

/* The types that Python would force a value into: see python_any.h. */
static bool python_coerces(const tb_option *option)
{
    return option->type == TB_OPT_STRINGS || option->type == TB_OPT_BOOL ||
           option->type == TB_OPT_INT || option->type == TB_OPT_MAYBE_INT;
}

/* Makes the field a row of one Any, whose representation is the type that the field had. */
static void wrap_in_any(tb_draft *draft, const tb_option *option, Beam__Field *field)
{
    Beam__LogicalType any = BEAM__LOGICAL_TYPE__INIT;
    any.urn = TB_PYTHON_ANY_URN;
    any.representation = field->type;
    Beam__FieldType type = BEAM__FIELD_TYPE__INIT;
    type.type_info_case = BEAM__FIELD_TYPE__TYPE_INFO_LOGICAL_TYPE;
    type.logical_type = &any;

    Beam__Field only = BEAM__FIELD__INIT, *fields = &only;
    only.name = "value";
    only.type = tb_draft_pack(draft, &type);
    Beam__Schema schema = BEAM__SCHEMA__INIT;
    schema.fields = &fields;
    schema.n_fields = 1;
    schema.id = content_uuid(draft, &schema);

    Beam__RowType row = BEAM__ROW_TYPE__INIT;
    row.schema = tb_draft_pack(draft, &schema);
    type.type_info_case = BEAM__FIELD_TYPE__TYPE_INFO_ROW_TYPE;
    type.row_type = &row;
    type.nullable = !(option->flags & TB_OPT_REQUIRED);
    field->type = tb_draft_pack(draft, &type);
}

static tb_status describe(tb_draft *draft, const tb_entry *entry, bool for_python,
                          Beam__SchemaTransformConfig *out, tb_error *err)
{
    tb_type type;
    tb_bytes plain;
    TB_TRY(tb_options_schema(entry, draft->arena, &type, err));
    TB_TRY(tb_schema_to_beam(&type, draft->arena, &plain, err));
    Beam__Schema *schema = tb_proto_unpack(&beam__schema__descriptor, plain, draft->arena);
    if (!schema)
        return tb_error_nomem(err);
    for (size_t i = 0; i < entry->option_count; i++) {
        const tb_option *option = &entry->transform.options[i];
        describe_option(draft, option, schema->fields[i]);
        if (for_python && python_coerces(option))
            wrap_in_any(draft, option, schema->fields[i]);
    }
    describe_inputs(draft, entry, schema, out);
    schema->id = content_uuid(draft, schema);

    static char *outputs[] = {"output"};
    out->config_schema = tb_draft_pack(draft, schema);
    out->description = (char *)entry->transform.doc;
    out->output_pcollection_names = outputs;
    out->n_output_pcollection_names = TB_COUNT(outputs);
    return TB_OK;
}

static tb_status describe_all(tb_draft *draft, const tb_registry *registry, bool for_python,
                              Beam__DiscoverSchemaTransformResponse *out, tb_error *err)
{
    const tb_entry *entry;
    for (size_t i = 0; (entry = tb_registry_entry(registry, i)); i++) {
        Beam__SchemaTransformConfig config = BEAM__SCHEMA_TRANSFORM_CONFIG__INIT;
        TB_TRY(describe(draft, entry, for_python, &config, err));
        tb_draft_put(draft, out, "schema_transform_configs", entry->urn,
                     tb_draft_keep(draft, &config));
    }
    return tb_draft_check(draft, err);
}

void tb_discover(const tb_registry *registry, bool for_python, tb_buffer *response)
{
    tb_arena arena = {0};
    tb_draft draft = {&arena};
    tb_error err;
    Beam__DiscoverSchemaTransformResponse message = BEAM__DISCOVER_SCHEMA_TRANSFORM_RESPONSE__INIT;
    if (describe_all(&draft, registry, for_python, &message, &err) != TB_OK) {
        message.n_schema_transform_configs = 0;
        message.error = err.message;
    }
    tb_proto_append(&message, response);
    tb_arena_deinit(&arena);
}
