"""A batch write is all or nothing, and exact however often its bundles run."""

import copy
import dataclasses
import time
import urllib.parse
from pathlib import Path

import apache_beam as beam
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.portability import common_urns, python_urns
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.runners.portability.portable_runner import PortableRunner

import tiebeam
from e2e.sql.helpers import new_name, write

TWICE = {"direct_runner_bundle_repeat": 1}
COLUMNS = "k BIGINT PRIMARY KEY, v TEXT"
# Rows of 1 KB. A few travel through the runner, and many are staged.
FEW, MANY = 30, 3000
PADDING = "x" * 1000
sizes = pytest.mark.parametrize("count", [FEW, MANY], ids=["carried", "staged"])
MODES = {"append": {}, "upsert": {"key": "k"}, "create": {"key": "k"}}


def write_sequence(runner, service, database, count, pipeline_options=None, k="value", **options):
    fields = [f"{k} AS k", f"CAST(value AS STRING) || '{PADDING}' AS v"]
    return runner.run(
        lambda p: (
            p
            | "numbers" >> service.transform("generate_sequence", start=0, end=count)
            | "select" >> service.transform("select", fields=fields)
            | "write_sql" >> service.transform("write_sql", url=database.url, **options)
        ),
        **pipeline_options or {},
    )


def keys(database, table):
    return [k for (k,) in database.execute(f"SELECT k FROM {table} ORDER BY k")]


@sizes
@pytest.mark.parametrize("mode", MODES)
def test_bundles_that_run_twice_write_each_row_once(runner, service, database, count, mode):
    columns = COLUMNS if mode == "upsert" else "k BIGINT, v TEXT"
    table = new_name() if mode == "create" else database.table(columns)
    outcome = write_sequence(
        runner, service, database, count, TWICE, table=table, mode=mode, **MODES[mode]
    )
    assert set(outcome.rows) == {(table, count)}  # The test sees each try of the last bundle.
    assert keys(database, table) == list(range(count))


@sizes
@pytest.mark.parametrize("mode", ["append", "upsert"])
def test_one_bad_row_leaves_nothing_and_a_rerun_is_exact(runner, service, database, count, mode):
    table = database.table(f"{COLUMNS}, CHECK (k <> {count - 1})", [(-1, "old")])
    staged = database.staged()
    options = {"table": table, "mode": mode, "batch_size": 7, **MODES[mode]}
    with pytest.raises(Exception, match=r"(?i)constraint"):
        write_sequence(runner, service, database, count, {"direct_num_workers": 2}, **options)
    assert keys(database, table) == [-1]

    write_sequence(runner, service, database, count - 1, **options)
    assert keys(database, table) == list(range(-1, count - 1))
    assert database.staged() == staged


@sizes
def test_a_failed_create_leaves_no_table(runner, service, database, count):
    table = new_name()
    with pytest.raises(Exception, match=r"(?i)duplicate|unique"):
        write_sequence(
            runner, service, database, count, k="value % 9", table=table, mode="create", key="k"
        )
    assert table not in database.tables()


def test_a_bundle_that_fails_takes_its_staged_rows_along(runner, service, database):
    table, staged = database.table(COLUMNS), database.staged()
    with pytest.raises(Exception, match="key 'k' is null"):
        write_sequence(
            runner,
            service,
            database,
            MANY,
            k=f"nullif(value, {MANY - 1})",
            table=table,
            mode="upsert",
            key="k",
        )
    assert (database.count(table), database.staged()) == (0, staged)


def test_what_a_failed_job_staged_is_removed_when_it_is_old(runner, service, database):
    old, recent = (
        f"tiebeam_staging_{int(time.time()) - age}_{'0' * 16}" for age in (200_000, 9000)
    )
    for name in (old, recent):
        if database.kind == "sqlite":
            Path(f"{database.url.removeprefix('sqlite:///')}-{name}").touch()
        else:
            database.execute(f"CREATE TABLE {name} (k INT)")
    write(runner, service, database, [], table=database.table(COLUMNS))
    assert database.staged() & {old, recent} == {recent}


def test_each_run_appends_unless_it_has_the_same_commit_id(runner, service, database):
    table = database.table("k INT, v TEXT")
    named = [{}, {}, {"commit_id": "a"}, {"commit_id": "a"}, {"commit_id": "A"}]
    outcomes = [write(runner, service, database, [(1, "")], table=table, **name) for name in named]
    assert [outcome.rows[0][1] for outcome in outcomes] == [1, 1, 1, 0, 1]
    assert database.count(table) == 4


