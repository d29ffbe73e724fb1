"""Kafka to Delta, through failures, stops and restarts."""

import contextlib
import json
import threading
import time

import apache_beam as beam
import confluent_kafka as ck
import pytest
from apache_beam.transforms import trigger, userstate, window

import runners
import support
import tiebeam
from e2e.kafka.helpers import STREAMING, Witness, now_ms, read, wait_until
from e2e.lake.delta_helpers import latest, their_ids, their_rows

MINUTE_MS = 60_000
START_MS = now_ms() // MINUTE_MS * MINUTE_MS
QUICK = {"idle_seconds": 1, "max_delay_seconds": 0, "discovery_seconds": 0}


def ids(witness, topic, *, resumes=True, **options):
    if resumes:
        group = {"group.id": topic}
        options |= {
            "starting_offsets": "committed",
            "commit_offsets": True,
            "consumer_config": group,
        }
    return read(witness, topic, format="json", schema="id BIGINT", **options)


def send(witness, topic, numbers, minutes_ago=None):
    when = {} if minutes_ago is None else {"timestamp": START_MS - minutes_ago * MINUTE_MS}
    witness.send(topic, [{"value": json.dumps({"id": n})} | when for n in numbers])


def rewind(witness, topic, offset):
    """As if the job had died between its write and its commit of the offsets."""
    with witness.consumer(topic) as client:
        client.commit(offsets=[ck.TopicPartition(topic, 0, offset)], asynchronous=False)


def written(table, query="SELECT id FROM t"):
    exists = (table / "_delta_log" / f"{0:020}.json").exists()
    return sorted(row[0] for row in their_rows(table, query)) if exists else []


@contextlib.contextmanager
def running(runner, build, **options):
    """Yields a function that waits for a condition, and fails if the job does."""
    pipeline = runner.pipeline(**STREAMING | options)
    build(pipeline)
    job = pipeline.run()

    def until(condition, seconds=150):
        wait_until(lambda: job.state == "FAILED" or condition(), seconds)
        if job.state == "FAILED":
            job.wait_until_finish()

    try:
        yield until
    finally:
        job.cancel()
        if runner.name == "flink":
            runner.cluster.cancel_latest_job()


def test_a_failed_batch_commits_no_offsets(runner, witness, tmp_path):
    topic = witness.topic()
    send(witness, topic, range(10))

    def total(expression):
        return lambda p: (
            p
            | ids(witness, topic, ending_offsets="latest")
            | tiebeam.Aggregate(fields=["count(*) AS n"])
            | tiebeam.Select([f"{expression} AS id"])
            | tiebeam.WriteDelta(tmp_path)
        )

    with pytest.raises(RuntimeError, match="overflow"):
        runner.run(total("n * 9223372036854775807"))
    assert witness.committed(topic, topic) == [ck.OFFSET_INVALID]
    runner.run(total("n"))
    assert (their_ids(tmp_path), witness.committed(topic, topic)) == ([10], [10])


def test_a_batch_that_died_before_committing_offsets_repeats_no_row(runner, witness, tmp_path):
    topic = witness.topic()

    def copy():
        source = ids(witness, topic, ending_offsets="latest")
        runner.run(
            lambda p: p | source | tiebeam.WriteDelta(tmp_path), direct_runner_bundle_repeat=1
        )
        return their_ids(tmp_path)

    assert copy() == []
    send(witness, topic, [0, 1])
    assert copy() == [0, 1]
    send(witness, topic, [2, 3])
    assert copy() == [0, 1, 2, 3]
    rewind(witness, topic, 2)
    assert copy() == [0, 1, 2, 3]
    rewind(witness, topic, 2)
    send(witness, topic, [4])
    assert copy() == [0, 1, 2, 3, 4]
    rewind(witness, topic, 3)
    send(witness, topic, [5])
    with pytest.raises(RuntimeError, match="written before, with 3 rows, and now has 3"):
        copy()
    assert (their_ids(tmp_path), witness.committed(topic, topic)) == ([0, 1, 2, 3, 4], [3])


