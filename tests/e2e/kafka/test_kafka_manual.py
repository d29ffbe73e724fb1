"""The examples of docs/kafka.md and docs/streams.md."""

import json

from e2e.kafka.helpers import now_ms, wait_until
from e2e.lake.delta_helpers import their_rows
from runners.kafka import PASSWORD, USER


def flags_for(prism):
    portable = ["--runner=PortableRunner", f"--job_endpoint={prism.endpoint}"]
    return [*portable, "--environment_type=LOOPBACK", "--streaming"]


def test_copying_orders_to_another_topic(shown, witness, prism):
    copy, look = (block.replace("kafka:9092", witness.address) for block in shown)
    order = {"id": 1, "shop": "north"}
    witness.topic([json.dumps(order)], name="orders")
    witness.topic(name="by-shop")
    assert json.dumps(order) in look.run()

    with copy.running(*flags_for(prism)):
        record, *_ = wait_until(lambda: witness.records("by-shop"))
    assert (record.key(), json.loads(record.value())) == (b"north", order)


def test_logging_in(shown, broker, witness, monkeypatch):
    (example,) = shown
    example = example.replace("/etc/kafka/ca.pem", broker.certificate).replace("reports", USER)
    monkeypatch.setenv("KAFKA_PASSWORD", PASSWORD)
    example = example.replace("kafka:9093", broker.secure_address)
    assert example.replace("orders", witness.topic(["a"])).run() == "a\n"


def test_counting_clicks_by_the_minute(shown, witness, prism):
    (example,) = (block.replace("kafka:9092", witness.address) for block in shown)
    old = {"value": "x", "timestamp": now_ms() - 600_000}
    witness.topic([old, old], name="clicks")

    with example.running(*flags_for(prism)):
        wait_until(lambda: witness.committed("clicks-by-minute", "clicks") == [2])
    assert their_rows("clicks_by_minute") == [(2,)]
