"""SQL reaches files only through the readers, changes nothing, and cannot hold the service."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import support
from e2e.query import engines
from e2e.security.refusals import refused

SECRET = "thirteen"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("sandbox")
    for name, word in (("inside", "open"), ("outside", SECRET)):
        (root / name).mkdir()
        (root / name / "a.csv").write_text(f"word\n{word}\n")
        (root / name / "a.json").write_text(f'{{"word": "{word}"}}\n')
        pq.write_table(pa.table({"word": [word]}), root / name / "a.parquet")
    return root


@pytest.fixture(scope="module")
def confined(root):
    env = {"HOME": str(root / "outside"), "UNSHARED": SECRET}
    with support.serve("--allow-path", root / "inside", env=env, cwd=root / "outside") as service:
        yield service


@pytest.fixture
def expand(confined, runner, root):
    """Also checks that nothing was written."""
    before = sorted(root.rglob("*"))
    yield lambda sql, **more: runner.pipeline() | confined.transform("query", sql=sql, **more)
    assert sorted(root.rglob("*")) == before


def test_readers_work_inside_the_allowed_folder(confined, runner, root):
    sql = f"FROM read_csv('{root}/inside/a.csv') UNION FROM read_parquet('{root}/inside/a.parquet')"
    assert runner.run(lambda p: p | confined.transform("query", sql=sql)).rows == [("open",)]


@pytest.mark.parametrize("kind", ["csv", "json", "parquet"])
def test_readers_are_refused_outside_it(expand, root, kind):
    with refused(root / f"outside/a.{kind}"):
        expand(f"FROM read_{kind}('{root}/outside/a.{kind}')")


def test_spilling_is_refused_outside_it(confined, runner, root):
    sql, folder = "SELECT count(DISTINCT i) FROM range(9) t(i)", root / "outside"
    with refused(folder):
        runner.run(lambda p: p | confined.transform("query", sql=sql, spill_directory=folder))


@pytest.mark.parametrize(
    "sql",
    [
        "FROM '{}/a.csv'",
        "FROM '{}/a.json'",
        "FROM read_csv_auto('{}/a.csv')",
        "FROM read_json_auto('{}/a.json')",
        "FROM read_ndjson_objects('{}/a.json')",
        "FROM parquet_scan('{}/a.parquet')",
        "FROM sniff_csv('{}/a.csv')",
        "FROM read_text('{}/a.csv')",
        "FROM read_blob('{}/a.csv')",
        "FROM glob('{}/*')",
        "FROM system.main.read_csv('{}/a.csv')",
        "FROM query('FROM read_text(''{}/a.csv'')')",
        "CREATE MACRO m(p) AS TABLE FROM read_blob(p); FROM m('{}/a.csv')",
        "SELECT getenv('UNSHARED')",
    ],
)
def test_duckdbs_own_functions_reach_no_file(confined, runner, root, sql):
    query = confined.transform("query", sql=sql.format(root / "outside"))
    with pytest.raises(RuntimeError) as raised:
        runner.pipeline() | query
    assert SECRET not in str(raised.value)
    assert "UNAVAILABLE" not in str(raised.value)


@pytest.mark.parametrize(
    "statement",
    [
        "INSTALL '{}/absent.duckdb_extension'",
        "LOAD '{}/absent.duckdb_extension'",
        "SET enable_external_access = true",
        "SET TimeZone = 'Asia/Tokyo'",
        "RESET memory_limit",
        "PRAGMA enable_profiling",
        "ATTACH '{}/new.db'",
        "COPY (SELECT 1) TO '{}/new.csv'",
        "EXPORT DATABASE '{}/new'",
        "CREATE TABLE t AS SELECT 1",
        "CALL checkpoint()",
    ],
)
@pytest.mark.parametrize("rest", ["", "; SELECT 1"])
def test_only_views_macros_and_a_query_are_taken(expand, root, statement, rest):
    with pytest.raises(RuntimeError, match=r"CREATE VIEW.*CREATE MACRO"):
        expand(statement.format(root / "inside") + rest)


def test_settings_are_locked_where_a_task_runs(numbers):
    names = ["enable_external_access", "autoload_known_extensions", "lock_configuration"]
    sql = f"SELECT DISTINCT {', '.join(f'current_setting({n!r})' for n in names)} FROM {numbers}"
    assert engines.tiebeam_rows(sql) == [[False, False, True]]


def test_one_calls_definitions_are_gone_in_the_next(expand):
    expand("CREATE VIEW kept AS SELECT 1; FROM kept")
    with pytest.raises(RuntimeError, match="kept does not exist"):
        expand("FROM kept")


def doubling(first, step, last, times):
    steps = "".join(step.format(n=n + 1, last=n) for n in range(times))
    return first + steps + last.format(n=times)


TOO_MUCH = {
    "long": ("SELECT '" + "x" * 3_000_000 + "'", "1 MiB"),
    "deep": ("SELECT " + "(1 + " * 20_000 + "1" + ")" * 20_000, "deep|depth"),
    "nested": ("FROM (" * 5000 + "SELECT 1" + ")" * 5000, "deep|depth"),
    "steps": (
        doubling(
            "CREATE VIEW v0 AS SELECT i FROM range(9) t(i);",
            "CREATE VIEW v{n} AS FROM v{last} WHERE i > {n} UNION FROM v{last} WHERE i < {n};",
            "FROM v{n}",
            40,
        ),
        "seconds|large|many",
    ),
    "macros": (
        doubling(
            "CREATE MACRO m0(x) AS x + x;",
            "CREATE MACRO m{n}(x) AS m{last}(m{last}(x));",
            "SELECT m{n}(1)",
            8,
        ),
        "seconds|deep|depth|large|memory",
    ),
    "waiting": ("FROM range(coalesce(sleep_ms(600000), 1))", "seconds"),
    "slow constant": (
        "SELECT levenshtein(repeat('a', 900000), repeat('b', 900000))",
        "seconds",
    ),
}
BUSY = ("steps", "macros", "slow constant")


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.full] * (n in BUSY)) for n in TOO_MUCH]
)
def test_planning_has_limits_and_the_service_goes_on(expand, name):
    sql, cause = TOO_MUCH[name]
    with pytest.raises(RuntimeError, match=cause):
        expand(sql)
    expand("SELECT 1")
