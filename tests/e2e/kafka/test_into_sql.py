"""Kafka to a database, through failures and restarts."""

import contextlib
import sqlite3

import apache_beam as beam
import pytest
from apache_beam.transforms import window

import tiebeam
from e2e.kafka.test_exactly_once import QUICK, flink, ids, rewind, running, send  # noqa: F401


class Table:
    def __init__(self, path):
        self.path = path
        self.execute("CREATE TABLE t (id BIGINT)")

    def execute(self, statement):
        with contextlib.closing(sqlite3.connect(self.path, isolation_level=None)) as database:
            return database.execute(statement).fetchall()

    def ids(self):
        return [number for (number,) in self.execute("SELECT id FROM t ORDER BY id")]

    def write(self, **options):
        return tiebeam.WriteSql(f"sqlite:///{self.path}", "t", **options)


@pytest.fixture
def table(tmp_path):
    return Table(tmp_path / "a.db")


def test_a_batch_that_died_before_committing_offsets_repeats_no_row(runner, witness, table):
    topic = witness.topic()

    def copy():
        runner.run(lambda p: p | ids(witness, topic, ending_offsets="latest") | table.write())
        return table.ids()

    send(witness, topic, [0, 1])
    assert copy() == [0, 1]
    send(witness, topic, [2, 3])
    assert copy() == [0, 1, 2, 3]
    rewind(witness, topic, 2)
    assert copy() == [0, 1, 2, 3]
    assert witness.committed(topic, topic) == [4]


def test_a_stream_with_no_windows_is_upserted(prism, witness, table):
    topic = witness.topic()
    table.execute("CREATE UNIQUE INDEX by_id ON t (id)")
    send(witness, topic, [0, 1, 1])

    def build(p):
        p | ids(witness, topic, **QUICK) | table.write(mode="upsert", key="id")

    with running(prism, build) as until:
        until(lambda: witness.committed(topic, topic) == [3])
    assert table.ids() == [0, 1]


def test_late_records_alone_never_replace_a_windows_total(prism, witness, table):
    topic = witness.topic()
    table.execute("ALTER TABLE t ADD COLUMN name TEXT")
    table.execute("CREATE UNIQUE INDEX by_name ON t (name)")

    def build(p):
        (
            p
            | ids(witness, topic, **QUICK)
            | beam.WindowInto(window.FixedWindows(60))
            | tiebeam.Aggregate(fields=["sum(id) AS id"])
            | tiebeam.Select(["id", "'total' AS name"])
            | table.write(mode="upsert", key="name")
        )

    send(witness, topic, [10, 20], minutes_ago=10)
    with running(prism, build) as until:
        until(lambda: witness.committed(topic, topic) == [2])
    send(witness, topic, [1], minutes_ago=10)
    with pytest.raises(RuntimeError, match="records came late"), running(prism, build) as until:
        until(lambda: table.ids() != [30])
    assert table.ids() == [30]


@pytest.mark.timeout(600)
def test_a_restart_by_flink_repeats_no_window(flink, witness, table, tmp_path):  # noqa: F811
    topic, failed = witness.topic(), tmp_path / "failed"
    for minutes_ago in (13, 12, 11, 10):
        send(witness, topic, [minutes_ago], minutes_ago)

    def fail_once(_, when=beam.DoFn.WindowParam):
        if not failed.exists():
            failed.touch()
            raise RuntimeError("after a commit")
        (tmp_path / f"seen-{int(when.start)}").touch()

    def build(p):
        rows = p | ids(witness, topic, **QUICK | {"discovery_seconds": 5})
        rows | beam.WindowInto(window.FixedWindows(60)) | table.write() | beam.Map(fail_once)

    with running(flink, build, checkpointing_interval=1000) as until:
        until(lambda: len(list(tmp_path.glob("seen-*"))) == 4, seconds=300)
    assert table.ids() == [10, 11, 12, 13]
