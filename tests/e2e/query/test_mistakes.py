"""Errors speak of the user's own SQL: when the pipeline is built if they can, else when it runs."""

import re

import pytest

import support
import tiebeam
from e2e.query import engines

INPUT = ["--input", "orders=id BIGINT, price DOUBLE, customer STRING"]


def refusal(sql, *words):
    return support.cli("expand", "query", f"sql={sql}", *words, *INPUT, status=1).stderr


def parts_of(message):
    """The line and column that a message names, its words, and its excerpt from the caret on."""
    found = re.search(r"line (\d+), column (\d+): ((?s:.*))\n(.*)\n( *)\^", message)
    assert found, message
    return int(found[1]), int(found[2]), found[3], found[4][len(found[5]) :]


@pytest.mark.parametrize(
    ("sql", "line", "place", "suggestion"),
    [
        ("SELECT id,\n  prise FROM orders", 2, "prise", "price"),
        ("SELECT id FROM ordres", 1, "ordres", "orders"),
        ("SELECT 1,\n\n  uper(customer) FROM orders", 3, "uper", "upper"),
        ("SELECT id FROM orders WHERE WHERE id", 1, "WHERE id", "syntax"),
        ("SELECT customer, sum(price) FROM orders", 1, "customer", "GROUP BY"),
        ("SELECT id + customer FROM orders", 1, "+ customer", "cast"),
        ("FROM read_parqet('a')", 1, "read_parqet", "read_parquet"),
        ("CREATE VIEW v AS FROM orders;\nSELECT 'é', custmer FROM v", 2, "custmer", "customer"),
        (
            "CREATE MACRO m(x) AS x;\nCREATE VIEW v AS\nSELECT di FROM orders;\nFROM v",
            3,
            "di",
            "id",
        ),
        ("SELECT $text, now(), prise FROM orders", 1, "prise", "price"),
    ],
)
def test_a_mistake_has_its_position_and_a_suggestion(sql, line, place, suggestion):
    message = refusal(sql, *(["parameters=text=a long\nvalue"] if "$text" in sql else []))
    number, column, words, excerpt = parts_of(message)
    assert (number, column) == (line, 1 + sql.split("\n")[line - 1].index(place)), message
    assert excerpt.startswith(place)
    assert suggestion in words
    assert "EXPLAIN" not in message


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("read_csv('{}/a.csv', delimeter = ';')", "delimiter"),
        ("read_csv('{}/absent.csv')", "absent.csv"),
        ("read_csv('{}/a.csv', skip_rows = 'many')", "many"),
        ("read_csv()", "read_csv"),
    ],
)
def test_a_mistake_in_a_readers_call_is_named(tmp_path, call, cause):
    (tmp_path / "a.csv").write_text("n\n1\n")
    message = refusal(f"FROM {call.format(tmp_path)}")
    assert cause in parts_of(message)[2]


def test_an_excerpt_hides_a_readers_password():
    message = refusal("SELECT nn FROM read_sql('sqlite:///absent.db', password = 'hunter2', x = 1)")
    assert "password" in message
    assert "hunter2" not in message


@pytest.mark.parametrize(
    ("sql", "words", "cause"),
    [
        ("-- nothing", [], "query"),
        ("CREATE VIEW v AS SELECT 1", [], "query"),
        ("SELECT 1; SELECT 2", [], "one query"),
        ("SELECT ?", [], r"\$name"),
        ("SELECT $absent", [], "absent"),
        ("SELECT 1", ["memory_limit_bytes=1000"], "memory_limit_bytes"),
    ],
)
def test_what_is_not_one_whole_query_is_refused(sql, words, cause):
    assert re.search(cause, refusal(sql, *words).replace("tiebeam: query", ""))


def test_python_raises_where_the_query_is_applied(runner):
    rows = support.typed_rows(runner.pipeline(), {"price": int}, [])
    with pytest.raises(tiebeam.TiebeamError, match=r"(?s)line 1, column 8: .*prise.*price"):
        rows | tiebeam.Query("SELECT prise FROM input")


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        ("SELECT word::INT FROM {}", ["word", "'w"]),
        ("SELECT k, sum(n * 9223372036854775807) FROM {} GROUP BY k", ["n * 9223372036854775807"]),
        ("SELECT strptime(max(word), '%Y') FROM {} GROUP BY k", ["strptime", "w99"]),
        ("SELECT 1 FROM {0} p JOIN {0} q ON p.n = q.word::INT", ["word", "'w"]),
        ("SELECT if(n = 500, error('no ' || word), 1) FROM {}", ["no w500"]),
    ],
)
def test_an_error_in_a_run_names_the_users_expression(numbers, sql, named):
    with pytest.raises(engines.QueryError) as raised:
        engines.tiebeam_rows(sql.format(numbers), **engines.SHUFFLED)
    message = str(raised.value)
    assert all(words in message for words in named), message
    assert not re.search(r"\b[a-z]\d+\.\"?c\d+\b|\bc\d+\b|__", message), "it shows generated SQL"


def test_that_error_reaches_the_caller_of_a_pipeline(runner, numbers):
    with pytest.raises(RuntimeError, match=r"(?s)Could not convert string 'w\d+'"):
        runner.run(lambda p: p | tiebeam.Query(f"SELECT word::INT FROM {numbers}"))
