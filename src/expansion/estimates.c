/* Size estimates, which a shim carries from one Expand call to the next. They are annotations of
 * the transform, "tiebeam:estimate:TAG" for each input or output, and hold "ROWS BYTES". */
#include <inttypes.h>

#include "expansion/builder.h"

#define KEY_FORMAT "tiebeam:estimate:%s"

void tb_estimate_receive(tb_draft *draft, const Beam__PTransform *given, const char *tag,
                         tb_node *input)
{
    const Beam__PTransform__AnnotationsEntry *entry =
        tb_proto_map_entry(TB_MAP(given, annotations), tb_draft_text(draft, KEY_FORMAT, tag));
    char text[48] = "", *middle, *end;
    if (!entry || !entry->value.len || entry->value.len >= sizeof text)
        return;
    memcpy(text, entry->value.data, entry->value.len);
    tb_estimate estimate;
    estimate.rows = strtoll(text, &middle, 10);
    estimate.bytes = strtoll(middle, &end, 10);
    if (end > middle && !*end)
        tb_node_set_estimate(input, estimate);
}

void tb_estimate_publish(tb_draft *draft, Beam__PTransform *composite, const tb_output *output)
{
    const tb_collection *collection = &output->node->collection;
    if (!collection->has_estimate)
        return;
    Beam__PTransform__AnnotationsEntry entry = BEAM__PTRANSFORM__ANNOTATIONS_ENTRY__INIT;
    entry.key = tb_draft_text(draft, KEY_FORMAT, output->tag);
    entry.value = tb_proto_data(tb_key(tb_draft_text(
        draft, "%" PRId64 " %" PRId64, collection->estimate.rows, collection->estimate.bytes)));
    tb_draft_append(draft, composite, "annotations", tb_draft_keep(draft, &entry));
}
