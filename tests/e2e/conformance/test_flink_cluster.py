"""A Flink cluster of separate processes, whose two task managers each start a Tiebeam worker."""

import contextlib
import os
import signal
import threading
from concurrent import futures

import apache_beam as beam
import pytest

import runners
import support
from e2e.conformance import orders
from e2e.conformance.probe import call
from e2e.faults.small_disk import DISK_BYTES, TOO_MANY, small_disk
from support.processes import parent_of, wait_until

pytestmark = [pytest.mark.portable, pytest.mark.timeout(600)]


@pytest.fixture(scope="module")
def cluster(request):
    if request.config.getoption("runner") != "flink":
        pytest.skip("runs with --runner flink")
    with runners.flink_cluster() as started:
        yield started


@contextlib.contextmanager
def killing_once_hung(cluster, marker, whole_worker):
    """Kills the executor that writes `marker`, or its worker."""
    job_ended = threading.Event()

    def kill():
        wait_until(lambda: job_ended.is_set() or (marker.exists() and marker.read_text()), 600)
        executor = int(marker.read_text())
        worker = parent_of(executor)
        # An executor whose worker has gone has another parent, which is not ours to kill.
        assert parent_of(worker) in [manager.popen.pid for manager in cluster.task_managers]
        os.kill(worker if whole_worker else executor, signal.SIGKILL)

    with futures.ThreadPoolExecutor() as thread:
        killed = thread.submit(kill)
        try:
            yield
        finally:
            job_ended.set()
    killed.result()


def test_killed_workers_are_retried_and_the_output_is_exact(cluster, probe_plugin, tmp_path):
    orders.write_input(tmp_path)
    first, second = tmp_path / "first", tmp_path / "second"
    with (
        support.serve("--plugin", probe_plugin, "--environment", "process") as service,
        cluster.explaining_failures(),
        killing_once_hung(cluster, first, whole_worker=False),
        killing_once_hung(cluster, second, whole_worker=True),
    ):

        def build(p):
            read = orders.read(p, tmp_path, service)
            read |= "First" >> call(service, "fault", how="hang", at=40_000, marker=first)
            ids = p | "Ids" >> service.transform("generate_sequence", end=orders.COUNT)
            join = {"left_on": ["id"], "right_on": ["value"], "broadcast_threshold_bytes": 0}
            read = {"left": read, "right": ids} | "Shuffle" >> service.transform("join", **join)
            # This worker dies halfway through the tasks of the join's last shuffle.
            read |= "Second" >> call(service, "fault", how="hang", at=15_000, marker=second)
            workers = read | call(service, "stamp") | beam.Map(lambda row: row.parent)
            orders.write_totals(read, tmp_path, service)
            return workers | beam.combiners.Count.PerElement()

        rows_by_worker = support.Runner("flink", cluster.endpoint).run(build).rows

    first_failure, *later_failures = cluster.failures()
    assert "killed by SIGKILL" in first_failure
    assert later_failures
    orders.assert_totals_are_right(tmp_path)
    assert sum(count for _, count in rows_by_worker) == orders.COUNT
    assert len(rows_by_worker) > 1


def test_a_full_disk_fails_the_join_with_the_cause_and_keeps_no_block(cluster, tmp_path):
    options = {"strategy": "shuffle", "num_partitions": 1, "memory_limit_bytes": 1 << 20}
    with small_disk(tmp_path) as disk:
        join = disk.service.transform("join", on=["value"], **options)

        def build(p):
            {side: disk.rows(p, TOO_MANY, label=side) for side in ("left", "right")} | join

        with pytest.raises(RuntimeError, match=f"cannot spill to {tmp_path}: the disk is full"):
            support.Runner("flink", cluster.endpoint).run(build)
        wait_until(lambda: disk.free_bytes() == DISK_BYTES)
        assert not list(disk.seen.iterdir())
