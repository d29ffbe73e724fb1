#include "query/plan/parameters.h"

#include <math.h>
#include <strings.h>

#include "query/plan/lexer.h"

static void set(tb_planner *p, const char *name, const char *sql, const char *argument)
{
    tb_failure failure;
    if (!tb_try_asking(p, tb_format(p, "SET VARIABLE %s = %s", tb_quoted(p, '"', name), sql),
                       argument, 0, NULL, &failure))
        tb_planner_fail(p, TB_INVALID, "parameters: %s: %s", name, failure.error.message);
}

void tb_parameters_set(tb_planner *p)
{
    const tb_string_map *parameters = &p->options->parameters;
    for (size_t i = 0; i < parameters->count; i++) {
        const char *key = parameters->keys[i], *mark = strstr(key, "::");
        const char *name = mark ? tb_format(p, "%.*s", (int)(mark - key), key) : key;
        const char *type = mark ? mark + 2 : "VARCHAR";
        for (tb_lexeme part = tb_lexeme_at(type); part.kind != TB_LEXEME_END;
             part = tb_lexeme_at(part.end))
            if (part.kind != TB_LEXEME_WORD && !tb_lexeme_is(part, "( ) [ ] , \"NULL\""))
                tb_planner_fail(p, TB_INVALID, "parameters: '%s' is not a type", type);
        if (strcasecmp(type, "NULL") == 0)
            set(p, name, "NULL", NULL);
        else
            set(p, name, tb_format(p, "CAST(CAST(? AS VARCHAR) AS %s)", type),
                parameters->values[i]);
    }
}

/* Such a text has only the characters of a numeral. */
static bool is_fraction(const char *text)
{
    char *end;
    double number = strtod(text, &end);
    return !*end && !text[strspn(text, "0123456789+-.eE")] && number != trunc(number);
}

static duckdb_type expected_type(tb_planner *p, const char *query, const char *name)
{
    duckdb_prepared_statement statement;
    tb_failure failure;
    idx_t index;
    tb_planner_let_go();
    bool is_found = tb_database_prepare(p->connection, query, &statement, &failure) == TB_OK &&
                    tb_duck.bind_parameter_index(statement, &index, name) == DuckDBSuccess;
    duckdb_type type = is_found ? tb_duck.param_type(statement, index) : DUCKDB_TYPE_INVALID;
    tb_duck.destroy_prepare(&statement);
    tb_planner_take_back(p);
    return type;
}

static bool is_mentioned(tb_planner *p, const char *name)
{
    return strcasestr(p->options->sql, tb_format(p, "$%s", name)) != NULL;
}

void tb_parameters_settle(tb_planner *p, const char *query)
{
    const tb_string_map *parameters = &p->options->parameters;
    for (size_t i = 0; i < parameters->count; i++) {
        const char *name = tb_format(p, "%s", parameters->keys[i]), *value = parameters->values[i];
        if (strstr(name, "::") || !is_fraction(value) || !is_mentioned(p, name))
            continue;
        duckdb_type type = expected_type(p, query, name);
        if (type == DUCKDB_TYPE_INVALID || type == DUCKDB_TYPE_ANY)
            tb_planner_fail(p, TB_INVALID,
                            "parameters: %s could be a number or text here. Name it %s::DOUBLE, "
                            "%s::DECIMAL(p,s) or %s::VARCHAR",
                            name, name, name, name);
        if (type != DUCKDB_TYPE_VARCHAR)
            set(p, name, value, NULL);
    }
}