def test_two_steps_of_one_job_append_to_one_table(runner, sqlite):
    table = sqlite.table("value INT")

    def build(p):
        rows = p | tiebeam.GenerateSequence(start=0, end=2)
        for label in "ab":
            rows | label >> tiebeam.WriteSql(sqlite.url, table)

    runner.run(build)
    assert sqlite.count(table) == 4


@pytest.mark.parametrize("mode", ["append", "create"])
def test_a_job_that_its_runner_starts_over_writes_once(sqlite, mode):
    class StartsOver(PortableRunner):
        def run_portable_pipeline(self, graph, options):
            urns = {place.urn for place in graph.components.environments.values()}
            assert common_urns.environments.DOCKER.urn not in urns
            for _ in range(2):
                result = FnApiRunner().run_via_runner_api(copy.deepcopy(graph), options)
            return result

    table = sqlite.table("value BIGINT")
    options = PipelineOptions([], environment_type=python_urns.EMBEDDED_PYTHON)
    pipeline = beam.Pipeline(StartsOver(), options)
    numbers = pipeline | tiebeam.GenerateSequence(start=0, end=3)
    numbers | tiebeam.WriteSql(sqlite.url, table, mode=mode)
    pipeline.run()
    assert sqlite.count(table) == 3


def test_tables_of_one_name_that_share_a_ledger_are_told_apart(runner, service, server):
    shared, *tenants = (new_name() for _ in range(3))
    server.execute(f"CREATE SCHEMA {shared}")
    parts = urllib.parse.urlsplit(server.url)
    options = {"commit_id": "monday", "staging_schema": shared}
    for tenant in tenants:
        server.execute(f"CREATE SCHEMA {tenant}")
        server.execute(f"CREATE TABLE {tenant}.orders (k INT, v TEXT)")
        if server.kind == "postgres":
            url = parts._replace(query=f"options=-csearch_path%3D{tenant}").geturl()
        else:
            url = parts._replace(path=tenant).geturl()
        own = dataclasses.replace(server, url=url)
        write(runner, service, own, [(1, "")], table="orders", **options)
        assert server.count(f"{tenant}.orders") == 1
    write(runner, service, server, [(1, "")], table=f"{tenants[0]}.orders", **options)
    assert server.count(f"{tenants[0]}.orders") == 1


def test_a_commit_id_goes_with_its_table(runner, service, database):
    table = new_name()
    for _ in range(2):
        for _ in range(2):
            write(runner, service, database, [(1, "")], table=table, mode="create", commit_id="a")
        assert database.count(table) == 1
        database.execute(f"DROP TABLE {table}")


@sizes
def test_different_rows_with_one_key_are_refused(runner, service, database, count):
    table = database.table(COLUMNS)
    options = {"table": table, "mode": "upsert", "key": "k"}
    with pytest.raises(Exception, match="different rows have the same key, whose 'k' is '0'"):
        write_sequence(runner, service, database, count, k=f"value % {count - 1}", **options)
    assert database.count(table) == 0


def test_keys_are_compared_as_the_database_does(runner, service, database):
    if database.kind == "postgres":
        database.execute("CREATE EXTENSION citext")
    types = {"postgres": "citext", "sqlite": "TEXT COLLATE NOCASE"}
    text = types.get(database.kind, "VARCHAR(9) COLLATE utf8mb4_general_ci")
    table = database.table(f"k INT, v {text} PRIMARY KEY")
    with pytest.raises(Exception, match="different rows have the same key"):
        write(runner, service, database, [(1, "a"), (2, "A")], table=table, mode="upsert", key="v")


def test_an_upsert_takes_equal_rows_and_keeps_other_columns(runner, service, database):
    table = database.table(f"{COLUMNS}, other INT DEFAULT 7", [(1, "old", 1), (9, "kept", 9)])
    rows = [(1, "new"), (2, "added"), (1, "new")]
    write(runner, service, database, rows, table=table, mode="upsert", key="k")
    found = database.execute(f"SELECT * FROM {table} ORDER BY k")
    assert found == [(1, "new", 1), (2, "added", 7), (9, "kept", 9)]


@pytest.mark.parametrize("others", [[], [(2, "b@x")]], ids=["new key", "known key"])
@pytest.mark.parametrize(
    "columns", ["k INT PRIMARY KEY, v VARCHAR(9) UNIQUE", "k INT UNIQUE, v VARCHAR(9) PRIMARY KEY"]
)
def test_an_upsert_never_changes_a_row_with_another_key(runner, service, database, columns, others):
    rows = [(1, "a@x"), *others]
    table = database.table(columns, rows)
    with pytest.raises(Exception, match=r"(?i)unique|duplicate"):
        write(runner, service, database, [(2, "a@x")], table=table, mode="upsert", key="k")
    assert database.execute(f"SELECT * FROM {table} ORDER BY k") == rows


