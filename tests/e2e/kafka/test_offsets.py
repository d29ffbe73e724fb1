"""Which records a bounded read gives."""

import json

import confluent_kafka as ck
import pytest

from e2e.kafka.helpers import preview, read, refusal, wait_until


def offsets(witness, topic, **options):
    rows = preview(witness.address, topics=topic, metadata=["partition", "offset"], **options)
    return sorted(row[2:] for row in rows)


def given(topic, *by_partition):
    return json.dumps({topic: dict(enumerate(by_partition))})


def test_aborted_records_and_markers_are_passed_over(witness):
    topic = witness.topic()
    producer = witness.producer(**{"transactional.id": topic})
    producer.init_transactions()
    for values, end in (
        (["a", "b"], producer.commit_transaction),
        ("c", producer.abort_transaction),
    ):
        producer.begin_transaction()
        for value in values:
            producer.produce(topic, value)
        producer.flush()
        end()
    uncommitted = {"isolation.level": "read_uncommitted"}

    assert offsets(witness, topic) == [(0, 0), (0, 1)]
    assert offsets(witness, topic, consumer_config=uncommitted) == [(0, 0), (0, 1), (0, 3)]

    producer.begin_transaction()
    producer.produce(topic, "still open")
    producer.flush()
    assert offsets(witness, topic) == [(0, 0), (0, 1)]
    producer.abort_transaction()


def test_gaps_of_a_compacted_topic_are_no_loss(witness):
    # Each record is late enough to start a segment, and the last segment is never compacted.
    config = {"cleanup.policy": "compact", "segment.ms": 60_000, "min.cleanable.dirty.ratio": 0}
    topic = witness.topic(config=config)
    producer = witness.producer()
    for hour, key in enumerate("abbbbcccccd", 1):
        producer.produce(topic, key=key, value="x", timestamp=hour * 3_600_000)
        producer.flush()
    wait_until(lambda: [record.offset() for record in witness.records(topic)] == [0, 4, 9, 10])

    assert offsets(witness, topic, ending_offsets=given(topic, 7)) == [(0, 0), (0, 4)]
    in_a_gap = {"starting_offsets": given(topic, 5), "ending_offsets": given(topic, 8)}
    assert offsets(witness, topic, **in_a_gap) == []


@pytest.fixture(scope="module")
def timed(witness):
    times = [(0, 100), (0, 300), (1, 100)]
    return witness.topic([{"value": "x", "partition": p, "timestamp": t} for p, t in times], 3)


def test_a_time_after_a_partitions_last_record_is_its_end(witness, timed):
    at_200 = "1970-01-01 00:00:00.200Z"
    assert offsets(witness, timed, starting_offsets=at_200) == [(0, 1)]
    assert offsets(witness, timed, ending_offsets=at_200) == [(0, 0), (1, 0)]


def test_given_offsets_and_their_defaults(witness, timed):
    assert offsets(witness, timed, starting_offsets=given(timed, 1)) == [(0, 1), (1, 0)]
    assert offsets(witness, timed, starting_offsets=given(timed, -2, -1)) == [(0, 0), (0, 1)]
    assert offsets(witness, timed, ending_offsets=given(timed, 1)) == [(0, 0), (1, 0)]
    assert offsets(witness, timed, starting_offsets="latest") == []
    assert offsets(witness, timed, ending_offsets="earliest") == []


def test_impossible_offsets_are_refused(witness, timed):
    def error(**options):
        return refusal(witness.address, topics=timed, **options)

    assert "offset 9, but it ends at 2" in error(ending_offsets=given(timed, 9))
    assert "offset 3, but it ends at 2" in error(starting_offsets=given(timed, 3))
    assert "names partition 3" in error(starting_offsets=given(timed, 0, 0, 0, 0))
    backwards = {"starting_offsets": given(timed, 2), "ending_offsets": given(timed, 1)}
    assert "is before the starting offset" in error(**backwards)


def test_offsets_lost_to_retention_fail_the_read_unless_allowed(runner, witness):
    topic = witness.topic(list("abcde"))
    witness.delete_before(topic, 3)
    options = {"starting_offsets": given(topic, 1), "ending_offsets": "latest", "format": "string"}

    assert offsets(witness, topic) == [(0, 3), (0, 4)]
    message = refusal(witness.address, topics=topic, **options)
    assert f"offsets 1 to 2 of topic '{topic}', partition 0, were deleted" in message
    outcome = runner.run(lambda p: p | read(witness, topic, allow_data_loss=True, **options))
    assert sorted(outcome.rows) == [(None, "d"), (None, "e")]
    assert outcome.counter("kafka_lost_offsets") == 2


def test_a_pattern_matches_whole_names(witness):
    for name in ("logs-1", "logs-22", "logs-1x", "old-logs-1"):
        witness.topic([name], name=name)
    rows = preview(witness.address, topic_pattern=r"logs-\d+", format="string")
    assert sorted(rows) == [(None, "logs-1"), (None, "logs-22")]
    assert "no topic matches 'nothing.*'" in refusal(witness.address, topic_pattern="nothing.*")


@pytest.mark.parametrize(("num_readers", "readers"), [(None, 5), (2, 2), (9, 5)])
def test_every_record_is_read_once_by_any_number_of_readers(runner, witness, num_readers, readers):
    values = [str(number) for number in range(6000)]
    first = witness.topic([{"value": v, "partition": int(v) % 3} for v in values[:5000]], 3)
    second = witness.topic(values[5000:], 2)
    options = {"ending_offsets": "latest", "format": "string", "num_readers": num_readers}

    outcome = runner.run(lambda p: p | read(witness, [first, second, first], **options))

    assert sorted(value for _, value in outcome.rows) == sorted(values)
    assert outcome.counter("kafka_readers") == readers
    assert outcome.counter("rows_read") == 6000


def test_a_job_goes_on_from_the_offsets_that_the_last_committed(runner, witness):
    topic = witness.topic(["a", "b"])
    options = {
        "starting_offsets": "committed",
        "ending_offsets": "latest",
        "format": "string",
        "commit_offsets": True,
        "consumer_config": {"group.id": topic},
    }

    def values():
        return sorted(
            row[1] for row in runner.run(lambda p: p | read(witness, topic, **options)).rows
        )

    assert values() == ["a", "b"]
    wait_until(lambda: witness.committed(topic, topic) == [2], 20)
    witness.send(topic, ["c"])
    assert values() == ["c"]


def test_a_committed_offset_past_the_end_is_not_taken_for_having_caught_up(witness):
    topic = witness.topic(["a", "b"])
    with witness.consumer(topic) as client:
        client.commit(offsets=[ck.TopicPartition(topic, 0, 9)], asynchronous=False)
    options = {"starting_offsets": "committed", "consumer_config": {"group.id": topic}}

    message = refusal(witness.address, topics=topic, **options)
    assert "the committed offset is 9, but it ends at 2" in message
    assert offsets(witness, topic, allow_data_loss="true", **options) == []
