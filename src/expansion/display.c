/* Options as display data, which runners show beside a step. */
#include <inttypes.h>

#include "expansion/builder.h"
#include "util/utf8.h"

static void print_value(const tb_type *type, tb_value value, tb_buffer *out)
{
    if (value.is_null)
        return;
    if (type->kind == TB_STRING)
        tb_buffer_append(out, value.data, value.size);
    else if (type->kind == TB_BOOLEAN)
        tb_buffer_printf(out, "%s", value.i64 ? "true" : "false");
    else if (tb_kind_is_integer(type->kind))
        tb_buffer_printf(out, "%" PRId64, value.i64);
    else if (type->kind == TB_DOUBLE)
        tb_buffer_printf(out, "%.15g", value.f64);

    for (uint32_t i = 0; tb_kind_is_nested(type->kind) && i < value.size; i++) {
        if (i)
            tb_buffer_printf(out, "%s", type->kind == TB_MAP && i % 2 ? "=" : ", ");
        print_value(tb_item_type(type, i), value.items[i], out);
    }
}

void tb_display_options(const tb_frame *frame, Beam__PTransform *transform)
{
    tb_draft *draft = &frame->build->subgraph.draft;
    const tb_config *config = &frame->config;
    for (size_t i = 0; i < frame->entry->option_count; i++) {
        const tb_option *option = &frame->entry->transform.options[i];
        if (option->flags & TB_OPT_SECRET || config->row.items[i].is_null)
            continue;
        tb_buffer text = {0};
        print_value(&config->type.fields[i].type, config->row.items[i], &text);

        Beam__LabelledPayload payload = BEAM__LABELLED_PAYLOAD__INIT;
        payload.label = payload.key = (char *)option->name;
        payload.namespace_ = (char *)frame->entry->urn;
        payload.value_case = BEAM__LABELLED_PAYLOAD__VALUE_STRING_VALUE;
        payload.string_value = (char *)tb_draft_take(draft, &text).data;
        if (payload.string_value)
            tb_utf8_repair(payload.string_value);
        Beam__DisplayData item = BEAM__DISPLAY_DATA__INIT;
        item.urn = "beam:display_data:labelled:v1";
        item.payload = tb_draft_pack(draft, &payload);
        tb_draft_append(draft, transform, "display_data", tb_draft_keep(draft, &item));
    }
}