@pytest.mark.parametrize("rule", ["IGNORE", "REPLACE"])
def test_an_sqlite_tables_own_rule_drops_no_row(runner, service, sqlite, rule):
    table = sqlite.table(f"k INT UNIQUE ON CONFLICT {rule}, v TEXT", [(1, "old")])
    with pytest.raises(Exception, match="UNIQUE constraint failed"):
        write(runner, service, sqlite, [(1, "new")], table=table)
    assert sqlite.execute(f"SELECT * FROM {table}") == [(1, "old")]


def test_an_sqlite_triggers_own_rule_holds(runner, service, sqlite):
    table, labels = sqlite.table("k INT, v TEXT"), sqlite.table("v TEXT UNIQUE")
    sqlite.execute(
        f"CREATE TRIGGER label AFTER INSERT ON {table} "
        f"BEGIN INSERT OR IGNORE INTO {labels} VALUES (new.v); END"
    )
    write(runner, service, sqlite, [(1, "a"), (2, "a")], table=table)
    assert (sqlite.count(table), sqlite.count(labels)) == (2, 1)


@pytest.mark.parametrize("mode", ["append", "upsert"])
def test_mysqls_defaults_lose_no_row(runner, service, any_mysql, mode):
    table = any_mysql.table("k INT AUTO_INCREMENT PRIMARY KEY, v TEXT")
    rows = [(0, ""), (1, "b"), (2, "c")]
    any_mysql.execute("SET GLOBAL autocommit = 0, GLOBAL sql_mode = ''")
    try:
        write(runner, service, any_mysql, rows, table=table, mode=mode, **MODES[mode])
    finally:
        any_mysql.execute("SET GLOBAL autocommit = 1, GLOBAL sql_mode = DEFAULT")
    assert any_mysql.execute(f"SELECT * FROM {table} ORDER BY k") == rows


def test_a_staged_null_still_asks_for_an_auto_increment(runner, service, any_mysql):
    table = any_mysql.table("k INT AUTO_INCREMENT PRIMARY KEY, v TEXT")
    write_sequence(runner, service, any_mysql, MANY, k="nullif(value, value)", table=table)
    assert any_mysql.count(table) == MANY


def test_a_table_without_transactions_is_refused(runner, service, any_mysql):
    table = any_mysql.table("k INT, v TEXT")
    any_mysql.execute(f"ALTER TABLE {table} ENGINE=MyISAM")
    with pytest.raises(Exception, match="uses MyISAM, which has no transactions"):
        write(runner, service, any_mysql, [(1, "a")], table=table)
    assert any_mysql.count(table) == 0


def test_a_user_who_may_not_create_tables(runner, service, server):
    user, schema, spare = (new_name()[:20] for _ in range(3))
    table = f"{schema}.t"
    if server.kind == "postgres":
        account, everything = user, f"SCHEMA {spare}"
        setup = [f"CREATE USER {user} PASSWORD 'p'", f"GRANT USAGE ON SCHEMA {schema} TO {user}"]
    else:
        account, everything = f"{user}@'127.0.0.1'", f"{spare}.*"
        setup = [f"CREATE USER {account} IDENTIFIED BY 'p'"]
        setup += [f"GRANT CREATE TEMPORARY TABLES ON tests.* TO {account}"]
    for statement in [
        f"CREATE SCHEMA {schema}",
        f"CREATE SCHEMA {spare}",
        f"CREATE TABLE {table} ({COLUMNS})",
        *setup,
        f"GRANT SELECT, INSERT, UPDATE ON {table} TO {account}",
        f"GRANT ALL ON {everything} TO {account}",
    ]:
        server.execute(statement)
    parts = urllib.parse.urlsplit(server.url)
    url = parts._replace(netloc=f"{user}:p@{parts.hostname}:{parts.port}").geturl()
    limited = dataclasses.replace(server, url=url)

    with pytest.raises(Exception, match=r"tiebeam_commits.*set 'staging_schema'.*denied"):
        write_sequence(runner, service, limited, FEW, table=table)
    assert server.count(table) == 0
    write_sequence(runner, service, limited, MANY, table=table, staging_schema=spare)
    write_sequence(runner, service, limited, MANY + 1, TWICE, table=table, mode="upsert", key="k")
    assert keys(server, table) == list(range(MANY + 1))
