#include "files/values/shape.h"

#include "common/arena_printf.h"
#include "files/values/spelling.h"
#include "files/values/types.h"

static bool is_real(tb_kind kind)
{
    return kind == TB_FLOAT || kind == TB_DOUBLE;
}

static bool is_blob(tb_kind kind)
{
    return kind == TB_STRING || kind == TB_BYTES;
}

static int whole_digits(const tb_type *type)
{
    return type->kind == TB_DECIMAL    ? type->precision - type->scale
           : type->kind == TB_TINYINT  ? 3
           : type->kind == TB_SMALLINT ? 5
           : type->kind == TB_INT      ? 10
                                       : 19;
}

/* With over 38 digits between them, each value keeps a scale of its own. */
static tb_type decimal_holding(const tb_type *a, const tb_type *b)
{
    int scale = a->scale > b->scale ? a->scale : b->scale;
    int precision = scale + (whole_digits(a) > whole_digits(b) ? whole_digits(a) : whole_digits(b));
    if ((a->kind == TB_DECIMAL && !a->precision) || (b->kind == TB_DECIMAL && !b->precision) ||
        precision > TB_MAX_DECIMAL_DIGITS)
        return tb_scalar_type(TB_DECIMAL);
    return (tb_type){TB_DECIMAL, .precision = (uint8_t)precision, .scale = (uint8_t)scale};
}

static bool may_be_double(const tb_type *type)
{
    return is_real(type->kind) || tb_kind_is_integer(type->kind) ||
           (type->precision && type->precision <= TB_DOUBLE_DECIMAL_DIGITS);
}

static bool is_moment(const tb_shape *shape)
{
    return shape->meaning == TB_MEANS_DATE || shape->meaning == TB_MEANS_INSTANT;
}

/* The type for the values of both; a kind of 0 if there is none. Readers check each long integer
 * that goes into a DOUBLE, and all bytes that go into a STRING. */
static tb_type holding(const tb_shape *x, const tb_shape *y)
{
    const tb_type *a = &x->type, *b = &y->type;
    if (is_moment(x) && is_moment(y) && a->kind != b->kind)
        return tb_scalar_type(a->kind == TB_STRING || b->kind == TB_STRING ? TB_STRING
                                                                           : TB_TIMESTAMP);
    if (is_blob(a->kind) && is_blob(b->kind))
        return tb_scalar_type(a->kind == b->kind ? a->kind : TB_STRING);
    if (x->meaning != y->meaning)
        return (tb_type){0};
    bool are_exact = (a->kind == TB_DECIMAL || tb_kind_is_integer(a->kind)) &&
                     (b->kind == TB_DECIMAL || tb_kind_is_integer(b->kind));
    if (are_exact && (a->kind == TB_DECIMAL || b->kind == TB_DECIMAL))
        return decimal_holding(a, b);
    tb_kind kind = tb_kind_holding(a->kind, b->kind);
    return (tb_type){kind || !may_be_double(a) || !may_be_double(b) ? kind : TB_DOUBLE};
}

/* A shape as its parent has it, in the file that is the parent's `source`. */
typedef struct member {
    const tb_shape *shape;
    tb_label label;
    size_t source;
    size_t first; /* The earliest member that is the same column. */
    size_t next;  /* The next that is, or 0. */
} member;

typedef struct use {
    const char *name;
    size_t member;
} use;

static int compare_uses(const void *left, const void *right)
{
    const use *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : (a->member > b->member) - (a->member < b->member);
}

/* Makes two columns one, unless a file has both. */
static void join(member *members, size_t count, size_t a, size_t b)
{
    size_t last = SIZE_MAX;
    for (size_t i = 0; a != b && i < count; i++) {
        if (members[i].first != a && members[i].first != b)
            continue;
        if (members[i].source == last)
            return;
        last = members[i].source;
    }
    for (size_t i = 0; a != b && i < count; i++)
        if (members[i].first == (a > b ? a : b))
            members[i].first = a > b ? b : a;
}

