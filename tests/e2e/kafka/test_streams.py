"""Unbounded reads, on Prism."""

import contextlib
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import apache_beam as beam
import pytest

import runners
import support
import tiebeam
from e2e.kafka.helpers import RECORD_BY_RECORD, now_ms, read, streaming, wait_until
from shims.programs import build

MINUTE_MS = 60_000
CANNOT_STREAM = "this runner seems unable to stream"


@contextlib.contextmanager
def output_of(command, folder, **options):
    """Runs a program that never ends. Yields a function that gives its output so far."""
    file = folder / "output"
    with file.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, **options)

    def text():
        assert process.poll() is None, file.read_text()
        return file.read_text()

    try:
        yield text
    finally:
        process.kill()
        process.wait()


@pytest.mark.parametrize("num_readers", [None, 2])
def test_records_new_partitions_and_new_topics_arrive_once(prism, witness, tmp_path, num_readers):
    topic = witness.topic(["a", "b", "c"])
    witness.topic(name=f"{topic}-empty")
    source = tiebeam.ReadKafka(
        bootstrap_servers=witness.address,
        topic_pattern=f"{topic}.*",
        format="string",
        num_readers=num_readers,
        discovery_seconds=2,
        idle_seconds=1,
        max_delay_seconds=0,
        commit_offsets=True,
        consumer_config={"group.id": topic},
    )
    with streaming(prism, lambda p: p | source, tmp_path) as rows:
        wait_until(lambda: len(rows()) >= 3)
        witness.grow(topic, 2)
        witness.send(topic, [{"value": "n", "partition": 1}])
        witness.topic(["t"], name=f"{topic}-new")
        wait_until(lambda: len(rows()) >= 5 and witness.committed(topic, topic) == [3, 1])
        time.sleep(3)  # Another search, which must find nothing new.
        assert sorted(value for _, value in rows()) == ["a", "b", "c", "n", "t"]


def test_three_records_reach_go(witness, tmp_path):
    go, example = support.require_tool("go"), support.ROOT / "examples/go"
    for file in (example / "go.mod", example / "go.sum", Path(__file__).parent / "tail/main.go"):
        shutil.copy(file, tmp_path)
    build(go, "mod", "edit", f"-replace=tiebeam={support.ROOT / 'sdk-shims/go'}", cwd=tmp_path)
    build(go, "build", "-ldflags=-s -w", "-o", "tail", cwd=tmp_path)
    flags = [f"--brokers={witness.address}", f"--topic={witness.topic(['a', 'b', 'c'])}"]

    # A runner of its own, since nothing cancels this job.
    with runners.job_server("prism") as endpoint:
        command = [
            tmp_path / "tail",
            *flags,
            f"--endpoint={endpoint}",
            "--environment_type=LOOPBACK",
        ]
        with output_of(command, tmp_path) as text:
            wait_until(lambda: all(f"value: {value}\n" in text() for value in "abc"))
            assert CANNOT_STREAM not in text()


def test_a_runner_that_cannot_stream_gets_a_warning(witness, tmp_path):
    script = (
        "import sys, support, tiebeam\n"
        "source = tiebeam.ReadKafka(bootstrap_servers=sys.argv[1], topics=sys.argv[2])\n"
        "support.Runner().run(lambda pipeline: pipeline | source)"
    )
    command = [sys.executable, "-c", script, witness.address, witness.topic(["a", "b", "c"])]
    env = os.environ | {"PYTHONPATH": support.python_path("sdk-shims/python", "tests")}
    with output_of(command, tmp_path, env=env) as text:
        wait_until(lambda: CANNOT_STREAM in text())


def counts_by_minute(witness, topic, **options):
    quick = {"idle_seconds": 1, "max_delay_seconds": 0, "discovery_seconds": 2}
    return lambda pipeline: (
        pipeline
        | read(witness, topic, **quick | options)
        | beam.WindowInto(beam.window.FixedWindows(60))
        | tiebeam.Aggregate(fields=["count(*) AS n"])
    )


@pytest.mark.parametrize("num_readers", [None, 1])
def test_idle_partitions_let_windows_close_and_a_backlog_does_not(
    prism, witness, tmp_path, num_readers
):
    """Partition 1 is never written. Partition 0 is fetched a record at a time, so that it is still
    behind long after partition 1 has gone idle. One of its records is stamped in the future."""
    topic, start_ms = witness.topic(partitions=2), now_ms() // MINUTE_MS * MINUTE_MS - 9 * MINUTE_MS
    producer = witness.producer(**{"batch.num.messages": 1})
    for i in range(120):
        producer.produce(topic, "x", partition=0, timestamp=start_ms + i * 1500)
        if i == 10:
            producer.produce(topic, "x", partition=0, timestamp=now_ms() + 30 * MINUTE_MS)
    producer.flush()

    build_job = counts_by_minute(
        witness, topic, consumer_config=RECORD_BY_RECORD, num_readers=num_readers
    )
    with streaming(prism, build_job, tmp_path) as rows:
        wait_until(lambda: sum(n for (n,) in rows()) >= 120, 60)
        assert rows() == [[40], [40], [40]]


def test_an_open_transaction_is_a_backlog_and_holds_the_watermark(prism, witness, tmp_path):
    topic, timestamp = witness.topic(), now_ms() - 5 * MINUTE_MS
    witness.send(topic, [{"value": "x", "timestamp": timestamp - MINUTE_MS}] * 2)
    witness.send(topic, [{"value": "x", "timestamp": timestamp}])
    producer = witness.producer(**{"transactional.id": topic})
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(topic, "x", timestamp=timestamp)
    producer.flush()

    with streaming(prism, counts_by_minute(witness, topic), tmp_path) as rows:
        wait_until(rows)
        time.sleep(4)
        assert rows() == [[2]]
        gauges = rows.job.metrics().query()["gauges"]
        backlogs = {gauge.key.metric.name: gauge.result.value for gauge in gauges}
        assert backlogs == {f"kafka_backlog.{topic}.0": 1}
        producer.commit_transaction()
        wait_until(lambda: rows() == [[2], [2]], 30)
