/* The relational operators of a plan. They form a tree, but that several may read a tb_shared.
 *
 * Most give their inputs' attributes as well as those that they make, so renaming or dropping a
 * column takes no operator. */
#ifndef TB_QUERY_OPERATOR_H
#define TB_QUERY_OPERATOR_H

#include "query/plan/catalog.h"
#include "query/plan/term.h"

typedef enum tb_operator_kind {
    TB_OP_SCAN,      /* Makes the fields of `source`. `sql` is a reader's filter, or NULL. */
    TB_OP_LOCAL,     /* Makes the columns of `sql`, an item of FROM that reads no source. */
    TB_OP_SHARED,    /* Makes copies of the `operands` of `shared`. */
    TB_OP_FILTER,    /* Keeps the rows that meet `terms`. */
    TB_OP_PROJECT,   /* Makes `terms`. */
    TB_OP_UNNEST,    /* Makes `terms`, which give any number of rows. */
    TB_OP_LATERAL,   /* Makes columns by `sql`, a join to a table function that reads `keys`. */
    TB_OP_WINDOW,    /* Makes `terms`, which are all partitioned by `keys`. */
    TB_OP_AGGREGATE, /* Makes `terms`, and gives only those and `keys`. */
    TB_OP_DISTINCT,  /* Keeps the first row, by `order`, for each value of `keys`. */
    TB_OP_ORDER,
    TB_OP_LIMIT,
    TB_OP_JOIN,  /* On `terms`. A mark join makes its mark. */
    TB_OP_UNION, /* Of each input's `operands`, with duplicates. */
    TB_OP_SET,   /* Likewise, by the keywords in `sql`, such as EXCEPT ALL. */
    TB_OP_OPAQUE /* Runs `sql` whole, in which each input's `operands` are a table. */
} tb_operator_kind;

/* A right join is a left one with its sides swapped, unless it is ASOF. */
typedef enum tb_join_kind {
    TB_JOIN_INNER,
    TB_JOIN_LEFT,
    TB_JOIN_RIGHT,
    TB_JOIN_FULL,
    TB_JOIN_SEMI,
    TB_JOIN_ANTI,
    TB_JOIN_MARK,  /* Gives each left row, and the value of `IN`. */
    TB_JOIN_SINGLE /* A left join that fails if a row has two partners. */
} tb_join_kind;

/* What DuckDB calls the column that a mark join makes. */
#define TB_MARK_COLUMN "__mark_join_marker"

/* A condition by which rows can be sent to their partners' task. */
typedef struct tb_join_key {
    tb_term sides[2];
    bool is_null_safe;
} tb_join_key;

typedef struct tb_sort_key {
    tb_attribute *attribute;
    const char *direction; /* Such as "ASC NULLS LAST". */
} tb_sort_key;

typedef TB_LIST(tb_sort_key) tb_sort_keys;

typedef struct tb_size {
    double rows;   /* INFINITY if unknown. */
    bool is_guess; /* Otherwise it errs high. */
} tb_size;

typedef struct tb_operator {
    tb_operator_kind kind;
    TB_LIST(struct tb_operator *) inputs;
    tb_attributes made;
    tb_terms terms;
    tb_attributes keys;
    tb_sort_keys order;
    TB_LIST(tb_attributes) operands; /* But for TB_OP_OPAQUE, each lines up with `made`. */
    const char *sql;
    union {
        tb_source *source;
        struct tb_shared *shared;
        struct {
            tb_join_kind kind;
            bool is_asof;
            TB_LIST(tb_join_key) keys;
            tb_terms others; /* The terms that are not keys. */
        } join;
        struct {
            int64_t count; /* Or -1. */
            int64_t offset;
        } limit;
        /* Of grouping sets, if any is empty: see grouping.c. */
        struct {
            TB_LIST(size_t) empty_sets;
            tb_attribute *set_number;
            tb_attribute *is_real;
        } grouping;
        int64_t wanted_rank; /* Of a window's one function: higher ones are dropped later. Or 0. */
        struct {
            tb_texts table_names;
            const char *reason;
            bool has_order;
        } opaque;
    };

    tb_attributes gives;
    tb_size size;
    bool is_volatile;     /* Running it twice may give different rows. */
    tb_attributes needed; /* Of `gives`, by later operators: see prune.h. */
} tb_operator;

/* Rows that are computed once, for any number of operators. */
typedef struct tb_shared {
    tb_operator *root;
    tb_attributes needed;
    struct tb_shared_rows *rows; /* Once it is cut. */
} tb_shared;

/* Rows whose columns have an order, as a query's do. An attribute may be in it twice. */
typedef struct tb_relation {
    tb_operator *root;
    tb_attributes columns;
} tb_relation;

/* Adds `input`, unless it is NULL, to the inputs in `spec`, and works out what follows. */
tb_operator *tb_operator_new(tb_planner *p, tb_operator spec, tb_operator *input);

/* Puts a projection on `*root`, unless the term is an attribute already. */
tb_attribute *tb_operator_compute(tb_planner *p, tb_operator **root, tb_term term);

tb_shared *tb_shared_new(tb_planner *p, tb_operator *root);

/* An operator that gives the shared `columns` as the attributes `made`. They may be the same ones,
 * if no operator will see two such readings at once. */
tb_operator *tb_shared_read(tb_planner *p, tb_shared *shared, tb_attributes columns,
                            tb_attributes made);

tb_attributes tb_sort_attributes(tb_planner *p, tb_sort_keys order);

/* What these attributes of an operator's rows are planned to take, with a margin for a guess. */
double tb_operator_bytes(const tb_operator *op, tb_attributes attributes);

#endif