static bool join_aliases(member *members, size_t count, tb_arena *arena)
{
    size_t total = count;
    for (size_t i = 0; i < count; i++)
        total += members[i].label.alias_count;
    if (total == count)
        return true;
    use *uses = tb_arena_array(arena, total, sizeof *uses);
    if (!uses)
        return false;
    for (size_t i = 0, at = 0; i < count; i++) {
        uses[at++] = (use){members[i].label.name, i};
        for (size_t j = 0; j < members[i].label.alias_count; j++)
            uses[at++] = (use){members[i].label.aliases[j], i};
    }
    qsort(uses, total, sizeof *uses, compare_uses);
    for (size_t at = 0, end; at < total; at = end) {
        /* A name that one file gives to two things says nothing. */
        bool is_clear = true;
        for (end = at + 1; end < total && strcmp(uses[end].name, uses[at].name) == 0; end++)
            is_clear &= uses[end].member == uses[end - 1].member ||
                        members[uses[end].member].source != members[uses[end - 1].member].source;
        for (size_t i = at + 1; is_clear && i < end; i++)
            join(members, count, members[uses[at].member].first, members[uses[i].member].first);
    }
    return true;
}

static bool group(member *members, size_t count, bool are_branches, tb_arena *arena)
{
    tb_bytes *names = tb_arena_array(arena, count, sizeof *names);
    size_t *sources = tb_arena_array(arena, count, sizeof *sources);
    for (size_t i = 0; names && sources && i < count; i++) {
        members[i].label = are_branches ? members[i].shape->branch : members[i].shape->field;
        names[i] = tb_name_bytes(members[i].label.name);
        sources[i] = members[i].source;
    }
    const size_t *firsts = names && sources ? tb_columns_unite(names, sources, count, arena) : NULL;
    for (size_t i = 0; firsts && i < count; i++)
        members[i].first = firsts[i];
    if (!firsts || !join_aliases(members, count, arena))
        return false;
    for (size_t i = count; i-- > 0;) {
        member *first = &members[members[i].first];
        if (first != &members[i]) {
            members[i].next = first->next;
            first->next = i;
        }
    }
    return true;
}

static bool is_former_name(const tb_shape **seen, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < seen[i]->field.alias_count; j++)
            if (strcmp(seen[i]->field.aliases[j], name) == 0)
                return true;
    return false;
}

static const char *latest_name(const tb_shape **seen, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!is_former_name(seen, count, seen[i]->field.name))
            return seen[i]->field.name;
    return seen[0]->field.name;
}

static bool merge(const tb_shape **seen, size_t count, tb_arena *arena, tb_shape *out);

/* The children of those that are of the merged kind. Beside a union, anything else is a branch. */
static size_t list_members(const tb_shape *merged, member *members, size_t *parents)
{
    size_t total = 0;
    *parents = 0;
    for (size_t i = 0; i < merged->seen_count; i++) {
        const tb_shape *parent = merged->seen[i];
        bool is_branch = merged->is_union && !parent->is_union && parent->type.kind;
        if (!is_branch && parent->type.kind != merged->type.kind)
            continue;
        ++*parents;
        for (uint32_t j = 0; j < (is_branch ? 1 : parent->type.field_count); j++, total++)
            if (members)
                members[total] = (member){is_branch ? parent : &parent->children[j], .source = i};
    }
    return total;
}

static bool merge_children(tb_arena *arena, tb_shape *out)
{
    size_t parents, total = list_members(out, NULL, &parents), columns = 0;
    member *members = tb_arena_array(arena, total, sizeof *members);
    const tb_shape **seen = tb_arena_array(arena, total, sizeof *seen);
    if (!members || !seen ||
        !group(members, list_members(out, members, &parents), out->is_union, arena))
        return false;
    for (size_t i = 0; i < total; i++)
        columns += members[i].first == i;
    if (!(out->children = tb_arena_array(arena, columns, sizeof *out->children)))
        return false;
    for (size_t first = 0; first < total; first++) {
        if (members[first].first != first)
            continue;
        size_t count = 0;
        for (size_t at = first; count == 0 || at; at = members[at].next)
            seen[count++] = members[at].shape;
        uint32_t place = out->type.field_count++;
        tb_shape *child = &out->children[place];
        if (!merge(seen, count, arena, child))
            return false;
        child->type.nullable |= count < parents || out->is_union;
        child->field.name =
            out->is_union ? tb_arena_printf(arena, "member%u", place) : latest_name(seen, count);
        if (!child->field.name)
            return false;
        seen += count;
    }
    return true;
}

