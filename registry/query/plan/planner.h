/* What the passes of one expansion share. In order, they are:
 *
 *   catalog.h  gives DuckDB the inputs, readers and parameters
 *   script.h   has it bind and optimise the user's SQL, and print the plan as SQL
 *   tree/      turns that into a tree of operators, and prunes it
 *   cut/       cuts the tree into steps, with exchanges between them
 *   build.h    adds those to the graph, or explain.h prints them
 *
 * The planner owns all that they make. So a failure simply jumps back to tb_planner_run, and none
 * of their functions returns a status. A DuckDB callback must never call one. */
#ifndef TB_QUERY_PLANNER_H
#define TB_QUERY_PLANNER_H

#include <setjmp.h>
#include <tiebeam/graph.h>

#include "common/json.h"
#include "query/engine/database.h"

/* Starts zeroed. Two copies share their items, so only one of them may be pushed to. */
#define TB_LIST(item_type)                                                 \
    struct {                                                               \
        item_type *items; /* NOLINT(bugprone-macro-parentheses): a type */ \
        size_t count;                                                      \
    }

#define TB_PUSH(p, list, ...)                                                              \
    do {                                                                                   \
        __typeof__(*(list)->items) pushed = (__VA_ARGS__);                                 \
        (list)->items = tb_planner_grow((p), (list)->items, (list)->count, sizeof pushed); \
        (list)->items[(list)->count++] = pushed;                                           \
    } while (0)

typedef TB_LIST(const char *) tb_texts;

typedef struct tb_planner {
    tb_graph *graph;
    const tb_query_options *options;
    duckdb_connection connection;
    struct tb_catalog *catalog;
    TB_LIST(struct tb_attribute *) attributes; /* By number. */
    TB_LIST(struct tb_shared *) shared;        /* Each after those that it reads. */
    TB_LIST(struct tb_plan_step *) steps;      /* Each after its inputs. */
    uint32_t name_count;
    json_t *aggregate_names;    /* For each function met so far, whether it is one. */
    TB_LIST(tb_field) carriers; /* Named by their prototypes. */

    tb_arena arena;
    json_t *kept;
    duckdb_database database;
    duckdb_result result;
    int64_t reading_ms; /* That readers took to describe their data, which no deadline counts. */
    jmp_buf escape;
    tb_status status;
    tb_error *err;
} tb_planner;

/* Calls `plan` with a planner that has a database of its own, and gives up on it if it takes too
 * long. */
TB_MUST_CHECK tb_status tb_planner_run(tb_graph *graph, void (*plan)(tb_planner *), tb_error *err);

TB_PRINTF(3, 4)
_Noreturn void tb_planner_fail(tb_planner *p, tb_status status, const char *format, ...);

/* For a call that was given `p->err`. */
void tb_planner_check(tb_planner *p, tb_status status);

/* Zeroed. */
__attribute__((returns_nonnull)) void *tb_planner_alloc(tb_planner *p, size_t count,
                                                        size_t item_size);
void *tb_planner_grow(tb_planner *p, void *items, size_t count, size_t item_size);

/* Takes over a new value, which is NULL if memory ran out. */
json_t *tb_planner_keep(tb_planner *p, json_t *value);

TB_PRINTF(2, 3) char *tb_format(tb_planner *p, const char *format, ...);
const char *tb_joined(tb_planner *p, tb_texts texts, const char *separator);
const char *tb_quoted(tb_planner *p, char quote, const char *text);

/* A name for a clause, which no other in the query has. It needs no quotes. */
const char *tb_fresh_name(tb_planner *p);

/* Between these two, DuckDB may take as long as it likes, and nothing of the host's may be used. */
void tb_planner_let_go(void);
void tb_planner_take_back(tb_planner *p);

/* 0 if they do not parse. */
size_t tb_count_statements(tb_planner *p, const char *sql);

/* Runs a statement whose `column` is text, and gives that column unless `out` is NULL. A NUL in a
 * value, which can only be within a string literal, is spelt as SQL. False if DuckDB refuses. */
bool tb_try_asking(tb_planner *p, const char *sql, const char *argument, idx_t column,
                   tb_texts *out, tb_failure *failure);

/* The same, for a statement of ours that should give rows. */
tb_texts tb_ask(tb_planner *p, const char *sql, const char *argument, idx_t column);

#endif
