"""A task with far more data than `memory_limit_bytes` spills, and leaves no file."""

import pytest

import support
from bench.lib.memory import watch_descendants
from e2e.query import engines

pytestmark = pytest.mark.optimised

LIMIT_BYTES = 64 << 20
ROWS = 1_500_000  # Of about 200 bytes: over four times the limit.
QUERIES = {
    "sort": "SELECT sum(n * place) FROM (SELECT n, row_number() OVER (ORDER BY s) AS place FROM t)",
    "groups": "SELECT count(*), max(c) FROM (SELECT sum(n) AS c FROM t GROUP BY s)",
    "join": "SELECT count(*), sum(p.n - q.n) FROM t p JOIN t q USING (s)",
    "window": "SELECT max(c) FROM (SELECT count(*) OVER (PARTITION BY s) AS c FROM t)",
}


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "t.parquet"
    rows = f"SELECT n, repeat('x', 180) || (n * 7919 % {ROWS}) AS s FROM range({ROWS}) t(n)"
    with engines.connect() as database:
        database.execute(f"COPY ({rows}) TO '{path}' (ROW_GROUP_SIZE 20000)")
    return {"t": path}


@pytest.fixture
def run(runner, tmp_path):
    """Runs a query in one task of a new service. Gives its rows, and the executor's peak bytes."""
    for name in ("spill", "temporary"):
        (tmp_path / name).mkdir()
    env = {"TIEBEAM_CORES": "1", "TMPDIR": str(tmp_path / "temporary")}
    options = {"num_partitions": 1, "spill_directory": tmp_path / "spill"}

    def run(sql, limit_bytes=LIMIT_BYTES):
        with support.serve(env=env, cwd=tmp_path) as service:
            query = service.transform("query", sql=sql, memory_limit_bytes=limit_bytes, **options)
            with watch_descendants(service.process.pid) as samples:
                rows = runner.run(lambda pipeline: pipeline | query).rows
        return rows, max(peak for sample in samples for _, peak in sample)

    yield run
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["spill", "temporary"]


@pytest.mark.parametrize("name", QUERIES)
def test_memory_stays_within_the_limit(run, tables, name):
    sql = engines.with_views(QUERIES[name], tables)
    _, least = run(engines.with_views("SELECT max(s) FROM t WHERE n < 10", tables))
    rows, peak = run(sql)
    with engines.connect() as database:
        assert rows == database.execute(sql).fetchall()
    assert peak - least <= 1.25 * LIMIT_BYTES


@pytest.mark.full
def test_without_the_limit_it_takes_far_more(run, tables):
    assert run(engines.with_views(QUERIES["sort"], tables), 1 << 32)[1] > 5 * LIMIT_BYTES


def test_a_task_that_fails_after_spilling_leaves_no_file(run, tables):
    sql = """SELECT sum(if(place = 1000000, error('late'), n))
             FROM (SELECT n, row_number() OVER (ORDER BY s) AS place FROM t)"""
    with pytest.raises(RuntimeError, match=": late"):
        run(engines.with_views(sql, tables))