static bool refuse(tb_shape *out, const char *refusal)
{
    out->refusal = refusal;
    return refusal != NULL;
}

static bool refuse_pair(const tb_shape *a, const tb_shape *b, tb_arena *arena, tb_shape *out)
{
    bool are_scalars = !tb_kind_is_nested(a->type.kind) && !tb_kind_is_nested(b->type.kind);
    return refuse(out, tb_arena_printf(arena, "it is %s in %s, but %s in %s%s",
                                       tb_stored_phrase(a->meaning, a->type.kind), a->path,
                                       tb_stored_phrase(b->meaning, b->type.kind), b->path,
                                       are_scalars ? " (a `schema` can read both as STRING)" : ""));
}

/* Those with values decide. An empty one may only make a type of its own family wider. */
static bool merge_types(tb_arena *arena, tb_shape *out)
{
    const tb_shape *example = NULL;
    for (int are_empty = 0; are_empty < 2; are_empty++) {
        for (size_t i = 0; i < out->seen_count; i++) {
            const tb_shape *shape = out->seen[i];
            if (shape->is_empty != are_empty || (are_empty && example && shape->refusal))
                continue;
            if (shape->refusal)
                return refuse(out, tb_arena_printf(arena, "in %s %s", shape->path, shape->refusal));
            if (!shape->type.kind ||
                (are_empty && example && !tb_kind_holding(out->type.kind, shape->type.kind)))
                continue;
            tb_type type = example ? holding(out, shape) : shape->type;
            if (!type.kind && !are_empty)
                return refuse_pair(example, shape, arena, out);
            if (!type.kind)
                continue;
            out->type = (tb_type){type.kind, .precision = type.precision, .scale = type.scale};
            if (!example || shape->meaning == TB_MEANS_INSTANT)
                out->meaning = shape->meaning;
            example = example ? example : shape;
        }
    }
    return true;
}

static bool merge(const tb_shape **seen, size_t count, tb_arena *arena, tb_shape *out)
{
    *out = (tb_shape){.seen = seen, .seen_count = count};
    for (size_t i = 0; i < count; i++)
        out->is_union |= seen[i]->is_union;
    if (out->is_union)
        out->type.kind = TB_ROW;
    else if (!merge_types(arena, out))
        return false;
    for (size_t i = 0; i < count; i++)
        out->type.nullable |= seen[i]->type.nullable;
    if (out->refusal || !tb_kind_is_nested(out->type.kind))
        return true;
    if (!merge_children(arena, out))
        return false;
    for (uint32_t i = 0; i < out->type.field_count; i++) {
        const tb_shape *child = &out->children[i];
        if (child->refusal)
            return refuse(out, out->type.kind != TB_ROW
                                   ? child->refusal
                                   : tb_arena_printf(arena, "field '%s': %s", child->field.name,
                                                     child->refusal));
    }
    return true;
}

bool tb_shapes_merge(const tb_shape **rows, size_t count, tb_arena *arena, tb_shape *out)
{
    *out = (tb_shape){.type.kind = TB_ROW, .seen = rows, .seen_count = count};
    return merge_children(arena, out);
}

void tb_shape_drop_nanos(tb_shape *shape)
{
    if (shape->meaning == TB_MEANS_INSTANT)
        shape->type.kind = TB_TIMESTAMP;
    for (uint32_t i = 0; i < shape->type.field_count; i++)
        tb_shape_drop_nanos(&shape->children[i]);
}

bool tb_shape_type(const tb_shape *shape, tb_arena *arena, tb_type *out)
{
    *out =
        shape->type.kind && !shape->refusal ? shape->type : tb_nullable(tb_scalar_type(TB_STRING));
    if (!tb_kind_is_nested(out->kind))
        return true;
    tb_field *fields = tb_arena_array(arena, out->field_count, sizeof *fields);
    for (uint32_t i = 0; fields && i < out->field_count; i++) {
        fields[i].name = shape->children[i].field.name;
        if (!tb_shape_type(&shape->children[i], arena, &fields[i].type))
            return false;
    }
    out->fields = fields;
    return fields != NULL;
}
