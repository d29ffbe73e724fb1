"""A disk that fills fails the job with the reason, and gets its room back."""

import shutil
import sqlite3
from concurrent import futures

import apache_beam as beam
import pytest

from e2e.conformance.probe import call, numbers
from e2e.faults.small_disk import DISK_BYTES, FITS, NOISE, TOO_MANY, small_disk
from e2e.files.helpers import names_in
from support.processes import wait_until

FULL = "No space left on device"


@pytest.fixture
def disk(probe_plugin, tmp_path):
    with small_disk(tmp_path, "--plugin", probe_plugin) as made:
        yield made


def contents(folder):
    return {name: (folder / name).read_bytes() for name in names_in(folder)}


@pytest.mark.parametrize(
    ("sink", "options"),
    [
        ("write_csv", {}),
        ("write_csv", {"num_shards": 8, "compression": "gzip"}),
        ("write_json", {"num_shards": 40}),
        ("write_avro", {}),
        ("write_parquet", {}),
    ],
    ids=str,
)
def test_a_file_sink_keeps_the_earlier_output_and_nothing_else(runner, disk, sink, options):
    options = options | {"path": disk.path / "part", "overwrite": True}
    disk.write(runner, FITS, sink, **options)
    earlier = contents(disk.seen)
    assert "_SUCCESS" in earlier
    with pytest.raises(RuntimeError, match=f"cannot write {disk.path}/.*{FULL}"):
        disk.write(runner, TOO_MANY, sink, **options)
    assert contents(disk.seen) == earlier


def test_a_text_sink_leaves_nothing(runner, disk):
    sink = disk.service.transform("write_text", path=disk.path / "part")
    with pytest.raises(RuntimeError, match=f"cannot write {disk.path}/.*{FULL}"):
        runner.run(lambda p: disk.rows(p, TOO_MANY, NOISE[1:]) | sink)
    assert names_in(disk.seen) == []


@pytest.mark.parametrize("file_bytes", [20_000, 1 << 30])
def test_a_delta_table_stays_as_it_was(runner, disk, file_bytes):
    options = {"path": disk.path, "target_file_size_bytes": file_bytes}
    disk.write(runner, FITS, "write_delta", **options)
    earlier = contents(disk.seen)
    with pytest.raises(RuntimeError, match=FULL):
        disk.write(runner, TOO_MANY, "write_delta", mode="overwrite", **options)
    assert contents(disk.seen) == earlier


def test_a_delta_commit_with_no_room_leaves_no_log_entry(runner, disk):
    disk.write(runner, FITS, "write_delta", path=disk.path)
    log = contents(disk.seen / "_delta_log")
    (disk.seen / "_filler").write_bytes(bytes(disk.free_bytes()))
    with pytest.raises(RuntimeError, match=FULL):
        disk.write(runner, 0, "write_delta", path=disk.path, mode="overwrite")
    assert contents(disk.seen / "_delta_log") == log


@pytest.mark.parametrize(
    ("count", "reason"),
    [(TOO_MANY, f"cannot stage rows in .*{FULL}"), (TOO_MANY // 2, "database or disk is full")],
    ids=["while staging", "while inserting"],
)
def test_sqlite_keeps_its_rows(runner, disk, tmp_path_factory, count, reason):
    options = {"url": f"sqlite:///{disk.path}/data.db", "table": "noise"}
    disk.write(runner, FITS, "write_sql", mode="create", **options)
    with pytest.raises(RuntimeError, match=reason):
        disk.write(runner, count, "write_sql", mode="append", **options)
    assert names_in(disk.seen) == ["data.db"]
    database = sqlite3.connect(shutil.copy(disk.seen / "data.db", tmp_path_factory.mktemp("copy")))
    assert database.execute("SELECT count(*) FROM noise").fetchall() == [(FITS,)]
    assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    database.close()


def test_a_join_that_spills(runner, disk):
    options = {"strategy": "shuffle", "num_partitions": 1, "memory_limit_bytes": 1 << 20}
    join = disk.service.transform("join", on=["value"], **options)

    def build(p):
        {side: disk.rows(p, TOO_MANY, label=side) for side in ("left", "right")} | join

    with pytest.raises(RuntimeError, match=f"cannot spill to {disk.path}: the disk is full"):
        runner.run(build)
    wait_until(lambda: disk.free_bytes() == DISK_BYTES)


def test_blocks_that_find_no_room_go_through_the_runner(runner, disk):
    join = disk.service.transform("join", on=["value"], broadcast_threshold_bytes=0)
    count = disk.service.transform("aggregate", fields=["count_if(text = text_right) AS n"])

    def build(p):
        return (
            {side: disk.rows(p, TOO_MANY, label=side) for side in ("left", "right")}
            | join
            | "Total" >> count
        )

    outcome = runner.run(build)
    assert outcome.rows == [(TOO_MANY,)]
    assert outcome.counter("join_shuffled_bytes") > DISK_BYTES
    wait_until(lambda: disk.free_bytes() == DISK_BYTES)


@pytest.mark.usefixtures("input_in_pieces")
def test_input_that_waits_for_a_stalled_bundle(runner, disk, tmp_path_factory):
    gate = tmp_path_factory.mktemp("gate") / "open"
    stall = call(disk.service, "fault", how="await_marker", at=0, other_marker=gate)

    def build(p):
        (
            numbers(p, range(60))
            | beam.Map(lambda r: beam.Row(n=int(r[0]), s=str("x" * 10**6)))
            | stall
        )

    with futures.ThreadPoolExecutor() as threads:
        job = threads.submit(runner.run, build)
        try:
            wait_until(lambda: disk.free_bytes() == 0 or job.done(), timeout=120)
        finally:
            gate.touch()
    with pytest.raises(RuntimeError, match=f"holding a bundle's input in {disk.path}: {FULL}"):
        job.result()
    wait_until(lambda: disk.free_bytes() == DISK_BYTES)
