#include "streams/positions.h"

const char *const tb_rows_and_positions[] = {"input", "positions?", NULL};

static const tb_field position_fields[TB_POSITION_FIELDS] = {
    [TB_POSITION_SOURCE] = {"source", {TB_STRING}},
    [TB_POSITION_PARTITION] = {"partition", {TB_BIGINT}},
    [TB_POSITION_FIRST] = {"first", {TB_BIGINT, true}},
    [TB_POSITION_NEXT] = {"next", {TB_BIGINT}},
    [TB_POSITION_LATEST_MS] = {"latest_ms", {TB_BIGINT}},
    [TB_POSITION_WATERMARK_MS] = {"watermark_ms", {TB_BIGINT}},
    [TB_POSITION_DONE_OFFSET] = {"done_offset", {TB_BIGINT}},
    [TB_POSITION_DONE_MS] = {"done_ms", {TB_BIGINT}},
};

tb_type tb_positions_type(void)
{
    return tb_nested_type(TB_ROW, position_fields, TB_POSITION_FIELDS);
}

tb_status tb_positions_check(const tb_collection *positions, tb_error *err)
{
    if (!positions)
        return TB_OK;
    const tb_type *type = &positions->type;
    bool fits = type->kind == TB_ROW && type->field_count == TB_POSITION_FIELDS &&
                positions->window_fn.kind == TB_WINDOWS_GLOBAL;
    for (uint32_t i = 0; fits && i < TB_POSITION_FIELDS; i++)
        fits = type->fields[i].type.kind == position_fields[i].type.kind &&
               type->fields[i].type.nullable == position_fields[i].type.nullable &&
               strcmp(type->fields[i].name, position_fields[i].name) == 0;
    return fits ? TB_OK
                : tb_error_set(err, TB_INVALID,
                               "the input 'positions' must be a reader's `positions_output`, as it "
                               "came: not changed, and not put into windows");
}

void tb_position_init(tb_value fields[TB_POSITION_FIELDS], const char *source, int64_t partition,
                      int64_t next)
{
    fields[TB_POSITION_SOURCE] = tb_text(source);
    fields[TB_POSITION_PARTITION] = tb_integer(partition);
    fields[TB_POSITION_FIRST] = tb_null();
    fields[TB_POSITION_NEXT] = tb_integer(next);
    fields[TB_POSITION_LATEST_MS] = fields[TB_POSITION_WATERMARK_MS] = tb_integer(TB_TIME_MIN_MS);
    fields[TB_POSITION_DONE_OFFSET] = tb_integer(0);
    fields[TB_POSITION_DONE_MS] = tb_integer(TB_TIME_MIN_MS);
}
