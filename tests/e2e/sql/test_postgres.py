"""Snapshots, streaming and connections, on a server that others are using too."""

import concurrent.futures
import contextlib
import dataclasses
import json
import resource
import subprocess
import time

import psycopg
import pytest

import support
from e2e.sql.helpers import eventually, preview, read, settings

SESSIONS = "SELECT pid FROM pg_stat_activity WHERE application_name LIKE %s"
WAITING = "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"


@contextlib.contextmanager
def paused_read(postgres, run):
    """Runs `run(options)` on k = 1 to 100, held up in its first partition until the block ends."""
    table = postgres.table("k INT PRIMARY KEY", [(k,) for k in range(1, 101)])
    pause = "CASE WHEN k = 2 THEN pg_advisory_xact_lock_shared(1)::text END"
    options = {
        "query": f"SELECT k, {pause} AS pause FROM {table}",
        "partition_column": "k",
        "lower_bound": 1,
        "upper_bound": 101,
        "num_partitions": 4,
        "max_connections": 1,
        "deterministic": True,
    }
    with concurrent.futures.ThreadPoolExecutor() as pool, psycopg.connect(postgres.url) as lock:
        lock.execute("SELECT pg_advisory_xact_lock(1)")
        result = pool.submit(run, options)
        eventually(lambda: postgres.execute(WAITING) or result.done())
        yield table, result


@pytest.mark.parametrize(("snapshot", "keys"), [(True, range(1, 101)), (False, range(1, 102))])
def test_a_row_that_moves_is_read_once_from_a_snapshot(runner, service, postgres, snapshot, keys):
    def run(options):
        return read(runner, service, postgres, **options | {"snapshot": snapshot})[0]

    with paused_read(postgres, run) as (table, result):
        postgres.execute(f"UPDATE {table} SET k = 101 WHERE k = 1")
    assert sorted(row[0] for row in result.result()) == list(keys)


def test_the_snapshot_is_shared_and_then_released(runner, service, postgres):
    earlier = set(postgres.execute(SESSIONS, "tiebeam snapshot %"))

    def run(options):
        return read(runner, service, postgres, **options | {"max_connections": 4})[0]

    with paused_read(postgres, run) as (table, result):
        [holder] = set(postgres.execute(SESSIONS, "tiebeam snapshot %")) - earlier
        postgres.execute(f"DELETE FROM {table}")
    assert len(result.result()) == 100
    eventually(lambda: holder not in postgres.execute(SESSIONS, "tiebeam snapshot %"))


def test_a_lost_snapshot_fails_the_read(runner, service, postgres):
    def run(options):
        return read(runner, service, postgres, **options | {"max_connections": 4})

    with paused_read(postgres, run) as (_, result):
        for (pid,) in postgres.execute(SESSIONS, "tiebeam snapshot %"):
            postgres.execute("SELECT pg_terminate_backend(%s, 5000)", pid)
    with pytest.raises(Exception, match="snapshot has expired; raise 'snapshot_lease_seconds'"):
        result.result()


def test_a_lease_lasts_while_it_is_read_and_then_ends(runner, service, postgres):
    earlier = set(postgres.execute(SESSIONS, "tiebeam snapshot %"))

    def run(options):
        return read(runner, service, postgres, **options | {"snapshot_lease_seconds": 3})

    with paused_read(postgres, run) as (_, result):
        time.sleep(4)
        [holder] = set(postgres.execute(SESSIONS, "tiebeam snapshot %")) - earlier
        postgres.execute("SELECT pg_terminate_backend(%s)", *postgres.execute(WAITING)[0])
    # The dropped connection fails the bundle, so nothing releases the lease.
    with pytest.raises(Exception, match=r"PostgreSQL at 127\.0\.0\.1:\d+: .*(terminating|closed)"):
        result.result()
    eventually(lambda: holder not in postgres.execute(SESSIONS, "tiebeam snapshot %"))


def test_connections_are_capped_however_many_workers(runner, service, postgres):
    table = postgres.table("k INT", [(k,) for k in range(64)])
    options = {"partition_column": "k", "num_partitions": 16, "max_connections": 3}
    options["deterministic"] = True
    query = f"SELECT k, pg_backend_pid() AS pid FROM {table}"
    outcome = runner.run(
        lambda p: p | service.transform("read_sql", url=postgres.url, query=query, **options),
        direct_num_workers=8,
    )
    assert len(outcome.rows) == 64
    assert len({pid for _, pid in outcome.rows}) == 3


def test_half_a_gigabyte_streams_through_128_megabytes(postgres):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (128 << 20, 128 << 20))

    query = "SELECT k, repeat('x', 1024) AS text FROM generate_series(1, 500000) k"
    options = settings({"url": postgres.url, "query": query})
    command = [support.binary(), "preview", "read_sql", "--limit=0", "--format=jsonl", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=limit_memory) as process:
        keys = [json.loads(line[: line.index(b",")] + b"}")["k"] for line in process.stdout]
    assert process.returncode == 0
    assert keys == list(range(1, 500_001))


def test_ranges_rely_on_no_setting_that_outlives_their_transaction(postgres):
    """A pooler may give each transaction another session, which other clients share."""
    query = (
        "SELECT k, now() AS began, current_setting('transaction_read_only') AS here, "
        "current_setting('default_transaction_read_only') AS later FROM generate_series(1, 8) k"
    )
    options = {"partition_column": "k", "num_partitions": 4, "max_connections": 1}
    rows = preview(postgres, query=query, snapshot=False, deterministic=True, **options)
    assert [row[0] for row in rows] == list(range(1, 9))
    assert {tuple(row[1:]) for row in rows} == {(rows[0][1], "on", "off")}


def test_text_is_utf8_whatever_the_url_asks(postgres):
    latin = dataclasses.replace(postgres, url=f"{postgres.url}?client_encoding=LATIN1")
    assert preview(latin, query="SELECT chr(233) AS e") == [["é"]]
