#include "query/plan/catalog.h"

#include <strings.h>

#include "query/engine/functions.h"
#include "query/engine/gate.h"
#include "query/engine/types.h"
#include "query/plan/lexer.h"
#include "query/plan/parameters.h"
#include "query/plan/script.h"
#include "query/steps/fragment.h"

enum {
    /* DuckDB orders joins by size, and a table of unknown size is more likely large than small. */
    UNKNOWN_ROWS = 100000000
};

void tb_catalog_bind(tb_catalog *catalog, duckdb_bind_info info, tb_source *source)
{
    static const tb_field now = {"now", {.kind = TB_TIMESTAMP}};
    const tb_collection clock = {tb_nested_type(TB_ROW, &now, 1), .has_estimate = true,
                                 .estimate = {1, 8}};
    const tb_collection *rows = source->rows ? source->rows : &clock;
    for (uint32_t i = 0; i < rows->type.field_count; i++) {
        const tb_field *field = &rows->type.fields[i];
        duckdb_logical_type type = tb_duckdb_type_of(&field->type);
        if (!type) {
            tb_error err;
            tb_error_format(&err, "SQL has no type for the field '%s' of %s", field->name,
                            source->name);
            tb_duck.bind_set_error(info, err.message);
            return;
        }
        tb_duck.bind_add_result_column(info, field->name, type);
        tb_duck.destroy_logical_type(&type);
    }
    tb_duck.bind_set_cardinality(
        info, rows->has_estimate ? (idx_t)rows->estimate.rows : UNKNOWN_ROWS, false);
    catalog->last_bound = source;
}

static void refuse_scan(duckdb_init_info info)
{
    tb_duck.init_set_error(info, "a table's rows are not known until the pipeline runs");
}

static void give_nothing(duckdb_function_info info, duckdb_data_chunk out)
{
    (void)info, (void)out;
}

typedef struct binder {
    tb_catalog_binder *bind;
    void *self;
} binder;

static void bind_within_gate(duckdb_bind_info info)
{
    const binder *own = tb_duck.bind_get_extra_info(info);
    if (tb_gate_enter())
        own->bind(info, own->self);
    else
        tb_duck.bind_set_error(info, "out of time");
    tb_gate_leave();
}

duckdb_table_function tb_catalog_new_function(tb_planner *p, const char *name,
                                              tb_catalog_binder *bind, void *self)
{
    binder *own = tb_planner_alloc(p, 1, sizeof *own);
    *own = (binder){bind, self};
    duckdb_table_function function = tb_duck.create_table_function();
    tb_duck.table_function_set_name(function, name);
    tb_duck.table_function_set_extra_info(function, own, NULL);
    tb_duck.table_function_set_bind(function, bind_within_gate);
    tb_duck.table_function_set_init(function, refuse_scan);
    tb_duck.table_function_set_function(function, give_nothing);
    return function;
}

void tb_catalog_register(tb_planner *p, duckdb_table_function function)
{
    duckdb_state state = tb_duck.register_table_function(p->connection, function);
    tb_duck.destroy_table_function(&function);
    if (state != DuckDBSuccess)
        tb_planner_fail(p, TB_INTERNAL, "DuckDB refuses one of our table functions");
}

static void define(tb_planner *p, const char *subject, const char *sql)
{
    tb_failure failure;
    if (!tb_try_asking(p, sql, NULL, 0, NULL, &failure))
        tb_planner_fail(p, TB_INVALID, "%s: %s", subject, failure.error.message);
}

static void bind_input(duckdb_bind_info info, void *self)
{
    tb_catalog *catalog = self;
    duckdb_value argument = tb_duck.bind_get_parameter(info, 0);
    uint64_t number = (uint64_t)tb_duck.get_int64(argument);
    tb_duck.destroy_value(&argument);
    if (number <= catalog->graph->input_count)
        tb_catalog_bind(catalog, info, &catalog->inputs[number]);
    else
        tb_duck.bind_set_error(info, "the query has no such input");
}

static void check_input(tb_planner *p, const char *tag, const tb_collection *input)
{
    if (input->type.kind != TB_ROW || !input->type.field_count)
        tb_planner_fail(p, TB_INVALID, "the input '%s' must be rows with a schema, not %s", tag,
                        tb_type_text(p->graph->host, &input->type));
    if (input->unbounded || input->window_fn.kind != TB_WINDOWS_GLOBAL)
        tb_planner_fail(p, TB_UNSUPPORTED,
                        "the input '%s' is %s, and a query takes only bounded rows in the global "
                        "window. Use filter, select, join and aggregate",
                        tag, input->unbounded ? "a stream" : "windowed");
}

