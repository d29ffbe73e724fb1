/* The type of a union's output. */
#include <strings.h>

#include "rows/union/union.h"

typedef struct unifier {
    tb_graph *graph;
    bool allows_missing;
    tb_buffer column; /* The path to the one in hand, such as "items[].price". */
} unifier;

/* One for each input, or NULL where the input has no such column. */
typedef const tb_type **input_types;

static int larger(int a, int b)
{
    return a > b ? a : b;
}

static int whole_digits(const tb_type *type)
{
    static const int digits[] = {
        [TB_TINYINT] = 3, [TB_SMALLINT] = 5, [TB_INT] = 10, [TB_BIGINT] = 19};
    return type->kind == TB_DECIMAL ? type->precision - type->scale : digits[type->kind];
}

static int scale_of(const tb_type *type)
{
    return type->kind == TB_DECIMAL ? type->scale : 0;
}

static bool widen_to_decimal(const tb_type *other, const tb_type *decimal, tb_type *out)
{
    if (other->kind != TB_DECIMAL && !tb_kind_is_integer(other->kind))
        return false;
    if (!decimal->precision || (other->kind == TB_DECIMAL && !other->precision))
        return true;
    out->scale = (uint8_t)larger(scale_of(other), scale_of(decimal));
    out->precision = (uint8_t)(larger(whole_digits(other), whole_digits(decimal)) + out->scale);
    return out->precision <= TB_MAX_DECIMAL_DIGITS;
}

bool tb_widen(const tb_type *a, const tb_type *b, tb_type *out)
{
    const tb_type narrow = a->kind < b->kind ? *a : *b, wide = a->kind < b->kind ? *b : *a;
    *out = tb_scalar_type(wide.kind);
    if (wide.kind == TB_DECIMAL)
        return widen_to_decimal(&narrow, &wide, out);
    if (narrow.kind == wide.kind || (narrow.kind == TB_DATE && wide.kind == TB_TIMESTAMP))
        return true;
    if (narrow.kind < TB_TINYINT || wide.kind > TB_DOUBLE)
        return false;
    /* A FLOAT has 24 bits, and a DOUBLE 53. */
    if (narrow.kind == TB_INT && wide.kind == TB_FLOAT)
        out->kind = TB_DOUBLE;
    return narrow.kind != TB_BIGINT;
}

static bool is_numeric(tb_kind kind)
{
    return kind >= TB_TINYINT && kind <= TB_DECIMAL;
}

/* Blames the input `later`, and one from `first` on with which it has no common type. */
static tb_status refuse_types(unifier *u, input_types types, size_t first, size_t later,
                              tb_error *err)
{
    tb_graph *graph = u->graph;
    size_t earlier = first;
    tb_type unused;
    for (size_t i = later; i-- > first;)
        if (types[i] && !tb_widen(types[i], types[later], &unused))
            earlier = i;
    tb_type a = tb_nullable(*types[earlier]), b = tb_nullable(*types[later]);
    return tb_error_set(
        err, TB_INVALID,
        "column '%s' is %s in input '%s' and %s in input '%s'%s; CAST one of them with select",
        tb_buffer_text(&u->column), tb_type_text(graph->host, &a), graph->input_tags[earlier],
        tb_type_text(graph->host, &b), graph->input_tags[later],
        is_numeric(a.kind) && is_numeric(b.kind) ? ", and no type holds every value of both" : "");
}

static tb_status unify(unifier *u, input_types types, tb_type *out, tb_error *err);

static tb_status unify_within(unifier *u, const char *separator, const char *name,
                              input_types types, tb_type *out, tb_error *err)
{
    size_t size = u->column.size;
    tb_buffer_printf(&u->column, "%s%s", size ? separator : "", name);
    TB_TRY(unify(u, types, out, err));
    u->column.size = size;
    return TB_OK;
}

static tb_status unify_containers(unifier *u, input_types types, tb_type *out, tb_error *err)
{
    tb_graph *graph = u->graph;
    tb_field *fields = tb_alloc(graph->host, out->field_count, sizeof *fields);
    input_types items = tb_alloc(graph->host, graph->input_count, sizeof *items);
    if (!fields || !items)
        return tb_error_nomem(err);
    for (uint32_t field = 0; field < out->field_count; field++) {
        for (size_t i = 0; i < graph->input_count; i++)
            items[i] = types[i] ? &types[i]->fields[field].type : NULL;
        fields[field].name = out->fields[field].name;
        const char *part = out->kind == TB_ARRAY ? "[]" : field ? "[].value" : "[].key";
        TB_TRY(unify_within(u, "", part, items, &fields[field].type, err));
    }
    out->fields = fields;
    return TB_OK;
}

static uint32_t count_in_any_case(const tb_type *row, const char *name)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < row->field_count; i++)
        count += strcasecmp(row->fields[i].name, name) == 0;
    return count;
}

