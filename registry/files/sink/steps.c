#include "files/sink/steps.h"

#include "common/arena_printf.h"
#include "util/random.h"

enum {
    NAME,
    PARTITION,
    LABEL,
    ROWS,
    SIZE,
    CHECKSUM,
    POSITION,
    RECEIPT_FIELDS
};

static const tb_field receipt_fields[RECEIPT_FIELDS] = {
    [NAME] = {"name", {TB_STRING}},         [PARTITION] = {"partition", {TB_STRING}},
    [LABEL] = {"label", {TB_STRING}},       [ROWS] = {"rows", {TB_BIGINT}},
    [SIZE] = {"size", {TB_BIGINT}},         [CHECKSUM] = {"checksum", {TB_BIGINT}},
    [POSITION] = {"position", {TB_BIGINT}},
};
static const tb_field receipt_pair[] = {
    {"key", {TB_STRING}},
    {"value", {TB_ROW, .field_count = RECEIPT_FIELDS, .fields = receipt_fields}},
};
const tb_type tb_receipt_type = {TB_KV, .field_count = 2, .fields = receipt_pair};

tb_status tb_receipt_name(tb_arena *arena, const char **out, tb_error *err)
{
    unsigned long long bits[2];
    TB_TRY(tb_random_bytes(bits, sizeof bits, err));
    *out = tb_arena_printf(arena, "%016llx%016llx", bits[0], bits[1]);
    return *out ? TB_OK : tb_error_nomem(err);
}

tb_status tb_receipt_emit(tb_context *ctx, const tb_target *target, const tb_receipt *receipt,
                          tb_window window, tb_error *err)
{
    const tb_value fields[RECEIPT_FIELDS] = {
        [NAME] = tb_text(receipt->name),
        [PARTITION] = tb_text(receipt->partition),
        [LABEL] = tb_text(receipt->label),
        [ROWS] = tb_integer(receipt->rows),
        [SIZE] = tb_integer(receipt->size),
        [CHECKSUM] = tb_integer(receipt->checksum),
        [POSITION] = tb_integer(receipt->position),
    };
    const tb_value pair[] = {tb_text(target->is_streaming ? receipt->label : "all"),
                             tb_nested(fields, RECEIPT_FIELDS)};
    const tb_value element = tb_nested(pair, 2);
    const tb_batch batch = {&element, NULL, 1, window.end_ms - 1, window, tb_no_pane()};
    return tb_emit_batch(ctx, 0, &batch, err);
}

bool tb_receipt_read(tb_value value, tb_arena *arena, tb_receipt *out)
{
    const tb_value *fields = value.items;
    *out = (tb_receipt){
        .name = tb_arena_copy(arena, fields[NAME].data, fields[NAME].size),
        .partition = tb_arena_copy(arena, fields[PARTITION].data, fields[PARTITION].size),
        .label = tb_arena_copy(arena, fields[LABEL].data, fields[LABEL].size),
        .rows = fields[ROWS].i64,
        .size = fields[SIZE].i64,
        .checksum = (uint32_t)fields[CHECKSUM].i64,
        .position = fields[POSITION].i64,
    };
    return out->name && out->partition && out->label;
}

static bool holds(const uint32_t *list, size_t count, uint32_t wanted)
{
    for (size_t i = 0; i < count; i++)
        if (list[i] == wanted)
            return true;
    return false;
}

tb_status tb_sink_order_fields(tb_host *host, const tb_sink_options *options, const tb_type *row,
                               uint32_t **order, tb_error *err)
{
    size_t count = options->partition_by.count;
    if (count >= row->field_count)
        return tb_error_set(err, TB_INVALID, "%s leaves no column for the files",
                            count ? "`partition_by`" : "the input");
    if (!(*order = tb_alloc(host, row->field_count, sizeof **order)))
        return tb_error_nomem(err);
    uint32_t *keys = *order + row->field_count - count;
    for (size_t i = 0; i < count; i++) {
        const char *name = options->partition_by.items[i];
        if (tb_find_field(host, row, name, &keys[i], err) != TB_OK)
            return tb_error_wrap(err, TB_INVALID, "in `partition_by`");
        if (holds(keys, i, keys[i]))
            return tb_error_set(err, TB_INVALID, "`partition_by` names '%s' twice", name);
        if (tb_kind_is_nested(row->fields[keys[i]].type.kind))
            return tb_error_set(err, TB_INVALID, "cannot partition by '%s', which is %s", name,
                                tb_type_text(host, &row->fields[keys[i]].type));
    }
    for (uint32_t i = 0, kept = 0; i < row->field_count; i++)
        if (!holds(keys, count, i))
            (*order)[kept++] = i;
    return TB_OK;
}
