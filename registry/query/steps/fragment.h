/* A fragment is the part of a query that one step computes: a statement in plain SQL, and where
 * its tables come from. It is that step's params. */
#ifndef TB_QUERY_FRAGMENT_H
#define TB_QUERY_FRAGMENT_H

#include <tiebeam/host.h>

/* The table function through which a statement reads feed N. */
#define TB_FEED_FUNCTION "tiebeam_input"

typedef enum tb_feed_origin {
    TB_FEED_ROWS,       /* The step's main input. */
    TB_FEED_MESSAGES,   /* The blocks of a task whose tag is the feed's number. */
    TB_FEED_SIDE_INPUT, /* The blocks of side input 0. */
} tb_feed_origin;

typedef struct tb_feed {
    tb_feed_origin origin;
    tb_type row;         /* As it arrives. */
    const char *columns; /* A query whose result has the table's names and types. */
    uint32_t *fields;    /* For each of those columns, its field in `row`. */
    size_t field_count;
} tb_feed;

/* An expression that may fail, so that a failure can be laid at its door. */
typedef struct tb_probe {
    const char *query; /* Computes it alone, from the fragment's clauses. */
    const char *label; /* In the user's own names. */
} tb_probe;

typedef struct tb_fragment {
    const char *clauses;          /* WITH ... */
    const char *unmerged_clauses; /* For one that is partial: with no merging. Or empty. */
    const char *select;
    tb_feed *feeds;
    size_t feed_count;
    tb_probe *probes;
    size_t probe_count;
    bool is_partial; /* It merges rows that a later step would merge anyway. */
    bool is_gather;  /* Its one task has all the rows. */
    bool is_result;  /* Its rows leave the query. */
    bool is_ordered; /* ... in the order of the tasks, and of the rows of each. */
} tb_fragment;

/* Check the buffer afterwards. */
void tb_fragment_write(tb_host *host, const tb_fragment *fragment, tb_buffer *out);

/* It points into `params` and the host. */
TB_MUST_CHECK tb_status tb_fragment_read(tb_host *host, tb_bytes params, tb_fragment *out,
                                         tb_error *err);

#endif
