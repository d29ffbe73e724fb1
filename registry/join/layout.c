#include "join/layout.h"

#include "common/key.h"

static bool is_real(tb_kind kind)
{
    return kind == TB_FLOAT || kind == TB_DOUBLE;
}

static bool are_comparable(const tb_type *a, const tb_type *b)
{
    if (tb_kind_is_integer(a->kind) && tb_kind_is_integer(b->kind))
        return true;
    if (is_real(a->kind) && is_real(b->kind))
        return true;
    if (a->kind != b->kind || a->field_count != b->field_count)
        return false;
    for (uint32_t i = 0; i < a->field_count; i++)
        if (!are_comparable(&a->fields[i].type, &b->fields[i].type))
            return false;
    return true;
}

/* Widens `type` to hold the values of a comparable one too. */
static tb_status widen(tb_host *host, tb_type *type, const tb_type *other, tb_error *err)
{
    type->nullable |= other->nullable;
    /* Another SDK's spelling may be narrower than the other side's, as milliseconds are. */
    type->origin = NULL;
    if (other->kind > type->kind)
        type->kind = other->kind;
    if (!other->precision || type->scale != other->scale)
        type->precision = type->scale = 0;
    else if (type->precision && other->precision > type->precision)
        type->precision = other->precision;
    if (!type->field_count)
        return TB_OK;

    tb_field *fields = tb_alloc(host, type->field_count, sizeof *fields);
    if (!fields)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < type->field_count; i++) {
        fields[i] = type->fields[i];
        TB_TRY(widen(host, &fields[i].type, &other->fields[i].type, err));
    }
    type->fields = fields;
    return TB_OK;
}

static tb_status check_key_options(const tb_join_options *options, tb_error *err)
{
    size_t left = options->left_on.count;
    size_t right = options->right_on.count;
    if (options->on.count && (left || right))
        return tb_error_set(err, TB_INVALID, "give either on, or left_on and right_on, not both");
    if (!options->on.count && !left && !right)
        return tb_error_set(err, TB_INVALID, "name the keys with on, or with left_on and right_on");
    if (left != right)
        return tb_error_set(err, TB_INVALID,
                            "left_on names %zu keys and right_on names %zu; they must pair up",
                            left, right);
    return TB_OK;
}

static tb_status find_keys(tb_join_layout *layout, tb_host *host, int which, tb_error *err)
{
    const tb_join_options *options = layout->options;
    tb_exchange_side *side = &layout->exchange.sides[which];
    const char *name = tb_side_name(which);
    if (side->row.kind != TB_ROW)
        return tb_error_set(err, TB_INVALID, "the %s input must be rows with a schema, not %s",
                            name, tb_type_text(host, &side->row));
    tb_strings own = which == TB_LEFT ? options->left_on : options->right_on;
    tb_strings names = options->on.count ? options->on : own;
    layout->exchange.key_count = names.count;
    side->keys = tb_alloc(host, names.count, sizeof *side->keys);
    side->is_key = tb_alloc(host, side->row.field_count + TB_STAMP_COUNT, sizeof *side->is_key);
    if (!side->keys || !side->is_key)
        return tb_error_nomem(err);

    for (size_t i = 0; i < names.count; i++) {
        if (tb_find_field(host, &side->row, names.items[i], &side->keys[i], err) != TB_OK)
            return tb_error_wrap(err, TB_INVALID, "the %s input", name);
        if (options->on.count && side->is_key[side->keys[i]])
            return tb_error_set(err, TB_INVALID, "on names %s twice", names.items[i]);
        side->is_key[side->keys[i]] = true;
    }
    return TB_OK;
}

static const tb_field *key_field(const tb_join_layout *layout, int side, size_t key)
{
    return &layout->exchange.sides[side].row.fields[layout->exchange.sides[side].keys[key]];
}

static tb_status check_key_types(const tb_join_layout *layout, tb_host *host, tb_error *err)
{
    for (size_t i = 0; i < layout->exchange.key_count; i++) {
        const tb_field *left = key_field(layout, TB_LEFT, i);
        const tb_field *right = key_field(layout, TB_RIGHT, i);
        if (!are_comparable(&left->type, &right->type))
            return tb_error_set(err, TB_INVALID,
                                "cannot compare the left key %s (%s) with the right key %s (%s); "
                                "CAST one of them in a select first",
                                left->name, tb_type_text(host, &left->type), right->name,
                                tb_type_text(host, &right->type));
        if (!tb_key_supports(&left->type))
            return tb_error_set(err, TB_INVALID,
                                "%s cannot be a key: it holds a MAP, whose entries have no order",
                                left->name);
    }
    return TB_OK;
}

/* A key named by `on` appears once, and comes from whichever side every output row has. */
static tb_status add_shared_key(tb_join_layout *layout, tb_host *host, size_t key, tb_field *fields,
                                tb_error *err)
{
    bool from_right = layout->exchange.sides[TB_RIGHT].keeps_unmatched;
    bool from_left = !from_right || layout->exchange.sides[TB_LEFT].keeps_unmatched;
    const tb_type *right_type = &key_field(layout, TB_RIGHT, key)->type;
    layout->sources[key] = (tb_join_source){{
        from_left ? (int32_t)layout->exchange.sides[TB_LEFT].keys[key] : -1,
        from_right ? (int32_t)layout->exchange.sides[TB_RIGHT].keys[key] : -1,
    }};
    layout->output.field_count++;
    fields[key] = *key_field(layout, TB_LEFT, key);
    if (!from_left)
        fields[key].type = *right_type;
    return from_left && from_right ? widen(host, &fields[key].type, right_type, err) : TB_OK;
}

