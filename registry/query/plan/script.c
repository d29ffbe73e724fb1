#include "query/plan/script.h"

#include <strings.h>
#include <tiebeam/plugin.h>

#include "query/plan/catalog.h"
#include "query/plan/lexer.h"
#include "query/plan/parameters.h"

enum {
    MAX_SQL_BYTES = 1 << 20,
    EXCERPT_MARGIN_BYTES = 60
};

static const char expected_statements[] =
    "expected any CREATE VIEW and CREATE MACRO statements, and then one query, such as SELECT";
static const char cannot_print[] = "EXPLAIN (SQL) cannot render this query: ";
static const char pivot_needs_values[] =
    "a pipeline must know its columns before it runs, so PIVOT must list them: ON x IN (...)";

bool tb_script_mentions(const tb_planner *p, const char *words)
{
    tb_lexeme next = tb_lexeme_at(p->options->sql);
    for (; next.kind != TB_LEXEME_END; next = tb_lexeme_at(next.end)) {
        tb_lexeme name = next;
        if (next.kind == TB_LEXEME_QUOTED_NAME && next.end - next.start > 2)
            name = (tb_lexeme){TB_LEXEME_WORD, next.start + 1, next.end - 1};
        if (tb_lexeme_is(name, words))
            return true;
    }
    return false;
}

static bool calls_reader(tb_lexeme name, tb_lexeme next)
{
    return name.kind == TB_LEXEME_WORD && strncasecmp(name.start, "read_", strlen("read_")) == 0 &&
           *next.start == '(';
}

static const char *rename_readers(tb_planner *p, char *sql)
{
    tb_lexeme last = {0}, next = tb_lexeme_at(sql);
    for (; next.kind != TB_LEXEME_END; last = next, next = tb_lexeme_at(next.end)) {
        const tb_transform *reader;
        for (size_t i = 0; calls_reader(last, next) && (reader = tb_reader_at(p->graph, i)); i++) {
            if (tb_lexeme_is(last, reader->name)) {
                memcpy(sql + (last.start - sql), TB_READER_PREFIX, sizeof TB_READER_PREFIX - 1);
                break;
            }
        }
    }
    return sql;
}

/* A reader's arguments may hold a password, so their strings are never shown. */
static const char *mask_secrets(tb_planner *p)
{
    char *sql = tb_format(p, "%s", p->options->sql);
    size_t depth = 0;
    tb_lexeme last = {0}, next = tb_lexeme_at(p->options->sql);
    for (; next.kind != TB_LEXEME_END; last = next, next = tb_lexeme_at(next.end)) {
        if (depth ? *next.start == '(' : calls_reader(last, next))
            depth++;
        else if (*next.start == ')' && depth)
            depth--;
        else if (next.kind == TB_LEXEME_STRING && depth)
            for (const char *at = next.start + 1; at < next.end - 1; at++)
                sql[at - p->options->sql] = *at == '\n' ? '\n' : '*';
    }
    return sql;
}

static bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

static int count_characters(const char *from, const char *to)
{
    int count = 0;
    for (; from < to; from++)
        count += starts_character(*from);
    return count;
}

