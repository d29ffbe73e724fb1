"""Logins, secrets, brokers that are not there, and options that are wrong."""

import logging
import time

import pytest

import support
import tiebeam
from e2e.kafka.helpers import preview, refusal, write
from runners.kafka import PASSWORD, USER
from runners.processes import LOOPBACK, free_port
from support import typed_rows

NOWHERE = f"{LOOPBACK}:{free_port()}"


def login(broker, password):
    return {
        "security.protocol": "SASL_SSL",
        "ssl.ca.location": str(broker.certificate),
        "sasl.mechanism": "PLAIN",
        "sasl.username": USER,
        "sasl.password": password,
    }


def one_row(pipeline, value="a"):
    return typed_rows(pipeline, {"value": str}, [(value,)])


def test_sasl_over_tls_with_the_password_kept_out_of_the_graph(runner, broker, witness, tmp_path):
    topic = witness.topic()
    (tmp_path / "password").write_text(PASSWORD)
    config = login(broker, f"file:{tmp_path}/password")
    pipeline = runner.pipeline()
    one_row(pipeline) | tiebeam.WriteKafka(
        bootstrap_servers=broker.secure_address, topic=topic, producer_config=config
    )

    assert PASSWORD.encode() not in pipeline.to_runner_api().SerializeToString()
    pipeline.run().wait_until_finish()
    rows = preview(broker.secure_address, topics=topic, format="string", consumer_config=config)
    assert rows == [(None, "a")]


def test_a_wrong_password_fails_at_once_and_is_never_shown(runner, broker, caplog, capfd):
    config = login(broker, "hunter2-wrong") | {"debug": "all"}
    source = tiebeam.ReadKafka(
        bootstrap_servers=broker.secure_address,
        topics="any",
        consumer_config=config,
        timeout_seconds=200,
    )
    start = time.monotonic()
    with (
        caplog.at_level(logging.INFO),
        pytest.raises(Exception, match="Invalid username") as raised,
    ):
        runner.run(lambda p: p | source)

    assert time.monotonic() - start < 100
    assert broker.secure_address in str(raised.value)
    shown = [raised.value, caplog.text, capfd.readouterr(), source.display_data()]
    assert "hunter2" not in str(shown)


def test_an_unknown_certificate_is_refused(broker):
    config = login(broker, PASSWORD)
    del config["ssl.ca.location"]
    message = refusal(broker.secure_address, topics="any", consumer_config=config)
    assert "certificate verify failed" in message


def test_an_unreachable_broker_is_named(runner):
    message = refusal(NOWHERE, topics="any", timeout_seconds=1)
    assert f"Kafka at {NOWHERE}" in message
    assert "Connection refused" in message
    sink = tiebeam.WriteKafka(bootstrap_servers=NOWHERE, topic="any", timeout_seconds=1)
    with pytest.raises(Exception, match=f"Kafka at {NOWHERE}.*Connection refused"):
        runner.run(lambda p: one_row(p) | sink)


def test_a_missing_topic_is_named(witness):
    assert "topic 'absent': Broker: Unknown topic" in refusal(witness.address, topics="absent")


def test_a_record_that_the_broker_rejects_fails_the_bundle(runner, witness):
    topic = witness.topic(config={"max.message.bytes": 200})
    with pytest.raises(Exception, match=f"writing to topic '{topic}'.*too large"):
        runner.run(lambda p: one_row(p, "x" * 1000) | write(witness, topic))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"topic_pattern": "a"}, "exactly one of"),
        ({"topics": "a b"}, "'a b' cannot be a topic"),
        ({"starting_offsets": "17"}, "must be earliest, latest, committed"),
        ({"starting_offsets": '{"t": {"01": 1}}'}, "must be earliest"),
        ({"ending_offsets": "committed"}, "must be earliest, latest, a time"),
        ({"starting_offsets": "2031-01-02", "ending_offsets": "2031-01-01"}, "is before"),
        ({"starting_offsets": "committed"}, "need a 'group.id'"),
        ({"format": "json"}, "need a 'schema'"),
        ({"format": "avro", "schema": "id INT"}, "Avro schema, as JSON"),
        ({"schema": "id INT"}, "needs the format json or avro"),
        ({"metadata": "offsets"}, "not 'offsets'"),
        ({"format": "json", "schema": "key INT", "metadata": "key"}, "metadata_prefix"),
        ({"consumer_config": {"no.such": "hunter2"}}, "no property 'no.such'"),
        ({"consumer_config": {"security.protocol": "hunter2"}}, "value of 'security.protocol'"),
        ({"consumer_config": {"sasl.jaas.config": "hunter2"}}, "JAAS"),
        ({"consumer_config": {"topic.auto.offset.reset": "latest"}}, "use 'starting_offsets'"),
        ({"consumer_config": {"plugin.library.paths": "hunter2"}}, "would load code"),
        ({"consumer_config": {"test.mock.num.brokers": "1"}}, "would replace the brokers"),
        ({"consumer_config": {"sasl.password": "hunter2"}}, "without a 'security.protocol'"),
        ({"consumer_config": {"ssl.ca.location": "probe"}}, "without a 'security.protocol'"),
        ({"bootstrap_servers": f"me:hunter2@{NOWHERE}"}, "must list HOST:PORT"),
    ],
)
def test_wrong_read_options(options, message):
    error = refusal(NOWHERE, **{"topics": "t"} | options)
    assert message in error
    assert "hunter2" not in error


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "format raw needs one BYTES or STRING field"),
        (["format=json", "key_field=nmae"], "name"),
        (["format=json", "headers_field=id"], "headers are ARRAY"),
        (["format=json", "timestamp_field=id"], "must be a TIMESTAMP"),
        (["format=avro", "framing=confluent"], "needs a 'schema_id'"),
        (["format=avro", "framing=confluent", "schema_id=1"], "needs 'schema', the one"),
        (["format=avro", 'schema={"type":"record","name":"R","fields":[]}'], "option 'schema'"),
        (["format=json", "producer_config=acks=0"], "no delivery would be confirmed"),
        (["format=json", "producer_config=acks=00"], "no delivery would be confirmed"),
    ],
)
def test_wrong_write_options(words, message):
    call = ["write_kafka", f"bootstrap_servers={NOWHERE}", "topic=t", *words]
    assert message in support.cli("expand", *call, "--input=id INT, name STRING", status=1).stderr