/* Letter case tells names apart only where one input has both. */
static void add_names(const tb_type *row, tb_field *fields, tb_type *out)
{
    for (uint32_t i = 0; i < row->field_count; i++) {
        const char *name = row->fields[i].name;
        if (tb_field_index(out, name) < 0 &&
            (count_in_any_case(out, name) == 0 || count_in_any_case(row, name) > 1))
            fields[out->field_count++].name = name;
    }
}

/* Sets `table[column * input_count + input]` for each field of one input. */
static tb_status place_fields(unifier *u, const tb_type *row, size_t input, const tb_type *out,
                              input_types table, tb_error *err)
{
    tb_graph *graph = u->graph;
    for (uint32_t i = 0; i < row->field_count; i++) {
        uint32_t column;
        if (tb_find_field(graph->host, out, row->fields[i].name, &column, err) != TB_OK)
            return tb_error_set(err, TB_INVALID,
                                "column '%s%s%s' of input '%s' matches several columns of other "
                                "inputs, which differ only in letter case; rename it with select",
                                tb_buffer_text(&u->column), u->column.size ? "." : "",
                                row->fields[i].name, graph->input_tags[input]);
        table[(size_t)column * graph->input_count + input] = &row->fields[i].type;
    }
    return TB_OK;
}

static tb_status allow_for_missing(unifier *u, input_types rows, input_types column,
                                   tb_field *field, tb_error *err)
{
    tb_graph *graph = u->graph;
    size_t holder = 0;
    while (!column[holder])
        holder++;
    for (size_t i = 0; i < graph->input_count; i++) {
        if (!rows[i] || column[i])
            continue;
        if (!u->allows_missing)
            return tb_error_set(err, TB_INVALID,
                                "column '%s%s%s' is in input '%s' but not in input '%s', and "
                                "allow_missing_columns is false",
                                tb_buffer_text(&u->column), u->column.size ? "." : "", field->name,
                                graph->input_tags[holder], graph->input_tags[i]);
        field->type.nullable = true;
    }
    return TB_OK;
}

static tb_status unify_rows(unifier *u, input_types rows, tb_type *out, tb_error *err)
{
    tb_graph *graph = u->graph;
    size_t count = graph->input_count, most = 1;
    for (size_t i = 0; i < count; i++)
        most += rows[i] ? rows[i]->field_count : 0;
    tb_field *fields = tb_alloc(graph->host, most, sizeof *fields);
    if (!fields)
        return tb_error_nomem(err);
    *out = tb_nested_type(TB_ROW, fields, 0);
    for (size_t i = 0; i < count; i++)
        if (rows[i])
            add_names(rows[i], fields, out);

    input_types table = tb_alloc(graph->host, out->field_count * count + 1, sizeof *table);
    if (!table)
        return tb_error_nomem(err);
    for (size_t i = 0; i < count; i++)
        if (rows[i])
            TB_TRY(place_fields(u, rows[i], i, out, table, err));
    for (uint32_t field = 0; field < out->field_count; field++) {
        input_types column = table + field * count;
        TB_TRY(unify_within(u, ".", fields[field].name, column, &fields[field].type, err));
        TB_TRY(allow_for_missing(u, rows, column, &fields[field], err));
    }
    return TB_OK;
}

/* A type on which all inputs agree stays as their SDK spelt it. */
static tb_status unify(unifier *u, input_types types, tb_type *out, tb_error *err)
{
    size_t first = 0;
    while (!types[first])
        first++;
    tb_type model = tb_nullable(*types[first]), widest = model;
    bool all_agree = true, nullable = false;
    for (size_t i = first; i < u->graph->input_count; i++) {
        if (!types[i])
            continue;
        tb_type type = tb_nullable(*types[i]);
        nullable |= types[i]->nullable;
        all_agree &= tb_same_type(u->graph->host, &model, &type);
        if (!tb_widen(&widest, &type, &widest))
            return refuse_types(u, types, first, i, err);
    }

    *out = all_agree || tb_kind_is_nested(model.kind) ? model : widest;
    if (!all_agree) {
        out->origin = NULL;
        if (model.kind == TB_ROW)
            TB_TRY(unify_rows(u, types, out, err));
        else if (tb_kind_is_nested(model.kind))
            TB_TRY(unify_containers(u, types, out, err));
    }
    out->nullable = nullable;
    return TB_OK;
}

tb_status tb_union_type(tb_graph *graph, bool allows_missing, tb_type *out, tb_error *err)
{
    input_types rows = tb_alloc(graph->host, graph->input_count, sizeof *rows);
    if (!rows)
        return tb_error_nomem(err);
    for (size_t i = 0; i < graph->input_count; i++)
        rows[i] = &graph->inputs[i]->type;
    unifier u = {graph, allows_missing};
    tb_status status = unify(&u, rows, out, err);
    tb_buffer_deinit(&u.column);
    return status;
}