static void add_view(tb_planner *p, const char *name, uint32_t number)
{
    define(p, tb_format(p, "the input '%s'", name),
           tb_format(p, "CREATE VIEW %s AS FROM " TB_FEED_FUNCTION "(%u)", tb_quoted(p, '"', name),
                     number));
}

static void add_inputs(tb_planner *p)
{
    const tb_graph *graph = p->graph;
    duckdb_table_function function =
        tb_catalog_new_function(p, TB_FEED_FUNCTION, bind_input, p->catalog);
    duckdb_logical_type number = tb_duck.create_logical_type(DUCKDB_TYPE_BIGINT);
    tb_duck.table_function_add_parameter(function, number);
    tb_duck.destroy_logical_type(&number);
    tb_catalog_register(p, function);

    p->catalog->inputs = tb_planner_alloc(p, graph->input_count + 1, sizeof(tb_source));
    p->catalog->inputs[graph->input_count].name = "the clock";
    for (uint32_t i = 0; i < graph->input_count; i++) {
        check_input(p, graph->input_tags[i], graph->inputs[i]);
        p->catalog->inputs[i] = (tb_source){graph->input_tags[i], graph->inputs[i]};
        if (*graph->input_tags[i])
            add_view(p, graph->input_tags[i], i);
    }
    if (graph->input_count == 1 && strcasecmp(graph->input_tags[0], "input") != 0)
        add_view(p, "input", 0);
}

/* DuckDB would put the time of planning in the plan, which may be run again tomorrow. These macros
 * hide its functions, and read a table of one row that is made when the job runs. */
static void add_clock(tb_planner *p)
{
    if (!tb_script_mentions(p, TB_CLOCK_FUNCTIONS))
        return;
    define(p, "the clock",
           tb_format(p,
                     "CREATE MACRO now() AS (SELECT min(now) FROM " TB_FEED_FUNCTION "(%u));"
                     "CREATE MACRO get_current_timestamp() AS now();"
                     "CREATE MACRO transaction_timestamp() AS now();"
                     "CREATE MACRO \"current_date\"() AS CAST(now() AS DATE);"
                     "CREATE MACRO today() AS CAST(now() AS DATE);"
                     "CREATE MACRO get_current_time() AS CAST(now() AS TIMETZ);"
                     "CREATE MACRO current_localtimestamp() AS CAST(now() AS TIMESTAMP);"
                     "CREATE MACRO current_localtime() AS CAST(CAST(now() AS TIMESTAMP) AS TIME);"
                     "CREATE MACRO age(a, b) AS system.main.age(a, b), "
                     "(a) AS system.main.age(today(), a)",
                     p->graph->input_count));
}

static void choose_optimizers(tb_planner *p)
{
    define(p, "planning",
           "SET disabled_optimizers = '"
           /* These fit the plan to the data at hand. */
           "statistics_propagation,compressed_materialization,"
           /* Cutting the plan does these, or each task does. */
           "build_side_probe_side,grouping_sets,partial_aggregate_pushdown,in_clause,"
           "top_n_window_elimination,late_materialization,join_filter_pushdown,"
           "sampling_pushdown,"
           /* These trade one pass for a join or a shared table, and so for shuffles. */
           "window_self_join,common_subplan,aggregate_reuse,self_join_aggregate'");
}

void tb_catalog_init(tb_planner *p)
{
    p->catalog = tb_planner_alloc(p, 1, sizeof *p->catalog);
    p->catalog->graph = p->graph;
    p->catalog->reading_ms = &p->reading_ms;
    tb_functions_use_host(p->graph->host);
    tb_planner_check(p, tb_functions_register(p->graph->host, p->connection, p->err));
    add_inputs(p);
    tb_catalog_add_readers(p);
    add_clock(p);
    choose_optimizers(p);
    tb_planner_check(p, tb_database_seal(p->connection, p->options, p->err));
    tb_parameters_set(p);
}

/* The others read files, or show or change the state of a database that steps share. */
bool tb_catalog_allows(const char *function)
{
    return tb_is_one_of(function,
                        "range generate_series unnest repeat repeat_row json_each json_tree "
                        "pg_timezone_names icu_calendar_names pragma_collations pragma_version "
                        "duckdb_functions duckdb_keywords test_all_types");
}