static tb_status rename_clash(const tb_join_layout *layout, tb_host *host, tb_field *field,
                              tb_error *err)
{
    const tb_type *right = &layout->exchange.sides[TB_RIGHT].row;
    const char *prefix = layout->options->right_prefix, *suffix = layout->options->right_suffix;
    suffix = suffix ? suffix : prefix ? "" : "_right";
    prefix = prefix ? prefix : "";
    for (bool clashes = tb_field_index(&layout->output, field->name) >= 0; clashes;) {
        if (!*prefix && !*suffix)
            return tb_error_set(err, TB_INVALID,
                                "both inputs have a field '%s'; give right_prefix or right_suffix "
                                "some text, or rename one in a select first",
                                field->name);
        size_t size = strlen(prefix) + strlen(field->name) + strlen(suffix) + 1;
        char *name = tb_alloc(host, size, 1);
        if (!name)
            return tb_error_nomem(err);
        snprintf(name, size, "%s%s%s", prefix, field->name, suffix);
        field->name = name;
        clashes = tb_field_index(&layout->output, name) >= 0 || tb_field_index(right, name) >= 0;
    }
    return TB_OK;
}

static tb_status add_fields(tb_join_layout *layout, tb_host *host, int which, tb_field *fields,
                            tb_error *err)
{
    const tb_exchange_side *side = &layout->exchange.sides[which];
    for (uint32_t i = 0; i < side->row.field_count && !side->keys_only; i++) {
        if (layout->options->on.count && side->is_key[i])
            continue;
        tb_field field = side->row.fields[i];
        field.type.nullable |= layout->exchange.sides[!which].keeps_unmatched;
        TB_TRY(rename_clash(layout, host, &field, err));
        tb_join_source source = {{-1, -1}};
        source.field[which] = (int32_t)i;
        layout->sources[layout->output.field_count] = source;
        fields[layout->output.field_count++] = field;
    }
    return TB_OK;
}

static tb_status describe_output(tb_join_layout *layout, tb_host *host, tb_error *err)
{
    size_t most =
        layout->exchange.sides[0].row.field_count + layout->exchange.sides[1].row.field_count;
    tb_field *fields = tb_alloc(host, most, sizeof *fields);
    layout->sources = tb_alloc(host, most + TB_STAMP_COUNT, sizeof *layout->sources);
    if (!fields || !layout->sources)
        return tb_error_nomem(err);
    layout->output = tb_nested_type(TB_ROW, fields, 0);
    for (size_t key = 0; key < layout->options->on.count; key++)
        TB_TRY(add_shared_key(layout, host, key, fields, err));
    TB_TRY(add_fields(layout, host, TB_LEFT, fields, err));
    TB_TRY(add_fields(layout, host, TB_RIGHT, fields, err));
    layout->source_count = layout->output.field_count;
    return TB_OK;
}

tb_status tb_join_layout_init(tb_join_layout *layout, tb_host *host, const tb_join_options *options,
                              const tb_type rows[2], tb_error *err)
{
    uint32_t type = options->type == TB_JOIN_OUTER ? TB_JOIN_FULL : options->type;
    *layout = (tb_join_layout){options, {"join", options->exchange}};
    layout->exchange.sides[TB_LEFT] = (tb_exchange_side){
        .row = rows[TB_LEFT],
        .keeps_unmatched = type == TB_JOIN_LEFT || type == TB_JOIN_FULL || type == TB_JOIN_ANTI,
        .keeps_matched = type == TB_JOIN_SEMI,
    };
    layout->exchange.sides[TB_RIGHT] = (tb_exchange_side){
        .row = rows[TB_RIGHT],
        .keeps_unmatched = type == TB_JOIN_RIGHT || type == TB_JOIN_FULL,
        .keys_only = type == TB_JOIN_SEMI || type == TB_JOIN_ANTI,
    };
    TB_TRY(check_key_options(options, err));
    TB_TRY(find_keys(layout, host, TB_LEFT, err));
    TB_TRY(find_keys(layout, host, TB_RIGHT, err));
    TB_TRY(check_key_types(layout, host, err));

    tb_kind kind = key_field(layout, TB_LEFT, 0)->type.kind;
    layout->exchange.integer_key =
        layout->exchange.key_count == 1 &&
        (tb_kind_is_integer(kind) || kind == TB_DATE || kind == TB_TIMESTAMP || kind == TB_BOOLEAN);
    return describe_output(layout, host, err);
}

tb_status tb_join_layout_stamp(tb_join_layout *layout, tb_host *host, int side, tb_error *err)
{
    tb_type *row = &layout->exchange.sides[side].row;
    tb_field *fields = tb_alloc(host, row->field_count + TB_STAMP_COUNT, sizeof *fields);
    if (!fields)
        return tb_error_nomem(err);
    memcpy(fields, row->fields, row->field_count * sizeof *fields);
    for (uint32_t i = row->field_count; i < row->field_count + TB_STAMP_COUNT; i++) {
        fields[i] = (tb_field){"stamp", tb_scalar_type(TB_BIGINT)};
        tb_join_source source = {{-1, -1}};
        source.field[side] = (int32_t)i;
        layout->sources[layout->source_count++] = source;
    }
    *row = tb_nested_type(TB_ROW, fields, row->field_count + TB_STAMP_COUNT);
    return TB_OK;
}
