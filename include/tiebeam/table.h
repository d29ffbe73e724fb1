/* Readers as tables: scans, which ask for some columns of the rows that meet a condition;
 * predicates, with which a reader skips data; and estimates. All of it is since 1.1.
 *
 * A reader takes part by flagging options with TB_OPT_SCAN_COLUMNS and TB_OPT_SCAN_FILTER, and by
 * calling tb_set_estimate. A file format needs neither: see tb_read.filter. */
#ifndef TIEBEAM_TABLE_H
#define TIEBEAM_TABLE_H

#include <tiebeam/graph.h>

/* Grows only at the end. */
struct tb_scan_spec {
    const char *reader; /* Any transform that gives rows and needs no input: see tb_call. */
    const tb_setting *settings;
    uint32_t setting_count;
    tb_strings columns; /* Of the reader's output, in the order wanted. All of them if empty. */
    const char *filter; /* A SQL condition on any of the reader's columns, or NULL. */
};

/* As tb_apply. The result is exactly what the scan asks for, from any reader: the host adds steps
 * for what it cannot push into the reader's options. */
static inline const tb_collection *tb_apply_scan(tb_graph *graph, const char *name,
                                                 const tb_scan_spec *spec)
{
    return graph->calls->apply_scan(graph, name, spec, sizeof *spec);
}

/* Gives the type and the estimate that tb_apply_scan would, and adds nothing to the graph. `*out`
 * cannot be a step's input. A failure is the caller's to report, or to ignore. */
TB_MUST_CHECK static inline tb_status tb_describe_scan(tb_graph *graph, const tb_scan_spec *spec,
                                                       const tb_collection **out, tb_error *err)
{
    return graph->calls->describe_scan(graph, spec, sizeof *spec, out, err);
}

/* Lists the latest version of each transform whose name begins with "read_" and which needs no
 * input: NULL once `index` is past the last. Its options are `option_row_size` bytes apart. */
static inline const struct tb_transform *tb_reader_at(tb_graph *graph, size_t index)
{
    return graph->calls->reader_at(graph, index);
}

/* What is known of one field in some rows. Zeroed, it says nothing. */
typedef struct tb_bounds {
    bool has_least;
    bool has_most;
    tb_value least; /* No value is below this, or above the next. Neither need occur. */
    tb_value most;
    bool has_no_nulls;
    bool has_only_nulls;
} tb_bounds;

/* The bounds of a field that is `value` in every row. */
static inline tb_bounds tb_bounds_of(tb_value value)
{
    tb_bounds bounds = {!value.is_null, !value.is_null, value,
                        value,          !value.is_null, value.is_null};
    return bounds;
}

/* A compiled condition, for one thread. The host fills this in; later versions add members at the
 * end. */
typedef struct tb_predicate tb_predicate;
struct tb_predicate {
    const bool *reads; /* For each field of the row: whether its bounds matter. */
    /* False only if the condition is true of no row within `bounds`, which has one for each field.
     * The upper bound of a FLOAT or DOUBLE is ignored, since writers leave out NaN, the largest. */
    bool (*may_match)(const tb_predicate *predicate, const tb_bounds *bounds);
    void (*release)(tb_predicate *predicate);
};

/* The kind of the built-in extension behind tb_predicate_compile. */
#define TB_PREDICATE_LANGUAGE "predicate_language"
typedef struct tb_predicate_language {
    uint32_t struct_size;
    tb_status (*compile)(tb_host *, const tb_type *, const char *, tb_predicate **, tb_error *);
} tb_predicate_language;

/* Compiles a SQL condition over `row`, which it borrows. Release the predicate when done. It only
 * rules out data: a reader drops the remaining rows by applying the transform "filter". */
TB_MUST_CHECK static inline tb_status tb_predicate_compile(tb_host *host, const tb_type *row,
                                                           const char *condition,
                                                           tb_predicate **out, tb_error *err)
{
    const tb_predicate_language *sql =
        (const tb_predicate_language *)tb_find_extension(host, TB_PREDICATE_LANGUAGE, "sql");
    *out = NULL;
    if (!sql)
        return tb_error_set(err, TB_UNSUPPORTED, "this host has no SQL conditions");
    return sql->compile(host, row, condition, out, err);
}

/* Rounds up, and stops short of overflowing. */
static inline tb_estimate tb_estimate_of(double rows, double bytes)
{
    const double most = (double)(INT64_MAX / 2);
    tb_estimate estimate = {(int64_t)(rows < most ? rows + 0.999 : most),
                            (int64_t)(bytes < most ? bytes + 0.999 : most)};
    return estimate;
}

/* What one field of a row adds to tb_estimate.bytes. */
static inline int64_t tb_plain_bytes(const tb_type *type, tb_value value)
{
    int64_t bytes = 8;
    if (value.is_null || value.is_stream)
        return bytes;
    if (type->kind == TB_STRING || type->kind == TB_BYTES)
        return bytes + value.size;
    for (uint32_t i = 0; tb_kind_is_nested(type->kind) && i < value.size; i++)
        bytes += tb_plain_bytes(tb_item_type(type, i), value.items[i]);
    return type->kind == TB_DECIMAL ? bytes + 16 : bytes;
}

#endif
