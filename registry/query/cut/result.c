/* The last step: the result in its order, with types and names that Beam can hold. */
#include "files/values/names.h"
#include "query/cut/cut.h"
#include "query/engine/types.h"

/* What each type becomes if Beam lacks it. No value is changed. */
static const struct {
    duckdb_type id;
    const char *sql;
} conversions[] = {
    {DUCKDB_TYPE_BOOLEAN, "BOOLEAN"},
    {DUCKDB_TYPE_TINYINT, "TINYINT"},
    {DUCKDB_TYPE_SMALLINT, "SMALLINT"},
    {DUCKDB_TYPE_INTEGER, "INTEGER"},
    {DUCKDB_TYPE_BIGINT, "BIGINT"},
    {DUCKDB_TYPE_FLOAT, "FLOAT"},
    {DUCKDB_TYPE_DOUBLE, "DOUBLE"},
    {DUCKDB_TYPE_VARCHAR, "VARCHAR"},
    {DUCKDB_TYPE_BLOB, "BLOB"},
    {DUCKDB_TYPE_DATE, "DATE"},
    {DUCKDB_TYPE_TIMESTAMP, "TIMESTAMP"},
    {DUCKDB_TYPE_TIMESTAMP_TZ, "TIMESTAMPTZ"},
    {DUCKDB_TYPE_SQLNULL, "INTEGER"},
    {DUCKDB_TYPE_UTINYINT, "SMALLINT"},
    {DUCKDB_TYPE_USMALLINT, "INTEGER"},
    {DUCKDB_TYPE_UINTEGER, "BIGINT"},
    {DUCKDB_TYPE_UBIGINT, "DECIMAL(20,0)"},
    {DUCKDB_TYPE_HUGEINT, "DECIMAL(38,0)"},
    {DUCKDB_TYPE_TIMESTAMP_S, "TIMESTAMP"},
    {DUCKDB_TYPE_TIMESTAMP_MS, "TIMESTAMP"},
    {DUCKDB_TYPE_TIMESTAMP_NS, "VARCHAR"},
    {DUCKDB_TYPE_TIMESTAMP_TZ_NS, "VARCHAR"},
    {DUCKDB_TYPE_TIME, "VARCHAR"},
    {DUCKDB_TYPE_TIME_NS, "VARCHAR"},
    {DUCKDB_TYPE_TIME_TZ, "VARCHAR"},
    {DUCKDB_TYPE_INTERVAL, "VARCHAR"},
    {DUCKDB_TYPE_UHUGEINT, "VARCHAR"},
    {DUCKDB_TYPE_BIGNUM, "VARCHAR"},
    {DUCKDB_TYPE_UUID, "VARCHAR"},
    {DUCKDB_TYPE_ENUM, "VARCHAR"},
    {DUCKDB_TYPE_BIT, "VARCHAR"},
};

/* A type to cast to, and the names of its structs' fields in the order of a walk. */
typedef struct target {
    tb_buffer sql;
    tb_buffer names;
    bool is_refused;
} target;

static void convert_take(duckdb_logical_type type, target *out);

static void convert_struct(duckdb_logical_type type, target *out)
{
    idx_t count = tb_duck.struct_type_child_count(type);
    out->is_refused |= count == 0;
    tb_buffer_printf(&out->sql, "STRUCT(");
    for (idx_t i = 0; i < count; i++) {
        char *given = tb_duck.struct_type_child_name(type, i), numbered[32];
        snprintf(numbered, sizeof numbered, "field_%zu", (size_t)i + 1);
        const char *name = given && *given ? given : numbered;
        tb_buffer_append(&out->names, name, strlen(name) + 1);
        tb_buffer_printf(&out->sql, i ? ", " : " ");
        tb_append_quoted(&out->sql, '"', name);
        tb_buffer_printf(&out->sql, " ");
        tb_duck.free(given);
        convert_take(tb_duck.struct_type_child_type(type, i), out);
    }
    tb_buffer_printf(&out->sql, ")");
}

static void convert_take(duckdb_logical_type type, target *out)
{
    duckdb_type id = tb_duck.get_type_id(type);
    size_t at = 0;
    while (at < TB_COUNT(conversions) && conversions[at].id != id)
        at++;
    if (at < TB_COUNT(conversions)) {
        tb_buffer_printf(&out->sql, "%s", conversions[at].sql);
    } else if (id == DUCKDB_TYPE_DECIMAL) {
        tb_buffer_printf(&out->sql, "DECIMAL(%d,%d)", tb_duck.decimal_width(type),
                         tb_duck.decimal_scale(type));
    } else if (id == DUCKDB_TYPE_LIST || id == DUCKDB_TYPE_ARRAY) {
        convert_take(id == DUCKDB_TYPE_LIST ? tb_duck.list_type_child_type(type)
                                            : tb_duck.array_type_child_type(type),
                     out);
        tb_buffer_printf(&out->sql, "[]");
    } else if (id == DUCKDB_TYPE_MAP) {
        tb_buffer_printf(&out->sql, "MAP(");
        convert_take(tb_duck.map_type_key_type(type), out);
        tb_buffer_printf(&out->sql, ", ");
        convert_take(tb_duck.map_type_value_type(type), out);
        tb_buffer_printf(&out->sql, ")");
    } else if (id == DUCKDB_TYPE_STRUCT) {
        convert_struct(type, out);
    } else {
        out->is_refused = true;
    }
    tb_duck.destroy_logical_type(&type);
}