def test_two_reads_and_two_writers_each_keep_their_own_count(runner, witness, tmp_path):
    topics = [witness.topic(partitions=2), witness.topic()]
    bad_rows = {"error_handling": {"output": "bad"}, "num_readers": 1}

    def build(p):
        first = p | "A" >> ids(witness, topics[0], ending_offsets="latest", **bad_rows)
        second = p | "B" >> ids(witness, topics[1], ending_offsets="latest")
        rows = {"left": first["output"], "right": second} | tiebeam.Join(on="id")
        {"input": rows} | "Good" >> tiebeam.WriteDelta(tmp_path / "good")
        first["bad"] | "Bad" >> tiebeam.WriteDelta(tmp_path / "bad")

    witness.send(
        topics[0], [{"value": "{", "partition": 0}, {"value": '{"id": 1}', "partition": 1}]
    )
    send(witness, topics[1], [1, 2])
    runner.run(build)
    assert [witness.committed(topic, topic) for topic in topics] == [[1, 1], [2]]
    with witness.consumer(topics[0]) as client:
        client.commit(
            offsets=[ck.TopicPartition(topics[0], p, 0) for p in (0, 1)], asynchronous=False
        )
    rewind(witness, topics[1], 0)
    runner.run(build)
    assert written(tmp_path / "good") == [1]
    assert written(tmp_path / "bad", "SELECT count(*) FROM t") == [1]


@beam.ptransform_fn
def Unchanged(rows):
    return rows


