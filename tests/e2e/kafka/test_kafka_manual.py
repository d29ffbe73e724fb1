"""The examples of docs/kafka.md and docs/streams.md."""

import json

from e2e.kafka.helpers import STREAMING, now_ms, preview, wait_until
from e2e.lake.delta_helpers import their_rows
from runners.kafka import PASSWORD, USER


def test_copying_orders_to_another_topic(shown, witness, prism):
    copy, look = (block.replace("kafka:9092", witness.address) for block in shown)
    order = {"id": 1, "shop": "north"}
    witness.topic([json.dumps(order)], name="orders")
    witness.topic(name="by-shop")
    assert json.dumps(order) in look.run()

    pipeline = prism.pipeline(**STREAMING)
    copy.execute(p=pipeline)
    job = pipeline.run()
    try:
        record, *_ = wait_until(lambda: witness.records("by-shop"))
    finally:
        job.cancel()
    assert (record.key(), json.loads(record.value())) == (b"north", order)


def test_logging_in(shown, broker, witness, monkeypatch):
    (example,) = shown
    example = example.replace("/etc/kafka/ca.pem", broker.certificate).replace("reports", USER)
    monkeypatch.setenv("KAFKA_PASSWORD", PASSWORD)
    options = {"format": "string", "consumer_config": example.execute()["consumer_config"]}
    assert preview(broker.secure_address, topics=witness.topic(["a"]), **options) == [(None, "a")]


def test_counting_clicks_by_the_minute(shown, witness, prism):
    (example,) = (block.replace("kafka:9092", witness.address) for block in shown)
    old = {"value": "x", "timestamp": now_ms() - 600_000}
    witness.topic([old, old], name="clicks")

    pipeline = prism.pipeline(**STREAMING)
    example.execute(p=pipeline)
    job = pipeline.run()
    try:
        wait_until(lambda: witness.committed("clicks-by-minute", "clicks") == [2])
    finally:
        job.cancel()
    assert their_rows("clicks_by_minute") == [(2,)]
