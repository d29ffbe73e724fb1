/* The `query` transform and its options. */
#include <math.h>
#include <tiebeam/plugin.h>

#include "exchange/graphs.h"
#include "exchange/numbered.h"
#include "exchange/ranges.h"
#include "query/build.h"
#include "query/cut/cut.h"
#include "query/explain.h"
#include "query/plan/script.h"
#include "query/steps/steps.h"
#include "query/tree/prune.h"
#include "query/tree/read.h"

enum {
    MIN_MEMORY_BYTES = 32 << 20
};

#define AT(member) .name = #member, .offset = offsetof(tb_query_options, member)

static const tb_option query_options[] = {
    {AT(sql), .type = TB_OPT_STRING, .flags = TB_OPT_REQUIRED,
     .doc = "Any CREATE VIEW and CREATE MACRO statements, then one query, in DuckDB's dialect."},
    {AT(parameters), .type = TB_OPT_STRING_MAP,
     .doc = "The value of each $name. It is text, unless its key is name::TYPE."},
    {AT(time_zone), .type = TB_OPT_STRING, .fallback = "UTC",
     .doc = "The zone in which timestamps are cut into days and hours, such as Europe/Paris."},
    {AT(num_partitions), .type = TB_OPT_MAYBE_INT, .flags = TB_OPT_POSITIVE,
     .doc =
         "The number of tasks that a shuffle aims for. By default 64, or more for large inputs."},
    {AT(broadcast_threshold_bytes), .type = TB_OPT_INT, .flags = TB_OPT_NOT_NEGATIVE,
     .fallback = "134217728",
     .doc = "A join broadcasts a side no larger than this. 0 turns that off, but for a join that "
            "has no equal keys."},
    {AT(memory_limit_bytes), .type = TB_OPT_INT, .flags = TB_OPT_POSITIVE, .fallback = "536870912",
     .doc = "The memory that one task may use before it spills to disk. At least 32 MiB."},
    {AT(spill_directory), .type = TB_OPT_STRING, .flags = TB_OPT_PATH,
     .doc = "Where workers spill. By default their TMPDIR, or /tmp."},
    {AT(storage_options), .type = TB_OPT_STRING_MAP, .flags = TB_OPT_SECRET,
     .doc = "The storage_options of each reader in the SQL that has none of its own."},
    /* Not TB_OPT_PATH: --allow-path judges the paths that are made from it. */
    {AT(working_directory), .type = TB_OPT_STRING,
     .doc =
         "Where relative paths in the SQL start. By default the caller's folder with a shim, and "
         "otherwise the service's."},
    {AT(explain), .type = TB_OPT_BOOL, .fallback = "false",
     .doc = "Gives one row, whose field plan lists the query's steps, and does not run them."},
    {0},
};

static void plan(tb_planner *p)
{
    tb_catalog_init(p);
    tb_texts names = {0};
    const char *why_unplanned;
    const json_t *tree = tb_script_plan(p, &why_unplanned);
    tb_relation result = why_unplanned ? tb_read_unplanned(p, tree, why_unplanned, &names)
                                       : tb_read_plan(p, tree, &names);
    tb_prune(p, result);
    tb_cut_plan(p, result, names);
    if (p->options->explain) {
        tb_set_output(p->graph, "output", tb_explain_steps(p));
        return;
    }
    const tb_collection *output = tb_build_steps(p);
    double bytes = tb_operator_bytes(result.root, result.columns);
    if (isfinite(bytes) && !result.root->size.is_guess)
        tb_set_estimate(p->graph, output, tb_estimate_of(result.root->size.rows, bytes));
    tb_set_output(p->graph, "output", output);
}

static tb_status expand(tb_graph *graph, tb_error *err)
{
    const tb_query_options *options = graph->options;
    if (options->memory_limit_bytes < MIN_MEMORY_BYTES)
        return tb_error_set(err, TB_INVALID, "memory_limit_bytes must be at least %d",
                            MIN_MEMORY_BYTES);
    if (options->num_partitions.present && options->num_partitions.value > TB_MAX_PARTITIONS)
        return tb_error_set(err, TB_INVALID, "num_partitions must be at most %d",
                            TB_MAX_PARTITIONS);
    return tb_planner_run(graph, plan, err);
}

static const tb_transform query = {
    .struct_size = sizeof(tb_transform),
    .name = "query",
    .doc = "Runs a SQL query over any inputs and readers, as a graph of parallel steps.",
    .inputs = (const char *const[]){"*?", NULL},
    TB_OPTIONS(query_options, tb_query_options),
    .expand = expand,
    .dofns = (const tb_dofn *const[]){&tb_query_rows_step, &tb_query_task_step, &tb_query_text_step,
                                      TB_EXCHANGE_DOFNS, TB_NUMBERED_DOFNS, TB_RANGE_DOFNS, NULL},
};

const tb_plugin tiebeam_plugin = {
    .struct_size = sizeof(tb_plugin),
    .abi_version = TB_ABI_VERSION,
    .name = "tiebeam",
    .transforms = (const tb_transform *const[]){&query, NULL},
};