def test_offsets_wait_for_any_number_of_beams_own_sinks(runner, witness, tmp_path):
    topic = witness.topic()
    send(witness, topic, [1, 2])

    def copy(last):
        def build(p):
            rows = p | ids(witness, topic, ending_offsets="latest")
            for name in "abc":
                rows | name >> beam.io.WriteToText(str(tmp_path / name))
            rows | beam.Reshuffle() | beam.Map(last) | Unchanged()

        runner.run(build)

    with pytest.raises(Exception, match="by zero"):
        copy(lambda row: row.id // 0)
    assert witness.committed(topic, topic) == [ck.OFFSET_INVALID]
    copy(lambda row: row.id)
    assert witness.committed(topic, topic) == [2]


def test_a_composite_that_returns_its_input_does_not_hide_a_writer(runner, witness, tmp_path):
    topic = witness.topic()
    send(witness, topic, [1])
    source = ids(witness, topic, ending_offsets="latest")
    runner.run(lambda p: p | source | tiebeam.WriteDelta(tmp_path) | Unchanged())
    assert witness.committed(topic, topic) == [1]


def test_a_topic_of_the_same_name_in_another_cluster_is_no_replay(runner, witness, tmp_path):
    topic = witness.topic()
    # librdkafka's mock cluster, which lives as long as this client.
    mock = ck.Producer({"test.mock.num.brokers": 1})
    [broker] = mock.list_topics(topic, timeout=30).brokers.values()
    other = Witness(f"{broker.host}:{broker.port}")
    for cluster, number in ((witness, 1), (other, 2)):
        record = {"value": json.dumps({"id": number}), "partition": 0, "timestamp": START_MS}
        cluster.send(topic, [record])
        source = ids(cluster, topic, ending_offsets="latest")
        runner.run(lambda p, source=source: p | source | tiebeam.WriteDelta(tmp_path))
    assert written(tmp_path) == [1, 2]


def test_a_batch_may_have_a_stream_as_a_side_input(runner, witness, tmp_path):
    pipeline = runner.pipeline(streaming=True)
    side = beam.pvalue.AsIter(pipeline | ids(witness, "clicks", resumes=False))
    rows = support.typed_rows(pipeline, {"id": int}, [(1,)])
    rows = rows | beam.Map(lambda row, _: row, side).with_output_types(rows.element_type)
    assert (rows | tiebeam.WriteDelta(tmp_path)).is_bounded


def test_a_join_of_two_streams_commits_the_offsets_of_both(prism, witness, tmp_path):
    topics = {"left": witness.topic(), "right": witness.topic()}

    def build(p):
        sides = {
            side: p
            | side >> ids(witness, topic, **QUICK)
            | f"{side} windows" >> beam.WindowInto(window.FixedWindows(60))
            for side, topic in topics.items()
        }
        sides | tiebeam.Join(on="id") | tiebeam.WriteDelta(tmp_path)

    send(witness, topics["left"], [1, 2], minutes_ago=10)
    send(witness, topics["right"], [2, 3], minutes_ago=10)
    with running(prism, build) as until:
        until(lambda: all(witness.committed(topic, topic) == [2] for topic in topics.values()))
    assert written(tmp_path) == [2]


def by_minute(witness, topic, table, resumes, **options):
    return lambda p: (
        p
        | ids(witness, topic, resumes=resumes, **QUICK)
        | beam.WindowInto(window.FixedWindows(60))
        | tiebeam.WriteDelta(table, **options)
    )


@pytest.mark.parametrize("resumes", [True, False], ids=["committed", "earliest"])
def test_a_restart_writes_records_that_came_for_a_window_it_had_written(
    prism, witness, tmp_path, resumes
):
    topic = witness.topic()
    build = by_minute(witness, topic, tmp_path, resumes, commit_id="clicks")
    send(witness, topic, [0, 1, 2], minutes_ago=10)
    with running(prism, build) as until:
        until(lambda: written(tmp_path) and (not resumes or witness.committed(topic, topic) == [3]))
    send(witness, topic, [3, 4], minutes_ago=10)
    send(witness, topic, [5], minutes_ago=8)
    with running(prism, build) as until:
        until(lambda: latest(tmp_path) >= 2)
    assert written(tmp_path) == [0, 1, 2, 3, 4, 5]


def test_a_stream_with_no_options_knows_its_own_windows_from_another_jobs(prism, witness, tmp_path):
    topic = witness.topic()
    send(witness, topic, [0, 1], minutes_ago=10)
    with running(prism, by_minute(witness, topic, tmp_path, False)) as until:
        until(lambda: written(tmp_path))
    send(witness, topic, [2], minutes_ago=8)
    with running(prism, by_minute(witness, topic, tmp_path, False)) as until:
        until(lambda: 2 in written(tmp_path))

    def other_job(p):
        rows = p | ids(witness, topic, resumes=False, **QUICK) | tiebeam.Select(["id + 7 AS id"])
        rows | beam.WindowInto(window.FixedWindows(60)) | tiebeam.WriteDelta(tmp_path)

    with (
        pytest.raises(RuntimeError, match="`commit_id` of its own"),
        running(prism, other_job) as until,
    ):
        until(lambda: 7 in written(tmp_path))
    assert written(tmp_path) == [0, 1, 2]


def test_a_restart_passes_over_records_of_closed_windows(prism, witness, tmp_path):
    """The offset cannot pass the record from the future, and the one after it has been written."""
    topic, file = witness.topic(), tmp_path / "rows"
    file.touch()

    def save(row):
        with file.open("a") as output:
            print(row.id, file=output)

    def build(p):
        rows = p | ids(witness, topic, **QUICK) | beam.WindowInto(window.FixedWindows(1))
        rows | tiebeam.Distinct() | beam.Reshuffle() | beam.Map(save)

    send(witness, topic, [0], minutes_ago=-60)
    send(witness, topic, [1], minutes_ago=10)
    with running(prism, build) as until:
        until(lambda: witness.committed(topic, topic) == [0])
    send(witness, topic, [2], minutes_ago=5)
    with running(prism, build) as until:
        until(lambda: "2" in file.read_text())
    assert file.read_text().split() == ["1", "2"]


class Clicks(threading.Thread):
    """Sends a hundred records a second to two partitions, up to 0.3 s out of order."""

    def __init__(self, witness, topic):
        super().__init__(daemon=True)
        self.producer, self.topic, self.count, self.runs = witness.producer(), topic, 0, True

    def run(self):
        while self.runs:
            value, timestamp = json.dumps({"id": self.count}), now_ms() - self.count % 4 * 100
            self.producer.produce(self.topic, value, partition=self.count % 2, timestamp=timestamp)
            self.count += 1
            self.producer.poll(0)
            time.sleep(0.01)
        self.producer.flush()


@pytest.fixture(scope="module")
def flink():
    with runners.flink_cluster() as started:
        runner = support.Runner("flink", started.endpoint)
        runner.cluster = started
        yield runner


@pytest.fixture(params=["prism", "flink"])
def streamer(request):
    return request.getfixturevalue(request.param)


@pytest.mark.timeout(600)
def test_a_job_that_is_stopped_and_killed_counts_each_record_once(streamer, witness, tmp_path):
    topic = witness.topic(partitions=2)
    clicks = Clicks(witness, topic)

    def build(service):
        tiebeam.set_default_service(service)
        return lambda p: (
            p
            | ids(witness, topic, idle_seconds=5, max_delay_seconds=2)
            | beam.WindowInto(window.FixedWindows(2))
            | tiebeam.Aggregate(fields=["count(*) AS n", "sum(id) AS total"])
            | tiebeam.WriteDelta(tmp_path)
        )

    def total(column="n"):
        return sum(written(tmp_path, f"SELECT {column} FROM t"))

    with contextlib.ExitStack() as stack:
        stack.callback(tiebeam.set_default_service, None)
        stack.callback(setattr, clicks, "runs", False)
        clicks.start()
        with running(streamer, build(None)) as until:
            until(lambda: min(witness.committed(topic, topic)) > 0)
        # Killed just after a window's commit, and so before that of its offsets.
        with support.serve() as server, running(streamer, build(server.address)) as until:
            sent = clicks.count
            until(lambda: total() > sent)
            server.process.kill()
        clicks.runs = False
        clicks.join()
        with running(streamer, build(None)) as until:
            until(lambda: sum(witness.committed(topic, topic)) == clicks.count)
    assert (total(), total("total")) == (clicks.count, sum(range(clicks.count)))


@pytest.mark.timeout(600)
@pytest.mark.parametrize("interval_ms", [1000, 3_600_000], ids=["checkpoint", "no checkpoint"])
def test_flink_checkpoints_and_a_restart_repeats_no_commit(flink, witness, tmp_path, interval_ms):
    topic, table, failed, seen = witness.topic(), *(tmp_path / n for n in ("t", "failed", "seen"))
    for minutes_ago in (13, 12, 11, 10):
        send(witness, topic, [minutes_ago], minutes_ago)

    def fail_once(summary):
        if not failed.exists():
            failed.touch()
            raise RuntimeError("after a commit")
        seen.mkdir(exist_ok=True)
        (seen / str(summary.version)).touch()

    def build(p):
        rows = p | ids(
            witness, topic, resumes=interval_ms == 1000, **QUICK | {"discovery_seconds": 5}
        )
        rows = rows | beam.WindowInto(window.FixedWindows(60))
        (
            rows
            | tiebeam.Aggregate(fields=["sum(id) AS id"])
            | tiebeam.WriteDelta(table)
            | beam.Map(fail_once)
        )

    cluster = flink.cluster
    with running(flink, build, checkpointing_interval=interval_ms) as until:
        until(lambda: len(list(seen.glob("*"))) == 4)
        if interval_ms == 1000:
            before = cluster.completed_checkpoints()
            until(lambda: cluster.completed_checkpoints() > before + 1)
            until(lambda: witness.committed(topic, topic) == [4])
        assert not [failure for failure in cluster.failures() if "ClassCastException" in failure]
    assert (written(table), latest(table)) == ([10, 11, 12, 13], 3)


BAG = beam.DoFn.StateParam(userstate.BagStateSpec("bag", beam.coders.VarIntCoder()))


class Hoard(beam.DoFn):
    def process(self, pair, bag=BAG):
        bag.add(pair[1])
        yield pair


EARLY = {
    "trigger": trigger.AfterWatermark(early=trigger.AfterCount(1)),
    "accumulation_mode": trigger.AccumulationMode.DISCARDING,
}


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        (beam.WindowInto(window.Sessions(60)), "are not fixed"),
        (beam.WindowInto(window.SlidingWindows(60, 10)), "are not fixed"),
        (beam.WindowInto(window.FixedWindows(60), **EARLY), "has a trigger"),
        (
            beam.WindowInto(window.FixedWindows(60))
            | "Again" >> beam.WindowInto(window.FixedWindows(5)),
            "changes the size",
        ),
        (beam.Map(lambda row: (0, row.id)) | beam.ParDo(Hoard()), "keeps state"),
        (beam.Map(lambda row: window.TimestampedValue(row, row.id)), "changes the rows"),
        (
            beam.FlatMap(lambda row: (window.TimestampedValue(row, at) for at in (1, 2))),
            "changes the rows",
        ),
        (tiebeam.MapBatches(lambda batch: batch, timestamp_field="at"), "change timestamps"),
        (
            beam.WindowInto(window.FixedWindows(60)) | tiebeam.WriteCsv("out", overwrite=True),
            "would overwrite",
        ),
        (
            beam.WindowInto(window.FixedWindows(60)) | beam.io.WriteToText("out", num_shards=1),
            "would overwrite",
        ),
    ],
    ids=[
        "sessions",
        "sliding",
        "trigger",
        "two sizes",
        "state",
        "timestamps",
        "generator",
        "batches",
        "overwrite",
        "WriteToText",
    ],
)
def test_a_stream_whose_offsets_are_never_safe_is_refused(runner, witness, steps, cause):
    pipeline = runner.pipeline(streaming=True)
    pipeline | ids(witness, "clicks") | steps
    with pytest.raises(tiebeam.TiebeamError, match=cause):
        pipeline.run()


