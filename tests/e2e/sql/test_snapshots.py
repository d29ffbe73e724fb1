"""A read sees one state of the data, or fails."""

import concurrent.futures

import psycopg
import pytest

from e2e.sql.helpers import eventually, new_name, preview, read

ROWS = [(k,) for k in range(100)]


@pytest.mark.parametrize("name", ["mariadb", "mysql", "sqlite"])
def test_without_a_shared_snapshot_a_read_is_one_statement(runner, service, request, name):
    database = request.getfixturevalue(name)
    table = database.table("k INT PRIMARY KEY", ROWS)
    rows, sizes = read(runner, service, database, table=table, num_partitions=4)
    assert (sorted(rows), sizes.count) == (ROWS, 1)


def test_mysqls_defaults_change_no_read(any_mysql):
    table = any_mysql.table("k INT PRIMARY KEY", ROWS)
    any_mysql.execute("SET GLOBAL sql_select_limit = 5")
    any_mysql.execute("SET GLOBAL TRANSACTION ISOLATION LEVEL READ UNCOMMITTED")
    try:
        any_mysql.execute("BEGIN")
        any_mysql.execute(f"DELETE FROM {table} WHERE k > 50")
        assert len(preview(any_mysql, table=table)) == len(ROWS)
    finally:
        any_mysql.execute("ROLLBACK")
        any_mysql.execute("SET GLOBAL sql_select_limit = DEFAULT")
        any_mysql.execute("SET GLOBAL TRANSACTION ISOLATION LEVEL REPEATABLE READ")


@pytest.mark.parametrize("source", ["query", "view"])
def test_what_may_differ_each_time_runs_once(postgres, source):
    query = "SELECT n, (random() * 100)::int AS k FROM generate_series(1, 1000) n"
    options = {"query": query} if source == "query" else {"table": new_name()}
    if source == "view":
        postgres.execute(f"CREATE VIEW {options['table']} AS {query}")
    rows = preview(postgres, partition_column="k", num_partitions=4, **options)
    assert sorted(n for n, _ in rows) == list(range(1, 1001))


def read_across(postgres, run, table, change):
    """Has `change` commit between the two ranges of a read."""
    options = {"lower_bound": 0, "upper_bound": 100, "num_partitions": 2, "max_connections": 2}
    pause = "(SELECT pg_advisory_xact_lock_shared(2)::text)"
    query = f"SELECT k, {pause} AS pause FROM {table}"
    waiting = "SELECT 1 FROM pg_locks WHERE locktype = %s AND NOT granted"
    with concurrent.futures.ThreadPoolExecutor() as pool, psycopg.connect(postgres.url) as lock:
        lock.execute("SELECT pg_advisory_lock(2)")
        result = pool.submit(run, query=query, partition_column="k", deterministic=True, **options)
        eventually(lambda: postgres.execute(waiting, "advisory") or result.done())
        # It queues behind the first range, and so goes before the second.
        changing = pool.submit(postgres_execute, postgres.url, change)
        eventually(lambda: postgres.execute(waiting, "relation") or changing.done())
    changing.result()
    return result.result()


def postgres_execute(url, statements):
    with psycopg.connect(url) as connection:
        connection.execute(statements)


def partitioned_table(postgres):
    table = new_name()
    postgres.execute(
        f"CREATE TABLE {table} (k INT) PARTITION BY RANGE (k); "
        f"CREATE TABLE {table}_a PARTITION OF {table} FOR VALUES FROM (0) TO (60); "
        f"CREATE TABLE {table}_b PARTITION OF {table} FOR VALUES FROM (60) TO (100); "
        f"CREATE TABLE {table}_other (k INT); "
        f"INSERT INTO {table} SELECT generate_series(0, 99)"
    )
    return table


@pytest.mark.parametrize(
    ("suffix", "change"),
    [
        ("_a", "TRUNCATE {0}; INSERT INTO {0} SELECT generate_series(0, 59)"),
        ("_a", "ALTER TABLE {0} RENAME TO {0}_old; CREATE TABLE {0} AS TABLE {0}_old"),
        ("_a", "ALTER TABLE {0} RENAME TO {0}_old; ALTER TABLE {1}_other RENAME TO {0}"),
        ("", "TRUNCATE {0}_b"),
        ("", "DROP TABLE {0}_b"),
        ("", "ALTER TABLE {0} DETACH PARTITION {0}_b"),
    ],
)
def test_what_a_snapshot_does_not_cover_fails_the_read(runner, service, postgres, suffix, change):
    def run(**options):
        return read(runner, service, postgres, **options)

    table = partitioned_table(postgres)
    with pytest.raises(Exception, match="was truncated, rewritten or replaced during the read"):
        read_across(postgres, run, table + suffix, change.format(table + suffix, table))


def test_a_new_partition_or_index_does_not(runner, service, postgres):
    def run(**options):
        return read(runner, service, postgres, **options)

    table = partitioned_table(postgres)
    change = (
        f"CREATE TABLE {table}_c PARTITION OF {table} DEFAULT; CREATE INDEX ON {table} (k); "
        f"INSERT INTO {table} VALUES (100)"
    )
    rows, _ = read_across(postgres, run, table, change)
    assert sorted(k for k, _ in rows) == list(range(100))


def test_one_range_waits_for_a_partitions_reload(postgres):
    table = partitioned_table(postgres)
    with concurrent.futures.ThreadPoolExecutor() as pool, psycopg.connect(postgres.url) as loader:
        loader.execute(f"TRUNCATE {table}_b; INSERT INTO {table} SELECT generate_series(60, 99)")
        result = pool.submit(preview, postgres, table=table)
        eventually(lambda: postgres.execute("SELECT 1 FROM pg_locks WHERE NOT granted"))
    assert len(result.result()) == 100