_Noreturn static void fail_at(tb_planner *p, const char *place, const char *message)
{
    const char *sql = mask_secrets(p), *at = sql + (place - p->options->sql), *line = sql;
    int number = 1;
    for (const char *byte = sql; byte < at; byte++)
        if (*byte == '\n')
            number++, line = byte + 1;
    const char *from = at - line > EXCERPT_MARGIN_BYTES ? at - EXCERPT_MARGIN_BYTES : line;
    while (!starts_character(*from))
        from++;
    size_t rest = strcspn(at, "\r\n");
    const char *to = at + (rest > EXCERPT_MARGIN_BYTES ? EXCERPT_MARGIN_BYTES : rest);
    while (!starts_character(*to))
        to++;
    char *excerpt = tb_format(p, "%.*s", (int)(to - from), from);
    for (char *tab = excerpt; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    tb_planner_fail(p, TB_INVALID, "sql: line %d, column %d: %.1500s\n  %s\n  %*s^", number,
                    count_characters(line, at) + 1, message, excerpt, count_characters(from, at),
                    "");
}

/* DuckDB's advice assumes a program in which the user can change settings and load extensions. */
static const char *reword(tb_planner *p, const char *message)
{
    static const char *const rewordings[][2] = {
        {"pivot elements extracted from the data", pivot_needs_values},
        {"disabled by configuration",
         "SQL reaches files only through Tiebeam's readers, such as read_csv and read_parquet"},
        {"Max expression depth", "the query is nested too deeply. Split it in two"},
    };
    for (size_t i = 0; i < TB_COUNT(rewordings); i++)
        if (strstr(message, rewordings[i][0]))
            return rewordings[i][1];
    if (strstr(message, "Values were not provided"))
        return tb_format(p, "%s. Write each as $name, and give its value in `parameters`", message);
    char *own = tb_format(p, "%s", message);
    for (char *name = own; (name = strstr(name, TB_READER_PREFIX));)
        name[strlen("read")] = '_';
    return own;
}

/* False, with DuckDB's reason, if it is valid but has a plan that DuckDB cannot print. */
static bool run(tb_planner *p, const char *prefix, tb_bytes statement, tb_texts *out,
                tb_failure *failure)
{
    const char *sql =
        rename_readers(p, tb_format(p, "%s%.*s", prefix, (int)statement.size, statement.data));
    /* PIVOT may stand for several statements, and the lexer might miss a semicolon. */
    if (tb_count_statements(p, sql) > 1)
        fail_at(p, statement.data,
                tb_script_mentions(p, "pivot") ? pivot_needs_values : expected_statements);
    if (tb_try_asking(p, sql, NULL, 1, out, failure))
        return true;
    if (strncmp(failure->error.message, cannot_print, strlen(cannot_print)) == 0)
        return false;
    int64_t position = failure->position - (int64_t)strlen(prefix);
    if (position < 0 || position > (int64_t)statement.size)
        tb_planner_fail(p, TB_INVALID, "sql: %s", reword(p, failure->error.message));
    fail_at(p, statement.data + position, reword(p, failure->error.message));
}

static bool defines_view_or_macro(tb_lexeme word)
{
    if (!tb_lexeme_is(word, "create"))
        return false;
    do
        word = tb_lexeme_at(word.end);
    while (tb_lexeme_is(word, "or replace temp temporary recursive"));
    return tb_lexeme_is(word, "view macro function");
}

/* Runs the definitions, and gives the query. */
static tb_bytes find_query(tb_planner *p)
{
    tb_bytes query = {0};
    for (tb_lexeme next = tb_lexeme_at(p->options->sql); next.kind != TB_LEXEME_END;) {
        tb_lexeme first = next, last = next;
        for (; next.kind != TB_LEXEME_END && *next.start != ';'; next = tb_lexeme_at(next.end))
            last = next;
        next = tb_lexeme_at(next.end);
        tb_bytes statement = tb_bytes_of(first.start, (size_t)(last.end - first.start));
        if (*first.start == ';')
            continue;
        if (!query.data && defines_view_or_macro(first))
            run(p, "", statement, NULL, &(tb_failure){0});
        else if (!query.data && tb_lexeme_is(first, "select with from values table ( pivot unpivot "
                                                    "describe summarize"))
            query = statement;
        else
            fail_at(p, first.start, expected_statements);
    }
    if (!query.data)
        tb_planner_fail(p, TB_INVALID, "sql: %s", expected_statements);
    return query;
}

static const json_t *parse(tb_planner *p, const char *query)
{
    tb_texts serialized =
        tb_ask(p, "SELECT json_serialize_sql(CAST(? AS VARCHAR), skip_default := true)", query, 0);
    json_error_t error;
    json_t *tree = json_loads(serialized.items[0], 0, &error);
    if (!tree)
        tb_planner_fail(p, TB_UNSUPPORTED, "the query's plan is too large: %s", error.text);
    tb_planner_keep(p, tree);
    json_t *node = json_object_get(json_array_get(json_object_get(tree, "statements"), 0), "node");
    const char *reason = tb_json_text(tree, "error_message");
    if (!node)
        tb_planner_fail(p, TB_UNSUPPORTED, "sql: %s",
                        reword(p, reason ? reason : "it has no plan"));
    return node;
}

const json_t *tb_script_plan(tb_planner *p, const char **why_unplanned)
{
    if (strlen(p->options->sql) > MAX_SQL_BYTES)
        tb_planner_fail(p, TB_INVALID, "sql is over the limit of %d bytes", MAX_SQL_BYTES);
    tb_bytes query = find_query(p);
    const char *sql = rename_readers(p, tb_format(p, "%.*s", (int)query.size, query.data));
    if (tb_count_statements(p, sql) == 1)
        tb_parameters_settle(p, sql);
    tb_texts plan = {0};
    tb_failure failure;
    *why_unplanned = NULL;
    if (run(p, "EXPLAIN (SQL) ", query, &plan, &failure))
        return parse(p, tb_joined(p, plan, "\n"));
    *why_unplanned = tb_format(p, "DuckDB cannot give the query's plan (%s)",
                               failure.error.message + strlen(cannot_print));
    return parse(p, sql);
}

const json_t *tb_script_plan_part(tb_planner *p, const char *query)
{
    return parse(p,
                 tb_joined(p, tb_ask(p, tb_format(p, "EXPLAIN (SQL) %s", query), NULL, 1), "\n"));
}
