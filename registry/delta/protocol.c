#include "delta/protocol.h"

#include <inttypes.h>

#include "delta/properties.h"

#define MAPPING_MODE "delta.columnMapping.mode"

enum {
    READER_VERSION = 3,
    WRITER_VERSION = 7
};

/* A column of type variant is refused when it is read or rewritten. */
static const char *const reader_features[] = {
    "columnMapping",       "deletionVectors", "timestampNtz",        "v2Checkpoint",
    "vacuumProtocolCheck", "variantType",     "variantType-preview", NULL};

/* Besides those. The ones that put rules on rows are refused only where a table has such a rule.
 * A change data feed needs no files of its own while whole files are added and removed. */
static const char *const writer_features[] = {"appendOnly",          "invariants",
                                              "checkConstraints",    "generatedColumns",
                                              "identityColumns",     "changeDataFeed",
                                              "allowColumnDefaults", "domainMetadata",
                                              "inCommitTimestamp",   NULL};

/* By the start of their key in a column's metadata. */
static const struct {
    const char *key, *what;
} column_rules[] = {
    {"delta.invariants", "an invariant (feature invariants)"},
    {"delta.generationExpression", "a generated value (feature generatedColumns)"},
    {"delta.identity.", "an identity (feature identityColumns)"},
    {"CURRENT_DEFAULT", "a default (feature allowColumnDefaults)"},
    {"__CHAR_VARCHAR_TYPE_STRING", "a CHAR or VARCHAR length constraint"},
};

static bool is_among(const char *const *names, const char *name)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

static tb_status check_features(const json_t *protocol, bool writes, tb_error *err)
{
    const char *role = writes ? "writer" : "reader";
    int64_t version = tb_json_integer(protocol, writes ? "minWriterVersion" : "minReaderVersion");
    if (version < 1 || version > (writes ? WRITER_VERSION : READER_VERSION))
        return tb_error_set(err, TB_UNSUPPORTED,
                            "it needs %s version %" PRId64 ", which Tiebeam does not support", role,
                            version);
    const json_t *features =
        json_object_get(protocol, writes ? "writerFeatures" : "readerFeatures");
    char unknown[512] = "";
    for (size_t i = 0; i < json_array_size(features); i++) {
        const char *name = json_string_value(json_array_get(features, i));
        if (name &&
            (is_among(reader_features, name) || (writes && is_among(writer_features, name))))
            continue;
        size_t used = strlen(unknown);
        snprintf(unknown + used, sizeof unknown - used, "%s'%s'", used ? ", " : "",
                 name ? name : "");
    }
    if (!*unknown)
        return TB_OK;
    return tb_error_set(err, TB_UNSUPPORTED,
                        "it needs the %s feature %s, which Tiebeam does not support", role,
                        unknown);
}

tb_delta_mapping tb_delta_column_mapping(const json_t *protocol, const json_t *metadata)
{
    if (tb_json_integer(protocol, "minReaderVersion") != 2 &&
        tb_json_find(json_object_get(protocol, "readerFeatures"), "columnMapping") < 0)
        return TB_DELTA_UNMAPPED;
    if (tb_delta_property_is(metadata, MAPPING_MODE, "id"))
        return TB_DELTA_BY_ID;
    return tb_delta_property_is(metadata, MAPPING_MODE, "name") ? TB_DELTA_BY_NAME
                                                                : TB_DELTA_UNMAPPED;
}

tb_status tb_delta_check_readable(const tb_delta_snapshot *snapshot, tb_error *err)
{
    const json_t *metadata = snapshot->metadata;
    TB_TRY(check_features(snapshot->protocol, false, err));
    const char *format = tb_json_text(json_object_get(metadata, "format"), "provider");
    if (format && strcmp(format, "parquet") != 0)
        return tb_error_set(err, TB_UNSUPPORTED, "its files are %s, not Parquet", format);
    const char *mode = tb_delta_property(metadata, MAPPING_MODE);
    if (mode && !tb_delta_property_is(metadata, MAPPING_MODE, "none") &&
        !tb_delta_property_is(metadata, MAPPING_MODE, "name") &&
        !tb_delta_property_is(metadata, MAPPING_MODE, "id"))
        return tb_error_set(err, TB_UNSUPPORTED, MAPPING_MODE " is the unknown '%s'", mode);
    return TB_OK;
}

/* The first key of `object` that begins with `prefix`. */
static const char *find_key(json_t *object, const char *prefix)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        if (strncmp(json_object_iter_key(at), prefix, strlen(prefix)) == 0)
            return json_object_iter_key(at);
    return NULL;
}

static tb_status check_column_rules(const json_t *type, tb_error *err)
{
    if (!json_is_object(type))
        return TB_OK;
    const json_t *fields = json_object_get(type, "fields");
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *field = json_array_get(fields, i);
        const char *name = tb_json_text(field, "name");
        for (size_t rule = 0; name && rule < TB_COUNT(column_rules); rule++)
            if (find_key(json_object_get(field, "metadata"), column_rules[rule].key))
                return tb_error_set(err, TB_UNSUPPORTED,
                                    "the column '%s' has %s, which Tiebeam cannot honour", name,
                                    column_rules[rule].what);
        TB_TRY(check_column_rules(json_object_get(field, "type"), err));
    }
    TB_TRY(check_column_rules(json_object_get(type, "elementType"), err));
    TB_TRY(check_column_rules(json_object_get(type, "keyType"), err));
    return check_column_rules(json_object_get(type, "valueType"), err);
}

static tb_status check_row_rules(const json_t *metadata, tb_error *err)
{
    const char *key = find_key(json_object_get(metadata, "configuration"), "delta.constraints.");
    if (key)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "it has the CHECK constraint %s (feature checkConstraints), which "
                            "Tiebeam cannot honour",
                            key);
    json_auto_t *schema = NULL;
    TB_TRY(tb_json_parse(tb_json_bytes(json_object_get(metadata, "schemaString")), &schema, err));
    return check_column_rules(schema, err);
}

tb_status tb_delta_check_writable(const tb_delta_snapshot *snapshot, tb_delta_change change,
                                  tb_error *err)
{
    const json_t *metadata = snapshot->metadata;
    if (snapshot->version < 0)
        return TB_OK;
    TB_TRY(check_features(snapshot->protocol, true, err));
    if (change >= TB_DELTA_COMPACT &&
        tb_delta_column_mapping(snapshot->protocol, metadata) != TB_DELTA_UNMAPPED)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "it uses column mapping (feature columnMapping), which Tiebeam reads "
                            "but does not write");
    if (change >= TB_DELTA_APPEND)
        TB_TRY(check_row_rules(metadata, err));
    if (change == TB_DELTA_OVERWRITE && tb_delta_property_is(metadata, "delta.appendOnly", "true"))
        return tb_error_set(err, TB_INVALID,
                            "delta.appendOnly is set, so it cannot be overwritten");
    return TB_OK;
}

int64_t tb_delta_first_dated_version(const tb_delta_snapshot *snapshot)
{
    const json_t *features = json_object_get(snapshot->protocol, "writerFeatures");
    if (tb_json_find(features, "inCommitTimestamp") < 0 ||
        !tb_delta_property_is(snapshot->metadata, "delta.enableInCommitTimestamps", "true"))
        return INT64_MAX;
    const char *since =
        tb_delta_property(snapshot->metadata, "delta.inCommitTimestampEnablementVersion");
    return since ? strtoll(since, NULL, 10) : 0;
}
