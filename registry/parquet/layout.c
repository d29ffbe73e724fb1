#include "parquet/layout.h"

/* A format that ends in a colon takes arguments. */
static const struct {
    const char *format;
    tb_arrow_layout layout;
} layouts[] = {
    {"n", {TB_ARROW_NULL, 0, {{TB_STRING}}}},
    {"b", {TB_ARROW_BITS, 0, {{TB_BOOLEAN}}}},
    {"c", {TB_ARROW_SIGNED, 1, {{TB_TINYINT}}}},
    {"s", {TB_ARROW_SIGNED, 2, {{TB_SMALLINT}}}},
    {"i", {TB_ARROW_SIGNED, 4, {{TB_INT}}}},
    {"l", {TB_ARROW_SIGNED, 8, {{TB_BIGINT}}}},
    {"C", {TB_ARROW_UNSIGNED, 1, {{TB_SMALLINT}}}},
    {"S", {TB_ARROW_UNSIGNED, 2, {{TB_INT}}}},
    {"I", {TB_ARROW_UNSIGNED, 4, {{TB_BIGINT}}}},
    {"L", {TB_ARROW_UNSIGNED, 8, {{TB_DECIMAL, .precision = 20}}}},
    {"e", {TB_ARROW_REAL, 2, {{TB_FLOAT}}}},
    {"f", {TB_ARROW_REAL, 4, {{TB_FLOAT}}}},
    {"g", {TB_ARROW_REAL, 8, {{TB_DOUBLE}}}},
    {"d:", {TB_ARROW_DECIMAL, 16, {{TB_DECIMAL}}}},
    {"u", {TB_ARROW_BYTES, 4, {{TB_STRING}}}},
    {"U", {TB_ARROW_BYTES, 8, {{TB_STRING}}}},
    {"vu", {TB_ARROW_BYTES_VIEW, 16, {{TB_STRING}}}},
    {"z", {TB_ARROW_BYTES, 4, {{TB_BYTES}}}},
    {"Z", {TB_ARROW_BYTES, 8, {{TB_BYTES}}}},
    {"vz", {TB_ARROW_BYTES_VIEW, 16, {{TB_BYTES}}}},
    {"w:", {TB_ARROW_FIXED_BYTES, 0, {{TB_BYTES}}}},
    {"tdD", {TB_ARROW_SIGNED, 4, TB_STORED_DATE(1)}},
    {"tdm", {TB_ARROW_SIGNED, 8, TB_STORED_DATE(86400000)}},
    {"tss:", {TB_ARROW_SIGNED, 8, TB_STORED_INSTANT(1)}},
    {"tsm:", {TB_ARROW_SIGNED, 8, TB_STORED_INSTANT(1000)}},
    {"tsu:", {TB_ARROW_SIGNED, 8, TB_STORED_INSTANT(1000000)}},
    {"tsn:", {TB_ARROW_SIGNED, 8, TB_STORED_INSTANT(1000000000)}},
    {"tts", {TB_ARROW_SIGNED, 4, TB_STORED_TIME_OF_DAY(1)}},
    {"ttm", {TB_ARROW_SIGNED, 4, TB_STORED_TIME_OF_DAY(1000)}},
    {"ttu", {TB_ARROW_SIGNED, 8, TB_STORED_TIME_OF_DAY(1000000)}},
    {"ttn", {TB_ARROW_SIGNED, 8, TB_STORED_TIME_OF_DAY(1000000000)}},
    {"tDs", {TB_ARROW_SIGNED, 8, TB_STORED_DURATION(1)}},
    {"tDm", {TB_ARROW_SIGNED, 8, TB_STORED_DURATION(1000)}},
    {"tDu", {TB_ARROW_SIGNED, 8, TB_STORED_DURATION(1000000)}},
    {"tDn", {TB_ARROW_SIGNED, 8, TB_STORED_DURATION(1000000000)}},
    {TB_ARROW_FORMAT_INT96, {TB_ARROW_INT96, 12, TB_STORED_INSTANT(1000000000)}},
    {TB_ARROW_FORMAT_INTERVAL, {TB_ARROW_FIXED_BYTES, 12, {{TB_STRING}, TB_MEANS_INTERVAL}}},
    {TB_ARROW_FORMAT_UUID, {TB_ARROW_FIXED_BYTES, 16, {{TB_BYTES}, TB_MEANS_UUID}}},
    {"+l", {TB_ARROW_LIST, 4, {{TB_ARRAY}}}},
    {"+L", {TB_ARROW_LIST, 8, {{TB_ARRAY}}}},
    {"+w:", {TB_ARROW_FIXED_LIST, 0, {{TB_ARRAY}}}},
    {"+m", {TB_ARROW_MAP, 4, {{TB_MAP}}}},
    {"+s", {TB_ARROW_STRUCT, 0, {{TB_ROW}}}},
};

/* "precision,scale" and perhaps ",bits". */
static tb_arrow_layout with_precision(tb_arrow_layout layout, const char *arguments)
{
    char *rest;
    long precision = strtol(arguments, &rest, 10);
    long scale = *rest ? strtol(rest + 1, &rest, 10) : -1;
    layout.width = *rest ? strtol(rest + 1, NULL, 10) / 8 : layout.width;
    if (precision < 1 || scale < 0 || scale > precision)
        return (tb_arrow_layout){0};
    layout.stored = tb_stored_decimal(precision, (int32_t)scale);
    return layout;
}

tb_arrow_layout tb_arrow_layout_of(const char *format)
{
    size_t size = strcspn(format, ":");
    size += format[size] == ':';
    for (size_t i = 0; i < TB_COUNT(layouts); i++) {
        if (strlen(layouts[i].format) != size || strncmp(layouts[i].format, format, size) != 0)
            continue;
        tb_arrow_layout layout = layouts[i].layout;
        if (!layout.width &&
            (layout.form == TB_ARROW_FIXED_BYTES || layout.form == TB_ARROW_FIXED_LIST))
            layout.width = strtol(format + size, NULL, 10);
        return layout.form == TB_ARROW_DECIMAL ? with_precision(layout, format + size) : layout;
    }
    return (tb_arrow_layout){0};
}

static int32_t take_int32(const char **at)
{
    int32_t number;
    memcpy(&number, *at, sizeof number);
    *at += sizeof number;
    return number;
}

static tb_bytes take_sized(const char **at)
{
    size_t size = (size_t)take_int32(at);
    *at += size;
    return tb_bytes_of(*at - size, size);
}

/* Metadata is a count of pairs, then each key and value after its size. */
tb_bytes tb_arrow_field_id(const tb_arrow_schema *field)
{
    const char *at = field->metadata;
    for (int32_t pairs = at ? take_int32(&at) : 0; pairs > 0; pairs--) {
        tb_bytes key = take_sized(&at);
        tb_bytes value = take_sized(&at);
        if (tb_bytes_equal(key, tb_value_bytes(tb_text("PARQUET:field_id"))))
            return value;
    }
    return (tb_bytes){0};
}
