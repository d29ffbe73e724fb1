"""Readers as table functions, what is pushed into them, and plugins."""

import contextlib
import sqlite3

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import support
import tiebeam
from e2e.query import engines


def run(runner, sql, **options):
    return runner.run(lambda pipeline: pipeline | tiebeam.Query(sql, **options))


def test_one_query_joins_every_kind_of_source(tmp_path):
    (tmp_path / "a.csv").write_text("1;csv\n2;other\n")
    (tmp_path / "a.json").write_text('{"k": 1, "b": {"name": "json"}}\n')
    pq.write_table(pa.table({"k": [1, 3], "c": ["parquet", "other"]}), tmp_path / "a.parquet")
    for word in ("delta", "later"):
        deltalake.write_deltalake(tmp_path / "t", pa.table({"k": [1], "d": [word]}), mode="append")
    with contextlib.closing(sqlite3.connect(tmp_path / "a.db")) as database:
        database.executescript("CREATE TABLE t (k INT, e TEXT); INSERT INTO t VALUES (1, 'sql')")
    sql = f"""
        SELECT a, b.name, c, d, e
        FROM read_csv('{tmp_path}/a.csv', delimiter = ';', header = false,
                      schema = 'k INT, a STRING')
        JOIN read_json('{tmp_path}/a.json') USING (k)
        JOIN read_parquet($folder || '/*.parquet', columns = ['k', 'c']) USING (k)
        JOIN read_delta('{tmp_path}/t', version = 0) USING (k)
        JOIN read_sql('sqlite:///{tmp_path}/a.db', "table" = 't') USING (k)"""
    rows = engines.tiebeam_rows(sql, parameters={"folder": str(tmp_path)})
    assert rows == [["csv", "json", "parquet", "delta", "sql"]]


def test_a_relative_path_is_from_the_callers_folder(runner, tmp_path, monkeypatch):
    run(runner, "SELECT 1")  # The private service now runs, in another folder.
    (tmp_path / "a.csv").write_text("n\n7\n")
    monkeypatch.chdir(tmp_path)
    assert run(runner, "FROM read_csv('a.csv')").rows == [(7,)]


@pytest.mark.parametrize(
    ("condition", "count", "rows_read"),
    [
        ("n < 3", 3, 50),
        ("n IN (1, 999)", 2, 100),
        ("n BETWEEN 99 AND $last AND md5(word) <> ''", 2, 100),
        ("word = 'w777' AND n >= 750", 1, 50),
    ],
)
def test_a_condition_skips_row_groups(runner, numbers, condition, count, rows_read):
    parameters = {"last": "100"} if "$last" in condition else {}
    outcome = run(
        runner, f"SELECT count(*) FROM {numbers} WHERE {condition}", parameters=parameters
    )
    assert (outcome.rows, outcome.counter("rows_read")) == ([(count,)], rows_read)


def test_a_condition_reaches_a_reader_through_a_view_and_a_join(runner, numbers):
    sql = f"""CREATE VIEW t AS FROM {numbers};
              SELECT p.word, q.k FROM t p JOIN t q USING (n) WHERE p.n = 512"""
    outcome = run(runner, sql)
    assert outcome.rows == [("w512", 2)]
    assert 0 < outcome.counter("rows_read") <= 100


def test_a_condition_joins_the_readers_own_filter(numbers):
    call = numbers.replace("')", "', filter = 'n < 5 OR n > 997')")
    assert engines.tiebeam_rows(f"SELECT list(n ORDER BY n) FROM {call} WHERE n > 3") == [
        [[4, 998, 999]]
    ]


def test_columns_that_the_query_does_not_need_are_not_read(tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n1,2\n3,no number\n")
    source = f"read_csv('{tmp_path}/a.csv', schema = 'a INT, b INT')"
    assert engines.tiebeam_rows(f"SELECT sum(a) FROM (SELECT * FROM {source})") == [[4]]
    assert engines.tiebeam_rows(f"SELECT count(*) FROM {source}") == [[2]]
    with pytest.raises(engines.QueryError, match="no number"):
        engines.tiebeam_rows(f"SELECT sum(b) FROM {source}")


def test_a_plugins_reader_and_function_run_on_workers(runner, plugins):
    sql = """SELECT n, square FROM read_squares(20)
             WHERE n BETWEEN 190 AND 209 AND luhn(n::TEXT)"""
    with support.serve("--plugin-dir", plugins) as service:
        outcome = run(runner, sql, expansion_service=service.address)
    assert sorted(outcome.rows) == [(190, 190 * 190), (208, 208 * 208)]
    assert outcome.counter("blocks_read", "tables") == 2


def test_a_plugins_function_takes_nulls_and_constants_and_may_fail(plugins, numbers):
    sql = f"""SELECT luhn(nullif(n, 0)::TEXT), luhn('18'), count(*) FROM {numbers}
              GROUP BY ALL ORDER BY ALL"""
    assert engines.tiebeam_rows(sql, "--plugin-dir", plugins) == [
        [False, True, 900],
        [True, True, 99],
        [None, True, 1],
    ]
    with pytest.raises(engines.QueryError, match=r"(?s)luhn.*character 1 is no digit"):
        engines.tiebeam_rows(f"SELECT luhn(word) FROM {numbers}", "--plugin-dir", plugins)
