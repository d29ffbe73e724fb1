/* The order of inputs that the caller names. A PTransform holds them in a map, which has none, so a
 * caller may give each an annotation "tiebeam:position:TAG" that holds a number. */
#include "expansion/builder.h"

#define KEY_FORMAT "tiebeam:position:%s"

typedef struct named_input {
    const char *tag;
    uint64_t position;
} named_input;

void tb_input_position_annotate(tb_draft *draft, Beam__PTransform *transform, const char *tag,
                                size_t position)
{
    Beam__PTransform__AnnotationsEntry entry = BEAM__PTRANSFORM__ANNOTATIONS_ENTRY__INIT;
    entry.key = tb_draft_text(draft, KEY_FORMAT, tag);
    entry.value = tb_proto_data(tb_key(tb_draft_text(draft, "%zu", position)));
    tb_draft_append(draft, transform, "annotations", tb_draft_keep(draft, &entry));
}

static uint64_t position_of(tb_draft *draft, const Beam__PTransform *given, const char *tag)
{
    const Beam__PTransform__AnnotationsEntry *entry =
        tb_proto_map_entry(TB_MAP(given, annotations), tb_draft_text(draft, KEY_FORMAT, tag));
    char text[24] = "";
    if (!entry || !entry->value.len || entry->value.len >= sizeof text)
        return UINT64_MAX;
    memcpy(text, entry->value.data, entry->value.len);
    return strtoull(text, NULL, 10);
}

/* Tags go by the numbers in them, so that a tuple's "10" follows its "9". */
static int compare_inputs(const void *first, const void *second)
{
    const named_input *a = first, *b = second;
    if (a->position != b->position)
        return a->position < b->position ? -1 : 1;
    return strverscmp(a->tag, b->tag);
}

tb_status tb_inputs_name(tb_frame *root, const Beam__PTransform *given, tb_error *err)
{
    tb_draft *draft = tb_place_draft(&root->place);
    size_t count = given->n_inputs;
    TB_TRY(tb_entry_check_input_count(root->entry, count, err));
    named_input *inputs = tb_draft_array(draft, count, sizeof *inputs);
    const char **tags = tb_draft_array(draft, count, sizeof *tags);
    if (!inputs || !tags)
        return tb_error_nomem(err);
    for (size_t i = 0; i < count; i++) {
        const char *tag = given->inputs[i]->key;
        inputs[i] = (named_input){tag, position_of(draft, given, tag)};
    }
    qsort(inputs, count, sizeof *inputs, compare_inputs);

    /* The composite keeps the order, for when it is expanded again. */
    for (size_t i = 0; i < count; i++) {
        tags[i] = inputs[i].tag;
        tb_input_position_annotate(draft, root->place.composite, tags[i], i);
    }
    return tb_entry_with_inputs(root->entry, tags, count, draft->arena, &root->entry, err);
}
