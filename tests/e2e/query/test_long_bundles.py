"""A bundle that spans many batches, and several runs of a partial statement."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from e2e.query import engines

ROWS = 1_200_000
LEAST_MEMORY = {"memory_limit_bytes": 32 << 20}


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "t.parquet"
    pq.write_table(pa.table({"n": range(ROWS)}), path)
    return {"t": path}


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT n % 3, count(*), avg(n) FROM t GROUP BY ALL ORDER BY 1",
        "SELECT count(*), max(c) FROM (SELECT count(*) AS c FROM t GROUP BY n % 1000003)",
        # So few rows merge that most are sent as they are.
        """SELECT sum(hash(k, a, b, c, d, e, f)), count(*) FROM (
               SELECT n % 1000003 AS k, count(nullif(n % 3, 0)) AS a,
                   count(*) FILTER (n % 2 = 0) AS b,
                   sum(-n * 7000000000000) AS c, sum(n::HUGEINT << 70) FILTER (n % 5 > 0) AS d,
                   min(n::VARCHAR) AS e, sum(n * 0.25) AS f
               FROM t GROUP BY k)""",
        "SELECT sum(n) FROM (SELECT DISTINCT ON (n % 1000003) n FROM t ORDER BY n DESC)",
        "SELECT n FROM t ORDER BY n % 1000 DESC, n LIMIT 3",
        "SELECT count(*) FROM (FROM t WHERE n % 2 = 1 LIMIT 5)",
        "SELECT count(*), sum(t.n) FROM t JOIN (FROM t WHERE n < 3) few ON t.n % 5 < few.n",
    ],
)
def test_the_rows_are_duckdbs(tables, sql):
    sql = engines.with_views(sql, tables)
    with engines.connect() as database:
        right = engines.ask_duckdb(database, sql).rows
    assert engines.tiebeam_rows(sql, **LEAST_MEMORY) == right


@pytest.mark.parametrize("condition", ["true", "n % 5000 = 0"])
def test_a_late_failure_names_the_expression(tables, condition):
    sql = f"SELECT max((n * 2000)::INT) FROM t WHERE {condition}"
    with pytest.raises(engines.QueryError, match=r"CAST\(n \* 2000 AS INTEGER\).*out of range"):
        engines.tiebeam_rows(engines.with_views(sql, tables))


def test_a_later_steps_failure_ends_a_run_that_waits_for_rows(tables):
    sql = """SELECT max(if(k = 7, error('stop'), k))
             FROM (SELECT n % 10 AS k FROM t) JOIN (SELECT n AS k FROM t WHERE n < 10) USING (k)"""
    with pytest.raises(engines.QueryError, match="stop"):
        engines.tiebeam_rows(engines.with_views(sql, tables))
