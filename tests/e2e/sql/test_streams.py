"""Windowed input on FnApiRunner, which runs a stream that ends as it would a batch."""

import apache_beam as beam
import pytest
from apache_beam.transforms import window

import support
from e2e.sql.helpers import new_name

TENS = window.FixedWindows(10)


def stream(pipeline, rows, windows):
    """Each row's `v` is also its time, in seconds."""
    typed = support.typed_rows(pipeline, {"k": int, "v": int}, rows)
    stamp = beam.Map(lambda row: window.TimestampedValue(row, row.v))
    timed = typed | stamp.with_output_types(typed.element_type) | beam.WindowInto(windows)
    timed.is_bounded = False
    return timed


@pytest.fixture
def write(runner, service, database):
    def run(rows, windows=TENS, **options):
        sink = "write_sql" >> service.transform("write_sql", url=database.url, **options)
        repeat = {"direct_runner_bundle_repeat": 1, "allow_unsafe_triggers": True}
        runner.run(lambda p: stream(p, rows, windows) | sink, **repeat)
        return database.execute(f"SELECT k, v FROM {options['table']} ORDER BY k")

    return run


def test_each_window_commits_once_however_often_it_is_retried(write):
    rows = [(second, second) for second in range(0, 40, 4)]
    assert write(rows[::-1], table=new_name(), mode="create") == rows


def test_a_restart_skips_just_the_windows_that_it_has_written(write, database):
    options = {"table": database.table("k INT, v INT"), "commit_id": "clicks"}
    write([(3, 25)], **options)
    rows = [(1, 5), (2, 15), (3, 25)]
    assert write(rows, **options) == rows
    with pytest.raises(Exception, match="window from 1970-01-01 00:00:20: it was written before"):
        write([*rows, (4, 26)], **options)
    assert database.count(options["table"]) == 3


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_a_window_is_all_or_nothing(write, database):
    table = database.table("k INT CHECK (k < 4), v INT")
    with pytest.raises(Exception, match="check constraint"):
        write([(1, 1), (2, 11), (3, 12), (4, 13)], table=table, batch_size=1)
    assert database.execute(f"SELECT k FROM {table}") == [(1,)]


@pytest.mark.parametrize("windows", [TENS, window.GlobalWindows()], ids=["fixed", "global"])
def test_an_upsert_keeps_each_keys_latest_row(write, database, windows):
    table = database.table("k INT PRIMARY KEY, v INT")
    rows = [(1, 25), (1, 5), (1, 21), (2, 3), (2, 7), (2, 4)]
    assert write(rows, windows, table=table, mode="upsert", key="k") == [(1, 25), (2, 7)]


@pytest.mark.parametrize("windows", [window.GlobalWindows(), window.Sessions(5)])
def test_an_append_with_no_clear_commits_is_refused(runner, service, sqlite, windows):
    rows = stream(runner.pipeline(), [(1, 1)], windows)
    with pytest.raises(Exception, match="put it into fixed windows"):
        rows | service.transform("write_sql", url=sqlite.url, table="t")


def test_only_expired_commits_are_forgotten(write, database):
    table = database.table("k INT, v INT")
    write([(1, 1)], table=table, commit_id="named")
    write([(2, 2)], table=table)
    mine = "FROM tiebeam_commits WHERE table_name = %s"
    database.execute("UPDATE tiebeam_commits SET expires_ms = expires_ms - 32 * 86400000.0")
    write([(3, 3)], table=table)
    assert database.execute(f"SELECT count(*), count(expires_ms) {mine}", table) == [(2, 1)]