def test_beams_steps_that_keep_timestamps_are_not_refused(runner, witness):
    pipeline = runner.pipeline(streaming=True)
    pipeline | ids(witness, "clicks") | beam.Reshuffle() | beam.Reify.Timestamp()
    steps = pipeline.to_runner_api().components.transforms.values()
    assert "CommitOffsets(ReadKafka)" in [step.unique_name for step in steps]


def test_without_the_package_offsets_are_committed_by_a_step_of_their_own(
    runner, service, witness, tmp_path
):
    topic = witness.topic(["a", "b"])
    client = {"bootstrap_servers": [witness.address], "consumer_config": {"group.id": topic}}

    def call(name, **options):
        return name >> service.transform(name, **options)

    def source(**options):
        return call("read_kafka", topics=[topic], ending_offsets="latest", **client, **options)

    def build(p):
        outputs = p | source(positions_output="positions")
        rows = {"input": outputs["output"], "positions": outputs["positions"]}
        summary = rows | call("write_delta", path=str(tmp_path), commit_id="copy")
        inputs = {"positions": outputs["positions"], "written": summary}
        return inputs | call("commit_kafka_offsets", **client)

    with pytest.raises(RuntimeError, match="to commit_kafka_offsets"):
        runner.pipeline() | source(commit_offsets=True)
    assert runner.run(build).rows == [(topic, 0, 2)]
    assert witness.committed(topic, topic) == [2]


def test_a_batch_that_flink_restarts_after_its_commit_commits_once(flink, tmp_path):
    table, failed = tmp_path / "t", tmp_path / "failed"

    def fail_once(summary):
        if not failed.exists():
            failed.touch()
            raise RuntimeError("after the commit")
        return summary.already_committed

    def build(p):
        rows = p | tiebeam.GenerateSequence(end=3) | tiebeam.Select(["value AS id"])
        return rows | tiebeam.WriteDelta(table) | beam.Map(fail_once)

    assert flink.run(build, number_of_execution_retries=1).rows == [True]
    assert written(table) == [0, 1, 2]