static void name_fields(tb_planner *p, tb_field *fields, const tb_bytes *names, size_t count)
{
    const char **usable = tb_column_names(names, count, &p->arena);
    if (!usable)
        tb_planner_fail(p, TB_NOMEM, "out of memory");
    for (size_t i = 0; i < count; i++)
        fields[i].name = usable[i];
}

/* A carrier with real names. `*next` moves past those that it takes. */
static tb_type name_type(tb_planner *p, tb_type type, const char **next)
{
    tb_field *fields = tb_planner_alloc(p, type.field_count, sizeof *fields);
    tb_bytes *names = tb_planner_alloc(p, type.field_count, sizeof *names);
    for (uint32_t i = 0; i < type.field_count; i++) {
        if (type.kind == TB_ROW) {
            names[i] = tb_name_bytes(*next);
            *next += names[i].size + 1;
        }
        fields[i] = (tb_field){type.fields[i].name, name_type(p, type.fields[i].type, next)};
    }
    if (type.kind == TB_ROW)
        name_fields(p, fields, names, type.field_count);
    type.fields = type.field_count ? fields : NULL;
    return type;
}

/* Gives the attribute that a column is cast to, and sets its type in the result. */
static tb_attribute *convert(tb_planner *p, const tb_attribute *column, const char *name,
                             tb_type *type)
{
    const char *query = tb_format(p, "SELECT %s", column->prototype);
    duckdb_prepared_statement statement;
    tb_failure failure;
    target to = {.is_refused = strstr(column->type, "AGGREGATE_STATE") != NULL};
    if (tb_database_prepare(p->connection, query, &statement, &failure) == TB_OK)
        convert_take(tb_duck.prepared_statement_column_logical_type(statement, 0), &to);
    else
        to.is_refused = true;
    tb_duck.destroy_prepare(&statement);
    const char *sql = to.sql.failed ? NULL : tb_arena_copy(&p->arena, to.sql.data, to.sql.size);
    const char *names =
        to.names.failed ? NULL : tb_arena_copy(&p->arena, to.names.data, to.names.size);
    tb_buffer_deinit(&to.sql);
    tb_buffer_deinit(&to.names);
    if (!sql || !names)
        tb_planner_fail(p, TB_NOMEM, "out of memory");
    if (to.is_refused)
        tb_planner_fail(p, TB_UNSUPPORTED,
                        "the result's column '%s' is of type %s, which Beam lacks. CAST it, to "
                        "VARCHAR or JSON for instance",
                        name, column->type);
    tb_attribute *converted = tb_attribute_new(p, name, sql, NULL);
    *type = name_type(p, tb_attribute_carrier(p, converted), &names);
    return converted;
}

void tb_cut_plan(tb_planner *p, tb_relation result, tb_texts names)
{
    size_t count = result.columns.count;
    tb_field *fields = tb_planner_alloc(p, count, sizeof *fields);
    tb_bytes *given = tb_planner_alloc(p, count, sizeof *given);
    tb_selection casts = {0};
    for (size_t i = 0; i < count; i++) {
        const tb_attribute *column = result.columns.items[i];
        tb_attribute *converted = convert(p, column, names.items[i], &fields[i].type);
        TB_PUSH(p, &casts.made, converted);
        TB_PUSH(p, &casts.terms,
                (tb_term){tb_format(p, "CAST(%s AS %s)", column->name, converted->type),
                          .label = tb_format(p, "the result's column '%s'", names.items[i])});
        given[i] = tb_name_bytes(names.items[i]);
    }
    name_fields(p, fields, given, count);

    tb_flow flow = tb_cut(p, result.root, true);
    bool is_ordered = flow.order.count || flow.is_sorted;
    if (flow.order.count)
        tb_flow_sort(p, &flow);
    tb_flow_select(p, &flow, casts);
    tb_plan_step *last = tb_flow_close(p, &flow, casts.made).step;
    for (size_t i = 0; i < flow.branches.count; i++) {
        tb_plan_step *step = last->kind == TB_STEP_UNION ? last->inputs.items[i].step : last;
        step->row = tb_nested_type(TB_ROW, fields, count);
        step->fragment.is_result = true;
        step->fragment.is_ordered = is_ordered;
    }
}
